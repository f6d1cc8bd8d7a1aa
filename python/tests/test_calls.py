"""The calling conventions, what is refused, and pickles."""

import doctest
import pickle
import subprocess
import sys

import mapfuse
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

offset = 10


def test_names_come_from_the_caller_and_only_those_used():
    a, unused = np.arange(3), object()
    assert_array_equal(mapfuse.evaluate("a + offset"), a + 10)
    assert_array_equal(mapfuse.evaluate("a + offset", {"a": [1.5], "unused": unused}), [11.5])
    assert_array_equal(mapfuse.evaluate("a + offset", global_dict={"offset": 1, "a": 0}, truediv="auto"), a + 1)
    assert mapfuse.evaluate("2*pi", {}, {}) == 2 * np.pi
    assert mapfuse.evaluate("2*pi", {"pi": 3}) == 6
    assert mapfuse.compile("_2*100 + y*10 + pi*0 + x + _1")(_1=1000, _2=3, x=1, y=2, pi=5) == 1321
    assert mapfuse.compile("out + 1")({"out": 1}, out=np.zeros((), "i8")) == 2
    assert "fused" in mapfuse.explain("a*a + offset")
    table = np.ones((300, 300))
    assert "through buffers: b\n" in mapfuse.explain("a*b + 1", {"a": table, "b": table.T})
    assert "through buffers" not in mapfuse.explain("a*b + 1", {"a": table.T, "b": table.T})


def test_python_numbers_are_weak_and_numpys_are_not():
    x = np.ones(2, "f4")
    dtypes = [mapfuse.evaluate("x*s", {"x": x, "s": s}).dtype for s in (2, 0.1, np.float64(0.1), np.array(0.1))]
    assert dtypes == ["f4", "f4", "f8", "f8"]
    total = mapfuse.evaluate("sum(x)")
    assert (type(total), total.shape) == (np.ndarray, ())


def test_out_is_cast_broadcast_and_may_overlap():
    a, out = np.arange(4.0), np.zeros((2, 4), ">f4")
    assert mapfuse.evaluate("a/3", out=out) is out
    assert_array_equal(out, np.broadcast_to((a / 3).astype("f4"), (2, 4)))
    assert_array_equal(mapfuse.evaluate("a*1.5", out=np.zeros(4, "i2"), casting="unsafe"), [0, 1, 3, 4])
    mapfuse.evaluate("x + y", {"x": a[:-1], "y": a[1:]}, out=a[1:])
    assert_array_equal(a, [0, 1, 3, 5])


def test_several_outputs_in_place():
    p, m, g = np.ones(100, "f4"), np.full(100, 2, "f4"), np.arange(100, dtype="f4")
    expected = p - 0.01 * (0.9 * m + g), 0.9 * m + g
    step = mapfuse.compile("m1 = 0.9*m + g; p - lr*m1, m1")
    results = step({"p": p, "m": m}, g=g, lr=0.01, out=(p, m))
    assert results[0] is p and results[1] is m
    assert_array_equal(results, expected)
    assert step.names == ["m", "g", "p", "lr"]


def test_results_follow_the_inputs_order():
    c = np.arange(24.0).reshape(2, 3, 4)
    for x in (c, c.T, c.transpose(1, 2, 0), c.T[::2]):
        assert mapfuse.evaluate("x + 1").strides == (x + 1).strides
        assert mapfuse.evaluate("x + 1", order="C").flags.c_contiguous
        assert mapfuse.evaluate("x + 1", order="F").flags.f_contiguous
        assert mapfuse.evaluate("x + 1", order="A").strides == np.add(x, 1, order="A").strides


def test_memory_maps_and_array_likes(tmp_path):
    class Wrapper:
        def __array__(self, dtype=None, copy=None):
            return np.array([1, 2, 3])

    np.save(tmp_path / "x.npy", np.arange(3))
    values = {"x": np.load(tmp_path / "x.npy", mmap_mode="r"), "y": Wrapper()}
    out = np.memmap(tmp_path / "out", "i8", "w+", shape=3)
    assert mapfuse.evaluate("x + y", values, out=out) is out
    assert_array_equal(out, [1, 3, 5])


def test_pandas():
    frame = pd.DataFrame({"a": [1.0, 2.0], "b": [3, 4], "text": ["x", "y"]}, index=["p", "q"])
    pd.testing.assert_series_equal(mapfuse.compile("a*b")(frame), frame.a * frame.b)
    pd.testing.assert_series_equal(mapfuse.evaluate("a + offset", frame), frame.a + 10, check_names=False)
    assert mapfuse.evaluate("sum(a*b)", frame) == 11


