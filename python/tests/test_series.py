"""Scans, windows, joins and the calendar, beside NumPy, plain Python loops and each container's own library."""

import warnings
from fractions import Fraction
from itertools import product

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

SHAPES = [(0,), (1,), (7,), (5000,), (3, 700), (700, 3), (40, 70), (5, 33, 4), (2, 0, 3), (1, 9), (66, 1)]
STATISTICS = ["sum", "mean", "min", "max", "var", "std"]


def same(got, want):
    assert_array_equal(got, want, strict=True)


def layouts(x):
    """The same values in C order, in Fortran order, with gaps, backward, and in the other byte order."""
    spread = np.repeat(x, 2, axis=-1)[..., ::2]
    return [x, np.asfortranarray(x), spread, np.flip(np.flip(x).copy()), x.astype(x.dtype.newbyteorder())]


def values(dtype, shape, seed=0):
    rng = np.random.default_rng(seed)
    x = rng.uniform(-2, 2, shape) + (1j * rng.uniform(-1, 1, shape) if np.dtype(dtype).kind == "c" else 0)
    return (x > 0) if dtype == "?" else (np.abs(x * 40) if np.dtype(dtype).kind in "ium" else x).astype(dtype)


def with_gaps(shape, seed=0):
    x = values("f8", shape, seed)
    x[np.random.default_rng(seed + 1).random(shape) < 0.2] = nan
    return x


def looped(step, state, *arrays, axis=-1):
    """The state after each element, one element at a time."""
    states = []
    for elements in zip(*(np.moveaxis(array, axis, 0) for array in arrays), strict=True):
        state = step(state, *elements)
        states.append(state)
    return np.moveaxis(np.array(states), 0, axis)


def windows(name, x, window, min_count, axis, **options):
    x = np.moveaxis(x.astype(np.longdouble), axis, -1)
    result = np.full(x.shape, nan)
    with warnings.catch_warnings(action="ignore"):
        for end in range(x.shape[-1] if x.size else 0):
            part = x[..., max(0, end - window + 1) : end + 1]
            is_enough = (~np.isnan(part)).sum(-1) >= min_count
            result[..., end] = np.where(is_enough, getattr(np, f"nan{name}")(part, axis=-1, **options), nan)
    return np.moveaxis(result, -1, axis)


@pytest.mark.parametrize("dtype", ["?", "i1", "u2", "i4", "i8", "f2", "f4", "f8", "c16", "m8[s]"])
def test_running_totals_have_numpys_bits(dtype):
    for shape, name in product(SHAPES, ["cumsum", "nancumsum"] + ["cumprod"] * (dtype[0] not in "mc")):
        x = values(dtype, shape)
        for axis in [None, *range(len(shape))]:
            with np.errstate(all="ignore"):
                want = getattr(np, name)(x, axis=axis)
            for own in layouts(x):
                same(evaluate(f"{name}(x, axis={axis})", {"x": own}), want)


UFUNCS = """add subtract multiply divide floor_divide maximum minimum fmax fmin logical_and logical_or logical_xor
    bitwise_and bitwise_or bitwise_xor equal less copysign remainder heaviside left_shift"""


@pytest.mark.parametrize("name", UFUNCS.split())
def test_accumulate_is_numpys_or_refused_as_there(name):
    for dtype, (shape, axis) in product(["?", "i1", "u4", "i8", "f4", "f8"], [((9,), 0), ((9, 40), 0), ((3, 9), -1)]):
        x = values(dtype, shape) if dtype == "?" else values(dtype, shape) % 5 + 1
        x.flat[5] = nan if x.dtype.kind == "f" else x.flat[5]
        with np.errstate(all="ignore"):
            try:
                want = getattr(np, name).accumulate(x, axis)
            except TypeError:
                with pytest.raises(mapfuse.Error):
                    evaluate(f"{name}.accumulate(x, {axis})")
            else:
                same(evaluate(f"np.{name}.accumulate(x, {axis})"), want)


@pytest.mark.parametrize("shape", [shape for shape in SHAPES if 0 not in shape])
def test_a_users_step(shape):
    x, y = values("f8", shape), values("f4", shape, 1)
    for axis in range(len(shape)):
        k = values("f8", shape[:axis] + shape[axis + 1 :], 2) / 4
        want = looped(lambda s, a, b, k=k: np.where(b > 1, a, s * k + a), k, x, y, axis=axis)
        text = f"scan((x, y), lambda s, a, b: where(b > 1, a, s*k + a), initial=k, axis={axis})"
        for own, kept in product(layouts(x), [k, np.expand_dims(k, axis)]):
            same(evaluate(text, {"x": own, "y": y, "k": kept}), want)


