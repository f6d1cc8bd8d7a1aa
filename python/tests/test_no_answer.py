"""Steps with no answer, and the other places where a plausible number would be wrong."""

import datetime as dt
import random
import warnings

import dask.array as da
import mapfuse
import mapfuse.numexpr
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from mapfuse import apply, evaluate
from numpy.testing import assert_array_equal

N = np.array([7, 0, -2])
X = np.array([1.5, np.nan, 3.0])


def warned(text, **names):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        evaluate(text, {"n": N, "x": X} | names)
    assert all(warning.category is RuntimeWarning and warning.filename == __file__ for warning in caught)
    return [str(warning.message).split()[0] for warning in caught]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("5 // n", ["divide"]),
        ("fmod(5, n) * 0", ["divide"]),
        ("sum(5 % n)", ["divide"]),
        ("reciprocal(n)", ["divide"]),
        ("n // (size(n) - 3)", ["divide"]),
        ("u8(x), i64(x + 0j) // n", ["divide", "invalid"]),
        ("sum(x, dtype=int)", ["invalid"]),
        ("timedelta64(5, 's') // timedelta64(n, 's')", ["divide"]),
        ("timedelta64(x, 's') // timedelta64(1, 's')", ["invalid"]),
        ("where(n >= 0, 5 // n, 1)", ["divide"]),
        ("(5 // n)[1:]", ["divide"]),
        ("(5 // n)[n * 0 + 1]", ["divide"]),
        ("where(n != 0, 5 // n, 1), (n != 0) & (5 % n == 0), (n == 0) | (5 % n == 0)", []),
        ("sum(5 // n, where=n != 0), reduce(5 // n, lambda a, b: a | b, where=n != 0)", []),
        ("(5 // n)[::2], (5 // n)[n * 0], where(False, 5 // n, 1), where(n[0] > 9, sum(5 // n), 0)", []),
        ("unused = 5 // n; zeros_like(i8(x))", []),
        ("u8(nan_to_num(x) * 1000), 5 / n, x // 0", []),
    ],
)
def test_a_made_up_zero_is_reported_if_it_reaches_a_result(text, expected):
    assert warned(text) == expected


def test_warnings_follow_errstate():
    calls = []
    with np.errstate(divide="raise", invalid="call", call=lambda kind, _: calls.append(kind)):
        with pytest.raises(FloatingPointError, match="divide by zero"):
            evaluate("5 // N")
        evaluate("i32(X)")
    with np.errstate(all="ignore"):
        assert warned("i32(x) // n") == []
    assert calls == ["invalid value"]


@pytest.mark.filterwarnings("error")
def test_a_null_hides_a_step_with_no_answer():
    hidden = np.ma.array([2, -1, 9], mask=[0, 1, 1])
    assert apply("10**k + t[k] + sum(3**k)", k=hidden, t=np.arange(3)).tolist() == [111, None, None]
    assert apply("i32(x)", x=np.ma.masked_invalid(X)).tolist() == [1, None, 3]
    far = np.ma.array(np.array(["2020-01-01", "9999-12-31"], "M8[D]"), mask=[0, 1])
    assert apply("far.astype('datetime64[ns]')", far=far).mask.tolist() == [False, True]


@pytest.mark.parametrize("text", ["10**n", "10**n * 0", "n**k", "where(n < 1, 10**n, 0)", "sum(n**n)", "t[n]", "t[5]"])
def test_an_error_leaves_out_untouched(text):
    names, out = {"n": N, "k": -1, "t": np.arange(3)}, np.full(3, 99)
    for target in (None, out):
        with pytest.raises(mapfuse.Error, match=r"negative power|out of range"):
            evaluate(text, names, out=target)
    assert out.tolist() == [99] * 3


