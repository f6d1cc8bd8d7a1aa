"""pandas' and xarray's labels. Those libraries pair elements by label, and mapfuse by position, so the two must agree.

Which axes meet depends on the program: in `p - mean(q)`, none do. The compiler's shape check knows that, so it is asked
about a *probe*: values of the same dtypes and ranks, in which equal labels have equal lengths, unequal labels have
unequal lengths, and an axis without labels has length 1. If the probe's shapes don't broadcast, then unequal labels
meet. If they do, the lengths of each output tell whose labels it has.

A subscript or a table doesn't fit a probe. In a program that has one, all labels must be equal, but for a table's.
"""

import operator
import sys
from collections.abc import Callable
from functools import lru_cache
from itertools import combinations_with_replacement
from typing import Any

import numpy as np

from ._core import Program
from ._errors import DTypeError, Error
from ._loaded import is_instance, type_name

Shape = tuple[int, ...]
# The probe's shape of each value that has labels.
Probe = dict[str, Shape]


class Labels:
    """The labels of one call. Making it refuses the call if they would change its answer."""

    def __init__(self, program: Program, given: dict[str, Any], plain: dict[str, Any]) -> None:
        unpaired = program._unpaired()
        self.can_probe = unpaired is None
        if unpaired is not None:
            refuse_subscripted({name: given[name] for name in unpaired[0] if name in given})
            given = {name: value for name, value in given.items() if name not in unpaired[1]}
        self.source, self.given = (program.text, program.options.get("functions")), given
        self.types = tuple((name, _kind(v), getattr(v, "ndim", 0)) for name, v in plain.items())
        tables = {name: v.axes for name, v in given.items() if is_instance(v, "pandas", "Series", "DataFrame")}
        arrays = {name: v for name, v in given.items() if is_instance(v, "xarray", "DataArray", "Variable")}
        self.check("indexes", _probe(tables, _are_equal))
        self.check("dimensions", _probe({name: array.dims for name, array in arrays.items()}, operator.eq))
        self.check("coordinates", _probe({name: _coordinates(array) for name, array in arrays.items()}, _are_equal))

    def shapes(self, probe: Probe) -> tuple[Shape, ...] | None:
        if self.can_probe:
            return _output_shapes(self.source, self.types, tuple(probe.items()))
        try:
            return (np.broadcast_shapes(*probe.values()),)
        except ValueError:
            return None

    def check(self, what: str, probe: Probe) -> None:
        # A program that fails without any labels has another fault, which the call itself will name.
        if not probe or self.shapes(probe) is not None or self.shapes({}) is None:
            return
        pairs = combinations_with_replacement(probe, 2)
        a, b = next(pair for pair in pairs if self.shapes({name: probe[name] for name in pair}) is None)
        types = " and a ".join(dict.fromkeys(type_name(self.given[name]) for name in (a, b)))
        who = f"two axes of `{a}`" if a == b else f"`{a}` and `{b}`"
        raise Error(f"{who} have unequal {what}, and a {types} would be paired by position; align them first")

    def put_on(self, position: int, result: Any) -> Any:
        """The output at `position` as a Series, if its one axis is that of a Series among the inputs."""
        if result.ndim != 1:
            return result
        source, name = None, None
        for variable, series in self.given.items():
            if not is_instance(series, "pandas", "Series") or len(series) != len(result):
                continue
            shapes = self.shapes({variable: (2,)})
            if shapes is None or shapes[position if self.can_probe else 0] != (2,):
                continue
            if source is None:
                source, name = series, series.name
            elif series.name is not name and (series.name == name) is not True:
                # As in pandas, Series of different names give a result without one.
                name = None
                break
        if source is None:
            return result
        try:
            return sys.modules["pandas"].Series(result, index=source.index, name=name, copy=False)
        except (TypeError, ValueError) as cause:
            raise DTypeError(f"a pandas.Series can't hold a result of {result.dtype}; cast it in the text") from cause


def refuse_subscripted(values: dict[str, Any]) -> None:
    for name, value in values.items():
        if is_instance(value, "pandas", "Series", "DataFrame") or is_instance(value, "xarray", "DataArray"):
            raise Error(f"`{name}` is a {type_name(value)}, and a subscript would lose its labels; pass `.to_numpy()`")


def _kind(value: Any) -> Any:
    """An array's dtype, or a number's type."""
    return getattr(value, "dtype", type(value))


def _coordinates(array: Any) -> list[Any]:
    indexes = getattr(array, "indexes", {})
    return [indexes.get(dimension) for dimension in array.dims]


def _are_equal(first: Any, second: Any) -> bool:
    return first is second or first.equals(second)


def _probe(labels: dict[str, Any], are_equal: Callable[[Any, Any], bool]) -> Probe:
    distinct: list[Any] = []

    def length(label: Any) -> int:
        if label is None:
            return 1
        for position, known in enumerate(distinct):
            if are_equal(known, label):
                return position + 2
        distinct.append(label)
        return len(distinct) + 1

    return {name: tuple(map(length, axes)) for name, axes in labels.items()}


@lru_cache(maxsize=1024)
def _output_shapes(
    source: tuple[str, str | None], types: tuple[tuple[str, Any, int], ...], probe: tuple[tuple[str, Shape], ...]
) -> tuple[Shape, ...] | None:
    """None if the probe is refused."""
    shapes = dict(probe)

    def stand_in(name: str, kind: Any, rank: int) -> Any:
        is_number = isinstance(kind, type)
        return kind(1) if is_number else np.broadcast_to(np.zeros((), kind), shapes.get(name, (1,) * rank))

    try:
        outputs = Program(source[0], functions=source[1])._shapes(
            {name: stand_in(name, kind, rank) for name, kind, rank in types}
        )
    except Error:
        return None
    return tuple(map(tuple, outputs))
