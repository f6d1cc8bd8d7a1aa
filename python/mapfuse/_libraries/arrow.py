"""pyarrow, and any other library whose arrays have Arrow's capsules."""

import sys
from typing import Any

from .. import _core
from .._call import Call
from .._columns import Column, Result, exporter
from .._errors import Error
from .._loaded import is_instance, is_subclass, type_name
from .._plain import as_array
from .._sources import ForeignColumn
from . import arrays

LIBRARY = "Arrow"


def owns(kind: type) -> bool:
    has_capsule = hasattr(kind, "__arrow_c_array__") or hasattr(kind, "__arrow_c_stream__")
    return has_capsule or kind is ForeignColumn or is_subclass(kind, "pyarrow", "Scalar")


def unwrap(name: str, value: Any, call: Call) -> Any:
    if type(value) is ForeignColumn:
        return Column(value.field)
    pyarrow = sys.modules.get("pyarrow")
    if pyarrow is not None and isinstance(value, pyarrow.Scalar):
        return None if value.type == pyarrow.null() else Column(exporter(pyarrow.repeat(value, 1)), is_scalar=True)
    return Column(exporter(value))


def as_matrix(name: str, table: Any) -> Any:
    """A table, or a column of arrays, as a plain array of several axes."""
    if _has_nulls_or_zones(table):
        raise Error(
            f"`{name}` is a {type_name(table)} of rows, and no plain array; pass it as the source, and name its columns"
        )
    return as_array(name, table)


def _has_nulls_or_zones(value: Any) -> bool:
    """NumPy would keep neither."""
    if is_instance(value, "pyarrow", "Table", "RecordBatch"):
        return any(own.null_count or getattr(own.type, "tz", None) for own in value.columns)
    if is_instance(value, "polars", "DataFrame"):
        return any(map(_has_nulls_or_zones, value.get_columns()))
    if not is_instance(value, "polars", "Series"):
        # Nothing is known of what NumPy would make of it.
        return True
    polars = sys.modules["polars"]
    if value.null_count() or getattr(value.dtype, "time_zone", None):
        return True
    if value.dtype == polars.Struct:
        return _has_nulls_or_zones(value.struct.unnest())
    return value.dtype == polars.Array and value.len() > 0 and _has_nulls_or_zones(value.reshape((-1,)))


def wrap(result: Result, name: str | None, call: Call) -> Any:
    column = result.values
    if type(column) is not _core.ArrowColumn:
        return unheld(result, call)
    own = [call.given[source] for source in result.sources] or [v for v in call.given.values() if owns(type(v))]
    first = own[0].table if type(own[0]) is ForeignColumn else own[0]
    if type(first).__module__.startswith("pyarrow"):
        pyarrow = sys.modules["pyarrow"]
        array = pyarrow.array(column)
        is_chunked = any(type(value) is pyarrow.ChunkedArray for value in call.given.values())
        return array[0] if column.is_scalar else pyarrow.chunked_array([array]) if is_chunked else array
    # The interface has no rule for constructors. These are the two that its other libraries have.
    kind = type(first) if first is own[0] else getattr(sys.modules.get(type(first).__module__), "Array", None)
    try:
        array = getattr(kind, "from_arrow", kind)(column)  # type: ignore[misc]
    except TypeError:
        return column
    return array[0] if column.is_scalar and hasattr(array, "__getitem__") else array


def unheld(result: Result, call: Call) -> Any:
    """A result that no column holds, such as one of several axes. It has a mask only if it needs one."""
    has_nulls = result.mask is not None and result.mask.any()
    return arrays.wrap(result if has_nulls else result._replace(mask=None), None, call)
