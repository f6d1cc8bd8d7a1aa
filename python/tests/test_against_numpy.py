"""Every exact op and reduction beside NumPy itself: dtypes, shapes and bits."""

import itertools

import mapfuse
import ml_dtypes
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

DTYPES = [np.dtype(code) for code in "? i1 i2 i4 i8 u1 u2 u4 u8 f2 f4 f8".split()]
UNARY = """abs fabs sign negative positive square reciprocal sqrt floor ceil trunc rint round signbit isnan isinf
    isfinite logical_not invert bitwise_count nan_to_num deg2rad rad2deg conj copy ones_like real imag""".split()
BINARY = """add subtract multiply divide floor_divide mod fmod power minimum maximum fmin fmax copysign nextafter equal
    not_equal less less_equal greater greater_equal logical_and logical_or logical_xor bitwise_and bitwise_or
    bitwise_xor left_shift right_shift""".split()
INEXACT = "cbrt exp expm1 log log10 sin arccos tanh arcsinh".split()
EXTREMES = ["minimum", "maximum", "fmin", "fmax", "clip"]
WEAK = [True, 0, 3, -2, 300, 2**40, 2**63, 0.1, -0.0, 2.0, 1e300, float("nan")]


def values(dtype, seed=0):
    rng = np.random.default_rng(seed)
    if dtype.kind == "b":
        return np.array([False, True])
    if dtype.kind in "iu":
        info = np.iinfo(dtype)
        small = np.array([0, 1, -1, 2, 3, -3, 7, 8, 15, 31, 33, 63, 64, 100]).astype(dtype)
        return np.concatenate(
            [small, np.array([info.min, info.max], dtype), rng.integers(info.min, info.max, 12, dtype)]
        )
    info = ml_dtypes.finfo(dtype)
    magnitudes = [0, 0.5, 1, 1.5, 2.5, 3, 0.1, np.inf, info.smallest_subnormal, info.smallest_normal, info.max]
    edges = np.array([float(value) for value in magnitudes])
    return np.concatenate([edges, -edges, [np.nan], rng.normal(size=12) * 10.0 ** rng.integers(-3, 5, 12)]).astype(
        dtype
    )


def assert_same(found, expected, context, free=False):
    expected = np.asarray(expected)
    assert (found.dtype, found.shape) == (expected.dtype, expected.shape), context
    bits = f"u{found.itemsize}"
    same = (found.view(bits) == expected.view(bits)) | ((found != found) & (expected != expected)) | free
    assert same.all(), (context, found[~same][:3], expected[~same][:3], np.argwhere(~same)[:3])


def compare(name, *operands):
    """Runs a function in both, and returns whether they took these operands."""
    text = f"{name}({', '.join('abc'[: len(operands)])})"
    context = (text, [getattr(operand, "dtype", operand) for operand in operands])
    if name == "power" and getattr(operands[1], "dtype", np.dtype(bool)).kind == "i":
        # NumPy raises on a negative integer exponent.
        operands = (operands[0], np.maximum(operands[1], 0))
    try:
        expected = np.asarray(getattr(np, name)(*operands))
    except (TypeError, OverflowError, ValueError):
        if name != "power" or np.min(operands[1]) >= 0:
            with pytest.raises(mapfuse.Error):
                mapfuse.evaluate(text, dict(zip("abc", operands, strict=False)))
        return False
    found = mapfuse.evaluate(text, dict(zip("abc", operands, strict=False)))
    free = False
    if name in EXTREMES:
        free = (found == 0) & (expected == 0)
    elif name == "reciprocal" and expected.dtype.kind in "iu":
        free = operands[0] == 0
    elif name in INEXACT or (name == "power" and expected.dtype.kind == "f"):
        tolerance = 8 * np.finfo(expected.dtype).eps
        free = np.isclose(found, expected, rtol=tolerance, atol=2 * np.finfo(expected.dtype).smallest_subnormal)
    assert_same(found, expected, context, free)
    return True


@pytest.mark.parametrize("name", UNARY + INEXACT)
def test_unary_ops(name):
    assert sum(compare(name, values(dtype)) for dtype in DTYPES) >= 9


@pytest.mark.parametrize("name", BINARY)
def test_binary_ops_on_every_pair_of_dtypes(name):
    assert sum(compare(name, values(a)[:, None], values(b, 1)) for a, b in itertools.product(DTYPES, DTYPES)) >= 70


@pytest.mark.parametrize("name", BINARY)
def test_binary_ops_with_weak_operands(name):
    for dtype, weak in itertools.product(DTYPES, WEAK):
        # NumPy can't take this one as a bool or compare it with one; the language can.
        if weak == 2**63 and (name.startswith("logical") or dtype.kind == "b"):
            continue
        compare(name, weak, values(dtype))
        if compare(name, values(dtype), weak):
            literal = mapfuse.evaluate(f"{name}(a, {weak})", {"a": values(dtype)})
            assert_same(
                literal, mapfuse.evaluate(f"{name}(a, b)", {"a": values(dtype), "b": weak}), (name, dtype, weak)
            )


