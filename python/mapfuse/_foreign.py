"""Calls whose arguments aren't all plain arrays and numbers."""

from typing import Any

import numpy as np

from . import _dask, _nulls, _time
from ._columns import listed
from ._core import Program
from ._dask import is_lazy
from ._errors import DTypeError, Error
from ._labels import Labels
from ._loaded import is_instance, type_name
from ._masked import is_masked
from ._typing import Casting, Order


def raise_unless_missing(mapping: Any, name: str, cause: Exception) -> None:
    """Tells whether `mapping[name]` failed only for want of the name. Not every mapping says so with a KeyError."""
    fields = getattr(getattr(mapping, "dtype", None), "names", None)
    if fields is not None and name not in fields:
        return
    if isinstance(cause, TypeError | IndexError):
        raise DTypeError(f"a {type_name(mapping)} can't give the value of `{name}`: {cause}") from cause
    if not hasattr(mapping, "__contains__") or name in mapping:
        raise cause


def plain(name: str, value: Any) -> Any:
    """The value as a plain array or number, without a copy where it has its own memory."""
    if type(value) in (bool, int, float, complex):
        return value
    if is_masked(value):
        raise Error(f"`{name}` is a masked array, and its mask would be lost; call `mapfuse.apply`")
    if is_lazy(value):
        return value
    if hasattr(value, "__dask_graph__") and value.__dask_graph__() is not None:
        raise Error(f"`{name}` is a lazy {type_name(value)}; call `mapfuse.apply` for xarray, or pass a Dask array")
    value = _time.as_numpy(name, value)
    dtypes = value.dtypes if is_instance(value, "pandas", "DataFrame") else [getattr(value, "dtype", None)]
    for dtype in dtypes:
        if is_instance(dtype, "pandas.api.extensions", "ExtensionDtype"):
            way_out = "call `mapfuse.apply`, or convert" if hasattr(dtype, "numpy_dtype") else "convert"
            raise DTypeError(
                f"`{name}` has the nullable or extension dtype {dtype}; {way_out} the {type_name(value)} with `.astype`"
            )
    if _nulls.would_be_lost(value):
        raise Error(f"`{name}` is a {type_name(value)} with nulls; call `mapfuse.apply`, or fill or drop them")
    try:
        array = np.asarray(value)
    except Exception as cause:
        raise DTypeError(f"`{name}` is a {type_name(value)} that can't be made an array: {cause}") from cause
    if not isinstance(value, np.ndarray) and array.dtype.kind not in "biufcMmV":
        own = getattr(value, "dtype", getattr(value, "type", array.dtype))
        takes = "mapfuse takes only bools, numbers, dates and durations"
        raise DTypeError(f"`{name}` has dtype {own}, as a {type_name(value)}, and {takes}")
    return array


def stand_ins(values: dict[str, Any]) -> dict[str, Any]:
    """Plain values of the same dtypes and shapes, for which nothing lazy is computed."""
    converted = {name: plain(name, value) for name, value in values.items()}
    for name, value in converted.items():
        if is_lazy(value):
            # Dask gives a length that it doesn't know yet as NaN.
            shape = [2 if np.isnan(length) else length for length in value.shape]
            converted[name] = np.broadcast_to(np.ones((), value.dtype), shape)
    return converted


def target(out: Any) -> Any:
    if not isinstance(out, np.ndarray):
        raise DTypeError(f"`out` must be a NumPy array or a tuple of them, not {type_name(out)}")
    return plain("out", out)


def call(program: Program, given: dict[str, Any], out: Any, order: Order, casting: Casting) -> Any:
    values = {name: plain(name, value) for name, value in given.items()}
    is_labelled = any(hasattr(value, "axes") or hasattr(value, "dims") for value in given.values())
    labels = Labels(program, given, values) if is_labelled else None
    zones = _time.output_zones(program, given, values)
    if any(map(is_lazy, values.values())):
        if out is not None:
            raise Error("`out` can't be used with Dask arrays, whose result is lazy; use `dask.array.store`")
        return _finished(_dask.call(program, values), None, zones)
    if order == "A":
        arrays = [value for value in values.values() if isinstance(value, np.ndarray)]
        order = "F" if all(array.flags.f_contiguous for array in arrays) else "C"
    if out is not None:
        targets = tuple(map(target, out)) if isinstance(out, tuple) and out else target(out)
        program._evaluate(values, None, targets, order, casting)
        return out
    result = program._evaluate(values, None, None, order, casting)
    return _finished(listed(result), labels, zones)


def _finished(results: list[Any], labels: Labels | None, zones: list[Any]) -> Any:
    """The one result, or a tuple of several, each with its labels and its time zone."""
    if labels is not None:
        results = [labels.put_on(position, result) for position, result in enumerate(results)]
    for position, zone in enumerate(zones):
        if zone is not None:
            results[position] = _time.put_zone_on(results[position], zone)
    return results[0] if len(results) == 1 else tuple(results)
