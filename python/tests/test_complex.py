"""Complex numbers, beside NumPy."""

import itertools

import dask.array as da
import mapfuse
import numpy as np
import pytest

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning", "ignore::numpy.exceptions.ComplexWarning")

COMPLEX = ["c8", "c16"]
PARTNERS = ["?", "i1", "u2", "i4", "u8", "f2", "f4", "f8", "c8", "c16", True, 3, -2.5, 0.5 - 2j]
SPECIAL = [0.0, -0.0, 1.0, -1.0, 0.5, -2.5, np.inf, -np.inf, np.nan]
EXACT = "negative positive conj real imag isnan isinf isfinite rint round reciprocal nan_to_num logical_not ones_like"
INEXACT = "abs angle sign square sqrt exp expm1 exp2 log log1p log2 log10 sin cos tan sinh cosh tanh"
INEXACT += " arcsin arccos arctan arcsinh arccosh arctanh"
EXACT_PAIRS = "add subtract divide equal not_equal less less_equal greater greater_equal logical_and logical_xor"
EXTREMES = "maximum minimum fmax fmin"
# NumPy composes these from real functions, where C and we take the limits.
NOT_C99 = {"expm1", "log1p", "exp2"}


def specials(dtype):
    return np.array([complex(re, im) for re in SPECIAL for im in SPECIAL], dtype)


def ordinary(dtype, shape, seed=0):
    re, im = np.random.default_rng(seed).uniform(-3, 3, (2, *shape))
    return (re + 1j * im).astype(dtype) if np.dtype(dtype).kind == "c" else np.abs(re).astype(dtype)


def assert_same(found, wanted, epsilons=0, signed_zeros=True):
    found, wanted = np.asarray(found), np.asarray(wanted)
    assert (found.dtype, found.shape) == (wanted.dtype, wanted.shape)
    if wanted.dtype.kind not in "fc":
        return np.testing.assert_array_equal(found, wanted)
    finite = np.nan_to_num(wanted, nan=0, posinf=0, neginf=0)
    slack = epsilons * np.finfo(wanted.dtype).eps * np.abs(finite) if epsilons else 0
    for ours, theirs in [(found.real, wanted.real), (found.imag, wanted.imag)]:
        agree = (ours == theirs) | (np.abs(ours - theirs) <= slack) | (np.isnan(ours) & np.isnan(theirs))
        agree &= (np.signbit(ours) == np.signbit(theirs)) | (theirs != 0) | np.logical_not(signed_zeros)
        assert agree.all(), (np.argwhere(~agree)[:5], found[~agree][:5], wanted[~agree][:5])


@pytest.mark.parametrize("dtype", COMPLEX)
@pytest.mark.parametrize("name", EXACT.split())
def test_exact_functions_have_numpys_bits(name, dtype):
    z = np.concatenate([specials(dtype), ordinary(dtype, [200])])
    assert_same(mapfuse.evaluate(f"{name}(z)"), getattr(np, name)(z))


@pytest.mark.parametrize("dtype", COMPLEX)
@pytest.mark.parametrize("name", INEXACT.split())
def test_elementary_functions_have_numpys_special_values(name, dtype):
    z = np.concatenate([specials(dtype), ordinary(dtype, [200])])
    z = z[np.isfinite(z)] if name in NOT_C99 else z
    found, wanted = mapfuse.evaluate(f"{name}(z)"), getattr(np, name)(z)
    # C leaves some signs open where a part of the argument isn't finite and the result has lost its direction.
    is_open = np.isnan(z) | np.isnan(wanted) | (np.isinf(z.real) & np.isinf(z.imag) & (name[:3] != "arc"))
    unsigned = [np.abs(values[is_open].view(values.real.dtype)) for values in (found, wanted)]
    assert_same(*unsigned, epsilons=8)
    assert_same(found[~is_open], wanted[~is_open], epsilons=8, signed_zeros=name not in NOT_C99)


@pytest.mark.parametrize("dtype", COMPLEX)
@pytest.mark.parametrize("name", [*EXACT_PAIRS.split(), *EXTREMES.split(), "multiply", "power"])
def test_pairs_of_special_values(name, dtype):
    z, w = specials(dtype)[:, None], specials(dtype)
    epsilons = {"power": 32}.get(name, 0)
    assert_same(mapfuse.evaluate(f"{name}(z, w)"), getattr(np, name)(z, w), epsilons, signed_zeros=name != "power")


