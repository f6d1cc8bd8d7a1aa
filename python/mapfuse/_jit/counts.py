"""`bincount` and the histograms, on the arguments that mean the same in NumPy as in the language."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any

import numpy as np

from .._core import ArrayStandIn, Formula, Unfused
from .spelling import call_in_table


def _check_alike(first: Any, *others: Any, kinds: str = "iuf") -> None:
    """NumPy broadcasts none of them."""
    for array in first, *others:
        is_array = type(array) in (ArrayStandIn, np.ndarray)
        if array is not None and not (is_array and array.shape == first.shape and array.dtype.kind in kinds):
            raise Unfused("only real arrays of one shape are counted")


def bincount(keys: Any, /, weights: Any = None, minlength: Any = 0) -> Any:
    _check_alike(keys, weights)
    if keys.ndim != 1 or not np.can_cast(keys.dtype, np.intp) or type(minlength) is not int or minlength < 0:
        raise Unfused("NumPy refuses these keys")
    count = max(int(keys.max(initial=0)) + 1 if keys.size else 0, minlength)
    return _sums(count, True)(keys, weights) if weights is not None else _sums(count, False)(keys)


@lru_cache(maxsize=64)
def _sums(count: int, has_weights: bool) -> Formula:
    text = f"sum({'float64(_2)' if has_weights else 1}, by=_1, groups={count})"
    return Formula(text, lambda keys, weights=None: np.bincount(keys, weights, count), 1 + has_weights)


def histogram(a: Any, bins: Any = 10, range: Any = None, density: Any = None, weights: Any = None) -> Any:
    _check_alike(a, weights)
    return _parts(np.histogram, 2, (a, bins, range, density, weights))


def histogram2d(x: Any, y: Any, bins: Any = 10, range: Any = None, density: Any = None, weights: Any = None) -> Any:
    _check_alike(x, y, weights)
    if x.ndim != 1:
        raise Unfused("NumPy takes one axis of points")
    return _parts(np.histogram2d, 3, (x, y, bins, range, density, weights))


def _parts(function: Callable[..., Any], count: int, args: tuple[Any, ...]) -> Any:
    return tuple(call_in_table(function, function.__name__, args, {}, part) for part in range(count))
