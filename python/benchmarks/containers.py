"""What a call on containers costs, beside the same arithmetic in each container's own library.

Each figure is mapfuse's time over the library's, for `a*b + a`, and the least of several turns.
"""

import importlib.util
import timeit
from collections.abc import Callable, Iterator
from typing import Any

import mapfuse
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import xarray as xr

NUMBERS = np.arange(16.0)
GAPS = NUMBERS % 5 == 0


def with_operators(a: Any, b: Any) -> Any:
    return a * b + a


def with_kernels(a: Any, b: Any) -> Any:
    return pc.add(pc.multiply(a, b), a)


def cases() -> Iterator[tuple[str, Callable[[], Any], Callable[[Any, Any], Any]]]:
    """Each one's name, the maker of an operand, and the library's own way."""
    index, coords = pd.Index(NUMBERS), {"x": NUMBERS}
    yield "pandas", lambda: pd.Series(NUMBERS, index), with_operators
    yield "pandas, nullable", lambda: pd.Series(pd.arrays.FloatingArray(NUMBERS, GAPS), index), with_operators
    yield "xarray", lambda: xr.DataArray(NUMBERS, dims="x"), with_operators
    yield "xarray, with coordinates", lambda: xr.DataArray(NUMBERS, coords), with_operators
    yield "masked", lambda: np.ma.array(NUMBERS, mask=GAPS), with_operators
    yield "Polars", lambda: pl.Series("a", NUMBERS), with_operators
    yield "Polars, with nulls", lambda: pl.Series("a", pa.array(NUMBERS, mask=GAPS)), with_operators
    yield "pyarrow", lambda: pa.array(NUMBERS), with_kernels
    yield "pyarrow, with nulls", lambda: pa.array(NUMBERS, mask=GAPS), with_kernels
    if importlib.util.find_spec("torch"):
        torch = importlib.import_module("torch")
        yield "torch", lambda: torch.arange(16.0), with_operators
    wide = np.ones((16, 1000))
    yield "1,000 columns", lambda: pd.DataFrame(wide), with_operators
    mixed = dict.fromkeys(range(0, 1000, 2), "int64")
    yield "1,000 columns of two dtypes", lambda: pd.DataFrame(wide).astype(mixed).copy(), with_operators
    yield "3,000 chunks", lambda: pa.chunked_array([NUMBERS] * 3000), with_kernels


def least_times(*calls: Callable[[], Any]) -> list[float]:
    """The calls take turns, so that each meets the same noise."""
    counts = [max(1, round(0.01 / min(timeit.repeat(call, number=1, repeat=3)))) for call in calls]
    turns = [[timeit.timeit(call, number=n) / n for call, n in zip(calls, counts, strict=True)] for _ in range(15)]
    return [min(times) for times in zip(*turns, strict=True)]


def main() -> None:
    print(f"{'':<30}{'library, µs':>12}{'mapfuse, µs':>13}{'ratio':>7}")
    for name, make, own in cases():
        a, b = make(), make()
        theirs, ours = least_times(lambda: own(a, b), lambda: mapfuse.apply("a*b + a", a=a, b=b))  # noqa: B023
        print(f"{name:<30}{theirs * 1e6:>12.1f}{ours * 1e6:>13.1f}{ours / theirs:>7.2f}")


if __name__ == "__main__":
    main()
