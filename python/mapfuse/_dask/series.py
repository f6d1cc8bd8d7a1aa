"""Scans, windows, joins and groups along an axis that is cut into blocks.

A scan hands its state from one block to the next. A window reads the end of the blocks before its own. Groups
merge the tables of their blocks.
"""

import math
from collections.abc import Callable, Iterator
from functools import partial
from itertools import accumulate, pairwise
from typing import Any

import numpy as np

from .. import _core
from .._columns import Column
from .._core import Program
from .._errors import Error
from .folds import PLAIN, Step, as_result, size, through_the_tree, without_masks
from .maps import arrays_among, dask_array, each_block, stand_ins

# Gives the output of a program on some values.
Evaluate = Callable[[Program, dict[str, Any]], Any]


def along_an_axis(call: Program, library: str, operands: dict[str, Any], evaluate: Evaluate) -> Column:
    if any(math.isnan(length) for array in arrays_among(operands).values() for length in array.shape):
        raise Error("this step needs the lengths of its arrays; call `compute_chunk_sizes` on the Dask array")
    fields, rest, errors = _core.spelled_out(call, stand_ins(operands), library)
    values = without_masks(operands)
    for step in map(Step._make, fields):
        arrays = {name: dask_array().asarray(evaluate(program, values)) for name, program in step.operands}
        if step.kind == "scan":
            values.update(_scan(step, arrays))
        elif step.kind == "groups":
            values[step.name] = Column(_groups(step, arrays, evaluate))
        elif step.kind == "size":
            values[step.name] = size(arrays["x"], step.details)
        else:
            values[step.name] = Column(STEPS[step.kind](step, list(arrays.values())))
    outputs = [evaluate(output, values) for output in _core.each_output(rest)]
    return as_result(call, library, operands, outputs, errors)


def _part(array: Any, axis: int, places: slice) -> Any:
    return array[(..., places, *[slice(None)] * (-1 - axis))]


def _blocks(array: Any, axis: int) -> Iterator[tuple[int, int]]:
    """Where each block starts and ends. Only an empty axis has one that is empty."""
    ends = sorted(set(accumulate(array.chunks[axis], initial=0)))
    return pairwise(ends if len(ends) > 1 else [0, 0])


def _scan(step: Step, arrays: dict[str, Any]) -> dict[str, Column]:
    axis, shape, fields, (starts, elements, tables), resumed = step.details
    names = list(arrays)
    whole = {name: dask_array().broadcast_to(arrays[name], shape) for name in names[starts : starts + elements]}
    # A value with fewer axes than the elements would be taken to lack theirs.
    others = {
        name: Column(array if name in names[len(names) - tables :] else array[(None,) * (len(shape) - array.ndim)])
        for name, array in arrays.items()
        if name not in whole
    }
    program, blocks = step.call, []
    for start, end in _blocks(max(whole.values(), key=lambda array: array.numblocks[axis]), axis):
        own = {name: Column(_part(array, axis, slice(start, end)).rechunk({axis: -1})) for name, array in whole.items()}
        states = [state.values for state in each_block(program, PLAIN, others | own, names[len(names) - tables :])]
        others |= {
            name: Column(_part(state, axis, slice(-1, None))) for name, state in zip(fields, states, strict=True)
        }
        blocks.append(states)
        program = resumed
    return {name: Column(dask_array().concatenate(own, axis)) for name, *own in zip(fields, *blocks, strict=True)}


def _groups(step: Step, arrays: dict[str, Any], evaluate: Evaluate) -> Any:
    axes, shape, count, merger = step.details
    da, places = dask_array(), tuple(range(len(shape)))
    _, whole = da.core.unify_chunks(
        *(own for array in arrays.values() for own in (da.broadcast_to(array, shape), places))
    )
    chunks = [(1,) * len(own) if axis - len(shape) in axes else own for axis, own in enumerate(whole[0].chunks)]
    last = max(axes, default=-1)
    work = partial(_table_of_block, step.call, list(arrays), last, axes)
    meta = np.empty((0,) * (len(shape) + 1), whole[0].dtype)
    tables = da.map_blocks(work, *whole, chunks=(*chunks, (count,)), new_axis=len(shape), meta=meta)
    merged = evaluate(Program(f"{merger}(x, axis={tuple(axis - 1 for axis in axes)})"), {"x": Column(tables)})
    return da.moveaxis(merged, -1, last)


def _table_of_block(call: Program, names: list[str], last: int, axes: list[int], *blocks: Any) -> Any:
    """The folded axes stay, with length 1, and the groups come last."""
    table = call(dict(zip(names, blocks, strict=True)))
    return np.expand_dims(np.moveaxis(table, last, -1), tuple(axis - 1 for axis in axes))


def _window(step: Step, arrays: list[Any]) -> Any:
    axis, shape, length = step.details
    array, blocks = dask_array().broadcast_to(arrays[0], shape), []
    for start, end in _blocks(array, axis):
        # From a multiple of the window's length on, the bits are those of the whole array.
        first = max(start // length - 1, 0) * length
        overlapping = _part(array, axis, slice(first, end)).rechunk({axis: -1})
        [result] = each_block(step.call, PLAIN, {step.operands[0][0]: Column(overlapping)})
        blocks.append(_part(result.values, axis, slice(start - first, None)))
    return dask_array().concatenate(blocks, axis)


def _join(step: Step, arrays: list[Any]) -> Any:
    axis, shape, stretches = step.details
    pieces = []
    for operand, first, stride, length in stretches:
        array, own_shape = arrays[operand], list(shape)
        if array.ndim >= -axis and array.shape[axis] > 1:
            lowest = min(first, first + stride * (length - 1))
            array = _part(array, axis, slice(lowest, lowest + (length if stride else 1)))
            array = dask_array().flip(array, axis) if stride < 0 else array
        own_shape[axis] = length
        pieces.append(dask_array().broadcast_to(array, own_shape))
    return dask_array().concatenate(pieces, axis) if pieces else dask_array().empty(shape, dtype=arrays[0].dtype)


def _reshape(step: Step, arrays: list[Any]) -> Any:
    own, wanted = step.details
    return dask_array().broadcast_to(arrays[0], own).reshape(wanted)


def _any_fault(step: Step, arrays: list[Any]) -> Any:
    return through_the_tree(step, arrays).reshape(())


STEPS = {"window": _window, "join": _join, "reshape": _reshape, "fold": _any_fault}
