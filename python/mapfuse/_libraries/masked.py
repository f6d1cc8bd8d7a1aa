"""NumPy's masked arrays."""

from typing import Any

import numpy as np

from .._call import Call
from .._columns import Result, is_masked, masked, masked_column
from .._errors import Error
from .._loaded import is_lazy
from .._plain import plain
from . import arrays

LIBRARY = "masked"


def owns(kind: type) -> bool:
    return issubclass(kind, np.ma.MaskedArray) and kind is not type(np.ma.masked)


def unwrap(name: str, value: Any, call: Call) -> Any:
    if call.is_lazy and is_lazy(value):
        return value
    return masked_column(value if type(value) is np.ma.MaskedArray and not value.dtype.names else plain(name, value))


def wrap(result: Result, name: str | None, call: Call) -> Any:
    if result.zone is not None or not isinstance(result.values, np.ndarray):
        return arrays.wrap(result, name, call)
    array = masked(result.values, result.mask)
    if not array.ndim:
        return array[()]
    first = call.given[(result.attributed or result.sources)[0]] if result.sources else None
    # A raster's fill value is how its file marks the gaps.
    fill = getattr(first, "_fill_value", None)
    if fill is not None and (first.dtype == array.dtype or _holds(array.dtype, fill)):  # type: ignore[union-attr]
        array.fill_value = fill
    return array


def _holds(dtype: Any, fill: Any) -> bool:
    if dtype.kind not in "iufc" or fill.dtype.kind not in "iuf":
        return False
    with np.errstate(all="ignore"):
        return bool(fill.astype(dtype) == fill or (dtype.kind in "fc" and np.isnan(fill)))


def check_target(target: Any) -> None:
    if target.hardmask:
        raise Error("`out` has a hard mask, which a result couldn't lift")
    if np.ma.getmask(target) is not np.ma.nomask and not np.ma.getmask(target).flags.writeable:
        raise Error("`out` has a read-only mask")


def set_mask(target: Any, mask: Any, call: Call) -> None:
    """NumPy lets arrays share a mask that share no data, so only the mask of a view is written where it lies."""
    old = np.ma.getmask(target)
    is_view = isinstance(old.base, np.ndarray) and _whole(old).size == _whole(target).size
    others = [value for value in call.given.values() if is_masked(value) and not np.may_share_memory(value, target)]
    if is_view and not any(np.may_share_memory(np.ma.getmask(other), old) for other in others):
        old[...] = mask
    else:
        target._mask, target._sharedmask = mask, False


def _whole(view: Any) -> Any:
    while isinstance(view.base, np.ndarray):
        view = view.base
    return view