def test_the_state_settles_on_a_dtype():
    x, t = np.array([1, 2, 3], "i1"), np.array(["2020-01-03", "2020-01-01", "2020-02-01"], "M8[D]")
    names = {"x": x, "t": t, "table": np.array([10, 20, 30, 40])}
    for text, want in {
        "scan(x, lambda s, v: s + v, initial=0)": np.int8([1, 3, 6]),
        "scan(x, lambda s, v: (s + v) / 2)": np.array([1, 1.5, 2.25]),
        "scan(float32(x), lambda s, v: s + v, initial=0.5)": np.float32([1.5, 3.5, 6.5]),
        "scan(x, lambda s, v: v > 2*s, initial=0.25)": np.array([True, False, True]),
        "scan(x, lambda z, v: z*1j + v, initial=0)": np.array([1, 2 + 1j, 2 + 2j]),
        "scan(x, lambda n, total, v: (n + 1, total + v), initial=(0, 0.0))[0]": np.array([1, 2, 3]),
        "scan(t, lambda s, v: maximum(s, v))": np.maximum.accumulate(t),
        "scan(x, lambda s, v: table[(s + v) % 4] + mean(x) > 30, initial=False)": np.array([False, True, False]),
        "twice = lambda s, v: (u := s + v) + u; scan(x, twice)": np.int8([1, 6, 18]),
    }.items():
        same(evaluate(text, names), want)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("scan(x, lambda s, v: s + v*x)", "varies along the axis"),
        ("scan(x, lambda s, v: s + v, initial=x)", "varies along the axis"),
        ("scan(x, lambda s, v: s + sum(v))", "needs an array"),
        ("scan(x, lambda s, v: s[0])", "needs an array"),
        ("scan(t, lambda s, v: v - s)", "no settled dtype"),
        ("scan(x, lambda s: s)", "needs 2 parameters"),
        ("scan(x, lambda s, v: (s, v))", "the step gives 2"),
        ("scan(x, lambda a, b, v: (b, a), initial=(0, 1)) + 1", "tuple"),
        ("a, b, c = scan(x, lambda a, b, v: (b, a), initial=(0, 1))", "3 names"),
        ("scan(x, lambda s, v: coalesce(s, v))", "missing value"),
        ("scan(x, lambda s, v: s + v, axis=None)", "one axis"),
        ("sqrt.accumulate(x)", "two values"),
        ("move_sum(x, 0)", "at least 1"),
        ("move_sum(x, w)", "at least 1"),
        ("move_sum(x, 2.5)", "plain integer"),
        ("move_sum(t, 2)", "doesn't take"),
        ("ewm_mean(x, 1.5)", "alpha"),
        ("pad(x, w)", "padded by -1"),
        ("pad(x[:0], 1, mode='edge')", "empty axis"),
        ("pad(x, 10**6, mode='wrap')", "limit"),
        ("concatenate([x[None], x[None, 1:]])", "can't be joined"),
        ("stack([x, x[None]])", "one rank"),
        ("year(x)", "takes dates"),
        ("year(shift(t))", "NaT has no fields"),
        ("scan(int64(x), lambda s, v: int64(x)[s + v])", "out of range"),
        ("cumsum(timedelta64(int64(x) << 61, 's'))", "overflows"),
    ],
)
def test_refusals(text, words):
    with pytest.raises(mapfuse.Error, match=words):
        evaluate(text, {"x": np.array([1.0, 2, 3]), "t": np.arange(3).astype("M8[D]"), "w": -1})


def test_a_fault_in_a_step_counts_only_where_it_reaches_a_result():
    n = np.array([2, 2, -1, 2])  # noqa: F841 (the texts name it)
    same(evaluate("scan(n, lambda s, v: where(v < 0, s, s**v))"), np.array([2, 4, 4, 16]))
    same(evaluate("scan(n, lambda s, v: s**v)[:2]"), np.array([2, 4]))
    same(evaluate("shift(2**n, 2, fill=0)"), np.array([0, 0, 4, 4]))
    same(evaluate("move_sum(2**n, 1)[3:]"), np.array([4.0]))
    out = np.zeros(4, int)
    for text in "scan(n, lambda s, v: s**v)", "where(n > 0, cumsum(2**n), 0)", "where(n > 0, roll(2**n, 1), 0)":
        with pytest.raises(mapfuse.Error, match="negative power"):
            evaluate(text, out=out)
    assert not out.any()


