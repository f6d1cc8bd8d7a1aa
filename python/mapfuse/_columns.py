"""What passes between an adapter and the compiler: a container's elements with what it says of them, and a result."""

from typing import Any, NamedTuple

import numpy as np

# An axis's name, and a number that equal indexes share. It may lack either.
Label = tuple[str | None, int | None]


class Column(NamedTuple):
    # An array, a Dask array, a DLPack capsule, a column of an imported table, or a method that gives Arrow's capsules.
    values: Any
    # True where a value is missing. Arrow's capsules have their own.
    mask: Any = None
    # Whether it is of a kind that can have a mask.
    is_nullable: bool = False
    # The name of its dates' time zone, or False if they have none. NumPy's dates don't say, which is None.
    zone: str | bool | None = None
    labels: tuple[Label | None, ...] = ()
    # Whether the conventions of the call's library hold for it.
    is_contained: bool = True
    # Whether Arrow's one row stands for a single value.
    is_scalar: bool = False
    # If its values are the codes of categories, how many of those there are.
    categories: int | None = None


class Result(NamedTuple):
    # An array, a Dask array or an `ArrowColumn`.
    values: Any
    mask: Any
    dtype: str
    is_nullable: bool
    # The variable whose time zone it keeps, and that zone's name.
    zone: tuple[str, str] | None
    # The contained variables that reach it, and those among them whose attributes it keeps.
    sources: list[str]
    attributed: list[str]
    # For each axis: its name, the variables' axes that have met in it, and which of their labels it keeps. The last is
    # None for all, a filter's mask, True for numbered groups, or the variable whose categories the groups are.
    # The list is empty if no axis has a label.
    axes: list[tuple[str | None, list[tuple[str, int]], Any] | None]


def exporter(value: Any) -> Any:
    """The method by which a value gives Arrow's capsules, or None."""
    return getattr(value, "__arrow_c_array__", None) or getattr(value, "__arrow_c_stream__", None)


def stand_in(dtype: Any, shape: Any) -> Any:
    """An array that takes no memory."""
    return np.broadcast_to(np.zeros((), dtype), shape)


def is_masked(value: object) -> bool:
    return isinstance(value, np.ma.MaskedArray)


def masked_column(array: Any) -> Column:
    mask = np.ma.getmask(array)
    return Column(np.asarray(array), np.asarray(mask) if np.count_nonzero(mask) else None, True)


def as_array(result: Result) -> Any:
    """A result that no container holds, as a plain array, or as a masked one if it may be missing."""
    return result.values if result.mask is None else masked(result.values, result.mask)


def masked(values: Any, mask: Any) -> Any:
    # The constructor takes longer than a small call does.
    array = values.view(np.ma.MaskedArray)
    if mask is not None:
        array._mask = mask
    return array
