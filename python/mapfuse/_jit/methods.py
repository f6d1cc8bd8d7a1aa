"""A stand-in's attributes, and the special methods that the native half leaves out."""

import copy
import functools
import itertools
import math
import operator
from collections.abc import Callable, Iterator
from types import MethodType
from typing import Any

import numpy as np

from .._core import ArrayStandIn, Effect, StandIn, Unfused, exposed, in_numpy
from .creation import NO_LOSS, attempt, converted
from .formulas import BINARY, NO_SUCH_FUNCTION, OPERATORS, TABLE, cast
from .functions import NAMES
from .spelling import call_in_table, on_operands
from .ufuncs import write

Function = Callable[..., Any]

# These give views, or read elements, and nothing is lost by leaving them to NumPy.
READING_METHODS = frozenset("reshape ravel squeeze transpose swapaxes view diagonal item tolist tobytes".split())
READING_ATTRIBUTES = frozenset("T mT real imag strides flags".split())
# The attributes that need no element.
KNOWN_ATTRIBUTES: dict[str, Function] = {
    "itemsize": lambda own: own.dtype.itemsize,
    "nbytes": lambda own: own.dtype.itemsize * own.size,
    "device": lambda own: "cpu",
    "__array_priority__": lambda own: np.empty(own.ndim * (0,), own.dtype)[()].__array_priority__,
    "__array_ufunc__": lambda own: MethodType(StandIn.__array_ufunc__, own),
    "__array_function__": lambda own: MethodType(StandIn.__array_function__, own),
    "__array_namespace__": lambda own: np.empty(0).__array_namespace__,
}


def attribute(stand_in: Any, name: str) -> Any:
    """Any attribute that NumPy's class has, but for the shape and the dtype."""
    if type(stand_in) is ArrayStandIn and name in METHODS:
        return MethodType(METHODS[name], stand_in)
    if name in KNOWN_ATTRIBUTES:
        return KNOWN_ATTRIBUTES[name](stand_in)
    if name == "real" and stand_in.dtype.kind != "c":
        return stand_in
    if name == "astype":
        return MethodType(_astype_of_scalar, stand_in)
    if name in READING_ATTRIBUTES:
        return in_numpy(getattr, (stand_in, name))
    if type(stand_in) is ArrayStandIn and callable(getattr(np.ndarray, name)):
        return MethodType(_unfused(name), stand_in)
    return getattr(exposed(stand_in), name)


@functools.cache
def _unfused(name: str) -> Function:
    real = getattr(np.ndarray, name)
    effect, reason = (Effect.READS, NO_LOSS) if name in READING_METHODS else (Effect.WRITES, NO_SUCH_FUNCTION)
    return lambda *args, **kwargs: in_numpy(real, args, kwargs, effect, reason)


def _in_table(name: str) -> Function:
    real, own_name = getattr(np.ndarray, name), NAMES[getattr(np, name)]
    formulas = on_operands(real, own_name)[:1]

    def method(*args: Any, **kwargs: Any) -> Any:
        try:
            if formulas and len(args) == 1 and not kwargs:
                return formulas[0](*args)
            return call_in_table(real, own_name, args, kwargs)
        except Unfused as refusal:
            reason = str(refusal)
        return in_numpy(real, args, kwargs, Effect.WRITES, reason)

    return method


def _composed(real: Function, fused: Function) -> Function:
    return lambda *args, **kwargs: attempt(fused, real, args, kwargs, Effect.READS)


def _copy(array: Any, /, order: Any = "C") -> Any:
    return converted(array, None, order, True)


def _astype(array: Any, /, dtype: Any, order: Any = "K", *, subok: Any = True, copy: Any = True) -> Any:
    return converted(array, np.dtype(dtype), order, True if copy else None)


_astype_of_scalar = _composed(np.generic.astype, lambda scalar, dtype: cast(scalar, np.dtype(dtype)))

METHODS = {
    name: _in_table(name) for name in TABLE if callable(vars(np.ndarray).get(name)) and name not in READING_METHODS
}
METHODS |= {"copy": _composed(np.ndarray.copy, _copy), "astype": _composed(np.ndarray.astype, _astype)}


def _in_place(name: str) -> Function:
    formula, real = OPERATORS[name], getattr(operator, f"i{name.rstrip('_')}")

    def method(array: Any, other: Any) -> Any:
        try:
            return write(array, formula, (array, other))
        except Unfused as refusal:
            reason = str(refusal)
        return in_numpy(real, (array, other), None, Effect.WRITES, reason)

    return method


def _forwarded(real: Function, effect: Effect = Effect.READS, reason: str = NO_LOSS) -> Function:
    return lambda *args: in_numpy(real, args, None, effect, reason)


def _reflected(real: Function) -> Function:
    return lambda own, other: in_numpy(real, (other, own), None, Effect.READS, NO_SUCH_FUNCTION)


def _array(stand_in: Any, dtype: Any = None, copy: Any = None) -> Any:
    return np.asarray(exposed(stand_in), dtype, copy=copy)


def _iterate(array: Any) -> Iterator[Any]:
    return map(operator.getitem, itertools.repeat(array), range(len(array)))


def _index(stand_in: Any) -> int:
    # NumPy tries this on every index, so an array is refused before it is computed.
    real: Any = np.empty(2) if stand_in.ndim else exposed(stand_in)
    return operator.index(real)


def _install() -> None:
    real: Function
    for real in bool, int, float, complex, repr, str, format, hash, round, dir, math.trunc, copy.copy:
        setattr(StandIn, f"__{real.__name__}__", _forwarded(real))
    for real in operator.matmul, divmod:
        setattr(StandIn, f"__{real.__name__}__", _forwarded(real, reason=NO_SUCH_FUNCTION))
        setattr(StandIn, f"__r{real.__name__}__", _reflected(real))
    common = {
        "__array__": _array,
        "__index__": _index,
        "__getitem__": _forwarded(operator.getitem),
        "__iter__": None,
        "__floor__": _forwarded(math.floor),
        "__ceil__": _forwarded(math.ceil),
        "__setattr__": _forwarded(setattr, Effect.WRITES),
    }
    own = {f"__i{name.rstrip('_')}__": _in_place(name) for name in BINARY} | {
        "__hash__": None,
        "__iter__": _iterate,
        "__contains__": _forwarded(operator.contains),
        "__delitem__": _forwarded(operator.delitem),
        "__imatmul__": _forwarded(operator.imatmul, Effect.WRITES, NO_SUCH_FUNCTION),
    }
    for kind, methods in (StandIn, common), (ArrayStandIn, own):
        for name, method in methods.items():
            setattr(kind, name, method)


_install()
