"""Each container comes back as itself, with its labels, and its values aren't copied on the way."""

import datetime
import gc
import itertools
import subprocess
import sys
import tracemalloc

import dask.array as da
import mapfuse
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pytest
import xarray as xr

ROWS = 200_000
NUMBERS, HOLES = np.arange(ROWS, dtype="f8"), np.arange(ROWS) % 10 == 0
ARROW = pa.array(NUMBERS, mask=HOLES)


class Foreign:
    """An array of a library that has nothing but the capsule."""

    def __init__(self, array):
        self.array = pa.array(array)

    def __arrow_c_array__(self, requested_schema=None):
        return self.array.__arrow_c_array__()


@pytest.mark.parametrize(
    "x",
    [
        ARROW,
        pa.chunked_array([ARROW[:70_000], ARROW[70_000:]]),
        pl.Series("x", ARROW),
        pd.Series(ARROW, dtype="double[pyarrow]"),
        pd.Series(pd.arrays.FloatingArray(NUMBERS, HOLES)),
        np.ma.masked_array(NUMBERS, HOLES),
    ],
    ids=type,
)
def test_each_door_gives_the_kind_that_went_in(x):
    for result in (mapfuse.apply("x * 2", x=x), mapfuse.evaluate("x * 2"), mapfuse.compile("x * 2")(x=x)):
        assert type(result) is type(x)
        assert pa.array(result).equals(pc.multiply(ARROW, 2))


def test_a_library_that_has_only_the_capsule():
    assert mapfuse.apply("x * 2", x=Foreign([1, None])).array.to_pylist() == [2, None]


@pytest.mark.skipif(sys.platform != "linux", reason="it reads the peak from /proc")
@pytest.mark.parametrize(
    "make", ["pa.array(n)", "pa.chunked_array([n[:99], n[99:]])", "pl.Series(n)", "np.ma.array(n)", "pd.array(n)"]
)
def test_no_values_are_copied(make):
    script = f"""if True:
        import mapfuse, numpy as np, pandas as pd, polars as pl, pyarrow as pa
        peak = lambda: int(open("/proc/self/status").read().partition("VmHWM:")[2].split()[0]) * 1024
        for length in 200, 8_000_000:
            n = np.arange(float(length))
            x = {make}
            before = peak()
            mapfuse.evaluate("x > 2")
        assert peak() - before < n.nbytes / 2
    """
    subprocess.run([sys.executable, "-c", script], check=True)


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
    later, span, moved = mapfuse.apply(
        "d + timedelta64(1, 'D'), d - d0, t + timedelta64(1, 'h')", frame, d0=datetime.date(2024, 2, 28)
    )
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
    later = mapfuse.apply("t + n * timedelta64(1, 'h')", frame)
    assert (later.isna().tolist(), later.dtype) == ([False, True, False], frame.t.dtype)
    assert mapfuse.apply("sum(n), sum(n, where=n > 9), max(x)", frame) == (4, 0, np.inf)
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
    assert mapfuse.apply("x / w", x=x, w=[0, 1]).tolist() == [[None, 3], [None, 4], [None, None]]
    assert mapfuse.apply("sum(x[1:2, 0])", x=x) is np.ma.masked
    assert mapfuse.apply("coalesce(x, -1) + x[::-1]", x=x, out=x) is x
    assert x.tolist() == [[2, None], [None, 8], [2, 2]]
    out = np.zeros((3, 2), "f4")
    assert mapfuse.apply("coalesce(x, 0)", x=x, out=out).sum() == 14
    with pytest.raises(mapfuse.Error, match="has missing values"):
        mapfuse.apply("x + 1", x=x, out=out)
    assert out.sum() == 14


def test_a_plain_out_takes_a_result_in_which_nothing_is_missing():
    out = np.zeros(2)
    for make in (np.ma.array, pa.array, pl.Series, pd.array, pd.Series, xr.DataArray):
        assert mapfuse.apply("6 // x", x=make([2, 3]), out=out).tolist() == [3, 2]
        out[:] = 0


def test_a_mask_is_written_through_a_view_and_nowhere_else():
    scene = np.ma.masked_equal([[1.0, -9.0], [4.0, 0.0]], -9)
    other = abs(scene)
    mapfuse.apply("1 / x", x=other[1], out=other[1])
    assert other.tolist() == [[1, None], [0.25, None]]
    scene = np.ma.masked_equal([1.0, -9.0], -9)
    other = abs(scene)
    mapfuse.apply("coalesce(x, 0)", x=scene, out=scene)
    assert (scene.tolist(), other.tolist()) == ([1, 0], [1, None])
    other.mask.flags.writeable = other._mask.flags.writeable = False
    with pytest.raises(mapfuse.Error, match="read-only mask"):
        mapfuse.apply("x + 1", x=other, out=other)
    assert other.data.tolist() == [1, 9]


