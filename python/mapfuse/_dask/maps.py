"""Programs that run on each block alone."""

import math
import sys
from collections.abc import Collection
from functools import partial
from itertools import count, islice
from operator import getitem
from typing import Any

import numpy as np

from .. import _masked
from .._columns import Column, Layout, layouts, stand_in
from .._core import Program
from .._errors import Error
from .._loaded import is_instance


def is_lazy(value: object) -> bool:
    return is_instance(value, "dask.array", "Array")


def dask_array() -> Any:
    """The module `dask.array`. Whoever passes its arrays has loaded it, and no one else should pay for that."""
    return sys.modules["dask.array"]


def is_array(value: object) -> bool:
    return hasattr(value, "dtype")


def stand_ins(values: dict[str, Any]) -> dict[str, Any]:
    """Values of the same types, with flags for a masked one. A length that Dask doesn't know yet is taken as 1."""

    def like(value: Any) -> Any:
        shape = [1 if math.isnan(length) else length for length in value.shape]
        array = stand_in(value.dtype, shape)
        return Column(array, stand_in(bool, shape), is_mask=True) if _masked.is_masked(value) else array

    return {name: like(value) if is_array(value) else value for name, value in values.items()}


def shape_of(values: dict[str, Any]) -> tuple[Any, ...]:
    """The shape that the values broadcast to."""
    shapes = {name: value.shape for name, value in values.items() if is_array(value)}
    try:
        return tuple(dask_array().core.broadcast_shapes((), *shapes.values()))
    except ValueError as cause:
        raise Error("these shapes don't broadcast: " + ", ".join(f"`{n}` {s}" for n, s in shapes.items())) from cause


def _run_block(program: Program, numbers: dict[str, Any], names: list[str], *blocks: Any) -> Any:
    results = _masked.run(program, {**numbers, **dict(zip(names, blocks, strict=True))})
    return results[0] if len(results) == 1 else tuple(results)


def each_block(
    program: Program, values: dict[str, Any], tables: Collection[str] = (), folded: Collection[int] = ()
) -> list[Any]:
    """The outputs, which must have one shape. They are lazy if any value that the program reads is.

    Each block gets all of the `tables`. The `folded` axes, counted back from -1, get length 1, and mustn't be cut.
    """
    values = program._look_up(values, None)
    if not any(map(is_lazy, values.values())):
        return _masked.run(program, values)
    arrays = {name: dask_array().asanyarray(value) for name, value in values.items() if is_array(value)}
    numbers = {name: value for name, value in values.items() if name not in arrays}
    axes = tuple(range(-len(shape_of({name: values[name] for name in arrays if name not in tables})), 0))
    pairs: list[Any] = []
    spare_axes = count()
    for name, array in arrays.items():
        is_table = name in tables
        own = list(islice(spare_axes, array.ndim)) if is_table else axes[len(axes) - array.ndim :]
        pairs += [array.rechunk(-1) if is_table else array, tuple(own)]

    def meta(layout: Layout) -> Any:
        module = np.ma if any(map(_masked.is_masked, values.values())) else np
        return module.empty((0,) * len(axes), layout.dtype)

    metas = [meta(layout) for layout in layouts(program, stand_ins(values))]
    task = partial(_run_block, program, numbers, list(arrays))
    fused = dask_array().blockwise(
        task,
        axes,
        *pairs,
        meta=metas[0],
        token="mapfuse",
        concatenate=bool(tables) or None,
        adjust_chunks=dict.fromkeys(folded, 1) or None,
    )
    if len(metas) == 1:
        return [fused]
    return [fused.map_blocks(getitem, position, meta=meta) for position, meta in enumerate(metas)]
