"""xarray's DataArrays and Variables, eager or lazy."""

import sys
from collections.abc import Hashable
from functools import cache
from typing import Any

import numpy as np

from .._call import Call, common_name
from .._columns import Column, Result, is_masked
from .._errors import DTypeError, Error
from .._loaded import is_lazy, is_subclass
from .._plain import plain
from .._time import in_zone
from . import arrays, pandas

LIBRARY = "xarray"


def owns(kind: type) -> bool:
    return is_subclass(kind, "xarray", "DataArray", "Variable")


def unwrap(name: str, value: Any, call: Call) -> Any:
    if len(set(value.dims)) < value.ndim:
        raise Error(f"`{name}` has two dimensions of one name")
    indexes = _indexes(value)
    labels = tuple((_text(dim), call.number(indexes[dim], dim) if dim in indexes else None) for dim in value.dims)
    data = value.data
    if pandas.owns(type(data)):
        return pandas.unlabelled(name, data, labels)
    data = plain(name, data)
    call.is_lazy |= is_lazy(data)
    if data is None or is_masked(data):
        raise Error(f"`{name}` holds a masked array, and xarray marks gaps with NaN")
    return data._replace(is_contained=True) if isinstance(data, Column) else Column(data, zone=False, labels=labels)


def _text(dimension: Hashable) -> str:
    """A dimension may be known by anything that has a hash."""
    return dimension if isinstance(dimension, str) else f"<{dimension!r}>"


def _indexes(value: Any) -> dict[Hashable, Any]:
    """The index that each dimension is aligned by."""
    own = getattr(value, "xindexes", {})
    variables = value.coords.variables if own else {}
    others = {dim: index for name, index in own.items() for dim in variables[name].dims}
    return others | {name: index for name, index in own.items() if name in value.dims}


def wrap(result: Result, name: str | None, call: Call) -> Any:
    xarray = sys.modules["xarray"]
    if result.values.ndim and not result.axes:
        return arrays.wrap(result, name, call)
    known = {_text(dim): dim for value in call.given.values() for dim in getattr(value, "dims", ())}
    dims = [known.get(axis[0], axis[0]) for axis in result.axes if axis and axis[0] is not None]
    if result.zone is None:
        variable = xarray.Variable(dims, result.values, _attributes(result, call))
    elif dims:
        variable = xarray.Variable(dims, arrays.wrap(result, name, call), _attributes(result, call))
    else:
        variable = xarray.Variable(["only"], in_zone(result, call.given), _attributes(result, call))[0]
    if variable.dtype.kind == "V":
        raise DTypeError(f"xarray can't hold a result of {result.dtype}; cast it in the text")
    sources = {own: call.given[own] for own in result.sources if isinstance(call.given[own], xarray.DataArray)}
    if not any(isinstance(value, xarray.DataArray) for value in call.given.values()):
        return variable
    array = xarray.DataArray(variable, _coordinates(sources, result, variable), attrs=variable.attrs)
    for position, axis in enumerate(result.axes):
        if axis and isinstance(axis[2], str | bool):
            array.coords[dims[position]] = (
                np.arange(array.shape[position])
                if axis[2] is True
                else pandas.index_of(result, position, call).to_numpy()
            )
    array.name = common_name(list(sources.values())) if name is None else name
    return array


def _coordinates(sources: dict[str, Any], result: Result, held: Any) -> Any:
    """Those along dimensions that are left. As in xarray, an index wins, and others that disagree are dropped."""
    left = {member for axis in result.axes if axis for member in axis[1]}
    variables, indexes, disputed = {}, {}, set()
    for name, source in sources.items():
        dims = {dim for position, dim in enumerate(source.dims) if (name, position) in left}
        for _, members, mask in filter(None, result.axes):
            if isinstance(mask, np.ndarray):
                source = source.isel({source.dims[position]: mask for owner, position in members if owner == name})
        # A difference lacks the first labels.
        if later := {dim: slice(extra, None) for dim in dims if (extra := source.sizes[dim] - held.sizes[dim]) > 0}:
            source = source.isel(later)
        own_indexes = source.xindexes
        for key, variable in source.coords.variables.items():
            if key in indexes or not dims.issuperset(variable.dims) or (key in held.dims and variable.dims != (key,)):
                continue
            if key in own_indexes:
                variables[key], indexes[key] = variable, own_indexes[key]
            elif not variables.setdefault(key, variable).broadcast_equals(variable):
                disputed.add(key)
    kept = {key: variable for key, variable in variables.items() if key in indexes or key not in disputed}
    return sys.modules["xarray"].Coordinates(kept, indexes)


def _attributes(result: Result, call: Call) -> dict[Hashable, Any]:
    """As in xarray, those that disagree are dropped."""
    each = [attrs for source in result.attributed if (attrs := getattr(call.given[source], "attrs", None))]
    option = sys.modules["xarray"].get_options()["keep_attrs"] if each else False
    if not (_keeps_attributes_by_default() if option == "default" else option):
        return {}
    merged = {key: value for attrs in reversed(each) for key, value in attrs.items()}
    agreed = {key for key, value in merged.items() if all(_are_equal(value, attrs.get(key, value)) for attrs in each)}
    return {key: merged[key] for attrs in each for key in attrs if key in agreed}


@cache
def _keeps_attributes_by_default() -> bool:
    """Older releases drop them."""
    return bool((sys.modules["xarray"].Variable((), 0, {"kept": True}) + 1).attrs)


def _are_equal(first: Any, second: Any) -> bool:
    if first is second:
        return True
    try:
        return np.array_equal(first, second) or np.array_equal(first, second, equal_nan=True)
    except (TypeError, ValueError):
        return False
