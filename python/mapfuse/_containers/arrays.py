"""NumPy's arrays, plain or masked, and Dask's arrays of either."""

from typing import Any

from .. import _dask, _masked, _time
from .._columns import listed
from .._core import Program
from .._errors import Error

TAKES_OUT = True


def library(value: Any) -> str | None:
    return "NumPy" if _dask.is_lazy(value) or _masked.is_masked(value) else None


def run(program: Program, given: dict[str, Any], values: dict[str, Any], out: list[Any]) -> list[Any]:
    if not any(map(_masked.is_masked, [*values.values(), *out])):
        return listed(program(given, out=tuple(out) or None))
    if any(_time.output_zones(program, given, values)):
        raise Error("a result has a time zone, which a masked array can't hold; pass naive dates")
    if any(map(_dask.is_lazy, values.values())):
        if out:
            raise Error("`out` can't be used with Dask arrays, whose result is lazy; use `dask.array.store`")
        return _dask.call(program, values)
    if out:
        _masked.run_into(program, values, out)
        return out
    return [result if result.ndim else result[()] for result in _masked.run(program, values)]
