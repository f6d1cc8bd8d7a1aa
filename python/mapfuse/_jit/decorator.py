"""`jit` itself."""

import functools
from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar, overload

from .._core import Program
from .._errors import DTypeError
from .._typing import Fusion
from .compiled import Compiled
from .engine import Engine

P = ParamSpec("P")
R = TypeVar("R")


@overload
def jit(
    function: Callable[P, R],
    /,
    *,
    fast_math: bool = False,
    fusion: Fusion = "auto",
    vector_bits: int | None = None,
    simplify: bool = True,
    threads: int | None = None,
) -> Compiled[P, R]: ...
@overload
def jit(
    *,
    fast_math: bool = False,
    fusion: Fusion = "auto",
    vector_bits: int | None = None,
    simplify: bool = True,
    threads: int | None = None,
) -> Callable[[Callable[P, R]], Compiled[P, R]]: ...
def jit(
    function: Any = None,
    /,
    *,
    fast_math: bool = False,
    fusion: Fusion = "auto",
    vector_bits: int | None = None,
    simplify: bool = True,
    threads: int | None = None,
) -> Any:
    """Makes a function on NumPy's arrays run as fused loops. It does what it did, and the options are `compile`'s.

    The function runs on every call, on stand-ins for its arrays. What mapfuse can't do goes on in NumPy, and
    `function.explain(*args)` says which was which.

    >>> import numpy as np
    >>> jit(lambda a, b: np.sqrt(a*a + b*b))(np.array([3.0, 5.0]), np.array([4.0, 12.0]))
    array([ 5., 13.])
    """
    options: dict[str, Any] = {
        "fast_math": fast_math,
        "fusion": fusion,
        "vector_bits": vector_bits,
        "simplify": simplify,
        "threads": threads,
    }
    model, decorator = Program("0", **options), functools.partial(jit, **options)
    if function is None:
        decorator.__pandas_udf__ = Engine  # type: ignore[attr-defined]
        return decorator
    if isinstance(function, staticmethod | classmethod):
        return type(function)(decorator(function.__func__))
    if not callable(function):
        raise DTypeError(f"`jit` takes a function, not a {type(function).__name__}; for a text there is `compile`")
    return Compiled(function.__wrapped__ if isinstance(function, Compiled) else function, model, decorator)


# A pickle names it by its public name.
jit.__module__ = "mapfuse"
jit.__pandas_udf__ = Engine  # type: ignore[attr-defined]