def read_only():
    out = np.zeros(2)
    out.flags.writeable = False
    return out


@pytest.mark.parametrize(
    ("b", "out", "words", "also"),
    [
        (1, read_only(), "`out` is read-only", ValueError),
        (1, np.zeros(3), "`out`", ValueError),
        (1, np.zeros(2, "i4"), "`out`", TypeError),
        (1, [0, 0], "`out`", TypeError),
        (1, np.ma.zeros(2).harden_mask(), "`out`", ValueError),
        (1, (np.zeros(2), np.zeros(2)), "`out`", ValueError),
        (np.ma.array([1, 2], mask=[0, 1]), np.zeros(2), "`b` is a numpy.MaskedArray", ValueError),
        (np.array([None, 1]), np.zeros(2), "`b` has dtype object", TypeError),
        (1j, np.zeros(2), "complex128 can't be cast to `out`", TypeError),
        ("text", np.zeros(2), "`b`", TypeError),
        ([[1], [2, 3]], np.zeros(2), "`b`", TypeError),
        (10**400, np.zeros(2), "fit f64", ValueError),
        (np.ones(3), np.zeros(2), "`b`", ValueError),
        (pd.Series([1, 2], index=[1, 0]), np.zeros(2), "`a` and `b` have unequal indexes", ValueError),
        (pd.Series([1, None], dtype="Int64"), np.zeros(2), "has missing values", ValueError),
        (None, np.zeros(2), "`b`", KeyError),
    ],
)
def test_refusals_name_the_argument_and_write_nothing(b, out, words, also):
    values = {"a": pd.Series([1.0, 2.0])} | ({} if b is None else {"b": b})
    with pytest.raises(mapfuse.Error, match=words) as caught:
        mapfuse.evaluate("a + b", values, {}, out=out)
    assert isinstance(caught.value, also)
    assert not np.any(out)


def test_an_input_called_output_is_not_taken_for_out():
    with pytest.raises(mapfuse.Error, match=r"^shapes .* `output`"):
        mapfuse.evaluate("a + output", {"a": np.ones(2), "output": np.ones(3)}, out=np.zeros(2))


def test_text_is_never_run_as_python():
    with pytest.raises(SyntaxError, match=r"\^"):
        mapfuse.evaluate("a +* 2")
    for text in ("__import__('os').getpid()", "().__class__", "(" * 300_000):
        with pytest.raises(mapfuse.Error):
            mapfuse.evaluate(text)


def test_bad_options_and_huge_results():
    for options in ({"fusion": "maybe"}, {"vector_bits": 1024}, {"threads": -1}):
        with pytest.raises(mapfuse.Error, match=next(iter(options))):
            mapfuse.compile("a", **options)
    with pytest.raises(mapfuse.Error, match="output 1 is too large"):
        mapfuse.evaluate("a + 1", {"a": np.broadcast_to(1.0, 2**55)})
    old = mapfuse.set_num_threads(3)
    assert mapfuse.set_num_threads(old) == 3


# Each release's pickle of `compile("a*b + 1", fast_math=True, vector_bits=128)`, by format version.
RELEASED = {
    1: b"cmapfuse._pickling\nrestore\n(I1\nVa*b + 1\n(dVfast_math\nI01\nsVfusion\nVauto\nsVvector_bits\nI128\n"
    b"sVsimplify\nI01\nsVthreads\nNstR.",
}


def test_pickles():
    program = mapfuse.compile("a*b + 1", fast_math=True, vector_bits=128)
    for stored in (pickle.dumps(program), *RELEASED.values()):
        restored = pickle.loads(stored)
        assert (restored.text, restored.options, restored(a=2, b=3)) == (program.text, program.options, 7)
    with pytest.raises(mapfuse.Error, match="newer"):
        pickle.loads(RELEASED[1].replace(b"(I1", b"(I99"))
    with pytest.raises(mapfuse.Error) as caught:
        mapfuse.evaluate("1 +")
    assert str(pickle.loads(pickle.dumps(caught.value))) == str(caught.value)


def test_optional_packages_stay_unimported():
    code = "import sys, mapfuse.numexpr; mapfuse.evaluate('a + 1', {'a': [1]}); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], check=True, capture_output=True, text=True).stdout.split()
    assert not {"pandas", "dask", "ml_dtypes", "numexpr"} & set(loaded)


def test_docstring_examples():
    failed, attempted = doctest.testmod(mapfuse)
    assert attempted and not failed
