"""Reads any library's Arrow arrays through their capsules, without a copy."""

from typing import Any, NamedTuple

import numpy as np

from .. import _core
from .._columns import Bits, Column
from .._errors import DTypeError, Error

UNITS = {"s": "s", "m": "ms", "u": "us", "n": "ns"}
NUMBERS = "bool int8 uint8 int16 uint16 int32 uint32 int64 uint64 float16 float32 float64".split()
# NumPy's name for each of Arrow's formats. After a timestamp's comes its time zone.
DTYPES = {
    **dict(zip("bcCsSiIlLefg", NUMBERS, strict=True)),
    "tdD": "datetime64[D]",
    "tdm": "datetime64[ms]",
    **{f"ts{code}:": f"datetime64[{unit}]" for code, unit in UNITS.items()},
    **{f"tD{code}": f"timedelta64[{unit}]" for code, unit in UNITS.items()},
}
FORMATS = {dtype: code for code, dtype in DTYPES.items()}
STRUCT = "+s"


class Chunks(NamedTuple):
    """A column in one chunk or more."""

    dtype: Any
    chunks: list[Column]
    zone: str | None = None


class Memory:
    """Some bytes for NumPy to see. An array of them keeps their owner alive."""

    def __init__(self, owner: object, address: int, size: int) -> None:
        self.owner = owner
        self.__array_interface__ = {"version": 3, "data": (address, True), "shape": (size,), "typestr": "|u1"}


class Field:
    """A column of a table, which is looked at only if the program names it."""

    def __init__(self, table: Any, code: str, arrays: list[tuple[Any, object]]) -> None:
        self.table, self.code, self.arrays = table, code, arrays


def has_capsule(value: Any) -> bool:
    return hasattr(type(value), "__arrow_c_array__") or hasattr(type(value), "__arrow_c_stream__")


def stored(dtype: Any) -> Any:
    """What Arrow's buffers hold for a dtype."""
    return np.dtype("int32" if dtype == "datetime64[D]" else dtype)


def _read(value: Any) -> Any:
    if hasattr(type(value), "__arrow_c_array__"):
        return _core.read_arrow_array(*value.__arrow_c_array__())
    return _core.read_arrow_stream(value.__arrow_c_stream__())


def fields(table: Any) -> dict[str, Field]:
    (own, *children), batches = _read(table)
    if own[1] != STRUCT:
        raise DTypeError("the source is a column, and not a table")
    if any(chunks[0][2] and chunks[0][3][0] for chunks, _ in batches):
        raise Error("the source has rows that are missing as a whole; pass its columns")
    found: dict[str, Field] = {}
    for position, (name, code) in enumerate(children, 1):
        arrays = []
        for chunks, owner in batches:
            (rows, first, *_), (_, offset, nulls, buffers) = chunks[0], chunks[position]
            arrays.append(((rows, offset + first, nulls, buffers), owner))
        found[name] = Field(table, "that two columns share" if name in found else code, arrays)
    return found


def column(name: str, value: Any) -> Chunks:
    if not isinstance(value, Field):
        ((_, code), *_), batches = _read(value)
        value = Field(value, code, [(chunks[0], owner) for chunks, owner in batches])
    code, zone = (value.code[:4], value.code[4:]) if value.code.startswith("ts") else (value.code, "")
    if code == STRUCT:
        raise DTypeError(f"`{name}` is a table, and not a column; pass it as the source, and name its columns")
    if code not in DTYPES:
        takes = "mapfuse takes bools, integers, floats, dates, timestamps and durations"
        raise DTypeError(f"`{name}` has an Arrow type ({code}) that must be cast first: {takes}")
    dtype = np.dtype(DTYPES[code])
    chunks = [_chunk(stored(dtype), owner, *array) for array, owner in value.arrays if array[0]]
    return Chunks(dtype, chunks or [Column(np.empty(0, stored(dtype)))], zone or None)


def _chunk(dtype: Any, owner: object, length: int, offset: int, nulls: int, buffers: list[int]) -> Column:
    def bits(address: int) -> Bits:
        return Bits(np.asarray(Memory(owner, address, -(-(offset + length) // 8))), offset, length)

    flags = bits(buffers[0]) if nulls and buffers[0] else None
    if dtype.kind == "b":
        return Column(bits(buffers[1]), flags)
    memory = Memory(owner, buffers[1] + offset * dtype.itemsize, length * dtype.itemsize)
    return Column(np.asarray(memory).view(dtype), flags)
