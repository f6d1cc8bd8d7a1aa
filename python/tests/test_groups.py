"""Groups, histograms, filters and lookups of rows, beside NumPy and each container's own library."""

import warnings

import dask.array as da
import mapfuse
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import xarray as xr
from mapfuse import apply, evaluate
from numpy import inf, nan
from numpy.testing import assert_allclose, assert_array_equal

FOLDS = "sum prod mean var std min max ptp any all count_nonzero nansum nanmean nanvar nanstd nanmin nanmax".split()


def same(found, want, rtol=0):
    want = np.asarray(want)
    assert (found.dtype, found.shape) == (want.dtype, want.shape)
    assert_allclose(found, want, rtol=rtol, atol=rtol) if rtol and want.dtype.kind in "fc" else assert_array_equal(
        found, want
    )


def sample(shape, dtype="f8", seed=0):
    values = np.random.default_rng(seed).uniform(-3, 3, shape)
    return (
        values > 0
        if dtype == "?"
        else (values * (1 if np.dtype(dtype).kind in "fc" else 20))
        .astype(int if dtype == "u1" else dtype)
        .astype(dtype)
    )


def keys(shape, count=5, seed=1):
    return np.random.default_rng(seed).permutation(np.arange(np.prod(shape)) % count).reshape(shape)


def by_hand(name, x, k, axis, count, **more):
    with warnings.catch_warnings(action="ignore"):
        if axis is None:
            return np.stack([getattr(np, name)(x[k == key], **more) for key in range(count)])
        return np.stack([getattr(np, name)(np.compress(k == key, x, axis), axis, **more) for key in range(count)], axis)


@pytest.mark.parametrize("name", FOLDS)
@pytest.mark.parametrize("dtype", ["f8", "f4", "i2", "u1", "?"])
def test_each_reduction_by_keys(name, dtype):
    dtype = "i8" if (name, dtype) == ("ptp", "?") else dtype
    for shape, axis in ((90,), None), ((6, 15), None), ((30, 7), 0), ((4, 300), 1), ((3, 20, 9), -2):
        for order in "CF":
            x = np.asarray(sample(shape, dtype), order=order)
            if name.startswith("nan") and x.dtype.kind == "f":
                x.flat[::7] = nan
            k = keys(shape if axis is None else shape[axis])
            found = evaluate(f"{name}(x, by=k, axis={axis})")
            same(found, by_hand(name, x, k, axis, 5), 1e-4 if dtype == "f4" else 1e-11)


