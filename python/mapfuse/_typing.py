"""The types of arguments."""

from typing import Any, Literal, Protocol

from numpy.typing import NDArray

Casting = Literal["no", "equiv", "safe", "same_kind", "unsafe"]
Fusion = Literal["auto", "always", "never"]
Order = Literal["K", "C", "F", "A"]
Out = NDArray[Any] | tuple[NDArray[Any], ...] | None


class Namespace(Protocol):
    """Anything that gives values by name, such as a dict or a DataFrame."""

    def __getitem__(self, name: str, /) -> Any: ...
