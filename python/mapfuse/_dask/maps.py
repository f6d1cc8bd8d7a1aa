"""Programs that run on each block alone.

Here every array is a `Column` without labels, whose values have any mask in them.
"""

import math
import sys
from collections.abc import Collection
from functools import partial
from itertools import count, islice
from operator import getitem
from typing import Any

import numpy as np

from .. import _core
from .._columns import Column, Result, as_array, is_masked, masked, masked_column, stand_in
from .._core import Program
from .._errors import Error
from .._loaded import is_lazy


def dask_array() -> Any:
    """The module `dask.array`. Whoever passes its arrays has loaded it, and no one else should pay for that."""
    return sys.modules["dask.array"]


def is_lazy_masked(value: Any) -> bool:
    return is_lazy(value) and is_masked(value._meta)


def as_column(value: Any) -> Any:
    """An unwrapped value as this module holds it. A number stays one."""
    if type(value) is Column:
        has_mask = value.mask is not None or value.is_nullable
        return value._replace(values=masked(value.values, value.mask), mask=None) if has_mask else value
    if not hasattr(value, "dtype"):
        return value
    return Column(value if is_lazy(value) else np.asarray(value), is_contained=is_lazy_masked(value))


def arrays_among(values: dict[str, Any]) -> dict[str, Any]:
    return {name: value.values for name, value in values.items() if type(value) is Column}


def stand_ins(values: dict[str, Any]) -> dict[str, Any]:
    """Values of the same types, with a mask for a masked one. A length that Dask doesn't know yet is taken as 1."""

    def like(column: Column) -> Column:
        array = column.values
        shape = [1 if math.isnan(length) else length for length in array.shape]
        mask = stand_in(bool, shape) if is_masked(array) or is_lazy_masked(array) else None
        return column._replace(values=stand_in(array.dtype, shape), mask=mask)

    columns = {name: as_column(value) for name, value in values.items()}
    return {name: like(value) if type(value) is Column else value for name, value in columns.items()}


def shape_of(arrays: dict[str, Any]) -> tuple[Any, ...]:
    """The shape that the arrays broadcast to."""
    try:
        return tuple(dask_array().core.broadcast_shapes((), *(array.shape for array in arrays.values())))
    except ValueError as cause:
        shapes = ", ".join(f"`{name}` {array.shape}" for name, array in arrays.items())
        raise Error(f"these shapes don't broadcast: {shapes}") from cause


def run_eagerly(program: Program, library: str, values: dict[str, Any]) -> list[Any]:
    """The results as arrays. If any value is masked, all of them are, so that every block has one type."""

    def native(column: Column) -> Column:
        array = np.asanyarray(column.values)
        own = masked_column(array) if is_masked(array) else Column(array)
        return own._replace(zone=column.zone, is_contained=column.is_contained)

    inputs = {name: native(value) if type(value) is Column else value for name, value in values.items()}
    results = map(Result._make, _core.run(program, inputs, library, "K"))
    has_mask = any(map(is_masked, arrays_among(values).values()))
    return [masked(result.values, result.mask) if has_mask else as_array(result) for result in results]


def _run_block(program: Program, library: str, values: dict[str, Any], names: list[str], *blocks: Any) -> Any:
    filled = {name: values[name]._replace(values=block) for name, block in zip(names, blocks, strict=True)}
    results = run_eagerly(program, library, values | filled)
    return results[0] if len(results) == 1 else tuple(results)


def each_block(
    program: Program, library: str, values: dict[str, Any], tables: Collection[str] = (), folded: Collection[int] = ()
) -> list[Column]:
    """The outputs, which must have one shape. They are lazy if any value that the program reads is.

    Each block gets all of the `tables`. The `folded` axes, counted back from -1, get length 1, and mustn't be cut.
    """
    values = program._look_up(values, None)
    described = list(map(Result._make, _core.describe(program, stand_ins(values), library)))
    arrays = arrays_among(values)
    if any(map(is_lazy, arrays.values())):
        outputs = _blockwise(program, library, values, described, tables, folded)
    else:
        outputs = run_eagerly(program, library, values)
    return [
        Column(output, zone=result.zone[1] if result.zone else None, is_contained=bool(result.sources))
        for output, result in zip(outputs, described, strict=True)
    ]


def _blockwise(
    program: Program,
    library: str,
    values: dict[str, Any],
    described: list[Result],
    tables: Collection[str],
    folded: Collection[int],
) -> list[Any]:
    arrays = {name: dask_array().asanyarray(array) for name, array in arrays_among(values).items()}
    axes = tuple(range(-len(shape_of({name: array for name, array in arrays.items() if name not in tables})), 0))
    pairs: list[Any] = []
    spare_axes = count()
    for name, array in arrays.items():
        own = list(islice(spare_axes, array.ndim)) if name in tables else axes[len(axes) - array.ndim :]
        pairs += [array.rechunk(-1) if name in tables else array, tuple(own)]

    has_mask = any(map(is_lazy_masked, arrays.values()))
    metas = [(np.ma if has_mask or own.mask else np).empty((0,) * len(axes), own.dtype) for own in described]
    without_arrays = values | {name: values[name]._replace(values=None) for name in arrays}
    fused = dask_array().blockwise(
        partial(_run_block, program, library, without_arrays, list(arrays)),
        axes,
        *pairs,
        meta=metas[0],
        token="mapfuse",
        concatenate=any(name in tables for name in arrays) or None,
        adjust_chunks=dict.fromkeys(folded, 1) or None,
    )
    if len(metas) == 1:
        return [fused]
    return [fused.map_blocks(getitem, position, meta=meta) for position, meta in enumerate(metas)]
