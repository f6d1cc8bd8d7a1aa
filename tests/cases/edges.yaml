# Where hardware traps, C is undefined, or a shortcut gives a wrong bit.
description: integer division never traps
program: a // b, a % b, Divide(a, b), Rem(a, b)
tests:
  - inputs:
      - {dtype: i64, tensor: [7, -9223372036854775808, -7, 7], shape: [4]}
      - {dtype: i64, tensor: [0, -1, 2, -2], shape: [4]}
    outputs:
      - {dtype: i64, tensor: [0, -9223372036854775808, -4, -4], shape: [4]}
      - {dtype: i64, tensor: [0, 0, 1, -1], shape: [4]}
      - {dtype: i64, tensor: [0, -9223372036854775808, -3, -3], shape: [4]}
      - {dtype: i64, tensor: [0, 0, -1, 1], shape: [4]}
---
description: a count past the width, or below zero, shifts everything out
program: a << n, a >> n, Shr(a, n)
tests:
  - inputs: [{dtype: i8, tensor: [-6, -6, -6, 6], shape: [4]}, {dtype: i8, tensor: [1, 8, -1, 100], shape: [4]}]
    outputs:
      - {dtype: i8, tensor: [-12, 0, 0, 0], shape: [4]}
      - {dtype: i8, tensor: [-3, -1, -1, 0], shape: [4]}
      - {dtype: i8, tensor: [125, 0, 0, 0], shape: [4]}
---
description: floats become integers by truncating and saturating, and NaN becomes 0
program: i32(x), u8(x), u64(x)
tests:
  - inputs: [{dtype: f32, tensor: [.nan, .inf, -3e9, -1.9, 254.9], shape: [5]}]
    outputs:
      - {dtype: i32, tensor: [0, 2147483647, -2147483648, -1, 254], shape: [5]}
      - {dtype: u8, tensor: [0, 255, 0, 0, 254], shape: [5]}
      - {dtype: u64, tensor: [0, 18446744073709551615, 0, 0, 254], shape: [5]}
---
description: integer powers wrap, and never pass through floats
program: Pow(a, b)
tests:
  - inputs: [{dtype: i64, tensor: [3, 2, -1, 4], shape: [4]}, {dtype: i64, tensor: [39, 64, -5, -1], shape: [4]}]
    outputs: [{dtype: i64, tensor: [4052555153018976267, 0, -1, 0], shape: [4]}]
---
description: float division and remainder follow the divisor's sign, however long the quotient
program: a // b, a % b
tests:
  - inputs: [{dtype: f64, tensor: [1, -1, 6, 1e22, 1], shape: [5]}, {dtype: f64, tensor: [0.1, .inf, -3, 7, 0], shape: [5]}]
    outputs:
      - {dtype: f64, tensor: [9, -1, -2, 1.4285714285714286e21, .inf], shape: [5]}
      - {dtype: f64, tensor: [0.09999999999999995, .inf, -0.0, 4, .nan], shape: [5]}
---
description: the two zeros are different constants, and adding 0 isn't nothing
program: x + 0.0, x + -0.0
tests:
  - inputs: [{dtype: f32, scalar: -0.0}]
    outputs: [{dtype: f32, scalar: 0.0}, {dtype: f32, scalar: -0.0}]
---
description: NumPy's extremes keep a NaN, and PopLibs' drop it
program: maximum(a, b), Max(a, b), max(a), nanmax(a)
tests:
  - inputs: [{dtype: f16, tensor: [.nan, 2], shape: [2]}, {dtype: f16, tensor: [1, .nan], shape: [2]}]
    outputs:
      - {dtype: f16, tensor: [.nan, .nan], shape: [2]}
      - {dtype: f16, tensor: [1, 2], shape: [2]}
      - {dtype: f16, scalar: .nan}
      - {dtype: f16, scalar: 2}
---
description: 64-bit integers compare exactly, also across signs
program: a > b, a == b
tests:
  - inputs:
      - {dtype: u64, tensor: [9007199254740993, 18446744073709551615], shape: [2]}
      - {dtype: i64, tensor: [9007199254740992, -1], shape: [2]}
    outputs: [{dtype: bool, tensor: [true, true], shape: [2]}, {dtype: bool, tensor: [false, false], shape: [2]}]
---
description: small integers sum in 64 bits, and a float exponent promotes
program: sum(x), x ** 2.0, x * x
tests:
  - inputs: [{dtype: u8, tensor: [200, 100], shape: [2]}]
    outputs: [{dtype: u64, scalar: 300}, {dtype: f64, tensor: [40000, 10000], shape: [2]}, {dtype: u8, tensor: [64, 16], shape: [2]}]
---
description: results that users expect to be exact are
program: cos(zero), exp(zero), log(one), sin(pi/2*one), arcsin(one), log10(1000*one), log2(8*one), cbrt(27*one), (2*one)**(10*one)
tests:
  - inputs: [{dtype: f64, scalar: 0}, {dtype: f64, scalar: 1}]
    outputs: [{dtype: f64, scalar: 1}, {dtype: f64, scalar: 1}, {dtype: f64, scalar: 0}, {dtype: f64, scalar: 1},
              {dtype: f64, scalar: 1.5707963267948966}, {dtype: f64, scalar: 3}, {dtype: f64, scalar: 3},
              {dtype: f64, scalar: 3}, {dtype: f64, scalar: 1024}]
  - inputs: [{dtype: f32, scalar: 0}, {dtype: f32, scalar: 1}]
    outputs: [{dtype: f32, scalar: 1}, {dtype: f32, scalar: 1}, {dtype: f32, scalar: 0}, {dtype: f32, scalar: 1},
              {dtype: f32, scalar: 1.5707964}, {dtype: f32, scalar: 3}, {dtype: f32, scalar: 3},
              {dtype: f32, scalar: 3}, {dtype: f32, scalar: 1024}]
---
description: a tangent whose reduction cancels almost wholly
program: tan(x)
tests:
  - inputs: [{dtype: f64, scalar: 505574.93494587863}]
    outputs: [{dtype: f64, scalar: -2002295401888468.8, ulp: 2}]
