"""Python's and pandas' dates and durations. One with a time zone is an instant in UTC, and its zone is put back."""

import datetime
import sys
from typing import Any

import numpy as np

from ._core import Program
from ._errors import DTypeError, Error
from ._loaded import is_instance, type_name


def as_numpy(name: str, value: Any) -> Any:
    """A date, a duration or a column of zoned dates as NumPy's. Anything else is given back."""
    if is_instance(value, "pandas", "Timestamp", "Timedelta"):
        return value.to_numpy()
    if _is_pandas_nat(value):
        return np.datetime64("NaT", "s")
    if isinstance(value, datetime.datetime):
        offset = value.utcoffset() or datetime.timedelta(0)
        return np.datetime64(value.replace(tzinfo=None)) - np.timedelta64(offset)
    if isinstance(value, datetime.date):
        return np.datetime64(value)
    if isinstance(value, datetime.timedelta):
        return _exact_duration(name, value)
    if zone_of(value) is not None:
        return sys.modules["pandas"].DatetimeIndex(value, copy=False).tz_convert(None).to_numpy()
    if _has_foreign_zone(value):
        raise DTypeError(f"`{name}` is a {type_name(value)} whose time zone would be lost; call `mapfuse.apply`")
    return value


def _exact_duration(name: str, duration: datetime.timedelta) -> np.timedelta64:
    """In microseconds, or if 64 bits don't hold those, in a coarser unit that loses nothing."""
    microseconds = duration // datetime.timedelta(microseconds=1)
    if abs(microseconds) < 2**63:
        return np.timedelta64(microseconds, "us")
    if microseconds % 1000 == 0:
        return np.timedelta64(microseconds // 1000, "ms")
    raise Error(f"`{name}` overflows: {duration} is beyond what timedelta64[us] holds; round it to milliseconds")


def output_zones(program: Program, given: dict[str, Any], plain: dict[str, Any]) -> list[Any]:
    """Each output's time zone, or None. It refuses a program in which zoned and naive dates meet."""
    dates = [name for name, value in plain.items() if hasattr(value, "dtype") and value.dtype.kind == "M"]
    # NumPy's own dates stand for UTC beside text with an offset, as they do in NumPy.
    if all(isinstance(given[name], np.ndarray | np.generic) for name in dates):
        return []
    return kept_zones(program, {name: zone_of(given[name]) for name in dates if not _is_pandas_nat(given[name])})


def kept_zones(program: Program, dates: dict[str, Any]) -> list[Any]:
    """The same, from each date's zone or None."""
    zones = {name: zone for name, zone in dates.items() if zone is not None}
    naive = [name for name in dates if name not in zones]
    return [None if source is None else [*zones.values()][source] for source in program._zones(naive, [*zones])]


def put_zone_on(result: Any, zone: Any) -> Any:
    """Instants in UTC as pandas' Series, index or Timestamp in that zone."""
    pandas = sys.modules.get("pandas")
    if is_instance(result, "pandas", "Series"):
        return result.dt.tz_localize("UTC").dt.tz_convert(zone)
    if pandas is None or not isinstance(result, np.ndarray) or result.ndim > 1:
        raise DTypeError("a result has a time zone, which only pandas' scalars and columns can hold; pass naive dates")
    held = pandas.DatetimeIndex(result) if result.ndim else pandas.Timestamp(result[()])
    return held.tz_localize("UTC").tz_convert(zone)


def _is_pandas_nat(value: Any) -> bool:
    return is_instance(value, "pandas.api.typing", "NaTType")


def zone_of(value: Any) -> Any:
    if isinstance(value, datetime.datetime):
        return value.tzinfo
    is_column = is_instance(value, "pandas", "Series", "Index") or is_instance(value, "pandas.arrays", "DatetimeArray")
    return value.dtype.tz if is_column and is_instance(value.dtype, "pandas", "DatetimeTZDtype") else None


def _has_foreign_zone(value: Any) -> bool:
    if is_instance(value, "polars", "Series", "DataFrame"):
        dtypes = value.dtypes if hasattr(value, "dtypes") else [value.dtype]
        return any(getattr(dtype, "time_zone", None) for dtype in dtypes)
    if is_instance(value, "pyarrow", "Table", "RecordBatch"):
        return any(map(_has_foreign_zone, value.columns))
    return is_instance(value, "pyarrow", "Array", "ChunkedArray") and getattr(value.type, "tz", None) is not None
