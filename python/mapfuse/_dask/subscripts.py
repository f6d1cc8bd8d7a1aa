"""Subscripts of Dask arrays."""

import math
from typing import Any

import numpy as np

from .._errors import Error
from .._loaded import is_lazy
from .maps import dask_array


def subscript(array: Any, picks: list[Any]) -> Any:
    """The compiler has checked the picks, as far as the lengths are known."""
    taken = sum(pick is not None and pick is not Ellipsis for pick in picks)
    position = picks.index(Ellipsis) if Ellipsis in picks else len(picks)
    picks = [*picks[:position], *[slice(None)] * (array.ndim - taken), *picks[position + 1 :]]
    slices = [pick for pick in picks if pick is not None]
    try:
        array = array[tuple(_as_slice(pick, length) for pick, length in zip(slices, array.shape, strict=True))]
    except ValueError as cause:
        raise Error(f"Dask can't take this subscript: {cause}") from cause
    array = without_axes(array, [axis for axis, pick in enumerate(slices) if not isinstance(pick, slice)])
    new_axes = [axis for axis, pick in enumerate(pick for pick in picks if not isinstance(pick, int)) if pick is None]
    return dask_array().expand_dims(array, new_axes) if new_axes else array


def _as_slice(pick: slice | int, length: float) -> slice:
    """An index is taken as a slice, since that of a masked block would give NumPy's constant, which has no dtype."""
    if not isinstance(pick, slice):
        return slice(pick, pick + 1 or None)
    if math.isnan(length):
        return pick
    # Dask misreads a backward slice that starts before the array.
    own = range(int(length))[pick]
    return slice(own.start, own.stop if own.stop >= 0 else None, own.step) if own else slice(0, 0)


def without_axes(array: Any, axes: list[int]) -> Any:
    """Drops axes of length 1."""
    dropped = tuple(axis % array.ndim for axis in axes)
    if not dropped:
        return array
    if not is_lazy(array):
        return _squeezed(array, dropped)
    meta = np.empty_like(array._meta, shape=(0,) * (array.ndim - len(axes)))
    return array.map_blocks(_squeezed, dropped, drop_axis=dropped, meta=meta)


def _squeezed(block: Any, axes: tuple[int, ...]) -> Any:
    return block.reshape([length for axis, length in enumerate(block.shape) if axis not in axes])
