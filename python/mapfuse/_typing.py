"""The types of arguments."""

from typing import Any, Literal, Protocol

Casting = Literal["no", "equiv", "safe", "same_kind", "unsafe"]
Fusion = Literal["auto", "always", "never"]
Order = Literal["K", "C", "F", "A"]
# An array, a masked array or a tensor, or a tuple of them.
Out = Any


class Namespace(Protocol):
    """Anything that gives values by name, such as a dict or a DataFrame."""

    def __getitem__(self, name: str, /) -> Any: ...
