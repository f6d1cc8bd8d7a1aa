"""The drop-in beside numexpr itself."""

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
    a, masked, out = np.arange(3.0), np.ma.array([1, 2, 3], mask=[0, 1, 0]), np.zeros(3, "f4")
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
