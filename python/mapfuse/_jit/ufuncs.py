"""Ufuncs with `out=` and `where=`, and whatever else ends in an array that exists."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from .._core import ContainerStandIn, Effect, Formula, Unfused, in_numpy
from .formulas import COPY, NO_SUCH_FUNCTION, UFUNCS, WHERE, cast
from .spelling import call_in_table

# The function of the table that is each ufunc's `reduce`.
REDUCTIONS: dict[Any, str] = {
    np.add: "sum",
    np.multiply: "prod",
    np.maximum: "amax",
    np.minimum: "amin",
    np.logical_and: "all",
    np.logical_or: "any",
}


def call_ufunc(ufunc: np.ufunc, method: str, inputs: tuple[Any, ...], kwargs: dict[str, Any] | None) -> Any:
    kwargs = kwargs or {}
    if not kwargs and any(isinstance(operand, ContainerStandIn) for operand in inputs):
        return NotImplemented
    try:
        return _fused(ufunc, method, inputs, kwargs)
    except Unfused as refusal:
        reason = str(refusal)
    effect = Effect.WRITES if "out" in kwargs or method == "at" else Effect.READS
    return in_numpy(ufunc if method == "__call__" else getattr(ufunc, method), inputs, kwargs, effect, reason)


def _fused(ufunc: np.ufunc, method: str, inputs: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    if method == "reduce" and ufunc in REDUCTIONS:
        return call_in_table(ufunc.reduce, REDUCTIONS[ufunc], inputs, {"axis": 0} | kwargs)
    formula = UFUNCS[ufunc]
    if formula is not None and method == "accumulate":
        options = {name: value for name, value in kwargs.items() if value is not None}
        return call_in_table(ufunc.accumulate, f"{ufunc.__name__}.accumulate", inputs, options)
    if formula is None or method != "__call__":
        raise Unfused(NO_SUCH_FUNCTION)
    if "out" not in kwargs or not {"out", "where"}.issuperset(kwargs):
        raise Unfused("of a ufunc's keywords only `out` is fused, with or without `where`")
    return write(kwargs["out"][0], formula, inputs, kwargs.get("where", True))


def write(target: Any, formula: Formula, operands: Sequence[Any], mask: Any = True) -> Any:
    """Puts a formula's value into the target where the mask says, under the casting `same_kind`."""
    if not isinstance(target, np.ndarray):
        raise Unfused("the target is no array")
    if mask is True:
        try:
            return formula(*operands, out=target)
        except Unfused:
            pass  # The value may need a cast.
    elif getattr(mask, "dtype", None) != np.bool:
        raise Unfused("the mask is no array of bools")
    value = formula(*operands)
    if not np.can_cast(value.dtype, target.dtype, "same_kind"):
        raise Unfused("the target can't take the value's dtype")
    value = cast(value, target.dtype)
    return COPY(value, out=target) if mask is True else WHERE(mask, value, target, out=target)
