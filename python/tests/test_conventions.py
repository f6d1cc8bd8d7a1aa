"""Each library's conventions for what is missing, for steps with no answer, and for time."""

import datetime as dt
import itertools
import zoneinfo

import dateutil.tz
import mapfuse
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import xarray as xr
from mapfuse import apply
from numpy import inf, nan

BIG = 2**60 + 1
REFUSED = object()
KINDS = {
    "pandas": pd.Series,
    "nullable": lambda items: pd.Series(pd.array(items)),
    "backed": lambda items: pd.Series(pa.array(items, from_pandas=True), dtype=pd.ArrowDtype(pa.array(items).type)),
    "xarray": lambda items: xr.DataArray(items, dims="x"),
    "masked": np.ma.array,
    "polars": pl.Series,
    "arrow": pa.array,
}


def each(kinds, wanted):
    return dict.fromkeys(kinds.split(), wanted)


def listed(result):
    """A result as Python's values, with None for whatever its library takes for missing."""
    if isinstance(result, pd.Series | xr.DataArray):
        return [None if pd.isna(value) else value for value in np.atleast_1d(result.to_numpy().astype(object))]
    if result is None or result is pd.NA or result is np.ma.masked:
        return [None]
    for method in ("to_pylist", "to_list", "as_py", "tolist"):
        if hasattr(result, method):
            result = getattr(result, method)()
            break
    return ["nan" if value != value else value for value in (result if isinstance(result, list) else [result])]


@pytest.mark.parametrize(
    ("text", "x", "in_pandas", "others"),
    [
        ("isnull(x)", [1.0, nan], [False, True], each("masked polars arrow", [False, False])),
        ("coalesce(x / x, 7)", [2.0, 0.0], [1, 7], each("polars arrow", [1, "nan"])),
        ("max(log(x))", [1.0, -1.0], [0], each("polars arrow", ["nan"])),
        ("1 / x", [2.0, 0.0], [0.5, inf], {"masked": [0.5, None]}),
        ("7 // x", [2, 0], REFUSED, each("masked polars", [3, None])),
        ("7 % x", [2, 0], REFUSED, each("masked polars", [1, None])),
        ("where(x == 0, -1, 7 // x)", [2, 0], [3, -1], {}),
        ("7 // nullif(x, 0) * 1.0", [2, 0], [3, None], {}),
        ("sum(x, where=x > 9)", [1, 2], [0], {"masked": [None], "arrow": [None]}),
        ("argmax(x)", [1.0, nan, 3.0], [2], each("masked polars arrow", [1])),
        ("isnull(var(x, ddof=2))", [1.0, 3.0], [True], {}),
        ("nullif(x, 2.0)", [1.0, 2.0], [1, None], {}),
        ("clip(x, gap, 1)", [-5, 5], [-5, 1], {}),
        ("where(x > 1, x, gap)", [1.0, 2.0], [None, 2], {}),
    ],
)
@pytest.mark.parametrize("kind", KINDS)
def test_the_table_of_conventions(kind, text, x, in_pandas, others):
    wanted, values = others.get(kind, in_pandas), {"x": KINDS[kind](x), "gap": None}
    if wanted is REFUSED:
        with pytest.raises(mapfuse.Error, match="divided by zero"):
            apply(text, values)
    else:
        assert listed(apply(text, values)) == wanted


@pytest.mark.parametrize("kind", ["pandas", "xarray", "masked", "polars", "arrow"])
def test_nan_as_an_integer(kind):
    x = KINDS[kind]([1.5, nan])
    if kind in ("xarray", "masked"):
        with pytest.warns(RuntimeWarning, match="invalid value"):
            assert listed(apply("i32(x)", x=x)) == [1, 0]
    else:
        with pytest.raises(mapfuse.Error, match="can't become an integer"):
            apply("i32(x)", x=x)


def test_a_plain_array_keeps_numpys_rules_beside_a_container():
    plain = np.array([1.0, nan])
    assert apply("mean(s) + 0*s, mean(w) + 0*s", s=pd.Series(plain), w=plain)[1].isna().all()
    assert apply("m + 1 / w", m=np.ma.array([1.0]), w=np.zeros(1)).tolist() == [inf]


@pytest.mark.parametrize("gap", [None, pd.NA, pd.NaT, np.ma.masked])
def test_a_missing_scalar_has_any_dtype(gap):
    for x in (np.array([BIG, 2]), np.float32([3, 2]), np.array([3, 2], "m8[s]"), np.array([3, 2], "M8[D]")):
        found = apply("where(m, x, gap)", m=np.array([True, False]), x=x, gap=gap)
        assert (found.dtype, found.mask.tolist(), found[0]) == (x.dtype, [False, True], x[0])
        assert apply("coalesce(gap, x)", x=x, gap=gap).tolist() == x.tolist()
    assert apply("x ** (gap + 1)", x=np.float32([3]), gap=gap).dtype == "f4"
    assert apply("x + gap", x=pd.Series([1]), gap=gap).dtype == "Int64"
    t = pd.Series(pd.to_datetime(["2024-01-01"]))
    for text in ("t > gap", "t - gap", "t + gap"):
        pd.testing.assert_series_equal(
            apply(text, t=t, gap=gap), eval(text, {"t": t, "gap": pd.NaT}), check_dtype=False
        )


