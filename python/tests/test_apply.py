"""Each container comes back as itself, with its labels, and its values aren't copied on the way."""

import datetime
import gc
import tracemalloc

import dask
import dask.array as da
import mapfuse
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import xarray as xr
from mapfuse import _core

ROWS = 200_000
NUMBERS, HOLES = np.arange(ROWS, dtype="f8"), np.arange(ROWS) % 10 == 0
ARROW = pa.array(NUMBERS, mask=HOLES)


class Foreign:
    """An array of a library that has nothing but the capsule."""

    def __init__(self, array):
        self.array = pa.array(array)

    def __arrow_c_array__(self, requested_schema=None):
        return self.array.__arrow_c_array__()


def addresses(monkeypatch, **values):
    """Where the kernel read `x`, and where it wrote the result, and that result."""
    seen, run_into = [], _core.run_into

    def spy(program, inputs, outputs, *rest):
        seen.append((inputs["x"].values.ctypes.data, outputs[0].values.ctypes.data))
        return run_into(program, inputs, outputs, *rest)

    monkeypatch.setattr(_core, "run_into", spy)
    result = mapfuse.apply("x * 2", **values)
    return *seen[0], result


@pytest.mark.parametrize(
    ("x", "address"),
    [
        (ARROW, lambda array: array.buffers()[1].address),
        (pa.chunked_array([ARROW[:7], ARROW[7:]]), lambda array: array.chunk(0).buffers()[1].address),
        (pl.Series("x", ARROW), lambda series: series.to_arrow().buffers()[1].address),
        (Foreign(ARROW), lambda own: own.array.buffers()[1].address),
        (pd.Series(ARROW, dtype="double[pyarrow]"), lambda series: pa.array(series).buffers()[1].address),
        (pd.Series(pd.arrays.FloatingArray(NUMBERS, HOLES)), lambda series: series.array._data.ctypes.data),
        (np.ma.masked_array(NUMBERS, HOLES), lambda array: array.data.ctypes.data),
    ],
)
def test_no_values_are_copied(monkeypatch, x, address):
    read, written, result = addresses(monkeypatch, x=x)
    assert (type(result), read, written) == (type(x), address(x), address(result))


@pytest.mark.parametrize(
    "x", [pd.Series(NUMBERS), pd.DataFrame({"a": NUMBERS}), xr.DataArray(NUMBERS.reshape(-1, 4), dims=("y", "x")).T]
)
def test_labelled_values_need_room_for_the_result_alone(x):
    mapfuse.apply("x * 2", x=x)
    tracemalloc.start()
    result = mapfuse.apply("x * 2", x=x)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert result.equals(x * 2)
    assert peak < 1.5 * NUMBERS.nbytes


def test_a_result_outlives_its_call_and_is_freed_with_its_array():
    result = mapfuse.apply("x + 1", x=pl.Series(ARROW))
    gc.collect()
    held = pa.total_allocated_bytes()
    assert result[-1] == ROWS
    del result
    gc.collect()
    assert held - pa.total_allocated_bytes() >= NUMBERS.nbytes


def test_tables_give_their_named_columns():
    data = {"a": [1, None, 3], "b": [0.5, 1.5, None], "words": ["x", "y", None]}
    table = pa.table(data)
    for source in (table, table.to_batches()[0], table.to_reader(), table.to_struct_array().chunk(0)):
        assert mapfuse.apply("a*k + b", source, k=2).to_pylist() == [2.5, None, None]
    result = mapfuse.apply("a*k + b", pl.DataFrame(data), k=np.array([2, 2, 2]))
    assert (result.name, result.to_list()) == ("a", [2.5, None, None])
    assert mapfuse.apply("sum(a), max(b, where=a > 9, initial=0), min(a[1:2])", pl.DataFrame(data)) == (4, 0, None)
    assert mapfuse.apply("a - m", table, m=mapfuse.apply("mean(a)", table)).to_pylist() == [-1, None, 1]
    assert mapfuse.apply("isin(a, v)", a=pa.chunked_array([[1], [2, 3]]), v=pa.array([3, 1, 9])).to_pylist()[1] is False
    assert mapfuse.apply("isin(a + 1, a)", a=pa.chunked_array([[1], [2]])).to_pylist() == [True, False]
    assert mapfuse.apply("a + 1, 5", a=pa.chunked_array([[1], [2]]))[1].as_py() == 5
    assert mapfuse.apply("a + 1, sum(a)", a=pa.chunked_array([], "i1")) == (
        pa.chunked_array([], "i1"),
        pa.scalar(None, "i8"),
    )


