"""pandas' Series and frames. An element-wise program takes a frame column by column."""

import sys
from typing import Any

import numpy as np

from .. import _columns, _core
from .._columns import Column
from .._core import Program
from .._errors import DTypeError, Error
from .._foreign import plain
from .._loaded import is_instance
from .axes import output_axes, tables_of, trailing_axes, unnamed_dropped
from .series import NULLABLE, nullable, on_series

TAKES_OUT = False


def library(value: Any) -> str | None:
    is_own = is_instance(value, "pandas", "Series", "DataFrame", "Index")
    return "pandas" if is_own or is_instance(value, "pandas.api.extensions", "ExtensionArray") else None


def run(program: Program, given: dict[str, Any], values: dict[str, Any], out: list[Any]) -> list[Any]:
    frames = {name: value for name, value in values.items() if is_instance(value, "pandas", "DataFrame")}
    return _on_frames(program, given, values, frames) if frames else on_series(program, given, values)


def _on_frames(program: Program, given: dict[str, Any], values: dict[str, Any], frames: dict[str, Any]) -> list[Any]:
    pandas, tables, first = sys.modules["pandas"], tables_of(program, given), next(iter(frames.values()))
    for name, value in values.items():
        if name in frames and not (value.index.equals(first.index) and value.columns.equals(first.columns)):
            raise Error(f"`{name}` has other labels than the first frame; align them first")
        if name not in frames and name not in tables and library(value):
            raise Error(f"`{name}` is a column beside a frame, and could go down it or across; pass `.to_numpy()`")
    has_arrays = any(np.ndim(value) for name, value in values.items() if name not in frames and name not in tables)
    if has_arrays or tables & set(frames) or not _core.is_element_wise(program) or first.columns.empty:
        return _on_whole_frames(program, values, frames, tables)
    # Each column keeps its own dtype.
    each = []
    for position in range(first.shape[1]):
        columns = {name: frame.iloc[:, position] for name, frame in frames.items()}
        each.append(on_series(program, given | columns, values | columns))
    results = [
        pandas.DataFrame(dict(enumerate(columns)), first.index, copy=False) for columns in zip(*each, strict=True)
    ]
    return [result.set_axis(first.columns, axis=1) for result in results]


def _on_whole_frames(program: Program, values: dict[str, Any], frames: dict[str, Any], tables: set[str]) -> list[Any]:
    """Each frame is a 2-d array, which is a copy unless pandas holds it as one."""
    pandas, first = sys.modules["pandas"], next(iter(frames.values()))
    names, labels = ["index", "columns"], {"index": first.index, "columns": first.columns}
    arrays = {name: _stacked(name, value) if name in frames else plain(name, value) for name, value in values.items()}
    bare = {name: value.values if isinstance(value, Column) else value for name, value in arrays.items()}
    axes: dict[str, Any] = {
        name: names if name in frames else trailing_axes(name, value, names)
        for name, value in bare.items()
        if name not in tables and isinstance(value, np.ndarray)
    }
    is_nullable = any(isinstance(value, Column) for value in arrays.values())

    def column(array: Any, mask: Any) -> Any:
        return nullable(Column(array, mask)) if is_nullable else np.atleast_1d(array)

    results = []
    for own, output in zip(output_axes(program, bare, axes, names), _columns.run(program, arrays), strict=True):
        array, kept = unnamed_dropped(output.values, own), [labels[str(axis)] for axis in own if axis]
        mask = np.zeros(array.shape, bool) if output.flags is None else unnamed_dropped(output.flags, own)
        if len(kept) < 2:
            results.append(pandas.Series(column(array, mask), *kept, copy=False) if kept else column(array, mask)[0])
        else:
            columns = {position: column(array[:, position], mask[:, position]) for position in range(len(kept[1]))}
            results.append(pandas.DataFrame(columns, kept[0], copy=False).set_axis(kept[1], axis=1))
    return results


def _stacked(name: str, frame: Any) -> Any:
    if not any(hasattr(dtype, "numpy_dtype") for dtype in frame.dtypes):
        return plain(name, frame)
    dtypes = [getattr(dtype, "numpy_dtype", dtype) for dtype in frame.dtypes]
    if any(getattr(dtype, "kind", "O") not in NULLABLE for dtype in dtypes):
        raise DTypeError(f"`{name}` is a nullable frame whose columns aren't all numbers; pass its columns")
    dtype = np.result_type(*dtypes)
    columns = [column.to_numpy(dtype, na_value=dtype.type(0)) for _, column in frame.items()]
    return Column(np.stack(columns, axis=1), frame.isna().to_numpy(), is_mask=True)
