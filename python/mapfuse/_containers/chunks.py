"""Runs a program on columns in chunks, into Arrow's buffers.

The columns are cut wherever any of them is, and an element-wise program runs on one piece after another. For any other
program each column's chunks are joined first, which copies them.
"""

import sys
from bisect import bisect_right
from collections.abc import Iterator
from itertools import accumulate, pairwise
from typing import Any, NamedTuple

import numpy as np

from .. import _core, _time
from .._columns import Bits, Column, Layout, empty, layouts
from .._core import ArrowColumn, Program
from .._errors import DTypeError, Error, OutOfMemoryError
from .capsules import FORMATS, Chunks, stored


class Result(NamedTuple):
    column: ArrowColumn
    # Whether it stands for a single value, as a reduction of everything does.
    is_scalar: bool


def run(program: Program, given: dict[str, Any], values: dict[str, Any]) -> list[Result]:
    """The values are `Chunks`, plain arrays and numbers."""
    columns = {name: value for name, value in values.items() if isinstance(value, Chunks)}
    dates = [name for name, value in values.items() if hasattr(value, "dtype") and value.dtype.kind == "M"]
    zones = _time.kept_zones(program, {name: _zone(given[name], values[name]) for name in dates})
    days = [name for name in dates if name in columns and columns[name].dtype == "datetime64[D]"]
    adapted = _core.for_arrow(program, days)

    pieces = list(_pieces(program, values))
    each = [layouts(adapted, piece) for piece, _ in pieces]
    if len(pieces) > 1 and any(layout.shape != [len(pieces[0][1])] for layout in each[0]):
        pieces = [(_joined(values), range(0))]
        each = [layouts(adapted, pieces[0][0])]
    outputs = []
    for position, layout in enumerate(each[0]):
        shape = [pieces[-1][1].stop] if len(pieces) > 1 else layout.shape
        may_be_missing = any(own[position].may_be_missing for own in each)
        outputs.append(_room(Layout(layout.dtype, shape, None, may_be_missing)))
    for piece, rows in pieces:
        _core.run_into(adapted, piece, [_part(output, rows) for output in outputs] if len(pieces) > 1 else outputs)

    results = []
    for (array, flags, *_), layout, zone in zip(outputs, each[0], zones, strict=True):
        code = FORMATS[layout.dtype]
        buffer = array.bytes if isinstance(array, Bits) else array.view("uint8")
        column = ArrowColumn(code + (zone or "") * code.endswith(":"), _length(array), flags and flags.bytes, buffer)
        results.append(Result(column, not layout.shape))
    return results


def _zone(given: Any, value: Any) -> str | None:
    zone = getattr(value, "zone", None) or _time.zone_of(given)
    return zone if zone is None or isinstance(zone, str) else getattr(zone, "key", "UTC")


def _length(elements: Any) -> int:
    return elements.length if isinstance(elements, Bits) else len(elements)


def _part(column: Column, rows: range) -> Column:
    def part(elements: Any) -> Any:
        if isinstance(elements, Bits):
            return Bits(elements.bytes, elements.offset + rows.start, len(rows))
        return None if elements is None else elements[rows.start : rows.stop]

    return column._replace(values=part(column.values), flags=part(column.flags))


def _room(layout: Layout) -> Column:
    if layout.dtype not in FORMATS:
        raise DTypeError(f"Arrow can't hold a result of {layout.dtype}; cast it in the text")
    if len(layout.shape) > 1:
        raise Error(f"a result has shape {tuple(layout.shape)}, but a column has one axis")
    [length] = layout.shape or [1]

    def bits() -> Bits:
        return Bits(np.zeros(-(-length // 8), "uint8"), 0, length)

    values = bits() if layout.dtype == "bool" else _elements(layout._replace(shape=[length]), stored(layout.dtype))
    return Column(values, bits() if layout.may_be_missing else None)


def _elements(layout: Layout, dtype: Any) -> Any:
    """pyarrow's pool keeps the memory of freed columns. The system's fresh pages would take far longer."""
    pyarrow = sys.modules.get("pyarrow")
    if pyarrow is None:
        return empty(layout, dtype)
    try:
        return np.frombuffer(pyarrow.allocate_buffer(layout.shape[0] * dtype.itemsize), dtype)
    except MemoryError as cause:
        raise OutOfMemoryError(f"an output is too large: {cause}") from cause


def _pieces(program: Program, values: dict[str, Any]) -> Iterator[tuple[dict[str, Any], range]]:
    """The values for each run, and its rows if there are several."""
    if all(len(value.chunks) == 1 for value in values.values() if isinstance(value, Chunks)):
        yield _joined(values), range(0)
        return
    _, tables = program._unpaired() or ([], [])
    paired = {}
    for name, value in values.items():
        chunks = value.chunks if isinstance(value, Chunks) else [Column(value, is_nullable=False)]
        if name not in tables and (isinstance(chunks[0].values, Bits) or np.ndim(chunks[0].values)):
            paired[name] = chunks
    starts = {name: [0, *accumulate(_length(chunk.values) for chunk in own)] for name, own in paired.items()}
    is_flat = all(np.ndim(values[name]) == 1 for name in paired if not isinstance(values[name], Chunks))
    totals = {own[-1] for own in starts.values()}
    if not (is_flat and len(totals) == 1 and 0 not in totals and _core.is_element_wise(program)):
        yield _joined(values), range(0)
        return
    whole = _joined({name: value for name, value in values.items() if name not in paired})
    for start, stop in pairwise(sorted({cut for own in starts.values() for cut in own})):
        piece = dict(whole)
        for name, chunks in paired.items():
            index = bisect_right(starts[name], start) - 1
            piece[name] = _part(chunks[index], range(start - starts[name][index], stop - starts[name][index]))
        yield piece, range(start, stop)


def unpacked(elements: Any) -> Any:
    if not isinstance(elements, Bits):
        return elements
    first, skipped = divmod(elements.offset, 8)
    return np.unpackbits(elements.bytes[first:], count=skipped + elements.length, bitorder="little")[skipped:].view(
        bool
    )


def _joined(values: dict[str, Any]) -> dict[str, Any]:
    def flags(chunk: Column) -> Any:
        return np.ones(_length(chunk.values), bool) if chunk.flags is None else unpacked(chunk.flags)

    def joined(chunks: list[Column]) -> Column:
        if len(chunks) == 1:
            return chunks[0]
        has_flags = any(chunk.flags is not None for chunk in chunks)
        array = np.concatenate([unpacked(chunk.values) for chunk in chunks])
        return Column(array, np.concatenate([flags(chunk) for chunk in chunks]) if has_flags else None)

    return {name: joined(value.chunks) if isinstance(value, Chunks) else value for name, value in values.items()}
