"""Dates and durations, beside NumPy and pandas."""

import datetime
import itertools
import warnings

import dask.array as da
import mapfuse
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning", "ignore::DeprecationWarning")

UNITS = ["Y", "M", "W", "D", "h", "m", "s", "ms", "us", "ns", "ps", "fs", "as"]
NAT = np.iinfo("i8").min
TICKS = np.array([NAT, 0, 1, -1, 2, -7, 9, 59, -60, 100])
PAIRS = "add subtract multiply divide floor_divide remainder power equal not_equal less less_equal greater"
PAIRS += " greater_equal maximum minimum fmax fmin"
TIMES = ["M8[Y]", "M8[M]", "M8[W]", "M8[D]", "M8[ms]", "m8[Y]", "m8[M]", "m8[W]", "m8[h]", "m8[us]"]
NUMBERS = {
    "bool": np.array([True, False]),
    "i1": np.array([0, 3, -2], "i1"),
    "i8": np.array([0, 1, -4]),
    "f4": np.array([0.5, -1.5, np.nan], "f4"),
    "f8": np.array([0, 0.3, -2.5, np.inf, np.nan]),
    "int": 3,
    "float": -0.75,
}


def assert_same(found, wanted):
    wanted = np.asarray(wanted)
    assert (found.dtype, found.shape) == (wanted.dtype, wanted.shape)
    is_time = wanted.dtype.kind in "Mm"
    np.testing.assert_array_equal(*(values.view("i8") if is_time else values for values in (found, wanted)))


def agrees(text, **values):
    """Whether NumPy answers. Then mapfuse must give the same, and else it must refuse too."""
    try:
        wanted = eval(text, {**vars(np), **values})
    except TypeError:
        with pytest.raises(TypeError, match=r"\^") as refusal:
            mapfuse.evaluate(text, values)
        assert isinstance(refusal.value, mapfuse.Error)
        return False
    assert_same(mapfuse.evaluate(text, values), wanted)
    return True


@pytest.mark.parametrize(("first", "second"), list(itertools.product(TIMES, [*TIMES, *NUMBERS])))
def test_every_pair_of_types(first, second):
    own, other = TICKS.view(first)[:, None], NUMBERS[second] if second in NUMBERS else TICKS.view(second)
    for name, (a, b) in itertools.product(PAIRS.split(), [(own, other), (other, own)]):
        agrees(f"{name}(a, b)", a=a, b=b)
    if first[0] == second[0]:
        agrees("where(mask, a, b)", mask=TICKS > 0, a=own, b=other)


@pytest.mark.parametrize("dtype", ["M8[s]", "m8[s]"])
@pytest.mark.parametrize("name", "negative positive abs isnat isnan isinf isfinite copy zeros_like sqrt floor".split())
def test_functions_of_one_value(name, dtype):
    agrees(f"{name}(t)", t=TICKS.view(dtype))


@pytest.mark.parametrize("kind", ["M8", "m8"])
@pytest.mark.parametrize("unit", UNITS)
def test_casts_between_units(kind, unit):
    t = np.concatenate([TICKS, np.random.default_rng(0).integers(-250, 250, 300)]).view(f"{kind}[{unit}]")
    near = UNITS[: UNITS.index("ns") + 1] if UNITS.index(unit) <= UNITS.index("ns") else UNITS[UNITS.index("ms") :]
    for other in near:
        if kind == "M8" or {unit, other}.isdisjoint("YM") or {unit, other}.isdisjoint(["us", "ns"]):
            assert agrees(f"t.astype('{kind}[{other}]')", t=t)
    for other in ["i8", "i2", "f8", "?"]:
        assert agrees(f"t.astype('{other}')", t=t)
        assert agrees(f"t.astype('{kind}[{unit}]')", t=t[1:].astype(other))


def test_every_day_of_two_cycles_of_the_calendar_has_its_month():
    days = np.concatenate([np.arange(-146_097, 146_097), np.arange(-(10**12), 10**12, 10**8 + 7)]).view("M8[D]")
    assert agrees("t.astype('M8[M]')", t=days)
    assert agrees("t.astype('M8[D]')", t=days.astype("M8[M]"))


DAYS = np.array(["1993-12-31", "1994-01-01", "NaT", "1994-04-01"], "M8[D]")


@pytest.mark.parametrize(
    "text",
    [
        "day - datetime64('1994-01-01')",
        "day + timedelta64(90, 'D') >= datetime64('1994-04')",
        "day < datetime64('1994-01-01T00:00:00.5')",
        "maximum(day, datetime64('1994-02-03T04', 's'))",
        "(day - datetime64('1970')) / timedelta64(1, 'h')",
        "where(isnat(day), datetime64('NaT', 'h'), day)",
        "clip(day, datetime64('1994-01-01'), datetime64('1994-02'))",
    ],
)
def test_literals(text):
    assert agrees(text, day=DAYS)


