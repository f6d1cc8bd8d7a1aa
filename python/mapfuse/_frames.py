"""Frames whose columns have several dtypes. The map that ends a program runs on each dtype's columns alone.

So each column keeps its dtype, as in pandas' own arithmetic. Whatever lies further within sees a frame as one array.
"""

import sys
from typing import Any

import numpy as np

from . import _core
from ._call import Call
from ._columns import Column, Result
from ._core import Program
from ._errors import Error
from ._libraries import pandas
from ._running import in_arrays, results


def is_mixed(value: Any) -> bool:
    """Whether it is a frame that isn't one of NumPy's arrays."""
    if not isinstance(value, sys.modules["pandas"].DataFrame):
        return False
    dtypes = pandas.dtypes_of(value)
    return len(dtypes) > 1 or not all(isinstance(dtype, np.dtype) for dtype in dtypes)


def run(program: Program, others: dict[str, Any], call: Call) -> list[Any]:
    """The wrapped results. `others` are the unwrapped values of all variables but the frames."""
    if call.is_lazy:
        raise Error("a frame of several dtypes can't meet a Dask array; pass `.to_numpy()`")
    outputs = zip(_core.each_output(program), program._output_names, strict=True)
    return [_run_output(output, name, others, call) for output, name in outputs]


def _run_output(program: Program, name: str | None, others: dict[str, Any], call: Call) -> Any:
    def as_whole(part: Program) -> Result:
        frames = {own: pandas.unwrap(own, call.given[own], call) for own in part.names if own in given_frames}
        return results(part, others | frames, pandas.LIBRARY)[0]

    given_frames = call.given.keys() - others.keys()
    outer, inner = _core.outer_map(program)
    frames = {own: call.given[own] for own in outer.names if own in given_frames}
    if not frames:
        return pandas.wrap(as_whole(program), name, call)

    tables = {own: _as_operand(as_whole(part), call) for own, part, is_table in inner if is_table}
    paired = {own: _as_operand(as_whole(part), call) for own, part, is_table in inner if not is_table}
    paired |= {own: in_arrays(others[own]) for own in outer.names if own in others}
    first = next(iter(frames.values()))
    for own, value in (frames | paired).items():
        _check_columns(own, value, first, call)

    pieces, positions = [], []
    for columns in _groups(list(frames.values())):
        alone = {own: frame.iloc[:, columns] for own, frame in frames.items()} if isinstance(columns, int) else {}
        part = Call(call.given | alone)
        part.indexes = call.indexes
        values = {own: _frame_columns(own, part.given[own], columns, part) for own in frames}
        values |= {own: _columns(value, columns) for own, value in paired.items()}
        [result] = results(outer, values | tables, pandas.ON_ARROW if part.has_arrow_backing else pandas.LIBRARY)
        if isinstance(columns, int):
            pieces.append(sys.modules["pandas"].Series(pandas.as_column(result, part), copy=False))
        else:
            pieces.append(pandas.as_frame(result, None, call))
        positions.append(columns)
    whole = sys.modules["pandas"].concat(pieces, axis=1, ignore_index=True)
    order = np.argsort(np.hstack(positions))
    whole = whole if (order[1:] > order[:-1]).all() else whole.take(order, axis=1)
    whole.index = first.index
    return pandas.finished(whole, first.columns, result, call)


def _as_operand(result: Result, call: Call) -> Column:
    indexes = [pandas.index_of(result, position, call) for position in range(len(result.axes))]
    labels = tuple(None if index is None else (None, call.number(index)) for index in indexes)
    zone = result.zone[1] if result.zone else None
    return Column(
        result.values, result.mask, result.is_nullable, zone, labels if any(labels) else (), bool(result.sources)
    )


def _check_columns(name: str, value: Any, first: Any, call: Call) -> None:
    """The compiler sees only some columns at a time."""
    shape = np.shape(value.values if isinstance(value, Column) else value)
    labels = pandas.labels(value, call) if hasattr(value, "columns") else getattr(value, "labels", ())
    if labels and labels[-1] not in (None, pandas.labels(first, call)[1]):
        raise Error(f"`{name}` and the frame's columns have unequal indexes; mapfuse doesn't align labels")
    if len(shape) > 2 or any(
        own not in (1, length) for own, length in zip(shape[::-1], first.shape[::-1], strict=False)
    ):
        raise Error(f"a value of shape {shape} doesn't broadcast to a frame of shape {first.shape}")


def _groups(frames: list[Any]) -> list[Any]:
    """Arrays of the positions of columns that have the same dtypes, and the position of each that isn't NumPy's."""
    numbers: dict[Any, int] = {}
    keys = np.zeros((len(frames), frames[0].shape[1]), int)
    is_alone = np.zeros(frames[0].shape[1], bool)
    for own, frame in zip(keys, frames, strict=True):
        # pandas' public ways to each column's dtype and values take longer than its own arithmetic on them does.
        for block in frame._mgr.blocks:
            own[block.mgr_locs.indexer] = numbers.setdefault(block.dtype, len(numbers))
            is_alone[block.mgr_locs.indexer] |= not isinstance(block.dtype, np.dtype)
    groups: list[Any] = np.flatnonzero(is_alone).tolist()
    left = ~is_alone
    while left.any():
        is_like = (keys == keys[:, [left.argmax()]]).all(axis=0)
        groups.append(np.flatnonzero(is_like))
        left &= ~is_like
    return groups


def _frame_columns(name: str, frame: Any, columns: Any, call: Call) -> Column:
    if isinstance(columns, int):
        return pandas.unwrap(name, frame, call)  # type: ignore[no-any-return]
    block = frame._mgr.blocks[frame._mgr.blknos[columns[0]]]
    is_one_block = np.array_equal(block.mgr_locs.as_array, columns)
    values = np.asarray(block.values).T if is_one_block else frame.take(columns, axis=1).to_numpy()
    return Column(values, zone=False, labels=pandas.labels(frame, call))


def _columns(value: Any, columns: Any) -> Any:
    def picked(array: Any) -> Any:
        if np.ndim(array) == 0 or (array.shape[-1] == 1 and not isinstance(columns, int)):
            return array
        return array[..., columns if array.shape[-1] != 1 else 0]

    if not isinstance(value, Column):
        return picked(value)
    # The columns' labels have been checked.
    rows = value.labels[:-1]
    labels = () if not any(rows) else rows if isinstance(columns, int) else (*rows, None)
    return value._replace(values=picked(value.values), mask=picked(value.mask), labels=labels)
