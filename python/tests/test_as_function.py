"""A program called by position, which repeats its last call while the values are of the same kind."""

import inspect
import pickle
import threading

import mapfuse
import numpy as np
import pandas as pd
import pytest


def test_values_go_by_the_order_of_the_names():
    line = mapfuse.compile("a*x + b").as_function("x", "a", "b")
    x, out = np.arange(3.0), np.zeros(3)
    assert inspect.isbuiltin(line)
    assert list(line(x, 2, 1)) == [1, 3, 5]
    assert line(x, np.float32(3), 0, out=out) is out
    assert list(out) == [0, 3, 6]
    assert list(line([1, 2], 2, 1, out=None)) == [3, 5]
    pd.testing.assert_series_equal(line(pd.Series([1.0], ["k"]), 2, 1), pd.Series([3.0], ["k"]))
    assert mapfuse.compile("2 + 3").as_function()() == 5


def test_a_name_with_a_value_of_its_own_may_be_left_out():
    program = mapfuse.compile("pi * r")
    assert [program.as_function("r")(1.0), program.as_function("r", "pi")(1.0, 3)] == [np.pi, 3]


def test_its_signature_has_the_names():
    assert str(inspect.signature(mapfuse.compile("a*x").as_function("x", "a"))) == "(x, a, /, *, out=None)"
    assert str(inspect.signature(mapfuse.compile("λ*x").as_function("x", "λ"))) == "(_1, _2, /, *, out=None)"


def test_mistakes_are_named():
    program = mapfuse.compile("a*x")
    for names, words in [(["x"], "`a` isn't listed"), (["x", "a", "b"], "no variable `b`"), (["x", "a", "x"], "twice")]:
        with pytest.raises(mapfuse.Error, match=words):
            program.as_function(*names)
    scale = program.as_function("x", "a")
    with pytest.raises(TypeError, match=r"takes 2 values \(x, a\), but got 1"):
        scale(1)
    with pytest.raises(TypeError, match="`a` is a keyword"):
        scale(1, a=2)


def test_it_is_pickled_with_its_program():
    copy = pickle.loads(pickle.dumps(mapfuse.compile("a - x", threads=1).as_function("x", "a")))
    assert copy(1, 5) == 4


def outcome(call, *values, **keywords):
    try:
        results = call(*values, **keywords)
    except mapfuse.Error as error:
        return str(error)
    return [(r.dtype, r.shape, r.strides, r.tobytes()) for r in (results if isinstance(results, tuple) else [results])]


@pytest.mark.parametrize(
    "text",
    ["a*k + b", "a + b, a < k", "a - sum(b, axis=0) * k", "a[:k] + b[-k:]", "a.T + b[0, 0] // k", "b[0][int32(a) + k]"],
)
def test_a_repeated_call_notices_every_change(text):
    """One thing changes at a time, after a few calls alike. A call by keywords, which keeps nothing, is the judge."""
    rng, program = np.random.default_rng(0), mapfuse.compile(text)
    function = program.as_function("a", "b", "k")
    choices = {
        "dtype": ["f8", "f8", "i8", "u1", ">f8"],
        "shape": [(4, 4), (4, 4), (2, 8), (4, 1), (0, 4)],
        "order": "CCF",
        "k": [1, 2, 2, 0, 300, -1, 2.0, True, np.int8(2), np.float32(2), np.array(2)],
        "b": [0, 100, 108],
        "out": [None, None, 0, 8, 100, 200, 200, 300],
        "is_writeable": [True] * 5 + [False],
    }
    now = {name: options[0] for name, options in choices.items()}
    memory, ran = np.zeros((2, 4000), "u1"), 0

    def run(call, memory):
        def array(start, dtype=now["dtype"], shape=now["shape"]):
            return np.ndarray(shape, dtype, memory, 8 * start, order=now["order"])

        a, b = array(0), array(now["b"])
        memory[:], a[...], b[...] = 0, data[: a.size].reshape(a.shape), data[-b.size or 16 :].reshape(b.shape)
        first = outcome(program, a=a, b=b, k=now["k"])
        if now["out"] is None or isinstance(first, str):
            return outcome(call, a, b, now["k"])
        out = tuple(array(now["out"] + 50 * place, *result[:2]) for place, result in enumerate(first))
        out[0].flags.writeable = now["is_writeable"]
        return outcome(call, a, b, now["k"], out=out), memory.tobytes()

    for _ in range(400):
        name = rng.choice(list(choices))
        now[name] = choices[name][rng.integers(len(choices[name]))]
        for _ in range(rng.choice([1, 4, 8])):
            data = rng.integers(0, 3, 16)
            expected = run(lambda a, b, k, **out: program(a=a, b=b, k=k, **out), memory[1])
            assert run(function, memory[0]) == expected, now
            ran += not isinstance(expected, str)
    assert ran > 300


def test_a_repeated_call_warns_and_leaves_out_untouched_on_an_error():
    divide, take = (mapfuse.compile(text).as_function("a", "b") for text in ("a // b", "a[b]"))
    a, b, out = np.arange(4), np.ones(4, int), np.zeros(4, int)
    for _ in range(3):
        divide(a, b), take(a, b, out=out)
    b[:] = 0, 0, 0, 4
    with pytest.warns(RuntimeWarning):
        divide(a, b)
    with pytest.raises(IndexError):
        take(a, b, out=out)
    assert list(out) == [1] * 4


def test_threads_share_one_function():
    shift, wrong = mapfuse.compile("x + k").as_function("x", "k"), []

    def work(k):
        x = np.full(100_000, float(k))
        wrong.extend(k for _ in range(200) if (shift(x, k) != 2 * k).any())

    threads = [threading.Thread(target=work, args=(k,)) for k in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert not wrong


@pytest.mark.parametrize("code", "?bBhHiIlLqQefdFD")
def test_each_of_numpy_s_scalars_keeps_its_value(code):
    scalar = np.array(-3.25 + 2j if code in "FD" else -3.25 if code in "efd" else -3).astype(code)[()]
    found = mapfuse.evaluate("x", x=scalar)
    assert (found.dtype, found) == (scalar.dtype, scalar)