@pytest.mark.parametrize("name", STATISTICS)
def test_windows(name):
    for shape, (window, min_count) in product(SHAPES, [(1, 1), (4, 4), (17, 3), (300, 0)]):
        x = with_gaps(tuple(min(length, 1300) for length in shape))
        for axis in range(len(shape)):
            want = windows(name, x, window, min_count, axis)
            names = {"w": window, "least": min_count}
            results = [evaluate(f"move_{name}(x, w, least, {axis})", names | {"x": own}) for own in layouts(x)]
            assert_allclose(results[0], want, rtol=1e-11, atol=1e-13)
            for result in results:
                same(result, results[0])


def test_a_window_has_the_same_bits_alone_and_beside_other_lines_or_windows():
    x = with_gaps((9000, 32))
    for text in "move_mean(x, 7, 1, axis=0)", "move_std(x, 100, 2, axis=0) - move_sum(x, 33, 1, axis=0)":
        same(evaluate(text, {"x": x[:, 3].copy()}), evaluate(text)[:, 3])
    same(evaluate("move_sum(x, 8500, 1)", {"x": x[:, 3].copy()}), evaluate("move_sum(x, 8500, 1, 0)")[:, 3])


def test_windows_stay_accurate_on_an_offset_and_after_a_spike():
    noise = values("f8", 400)
    spiked = np.concatenate([noise[:100], [1e15, inf, -inf, nan], noise[100:]])
    for x, first in (1e9 + noise, 20), (spiked, 124):
        got = evaluate("move_var(x, 21, ddof=1), move_mean(x, 21)", {"x": x})
        for end in range(first, len(x)):
            exact = [Fraction(value) for value in x[end - 20 : end + 1]]
            mean = sum(exact) / 21
            assert got[0][end] == pytest.approx(float(sum((value - mean) ** 2 for value in exact) / 20), rel=1e-13)
            assert got[1][end] == pytest.approx(float(mean), rel=1e-14, abs=1e-15)


def test_single_precision_holds_over_long_windows():
    x = (100 + values("f8", 12000)).astype("f4")
    got = evaluate("move_std(x, 5000)")
    assert got.dtype == "f4"
    assert_allclose(got[4999::1000], [x[end - 5000 : end].std(dtype="f8") for end in range(5000, 12001, 1000)], 1e-7)


def test_exponential_means_and_fills_are_pandas():
    x = with_gaps((300, 40))
    x[100:290, 0] = nan
    for alpha in 0.1, 0.999, 1:
        assert_allclose(evaluate("ewm_mean(x, alpha, axis=0)"), pd.DataFrame(x).ewm(alpha=alpha).mean(), atol=1e-13)
    same(evaluate("ffill(x)"), pd.DataFrame(x).ffill(axis=1).to_numpy())


def test_in_place():
    for shape, axis in ((9000,), 0), ((50, 64), 0), ((50, 70), 0), ((50, 64), 1):
        for call in "cumsum(x, ", "x - move_mean(x, 5, 1, ", "move_max(x, 5, 1, ", "x + roll(x, 1, ":
            text, x = f"{call}axis={axis})", values("f8", shape)
            want = evaluate(text)
            evaluate(text, out=x)
            same(x, want)


@pytest.mark.parametrize("mode", ["constant", "edge", "wrap", "reflect", "symmetric"])
def test_pad(mode):
    cases = [((1,), 3), ((3,), (7, 11)), ((4, 5), ((1, 0), (2, 9))), ((2, 3), 40), ((3, 1, 2), [(2, 1)]), ((5,), 0)]
    for (shape, widths), dtype in product(cases, ["i2", "c8"]):
        for x in layouts(values(dtype, shape)):
            want = np.pad(x, widths, mode).astype(dtype)
            same(evaluate(f"pad(x, {widths}, '{mode}')"), want)
            same(evaluate(f"pad(x*2, {widths}, '{mode}')[::-2].T + 1"), (want * 2)[::-2].T + 1)
            same(evaluate(f"cumsum(pad(x, {widths}, '{mode}'), 0)"), np.cumsum(want, 0))


