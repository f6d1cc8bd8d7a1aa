"""`mapfuse.apply`. Each library has an adapter: a module with the members of `Adapter`."""

from typing import Any, Protocol

from .._core import Program
from .._dask import is_lazy
from .._errors import Error
from .._foreign import plain
from .._loaded import type_name
from . import arrays, arrow, pandas, torch, xarray


class Adapter(Protocol):
    TAKES_OUT: bool

    def library(self, value: Any) -> str | None:
        """The name of the value's library, if this adapter takes the value."""

    def run(self, program: Program, given: dict[str, Any], values: dict[str, Any], out: list[Any]) -> list[Any]:
        """The results. `values` are those `given`, with all but its own as plain arrays and numbers."""


# pandas' types have Arrow's capsules too, so it comes first.
ADAPTERS: list[Adapter] = [pandas, xarray, torch, arrays, arrow]


def run(program: Program, source: Any, keywords: dict[str, Any], out: Any) -> list[Any]:
    given = program._look_up({} if source is None else arrow.as_mapping(source), None, keywords)
    targets = [] if out is None else list(out) if isinstance(out, tuple) and out else [out]
    owners = {name: owner for name, value in given.items() if (owner := _owner(value))}
    if (xarray, "xarray") in owners.values():
        # A Dask array is what a lazy DataArray holds, so beside one it counts as plain.
        owners = {name: owner for name, owner in owners.items() if not is_lazy(given[name])}
    libraries = {owner: f"`{name}` is a {type_name(given[name])}" for name, owner in owners.items()}
    libraries |= {owner: f"`out` is a {type_name(target)}" for target in targets if (owner := _owner(target))}
    if len(libraries) > 1:
        raise Error(" and ".join(list(libraries.values())[:2]) + "; convert one, so that the result has one library")

    adapter, library = next(iter(libraries), (arrays, "NumPy"))
    if targets and not adapter.TAKES_OUT:
        raise Error(f"`out` can't be used with values of {library}, whose result is a new one")
    values = {name: value if name in owners else plain(name, value) for name, value in given.items()}
    return adapter.run(program, given, values, targets)


def _owner(value: Any) -> tuple[Adapter, str] | None:
    return next(((adapter, name) for adapter in ADAPTERS if (name := adapter.library(value))), None)
