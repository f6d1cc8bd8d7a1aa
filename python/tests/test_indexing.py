"""Subscripts, lookups, positions and the functions with options, beside NumPy on odd layouts."""

import pickle

import mapfuse
import numpy as np
import pandas as pd
import pytest

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")
REALS = ["?", "i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f2", "f4", "f8"]
SPECIALS = [np.nan, np.inf, -np.inf, 0.0, -0.0]


def draw(rng, dtype, shape, specials=SPECIALS):
    """Few distinct values, so that there are ties, in a random layout."""
    values = rng.integers(0 if dtype[0] in "u?" else -4, 5, shape).astype(dtype)
    if dtype[0] == "f" and rng.random() < 0.5:
        values = np.where(rng.random(shape) < 0.1, rng.choice(specials, shape), values).astype(dtype)
    if dtype[0] in "Mm":
        values[rng.random(shape) < 0.05] = "NaT"
    order = rng.permutation(len(shape))
    steps = tuple(slice(None, None, rng.choice([1, 1, -1, 2])) for _ in shape)
    swapped = values.dtype.newbyteorder() if rng.random() < 0.2 else values.dtype
    room = np.empty([2 * shape[axis] for axis in order], swapped).transpose(np.argsort(order))
    view = room[steps][tuple(map(slice, shape))]
    view[...] = values
    return view


def agrees(text, rtol=0, **values):
    """Whether it runs. If NumPy refuses it, so must mapfuse."""
    try:
        expected = np.asarray(eval(text, vars(np) | values))
    except (IndexError, ValueError, TypeError) as refusal:
        with pytest.raises(mapfuse.Error) as ours:
            mapfuse.evaluate(text, values)
        assert isinstance(ours.value, IndexError) or "out of bounds" not in str(refusal), text
        return False
    found = mapfuse.evaluate(text, values)
    assert (found.dtype, found.shape) == (expected.dtype.newbyteorder("="), expected.shape), (text, values)
    if rtol:
        np.testing.assert_allclose(found, expected, rtol=rtol, atol=rtol, err_msg=text)
    else:
        np.testing.assert_array_equal(found, expected, f"{text} on {values}")
    return True


def subscript(rng, picks):
    def bound():
        return rng.choice(["", "", "", "k", "-k", *map(str, range(-7, 8))])

    def pick():
        step = rng.choice(["", ":", ":-1", ":2", ":-3", ":k"])
        return rng.choice([f"{bound()}:{bound()}{step}"] * 5 + [":", "None", "...", "0", "-2", "k"])

    return "[" + ", ".join(pick() for _ in range(picks)) + "]" + rng.choice(["", "", ".T"])


def test_random_subscripts():
    rng, ran = np.random.default_rng(1), 0
    for _ in range(1500):
        shape = tuple(rng.choice([1, 2, 5, 6, 40], rng.integers(1, 4)))
        other = tuple(rng.choice([1, length]) for length in shape[rng.integers(2) :])
        a, b = draw(rng, "i4", shape), draw(rng, "f8", other or (1,), [0.5])
        first, second = subscript(rng, rng.integers(1, 4)), subscript(rng, 1)
        forms = ["a{0}", "(a + b){0}", "a{0}{1}", "(a{1} * b){0}", "sum(a*b, axis=-1){1}", "sum(a{0}) - a{1}"]
        ran += agrees(rng.choice(forms).format(first, second), a=a, b=b, k=int(rng.integers(1, 4)))
    assert ran > 700


def test_random_subscripts_in_place():
    rng = np.random.default_rng(2)
    parts = ["[2:, 1:-1]", "[:-2, 2:]", "[1:-1, 1:-1]", "[-2:0:-1, :-2]", "[1:-1, 1:-1].T"]
    for _ in range(200):
        u, (target, first, second) = draw(rng, "i8", (42, 42)), rng.choice(parts, 3)
        text, expected = f"3*u{first} - u{second}", u.copy()
        eval(f"expected{target}")[...] = eval(text)
        mapfuse.evaluate(text, {"u": u}, out=eval(f"u{target}"))
        np.testing.assert_array_equal(u, expected, text)


@pytest.mark.parametrize("dtype", [*REALS, "c8", "c16", "M8[s]"])
def test_random_lookups(dtype):
    rng, ran = np.random.default_rng(3), 0
    for _ in range(60):
        table = draw(rng, dtype, (rng.choice([0, 3, 5, 20, 70, 600]),))
        index = draw(rng, rng.choice(REALS[1:8]), tuple(rng.choice([0, 1, 3, 50, 50], rng.integers(1, 3))))
        for text in "t[i]", "take(t, i*i*7, mode='clip')", "take(t, i*9, mode='wrap')", "t[::-1][i]":
            # NumPy doesn't end on an empty table that it is to wrap around.
            ran += (len(table) > 0 or "take" not in text) and agrees(text, t=table, i=index)
    assert ran > 150


