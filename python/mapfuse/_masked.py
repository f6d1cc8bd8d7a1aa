"""Programs on NumPy's masked arrays, among plain arrays and numbers."""

from typing import Any

import numpy as np

from . import _columns, _core
from ._columns import Column, listed
from ._core import Program
from ._errors import DTypeError, Error
from ._loaded import is_instance, type_name


def is_masked(value: object) -> bool:
    """Whether it is a masked array, or a lazy array of such blocks."""
    return is_instance(getattr(value, "_meta", value), "numpy.ma", "MaskedArray")


def column(value: Any) -> Any:
    if not is_masked(value):
        return value
    mask = np.ma.getmask(value)
    return Column(np.asarray(value.data), np.asarray(mask) if mask.any() else None, is_mask=True)


def run(program: Program, values: dict[str, Any]) -> list[Any]:
    """The results, which are masked arrays if any value is."""
    if not any(map(is_masked, values.values())):
        return listed(program(values))
    results = _columns.run(program, {name: column(value) for name, value in values.items()})
    first = next(filter(is_masked, values.values()))

    def masked(array: Any, mask: Any) -> Any:
        # A raster's fill value is how its file marks the gaps. `np.ma.masked` has none that can be read.
        keeps_fill = array.dtype == first.dtype and first is not np.ma.masked
        return np.ma.MaskedArray(
            array, np.ma.nomask if mask is None else mask, fill_value=first.fill_value if keeps_fill else None
        )

    return [masked(array, mask) for array, mask, *_ in results]


def run_into(program: Program, values: dict[str, Any], targets: list[Any]) -> None:
    outputs = []
    for target in targets:
        if not isinstance(target, np.ndarray):
            raise DTypeError(f"`out` must be a NumPy array or a tuple of them, not {type_name(target)}")
        if getattr(target, "hardmask", False):
            raise Error("`out` has a hard mask, which a result couldn't lift")
        outputs.append(
            Column(np.asarray(target), np.empty_like(target, bool, subok=False) if is_masked(target) else None)
        )
    _core.run_into(program, {name: column(value) for name, value in values.items()}, outputs, "same_kind")
    for target, output in zip(targets, outputs, strict=True):
        if output.flags is not None:
            target.mask = ~output.flags