def test_keys_may_be_a_formula_that_broadcasts_under_a_mask():
    x, rows = sample((40, 3)), np.arange(40)[:, None] - 5
    want = [x[(x > 0) & (rows >= 0) & (rows // 10 == key)].sum() for key in range(4)]
    same(evaluate("sum(x, by=rows // 10, where=(x > 0) & (rows >= 0))"), want, 1e-12)


def test_groups_that_are_empty_or_hold_nan():
    names = {"x": np.array([-inf, 1, nan, 2]), "n": np.array([4, 3, 2, 1]), "k": np.array([0, 2, 2, 3])}
    same(evaluate("max(x, by=k)", names), [-inf, nan, nan, 2])
    same(evaluate("nanmax(x, by=k)", names), [-inf, nan, 1, 2])
    same(evaluate("max(x, by=k, initial=0)", names), [0, 0, nan, 2])
    same(evaluate("min(n, by=k, initial=9)", names), [4, 9, 2, 1])
    with pytest.raises(mapfuse.Error, match="nothing to fold"):
        evaluate("min(n, by=k)", names)


def test_long_sums_are_accurate_and_the_same_on_any_threads():
    x, k = np.full(3_000_000, 0.1, "f4"), keys(3_000_000, 3)
    same(evaluate("sum(x, by=k)"), np.full(3, 100_000, "f4"), 1e-7)
    x = sample(1_000_000)
    for own in k[: len(x)], np.sort(k[: len(x)]):
        one, two = (mapfuse.compile("sum(x, by=k), max(x, by=k)", threads=count)(x=x, k=own) for count in (1, 2))
        assert_array_equal(one, two)
        same(one[0], np.bincount(own, x), 1e-10)


def test_times_and_complex_numbers():
    k, t = np.array([0, 1, 0]), np.array([5, 7, 2], "M8[D]")
    same(evaluate("min(t, by=k)"), t[[2, 1]])
    same(evaluate("mean(t - t[0], by=k)"), np.array([-1, 2], "m8[D]"))
    z = sample(3, "c16") * 1j + 2
    same(evaluate("var(z, by=k)"), by_hand("var", z, k, None, 2), 1e-12)


def test_a_key_out_of_range_is_named_and_out_stays():
    out, k = np.full(3, 7.0), np.array([0, 9, 1])
    for text in "sum(1.0, by=k, groups=3)", "sum(k * 1.0, by=int8(k), groups=3)":
        with pytest.raises(IndexError, match="key 9 is out of range for 3"):
            evaluate(text, {"k": k}, out=out)
    assert out.tolist() == [7, 7, 7]
    same(evaluate("sum(1.0, by=k, groups=3, where=k < 3)", out=out), [1.0, 1, 0])


def test_a_fault_counts_only_in_an_element_that_does():
    names = {"n": np.array([2, -1, 1]), "k": np.array([0, 1, 0])}
    same(evaluate("sum(10**n, by=k, where=n > 0)", names), [110])
    same(evaluate("(10**n)[n > 0]", names), [100, 10])
    same(evaluate("sum(10**n, by=k)[:1]", names), [110])
    for text in "sum(10**n, by=k)", "(10**n)[k > 0]":
        with pytest.raises(mapfuse.Error, match="negative power"):
            evaluate(text, names)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("sum(x, by=x)", "keys must be integers"),
        ("sum(x, groups=3)", "needs keys"),
        ("sum(x, by=k, groups=-1)", "at least 0"),
        ("sum(x, by=k, keepdims=True)", "keepdims"),
        ("argmax(x, by=k)", "no argument `by`"),
        ("bincount(k + 10**12)", "limit"),
        ("histogram(x, 0)", "at least 1"),
        ("histogram(x / 0)", "must be finite"),
        ("histogram(x, 3, (2, 1))", "must not fall"),
        ("histogram(x, [2, 1, 3])", "must not fall"),
        ("x[x > 0][0]", "positions"),
        ("cumsum(x[x > 0])", "positions"),
        ("argmax(x[x > 0])", "positions"),
        ("x[x > 0] + x[x < 0]", "another mask"),
        ("x[x > 0] + x", "without the mask"),
        ("max(x[x > 9])", "nothing to fold"),
        ("x[(x > 0)[1:]]", "can't filter"),
    ],
)
def test_refusals(text, words):
    with pytest.raises(mapfuse.Error, match=words):
        evaluate(text, {"x": sample(6), "k": keys(6)})


LIKE_NUMPY = [
    "bincount(k)",
    "bincount(k, x, minlength=9)",
    "histogram(x)",
    "histogram(x, 37, range=(-1.1, 2.3), weights=y)",
    "histogram(x, 7, density=True)",
    "histogram(k, 4, weights=k)",
    "histogram(x * 0, 3)",
    "histogram(x[:0], 2)",
    "histogram(x, [-2, -1, -1, 0.5, 3])",
    "histogram(x[y > 0], 5)",
    "histogram2d(x, y)",
    "histogram2d(x, y, [3, 5], [[-1, 1], [0, 2.5]], weights=k)",
    "histogram2d(x, y, (edges, 4), density=True)",
    "histogram2d(x, y, [-1, 0, 2])",
    "x[x > y]",
    "exp(x[y > 0]) * k[y > 0] - mean(x[y > 0])",
    "x[y > 0][x[y > 0] < 1]",
    "x[x > 9], k[k > 1], (x > 0)[y > 0], (x * 1j)[y > 0]",
    "size(x[x > 0]) + std(x[x > 0]) + min(k[x > 0])",
    "x[x > mean(x[k == 0])]",
    "grid[grid > 0], grid.T[grid.T > 0]",
    "grid[grid[:, 0] > 0] * grid[0]",
    "sum(grid[grid[:, 0] > 0], axis=0), max(grid[grid[:, 0] > 0], axis=1)",
    "cube[cube[..., 0] > 0], sum(cube[cube[..., 0] > 0], axis=0)",
    "grid[k], grid[k, k - 3], grid[:, k - 1], grid[2, k], grid[k[:, None], [0, 2]]",
    "cube[k % 3], cube[:, k % 3, k % 2], cube[1:, k % 3], cube[..., k % 2]",
    "arange(size(x)) * x",
]


@pytest.mark.parametrize("text", LIKE_NUMPY)
@pytest.mark.parametrize("dtype", ["f8", "f4"])
def test_like_numpy(text, dtype):
    names = {"x": sample(500, dtype), "y": sample(500, dtype, 5), "k": keys(500), "edges": np.array([-2, 0, 1.5])}
    names |= {"grid": sample((50, 6), dtype), "cube": sample((4, 3, 2), dtype)}
    found, want = evaluate(text, names), eval(text, vars(np) | names)
    for own, wanted in zip(*((both if isinstance(both, tuple) else (both,)) for both in (found, want)), strict=True):
        same(own, wanted, 0 if text.count("=") == 0 and "histogram" in text else 2e-5 if dtype == "f4" else 1e-12)


@pytest.mark.parametrize("dtype", ["f8", "f4", "f2"])
def test_values_beside_every_edge_fall_in_numpys_bins(dtype):
    for bins, low, high in (10, 0, 1), (7, -0.3, 0.9), (30, 100, 103.1), (99, -1e-2, 5e-3):
        edges = np.histogram_bin_edges(np.zeros(1, dtype), bins, (low, high))
        x = np.concatenate([edges, np.nextafter(edges, inf), np.nextafter(edges, -inf)]).astype(dtype)
        for text in "histogram(x, bins, (low, high))", "histogram(x, bins)":
            for own, wanted in zip(evaluate(text), eval(text, vars(np) | locals()), strict=True):
                same(own, wanted)


@pytest.mark.parametrize("dtype", ["u1", "f2", "f4", "i8", "c16", "M8[s]"])
def test_a_long_filter_at_any_density(dtype):
    x, draws = np.arange(300_001).astype(dtype if dtype != "f2" else "i1").astype(dtype), sample(300_001)
    for least in -3.1, -2.9, 0, 2.9, 3.1:
        same(mapfuse.compile("x[draws > least]", threads=2)(x=x, draws=draws, least=least), x[draws > least])


def test_a_filter_into_out_and_as_a_function():
    x, out = np.arange(6.0), np.zeros(6)
    evaluate("x[x > 2]", out=out[::2])
    assert out.tolist() == [3, 0, 4, 0, 5, 0]
    with pytest.raises(mapfuse.Error, match="shape"):
        evaluate("x[x > 2]", out=out)
    kept = mapfuse.compile("x[x > c]").as_function("x", "c")
    assert [len(kept(x, c)) for c in (0.0, 3.0, 3.0, 1.0)] == [5, 2, 2, 4]
    assert "measured     x > " in mapfuse.compile("x[x > 2]").explain(x=x)


def test_pandas_groups_and_filters():
    frame = pd.DataFrame({"x": [1.0, nan, 5, 2, 8], "n": [1, 2, 3, 4, 5], "k": [0, 1, 0, 2, 2]}, list("abcde"))
    frame["kind"] = pd.Categorical(["b", None, "a", "b", "a"], ["b", "a", "c"])
    for name in "sum", "mean", "max":
        want = getattr(frame.groupby("kind", observed=False).x, name)()
        pd.testing.assert_series_equal(apply(f"{name}(x, by=kind)", frame), want)
    assert apply("sum(x, by=k)", frame).tolist() == frame.groupby("k").x.sum().tolist()
    want = frame.x - frame.groupby("kind", observed=False).x.transform("mean")
    assert_array_equal(apply("x - mean(x, by=kind)[kind]", frame), want)
    both = frame[["x", "n"]].astype(float)
    pd.testing.assert_frame_equal(
        apply("mean(both, by=kind, axis=0)", frame, both=both), both.groupby(frame.kind, observed=False).mean()
    )
    pd.testing.assert_frame_equal(apply("both[n > 2]", frame, both=both), both[frame.n > 2])
    pd.testing.assert_series_equal(apply("x[n > 1] * 2", frame), frame.x[frame.n > 1] * 2)
    assert apply("histogram(x, 2)", frame)[0].tolist() == [2, 2]
    with pytest.raises(mapfuse.Error, match="unequal"):
        apply("x[m]", frame, m=frame.n[::-1] > 2)


def test_arrow_and_polars():
    x = pa.chunked_array([[1, None], [5, 2, 8]])
    kind = pa.chunked_array([pa.array(["b", "a"]).dictionary_encode(), pa.array(["a", None, "b"]).dictionary_encode()])
    assert apply("sum(x, by=kind)", x=x, kind=kind).to_pylist() == [9, 5]
    assert apply("max(x, by=[0, 1, 0, 2, 2])", x=x).to_pylist() == [5, None, 8]
    assert apply("x[x > 1]", x=x).to_pylist() == [5, 2, 8]
    assert apply("(x > 4)[m]", x=x, m=pa.array([True, True, None, False, True])).to_pylist() == [False, None, True]
    frame = pl.DataFrame({"x": [1.0, None, 5.0], "kind": pl.Series(["b", "a", "b"], dtype=pl.Enum(["a", "b", "c"]))})
    assert apply("sum(x, by=kind), mean(x, by=kind)", frame)[1].to_list() == [None, 3, None]
    masked = np.ma.array([1, 2, 3], mask=[0, 1, 0])
    assert evaluate("masked[[True, True, False]]", masked=masked).tolist() == [1, None]


def test_a_monthly_anomaly_in_xarray():
    time = pd.date_range("2020-01-01", periods=36, freq="MS")
    heat = xr.DataArray(sample((36, 2, 3)), {"time": time, "y": [5, 6]}, ("time", "y", "x"))
    month = heat.time.dt.month - 1
    want = heat.groupby(month).mean()
    xr.testing.assert_allclose(apply("mean(heat, by=month, dim='time')", heat=heat, month=month), want)
    found = apply("heat - mean(heat, by=month, dim='time')[month]", heat=heat, month=month)
    xr.testing.assert_allclose(found, (heat.groupby(month) - want).drop_vars("month"))
    xr.testing.assert_identical(apply("heat[month > 9]", heat=heat, month=month), heat[month > 9])


@pytest.mark.parametrize(
    "text",
    [
        *(f"{name}(x, by=k, groups=6, axis=0)" for name in ("sum", "mean", "max", "nanmin", "std", "all")),
        "var(x, by=int8(x > 0), groups=2, where=x < 2)",
        "x - mean(x, by=k, groups=5, axis=0)[k]",
        "x[k, k % 3]",
        "histogram(x, 5)[0]",
        "histogram2d(x, -x*x, 3, [(-3, 3), (-5, 0)])[0]",
    ],
)
def test_dask_merges_its_blocks(text):
    names = {"x": sample((20, 7)), "k": keys(20)}
    lazy = evaluate(text, names | {"x": da.from_array(names["x"], (3, 4))})
    assert isinstance(lazy, da.Array) and lazy.shape == evaluate(text, names).shape
    same(lazy.compute(), evaluate(text, names), 1e-12)


@pytest.mark.parametrize("text", ["bincount(k)", "k[k > 0]"])
def test_dask_needs_its_lengths(text):
    with pytest.raises(mapfuse.Error, match="comes from the data"):
        evaluate(text, {"k": da.from_array(keys(9), 3)})


def test_columns_by_the_same_keys_share_their_count():
    x, y, k = np.arange(4.0), np.ones(4), np.array([0, 1, 1, 1])
    program = mapfuse.compile("mean(x, by=k, groups=2), mean(y, by=k, groups=2)")
    assert [own.tolist() for own in program(x=x, y=y, k=k)] == [[0, 2], [1, 1]]
    first_stage = next(line for line in program.explain(x=x, y=y, k=k).splitlines() if line.startswith("stages"))
    assert first_stage.count("sum(") == 3
    # A slice of one key is broadcast, and so counts once for each value.
    assert evaluate("mean(x, by=k[:1], groups=1)", x=x, k=k).tolist() == [1.5]