@pytest.mark.parametrize("dtype", [*REALS, "m8[s]"])
def test_random_sets_bins_and_positions(dtype):
    rng = np.random.default_rng(4)
    for _ in range(40):
        x = draw(rng, dtype, tuple(rng.choice([1, 3, 33, 70], rng.integers(1, 4))), [np.nan, 0.0, -0.0, 7])
        other = "m8[ms]" if dtype[0] == "m" else rng.choice([dtype, *REALS])
        t = np.sort(draw(rng, other, (rng.choice([0, 1, 2, 8, 16, 100]),)))
        axis = rng.choice([None, 0, -1])
        for text in "isin(x, t)", "isin(t, x, invert=True)", "searchsorted(t, x)", "searchsorted(t, x, 'right')":
            assert agrees(text, x=x, t=t)
        # Before 2.6, NumPy's nan- forms don't skip NaT.
        for name in "argmin", "argmax", "ptp", "diff", *(("nanargmin", "nanargmax") if dtype[0] != "m" else ()):
            agrees(f"{name}(x, axis={axis if name != 'diff' else -1})", x=x)
        t = t[t == t]
        if dtype[0] != "m":
            assert agrees("digitize(x, t)", x=x, t=t) and agrees("digitize(x, t[::-1], right=True)", x=x, t=t)
            agrees("interp(x/3, t, v, left=9)", x=x, t=t, v=draw(rng, "f8", t.shape))


def test_thousands_of_values():
    rng = np.random.default_rng(5)
    for values in np.arange(5000), np.arange(5000) << 32, rng.integers(-(2**63), 2**63, 5000), np.arange(5000) / 8:
        x = np.concatenate([values[::3], values + 1, -values])
        assert agrees("isin(x, v)", x=x, v=values) and agrees("isin(x, v)", x=x.astype("f4"), v=values.astype("f4"))
        listed = mapfuse.evaluate(f"x in {tuple(values.tolist())}", {"x": x})
        np.testing.assert_array_equal(listed, np.isin(x, values))


def test_long_positions_on_threads():
    x = np.zeros((700, 900), "f4")
    x[[650, 20, 20], [5, 899, 800]] = 1
    for values in x, np.asfortranarray(x), x[::-1, ::-1], np.where(x == 1, np.nan, x), np.full_like(x, -np.inf):
        for axis in None, 0, 1:
            assert agrees(f"argmax(x, axis={axis})", x=values)


@pytest.mark.parametrize("dtype", REALS)
def test_functions_with_options(dtype):
    rng = np.random.default_rng(6)
    for other in dtype, "f4", "i2":
        values = {"x": draw(rng, dtype, (200,)), "y": draw(rng, other, (200,)), "n": rng.integers(-2200, 2200, 200)}
        for text in [
            "isclose(x, y)",
            "isclose(x, y, 0.3, atol=1, equal_nan=True)",
            "heaviside(x, y)",
            "heaviside(x, 0.5)",
            "select([x > 1, y > 1], [x, y], 3)",
            "select([x > 1], [y])",
            "ldexp(x, n // 7)",
            "ldexp(x, n)",
            "isposinf(x) ^ isneginf(y)",
            "nan_to_num(x, nan=2, neginf=-7)",
            "diff(x, 3)",
        ]:
            assert agrees(text, **values), text
        assert agrees("sinc(x/7)", 4 * np.finfo((values["x"] / 7).dtype).eps, **values)


def test_a_library_is_pickled_with_its_program():
    program = mapfuse.compile("smooth(x)", functions="smooth = lambda t: t*t*(3 - 2*t)")
    assert pickle.loads(pickle.dumps(program))(x=np.array([0.5])) == 0.5
    with pytest.raises(mapfuse.Error, match=r"only definitions[\s\S]*k = 2"):
        mapfuse.compile("x", functions="k = 2")


def test_labels_pass_through_a_lookup_but_not_a_subscript():
    codes, table = pd.Series([2, 0], index=["a", "b"]), pd.Series([5.0, 6.0, 7.0], index=[9, 8, 7])
    pd.testing.assert_series_equal(mapfuse.evaluate("take(table, codes)"), pd.Series([7.0, 5.0], index=["a", "b"]))
    for text in "table[codes]", "codes[::-1] + codes":
        with pytest.raises(mapfuse.Error, match="has labels"):
            mapfuse.evaluate(text, {"table": table, "codes": codes})
    with pytest.raises(mapfuse.Error, match="unequal indexes"):
        mapfuse.evaluate("a + b + u[2]", {"a": codes, "b": codes[::-1], "u": np.arange(3)})
