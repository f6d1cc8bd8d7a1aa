"""The special functions, beside SciPy for their meaning, and beside mpmath for bounds that the sweep leaves out."""

import math
from fractions import Fraction

import dask.array as da
import mapfuse
import mpmath as mp
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import xarray as xr
from mapfuse import apply, evaluate
from numpy import inf, nan
from numpy.testing import assert_allclose, assert_array_equal
from scipy import special

UNARY = """gamma gammaln digamma ndtr log_ndtr ndtri erfinv erfcinv erfcx expit log_expit logit exprel
    i0 i0e i1 i1e j0 j1""".split()
BINARY = ["betaln", "xlogy", "xlog1py"]
EDGES = np.array(
    [-inf, -1e300, -171, -30.5, -3, -2, -1.5, -1, -0.5, -0.0, 0, 1e-300, 0.25, 0.5, 1, 2, 3, 172, inf, nan]
)


def arguments(dtype="f8"):
    rng = np.random.default_rng(0)
    return np.concatenate([rng.random(300), rng.uniform(-12, 12, 300), rng.uniform(0, 33, 300)]).astype(dtype)


@pytest.mark.parametrize("name", UNARY + BINARY)
@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_values_are_scipys_with_the_same_bits_on_every_path(name, dtype):
    text, x, y = f"{name}(x, y)" if name in BINARY else f"{name}(x)", arguments(dtype), arguments(dtype)[::-1]
    found, tolerance = evaluate(text), 300 * np.finfo(dtype).eps
    wanted = getattr(special, name)(*[own.astype("f8") for own in [x, y][: 1 + (name in BINARY)]])
    with np.errstate(over="ignore"):
        assert_allclose(found, wanted.astype(dtype), tolerance, tolerance, strict=True)
    for options in {"vector_bits": 128}, {"simplify": False}, {"fusion": "never"}:
        assert_array_equal(mapfuse.compile(text, **options)({"x": x, "y": y}), found)
    assert_array_equal([evaluate(text, {"x": x[at], "y": y[at]}) for at in range(0, 900, 30)], found[::30])


@pytest.mark.parametrize("name", UNARY)
def test_special_values_are_scipys(name):
    x = EDGES[np.abs(EDGES) != 1e300] if name in ("j0", "j1") else EDGES
    wanted = getattr(special, name)(x)
    slack = 1e-15 if name in ("j0", "j1") else 0
    # SciPy divides an infinity by itself.
    if name in ("i0", "i1"):
        wanted[np.isinf(x)] = inf if name == "i0" else x[np.isinf(x)]
    assert_allclose(evaluate(f"scipy.special.{name}(x)"), wanted, 1e-13, slack)
    assert_allclose([evaluate(f"{name}(x)", x=float(own)) for own in x], wanted, 1e-13, slack)


@pytest.mark.parametrize("name", BINARY)
def test_special_pairs_are_scipys(name):
    edges = EDGES[np.abs(EDGES) != 1e300]
    x, y = edges[:, None], edges
    is_compared = ~(np.isnan(x) | np.isnan(y)) | (name != "betaln")
    assert_allclose(evaluate(f"{name}(x, y)")[is_compared], getattr(special, name)(x, y)[is_compared], 1e-11, 1e-12)


def test_types():
    for dtype, wanted in ("?", "f8"), ("i1", "f8"), ("i8", "f8"), ("f2", "f2"), ("f4", "f4"):
        assert evaluate("gammaln(x)", x=np.ones(3, dtype)).dtype == wanted
    assert evaluate("x - gammaln(k + 1)", x=np.ones(3, "f4"), k=4).dtype == "f4"
    with pytest.raises(mapfuse.Error, match="complex"):
        evaluate("gamma(x)", x=np.ones(3, complex))


def test_a_text_may_still_give_those_names_to_its_own_functions_and_values():
    text = "logit = lambda gamma: gamma + j0; logit(1), scipy.special.logit(0.5)"
    assert evaluate(text, j0=2) == (3, 0)


