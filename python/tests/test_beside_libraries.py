"""Random formulas on each container, beside what its own library makes of them."""

import functools
import operator
import random

import mapfuse
import numpy as np
import pandas as pd
import polars as pl
import pytest
import xarray as xr
from numpy.testing import assert_allclose, assert_array_equal

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

SIDE = 4
ARITHMETIC = {"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv}
COMPARISONS = {"<": operator.lt, ">=": operator.ge}


def numbers(draw, shape):
    """Few values, so that 0/0 and ties are common. All steps on them are exact, or rounded alike."""
    return np.reshape(draw.choices([-2.0, 0.0, 0.0, 1.0, 4.0, 0.25], k=int(np.prod(shape))), shape)


def gaps(draw, shape):
    odds = draw.choice([0, 0.3, 0.3, 0.9])
    return np.reshape([draw.random() < odds for _ in range(int(np.prod(shape)))], shape)


def with_nans(draw, shape):
    return np.where(gaps(draw, shape), np.nan, numbers(draw, shape))


class Library:
    """How a library spells each step. `None` from a step means that it has no such thing for that operand."""

    reductions = ("sum", "mean", "min", "max")

    def function(self, name, x):
        return getattr(np, name)(x)

    def choose(self, condition, x, y):
        return None


class Pandas(Library):
    def __init__(self, dtypes, is_frame):
        self.dtypes, self.is_frame = dtypes, is_frame

    def value(self, draw, name):
        labels, dtype = list("pqrs"), draw.choice(self.dtypes)
        if self.is_frame:
            return pd.DataFrame(with_nans(draw, (SIDE, SIDE)), labels, labels).astype(dtype)
        return pd.Series(with_nans(draw, SIDE), labels, name=draw.choice([name, "same"])).astype(dtype)

    def is_null(self, x):
        return x.isna()

    def fill(self, x, value):
        return x.fillna(value)

    def fold(self, draw, name, x):
        axis = draw.randrange(x.ndim)
        result = getattr(x, name)(axis=axis)
        # In pandas a single value forgets its kind of column, and in mapfuse it doesn't.
        forgets = np.ndim(result) == 0 and (pd.isna(result) or len(self.dtypes) > 1)
        return None if forgets else (f", axis={axis}", result)

    def is_container(self, x):
        return isinstance(x, pd.DataFrame if self.is_frame else pd.Series)

    def check(self, found, wanted):
        same = pd.testing.assert_frame_equal if self.is_frame else pd.testing.assert_series_equal
        same(found, wanted)


class Xarray(Library):
    def __init__(self, chunks):
        self.chunks = chunks

    def value(self, draw, name):
        dims = draw.sample(["t", "y", "x"], draw.randint(1, 3))
        coords = {dim: np.arange(SIDE) * 10 for dim in dims if dim != "y"}
        coords |= (
            {"height": draw.choice([2, 2, 10]), "along": (dims[0], np.arange(SIDE))} if draw.random() < 0.5 else {}
        )
        coords = {f"along_{dims[0]}" if key == "along" else key: value for key, value in coords.items()}
        array = xr.DataArray(
            with_nans(draw, (SIDE,) * len(dims)), coords, dims, draw.choice([name, "same"]), {"crs": 4}
        )
        return array.chunk(self.chunks) if self.chunks else array

    def is_null(self, x):
        return x.isnull()

    def fill(self, x, value):
        return x.fillna(value)

    def choose(self, condition, x, y):
        return xr.where(condition, x, y) if len({own.name for own in (condition, x, y)}) == 1 else None

    def fold(self, draw, name, x):
        if not x.ndim:
            return None
        axis = draw.randrange(-x.ndim, x.ndim)
        return draw.choice([f", axis={axis}", f", dim='{x.dims[axis]}'"]), getattr(x, name)(x.dims[axis])

    def is_container(self, x):
        return True

    def check(self, found, wanted):
        assert (found.dims, found.name, found.attrs, found.dtype) == (
            wanted.dims,
            wanted.name,
            wanted.attrs,
            wanted.dtype,
        )
        # A scalar coordinate that two operands dispute is dropped there, and xarray takes it up again from a third.
        xr.testing.assert_allclose(*(own.drop_vars("height", errors="ignore").compute() for own in (found, wanted)))


class Masked(Library):
    def value(self, draw, name):
        shape = draw.choice([(SIDE,), (SIDE, SIDE), (SIDE, 1)])
        return np.ma.array(numbers(draw, shape), mask=gaps(draw, shape), fill_value=-9999)

    def function(self, name, x):
        return getattr(np.ma, name)(x)

    def is_null(self, x):
        return np.ma.array(np.ma.getmaskarray(x))

    def fill(self, x, value):
        return np.ma.array(x.filled(value))

    def choose(self, condition, x, y):
        return np.ma.where(condition, x, y)

    def fold(self, draw, name, x):
        axis = draw.randrange(x.ndim)
        return f", axis={axis}, keepdims=True", np.ma.array(getattr(x, name)(axis, keepdims=True))

    def is_container(self, x):
        return isinstance(x, np.ma.MaskedArray)

    def check(self, found, wanted):
        assert_array_equal(np.ma.getmaskarray(found), np.ma.getmaskarray(wanted), strict=True)
        assert_allclose(found.filled(0), wanted.filled(0), rtol=1e-12, strict=True)


class Polars(Library):
    # Polars skips NaN in its extremes, and orders it above all numbers.
    reductions = ("sum", "mean")

    def value(self, draw, name):
        values = [None if gap else value for value, gap in zip(numbers(draw, SIDE), gaps(draw, SIDE), strict=True)]
        cut = draw.randrange(SIDE)
        return pl.concat([pl.Series(name, part, pl.Float64) for part in (values[:cut], values[cut:])], rechunk=False)

    def function(self, name, x):
        return getattr(x, name)()

    def is_null(self, x):
        return x.is_null()

    def fill(self, x, value):
        return x.fill_null(value)

    def fold(self, draw, name, x):
        return "", pl.Series(x.name, [getattr(x, name)()], pl.Float64)

    def is_container(self, x):
        return len(x) == SIDE

    def check(self, found, wanted):
        assert (found.name, found.dtype, found.is_null().to_list()) == (
            wanted.name,
            wanted.dtype,
            wanted.is_null().to_list(),
        )
        assert_allclose(found.fill_null(0).to_numpy(), wanted.fill_null(0).to_numpy(), rtol=1e-12)


def number(draw, library, values, depth):
    """A random text, and what the library makes of it. Only a reduction may give something else than a container."""
    name = draw.choice(list(values))
    if depth == 0:
        return name, values[name]
    deeper = functools.partial(number, draw, library, values)
    (x, u), (y, v) = deeper(depth - 1), deeper(draw.randrange(depth))
    symbol, function = draw.choice(list(ARITHMETIC)), draw.choice(["abs", "sqrt", "log"])
    match draw.randrange(6):
        case 0:
            return f"{function}({x})", library.function(function, u)
        case 1:
            return f"coalesce({x}, 3)", library.fill(u, 3)
        case 2 if folded := library.fold(draw, fold := draw.choice(library.reductions), v):
            sides = [(x, u), (f"{fold}({y}{folded[0]})", folded[1])]
            (x, u), (y, v) = sides if isinstance(library, Polars) else draw.sample(sides, 2)
        case 3 if (test := truth(draw, library, values, 0)) and (chosen := library.choose(test[1], u, v)) is not None:
            return f"where({test[0]}, {x}, {y})", chosen
    return f"({x} {symbol} {y})", ARITHMETIC[symbol](u, v)


def truth(draw, library, values, depth):
    (x, u), (y, v) = (number(draw, library, values, depth) for _ in range(2))
    if draw.random() < 0.3 or (isinstance(library, Polars) and (u.is_nan() | v.is_nan()).any()):
        return f"isnull({x})", library.is_null(u)
    symbol = draw.choice(list(COMPARISONS))
    return f"({x} {symbol} {y})", COMPARISONS[symbol](u, v)


LIBRARIES = {
    "series": Pandas(["f8"], False),
    "nullable series": Pandas(["Float64"], False),
    "both kinds of series": Pandas(["f8", "Float64"], False),
    "frames": Pandas(["f8"], True),
    "nullable frames": Pandas(["Float64"], True),
    "xarray": Xarray(None),
    "lazy xarray": Xarray(3),
    "masked": Masked(),
    "polars": Polars(),
}


@pytest.mark.parametrize("name", LIBRARIES)
def test_random_formulas_give_the_librarys_answer(name):
    library = LIBRARIES[name]
    for seed in range(25 if "lazy" in name or "nullable frames" in name else 150):
        draw = random.Random(seed)
        values = {own: library.value(draw, own) for own in "abc"}
        text, wanted = (number if seed % 3 else truth)(draw, library, values, draw.randint(1, 3))
        assert library.is_container(wanted)
        try:
            library.check(mapfuse.apply(text, values), wanted)
        except AssertionError as difference:
            raise AssertionError(f"seed {seed}: {text}") from difference
