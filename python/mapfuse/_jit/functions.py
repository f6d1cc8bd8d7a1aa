"""What NumPy dispatches to a stand-in through `__array_function__`."""

import functools
from collections.abc import Callable, Collection
from typing import Any

import numpy as np

from .._core import ArrayStandIn, ContainerStandIn, Effect, Formula, StandIn, Symbolic, Unfused, in_numpy
from . import counts
from .creation import NO_LOSS, attempt, converted, full_like, uniform_like
from .formulas import NO_SUCH_FUNCTION, TABLE, UFUNCS, cast
from .spelling import call_in_table, on_operands

Function = Callable[..., Any]

# These only read their arguments, and mostly give views, so nothing is lost by leaving them to NumPy.
_VIEW_NAMES = """reshape ravel squeeze transpose swapaxes moveaxis rollaxis expand_dims broadcast_to flip fliplr flipud
    split array_split hsplit vsplit diagonal real imag atleast_3d may_share_memory shares_memory"""
VIEWS = frozenset(getattr(np, name) for name in _VIEW_NAMES.split())
PLAIN_TYPES = frozenset([np.ndarray, ArrayStandIn, StandIn])
# The table's name for each function of NumPy's. Only `amax` and `amin` take their axis by position there.
NAMES = {getattr(np, name): name for name in sorted(TABLE) if callable(vars(np).get(name))}
NAMES |= {np.max: "amax", np.min: "amin"}


def call_function(
    function: Function, types: Collection[type], args: tuple[Any, ...], kwargs: dict[str, Any], is_in_library: bool
) -> Any:
    real = function
    # A stand-in in an unusual collection isn't replaced, and would be dispatched to again and again.
    if PLAIN_TYPES.issuperset(types):
        real = getattr(function, "_implementation", function)
    elif any(issubclass(own, Symbolic) for own in types):
        return NotImplemented
    if is_in_library:
        return in_numpy(real, args, kwargs, Effect.WRITES, "a library calls it", False)
    if function in VIEWS:
        return in_numpy(real, args, kwargs)
    if function in COMPOSED:
        return attempt(COMPOSED[function], real, args, kwargs, Effect.READS)
    reason = NO_SUCH_FUNCTION
    if function in NAMES:
        try:
            return call_in_table(function, NAMES[function], args, kwargs)
        except Unfused as refusal:
            reason = str(refusal)
    return in_numpy(real, args, kwargs, Effect.WRITES, reason)


def formulas_on_operands(function: Any) -> list[Formula]:
    """The formulas for a ufunc's or a function's calls that have no options."""
    if isinstance(function, np.ufunc):
        return [formula for formula in [UFUNCS[function]] if formula is not None]
    is_one_step = function in NAMES and function not in VIEWS and function not in COMPOSED
    return on_operands(function, NAMES[function]) if is_one_step else []


def _of_layout(function: Function, *args: Any, **kwargs: Any) -> Any:
    """Calls a function that looks at no element."""

    def hollow(value: Any) -> Any:
        if isinstance(value, ContainerStandIn):
            raise Unfused(NO_LOSS)
        if not isinstance(value, StandIn):
            return value
        return np.ndarray(value.shape, value.dtype, bytes(value.dtype.itemsize), strides=(0,) * value.ndim)

    if any(isinstance(value, StandIn) for value in kwargs.values()):
        raise Unfused(NO_LOSS)
    return function(*map(hollow, args), **kwargs)


def _at_least(rank: int, *arrays: Any) -> Any:
    if not all(type(array) is ArrayStandIn and array.ndim >= rank for array in arrays):
        raise Unfused(NO_LOSS)
    return arrays[0] if len(arrays) == 1 else arrays


def _broadcast_arrays(*arrays: Any) -> Any:
    if not all(type(array) is ArrayStandIn and array.shape == arrays[0].shape for array in arrays):
        raise Unfused(NO_LOSS)
    return arrays


def _copy(array: Any, /, order: Any = "K", subok: Any = False) -> Any:
    return converted(array, None, order, True)


def _astype(array: Any, dtype: Any, /, *, copy: Any = True) -> Any:
    return converted(array, np.dtype(dtype), "K", True if copy else None)


def _polyval(p: Any, x: Any) -> Any:
    if type(x) is not ArrayStandIn or type(p) not in (list, tuple, np.ndarray, ArrayStandIn):
        raise Unfused("only an array is fused as the variable")
    coefficients = np.array(p)
    if coefficients.ndim != 1:
        raise Unfused("the coefficients have several axes")
    value = np.zeros_like(x)
    for coefficient in coefficients:
        value = value * x + coefficient
    return value


def _average(a: Any, axis: Any = None, weights: Any = None, *, keepdims: bool = False) -> Any:
    if type(a) is not ArrayStandIn:
        raise Unfused("only an array is fused as the values")
    if weights is None:
        return a.mean(axis, keepdims=keepdims)
    if type(weights) in (list, tuple):
        weights = np.array(weights)
    if type(weights) not in (ArrayStandIn, np.ndarray) or weights.dtype.kind not in "biufc":
        raise Unfused("only an array is fused as the weights")
    if weights.shape != a.shape:
        if type(axis) is not int or not -a.ndim <= axis < a.ndim or weights.shape != (a.shape[axis],):
            raise Unfused("the weights have neither the array's shape nor the length of one axis")
        weights = weights.reshape([-1 if own == axis % a.ndim else 1 for own in range(a.ndim)])
    dtype = np.result_type(a.dtype, weights.dtype, *([float] if a.dtype.kind in "biu" else []))
    weights = weights.astype(dtype, copy=False)
    total = weights.sum(axis, keepdims=keepdims)
    if np.any(total == 0):
        raise Unfused("the weights sum to zero")
    return (cast(a, dtype) * weights).sum(axis, keepdims=keepdims) / total


# The functions that aren't one step. Each takes a part of what NumPy's does.
COMPOSED: dict[Any, Function] = {
    **{
        function: functools.partial(_of_layout, function)
        for function in (np.shape, np.ndim, np.size, np.result_type, np.can_cast, np.iscomplexobj, np.isrealobj)
    },
    np.zeros_like: functools.partial(uniform_like, np.zeros),
    np.ones_like: functools.partial(uniform_like, np.ones),
    np.empty_like: functools.partial(uniform_like, np.empty),
    np.full_like: full_like,
    np.atleast_1d: functools.partial(_at_least, 1),
    np.atleast_2d: functools.partial(_at_least, 2),
    np.broadcast_arrays: _broadcast_arrays,
    np.copy: _copy,
    np.astype: _astype,
    np.polyval: _polyval,
    np.average: _average,
    np.bincount: counts.bincount,
    np.histogram: counts.histogram,
    np.histogram2d: counts.histogram2d,
}