JOINS = [
    "roll(x, 1, 0) + roll(x, -1, 0) + roll(x, k, 1) + roll(x, -1, 1) - 4*x",
    "roll(x, (k, -9), (0, 1)) * roll(x, k) + roll(x[0], 2)",
    "(p := pad(x, 1, 'wrap'))[:-2, 1:-1] + p[2:, 1:-1] + p[1:-1, :-2] + p[1:-1, 2:]",
    "pad(x, ((k, 1), (0, 2)), constant_values=((1.5, 2), (k, 4)))",
    "concatenate([x, n*2, x[:0], x[:1]])[1:, 2]",
    "concatenate((x, n[:, :2]), axis=-1) * concatenate(([1, 2], x[0]))",
    "concatenate([x.T, n[0]], axis=None)",
    "stack([x, n, x*0], axis=1) + stack([x[0], x[1], x[2]])",
    "stack([x[0, 0], 3, n[1, 1]])",
    "sum(n * roll(n, 1, 0), axis=0)",
    "roll(x[0], k)[n % 6]",
    "cumsum(x[:1], axis=0) + x",
    "cumsum(cumsum(n, 0), 1) - maximum.accumulate(n[0]) * max(cumsum(n, 1))",
    "cumsum(x*0 + 1, 1) + roll(x, 1, 1)",
]


@pytest.mark.parametrize("text", JOINS)
def test_joins_and_scans_among_other_steps(text):
    for x, fusion in product(layouts(values("f4", (5, 6))), ["auto", "never"]):
        names = {"x": x, "n": values("i1", (5, 6)), "k": 2}
        want = eval(text, vars(np) | names)
        same(mapfuse.compile(text, fusion=fusion)(names), want.astype(want.dtype.newbyteorder("=")))


def test_shift():
    x = np.array([[1, 2, 3], [4, 5, 6]], "i2")
    for n, axis in product(range(-4, 5), [0, 1]):
        same(evaluate(f"shift(x, n, {axis})"), pd.DataFrame(x * 1.0).shift(n, axis=axis).to_numpy())
        same(evaluate(f"shift(x, n, {axis}, fill=9)"), pd.DataFrame(x).shift(n, axis=axis, fill_value=9).to_numpy("i2"))
    assert np.isnat(evaluate("shift(t)", t=np.arange(2).astype("M8[s]"))).tolist() == [True, False]


def test_a_stencil_with_periodic_edges_is_one_loop():
    report = mapfuse.explain(JOINS[0], x=np.ones((50, 60)), k=1)
    assert "1. out1 =" in report and "2. " not in report


@pytest.mark.parametrize("unit", ["s", "ms", "ns"])
def test_the_calendar_is_pandas(unit):
    seconds = np.random.default_rng(0).integers(-4e9, 9e9, 2000)
    naive = pd.Series(seconds.astype("M8[s]")).dt.as_unit(unit)
    zoned = naive.dt.tz_localize("UTC").dt.tz_convert("Asia/Kathmandu")
    gappy = naive.where(seconds % 3 > 0)
    for field in "year month day hour minute second dayofyear dayofweek".split():
        own = {"dayofyear": "day_of_year", "dayofweek": "day_of_week"}.get(field, field)
        same(evaluate(f"{field}(t)", t=naive.to_numpy()), getattr(naive.dt, own).to_numpy())
        same(evaluate(f"{field}(t)", t=naive.to_numpy("M8[D]")), getattr(naive.dt.floor("D").dt, own).to_numpy())
        for t in naive, zoned:
            pd.testing.assert_series_equal(apply(f"{field}(t)", t=t), getattr(t.dt, own), check_dtype=False)
        pd.testing.assert_series_equal(apply(f"{field}(t)", t=gappy).astype("f8"), getattr(gappy.dt, own))


GAPPY = [None, 2, None, 5, 1, None, 4]
OVER_GAPS = {
    "cumsum(x)": [None, 2, None, 7, 8, None, 12],
    "maximum.accumulate(x)": [None, 2, None, 5, 5, None, 5],
    "scan(x, lambda s, v: 2*s - v)": [None, 2, None, -1, -3, None, -10],
    "ffill(x)": [None, 2, 2, 5, 1, 1, 4],
    "ewm_mean(x, 1)": [None, 2, 2, 5, 1, 1, 4],
    "move_sum(x, 3, 2)": [None, None, None, 7, 6, 6, 5],
    "shift(x, -1)": [2, None, 5, 1, None, 4, None],
    "roll(x, 1)": [4, None, 2, None, 5, 1, None],
}


@pytest.mark.parametrize("text", OVER_GAPS)
def test_gaps_in_every_container(text):
    floats, want = np.array(GAPPY, float), np.array(OVER_GAPS[text], float)
    masked = np.ma.array(np.nan_to_num(floats, nan=-9).astype(int), mask=np.isnan(floats))
    for x, read in [
        (pd.Series(floats), pd.Series.to_numpy),
        (pd.Series(GAPPY, dtype="Int64"), lambda own: own.to_numpy(float, na_value=nan)),
        (pl.Series(GAPPY), lambda own: own.fill_nan(-1).to_numpy() if own.dtype.is_float() else own.to_numpy()),
        (pa.chunked_array([GAPPY[:3], GAPPY[3:]]), lambda own: own.to_numpy()),
        (masked, lambda own: own.astype(float).filled(nan)),
        (da.from_array(masked, 2), lambda own: own.compute().astype(float).filled(nan)),
    ]:
        same(read(apply(text, x=x)), want)