def test_nullif_of_plain_arrays_is_masked():
    assert apply("mean(nullif(x, -9999))", x=np.int16([1, -9999, 3])) == 2
    assert apply("nullif(x, nodata)", x=np.array([1, nan]), nodata=nan).tolist() == [1, None]
    assert apply("nullif(x, y)", x=np.uint8([1, 2]), y=np.array([[1], [300]])).tolist() == [[None, 2], [1, 2]]
    assert type(apply("coalesce(nullif(x, 0), 5)", x=np.arange(2))) is np.ndarray
    for text, x in [("nullif(x, 0)", xr.DataArray([0])), ("reduce(x, lambda a, b: nullif(a, b))", np.ones(2))]:
        with pytest.raises(mapfuse.Error, match="missing"):
            apply(text, x=x)


def test_a_table_is_refused_only_for_a_real_gap():
    assert apply("isin(x, v / 2)", x=np.ma.array([1.0, 3.0]), v=np.ma.array([2.0])).tolist() == [True, False]
    with pytest.raises(mapfuse.Error, match="can't have missing values"):
        apply("isin(x, v)", x=pa.array([1]), v=pa.array([1, None]))


def test_nat_is_null_within_a_formula_on_arrow():
    d = pl.Series([dt.timedelta(1)] * 2)
    assert apply("isnull(d * w)", d=d, w=pl.Series([nan, 1.0])).to_list() == [True, False]
    assert apply("d > w", d=d, w=np.array(["NaT", 1], "m8[s]")).to_list() == [None, True]


ZONES = ["Europe/Berlin", "America/Sao_Paulo", "America/Havana", "Australia/Lord_Howe", "Asia/Kolkata", "Pacific/Apia"]


@pytest.mark.parametrize("zone", ZONES)
@pytest.mark.parametrize("year", [2011, 2017, 2811])
def test_a_zoned_time_rounds_down_in_its_zone(zone, year):
    """The floor is the first instant of the run of equal local days or hours, which is found by walking back."""
    start = int(dt.datetime(year, 1, 1, tzinfo=dt.UTC).timestamp())
    seconds = start + 1800 * np.arange(48 * 366)
    local = [dt.datetime.fromtimestamp(second, zoneinfo.ZoneInfo(zone)) for second in seconds.tolist()]
    at = pd.Series(seconds.view("M8[s]")).dt.tz_localize("UTC").dt.tz_convert(zone)
    keys = {"M": lambda t: t.month, "D": lambda t: t.day, "h": lambda t: (t.hour, t.fold if "Howe" not in zone else 0)}
    for unit, key in keys.items():
        own = [key(time) for time in local]
        is_first = np.array([True] + [a != b for a, b in itertools.pairwise(own)])
        wanted = np.maximum.accumulate(np.where(is_first, seconds, start))
        found = apply(f"at.astype('M8[{unit}]')", at=at)
        assert found.dt.tz == at.dt.tz
        is_whole = wanted > start
        np.testing.assert_array_equal(found.astype("int64")[is_whole], wanted[is_whole], err_msg=unit)
    assert apply("at.astype('M8[D]')", at=pa.array(at)).to_pylist() == [time.date() for time in local]
    since_midnight = apply("at - at.astype('M8[D]')", at=at)
    assert apply("at - at.astype('M8[D]')", at=pa.array(at)).equals(pa.array(since_midnight))


@pytest.mark.parametrize(
    "zone", [dt.timezone(-dt.timedelta(hours=3, minutes=30)), dateutil.tz.gettz("America/St_Johns"), dt.UTC]
)
def test_every_kind_of_zone_is_kept(zone):
    at = pd.Series(pd.to_datetime(["2024-01-10 23:00", None])).dt.tz_localize(zone)
    pd.testing.assert_series_equal(apply("at.astype('M8[D]')", at=at), at.dt.floor("D").dt.as_unit("s"))
    pd.testing.assert_frame_equal(apply("maximum(f, f)", f=at.to_frame()), at.to_frame())
    assert apply("max(f)", f=at.to_frame()).tz == zone
    along = xr.Dataset(coords={"t": pd.DatetimeIndex(at[:1])})
    assert apply("t + timedelta64(1, 'h')", along).dtype.tz == zone
    found = apply("start + d", start=at[0], d=pa.array([dt.timedelta(0)]))[0].as_py()
    assert (found, found.utcoffset()) == (at[0], at[0].utcoffset())


@pytest.mark.parametrize("kind", ["pandas", "xarray", "polars", "arrow"])
def test_times_have_the_librarys_units_and_meet_no_bare_number(kind):
    hours, waits = KINDS[kind]([1.5]), KINDS[kind](np.array([90], "m8[ms]"))
    assert listed(apply("timedelta64(1, 'h') * hours / timedelta64(1, 'm')", hours=hours)) == [90]
    assert listed(apply("timedelta64(1, 'D') / 2 / timedelta64(1, 'h') + 0*hours", hours=hours)) == [12]
    for text in ("waits + 1", "waits > 0", "maximum(waits, 5)", "coalesce(waits, 30)", "isin(waits, [90])"):
        with pytest.raises(mapfuse.Error, match="bare number"):
            apply(text, waits=waits)
    assert listed(apply("timedelta64(i64(hours), 'ms') * 90 == waits", hours=hours, waits=waits)) == [True]
    with pytest.raises(mapfuse.Error, match="no fixed length"):
        apply("timedelta64(i64(hours), 'M')", hours=hours)
