"""Lookups, masks and assignments. A slice is NumPy's own view of an array that has been computed."""

import operator
from typing import Any

import numpy as np

from .._core import ArrayStandIn, Effect, Formula, StandIn, Unfused, in_numpy, is_pending, picked, unpicked
from .formulas import COPY, WHERE, cast

TAKE = Formula("take(_1, _2)", operator.getitem, 2)
# If a mask picks less than this share, NumPy's copy of those elements beats computing all of them.
LEAST_DENSITY = 1 / 16
BASIC_KEYS = frozenset([int, slice, type(None), type(Ellipsis)])


def look_up(array: Any, key: Any) -> Any:
    """`array[key]`, where the key is an array or holds one."""
    try:
        if _is_mask(key, array):
            return _pick(array, key)
        if type(key) is tuple or array.ndim > 1 or key.dtype.kind not in "iu":
            raise Unfused("only one index into one axis is fused, or a mask of the array's shape")
        return TAKE(array, key)
    except Unfused as refusal:
        reason = str(refusal)
    return in_numpy(operator.getitem, (array, key), None, Effect.READS, reason)


def set_item(array: Any, key: Any, value: Any) -> None:
    try:
        if _is_mask(key, array):
            return _set_under_mask(array, key, value)
        return _set_slice(array, key, value)
    except Unfused as refusal:
        reason = str(refusal)
    in_numpy(operator.setitem, (array, key, value), None, Effect.WRITES, reason)


def _is_mask(key: Any, array: Any) -> bool:
    return type(key) in (ArrayStandIn, np.ndarray) and key.dtype.kind == "b" and key.shape == array.shape


def _as_stand_in(mask: Any) -> Any:
    return mask if type(mask) is ArrayStandIn else COPY(mask)


def _pick(array: Any, mask: Any) -> Any:
    mask = _as_stand_in(mask)
    count = in_numpy(np.count_nonzero, (mask,))
    if count < LEAST_DENSITY * mask.size:
        raise Unfused("the mask picks few elements, so it is quicker to copy them")
    part = picked(array, mask, count)
    if part is None:
        raise Unfused("the array is short, or other code can write it or the mask")
    return part


def _set_under_mask(array: Any, mask: Any, value: Any) -> None:
    if type(value) is ArrayStandIn:
        whole = unpicked(COPY(value), _as_stand_in(mask))
        if whole is None:
            raise Unfused("the values aren't a formula of what the same mask has picked")
        value = cast(whole, array.dtype)
    elif type(value) is StandIn:
        value = cast(value, array.dtype)
    else:
        value = _as_element(value, array.dtype)
    WHERE(mask, value, array, out=array)


def _as_element(number: Any, dtype: np.dtype[Any]) -> Any:
    """The scalar that an assignment would store, where that is beyond doubt."""
    is_whole = type(number) in (int, bool)
    if is_whole and dtype.kind in "iu" and not np.iinfo(dtype).min <= number <= np.iinfo(dtype).max:
        raise Unfused("the number doesn't fit the array")
    if is_whole or (isinstance(number, float) and dtype.kind in "fc") or type(number) is dtype.type:
        return dtype.type(number)
    raise Unfused("the value is neither a plain number of the array's kind nor a formula")


def _set_slice(array: Any, key: Any, value: Any) -> None:
    if not BASIC_KEYS.issuperset(map(type, key if type(key) is tuple else [key])):
        raise Unfused("only an assignment to a slice is fused, or under a mask of the array's shape")
    if type(value) is not ArrayStandIn or not is_pending(value):
        raise Unfused("")
    target = array if key is Ellipsis or key == slice(None) else array[key]
    if type(target) is not ArrayStandIn or target.shape != value.shape:
        raise Unfused("")
    COPY(cast(value, array.dtype), out=target)