@pytest.mark.parametrize("dtype", COMPLEX)
def test_special_values_over_real_ones(dtype):
    z = specials(dtype)[:, None]
    limits = np.finfo(dtype)
    reals = np.array([*SPECIAL, limits.smallest_subnormal, -limits.tiny, limits.max], limits.dtype)
    for divisor in [reals, np.arange(-2, 3, dtype="i1"), *SPECIAL, 0]:
        assert_same(mapfuse.evaluate("z / divisor"), z / divisor)


@pytest.mark.parametrize(("dtype", "partner"), list(itertools.product(["i2", "f2", "f8", *COMPLEX], PARTNERS)))
def test_every_pair_of_types(dtype, partner):
    own = ordinary(dtype, [70]) + np.dtype(dtype).type(1)
    other = ordinary(partner, [70], seed=1) if isinstance(partner, str) else partner
    if np.result_type(own, other).kind != "c":
        return assert_same(mapfuse.evaluate("own + 1j*other"), own + 1j * other)
    for a, b in [(own, other), (other, own)]:
        for name in [*EXACT_PAIRS.split(), *EXTREMES.split(), "multiply", "power"]:
            epsilons = {"multiply": 2, "power": 64}.get(name, 0)
            found = mapfuse.evaluate(f"{name}(a, b)", {"a": a, "b": b})
            assert_same(found, getattr(np, name)(a, b), epsilons, signed_zeros=not epsilons)
        assert_same(mapfuse.evaluate("where(own > 2, a, b)"), np.where(own > 2, a, b))


@pytest.mark.parametrize("exponent", [0, 1, 2, 3, 4, 7, -1, -2, -5, 0.5, 2.0, -0.5, 2.5, 120, 1j, 2 + 0j])
def test_constant_and_passed_exponents(exponent):
    z = np.concatenate([[0, 1, -1, 1j], ordinary("c16", [100])])
    assert_same(mapfuse.evaluate(f"z ** {exponent}"), z**exponent, 4 + 8 * abs(exponent), signed_zeros=False)
    assert_same(mapfuse.evaluate("z ** exponent"), np.power(z, exponent), 4 + 8 * abs(exponent), signed_zeros=False)


@pytest.mark.parametrize("dtype", COMPLEX)
def test_casts(dtype):
    z = ordinary(dtype, [50]) + 3
    for other in ["?", "u1", "i8", "f2", "f4", "f8", *COMPLEX]:
        assert_same(mapfuse.evaluate(f"z.astype('{other}')"), z.astype(other))
        assert_same(mapfuse.evaluate(f"x.astype('{dtype}')", x=z.astype(other)), z.astype(other).astype(dtype))
    assert_same(mapfuse.evaluate("complex(z.imag, z.real)"), z.imag + 1j * z.real)
    assert_same(mapfuse.evaluate("round(z, 2)"), np.round(z, 2))
    assert_same(mapfuse.evaluate("bool(z)", z=specials(dtype)), specials(dtype).astype(bool))


def test_a_part_keeps_the_shape_of_the_whole():
    x, y = np.ones(3), np.ones((2, 1))
    for text in ["imag(x + 1j)", "real(complex(x, y))", "imag(complex(x, y))", "(x + 1j) ** 0", "imag(c128(x))"]:
        assert mapfuse.evaluate(text).shape == np.broadcast_shapes(x.shape, y.shape if "y" in text else ())


def test_plain_complex_numbers_take_pythons_steps():
    x, k = np.ones(2, "f4"), 0.3 - 1.7j
    for text in ["5j / 3", "k * k / (k - 2)", "k ** 3", "-k + True", "abs(3 + 4j) * 1j", "k.imag + 1j*k.real"]:
        assert_same(mapfuse.evaluate(f"x * ({text})"), x * eval(text, {"k": k}))
        assert_same(mapfuse.evaluate(text), eval(text))


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_a_phase_takes_no_real_exponential(dtype):
    t, w = np.array([*SPECIAL, 1e6, 3.0], dtype), 0.7
    for text in ["exp(1j*t)", "exp(-2j*pi*w*t)", "exp(t*1j/3 - 1j*t*t)"]:
        assert "exp(" not in mapfuse.explain(text).partition("tage")[2]
        assert_same(mapfuse.evaluate(text), eval(text, {**vars(np), "t": t, "w": w}), 4, signed_zeros=False)