def test_a_quoted_date_is_one_where_it_is_compared_with_one():
    found = mapfuse.evaluate("'1994-01-01' <= day < '1994-03'", day=DAYS)
    assert_same(found, [False, True, False, False])
    for text in ["day - '1994-01-01'", "'1994-01-01'", "day - day > '1994-01-01'", "day > '1994-02-30'", "day > 'x'"]:
        with pytest.raises(mapfuse.Error):
            mapfuse.evaluate(text, {"day": DAYS})


@pytest.mark.parametrize("dtype", ["M8[ns]", "m8[D]"])
@pytest.mark.parametrize("name", ["min", "max", "nanmin", "nanmax", "sum", "mean", "count_nonzero"])
def test_reductions(name, dtype):
    ticks = np.random.default_rng(1).integers(-(2**55), 2**55, (37, 45))
    ticks[3, 4] = ticks[5] = NAT
    t = ticks.view(dtype)
    for keywords in ["", ", axis=0", ", axis=1, keepdims=True"]:
        with warnings.catch_warnings(action="ignore"):
            if agrees(f"{name}(t{keywords})", t=t):
                lazy = mapfuse.evaluate(f"{name}(t{keywords})", t=da.from_array(t, chunks=(10, 20)))
                assert_same(np.asarray(lazy.compute()), mapfuse.evaluate(f"{name}(t{keywords})"))
    if name in ("min", "max", "sum"):
        agrees(f"{name}(t, axis=1, where=mask, initial=first)", t=t, mask=ticks > 0, first=t[0, 0])


def test_odd_layouts():
    t = np.arange(600).view("M8[s]").reshape(20, 30)
    for odd in [t.T, t[::-1, ::2], t.astype(">M8[s]")]:
        assert_same(mapfuse.evaluate("odd - first", first=t[0, 1]), odd - t[0, 1])


def test_a_multiple_of_a_unit_is_refused():
    with pytest.raises(mapfuse.Error, match="multiple of a unit"):
        mapfuse.evaluate("t", t=np.zeros(2, "M8[25s]"))


NAIVE = pd.Series(pd.to_datetime(["2024-03-30 12:00", None, "2024-03-31 12:00"]), index=[4, 5, 6], name="t")
ZONED = NAIVE.dt.tz_localize("Europe/Paris")


@pytest.mark.parametrize("t", [NAIVE, ZONED])
@pytest.mark.parametrize("step", [pd.Timedelta(days=1, nanoseconds=1), datetime.timedelta(hours=30)])
def test_pandas_dates_keep_their_zone(t, step):
    start = t[4]
    for text in ["t + step", "t - start", "t > start", "(t - start) / step", "start + (t - start) * 2"]:
        pd.testing.assert_series_equal(mapfuse.evaluate(text), eval(text))
    pd.testing.assert_series_equal(mapfuse.evaluate("t > start", start=start.to_pydatetime()), t > start)
    pd.testing.assert_series_equal(mapfuse.evaluate("where(t > start, t, nat)", nat=pd.NaT), t.where(t > start))


def test_zoned_dates_are_instants():
    tokyo = ZONED.dt.tz_convert("Asia/Tokyo")
    assert mapfuse.evaluate("t == tokyo", t=ZONED, tokyo=tokyo).tolist() == [True, False, True]
    assert mapfuse.evaluate("t >= '2024-03-31T10:00Z'", t=ZONED).tolist() == [False, False, True]
    latest = mapfuse.evaluate("nanmax(t)", t=ZONED)
    assert (latest, latest.tz) == (ZONED.max(), ZONED.dt.tz)
    index = pd.DatetimeIndex(ZONED).rename(None)
    pd.testing.assert_index_equal(mapfuse.evaluate("index + timedelta64(1, 'h')"), index + np.timedelta64(1, "h"))


@pytest.mark.parametrize(
    "text",
    ["zoned - naive", "zoned > '2024-03-31'", "naive > '2024-03-31T10:00Z'", "where(naive == naive, zoned, day)"],
)
def test_zoned_and_naive_dates_do_not_meet(text):
    with pytest.raises(mapfuse.Error, match="time zone meets one without"):
        mapfuse.evaluate(text, {"zoned": ZONED, "naive": NAIVE, "day": datetime.date(2024, 1, 1)})


@pytest.mark.parametrize("column", [pa.array, pl.from_pandas])
@pytest.mark.parametrize("t", [NAIVE, ZONED])
def test_other_libraries_dates_come_back_as_they_were(column, t):
    assert mapfuse.evaluate("t", t=column(t)).equals(column(t))
