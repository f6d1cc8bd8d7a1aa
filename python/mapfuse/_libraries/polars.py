"""Polars' Series. Their public methods take longer than arithmetic on a short one does, so their cores are used."""

import sys
from functools import cache
from typing import Any

from .. import _core
from .._call import Call
from .._columns import Column, Result
from .._loaded import is_subclass
from .arrow import as_matrix, unheld

LIBRARY = "Polars"


def owns(kind: type) -> bool:
    return is_subclass(kind, "polars", "Series", "DataFrame")


def unwrap(name: str, value: Any, call: Call) -> Any:
    core = getattr(value, "_s", None)
    return as_matrix(name, value) if core is None else Column(core.__arrow_c_stream__)


def wrap(result: Result, name: str | None, call: Call) -> Any:
    column, sources = result.values, result.sources
    if type(column) is not _core.ArrowColumn:
        return unheld(result, call)
    column.name = name or (call.given[sources[0]]._s.name() if sources else "")
    of_core, of_capsules = _constructors()
    series = of_core(of_capsules(column))
    return series.item() if column.is_scalar else series


@cache
def _constructors() -> tuple[Any, Any]:
    series = sys.modules["polars"].Series
    return series._from_pyseries, type(series()._s).from_arrow_c_array
