"""Lazy arrays, in this process and on a cluster."""

import dask
import dask.array as da
import mapfuse
import numpy as np
import pytest
from distributed import Client, LocalCluster
from numpy.testing import assert_allclose, assert_array_equal

rng = np.random.default_rng(0)
EAGER = {
    "a": rng.normal(size=(30, 20)).astype("f4"),
    "b": rng.integers(1, 99, 20, "i2"),
    "c": rng.normal(size=(30, 1)),
    "k": 2,
}
LAZY = {**EAGER, "a": da.from_array(EAGER["a"], (7, 6)), "b": da.from_array(EAGER["b"], 9)}


def never(*args, **keywords):
    raise AssertionError("something was computed")


@pytest.mark.parametrize(
    "text",
    [
        "a*b + c*k",
        "a + b, a > c",
        "a*k, b + 1, c, k",
        "sum(a*b), max(a, axis=0), b*2",
        *(f"{name}(a + 3, axis={axis})" for name in ("sum", "mean", "var", "min") for axis in (0, -1, None)),
        *(f"{name}(sqrt(a), axis=0, keepdims=True)" for name in ("nansum", "nanmean", "nanmax")),
        *(f"{name}(b)" for name in ("prod", "count_nonzero", "any", "all", "reduce_xor", "reduce_or", "mean")),
        "sum(b, where=a > 0, initial=k, axis=1)",
        "reduce_and(b | 6, where=b > 50)",
        "max(a, where=c > 0, initial=-9, axis=1)",
        "std(a, ddof=1, where=b > 20, axis=1)",
        "sum(f16(a)), sum(b, dtype=i8)",
        "a / sum(abs(a))",
        "(a - mean(a, axis=0)) / std(a, axis=0), ptp(b)",
        "e = exp(a - max(a, axis=1, keepdims=True)); e / sum(e, axis=1, keepdims=True)",
        "sum(c > 0, where=a > 0) + size(a) + nanvar(sqrt(a), ddof=k)",
        "reduce(b, lambda p, q: p | q), var(a * 1j + c), min(a + 1j*c)",
        "mean(timedelta64(1, 's') * b) / timedelta64(1, 's')",
        "a[1:, ::-k] - a[:-1, None, 0], a.T * 2",
        "a * [1, 2][b % 2] + a[0][b % 20]",
        "argmax(a), argmin(b % 3), nanargmin(sqrt(abs(a)), axis=0), argmax(sqrt(a), axis=1, keepdims=True)",
        "diff(a, 2, axis=0), diff(b > 50), transpose(a[None], (2, 0, 1))",
        "reduce(b, lambda p, q: p + q, where=b > 50) + digitize(a, [0, 1], right=True)",
        "b[-30::-1], b[5:1:-2], a[-1, ..., None] * f32(k), where(b < 20, b[b], 0)",
        "a - mean(c[:7], axis=0, keepdims=True), coalesce(nullif(b, b[0]), 0)",
        "isin(b, b[:7] + 1), interp(a, [0, 1], [2, 5], left=k), digitize(a, b[:1])",
    ],
)
def test_lazy_results_are_the_eager_ones(text):
    with dask.config.set(scheduler=never):
        lazy = mapfuse.evaluate(text, LAZY)
        assert "stages" in mapfuse.explain(text, LAZY)
    eager = mapfuse.evaluate(text, EAGER)
    for found, expected in zip(*(r if isinstance(r, tuple) else (r,) for r in (lazy, eager)), strict=True):
        assert (type(found), found.dtype, found.shape) == (da.Array, expected.dtype, expected.shape)
        computed = np.asarray(found.compute(scheduler="sync"))
        assert computed.dtype == expected.dtype
        assert_allclose(computed, expected, rtol=1e-5 if "(" in text else 0)


def test_one_task_a_block():
    lazy = mapfuse.evaluate("sin(a)*a + 1", LAZY)
    assert len(lazy.dask) - len(LAZY["a"].dask) == lazy.npartitions