def test_dates_keep_their_units_and_zones():
    day, noon = datetime.date(2024, 2, 29), datetime.datetime(2024, 2, 29, 12, tzinfo=datetime.UTC)
    frame = pl.DataFrame({"d": [day, None], "t": [noon, None]}).with_columns(
        pl.col("t").dt.convert_time_zone("Asia/Tokyo")
    )
    later, span, moved = mapfuse.apply("d + 1, d - d0, t + timedelta64(1, 'h')", frame, d0=datetime.date(2024, 2, 28))
    assert later.to_list() == [datetime.date(2024, 3, 1), None]
    assert span.to_list() == [datetime.timedelta(1), None]
    assert moved.equals(frame["t"] + datetime.timedelta(hours=1)) and moved.dtype == frame["t"].dtype
    with pytest.raises(mapfuse.Error, match="time zone"):
        mapfuse.apply("t > d", frame)


def test_pandas_keeps_its_index_and_its_kind_of_column():
    frame = pd.DataFrame({"n": pd.array([0, None, 4], "Int8"), "x": [0.0, 1.0, np.inf], "s": list("abc")}, list("pqr"))
    frame["t"] = pd.to_datetime(["2024-01-01"] * 3, utc=True)
    pd.testing.assert_series_equal(mapfuse.apply("n + 1", frame), frame.n + 1)
    pd.testing.assert_series_equal(mapfuse.apply("x / n", frame), frame.x / frame.n)
    pd.testing.assert_series_equal(mapfuse.apply("x / x", frame), frame.x / frame.x)
    backed = frame.n.astype("int8[pyarrow]")
    pd.testing.assert_series_equal(mapfuse.apply("b * n > x", frame, b=backed), backed * backed > frame.x)
    assert mapfuse.apply("t + n", frame).isna().tolist() == [False, True, False]
    assert mapfuse.apply("t + n", frame).dtype == frame.t.dtype
    assert mapfuse.apply("sum(n), sum(n, where=n > 9), max(x)", frame) == (4, pd.NA, np.inf)
    assert type(mapfuse.apply("max(x)", frame)) is np.float64


def test_frames_keep_both_labels():
    frame = pd.DataFrame({"a": [1, 2], "b": pd.array([None, 4.0], "Float32")}, ["p", "q"])
    pd.testing.assert_frame_equal(mapfuse.apply("f*f + 1", f=frame), frame * frame + 1)
    pd.testing.assert_series_equal(mapfuse.apply("sum(f, axis=1)", f=frame), frame.sum(axis=1), check_dtype=False)
    assert mapfuse.apply("sum(f)", f=frame) == 7
    plain = frame.fillna(0).astype("f8")
    pd.testing.assert_frame_equal(mapfuse.apply("f - mean(f, axis=0)", f=plain), plain - plain.mean())
    pd.testing.assert_frame_equal(mapfuse.apply("f * w", f=plain, w=[1, 2]), plain * [1, 2])


def test_masked_arrays_in_and_out():
    x = np.ma.masked_array(np.arange(6.0).reshape(2, 3), [[0, 1, 0], [0, 0, 1]]).T
    assert mapfuse.apply("x + 1", x=np.ma.masked_equal([1, -9], -9)).filled().tolist() == [2, -9]
    assert mapfuse.apply("m + x", m=np.ma.masked, x=x).count() == 0
    assert mapfuse.apply("x / w", x=x, w=[0, 1]).tolist()[2] == [np.inf, None]
    assert mapfuse.apply("sum(x[1:2, 0])", x=x) is np.ma.masked
    assert mapfuse.apply("coalesce(x, -1) + x[::-1]", x=x, out=x) is x
    assert x.tolist() == [[2, None], [None, 8], [2, 2]]
    out = np.zeros((3, 2), "f4")
    assert mapfuse.apply("coalesce(x, 0)", x=x, out=out).sum() == 14
    with pytest.raises(mapfuse.Error, match="may be missing"):
        mapfuse.apply("x + 1", x=x, out=out)
    assert out.sum() == 14


