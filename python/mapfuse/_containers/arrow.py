"""pyarrow, Polars, and any other library whose arrays have Arrow's capsules."""

import sys
from typing import Any

from .._columns import Column
from .._core import Program
from .._loaded import is_instance
from . import capsules, chunks
from .capsules import Field, has_capsule

TAKES_OUT = False


def library(value: Any) -> str | None:
    if not (has_capsule(value) or isinstance(value, Field) or is_instance(value, "pyarrow", "Scalar")):
        return None
    return type(value.table if isinstance(value, Field) else value).__module__.partition(".")[0]


def as_mapping(source: Any) -> Any:
    """A table of another library is read through its capsule. Exporting a whole frame could copy it."""
    is_known = library(source) in ("pyarrow", "polars", "pandas") and not is_instance(source, "pyarrow", "StructArray")
    return (
        capsules.fields(source) if has_capsule(source) and not (is_known and hasattr(source, "__getitem__")) else source
    )


def run(program: Program, given: dict[str, Any], values: dict[str, Any], out: list[Any]) -> list[Any]:
    own = [value for value in values.values() if library(value)]
    columns = {name: _column(name, value) if library(value) else value for name, value in values.items()}
    return [_wrapped(result, own) for result in chunks.run(program, given, columns)]


def _column(name: str, value: Any) -> capsules.Chunks:
    if not is_instance(value, "pyarrow", "Scalar"):
        return capsules.column(name, value)
    column = capsules.column(name, sys.modules["pyarrow"].repeat(value, 1))
    values, flags = (part if part is None else chunks.unpacked(part).reshape(()) for part in column.chunks[0][:2])
    return column._replace(chunks=[Column(values, flags)])


def _wrapped(result: chunks.Result, inputs: list[Any]) -> Any:
    first = inputs[0]
    if library(first) == "pyarrow":
        pyarrow = sys.modules["pyarrow"]
        array = pyarrow.array(result.column)
        is_chunked = any(isinstance(value, pyarrow.ChunkedArray) for value in inputs)
        return array[0] if result.is_scalar else pyarrow.chunked_array([array]) if is_chunked else array
    if library(first) == "polars":
        series = sys.modules["polars"].Series(result.column).alias(getattr(first, "name", ""))
        return series.item() if result.is_scalar else series
    # The interface has no rule for constructors. These are the two that its other libraries have.
    kind = (
        getattr(sys.modules.get(type(first.table).__module__), "Array", None)
        if isinstance(first, Field)
        else type(first)
    )
    try:
        array = getattr(kind, "from_arrow", kind)(result.column)  # type: ignore[misc]
    except TypeError:
        return result.column
    return array[0] if result.is_scalar and hasattr(array, "__getitem__") else array