def test_nothing_is_dropped_in_silence(tmp_path):
    class Quantity(float):
        unit = "m"

    class Wrapper:
        def __init__(self, array):
            self.array = array

        def __array__(self, dtype=None, copy=None):
            return self.array

    class Flagged(Wrapper):
        mask = np.array([True])

    class Symbolic(Wrapper):
        def __mul__(self, other):
            return self

    gap = np.ma.masked_equal([1, 9], 9)
    assert mapfuse.evaluate("x + 1", x=Wrapper(gap)).tolist() == [2, None]
    assert mapfuse.evaluate("x + 1", x=np.memmap(tmp_path / "map", "i1", "w+", shape=1)).tolist() == [1]
    refused = [Quantity(1), [[Quantity(1)]], [gap], [1, np.ma.masked], Flagged(np.ones(1)), Symbolic(np.ones(1))]
    refused += [np.ma.zeros(1, "f8,f8"), pd.Series([1.0], dtype="Sparse"), xr.Dataset(), da.ones(1).to_delayed()[0]]
    for x in refused:
        with pytest.raises(mapfuse.Error, match="`x`"):
            mapfuse.evaluate("x + 1", {"x": x})


def test_what_numpy_could_read_is_taken():
    coded = pa.chunked_array(
        [pa.array([5, None, 5]).dictionary_encode(), pa.DictionaryArray.from_arrays(np.int32([1, 0]), [7, None])]
    )
    assert mapfuse.evaluate("x + 1", x=coded).to_pylist() == [6, None, 6, None, 8]
    for rows in (
        pl.DataFrame({"a": [1], "b": [2]}),
        pa.table({"a": [1], "b": [2]}),
        pl.Series([[1, 2]], dtype=pl.Array(int, 2)),
    ):
        assert mapfuse.evaluate("sum(x, axis=1)", x=rows).tolist() == [3]
    assert mapfuse.evaluate("x * 1j", x=pa.array([2])).tolist() == [2j]
    assert mapfuse.evaluate("x[:, None] * x", x=pl.Series([2, None])).tolist() == [[4, None], [None, None]]
    assert mapfuse.evaluate("a + s", a=pa.array([1, 2]), s=pd.Series([1, 1], ["p", "q"])).to_dict() == {"p": 2, "q": 3}
    assert mapfuse.evaluate("s + d", s=pd.Series([1]), d=da.ones(1)).compute().tolist() == [2]


def test_chunks_of_any_length_give_the_same():
    rng = np.random.default_rng(0)
    flags = pa.array(rng.random(ROWS) < 0.5, mask=rng.random(ROWS) < 0.1)
    for count in (3, 3000):
        x, p = (
            pa.chunked_array(
                [own[a:b] for a, b in itertools.pairwise([0, *sorted(rng.integers(0, ROWS, count)), ROWS])]
            )
            for own in (ARROW, flags)
        )
        values, truths = mapfuse.apply("where(p, x, w), p | (x > 9)", x=x, p=p, w=-NUMBERS)
        assert values.equals(pc.if_else(p, x, -NUMBERS)) and truths.equals(pc.or_kleene(p, pc.greater(x, 9)))


def test_tensors():
    torch = pytest.importorskip("torch")
    x = torch.arange(6.0).reshape(2, 3).T
    for tensor in (x, x.bfloat16(), x.int(), x.cfloat().conj()):
        torch.testing.assert_close(mapfuse.apply("x*x + 1", x=tensor), tensor * tensor + 1, rtol=0, atol=0)
    assert mapfuse.apply("sum(x)", x=x).shape == ()
    growing = torch.ones(2)
    mapfuse.apply("x + 1", x=growing)
    assert growing.resize_(1000).shape == (1000,)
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
        ("a + b", {"a": pd.Series([1]), "b": np.ma.array([1])}, "one library"),
        ("a + b", {"a": pd.Series([1], dtype="Int8"), "b": pd.Series([1], [7])}, "unequal"),
        ("a + b", {"a": pa.chunked_array([[1], [2]]), "b": pa.array([1, 2, 3])}, "broadcast"),
        ("a", {"a": pa.array(["x"]).dictionary_encode()}, "must be cast"),
        ("a", {"a": pa.array(pd.period_range("2024", periods=2))}, "extension"),
        ("a", {"a": pl.Series(["x"])}, "must be cast"),
        ("a", {"a": pl.DataFrame({"b": [1, None]})}, "as the source"),
        ("a", {"a": pd.Series([1], dtype="category")}, "category; convert"),
        ("a + b", {"a": pa.array([1])}, "no value"),
    ],
)
def test_refusals(text, values, cause):
    with pytest.raises(mapfuse.Error, match=cause):
        mapfuse.apply(text, **values)


@pytest.mark.parametrize(
    "make", [lambda: pa.table([[1], [2]], ["a", "a"]), lambda: pd.DataFrame([[1, 2]], columns=["a", "a"])]
)
def test_a_name_that_two_columns_share_is_refused(make):
    with pytest.raises(mapfuse.Error, match="two columns"):
        mapfuse.evaluate("a", make(), {"a": 1})
