"""The operators, the ufuncs and the casts as steps, and how NumPy judges a step."""

import operator
import sys
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from .._core import Formula, Unfused, function_names

TABLE = frozenset(function_names())
NO_SUCH_FUNCTION = "mapfuse has no such function"

# Each operator's name in the module `operator`, and its symbol.
BINARY = {
    "add": "+", "sub": "-", "mul": "*", "truediv": "/", "floordiv": "//", "mod": "%", "pow": "**",
    "and_": "&", "or_": "|", "xor": "^", "lshift": "<<", "rshift": ">>",
}  # fmt: skip
COMPARISONS = {"lt": "<", "le": "<=", "eq": "==", "ne": "!=", "gt": ">", "ge": ">="}
UNARY = {"neg": "-_1", "pos": "+_1", "abs": "abs(_1)", "invert": "~_1"}

OPERATORS = {
    name: Formula(f"_1 {symbol} _2", getattr(operator, name), 2, is_power=name == "pow")
    for name, symbol in (BINARY | COMPARISONS).items()
} | {name: Formula(text, getattr(operator, name), 1) for name, text in UNARY.items()}

COPY = Formula("_1", np.copy, 1)
WHERE = Formula("where(_1, _2, _3)", np.where, 3)


class _Ufuncs(dict[Any, Formula | None]):
    """The formula of each ufunc of NumPy's or SciPy's whose name is in the table."""

    def __missing__(self, ufunc: np.ufunc) -> Formula | None:
        name, homes = ufunc.__name__, [np, sys.modules.get("scipy.special")]
        if name not in TABLE or not any(getattr(home, name, None) is ufunc for home in homes):
            return None
        placeholders = ", ".join(f"_{number + 1}" for number in range(ufunc.nin))
        self[ufunc] = Formula(f"{name}({placeholders})", ufunc, ufunc.nin, is_power=ufunc is np.power)
        return self[ufunc]


UFUNCS = _Ufuncs()


def cast(value: Any, dtype: np.dtype[Any]) -> Any:
    """A stand-in or a scalar in `dtype`, as `astype(copy=False)` gives it."""
    return value if value.dtype == dtype else _cast_formula(value.dtype.kind, dtype)(value)


@cache
def _cast_formula(source_kind: str, dtype: np.dtype[Any]) -> Formula:
    if dtype.kind not in "biufc" or not dtype.isnative or (source_kind == "c" and dtype.kind not in "bc"):
        raise Unfused(f"only NumPy casts to {dtype} here")
    operand = "_1"
    if source_kind == "f" and dtype.kind in "iu":
        # What doesn't fit depends on the CPU in NumPy. As NaN it has no answer here, so NumPy is then asked.
        bounds = np.iinfo(dtype)
        operand = f"where((_1 > {bounds.min - 1.0}) & (_1 < {bounds.max + 1.0}), _1, nan)"
    return Formula(f"astype({operand}, '{dtype.name}')", lambda value: value.astype(dtype), 1)


def probe(real: Callable[..., Any], samples: list[Any]) -> tuple[np.dtype[Any], bool] | str:
    """The dtype that a call gives and whether it ignores its operands' order in memory, or why it can't be a step.

    A sample is a number, or a dtype and a rank.
    """

    def ones(dtype: np.dtype[Any], rank: int) -> Any:
        return np.ones([3 if axis >= rank - 4 else 1 for axis in range(rank)], dtype, order="F")[()]

    operands = [ones(*sample) if type(sample) is tuple else sample for sample in samples]
    try:
        with np.errstate(all="ignore"):
            result = getattr(real, "on_samples", real)(*operands)
    except Exception as error:
        return f"NumPy raises {type(error).__name__} for such operands"
    if isinstance(result, np.generic):
        return result.dtype, False
    if type(result) is not np.ndarray or result.ndim == 0:
        return "NumPy gives neither an array with axes nor a scalar"
    if any(result is operand or np.may_share_memory(result, operand) for operand in operands):
        return ""
    return result.dtype, not result.flags.f_contiguous
