"""Where a variable's value comes from."""

import math
import weakref

import mapfuse
import numpy as np
import pandas as pd
import polars as pl
import pytest

gain = 10
MICRO, MU = "\u00b5", "\u03bc"


def test_a_keyword_comes_before_the_mapping():
    assert mapfuse.evaluate("a*k", {"a": 2, "k": 5}, k=3) == 6
    assert mapfuse.evaluate("gain * pi", gain=2, pi=3) == 6
    assert "f32" in mapfuse.explain("gain * 2", gain=np.ones(2, "f4"))


def test_a_keyword_is_a_variable_or_an_option_or_an_error():
    assert mapfuse.evaluate("order + truediv + ex", order=1, truediv=2, ex=3, casting="no") == 6
    assert mapfuse.evaluate(ex="a + out", local_dict={"a": 1, "out": 2}, out=np.zeros(()), truediv=True) == 3
    for call in (mapfuse.evaluate, mapfuse.apply, mapfuse.explain, lambda text, **own: mapfuse.compile(text)(**own)):
        with pytest.raises(TypeError, match="`gian`"):
            call("gain", gain=1, gian=3)


def test_no_call_keeps_its_callers_locals_and_none_takes_them_away():
    big = np.ones(3)
    alive = weakref.ref(big)
    mapfuse.evaluate("big + 1")
    del big
    is_freed = alive() is None
    held = locals()
    assert mapfuse.evaluate("is_freed") and "alive" in held


def test_the_exact_spelling_wins_and_then_the_one_that_python_stores():
    assert mapfuse.evaluate(f"{MICRO} * 3", {MU: 2}) == 6
    assert mapfuse.evaluate(f"{MICRO} * 3", {MU: 2}, {MICRO: 5}) == 15
    assert mapfuse.evaluate(f"{MICRO} * 3", {MICRO: 5}, **{MU: 2}) == 6
    assert mapfuse.compile(f"{MICRO} - {MU} - x")({MICRO: 9, MU: 2, "x": 1}) == 6


def test_backticks_name_any_column():
    frame = pd.DataFrame({"lot #": [1, 5], "in": [10, 20], "True": [100, 200]})
    assert mapfuse.evaluate("`lot #` + `in` + `True`", frame).tolist() == [111, 225]


@pytest.mark.parametrize(
    "table",
    [
        np.array([(1.0,), (2.0,)], [("r", "f8")]),
        np.rec.fromarrays([[1.0, 2.0]], names="r"),
        pl.DataFrame({"r": [1.0, 2.0]}),
    ],
    ids=type,
)
def test_a_name_that_a_table_lacks_is_looked_for_further(table):
    assert list(mapfuse.evaluate("r * pi * gain", table)) == [math.pi * 10, 2 * math.pi * 10]
    with pytest.raises(mapfuse.Error, match="no value is given for `s`"):
        mapfuse.evaluate("r * s", table)


@pytest.mark.parametrize(
    ("mapping", "words"), [(np.ones(2), "numpy.ndarray"), ([1], "list"), (pl.LazyFrame({"r": [1]}), "polars.LazyFrame")]
)
def test_what_is_no_mapping_is_refused_by_its_type(mapping, words):
    with pytest.raises(mapfuse.Error, match=words):
        mapfuse.evaluate("r", mapping)


def test_a_huge_integer_may_meet_floats():
    x, n = np.array([1.0, 3.0]), math.factorial(40)
    for text in ("x / n", f"x / {n}", f"x / ({n} * 7 // 7)"):
        assert mapfuse.evaluate(text).tolist() == (x / n).tolist()
    assert (
        mapfuse.evaluate("i > -1", i=np.arange(2)).all() and mapfuse.evaluate("i < n", i=np.arange(2), n=10**400).all()
    )
