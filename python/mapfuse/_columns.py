"""Arrays as the native half takes them from `apply`, with flags for their missing values."""

from typing import Any, NamedTuple

import numpy as np

from . import _core
from ._core import Program
from ._errors import OutOfMemoryError


class Bits(NamedTuple):
    """Bools that are packed as Arrow's are."""

    bytes: Any
    offset: int
    length: int


class Halves(NamedTuple):
    """bf16 in an array of uint16, since NumPy has no such dtype of its own."""

    halves: Any


class Column(NamedTuple):
    """The values and the flags are each an array or `Bits`, and the values may be `Halves`."""

    values: Any
    flags: Any = None
    # Whether a true flag means that the value is missing, and not that it is there.
    is_mask: bool = False
    # Whether it follows the rule for missing values, even without flags.
    is_nullable: bool = True


class Layout(NamedTuple):
    dtype: str
    shape: list[int]
    strides: list[int] | None
    may_be_missing: bool


def layouts(program: Program, values: dict[str, Any]) -> list[Layout]:
    """How to allocate each result. No element is read."""
    return [Layout(*fields) for fields in _core.layouts(program, values)]


def stand_in(dtype: Any, shape: Any) -> Any:
    """An array for `layouts`, which takes no memory."""
    return np.broadcast_to(np.zeros((), dtype), shape)


def empty(layout: Layout, dtype: Any = None) -> Any:
    """Room for a result, in its own dtype or in another of that size."""
    try:
        return np.ndarray(layout.shape, dtype or layout.dtype, strides=layout.strides)
    except (MemoryError, ValueError) as cause:
        raise OutOfMemoryError(f"an output is too large: {cause}") from cause


def run(program: Program, values: dict[str, Any]) -> list[Column]:
    """The results in new arrays. One that may be missing has a mask of bytes."""
    outputs = []
    for layout in layouts(program, values):
        array = empty(layout)
        outputs.append(Column(array, np.empty_like(array, bool) if layout.may_be_missing else None))
    _core.run_into(program, values, outputs)
    return [
        Column(array, flags if flags is None else np.logical_not(flags, flags), True) for array, flags, *_ in outputs
    ]


def listed(result: Any) -> list[Any]:
    """A call's one result, or its several."""
    return list(result) if isinstance(result, tuple) else [result]
