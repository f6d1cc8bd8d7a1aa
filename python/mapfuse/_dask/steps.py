"""Carries out a program's steps on Dask arrays. What each reduction means is the compiler's to say."""

import math
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from .. import _core, _masked
from .._columns import layouts
from .._core import Program
from .._errors import Error
from .maps import dask_array, each_block, is_array, is_lazy, shape_of, stand_ins


class Step(NamedTuple):
    """The compiler's `partition::Step`."""

    name: str
    operands: list[Program]
    call: Program
    kind: str
    tables: list[int]
    axes: list[int] | None
    keepdims: bool


def call(program: Program, given: dict[str, Any]) -> list[Any]:
    """A lazy array for each output. What would be refused later is refused now, if the lengths are known."""
    if not any(math.isnan(length) for value in given.values() for length in getattr(value, "shape", ())):
        layouts(program, stand_ins(given))
    fields, rest, alone, _ = _core.steps(program)
    steps, values, folded = [Step(*step) for step in fields], dict(given), set()
    for step in steps:
        operands = _operands(step, values)
        values[step.name] = _carry_out(step, operands)
        if step.kind == "fold":
            folded.update(_folded_axes(step, operands))

    shapes = [shape_of(output._look_up(values, None)) for output in alone]
    keeps_rows = steps and all(step.kind == "fold" and step.keepdims for step in steps)
    if keeps_rows and not _is_cut(given, folded) and all(shape == shape_of(given) for shape in shapes):
        results = each_block(program, given)
    elif all(shape == shapes[0] for shape in shapes):
        results = each_block(rest, values)
    else:
        results = [each_block(output, values)[0] for output in alone]
    return [dask_array().asanyarray(result) for result in results]


def _operands(step: Step, values: dict[str, Any]) -> dict[str, Any]:
    operands = {}
    for position, program in enumerate(step.operands):
        read = program._look_up(values, None)
        [value] = read.values() if program.names == [program.text] and read else each_block(program, read)
        # A bound or a keyword that comes from plain numbers is one itself.
        if position > 0 and is_array(value) and not any(map(is_array, read.values())) and value.dtype.kind not in "Mm":
            value = value.item()
        operands[f"x{position}"] = value
    return operands


def _carry_out(step: Step, operands: dict[str, Any]) -> Any:
    if step.kind == "size":
        return _size(step, operands["x0"])
    if step.kind == "fold":
        axes = _folded_axes(step, operands)
        kept = (
            _across_blocks(step, operands) if _is_cut(operands, axes) else each_block(step.call, operands, (), axes)[0]
        )
        return kept if step.keepdims else _without(kept, axes)
    if step.kind == "lookup":
        return each_block(step.call, operands, [f"x{position}" for position in step.tables])[0]
    if is_array(operands.get("x1")) or not is_lazy(operands["x0"]):
        return each_block(step.call, operands, ["x0"])[0]
    try:
        # The compiler printed this text. It is a subscript of `x0` that holds nothing but the operands' names.
        return eval(step.call.text, {"__builtins__": {}}, operands)
    except ValueError as cause:
        raise Error(f"Dask can't take this subscript: {cause}") from cause


def _folded_axes(step: Step, operands: dict[str, Any]) -> list[int]:
    """They count back from -1."""
    rank = len(shape_of(operands))
    return list(range(-rank, 0)) if step.axes is None else [axis if axis < 0 else axis - rank for axis in step.axes]


def _is_cut(values: dict[str, Any], axes: Any) -> bool:
    return any(v.numblocks[axis] > 1 for v in values.values() if is_lazy(v) for axis in axes if -axis <= v.ndim)


def _without(array: Any, axes: list[int]) -> Any:
    dropped = tuple(axis % array.ndim for axis in axes)
    if not is_lazy(array):
        return array.squeeze(dropped)
    meta = array._meta.reshape((0,) * (array.ndim - len(axes))) if len(axes) < array.ndim else array._meta
    return array.map_blocks(np.squeeze, dropped, drop_axis=dropped, meta=meta)


def _size(step: Step, array: Any) -> Any:
    shape = np.shape(array) if not is_lazy(array) else array.shape
    count = math.prod(shape if step.axes is None else [shape[axis] for axis in step.axes])
    if not math.isnan(count):
        return count
    axes = None if step.axes is None else tuple(step.axes)
    return call(Program(f"max(sum(ones_like(isnull(x)), axis={axes}), initial=0)"), {"x": array})[0]


def _across_blocks(fold: Step, operands: dict[str, Any]) -> Any:
    """A reduction whose axes are cut, as plain folds that each go through Dask's tree."""
    fields, _, outputs, errors = _core.fold_steps(fold.call, stand_ins(operands))
    values, ma = dict(operands), dask_array().ma
    for name, value in operands.items():
        if _masked.is_masked(value):
            lazy = dask_array().asanyarray(value)
            values[name], values[f"{name}.flags"] = ma.getdata(lazy), ma.getmaskarray(lazy)
    arrays = {name: values[name] for name in operands if is_array(values[name])}
    for step in map(Step._make, fields):
        array = _operands(step, values)["x0"]
        values[step.name] = (
            _size(step, array) if step.kind == "size" else _through_the_tree(step, _spread(array, arrays))
        )

    result, *validity = (dask_array().asarray(each_block(output, values)[0]) for output in outputs)
    for message in reversed(errors):
        result = dask_array().map_blocks(_unless_failed, result, validity.pop(), message, meta=result._meta)
    if not any(map(_masked.is_masked, operands.values())):
        return result
    return ma.masked_array(result, ~_spread(validity[0], {"like": result}) if validity else np.ma.nomask)


def _unless_failed(block: Any, has_failed: Any, message: str) -> Any:
    if has_failed.any():
        raise Error(message)
    return block


def _spread(array: Any, others: dict[str, Any]) -> Any:
    """The array, broadcast with the others. Dask's own function for that needs every length."""
    for other in others.values():
        if shape_of({"x": array, "other": other}) != np.shape(array) or not is_lazy(array):
            [array] = each_block(Program("where(isnull(other), x, x)"), {"x": array, "other": other})
    return array


def _through_the_tree(step: Step, array: Any) -> Any:
    axes = tuple(axis % array.ndim for axis in _folded_axes(step, {"x0": array}))
    each, last = partial(_fold_some, step.call), partial(_fold_all, step.call)
    meta = np.empty((0,) * array.ndim, array.dtype)
    return dask_array().reduction(
        array, each, last, combine=each, axis=axes, keepdims=True, dtype=array.dtype, meta=meta, name="mapfuse"
    )


def _fold_some(fold: Program, block: Any, axis: tuple[int, ...], keepdims: bool) -> Any:
    """A block with nothing to fold stays empty along that axis, so it adds nothing when the blocks are joined."""
    if all(block.shape[folded] for folded in axis):
        return fold(x0=block)
    return block[tuple(slice(1 if index in axis else None) for index in range(block.ndim))]


def _fold_all(fold: Program, block: Any, axis: tuple[int, ...], keepdims: bool) -> Any:
    return fold(x0=block)