LAYOUTS = {
    "transposed": lambda z: np.ascontiguousarray(z.T).T,
    "every other": lambda z: np.repeat(z, 2, axis=1)[:, ::2],
    "backward": lambda z: z[::-1, ::-1].copy()[::-1, ::-1],
    "swapped": lambda z: z.astype(z.dtype.newbyteorder()),
    "misaligned": lambda z: np.frombuffer(bytearray(b"." + z.tobytes()), z.dtype, offset=1).reshape(z.shape),
}


@pytest.mark.parametrize("dtype", COMPLEX)
@pytest.mark.parametrize("layout", LAYOUTS.values(), ids=LAYOUTS)
@pytest.mark.parametrize("shape", [(37, 41), (200, 3), (90, 6)])
def test_odd_layouts_and_in_place(dtype, layout, shape):
    z, column, row = ordinary(dtype, shape), ordinary(dtype, [shape[0], 1], 1), ordinary(dtype, shape[1:], 2)
    wanted, odd = z / column - row, layout(z)
    assert_same(mapfuse.evaluate("odd / column - row", column=layout(column)), wanted)
    assert_same(mapfuse.evaluate("sum(odd, axis=0)"), z.sum(axis=0), 400)
    mapfuse.evaluate("odd / column - row", out=odd)
    assert_same(odd.astype(dtype), wanted)


def test_one_part_is_written_over_the_other():
    z = ordinary("c16", [1000])
    wanted = z.real + 1j * (z.real * z.imag)
    mapfuse.evaluate("z.real * z.imag", out=z.imag)
    assert_same(z, wanted)


REDUCTIONS = "sum prod mean var std min max any all count_nonzero nansum nanprod nanmean nanvar nanstd nanmin nanmax"


@pytest.mark.parametrize("dtype", COMPLEX)
@pytest.mark.parametrize("name", REDUCTIONS.split())
def test_reductions(name, dtype):
    z = (1 + np.round(ordinary(dtype, [37, 45])) / 8).astype(dtype)
    if name.startswith("nan"):
        z[3, 4], z[5, ::2] = complex(1, np.nan), np.nan
    keywords = [{}, {"axis": 0}, {"axis": 1, "keepdims": True}]
    if name[-3:] in ("var", "std"):
        keywords.append({"axis": 0, "ddof": 1})
    if name[-3:] in ("sum", "rod", "min", "max"):
        keywords.append({"axis": 1, "initial": 1.5 + 2j, "where": z.imag > 0})
    for given in keywords[name.endswith("prod") :]:
        text = f"{name}(z, {', '.join(f'{key}={spelled(key, value)}' for key, value in given.items())})"
        values, wanted = {"z": z, "mask": given.get("where")}, getattr(np, name)(z, **given)
        assert_same(mapfuse.evaluate(text, values), wanted, 100, signed_zeros=False)
        lazy = mapfuse.evaluate(text, values, z=da.from_array(z, chunks=(10, 20)))
        assert lazy.dtype == np.asarray(wanted).dtype
        assert_same(lazy.compute(), wanted, 100, signed_zeros=False)


def spelled(key, value):
    return "mask" if key == "where" else value


@pytest.mark.parametrize("text", ["z // z", "z % 2", "floor(z)", "z & 1", "arctan2(z, 1)", "erf(z)", "complex(z, 1)"])
def test_a_meaningless_operation_is_refused_with_its_place(text):
    with pytest.raises(TypeError, match=r"(?s)doesn't take complex numbers.*\^") as refusal:
        mapfuse.evaluate(f"1 + ({text})", z=np.ones(2, "c8"))
    assert isinstance(refusal.value, mapfuse.Error)


def test_a_real_out_needs_unsafe_casting():
    with pytest.raises(TypeError, match="can't be cast"):
        mapfuse.evaluate("x * 1j", x=np.ones(2), out=np.ones(2))