@pytest.mark.parametrize("name", ["where", "clip"])
def test_ternary_ops(name):
    for a, b, c in itertools.product(DTYPES, DTYPES[::2], DTYPES[1::2]):
        assert compare(name, values(a)[:, None, None], values(b, 1)[::3, None], values(c, 2)[::3])


def test_casts():
    for source, target in itertools.product(DTYPES, DTYPES):
        x, free = values(source), False
        if source.kind == "f" and target.kind in "iu":
            # NumPy leaves these undefined.
            free = ~((x.astype("f8") > np.iinfo(target).min - 1) & (x.astype("f8") < np.iinfo(target).max))
        assert_same(mapfuse.evaluate(f"{target}(x)"), x.astype(target), (source, target), free)


def test_bf16_against_ml_dtypes():
    a, b = values(np.dtype(ml_dtypes.bfloat16))[:, None], values(np.dtype(ml_dtypes.bfloat16), 1)
    for name in "add subtract multiply divide less equal copysign nextafter fmod".split():
        assert compare(name, a, b)
    for name in "sqrt floor rint abs negative isnan square".split():
        assert compare(name, a)
    singles = np.random.default_rng(0).integers(0, 2**32, 100_000, "u4").view("f4")
    assert_same(mapfuse.evaluate("bfloat16(x)", {"x": singles}), singles.astype(ml_dtypes.bfloat16), "cast")


REDUCTIONS = {
    **{name: getattr(np, name) for name in "sum prod min max mean any all count_nonzero var std".split()},
    **{name: getattr(np, name) for name in "nansum nanmean nanmin nanmax".split()},
    **{f"reduce_{name}": getattr(np, f"bitwise_{name}").reduce for name in ("and", "or", "xor")},
}


@pytest.mark.parametrize("name", REDUCTIONS)
def test_reductions(name):
    rng, ran = np.random.default_rng(0), 0
    mask = rng.random((4, 1, 19)) < 0.7
    extras = [{}, {"keepdims": True}, {"initial": 1}, {"where": mask}, {"where": mask, "initial": 1}]
    extras += [{"dtype": "float64"}, {"ddof": 1}]
    for dtype, axis, extra in itertools.product(DTYPES, [None, 0, -1, (0, 2)], extras):
        x = rng.choice([1, 1, -1, -1, 2 if name != "prod" else 1, 0], (4, 3, 19)).astype(dtype)
        if dtype.kind == "f" and name.startswith("nan"):
            x[rng.random(x.shape) < 0.1] = np.nan
        keywords = "".join(f", {key}={'mask' if key == 'where' else repr(value)}" for key, value in extra.items())
        text = f"{name}(x, axis={axis}{keywords})"
        try:
            expected = np.asarray(REDUCTIONS[name](x, axis=axis, **extra))
        except (TypeError, ValueError):
            with pytest.raises(mapfuse.Error):
                mapfuse.evaluate(text)
            continue
        found, free = mapfuse.evaluate(text), False
        if name in ("mean", "nanmean", "var", "std"):
            free = np.isclose(found, expected, rtol=30 * np.finfo(expected.dtype).eps, atol=0)
        assert_same(found, expected, (text, dtype), free)
        ran += 1
    assert ran >= 48


@st.composite
def arrays(draw, shape):
    own = [length if draw(st.integers(0, 4)) else 1 for length in shape[draw(st.integers(0, 1)) :]]
    dtype, rng = draw(st.sampled_from(DTYPES)), np.random.default_rng(draw(st.integers(0, 9)))
    steps = [draw(st.sampled_from([1, 1, -1, 2])) for _ in own]
    whole = np.asarray(rng.choice(values(dtype), [n * abs(step) for n, step in zip(own, steps, strict=True)]))
    whole = whole.astype(dtype.newbyteorder(draw(st.sampled_from("<<>"))), order=draw(st.sampled_from("CF")))
    return whole[(*(slice(None, None, step) for step in steps), ...)]


def extended(children):
    # Left out are the ops that would show the sign of a NaN, or that of a zero from a minimum or a maximum.
    unary = st.sampled_from([name for name in UNARY if name not in ("signbit", "reciprocal")])
    binary = st.sampled_from([name for name in BINARY if name not in (*EXTREMES, "copysign", "power")])
    second = children | st.sampled_from(["2", "3", "0.1", "True"])
    return (
        st.builds("{}({})".format, unary, children)
        | st.builds("{}({}, {})".format, binary, children, second)
        | st.builds("abs({}({}, {}))".format, st.sampled_from(EXTREMES[:4]), children, second)
        | st.builds("where({}, {}, {})".format, children, children, children)
    )


@settings(max_examples=2500)
@given(st.recursive(st.sampled_from("abc"), extended, max_leaves=6), st.data())
def test_random_programs_on_random_layouts(text, data):
    shape = data.draw(st.lists(st.sampled_from([0, 1, 2, 3, 5, 33]), min_size=1, max_size=3))
    inputs = {name: data.draw(arrays(shape)) for name in "abc"}
    try:
        expected = np.asarray(eval(text, {**vars(np), **inputs}))
    except TypeError:
        with pytest.raises(mapfuse.Error):
            mapfuse.evaluate(text, inputs)
    else:
        assert_same(mapfuse.evaluate(text, inputs), expected.astype(expected.dtype.newbyteorder("=")), text)
