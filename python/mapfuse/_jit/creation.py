"""`asarray`, `zeros` and their kin. NumPy dispatches few of them, so a copied function calls these in their place."""

import functools
import sys
from collections.abc import Callable
from typing import Any

import numpy as np

from .._core import ArrayStandIn, Effect, StandIn, Unfused, filled, in_numpy, is_in_c_order, is_pending
from .._plain import NUMBERS
from .formulas import COPY, cast

Function = Callable[..., Any]
NO_FILL = object()
NO_LOSS = ""


def converted(array: Any, dtype: Any, order: Any, copy: Any) -> Any:
    """A stand-in as `np.array` would give it."""
    if type(array) is not ArrayStandIn:
        raise Unfused("mapfuse doesn't join arrays" if type(array) in (list, tuple) else NO_LOSS)
    dtype = array.dtype if dtype is None else np.dtype(dtype)
    is_cast = dtype != array.dtype
    # Only NumPy can say whether an array that is stored has gaps.
    has_no_gaps = copy is True or is_cast or is_pending(array)
    has_order = order in (None, "K") or (order == "C" and is_in_c_order(array) and has_no_gaps)
    if not has_order or not (copy is None or copy is True or (copy is False and not is_cast)):
        raise Unfused(NO_LOSS)
    return COPY(array) if copy and not is_cast else cast(array, dtype)


def attempt(fused: Function, real: Function, args: tuple[Any, ...], kwargs: dict[str, Any], effect: Effect) -> Any:
    """Tries a function that takes some of `real`'s arguments. If it doesn't take these, `real` says what is wrong."""
    try:
        return fused(*args, **kwargs)
    except Unfused as refusal:
        reason = str(refusal)
    except TypeError:
        reason = "these arguments aren't fused"
    return in_numpy(real, args, kwargs, effect, reason)


def _as_array(array: Any, /, dtype: Any = None, order: Any = None, *, copy: Any = None) -> Any:
    return converted(array, dtype, order, copy)


def _array(
    array: Any, /, dtype: Any = None, *, copy: Any = True, order: Any = "K", subok: Any = False, ndmin: int = 0
) -> Any:
    if ndmin > getattr(array, "ndim", ndmin):
        raise Unfused(NO_LOSS)
    return converted(array, dtype, order, copy)


def _as_contiguous(array: Any, /, dtype: Any = None) -> Any:
    return converted(array, dtype, "C", None)


def _as_scalar_type(dtype: type, array: Any, /) -> Any:
    return cast(array, np.dtype(dtype)) if type(array) is StandIn else converted(array, dtype, "K", None)


def _filled(make: Function, shape: Any, fill: Any, dtype: Any, like: Any = None) -> Any:
    """A pending array that has one value throughout. `make` is `np.zeros` or one of its kin."""
    shape = shape if type(shape) is tuple else (shape,)
    is_number = fill is NO_FILL or type(fill) in NUMBERS or issubclass(type(fill), np.generic)
    if not is_number or not all(type(length) is int and 0 < length < 1 << 48 for length in shape):
        raise Unfused(NO_LOSS)
    fills = () if fill is NO_FILL else (fill,)
    make_single: Function = np.zeros if make is np.empty else make
    single = make_single((), *fills, dtype=dtype)
    scalar = single[()]
    make_whole = (
        functools.partial(make, dtype=single.dtype) if fill is NO_FILL else functools.partial(make, fill_value=scalar)
    )
    stand_in = filled(shape, scalar, make_whole, like) if single.dtype.isnative and single.dtype.kind != "O" else None
    if stand_in is None:
        raise Unfused(NO_LOSS)
    return stand_in


def _uniform(make: Function, shape: Any, dtype: Any = None) -> Any:
    return _filled(make, shape, NO_FILL, dtype)


def _full(shape: Any, fill_value: Any, dtype: Any = None) -> Any:
    return _filled(np.full, shape, fill_value, dtype)


def uniform_like(make: Function, array: Any, /, dtype: Any = None) -> Any:
    return _filled_like(make, array, NO_FILL, dtype)


def full_like(array: Any, /, fill_value: Any, dtype: Any = None) -> Any:
    return _filled_like(np.full, array, fill_value, dtype)


def _filled_like(make: Function, array: Any, fill: Any, dtype: Any) -> Any:
    if type(array) is not ArrayStandIn or not is_in_c_order(array):
        raise Unfused(NO_LOSS)
    return _filled(make, array.shape, fill, array.dtype if dtype is None else dtype, array)


def _power_series(x: Any, c: Any) -> Any:
    """`np.polynomial.polynomial.polyval`, whose coefficients rise."""
    coefficients, is_fused = np.array(c, ndmin=1), type(x) is ArrayStandIn
    if not is_fused or coefficients.ndim != 1 or coefficients.dtype.kind not in "fc":
        raise Unfused("only floats along one axis are fused as coefficients")
    value = coefficients[-1] + x * 0
    for coefficient in coefficients[-2::-1]:
        value = coefficient + value * x
    return value


def _substitute(real: Function, fused: Function) -> Function:
    keeps_arrays = fused is _as_array

    def substitute(*args: Any, **kwargs: Any) -> Any:
        # Many functions start by passing each argument through `asarray`.
        if keeps_arrays and len(args) == 1 and not kwargs and type(args[0]) is ArrayStandIn:
            return args[0]
        return attempt(fused, real, args, kwargs, Effect.READS)

    return functools.update_wrapper(substitute, real, updated=())


_SCALAR_TYPES = {np.dtype(code).type for code in "?bBhHiIlLefdFD"}
_FUSED: dict[Any, Function] = {
    np.asarray: _as_array,
    np.asanyarray: _as_array,
    np.array: _array,
    np.ascontiguousarray: _as_contiguous,
    np.full: _full,
    **{make: functools.partial(_uniform, make) for make in (np.zeros, np.ones, np.empty)},
    **{dtype: functools.partial(_as_scalar_type, dtype) for dtype in _SCALAR_TYPES},
}
# By the address of what each stands for, since not every callee can be hashed.
_SUBSTITUTES = {id(real): _substitute(real, fused) for real, fused in _FUSED.items()}
# It looks only at the class.
_SUBSTITUTES[id(np.isscalar)] = np.isscalar


def substitute_of(real: Any) -> Function | None:
    # NumPy loads that module only when it is asked for.
    if "numpy.polynomial.polynomial" in sys.modules and real is np.polynomial.polynomial.polyval:
        return _substitute(real, _power_series)
    return _SUBSTITUTES.get(id(real))