@pytest.mark.parametrize(("dtype", "factorials"), [("f4", 14), ("f8", 23)])
def test_values_that_people_know_by_heart(dtype, factorials):
    n = np.arange(-22, 23).astype(dtype)
    tens = np.array([f"1e{k:.0f}" for k in n], dtype)
    assert_array_equal(evaluate("10.0**n"), tens, strict=True)
    assert_array_equal(evaluate("x**n", x=np.full(45, 10, dtype), n=n), tens)
    assert_array_equal([evaluate(f"x**{k}", x=np.full(1, 10, dtype))[0] for k in n], tens)
    assert_array_equal(np.array([evaluate("10.0**k", k=float(k)) for k in n], dtype), tens)
    whole = np.arange(1, factorials + 1, dtype=dtype)
    assert evaluate("gamma(n)", n=whole).tolist() == [math.factorial(k) for k in range(factorials)]
    text = "ndtr(x), erfcx(x), i0(x), i0e(x), j0(x), exprel(x), ndtri(x + 0.5), gammaln(x + 1), gammaln(x + 2)"
    assert [own.item() for own in evaluate(text, x=np.zeros(1, dtype))] == [0.5, 1, 1, 1, 1, 1, 0, 0, 0]


@pytest.mark.parametrize("name", ["logsumexp", "softmax", "log_softmax"])
@pytest.mark.parametrize("axis", [None, 0, -1, (0, 2)])
def test_along_axes(name, axis):
    x = np.random.default_rng(1).normal(size=(4, 5, 70)) * 300
    x[0, 0, :3] = -inf
    for own, tolerance in (x, 1e-13), (x.astype("f4"), 1e-4), (np.clip(x, 0, 255).astype("u1"), 1e-13):
        wanted = getattr(special, name)(own if own.dtype.kind == "f" else own.astype(float), axis=axis)
        assert_allclose(evaluate(f"{name}(x, axis={axis})", x=own), wanted, tolerance, tolerance, strict=True)


def test_logsumexp_at_its_edges():
    for x in [], [-inf], [inf, 1], [inf, inf], [nan, 1], [0, -40], [1000, 1000]:
        assert_allclose(evaluate("logsumexp(x)", {"x": np.array(x, float), "inf": 3}), special.logsumexp(x), rtol=1e-15)
    assert evaluate("logsumexp(x, 1, keepdims=True)", x=np.ones((2, 3))).shape == (2, 1)


def test_containers():
    x = np.random.default_rng(2).random((3, 4))
    labelled = xr.DataArray(x, dims=["a", "b"])
    xr.testing.assert_allclose(apply("softmax(x, dim='a')", x=labelled), labelled.copy(data=special.softmax(x, 0)))
    assert_allclose(apply("logsumexp(x, axis=1)", x=da.from_array(x, chunks=2)).compute(), special.logsumexp(x, 1))
    assert apply("softmax(x)", x=pa.array([1.0, None, 1.0])).to_pylist() == [0.5, None, 0.5]
    assert apply("gamma(x)", x=pd.Series([4, None], dtype="Int64")).tolist() == [6, pd.NA]
    assert_allclose(evaluate("softmax(x[x > 0.5])"), special.softmax(x[x > 0.5]))


def test_jit_fuses_scipys_ufuncs():
    def likelihood(k, rate):
        return (special.xlogy(k, rate) - rate - special.gammaln(k + 1) + special.digamma(rate)).sum()

    k, rate = np.arange(5000) % 9, np.linspace(0.5, 4, 5000)
    assert_allclose(mapfuse.jit(likelihood)(k, rate), likelihood(k, rate))
    assert "not fused" not in mapfuse.jit(likelihood).explain(k, rate)


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_the_bounds_of_sinc_angle_and_interp(dtype):
    rng = np.random.default_rng(3)
    x = np.concatenate([rng.uniform(-3, 3, 3000), np.exp(rng.uniform(-30, 30, 500))]).astype(dtype)
    y, eps = rng.permutation(x), np.finfo(dtype).eps
    with mp.workprec(150):
        sincs = zip(x.tolist(), evaluate("sinc(x)").tolist(), strict=True)
        assert max(abs(mp.sincpi(own) - found) for own, found in sincs) <= 2 * eps
        angles = zip(x.tolist(), y.tolist(), evaluate("angle(complex(x, y))"), strict=True)
        assert all(abs(mp.atan2(b, a) - float(found)) <= 2 * abs(np.spacing(found)) for a, b, found in angles)

    xp, fp = np.sort(rng.uniform(-3, 3, 40)), rng.normal(size=40) * 10.0 ** rng.integers(-3, 3, 40)
    x = x[(xp[0] < x) & (x < xp[-1])]
    for own, right, found in zip(x.tolist(), np.searchsorted(xp, x), evaluate("interp(x, xp, fp)"), strict=True):
        a, b, u, v = (Fraction(table[at]) for table in (xp, fp) for at in (right - 1, right))
        exact = u + (v - u) * (Fraction(own) - a) / (b - a)
        assert abs(Fraction(found) - exact) <= 12 * np.spacing(float(max(abs(u), abs(v))))
