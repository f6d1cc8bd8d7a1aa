"""Values that belong to no library of containers. One that carries more than its numbers is refused."""

import datetime
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from ._columns import is_masked
from ._errors import DTypeError, Error
from ._loaded import is_instance, is_lazy, type_name
from ._time import time_scalar

NUMBERS = frozenset([bool, int, float, complex])
ARITHMETIC = ["__array_ufunc__", "__add__", "__sub__", "__mul__", "__truediv__", "__pow__"]
# A subclass of one of these may add anything but arithmetic. Each comes before its own bases.
BASES: list[type] = [np.ma.MaskedArray, np.ndarray, *np.sctypeDict.values(), int, float, complex]


def plain(name: str, value: Any) -> Any:
    """The value as a number, an array, a masked array, a Dask array, a `Column`, or None if it is a missing scalar.

    There is no copy where it has its own memory.
    """
    if value is None or type(value) in NUMBERS or type(value) is np.ndarray:
        return value
    if value is np.ma.masked or is_instance(value, "pandas.api.typing", "NAType", "NaTType"):
        return None
    if isinstance(value, datetime.date | datetime.timedelta):
        return time_scalar(name, value)
    if is_lazy(value):
        plain(name, value._meta)
        return value
    if hasattr(value, "__dask_graph__") and value.__dask_graph__() is not None:
        raise Error(f"`{name}` is a lazy {type_name(value)}; pass a Dask array")
    refuse_unit(name, value)
    if _has_own_arithmetic(type(value)):  # type: ignore[arg-type]
        raise DTypeError(
            f"`{name}` is a {type_name(value)}, whose own arithmetic would be lost; "
            "if NumPy's is right for its numbers, pass those in a plain array"
        )
    if isinstance(value, list | tuple):
        _check_items(name, value)
    return as_array(name, value)


def as_array(name: str, value: Any) -> Any:
    """A plain array or a masked one."""
    try:
        array = np.asanyarray(value)
    except Exception as cause:
        raise DTypeError(f"`{name}` is a {type_name(value)} that can't be made an array: {cause}") from cause
    if array is not value and type(array) is not np.ndarray:
        return plain(name, array)
    if array.dtype.kind not in "biufcMm" and array.dtype.name != "bfloat16":
        takes = "mapfuse takes only bools, numbers, dates and durations"
        raise DTypeError(
            f"`{name}` has dtype {getattr(value, 'dtype', array.dtype)}, as a {type_name(value)}, and {takes}"
        )
    if is_masked(array):
        return array
    mask = getattr(value, "mask", None)
    if isinstance(mask, np.ndarray | bool | np.bool) and np.any(mask):
        raise Error(f"`{name}` is a {type_name(value)} whose mask would be lost; pass it as a masked array")
    return np.asarray(array)


def refuse_unit(name: str, value: Any) -> None:
    """The bare numbers of astropy's, pint's and unyt's arrays would give wrong sums."""
    # A frame or a DataArray answers for its columns and its `attrs` too, and those are no units.
    is_own = isinstance(value, np.ndarray) and not value.dtype.names
    units = [getattr(value, word, None) for word in ("unit", "units") if is_own or hasattr(type(value), word)]
    units = [unit for unit in units if unit is not None]
    # That of pandas' times is their resolution.
    if units and not type_name(value).startswith("pandas."):
        raise DTypeError(
            f"`{name}` is a {type_name(value)} in `{units[0]}`, and its unit would be lost; "
            "convert it to the unit that the formula needs, and pass its bare numbers"
        )


@lru_cache(maxsize=256)
def _has_own_arithmetic(kind: type) -> bool:
    base = next((base for base in BASES if issubclass(kind, base)), object)
    if base is object and (issubclass(kind, Sequence) or hasattr(kind, "__array_namespace__")):
        # A sequence's `+` joins, and the standard for arrays says what the others' operators do.
        return hasattr(kind, "__array_ufunc__") and not issubclass(kind, np.generic)
    return any(
        getattr(kind, method, NotImplemented) is not getattr(base, method, NotImplemented) for method in ARITHMETIC
    )


def _check_items(name: str, items: Sequence[Any]) -> None:
    """NumPy would drop the units, the masks and the labels of a list's items."""
    pending = [items]
    seen = set()
    while pending:
        items = pending.pop()
        if id(items) in seen or NUMBERS.issuperset(map(type, items)):
            continue
        seen.add(id(items))
        for item in items:
            if isinstance(item, list | tuple):
                pending.append(item)
            elif not isinstance(item, np.generic) and (item is np.ma.masked or is_masked(plain(name, item))):
                raise Error(
                    f"`{name}` is a list of masked arrays, whose masks would be lost; join them with `np.ma.stack`"
                )
