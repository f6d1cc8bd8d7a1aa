"""Python's and pandas' dates and durations. One with a time zone is an instant in UTC, and its zone is put back."""

import datetime
import sys
from typing import Any

import numpy as np

from ._columns import Column, Result
from ._errors import DTypeError, Error
from ._loaded import is_instance


def time_scalar(name: str, value: datetime.date | datetime.timedelta) -> Any:
    if isinstance(value, datetime.timedelta):
        return value.to_numpy() if hasattr(value, "to_numpy") else _exact_duration(name, value)
    zone = getattr(value, "tzinfo", None)
    if hasattr(value, "to_numpy"):
        date = value.to_numpy()
    elif isinstance(value, datetime.datetime):
        date = np.datetime64(value.replace(tzinfo=None)) - np.timedelta64(value.utcoffset() or datetime.timedelta(0))
    else:
        date = np.datetime64(value)
    return Column(np.asarray(date), zone=zone is not None and zone_name(zone), is_contained=False)


def _exact_duration(name: str, duration: datetime.timedelta) -> np.timedelta64:
    """In microseconds, or if 64 bits don't hold those, in a coarser unit that loses nothing."""
    microseconds = duration // datetime.timedelta(microseconds=1)
    if abs(microseconds) < 2**63:
        return np.timedelta64(microseconds, "us")
    if microseconds % 1000 == 0:
        return np.timedelta64(microseconds // 1000, "ms")
    raise Error(f"`{name}` overflows: {duration} is beyond what timedelta64[us] holds; round it to milliseconds")


def zone_name(zone: datetime.tzinfo) -> str:
    """Its name in the database of zones, or its fixed offset. It is empty if the zone has neither."""
    # zoneinfo, pytz and dateutil each have the name in a place of their own.
    file = getattr(zone, "_filename", "").rpartition("zoneinfo/")[2]
    if name := getattr(zone, "key", None) or getattr(zone, "zone", None) or file:
        return str(name)
    offset = zone.utcoffset(None)
    if offset is None or offset.microseconds:
        return ""
    minutes, seconds = divmod(int(abs(offset).total_seconds()), 60)
    text = f"{'-' if offset.days < 0 else '+'}{minutes // 60:02}:{minutes % 60:02}"
    return "UTC" if not offset else f"{text}:{seconds:02}" if seconds else text


def in_zone(result: Result, given: dict[str, Any]) -> Any:
    """A result of one axis or none, whose dates have a zone, as pandas' array."""
    pandas = sys.modules.get("pandas")
    if pandas is None or result.zone is None or not isinstance(result.values, np.ndarray) or result.values.ndim > 1:
        raise DTypeError("a result has a time zone, which only pandas' scalars and columns can hold; pass naive dates")
    variable, name = result.zone
    owner: Any = given.get(variable)
    dtype = owner.dtypes.iloc[0] if is_instance(owner, "pandas", "DataFrame") else getattr(owner, "dtype", None)
    zone = getattr(dtype, "tz", None) or (owner.tzinfo if isinstance(owner, datetime.datetime) else name)
    dates = np.atleast_1d(result.values)
    if result.mask is not None:
        dates[np.atleast_1d(result.mask)] = "NaT"
    return pandas.DatetimeIndex(dates, copy=False).tz_localize("UTC").tz_convert(zone).array
