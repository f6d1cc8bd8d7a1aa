"""pandas' columns. A result is Arrow-backed if any input is, or else nullable if any is."""

import sys
from typing import Any

import numpy as np

from .. import _columns, _time
from .._columns import Column, listed, stand_in
from .._core import Program
from .._errors import DTypeError, Error
from .._foreign import plain
from .._labels import Labels
from .._loaded import is_instance
from . import capsules, chunks
from .capsules import Chunks

NULLABLE = {"b": "BooleanArray", "i": "IntegerArray", "u": "IntegerArray", "f": "FloatingArray"}


def _is_arrow(value: Any) -> bool:
    return is_instance(getattr(value, "dtype", None), "pandas", "ArrowDtype")


def _is_nullable(value: Any) -> bool:
    return is_instance(getattr(value, "array", value), "pandas.arrays", *NULLABLE.values())


def _column(name: str, value: Any) -> Any:
    array = getattr(value, "array", value)
    if _is_arrow(value):
        return capsules.column(name, array.__arrow_array__())
    if _is_nullable(value):
        # pandas has no public way to these two that doesn't copy.
        return Chunks(array._data.dtype, [Column(array._data, array._mask if array._mask.any() else None, True)])
    return plain(name, value)


def on_series(program: Program, given: dict[str, Any], values: dict[str, Any]) -> list[Any]:
    if not any(_is_arrow(value) or _is_nullable(value) for value in values.values()):
        return [_scalar_if_single(result) for result in listed(program(given))]
    columns = {name: _column(name, value) for name, value in values.items()}
    types = {name: stand_in(v.dtype, [1]) if isinstance(v, Chunks) else v for name, v in columns.items()}
    labels = Labels(program, given, types)
    if any(map(_is_arrow, values.values())):
        wrap, pyarrow = sys.modules["pandas"].arrays.ArrowExtensionArray, sys.modules["pyarrow"]
        results = [
            (wrap(pyarrow.array(column)), is_scalar) for column, is_scalar in chunks.run(program, given, columns)
        ]
    else:
        whole = {name: value.chunks[0] if isinstance(value, Chunks) else value for name, value in columns.items()}
        outputs, zones = _columns.run(program, whole), _time.output_zones(program, given, types)
        results = [
            (nullable(output, zone), not output.values.ndim)
            for output, zone in zip(outputs, zones or [None] * len(outputs), strict=True)
        ]
    return [
        array[0] if is_scalar else labels.put_on(position, array) for position, (array, is_scalar) in enumerate(results)
    ]


def _scalar_if_single(result: Any) -> Any:
    if not isinstance(result, np.ndarray) or result.ndim:
        return result
    return sys.modules["pandas"].array(result.reshape(1))[0] if result.dtype.kind in "Mm" else result[()]


def nullable(result: Column, zone: Any = None) -> Any:
    """A result as pandas' array. As in pandas' own arithmetic, NaN becomes NA."""
    pandas, values = sys.modules["pandas"], np.atleast_1d(result.values)
    mask = np.zeros(values.shape, bool) if result.flags is None else np.atleast_1d(result.flags)
    if values.ndim > 1:
        raise Error(f"a result has shape {values.shape}, but a nullable column has one axis")
    if values.dtype.kind in "Mm":
        values[mask] = "NaT"
        return pandas.array(values) if zone is None else _time.put_zone_on(values, zone).array
    if values.dtype.kind not in NULLABLE or values.dtype == "float16":
        raise DTypeError(f"pandas has no nullable column of {values.dtype}; cast the result in the text")
    if values.dtype.kind == "f":
        Program("mask | isnan(x)")(mask=mask, x=values, out=mask)
    return getattr(pandas.arrays, NULLABLE[values.dtype.kind])(values, mask)
