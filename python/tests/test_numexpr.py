"""The drop-in beside numexpr itself."""

import asyncio
import os
import subprocess
import sys
import weakref

import mapfuse.numexpr as ours
import numexpr as theirs
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

both = pytest.mark.parametrize("ne", [ours, theirs], ids=["ours", "theirs"])


@both
def test_narrow_integers_dont_wrap(ne):
    a, b = np.array([1000], "u2"), np.array([2000], "u2")
    assert ne.evaluate("(a - b)/(a + b)", {"a": a, "b": b}) == -1 / 3


FUNCTIONS = "sqrt exp log1p sin arctan tanh abs floor ceil".split()
programs = st.recursive(
    st.sampled_from("abs"),
    lambda children: (
        st.builds("({} {} {})".format, children, st.sampled_from("+-*"), children | st.just("3"))
        | st.builds("where({} > 4, {}, {})".format, children, children, children)
    ),
    max_leaves=4,
)


@settings(max_examples=500)
@given(
    programs,
    st.sampled_from(["{}", "{} / 7", "{} % 5", "{}**2", "({} < 9) & (b != 2)", *(f + "({})" for f in FUNCTIONS)]),
    st.lists(st.sampled_from("i1 u1 i2 u2 i4 u4 i8 f8".split()), min_size=2, max_size=2),
    st.sampled_from([2, 0.5]),
)
def test_random_programs(inner, outer, dtypes, s):
    rng = np.random.default_rng(0)
    values = {
        "a": rng.integers(0, 120, (3, 5)).astype(dtypes[0]),
        "b": rng.integers(0, 12, 5).astype(dtypes[1]),
        "s": s,
    }
    found, expected = (ne.evaluate(outer.format(inner), values) for ne in (ours, theirs))
    assert (type(found), found.dtype, found.shape) == (np.ndarray, expected.dtype, expected.shape)
    assert_allclose(found, expected, rtol=1e-14)


@both
def test_the_convention(ne):
    a, masked, out = np.arange(3.0), np.ma.array([1, 2, 3], mask=False), np.zeros(3, "f4")
    assert ne.evaluate("a + masked", out=out) is out
    assert_array_equal(out, a + masked.data)
    assert_array_equal(ne.re_evaluate({"a": a * 2, "masked": masked}), [1, 4, 7])
    assert ne.evaluate("x*3000000000", {"x": np.array([2], "i4")}) == 6_000_000_000
    for text in ("x*2", "x*n", "counts / x", "where(x > 0, counts, x)"):
        assert ne.evaluate(text, {"x": np.ones(1, "f4"), "n": 3, "counts": np.ones(1, "u2")}).dtype == "f4"
    assert ne.validate("a + 1") is None
    assert_array_equal(ne.re_evaluate(), a + 1)
    assert isinstance(ne.validate("a + missing"), KeyError)
    assert ne.set_num_threads(ne.get_num_threads()) == ne.get_num_threads()
    assert ne.ncores == ne.detect_number_of_cores() and not ne.use_vml
    for text, keywords, error in [
        ("a +", {}, SyntaxError),
        ("nope", {}, KeyError),
        ("a*2", {"casting": "safe"}, TypeError),
    ]:
        with pytest.raises(error):
            ne.evaluate(text, {"a": a}, out=out, **keywords)


@both
def test_numexprs_own_readings(ne):
    values = {"u": np.array([2**63 - 1], "u8"), "i": np.array([-1], "i4"), "m": np.array([[np.nan, 1], [2, 3]])}
    for text, expected in [
        ("u + i", [2**63 - 2]),
        ("i % 2**32", [2**32 - 1]),
        ("max(m, 0)", [2.0, 3.0]),
        ("min(m)", 1.0),
    ]:
        assert_array_equal(ne.evaluate(text, values), np.array(expected), strict=True)
    assert ne.evaluate("i + (2**40 - 2**40)", values).dtype == "i4"
    assert ne.evaluate("x * (1 / 3000000000)", {"x": np.ones(1, "f4")}).dtype == "f8"
    with pytest.raises(ValueError, match="keyword"):
        ne.evaluate("i * k", values, k=3)
    assert ne.get_vml_version() is None and 1 <= ne.detect_number_of_threads() <= ne.MAX_THREADS


@both
def test_each_task_repeats_its_own_call_and_lets_go_of_out(ne):
    async def task(text):
        out = np.zeros(1)
        ne.evaluate(text, {"x": np.ones(1)}, {}, out=out)
        await asyncio.sleep(0)
        assert ne.re_evaluate({"x": np.ones(1)}) is out
        alive = weakref.ref(out)
        del out
        assert alive() is None
        return ne.re_evaluate({"x": np.array([5.0])}).item()

    async def together():
        return await asyncio.gather(task("x + 1"), task("x * 10"))

    assert asyncio.run(together()) == [6, 50]


def run(code, **variables):
    environment = {name: value for name, value in os.environ.items() if not name.endswith("_THREADS")} | variables
    return subprocess.run([sys.executable, "-c", code], env=environment, check=True, capture_output=True, text=True)


@pytest.mark.parametrize(
    ("variables", "counts"),
    [
        ({"NUMEXPR_NUM_THREADS": "3", "OMP_NUM_THREADS": "5"}, "3 8"),
        ({"NUMEXPR_NUM_THREADS": "", "OMP_NUM_THREADS": "5,2"}, "5 8"),
        ({"NUMEXPR_MAX_THREADS": "2", "OMP_NUM_THREADS": "5"}, "2 2"),
        ({"NUMEXPR_MAX_THREADS": "1"}, "1 1"),
        ({"MAPFUSE_NUM_THREADS": "1", "OMP_NUM_THREADS": "5"}, "1 8"),
    ],
)
def test_the_environment_bounds_the_threads(variables, counts):
    code = "import mapfuse.numexpr as ne; print(ne.set_num_threads(8), ne.get_num_threads())"
    assert run(code, **variables).stdout.strip() == counts


@pytest.mark.skipif(sys.platform != "linux", reason="counts threads in /proc")
def test_a_bound_of_one_starts_no_thread():
    code = """if True:
        import os, numpy, mapfuse.numexpr as ne
        before = len(os.listdir("/proc/self/task"))
        ne.evaluate("sin(x)", {"x": numpy.ones(2**22)})
        print(len(os.listdir("/proc/self/task")) - before)
    """
    assert [run(code, NUMEXPR_NUM_THREADS=count).stdout.strip() for count in "12"] == ["0", "1"]


def test_install_serves_pandas_or_says_that_it_is_late():
    code = """if True:
        import mapfuse.numexpr as ne
        ne.install(); ne.install()
        import numexpr, pandas
        assert numexpr.evaluate is ne.evaluate
        frame, least = pandas.DataFrame({"a b": [1, 5], "s": ["p", "q"]}), 2
        print(frame.query("`a b` * 2 > @least and s == 'q'").index.tolist(), "&" in ne._last.get().text)
    """
    ran = run(code)
    assert (ran.stdout, ran.stderr) == ("[1] True\n", "")
    for early in ("pandas", "numexpr"):
        assert f"too late: {early}" in run(f"import {early}, mapfuse.numexpr as ne; ne.install()").stderr
