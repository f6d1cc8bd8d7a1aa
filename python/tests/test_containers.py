"""Values that carry more than their elements: nulls and labels."""

import mapfuse
import numpy as np
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal


@pytest.mark.parametrize(
    "column",
    [
        pa.array([2**53 + 1, None]),
        pa.array([True, None]),
        pa.chunked_array([[1], [None, 2]]),
        pa.array([1, None, 1]).dictionary_encode(),
        pa.DictionaryArray.from_arrays([0, 1], [7, None]),
        pa.table({"f": [1.0, 2.0], "n": [1, None]}),
        pl.Series([2**53 + 1, None]),
        pl.Series([True, None]),
        pl.Series([[1, None]], dtype=pl.Array(pl.Int64, 2)),
        pl.Series([{"n": 1}, {"n": None}]),
        pl.DataFrame({"f": [1.0, 2.0], "n": [1, None]}),
    ],
    ids=type,
)
def test_a_null_is_refused(column):
    with pytest.raises(mapfuse.Error, match=rf"`n` is a (pyarrow|polars)\.{type(column).__name__} with nulls"):
        mapfuse.evaluate("n + 1", n=column)


@pytest.mark.parametrize("make", [pa.array, lambda items: pa.chunked_array([items]), pl.Series])
def test_a_null_among_floats_is_nan_and_other_columns_stay_exact(make):
    assert_array_equal(mapfuse.evaluate("x + 1", x=make([1.5, None])), np.array([2.5, np.nan]), strict=True)
    assert_array_equal(mapfuse.evaluate("n % 2", n=make([None, 2**53 + 1])[1:]), np.array([1]), strict=True)
    with pytest.raises(mapfuse.Error, match=r"dtype [Ss]tring, as a (pyarrow|polars)\."):
        mapfuse.evaluate("s + 1", s=make(["a"]))
