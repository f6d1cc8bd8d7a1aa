"""Runs a program on unwrapped values, whether they are in memory or lazy."""

from typing import Any

import numpy as np

from . import _core, _dask
from ._columns import Column, Result
from ._core import Program
from ._loaded import is_lazy

COPY = Program("x")


def results(program: Program, values: dict[str, Any], library: str, order: str = "K") -> list[Result]:
    return [tuple.__new__(Result, fields) for fields in _core.run(program, values, library, order)]


def lazy_results(program: Program, values: dict[str, Any], library: str) -> list[Result]:
    return _dask.run(program, {name: in_arrays(value) for name, value in values.items()}, library)


def in_arrays(value: Any) -> Any:
    """The value with NumPy's arrays in the place of any capsules, which takes a copy."""
    if type(value) is not Column or isinstance(value.values, np.ndarray) or is_lazy(value.values):
        return value
    [copy] = results(COPY, {"x": value._replace(is_contained=True)}, "NumPy")
    zone = copy.zone[1] if copy.zone else False
    return value._replace(values=copy.values, mask=copy.mask, is_nullable=copy.is_nullable, zone=zone, is_scalar=False)
