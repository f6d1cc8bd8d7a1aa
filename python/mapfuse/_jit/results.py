"""Real arrays for the stand-ins that outlive a call, in its result and in whatever else it could reach."""

from collections import deque
from types import CellType, FunctionType, MemberDescriptorType, ModuleType
from typing import Any

import numpy as np

from .._core import LIBRARIES, ArrayStandIn, StandIn, exposed
from .containers import Labelled, real_container

# A stand-in that lies deeper stays one, and still has the right value.
DEPTH = 16
LEAVES = frozenset([bool, int, float, complex, str, bytes, type(None), type, ModuleType, np.float64])

Seen = dict[int, tuple[Any, Any]]


def with_real_arrays(value: Any, seen: Seen, depth: int = DEPTH) -> Any:
    """The value itself with each stand-in within it replaced, or else a new tuple, or a stand-in's array."""
    kind = type(value)
    if kind is ArrayStandIn or kind is StandIn:
        return exposed(value)
    if kind is Labelled:
        return real_container(value)
    if kind is np.ndarray:
        return _unconverted(value)
    if kind in LEAVES or depth == 0:
        return value
    if id(value) in seen:
        return seen[id(value)][1]
    seen[id(value)] = value, value
    if issubclass(kind, tuple):
        items = [with_real_arrays(item, seen, depth - 1) for item in value]
        if any(new is not old for new, old in zip(items, value, strict=True)):
            seen[id(value)] = value, tuple.__new__(kind, items)
        return seen[id(value)][1]
    if issubclass(kind, dict | set) and StandIn in map(type, value):
        _replace_keys(value)
    if issubclass(kind, dict):
        _replace_items(value, list(dict.items(value)), dict.__setitem__, seen, depth)
    elif issubclass(kind, list | deque) and not LEAVES.issuperset(map(type, value)):
        _replace_items(value, list(enumerate(value)), kind.__setitem__, seen, depth)
    if kind is not dict and kind is not list:
        _replace_fields(value, seen, depth)
    return value


def _unconverted(array: Any) -> Any:
    """NumPy's own `asarray` makes a view of a stand-in's buffer, where it would have given the array itself."""
    if type(array.base) is not memoryview or type(array.base.obj) is not ArrayStandIn:
        return array
    real = exposed(array.base.obj)
    return real if real.__array_interface__ == array.__array_interface__ else array


def _replace_keys(holder: Any) -> None:
    keys = [exposed(key) if type(key) is StandIn else key for key in holder]
    entries = list(zip(keys, holder.values(), strict=True)) if isinstance(holder, dict) else keys
    holder.clear()
    holder.update(dict(entries) if isinstance(holder, dict) else entries)


def _replace_items(holder: Any, items: list[tuple[Any, Any]], set_item: Any, seen: Seen, depth: int) -> None:
    for key, old in items:
        new = with_real_arrays(old, seen, depth - 1)
        if new is not old:
            set_item(holder, key, new)


def _replace_fields(holder: Any, seen: Seen, depth: int) -> None:
    kind = type(holder)
    if kind is FunctionType:
        with_real_arrays(holder.__closure__, seen, depth)
        return
    if kind is CellType:
        slots = [vars(CellType)["cell_contents"]]
    elif issubclass(kind, type | ModuleType) or str(kind.__module__).partition(".")[0] in LIBRARIES:
        return
    else:
        with_real_arrays(getattr(holder, "__dict__", None), seen, depth)
        owners = [owner for owner in kind.__mro__ if "__slots__" in vars(owner)]
        slots = [slot for owner in owners for slot in vars(owner).values() if type(slot) is MemberDescriptorType]
    for slot in slots:
        try:
            fields = [(slot, slot.__get__(holder))]
        except (AttributeError, ValueError):  # It is empty.
            continue
        _replace_items(holder, fields, lambda holder, slot, new: slot.__set__(holder, new), seen, depth)
