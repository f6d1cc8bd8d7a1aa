description: complex numbers are written as Python writes them
program: z * conj(z), sqrt(z)
tests:
  - inputs:
      - {dtype: c64, tensor: [3+4j, -4-0j, 2j], shape: [3]}
    outputs:
      - {dtype: c64, tensor: [25, 16+0j, 4], shape: [3]}
      - {dtype: complex64, tensor: [2+1j, 0-2j, 1+1j], shape: [3]}
---
description: a date plus a duration has the finer unit, and NaT stays
program: day + delay, day >= '1994-02'
tests:
  - inputs:
      - {dtype: 'datetime64[D]', tensor: [1994-01-31, 1994-02-01, NaT], shape: [3]}
      - {dtype: 'timedelta64[h]', scalar: 36h}
    outputs:
      - {dtype: 'datetime64[h]', tensor: [1994-02-01T12, 1994-02-02T12, NaT], shape: [3]}
      - {dtype: bool, tensor: [false, true, false], shape: [3]}
  - inputs:
      - {dtype: 'datetime64[D]', scalar: 1994-01-31}
      - {dtype: 'datetime64[D]', scalar: 1994-01-31}
    refused: true
