"""What the adapters share during one call."""

from typing import Any


class Call:
    __slots__ = ("given", "has_arrow_backing", "indexes", "is_lazy", "library", "takes_frames_apart")

    def __init__(self, given: dict[str, Any], takes_frames_apart: bool = False) -> None:
        # Each variable's value, as the caller gave it.
        self.given = given
        # Whether a frame of several dtypes is left wrapped, to be run on some columns at a time.
        self.takes_frames_apart = takes_frames_apart
        # Unwrapping finds out the rest: whether any value is a Dask array, and whose conventions hold.
        self.is_lazy = self.has_arrow_backing = False
        self.library = "NumPy"
        self.indexes: list[tuple[Any, Any]] = []

    def number(self, index: Any, dimension: Any = None) -> int:
        """A number for an index along a dimension, which only equal ones share."""
        for number, (known, own) in enumerate(self.indexes):
            if own == dimension and (known is index or known.equals(index)):
                return number
        self.indexes.append((index, dimension))
        return len(self.indexes) - 1


def common_name(values: list[Any]) -> Any:
    """As in pandas and xarray, values of different names give a result without one."""
    names = {value.name for value in values}
    return names.pop() if len(names) == 1 else None
