"""Values that carry more than their elements: nulls and labels."""

import mapfuse
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import xarray as xr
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


p = pd.DataFrame({"u": [1.0, 2.0], "v": [30.0, 50.0]}, index=[7, 8])
a = xr.DataArray([[1.0, 2.0], [3.0, 5.0]], dims=("x", "y"), coords={"x": [10, 20]})
LABELLED = {
    "p": p,
    "swapped": p[["v", "u"]],
    "reversed": p[::-1],
    "first": p[:1],
    "row": p.loc[7],
    "u": p.u,
    "v": p.v,
    "a": a,
    "transposed": a.T,
    "shifted": a.assign_coords(x=[20, 30]),
    "bare": a.drop_vars("x"),
    "along_x": a[:, 0],
    "along_y": a[0],
    "m": np.array([[1.0, 2.0], [4.0, 8.0]]),
}


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("p - swapped", "`p` and `swapped` have unequal indexes, and a pandas.DataFrame"),
        ("p + m - reversed", "`p` and `reversed`"),
        ("p - first", "`p` and `first`"),
        ("p - u", "pandas.DataFrame and a pandas.Series"),
        ("sum(p, axis=0) + u", "`p` and `u`"),
        ("p - mean(p, axis=1)", "two axes of `p`"),
        ("a - transposed", "unequal dimensions, and a xarray.DataArray"),
        ("a - along_x", "dimensions"),
        ("along_x * along_y", "dimensions"),
        ("sum(a, axis=1) + along_y", "dimensions"),
        ("a - shifted", "coordinates"),
    ],
)
def test_labels_that_would_change_the_answer_are_refused(text, words):
    with pytest.raises(mapfuse.Error, match=words):
        mapfuse.evaluate(text, LABELLED)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("p * p - row", p * p - p.loc[7]),
        ("p - sum(swapped)", p - 83),
        ("p / sum(reversed, axis=0)", p / p.sum()),
        ("p - mean(p, axis=1, keepdims=True)", p.sub(p.mean(axis=1), axis=0)),
        ("a * bare - along_y", a * a - a[0]),
        ("sum(a, axis=1) + along_x", a.sum("y") + a[:, 0]),
        ("a - max(transposed)", a - 5),
        ("sum(u * m, axis=1)", [5.0, 20.0]),
        ("sum(u) * sum(m, axis=0)", [15.0, 30.0]),
    ],
)
def test_labels_that_agree_or_never_meet_give_a_plain_array(text, expected):
    result = mapfuse.evaluate(text, LABELLED)
    assert type(result) is np.ndarray
    assert_array_equal(result, expected)


def test_a_series_gives_its_index_and_its_name_to_the_outputs_that_it_reaches():
    results = mapfuse.evaluate("u * 2, u + v, v / sum(u), sum(p, axis=1) - v, row + 1", LABELLED)
    expected = p.u * 2, p.u + p.v, p.v / 3, (p.sum(axis=1) - p.v).rename("v"), p.loc[7] + 1
    for found, wanted in zip(results, expected, strict=True):
        pd.testing.assert_series_equal(found, wanted)
