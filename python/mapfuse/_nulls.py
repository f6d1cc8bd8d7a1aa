"""Nulls in Arrow's and Polars' columns. NumPy has none, so converting such a column puts something in their place."""

import importlib
import sys
from typing import Any

from ._loaded import is_instance


def would_be_lost(value: Any) -> bool:
    """Whether the value has a null anywhere but among floats, where it becomes NaN."""
    if is_instance(value, "polars", "DataFrame"):
        return any(map(_in_polars, value.get_columns()))
    if is_instance(value, "polars", "Series"):
        return _in_polars(value)
    if is_instance(value, "pyarrow", "Table", "RecordBatch"):
        return any(map(_in_arrow, value.columns))
    if is_instance(value, "pyarrow", "Array", "ChunkedArray"):
        return _in_arrow(value)
    # Arrow's other libraries count their nulls under the same name.
    count = getattr(value, "null_count", 0)
    return isinstance(count, int) and count > 0


def _in_polars(series: Any) -> bool:
    polars = sys.modules["polars"]
    if series.dtype == polars.Struct:
        return would_be_lost(series.struct.unnest())
    if series.dtype == polars.Array:
        return series.len() > 0 and _in_polars(series.reshape((-1,)))
    return bool(series.null_count()) and not series.dtype.is_float()


def _in_arrow(column: Any) -> bool:
    types = sys.modules["pyarrow"].types
    if types.is_floating(column.type):
        return False
    if types.is_dictionary(column.type) or types.is_run_end_encoded(column.type):
        # `null_count` overlooks the nulls among the values that such a column refers to.
        compute = importlib.import_module("pyarrow.compute")
        return bool(compute.any(compute.is_null(column)).as_py())
    return bool(column.null_count)
