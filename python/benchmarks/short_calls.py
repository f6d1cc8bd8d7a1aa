"""Times each way to call a program on 16 elements, beside a loop of Numba's and NumPy's own expression."""

from typing import Any

import mapfuse
import numba
import numpy as np
from timing import best_times


def loop(a: Any, b: Any, c: Any, out: Any) -> None:
    for index in range(len(out)):
        out[index] = a[index] * b[index] + c[index]


def main() -> None:
    a, b, c, o = np.ones((4, 16))
    program, compiled, scalar = mapfuse.compile("a*b + c"), numba.njit(loop), np.float64(2)
    f = program.as_function("a", "b", "c")
    compiled(a, b, c, o)
    calls = {
        "`f(a, b, c, out=o)`": lambda: f(a, b, c, out=o),
        "The same with a float for `b`": lambda: f(a, 2.0, c, out=o),
        "The same with one of NumPy's scalars": lambda: f(a, scalar, c, out=o),
        "`f(a, b, c)`": lambda: f(a, b, c),
        "`program(a=a, b=b, c=c, out=o)`": lambda: program(a=a, b=b, c=c, out=o),
        "Numba's `loop(a, b, c, o)`": lambda: compiled(a, b, c, o),
        "NumPy's `a*b + c`": lambda: a * b + c,
    }
    print("| Call | ns |\n|---|---|")
    for name, seconds in best_times(calls, rounds=30).items():
        print(f"| {name} | {seconds * 1e9:,.0f} |")


if __name__ == "__main__":
    main()