def test_whole_rows_are_reduced_within_their_blocks():
    rows = LAZY["a"].rechunk((7, -1))
    lazy = mapfuse.evaluate("(a - mean(a, axis=1, keepdims=True)) / std(a, axis=-1, keepdims=True)", a=rows)
    assert len(lazy.dask) - len(rows.dask) == lazy.npartitions
    assert_array_equal(mapfuse.evaluate("argmax(a, axis=1)", a=rows).compute(), EAGER["a"].argmax(1), strict=True)


@pytest.mark.parametrize("chunks", [(7, 6), (7, -1), -1])
@pytest.mark.parametrize(
    "text",
    [
        "a*b",
        "coalesce(a, b)",
        "a - mean(a, axis=1, keepdims=True)",
        "var(a, axis=1)",
        "min(a, axis=1)",
        "sum(a)",
        "log(a - 1)",
        "argmax(a, axis=1)",
        "a[3, 1] + a[::-1]",
    ],
)
def test_masked_blocks(text, chunks):
    a = np.ma.masked_less(EAGER["a"], 0.5)
    a[3] = np.ma.masked
    with dask.config.set(scheduler=never):
        lazy = mapfuse.apply(text, EAGER, a=da.from_array(a, chunks))
    found, expected = lazy.compute(scheduler="sync"), mapfuse.apply(text, EAGER, a=a)
    assert (lazy.dtype, found.dtype, found.shape) == (expected.dtype, expected.dtype, expected.shape)
    assert_allclose(np.ma.filled(found, 99), np.ma.filled(expected, 99), rtol=1e-5, atol=1e-6)


def test_unknown_lengths():
    positive = LAZY["b"][LAZY["b"] > 50]
    assert mapfuse.evaluate("mean(x*2)", {"x": positive}).compute() == (EAGER["b"][EAGER["b"] > 50] * 2).mean()


@pytest.mark.parametrize("name", ["min", "max", "nanmin", "nanmax"])
@pytest.mark.parametrize("dtype", ["f4", "i2", "?"])
def test_extremes_pass_over_empty_blocks(name, dtype):
    x = np.arange(-6, 6).reshape(4, 3).astype(dtype)
    lazy = da.from_array(x, ((0, 1, 0, 3, *[0] * 20), (2, 0, 1)))
    for axis in (0, 1, None):
        found = mapfuse.evaluate(f"{name}(x, axis={axis})", x=lazy).compute()
        assert_array_equal(found, getattr(np, name)(x, axis), strict=True)
    flat, positions = da.from_array(x.ravel(), 4), da.arange(12, chunks=4)
    assert mapfuse.evaluate(f"{name}(x)", x=flat[positions > 8]).compute() == getattr(np, name)(x.ravel()[9:])
    for initial in (0, 1):
        assert mapfuse.evaluate(f"{name}(x, initial={initial})", x=flat[positions > 99]).compute() == initial
    with pytest.raises(mapfuse.Error, match="nothing to fold"):
        mapfuse.evaluate(f"{name}(x)", x=flat[positions > 99]).compute()


def test_what_cant_be_lazy_is_refused_and_not_computed():
    calls = [
        ("a & 1", {}, None),
        ("a + x", {"x": np.ones(3)}, None),
        ("a + x", {"x": dask.delayed(1)}, None),
        ("a", {}, np.zeros((30, 20))),
    ]
    for text, more, out in calls:
        with dask.config.set(scheduler=never), pytest.raises(mapfuse.Error):
            mapfuse.evaluate(text, LAZY | more, out=out)


def test_on_a_cluster_of_two_processes():
    x, y = rng.random((2, 1_000_000), "f4")
    values = {"x": da.from_array(x, 150_000), "y": da.from_array(y, 400_000)}
    options = {
        "host": "127.0.0.1",
        "dashboard_address": None,
        "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0", "dashboard": False},
    }
    with LocalCluster(n_workers=2, threads_per_worker=1, processes=True, **options) as cluster, Client(cluster):
        mapped, total = dask.compute(
            mapfuse.evaluate("sqrt(x*x + y) / 3", values), mapfuse.evaluate("sum(x*y)", values)
        )
    assert_array_equal(mapped, np.sqrt(x * x + y) / 3, strict=True)
    assert_allclose(total, (x * y).sum(dtype="f8"), rtol=1e-6)
