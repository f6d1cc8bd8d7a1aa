"""`iterate` in a text, and `iterate` and `scan` with Python functions, beside plain loops."""

import dask.array as da
import mapfuse
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import xarray as xr
from mapfuse import apply, evaluate
from numpy.testing import assert_allclose, assert_array_equal
from scipy import special

ROOT = "iterate(x, lambda u: (u + x/u) / 2, steps=40, until=lambda u: abs(u*u - x) <= 1e-15*x)"


def looped(state, step, steps, until):
    """One element's last state."""
    for _ in range(steps):
        if until(*state):
            break
        state = step(*state)
    return state


def grid():
    return np.add.outer(np.linspace(-1.2j, 1.2j, 40), np.linspace(-2, 0.6, 50))


def escapes(c):
    return looped((c, 0), lambda z, n: (z * z + c, n + 1), 20, lambda z, n: abs(z) > 2)[1]


def test_an_elements_bits_are_its_own():
    x = np.random.default_rng(0).uniform(0, 1e9, 500)
    x[::7] = np.resize([0, -1, np.inf, np.nan, 1e-320], x[::7].size)
    text = "iterate(x, lambda u: log(u) + sin(u), steps=6, until=lambda u: u < 1)"
    assert_array_equal(evaluate(text), [evaluate(text, x=own[None])[0] for own in x])


def test_a_new_count_of_steps_is_obeyed():
    program = mapfuse.compile("iterate(x, lambda u: 2*u, n)")
    double = program.as_function("x", "n")
    for n in 3, 3, 0, 5, 3:
        assert program(x=np.ones(2), n=n).tolist() == double(np.ones(2), n).tolist() == [2**n] * 2


def test_the_state_may_be_of_any_kind():
    days = np.array(["2026-12-25", "2026-12-26", "2026-12-28"], "M8[D]")
    text = "iterate(days, lambda day: day + timedelta64(1, 'D'), 7, lambda day: dayofweek(day) < 5)"
    assert_array_equal(evaluate(text), np.busday_offset(days, 0, roll="forward"), strict=True)
    parents = np.array([0, 0, 1, 3, 3, 4])
    assert evaluate("iterate(arange(6), lambda node: parents[node], 6)", parents=parents).tolist() == [0, 0, 0, 3, 3, 3]
    assert evaluate("iterate(x, lambda u: u + 0.5, 2)", x=np.ones(1, "f4")).dtype == "f4"
    assert evaluate("iterate(0, lambda u: u + x, 2)", x=np.ones(1, "f4")).dtype == "f4"
    assert evaluate("iterate(x, lambda u: u / 2, 0)", x=np.ones(1, "i4")).dtype == "f8"


def test_a_step_that_is_not_taken_has_no_fault():
    x = np.array([8, 0, 3])
    with np.errstate(all="raise"):
        assert evaluate("iterate(x, lambda u: 4 // u, 5, lambda u: u == 0)", x=x).tolist() == [0, 0, 1]
        with pytest.raises(FloatingPointError):
            evaluate("iterate(x, lambda u: 4 // u, 5)")


def test_containers():
    values = [4.0, None, 9.0, 16.0]
    assert apply(ROOT, x=pa.chunked_array([values[:1], values[1:]])).to_pylist() == [2, None, 3, 4]
    assert apply(ROOT, x=pl.Series(values)).to_list() == [2, None, 3, 4]
    pd.testing.assert_series_equal(apply(ROOT, x=pd.Series([4.0, 9], ["a", "b"])), pd.Series([2.0, 3], ["a", "b"]))
    assert apply(ROOT, x=da.from_array(np.array([4.0, 9, 16]), chunks=2)).compute().tolist() == [2, 3, 4]
    a, b = xr.DataArray([1, 2], dims="a"), xr.DataArray([10, 20, 30], dims="b")
    xr.testing.assert_equal(apply("iterate(a, lambda u: u + b, 2)", a=a, b=b), a + 2 * b)
    assert evaluate(f"{ROOT}[1:]", x=np.array([4.0, 9, 16])).tolist() == [3, 4]


@pytest.mark.parametrize("length", [1, 100_000])
def test_ctrl_c_ends_an_endless_run(length, interrupt_soon):
    with pytest.raises(KeyboardInterrupt):
        interrupt_soon()
        evaluate("iterate(x, lambda u: 1 - u, 10**15)", x=np.ones(length))


def mandelbrot(c):
    return mapfuse.iterate((c, 0), lambda z, n: (z * z + c, n + 1), steps=20, until=lambda z, n: abs(z) > 2)[1] * 2


def kepler(m, e):
    def miss(u):
        return u - e * np.sin(u) - m

    def newton(u):
        u -= miss(u) / (1 - e * np.cos(u))
        return u

    e = e * 0.7
    return mapfuse.iterate(m + 0.0, newton, 20, lambda u: np.abs(miss(u)) < 1e-12)


def smoothed(x, share=0.3):
    return mapfuse.scan(x * 2, lambda mean, v: np.where(v > mean, mean + share * (v - mean), v), axis=0) + 1


@pytest.mark.parametrize("wrap", [lambda function: function, mapfuse.jit], ids=["plain", "jit"])
def test_python_functions_as_steps(wrap):
    assert_array_equal(wrap(mandelbrot)(grid()), 2 * np.vectorize(escapes)(grid()), strict=True)
    m, e = np.random.default_rng(1).random((2, 3000))
    anomaly = wrap(kepler)(m, e)
    assert_allclose(anomaly - 0.7 * e * np.sin(anomaly), m, atol=1e-12)
    wanted = [2 * m[0]]
    for v in 2 * m[1:]:
        wanted.append(wanted[-1] + 0.3 * (v - wanted[-1]) if v > wanted[-1] else v)
    assert_array_equal(wrap(smoothed)(m), np.array(wanted) + 1)


def test_jit_fuses_them_with_the_work_around():
    m = np.linspace(0, 1, 3000)
    for function, args in (mandelbrot, [grid()]), (kepler, [m, m]), (smoothed, [m]):
        report = mapfuse.jit(function).explain(*args)
        assert [line.split(":")[0].split()[0] for line in report.splitlines() if "fused" in line] == ["fused"], report


def test_a_step_that_has_no_text_runs_in_numpy():
    x = np.array([1.0, 2, 9])
    bounded = mapfuse.iterate(x, lambda u: special.jv(2, u), 2, until=lambda u: u > 5)
    assert_array_equal(bounded, np.where(x > 5, x, special.jv(2, special.jv(2, x))))
    low, count = mapfuse.scan(x, lambda low, n, v: (v, n + 1) if v < low else (low, n), initial=(2.5, 0))
    assert (low.tolist(), count.tolist()) == ([1, 1, 1], [1, 1, 1])
    with pytest.raises(ZeroDivisionError):
        mapfuse.iterate(x, lambda u: 1 / 0, 2)


def test_a_number_that_a_step_reads_is_never_stale():
    for rate in 0.1, 0.7, 2, -0.0:
        assert mapfuse.iterate(np.ones(1), lambda u, rate=rate: u * rate, 1).tobytes() == np.float64(rate).tobytes()