def test_a_where_guards_an_error():
    for out in (None, np.empty(3, int)):
        assert evaluate("where(N >= 0, 2**N, -1)", out=out).tolist() == [128, 1, -1]
        assert evaluate("where(N < 3, t[N], -1)", t=np.arange(3), out=out).tolist() == [-1, 0, 1]
    assert evaluate("Pow(2, N)").tolist() == mapfuse.numexpr.evaluate("2**N").tolist() == [128, 1, 0]


# Times, beside Python's integers.

NAT, MOST = -(2**63), 2**63 - 1
UNITS = ["Y", "M", "W", "D", "h", "m", "s", "ms", "us", "ns", "ps", "fs", "as"]
SECONDS = {"Y": 31_556_952, "M": 2_629_746, "W": 604_800, "D": 86_400, "h": 3600, "m": 60}
LENGTH = {unit: SECONDS[unit] * 10**18 for unit in SECONDS} | {
    unit: 1000 ** (6 - k) for k, unit in enumerate(UNITS[6:])
}
EPOCH, ERA = dt.date(1970, 1, 1), 146_097


def instant(kind, ticks, unit):
    """In attoseconds."""
    if kind == "m" or unit not in "YM":
        return ticks * LENGTH[unit]
    eras, month = divmod(ticks * (12 if unit == "Y" else 1), 4800)
    return (eras * ERA + (dt.date(1970 + month // 12, month % 12 + 1, 1) - EPOCH).days) * LENGTH["D"]


def tick(kind, attoseconds, unit):
    if kind == "m" or unit not in "YM":
        return attoseconds // LENGTH[unit]
    eras, days = divmod(attoseconds // LENGTH["D"], ERA)
    day = EPOCH + dt.timedelta(days)
    return (eras * 4800 + (day.year - 1970) * 12 + day.month - 1) // (12 if unit == "Y" else 1)


def around(*centres):
    return sorted({centre + step for centre in centres for step in range(-2, 3) if abs(centre + step) <= MOST})


def times(kind, ticks, unit):
    return np.array(ticks, "i8").view(f"{kind}8[{unit}]")


def assert_exact_or_refused(text, names, exact):
    """Each element of `exact` is the right count of ticks, or None for NaT."""
    fits = np.array([value is None or abs(value) <= MOST for value in exact])
    guarded = evaluate(f"value = {text}; where(fits, value, zeros_like(value))", names, fits=fits)
    assert guarded.view("i8")[fits].tolist() == [
        NAT if v is None else v for v, ok in zip(exact, fits, strict=True) if ok
    ]
    for index in np.flatnonzero(~fits)[:: 1 + len(exact) // 40]:
        with pytest.raises(mapfuse.Error, match="overflows"):
            evaluate(text, {name: np.repeat(value[index], 2) for name, value in names.items()})


PAIRS = [(a, b) for a in UNITS for b in UNITS if a != b and 10**-18 < LENGTH[a] / LENGTH[b] < 10**18]


@pytest.mark.parametrize("kind", "Mm")
def test_changes_of_unit_near_the_ends(kind):
    for own, other in PAIRS:
        ends = [tick(kind, instant(kind, end, other), own) for end in (-MOST, MOST)]
        ticks = around(0, 59, -MOST, MOST, *ends)
        exact = [tick(kind, instant(kind, count, own), other) for count in ticks]
        assert_exact_or_refused(f"t.astype('{kind}8[{other}]')", {"t": times(kind, [*ticks, NAT], own)}, [*exact, None])


@pytest.mark.parametrize("kind", "Mm")
def test_comparisons_across_units_are_exact(kind):
    for coarse, fine in PAIRS:
        if LENGTH[coarse] < LENGTH[fine] or (kind == "m" and coarse in "YM" and fine not in "YM"):
            continue
        ends = [tick(kind, instant(kind, end, fine), coarse) for end in (-MOST, MOST)]
        xs = around(0, -MOST, MOST, *ends)
        ys = around(-MOST, MOST, *(tick(kind, instant(kind, x, coarse), fine) for x in (1, *ends)))
        x, y = times(kind, [*xs, NAT], coarse)[:, None], times(kind, [*ys, NAT], fine)
        less, equal, differs, at_least = evaluate("x < y, y == x, x != y, y <= x", x=x, y=y)
        gaps = np.array([[instant(kind, a, coarse) - instant(kind, b, fine) for b in ys] for a in xs], object)
        for found, expected in [(less, gaps < 0), (equal, gaps == 0), (~differs, gaps == 0), (at_least, gaps >= 0)]:
            assert_array_equal(found, np.pad(expected, (0, 1)), f"{coarse} {fine}")


def test_an_extreme_needs_only_its_own_side_to_fit():
    at, end = np.array(["2024-05-01", "NaT"], "M8[ns]"), np.datetime64("9999-12-31")
    assert_array_equal(evaluate("minimum(at, end)", at=at, end=end), at)
    assert evaluate("at < '9999-12-31'").tolist() == [True, False]
    for text in ("maximum(at, end)", "fmin(end, at)"):
        with pytest.raises(mapfuse.Error, match=r"`(maximum|fmin)` overflows.*datetime64\[ns\]"):
            evaluate(text)


def test_arithmetic_near_the_ends():
    ticks = around(0, 2**31, -(2**32), 2**62, -(2**62), MOST // 3, -MOST, MOST)
    xs, ys = (axis.ravel().tolist() for axis in np.meshgrid(ticks, [*ticks, NAT]))
    names = {"x": times("m", xs, "s"), "y": times("m", ys, "s"), "day": times("M", xs, "s"), "n": np.array(xs)}
    for text, exact in [
        ("day + y", lambda x, y: x + y),
        ("x - y", lambda x, y: x - y),
        ("y * n", lambda x, y: y * x),
        ("y * -3", lambda x, y: y * -3),
        ("y * 2.0", lambda x, y: int(y * 2.0)),
        ("y / 1e-300", lambda x, y: y * 10**300),
    ]:
        assert_exact_or_refused(text, names, [None if y == NAT else exact(x, y) for x, y in zip(xs, ys, strict=True)])
    for text in ("timedelta64(u64(n), 's')", "timedelta64(n * 4.0, 's')"):
        with pytest.raises(mapfuse.Error, match="overflows"):
            evaluate(text, names)


@pytest.mark.parametrize("seed", range(40))
def test_sums_and_means_of_durations(seed):
    draw = random.Random(seed)
    ends = draw.choice([[MOST], [-MOST], [MOST, -MOST], [2**55, 0], [-7, 3]])
    ticks = [
        end - draw.randrange(3) * (1 if end > 0 else -1) for end in draw.choices(ends, k=draw.choice([1, 2, 7, 300]))
    ]
    total, x = sum(ticks), times("m", [NAT, *ticks], "ns")
    mean = abs(total) // len(ticks) * (1 if total > 0 else -1)
    for waits in (x, da.from_array(x, 100)):
        assert (
            np.asarray(evaluate("nanmean(waits)", waits=waits)).view("i8")
            == np.asarray(evaluate("mean(waits[1:])")).view("i8")
            == mean
        )
        assert np.isnat(np.asarray(evaluate("sum(waits)")))
        if abs(total) <= MOST:
            assert np.asarray(evaluate("nansum(waits)")).view("i8") == total
        else:
            with pytest.raises(mapfuse.Error, match="`sum` overflows"):
                np.asarray(evaluate("nansum(waits)"))


def test_positions_skip_nat():
    x = times("M", [[NAT, 5, 1], [NAT, NAT, NAT]], "D")
    assert evaluate("nanargmin(x[0]), nanargmax(x[0]), argmax(x[0])", x=x) == (2, 1, 0)
    with pytest.raises(mapfuse.Error, match="only NaNs or NaTs"):
        evaluate("nanargmin(x, axis=1)")


def test_pythons_longest_durations():
    wait = pd.Series(np.array([5], "m8[s]"))
    assert apply("wait < most", wait=wait, most=dt.timedelta(days=999_999_999)).all()
    with pytest.raises(mapfuse.Error, match="`most` overflows"):
        apply("wait < most", wait=wait, most=dt.timedelta.max)


def test_nat_is_null_in_every_arrow_result():
    names = {"day": pa.array([None, None], pa.date32()), "other": np.array(["NaT", "2020-01-01"], "M8[D]")}
    assert apply("coalesce(day, other)", names).to_pylist() == [None, dt.date(2020, 1, 1)]
    with pytest.raises(mapfuse.Error, match="32 bits"):
        apply("coalesce(day, other + timedelta64(2**40, 'D'))", names)


# Numbers


@pytest.mark.parametrize("value", [True, 3, 2.5, 2j])
def test_a_call_with_the_prefix_has_numpys_type(value):
    unary = "sqrt exp abs square sign floor rint round isnan invert bitwise_count reciprocal conj sum nan_to_num angle"
    binary = "add multiply divide power maximum floor_divide hypot less logical_and left_shift heaviside isclose"
    texts = [f"np.{name}(k)" for name in unary.split()] + [f"np.{name}(k, k)" for name in binary.split()]
    names = {"k": value, "tiny": np.uint8([200])}
    for text in [*texts, "np.where(k, k, k)", "np.clip(k, k, k)", "np.real(k)", "np.size(k)"]:
        try:
            expected = eval(f"tiny * {text}", {"np": np}, names)
        except TypeError:
            continue
        np.testing.assert_allclose(evaluate(f"tiny * {text}", names), expected, 1e-3, strict=True, err_msg=text)


def test_the_prefix_survives_in_functions_bounds_and_blocks():
    pixels, k = np.uint8([200, 1, 2]), 1
    assert evaluate("f = lambda v: np.maximum(v, 2); pixels[:np.abs(k)] * f(k)").tolist() == [400]
    assert evaluate("pixels * np.maximum(k, 2)", pixels=da.from_array(pixels, 2)).compute().tolist() == [400, 2, 4]
    assert evaluate("pixels * maximum(k, 2)", {"pixels": pixels, "k": k}).dtype == "u1"


@pytest.mark.parametrize("key", [-1, 0, 2**61 + 1, 2**63, 2**64 - 1, 2**64])
def test_integers_meet_tables_of_u64_exactly(key):
    table = [0, 2**61, 2**61 + 1, 2**61 + 2, 2**63, 2**64 - 1]
    found = evaluate(
        "searchsorted(ids, key), digitize(key, ids), isin(key, ids), any(isin(ids, key))", ids=np.uint64(table)
    )
    assert found == (sum(v < key for v in table), sum(v <= key for v in table), key in table, key in table)


def test_signed_and_unsigned_keys_meet_exactly():
    signed, unsigned = np.int64([-1, 2**61, 2**61 + 1]), np.uint64([2**61 + 1, 2**63])
    assert evaluate("searchsorted(signed, unsigned)", {"signed": signed, "unsigned": unsigned}).tolist() == [2, 3]
    assert evaluate("searchsorted(unsigned, signed, side='right')").tolist() == [0, 0, 1]
    assert evaluate("isin(unsigned, [1, 2**63])").tolist() == [False, True]


class Metres(np.ndarray):
    unit = "m"


@pytest.mark.parametrize(
    ("a", "cause"),
    [(np.uint64([2**63]), "uint64"), (np.ma.masked_equal([1, 9], 9), "masked"), (np.ones(2).view(Metres), "unit")],
)
def test_the_drop_in_refuses_what_numexpr_gets_wrong(a, cause):
    with pytest.raises(mapfuse.Error, match=cause):
        mapfuse.numexpr.evaluate("a > 5")


@pytest.mark.filterwarnings("error")
def test_the_drop_in_is_silent_where_numexpr_is_right():
    names = {"a": np.uint64([2**63 - 1, 0]), "b": np.ma.array([1, 0])}
    assert mapfuse.numexpr.evaluate("a % b", names).tolist() == [0, 0]