def test_joins_keep_masks():
    x = np.ma.array([1, 2, 3], mask=[0, 1, 0])
    assert apply("concatenate([x, [7], x[::-2]])", x=x).tolist() == [1, None, 3, 7, 3, 1]
    assert apply("pad(x, 1)", x=x).tolist() == [0, 1, None, 3, 0]
    assert apply("stack([x, 2*x], 1)", x=x).tolist() == [[1, 2], [None, None], [3, 6]]


def test_xarray_goes_by_dimensions():
    x = xr.DataArray(with_gaps((4, 4, 4)), dims=("a", "b", "time"), coords={"time": [3, 4, 5, 6]})
    k = xr.DataArray([0.1, 0.2, 0.3, 0.4], dims="b")
    for text, want in {
        "cumsum(x, dim='time')": x.cumsum("time"),
        "shift(x, 1, dim='b')": x.shift(b=1),
        "roll(x, 1, dim='a')": x.roll(a=1),
        "move_mean(x, 2, dim='b')": x.rolling(b=2).mean(),
        "scan(x, lambda s, v: s*0 + v*k, initial=0, dim='time')": x * k,
    }.items():
        xr.testing.assert_allclose(evaluate(text, {"x": x, "k": k}), want.assign_coords(time=x.time))
    for text in "pad(x, 1)", "stack([x, x])", "cumsum(x)", "scan(x, lambda s, v: s + v*k, dim='b')":
        with pytest.raises(mapfuse.Error, match=r"label|varies"):
            evaluate(text, {"x": x, "k": k})


@pytest.mark.parametrize(
    "text",
    [
        "cumsum(x, 0) / maximum.accumulate(abs(x), 1)",
        "cumsum(x)",
        "ewm_mean(x, 0.3, axis=0)",
        "scan(x, lambda a, b, v: (b*x[:, 0], a + table[int8(v > 0)]), initial=(0, 1))[1]",
        "move_std(x, w, 1) + shift(x, w - 9, 0)",
        "pad(x, (2, 9), 'reflect') * 2",
        "roll(x, w) + stack([x, x])",
    ],
)
def test_dask_gives_the_same_bits(text):
    names = {"x": values("f8", (7, 23)), "w": 5, "table": np.array([0.5, 3])}
    lazy = evaluate(text, names | {"x": da.from_array(names["x"], (3, 4))})
    assert lazy.npartitions > 1
    same(lazy.compute(), evaluate(text, names))


def test_polars_expressions():
    table = pl.LazyFrame(
        {"name": list("abab"), "^p$": [4.0, 1.0, None, 3.0], "n": pl.Series([1, 2, 3, 4], dtype=pl.Int8)}
    )

    def values_of(expression):
        return table.select(expression).collect().to_series().to_list()

    assert values_of(mapfuse.polars_expr("cumsum(`^p$` * k)", k=2).over("name")) == [8, 2, None, 8]
    assert values_of(mapfuse.polars_expr("n - mean(n)").over("name")) == [-1, -1, 1, 1]
    assert values_of(mapfuse.polars_expr("max(n) + 1").over("name")) == [4, 5, 4, 5]
    assert table.select(mapfuse.polars_expr("max(n)")).collect_schema().dtypes() == [pl.Int8]
    for text, is_pushed_down in ("n * 2", True), ("cumsum(n)", False):
        plan = table.with_columns(m=mapfuse.polars_expr(text)).filter(pl.col("name") == "a").explain()
        assert plan.lstrip().startswith("FILTER") != is_pushed_down


def test_jit_fuses_numpys_spellings():
    def function(x, k):
        drawdown = x / np.maximum.accumulate(np.exp(x.cumsum(axis=1) / 99), axis=1)
        padded = np.pad(drawdown, ((0, 0), (1, 2)), mode="edge") + np.pad(x, ((0, 0), (3, 0)), constant_values=0.5)
        return np.concatenate([np.roll(padded, k, axis=0), padded]), np.stack((x, np.roll(x, (1, 2), (0, 1))), -1)

    compiled = mapfuse.jit(function)
    for x in layouts(values("f8", (60, 70)))[:3]:
        for got, want in zip(compiled(x, 3), function(x, 3), strict=True):
            assert_allclose(got, want, rtol=1e-14, strict=True)
        assert "NumPy" not in compiled.explain(x, 3)
