"""Carries out a program's steps on Dask arrays. Where to cut it, and what each step means, is the compiler's to say."""

import math
from typing import Any

from .. import _core
from .._columns import Column, Result
from .._core import Program
from .._errors import Error
from .._loaded import is_lazy
from .folds import PLAIN, Step, across_blocks, counted_back, size
from .maps import arrays_among, as_column, dask_array, each_block, shape_of, stand_ins
from .series import along_an_axis
from .subscripts import subscript, without_axes

# A block's results are NumPy's arrays.
ON_BLOCKS = {"pandas on Arrow": "pandas", "Arrow": "NumPy", "Polars": "NumPy", "torch": "NumPy"}


def run(program: Program, unwrapped: dict[str, Any], library: str) -> list[Result]:
    """A lazy array for each output. What would be refused later is refused now, if the lengths are known."""
    library = ON_BLOCKS.get(library, library)
    given = {name: as_column(value) for name, value in unwrapped.items()}
    is_labelled = any(getattr(value, "labels", ()) for value in given.values())
    are_known = not any(math.isnan(length) for array in arrays_among(given).values() for length in array.shape)
    described = _core.describe(program, stand_ins(given), library) if are_known or is_labelled else None
    if is_labelled:
        program = _core.on_plain_axes(program, stand_ins(given), library)
        given = {name: value._replace(labels=()) if type(value) is Column else value for name, value in given.items()}
    outputs = _Scope(given, library).outputs(program)
    if any(output.zone for output in outputs):
        raise Error("a result has a time zone, which a Dask array can't hold; pass naive dates")
    arrays = [dask_array().asanyarray(output.values) for output in outputs]
    notes = [fields[3:] for fields in described] if described else [(False, None, [], [], [])] * len(arrays)
    return [Result(array, None, array.dtype.name, *own) for array, own in zip(arrays, notes, strict=True)]


class _Scope:
    """The variables and the results of the steps so far."""

    def __init__(self, given: dict[str, Any], library: str) -> None:
        self.given, self.library = given, library
        self.values = dict(given)
        self.tables: set[str] = set()

    def outputs(self, program: Program, lookups_stand_apart: bool = False) -> list[Column]:
        fields, rest, _ = _core.steps(program, list(arrays_among(self.given)), lookups_stand_apart)
        is_in_rows = []
        for step in map(Step._make, fields):
            is_in_rows.append(self.carry_out(step))
            # A lookup of rows gives more axes than its indexes have, and so is no map.
            if step.kind == "table" and step.details and self.values[step.name].values.ndim > 1:
                return _Scope(self.given, self.library).outputs(program, lookups_stand_apart=True)
        alone = _core.each_output(rest)
        shapes = [self.shape(output) for output in alone]
        if is_in_rows and all(is_in_rows) and all(shape == self.shape(program) for shape in shapes):
            return each_block(program, self.library, self.given)
        if all(shape == shapes[0] for shape in shapes):
            return each_block(rest, self.library, self.values, self.tables)
        return [self.map(output) for output in alone]

    def shape(self, program: Program) -> tuple[Any, ...]:
        arrays = arrays_among(program._look_up(self.values, None))
        return shape_of({name: array for name, array in arrays.items() if name not in self.tables})

    def map(self, program: Program) -> Column:
        read = program._look_up(self.values, None)
        is_bare_array = program.names == [program.text] and type(read.get(program.text)) is Column
        return read[program.text] if is_bare_array else each_block(program, self.library, read, self.tables)[0]

    def number(self, program: Program) -> int:
        value = self.map(program).values
        if is_lazy(value):
            raise Error("a subscript needs a length that Dask doesn't know yet; call `compute_chunk_sizes` first")
        return int(value)

    def carry_out(self, step: Step) -> bool:
        """Adds the step's result. Returns whether the step could run within each block of the whole program."""
        operands = {name: self.map(program) for name, program in step.operands}
        arrays = arrays_among(operands)
        is_deferred = any(map(is_lazy, arrays.values()))
        arguments = step.call._look_up(operands, self.values)
        first = next(iter(operands.values()), None)
        if step.kind == "fold":
            axes = counted_back(step.details[0], len(shape_of(arrays)))
            is_cut = _is_cut(arrays, axes)
            if is_cut:
                kept = across_blocks(step.call, self.library, arguments, axes)
            else:
                [kept] = each_block(step.call, self.library, arguments, (), axes)
            self.values[step.name] = kept if step.details[1] else kept._replace(values=without_axes(kept.values, axes))
            whole = arrays_among(self.given)
            return step.details[1] and not _is_cut(whole, axes) and _have_shape(whole, shape_of(arrays))
        if step.kind == "size":
            self.values[step.name] = size(first.values, step.details) if first else 1
        elif step.kind == "table":
            self.values[step.name] = first
            self.tables.add(step.name)
        elif first is None or not is_deferred:
            self.values[step.name] = each_block(step.call, self.library, arguments)[0]
        elif step.kind == "along an axis":
            self.values[step.name] = along_an_axis(step.call, self.library, arguments, _on_plain_values)
        else:
            self.values[step.name] = self.moved(step, first)
        return False

    def moved(self, step: Step, column: Column) -> Column:
        array = column.values
        if step.kind == "transpose":
            return column._replace(values=array.transpose(step.details) if step.details else array.T)
        if step.kind == "subscript":
            return column._replace(values=subscript(array, [self.pick(bounds) for bounds in step.details]))
        times, axis = map(self.number, step.details)
        difference = Program("a != b" if array.dtype == bool else "a - b", **step.call.options)
        before = [slice(None)] * (axis % array.ndim)
        for _ in range(times):
            sides = {"a": slice(1, None), "b": slice(None, -1)}
            values = {
                name: column._replace(values=subscript(column.values, [*before, own])) for name, own in sides.items()
            }
            [column] = each_block(difference, self.library, values)
        return column

    def pick(self, bounds: list[Any]) -> Any:
        numbers = [None if bound is None else self.number(bound) for bound in bounds]
        match numbers:
            case []:
                return None
            case [index]:
                return index
            case [_, _]:
                return Ellipsis
        return slice(*numbers)


def _on_plain_values(program: Program, values: dict[str, Any]) -> Any:
    return _Scope(program._look_up(values, None), PLAIN).outputs(program)[0].values


def _is_cut(arrays: dict[str, Any], axes: list[int]) -> bool:
    return any(own.numblocks[axis] > 1 for own in arrays.values() if is_lazy(own) for axis in axes if -axis <= own.ndim)


def _have_shape(arrays: dict[str, Any], shape: tuple[Any, ...]) -> bool:
    try:
        return shape_of(arrays) == shape
    except Error:
        return False
