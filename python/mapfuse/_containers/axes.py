"""Which named axes each output has.

The compiler is asked about values in which each name has a length of its own, so an output's lengths tell its names.
"""

from collections.abc import Hashable, Sequence
from typing import Any

from .._columns import layouts, stand_in
from .._core import Program
from .._errors import Error
from .._labels import refuse_subscripted


def tables_of(program: Program, given: dict[str, Any]) -> set[str]:
    """The variables whose elements aren't paired with others. A subscript of a labelled value is refused."""
    subscripted, tables = program._unpaired() or ([], [])
    refuse_subscripted({name: given[name] for name in subscripted if name in given})
    return {*subscripted, *tables}


def output_axes(
    program: Program, values: dict[str, Any], axes: dict[str, Sequence[Hashable]], names: Sequence[Hashable]
) -> list[list[Hashable]]:
    """The name of each output's axes, with None for one of length 1 that has none.

    `axes` has the same for each variable that isn't a table or a number, and `names` has all that occur.
    """
    lengths = {None: 1} | {name: length for length, name in enumerate(names, 2)}
    by_length = {length: name for name, length in lengths.items()}
    probe = {name: stand_in(v.dtype, v.shape) if hasattr(v, "dtype") else v for name, v in values.items()}
    # Any other fault is found with its own message.
    layouts(program, probe | {name: stand_in(values[name].dtype, (1,) * len(own)) for name, own in axes.items()})
    probe |= {name: stand_in(values[name].dtype, [lengths[axis] for axis in own]) for name, own in axes.items()}
    try:
        return [[by_length[length] for length in layout.shape] for layout in layouts(program, probe)]
    except (Error, KeyError) as cause:
        raise Error("axes of different names would meet; give a reduction `keepdims=True`") from cause


def trailing_axes(name: str, array: Any, names: Sequence[Hashable]) -> list[Hashable]:
    """The axes of a plain array, which meets the others by position."""
    if array.ndim > len(names):
        raise Error(f"`{name}` is a plain array of {array.ndim} axes, but the labelled values have {len(names)}")
    last = names[len(names) - array.ndim :]
    return [None if length == 1 else axis for axis, length in zip(last, array.shape, strict=True)]


def unnamed_dropped(result: Any, axes: list[Hashable]) -> Any:
    return result[(*(0 if axis is None else slice(None) for axis in axes), ...)]


def common_name(values: list[Any]) -> Any:
    """As in pandas and xarray, values of different names give a result without one."""
    return values[0].name if all(value.name == values[0].name for value in values) else None
