"""Reductions whose axes are cut, as plain folds that each go through Dask's tree."""

import math
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from .. import _core
from .._columns import Column, is_masked
from .._core import Program
from .._errors import Error
from .._loaded import is_lazy
from .maps import arrays_among, dask_array, each_block, is_lazy_masked, run_eagerly, shape_of, stand_ins

PLAIN = "NumPy"


class Step(NamedTuple):
    """The compiler's `partition::Step`. The details are those of its kind."""

    name: str
    operands: list[tuple[str, Program]]
    call: Program
    kind: str
    details: Any


def counted_back(axes: list[int] | None, rank: int) -> list[int]:
    """The axes as numbers from -1 down. `None` is all of them."""
    return list(range(-rank, 0)) if axes is None else [axis if axis < 0 else axis - rank for axis in axes]


def size(array: Any, axes: list[int] | None) -> Any:
    """A plain number, or a lazy one if Dask doesn't know the lengths yet."""
    count = math.prod(array.shape if axes is None else [array.shape[axis] for axis in axes])
    if not math.isnan(count):
        return count
    ones = array.map_blocks(lambda block: np.ones(block.shape, "int64"), meta=np.empty((0,) * array.ndim, "int64"))
    counts = ones.sum(None if axes is None else tuple(axes))
    return Column(counts.max() if counts.ndim else counts, is_contained=False)


def across_blocks(call: Program, library: str, operands: dict[str, Any], axes: list[int]) -> Column:
    """The result of a reduction over these axes, which it keeps."""
    fields, rest, errors = _core.spelled_out(call, stand_ins(operands), library)
    arrays, values = arrays_among(operands), without_masks(operands)
    domain = _domain({name: values[name].values for name in arrays})
    for step in map(Step._make, fields):
        own = [each_block(program, PLAIN, values)[0].values for _, program in step.operands]
        if step.kind == "size":
            values[step.name] = size(domain, step.details)
        elif step.kind == "positions":
            values[step.name] = Column(_positions(domain, axes))
        else:
            values[step.name] = Column(through_the_tree(step, [_spread(array, domain) for array in own]))

    outputs = [each_block(output, PLAIN, values)[0].values for output in _core.each_output(rest)]
    return as_result(call, library, operands, outputs, errors)


def without_masks(operands: dict[str, Any]) -> dict[str, Any]:
    """The operands as a call that is spelled out reads them: a masked array is its values, and its flags."""
    values, ma = dict(operands), dask_array().ma
    for name, array in arrays_among(operands).items():
        values[name] = Column(array)
        if is_masked(array) or is_lazy_masked(array):
            lazy = dask_array().asanyarray(array)
            values[name], values[f"{name}.flags"] = Column(ma.getdata(lazy)), Column(ma.getmaskarray(lazy))
    return values


def as_result(call: Program, library: str, operands: dict[str, Any], outputs: list[Any], errors: list[str]) -> Column:
    """The value of a call that was spelled out, from its values, any validity, and a bool for each of its errors."""
    arrays, ma = arrays_among(operands), dask_array().ma
    result, *validity = map(dask_array().asarray, outputs)
    for message in reversed(errors):
        result = dask_array().map_blocks(_unless_failed, result, validity.pop(), message, meta=result._meta)
    [(_, may_be_missing, _, _, zone, sources, *_)] = _core.describe(call, stand_ins(operands), library)
    if may_be_missing or validity or any(is_masked(array) or is_lazy_masked(array) for array in arrays.values()):
        result = ma.masked_array(result, ~_spread(validity[0], result) if validity else np.ma.nomask)
    return Column(result, zone=zone[1] if zone else None, is_contained=bool(sources))


def _unless_failed(block: Any, has_failed: Any, message: str) -> Any:
    if has_failed.any():
        raise Error(message)
    return block


def _domain(arrays: dict[str, Any]) -> Any:
    """A lazy array of the shape that all have together."""
    domain = next(filter(is_lazy, arrays.values()))
    for array in arrays.values():
        domain = _spread(domain, array)
    return domain


def _spread(array: Any, other: Any) -> Any:
    """The array, broadcast with the other. Dask's own function for that needs every length."""
    if is_lazy(array) and shape_of({"x": array, "other": other}) == array.shape:
        return array
    operands = {"x": Column(array), "other": Column(other)}
    [spread] = each_block(Program("where(isnull(other), x, x)"), PLAIN, operands)
    return spread.values


def _positions(domain: Any, axes: list[int]) -> Any:
    positions, stride = 0, 1
    for axis in sorted(axes, reverse=True):
        if math.isnan(length := domain.shape[axis]):
            raise Error("a position needs the lengths of its axes; call `compute_chunk_sizes` on the Dask array")
        along = dask_array().arange(length, chunks=(domain.chunks[axis],), dtype="int64")
        positions = positions + along[(..., *[None] * (-1 - axis))] * stride
        stride *= length
    return positions


def through_the_tree(step: Step, operands: list[Any]) -> Any:
    # A second operand says which elements count. A mask says the same of partial results too.
    array = operands[0] if len(operands) == 1 else dask_array().ma.masked_array(operands[0], ~operands[1])
    axes = tuple(axis % array.ndim for axis in counted_back(step.details[0], array.ndim))
    each, last = partial(_fold_some, step.call), partial(_fold_all, step.call)
    meta = np.empty_like(array._meta, shape=(0,) * array.ndim)
    folded = dask_array().reduction(
        array, each, last, combine=each, axis=axes, keepdims=True, dtype=array.dtype, meta=meta, name="mapfuse"
    )
    return dask_array().ma.getdata(folded) if len(operands) > 1 else folded


def _fold_some(fold: Program, block: Any, axis: tuple[int, ...], keepdims: bool) -> Any:
    """A block with nothing to fold stays empty along that axis, so it adds nothing when the blocks are joined."""
    if all(block.shape[folded] for folded in axis):
        return _fold_all(fold, block, axis, keepdims)
    return block[tuple(slice(1 if index in axis else None) for index in range(block.ndim))]


def _fold_all(fold: Program, block: Any, axis: tuple[int, ...], keepdims: bool) -> Any:
    return run_eagerly(fold, PLAIN, {"x": Column(block)})[0]
