"""Every function and operator of numexpr on every dtype: the drop-in agrees, or the manual's table says how not."""

from itertools import product
from pathlib import Path

import mapfuse
import mapfuse.numexpr as ours
import numexpr as theirs
import numpy as np
import pytest
from numexpr.expressions import functions

MANUAL = (Path(__file__).parents[2] / "docs/python.md").read_text()
DTYPES = "? i1 u1 i2 u2 i4 u4 i8 u8 f2 f4 f8 c8 c16".split()
CONSTANTS = ["0", "3", "(-2)", "(2**32)", "True", "0.5", "2.0", "(-1.0)", "7.3", "2j"]
OF_TWO = "fmod arctan2 hypot nextafter copysign maximum minimum complex".split()
OF_ONE = [name for name in functions if name not in (*OF_TWO, "where", "contains")]
UNARY = [
    *(name + "({})" for name in OF_ONE),
    "{}",
    "-{}",
    "+{}",
    "~{}",
    "{}.real",
    "{}.imag",
    "sum({}, 0)",
    "max({}, 0)",
]
BINARY = [
    *(name + "({}, {})" for name in OF_TWO),
    *("{} " + symbol + " {}" for symbol in "+ - * / // % ** << >> & | ^ < <= == != > >=".split()),
    "where(m, {}, {})",
]
WIDENED = ("hypot", "nextafter", "copysign", "maximum", "minimum", "round", "trunc", "sign(")


def samples(operand):
    if operand in CONSTANTS:
        return eval(operand)
    if operand == "?":
        return np.array([False, True])
    if operand[0] == "c":
        return np.array([1, -1, 1j, 0.5 - 2j, -2.5 + 0.25j, 3 + 7.5j], operand)
    if operand[0] == "f":
        return np.array([np.nan, 0, -0.0, 1, -1, 0.5, -2.5, 3, 7.3, 100, np.inf, -np.inf], operand)
    limits = np.iinfo(operand)
    # The drop-in refuses a uint64 that numexpr would wrap.
    return np.array(
        [0, 1, 2, 3, 7, 100, min(limits.max, 2**63 - 1), *([-1, -7, limits.min + 1] if limits.min else [])], operand
    )


def cases():
    yield from product(UNARY, product(DTYPES))
    yield from product(BINARY, [*product(DTYPES, DTYPES + CONSTANTS), *product(CONSTANTS, DTYPES)])


def row_for_dtype(form, operands, found, expected):
    """The first cell of the table's row that allows this difference."""
    change = f"{expected} to {found}"
    has_float_literal = any("." in operand for operand in operands)
    if "real" in form or "imag" in form or "conj" in form:
        return "`real`, `imag`, `conj`"
    if change == "float64 to float32" and has_float_literal:
        return "`float32` with a float literal"
    if change == "float64 to float32" and form.startswith(WIDENED):
        return "`hypot`, `nextafter`, `copysign`, `maximum`, `minimum`, `round`, `trunc` and `sign` of `float32`"
    if change == "int32 to int64" and (form.startswith(("sum", "prod")) or "?" in operands):
        return "`sum` and `prod` of `int32`; bools with integer literals"
    if "**" in form and operands[1] in CONSTANTS and expected.kind in "bi":
        return "An integer or a bool to a constant power"
    if {"?", "True"} & set(operands) and (form.startswith((*OF_ONE, *OF_TWO)) or "**" in form):
        return "Functions and powers of bools"
    return None


def row_for_value(form, dtype):
    if dtype.kind == "c" and (form.startswith("arc") or "/" in form or "**" in form):
        return "Complex `/`, `**` and inverse functions"
    if "//" in form or "%" in form:
        return "`//` and `%`"
    if "**" in form:
        return "The value of `**`"
    if form.startswith(("min(", "max(")):
        return "`min` and `max` of `int64`"
    return None


def numpys(form, operands, dtype):
    """NumPy's answer in `dtype`. It refuses a negative integer exponent, for which the true value is truncated."""
    arrays = map(np.asarray, (operands[0], operands[-1]))
    a, b = (array.astype("i8" if array.dtype == "u8" else array.dtype).astype(dtype) for array in arrays)
    if "**" in form and dtype.kind == "i":
        return np.where((b < 0) & (abs(a) != 1), 0, a ** np.where(b < 0, b & 1, b))
    return eval(form.format("a", "b"), vars(np) | {"a": a, "b": b})


def magnification(form, values, dtype):
    """A complex power's bound grows with `w log z`, as the error of every library's does."""
    if "**" not in form or dtype.kind != "c":
        return 1
    return 1 + np.nan_to_num(abs(values[1] * np.log(np.asarray(values[0], "c16"))), posinf=0)


def are_close(found, expected, magnified=1):
    if not {"f", "c"} & {found.dtype.kind, expected.dtype.kind}:
        return found == expected
    precision = max(np.finfo(array.dtype).eps for array in (found, expected) if array.dtype.kind in "fc")
    return np.isclose(found, expected, rtol=4 * precision * magnified, atol=0, equal_nan=True)


def differences(form, operands):
    """The rows of the table that a case needs, with None for a difference that no row allows."""
    values = [samples(operand) for operand in operands]
    if operands[0] in DTYPES:
        values[0] = values[0][:, None]
    text = form.format(
        *(operand if operand in CONSTANTS else name for name, operand in zip("ab", operands, strict=False))
    )
    names = dict(zip("ab", values, strict=False), m=np.array([True, False])[:, None, None])
    try:
        expected = theirs.evaluate(text, names)
    except (NotImplementedError, TypeError, ValueError, ZeroDivisionError, SystemError):
        # numexpr refuses it, or trips over its own constant.
        return
    try:
        found = ours.evaluate(text, names)
    except mapfuse.Error:
        is_listed = (form, operands[0]) in [("sign({})", "?"), ("{} ** {}", "?")]
        yield "Functions and powers of bools" if is_listed else None
        return
    assert found.shape == expected.shape, text
    if found.dtype != expected.dtype:
        yield row_for_dtype(form, operands, found.dtype, expected.dtype)
    agree = are_close(found, expected)
    if not agree.all() and found.dtype == bool and "7.3" in operands and "f4" in operands:
        yield "`float32` with a float literal" if (found == numpys(form, values, np.dtype("f4"))).all() else None
    elif not agree.all():
        wanted = np.asarray(numpys(form, values, found.dtype))
        is_numpys = (agree | are_close(found, wanted, magnification(form, values, found.dtype))).all()
        # Another dtype, which the table has allowed, may round or wrap otherwise.
        if not is_numpys or found.dtype == expected.dtype:
            yield row_for_value(form, found.dtype) if is_numpys else None


def test_every_difference_is_in_the_table():
    rows = {}
    with np.errstate(all="ignore"):
        for case in cases():
            for row in differences(*case):
                rows.setdefault(row, []).append(case)
    assert rows.pop(None, []) == []
    assert len(rows) == 10
    assert [row for row in rows if f"\n| {row} |" not in MANUAL] == []


def test_a_complex_part_is_refused():
    with pytest.raises(mapfuse.Error, match="doesn't take complex numbers"):
        ours.evaluate("complex(z, 1)", {"z": np.array([1j])})
