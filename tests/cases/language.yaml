# What the language promises, and the case-file format at work.
description: a literal takes its partner's type
program: x * 0.1 + y
fused: true
tests:
  - inputs:
      - {name: y, dtype: f32, scalar: 1}
      - {name: x, dtype: f32, tensor: [5, -0.0, -.inf, .nan], shape: [2, 2]}
    outputs:
      - {dtype: f32, tensor: [1.5, 1, -.inf, .nan], shape: [2, 2]}
---
description: integers may be given by width, and wrap
program: _1 - _2
codelet: SUBTRACTu_ushort_1__Cast_unsigned_char_2__ushort_d0001
tests:
  - inputs: [{width: 12, tensor: [5, 0xFFFF], shape: [2]}, {width: 3, scalar: 6}]
    outputs: [{width: 16, tensor: [65535, 65529], shape: [2]}]
---
description: a literal that doesn't fit is refused
program: x + 300
tests:
  - inputs: [{dtype: u8, scalar: 1}]
    refused: true
  - inputs: [{width: 16, signed: true, scalar: -1}]
    outputs: [{dtype: i16, scalar: 299}]
---
description: several outputs, over several lines
program: |
  d = x - mean(x)
  d, sum(d*d)
tests:
  - inputs: [{dtype: f64, tensor: [1, 2, 6], shape: [3]}]
    outputs: [{dtype: f64, tensor: [-2, -1, 3], shape: [3]}, {dtype: f64, scalar: 14}]
---
description: fast maths seldom moves this by more than 2 ULP
program: a*b + 1000
options: {fast_math: true}
tests:
  - inputs: [{dtype: f32, scalar: 6}, {dtype: f32, scalar: 7}]
    outputs: [{dtype: f32, scalar: 1042, ulp: 2}]
test-error-rates:
  - {global-p-error: 0.02, nb-repetition: 500}