@pytest.mark.parametrize("chunks", [None, 2])
def test_xarray_matches_axes_by_name(chunks):
    coordinates = {"x": [10, 20, 30], "y": ("y", [1, 2, 3], {"units": "m"}), "day": 5}
    variables = {"a": (("y", "x"), np.arange(9.0).reshape(3, 3)), "b": (("x", "y"), np.eye(3)[::-1] * [1, 2, 3])}
    data = xr.Dataset(variables | {"w": ("y", [1, 2, 3]), "words": ("x", list("abc"))}, coordinates)
    data = data.chunk(chunks) if chunks else data
    for text, expected in [
        ("a*w + b", data.a * data.w + data.b),
        ("a - mean(a, axis=1, keepdims=True)", data.a - data.a.mean("x")),
        ("sum(a*b, axis=0)", (data.a * data.b).sum("y")),
        ("max(a)", data.a.max()),
        ("isin(w, [1, 3])", data.w.isin([1, 3])),
    ]:
        with dask.config.set(scheduler=pytest.fail):
            found = mapfuse.apply(text, data)
        assert isinstance(found.data, da.Array) == bool(chunks)
        xr.testing.assert_identical(found, expected)
    xr.testing.assert_identical(mapfuse.apply("a * k", data, k=da.arange(3)), data.a * np.arange(3))
    with pytest.raises(mapfuse.Error, match="different names"):
        mapfuse.apply("a - mean(a, axis=1)", data)
    with pytest.raises(mapfuse.Error, match="unequal coordinates"):
        mapfuse.apply("a + c", data, c=data.a.isel(x=[2, 1, 0]))


def test_tensors():
    torch = pytest.importorskip("torch")
    x = torch.arange(6.0).reshape(2, 3).T
    for tensor in (x, x.bfloat16(), x.int(), x.cfloat().conj()):
        torch.testing.assert_close(mapfuse.apply("x*x + 1", x=tensor), tensor * tensor + 1, rtol=0, atol=0)
    assert mapfuse.apply("sum(x)", x=x).shape == ()
    weights = torch.nn.Parameter(x.bfloat16())
    address = weights.data_ptr()
    with torch.no_grad():
        assert mapfuse.apply("w - 0.5*g", w=weights, g=x, out=weights) is weights
    assert weights.data_ptr() == address and weights.float().equal(x / 2)
    for refused, cause in [(weights, "gradient"), (x.to("meta"), "device"), (x.to_sparse(), "shared")]:
        with pytest.raises(mapfuse.Error, match=cause):
            mapfuse.apply("x + 1", x=refused)


@pytest.mark.parametrize(
    ("text", "values", "cause"),
    [
        ("a + b", {"a": pa.array([1]), "b": pl.Series([1])}, "one library"),
        ("a + b", {"a": pd.Series([1]), "b": np.ma.array([1])}, "one library"),
        ("a + b", {"a": pd.Series([1], dtype="Int8"), "b": pd.Series([1], [7])}, "unequal"),
        ("a + b", {"a": pd.DataFrame([[1]]), "b": pd.Series([1])}, "beside a frame"),
        ("a + b", {"a": pa.chunked_array([[1], [2]]), "b": pa.array([1, 2, 3])}, "broadcast"),
        ("a", {"a": pa.array([1], "u1").dictionary_encode()}, "dictionary"),
        ("a", {"a": pa.array(pd.period_range("2024", periods=2))}, "extension"),
        ("a", {"a": pl.Series(["x"])}, "must be cast"),
        ("a", {"a": pl.DataFrame({"b": [1]})}, "as the source"),
        ("a", {"a": pd.Series([1], dtype="category")}, "category; convert"),
        ("a * 1j", {"a": pa.array([1])}, "can't hold"),
        ("a[None]", {"a": pa.array([1])}, "one axis"),
        ("a", {"a": pa.array([1]), "out": np.zeros(1)}, "`out`"),
        ("a + b", {"a": pa.array([1])}, "no value"),
    ],
)
def test_refusals(text, values, cause):
    with pytest.raises(mapfuse.Error, match=cause):
        mapfuse.apply(text, **values)


def test_evaluate_points_here():
    for x in (np.ma.array([1]), pd.Series([1], dtype="Int8"), pa.array([1, None])):
        with pytest.raises(mapfuse.Error, match=r"mapfuse\.apply"):
            mapfuse.evaluate("x", x=x)
