"""xarray's DataArrays, eager or lazy. Each is seen with all dimensions of the call, in order of first appearance."""

import sys
from typing import Any

import numpy as np

from .._columns import listed
from .._core import Program
from .._dask import is_lazy
from .._errors import Error
from .._foreign import plain
from .._loaded import is_instance
from .axes import common_name, output_axes, tables_of, trailing_axes, unnamed_dropped

TAKES_OUT = False


def library(value: Any) -> str | None:
    return "xarray" if is_instance(value, "xarray", "DataArray", "Variable") else None


def run(program: Program, given: dict[str, Any], values: dict[str, Any], out: list[Any]) -> list[Any]:
    xarray, tables = sys.modules["xarray"], tables_of(program, given)
    labelled = {name: xarray.DataArray(v) for name, v in values.items() if library(v) and name not in tables}
    try:
        xarray.align(*labelled.values(), join="exact", copy=False)
    except ValueError as cause:
        raise Error(f"the values have unequal coordinates or lengths; align them first: {cause}") from cause
    names = list(dict.fromkeys(dimension for array in labelled.values() for dimension in array.dims))

    values = {name: plain(name, value.data) if library(value) else value for name, value in values.items()}
    axes: dict[str, Any] = {}
    for name, value in values.items():
        if name in labelled:
            own = labelled[name].dims
            axes[name] = [axis if axis in own else None for axis in names]
            ordered = value.transpose([own.index(axis) for axis in names if axis in own])
            values[name] = ordered[(*(None if axis is None else slice(None) for axis in axes[name]), ...)]
        elif name not in tables and (isinstance(value, np.ndarray) or is_lazy(value)):
            axes[name] = trailing_axes(name, value, names)

    outputs = output_axes(program, values, axes, names)
    coordinates = xarray.merge([a.coords.to_dataset() for a in labelled.values()], compat="minimal", join="exact")
    result_name = common_name(list(labelled.values())) if labelled else None
    results = []
    for result, own in zip(listed(program(values)), outputs, strict=True):
        dims = [axis for axis in own if axis is not None]
        kept = coordinates.drop_dims([axis for axis in coordinates.dims if axis not in dims]).coords
        results.append(xarray.DataArray(unnamed_dropped(result, own), kept, dims).rename(result_name))
    return results
