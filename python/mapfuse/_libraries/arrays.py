"""NumPy's plain arrays, and Dask's. A result that no container can hold is one of these too."""

import sys
from typing import Any

from .._call import Call
from .._columns import Result, as_array
from .._time import in_zone

LIBRARY = "NumPy"


def owns(kind: type) -> bool:
    return False


def unwrap(name: str, value: Any, call: Call) -> Any:
    return value


def wrap(result: Result, name: str | None, call: Call) -> Any:
    if result.zone is not None:
        dates = in_zone(result, call.given)
        return sys.modules["pandas"].DatetimeIndex(dates) if result.values.ndim else dates[0]
    array = as_array(result)
    return array if result.mask is None or array.ndim else array[()]
