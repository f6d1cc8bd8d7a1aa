"""Where variables are looked up: in the caller's scope, and in tables and other mappings."""

import sys
from collections import Counter
from inspect import CO_OPTIMIZED
from types import FrameType
from typing import Any

from . import _core
from ._columns import exporter
from ._errors import DTypeError, Error
from ._loaded import is_instance, type_name
from ._typing import Namespace

# Before Python 3.13 a function's `f_locals` is a copy of its variables, which the frame keeps.
LOCALS_ARE_COPIED = sys.version_info < (3, 13)


def namespaces(local: Namespace | None, global_: Namespace | None, depth: int) -> tuple[Namespace, Namespace]:
    """Those that are given, or else those of the frame that is so many levels above this one."""
    frame = sys._getframe(depth)
    return _locals(frame) if local is None else local, frame.f_globals if global_ is None else global_


def _locals(frame: FrameType) -> Namespace:
    kept, code = frame.f_locals, frame.f_code
    # The references are the frame's, this name's and the argument's. Any other came from `locals()`.
    if not (LOCALS_ARE_COPIED and code.co_flags & CO_OPTIMIZED) or sys.getrefcount(kept) > 3 or frame.f_trace:
        return kept
    variables = kept.copy()
    for name in code.co_varnames + code.co_cellvars + code.co_freevars:
        kept.pop(name, None)
    return variables


def as_mapping(source: Any) -> Any:
    """The source as a mapping, which raises KeyError for a name that it lacks."""
    if isinstance(source, dict):
        return source
    if is_instance(source, "pandas", "DataFrame"):
        return _Frame(source)
    if is_instance(source, "pyarrow", "Table", "RecordBatch"):
        return _Columns(source, source.column_names)
    is_arrow = hasattr(type(source), "__arrow_c_stream__") or hasattr(type(source), "__arrow_c_array__")
    # Exporting a whole frame could copy it.
    if is_arrow and not (is_instance(source, "polars", "DataFrame") or is_instance(source, "pandas", "Series")):
        columns = _core.read_table(exporter(source))
        fields = {name: ForeignColumn(field, source) for name, field in columns}
        return _Columns(fields, [name for name, _ in columns])
    return _Mapping(source)


class ForeignColumn:
    """A column of a table that is known only through Arrow's capsules."""

    def __init__(self, field: Any, table: Any) -> None:
        self.field, self.table = field, table


class _Mapping:
    """Not every mapping says with a KeyError that it lacks a name."""

    def __init__(self, source: Any) -> None:
        self.source = source

    def __getitem__(self, name: str) -> Any:
        try:
            return self.source[name]
        except KeyError:
            raise
        except Exception as cause:
            fields = getattr(getattr(self.source, "dtype", None), "names", None)
            if fields is not None and name not in fields:
                raise KeyError(name) from cause
            if isinstance(cause, TypeError | IndexError):
                raise DTypeError(f"a {type_name(self.source)} can't give the value of `{name}`: {cause}") from cause
            if hasattr(self.source, "__contains__") and name not in self.source:
                raise KeyError(name) from cause
            raise


class _Columns:
    def __init__(self, table: Any, names: list[str]) -> None:
        self.table, self.counts = table, Counter(names)

    def __getitem__(self, name: str) -> Any:
        if self.counts[name] > 1:
            raise Error(f"two columns are called `{name}`")
        return self.table[name]


class _Frame:
    """A frame's columns, and then the levels of its index."""

    def __init__(self, frame: Any) -> None:
        self.frame = frame

    def __getitem__(self, name: str) -> Any:
        frame = self.frame
        if name in frame.columns:
            column = frame[name]
            if column.ndim > 1 and frame.columns.nlevels == 1:
                raise Error(f"two columns are called `{name}`")
            return column
        if list(frame.index.names).count(name) > 1:
            raise Error(f"two levels of the index are called `{name}`")
        if name not in frame.index.names:
            raise KeyError(name)
        return frame.index.get_level_values(name).to_series(frame.index)

    @property
    def index_as_column(self) -> Any:
        return self.frame.index.to_series()
