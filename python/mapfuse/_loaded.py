"""Other libraries' types.

They are looked for among the loaded modules: a caller who hasn't imported a library can't be passing its types.
"""

import sys


def is_subclass(kind: type, module: str, *names: str) -> bool:
    loaded = sys.modules.get(module)
    return loaded is not None and any(issubclass(kind, getattr(loaded, name, ())) for name in names)


def is_instance(value: object, module: str, *names: str) -> bool:
    return is_subclass(type(value), module, *names)


def is_lazy(value: object) -> bool:
    return is_subclass(type(value), "dask.array", "Array")


def type_name(value: object) -> str:
    """The type as its users know it, such as `polars.Series`."""
    package = type(value).__module__.partition(".")[0]
    return type(value).__name__ if package == "builtins" else f"{package}.{type(value).__name__}"
