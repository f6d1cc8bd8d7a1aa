"""Each library of containers has an adapter: a module with the members of `Adapter`. It only unwraps and wraps."""

from functools import lru_cache
from typing import Any, Protocol

from .._call import Call
from .._columns import Result
from . import arrays, arrow, masked, pandas, polars, torch, xarray


class Adapter(Protocol):
    # Which conventions the compiler is to follow.
    LIBRARY: str

    def owns(self, kind: type) -> bool:
        """Whether values of this type are the library's containers."""

    def unwrap(self, name: str, value: Any, call: Call) -> Any:
        """A `Column`, or a plain value."""

    def wrap(self, result: Result, name: str | None, call: Call) -> Any:
        """The container for a result, which the text may have given a name."""


# A type belongs to the first that owns it, since pandas' and Polars' have Arrow's capsules too. Of several libraries in
# one call, the results belong to the first.
ADAPTERS: list[Adapter] = [xarray, pandas, polars, arrow, masked, torch]
PLAIN: Adapter = arrays


@lru_cache(maxsize=256)
def adapter_of(kind: type) -> Adapter | None:
    return next((adapter for adapter in ADAPTERS if adapter.owns(kind)), None)
