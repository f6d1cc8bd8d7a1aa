"""pandas' hook: `frame.apply(f, engine=mapfuse.jit)` and `series.map(f, engine=mapfuse.jit)`.

`map` calls a function on each float. That is one call on all of them only if the function does nothing but arithmetic,
which its code must show beforehand. Python's floats raise errors where NumPy's don't, so each step that might also says
where it would. If it would anywhere, pandas' own loop gives the answer.
"""

import builtins
import functools
import math
import operator
from collections.abc import Callable
from types import CellType, FunctionType, SimpleNamespace
from typing import Any

import numpy as np

from .uses import Use, codes_within, uses_of

Function = Callable[..., Any]

NUMBERS = frozenset([bool, int, float, np.float64])
# Each gives a float in `math`, and has its name in NumPy too.
MATH = """sqrt cbrt exp exp2 expm1 log log2 log10 log1p pow hypot fabs copysign radians degrees
    sin cos tan asin acos atan atan2 sinh cosh tanh asinh acosh atanh""".split()
EFFECTS = frozenset("STORE_ATTR DELETE_ATTR STORE_DEREF DELETE_DEREF IMPORT_NAME RETURN_GENERATOR".split())
MOST_CALL_DEPTH = 8


class NotElementWise(Exception):
    pass


class Engine:
    @staticmethod
    def apply(data: Any, func: Function, args: Any, kwargs: Any, decorator: Function, axis: Any) -> Any:
        compiled = decorator(func)
        if isinstance(data, np.ndarray):
            return np.apply_along_axis(compiled, int(axis in (1, "columns")), data, *args, **kwargs)
        return data.apply(compiled, axis=axis, args=args, **kwargs)

    @staticmethod
    def map(data: Any, func: Function, args: Any, kwargs: Any, decorator: Function, skip_na: bool) -> Any:
        if data.dtype == np.float64 and len(data) and NUMBERS.issuperset(map(type, [*args, *kwargs.values()])):
            try:
                results, is_doubtful = decorator(_on_all)(data.to_numpy(), _pure(func, 0), args, kwargs, skip_na)
                if not np.any(is_doubtful):
                    return type(data)(results, data.index, name=data.name, copy=False)
            except Exception:
                pass  # pandas' own loop gives the answer, or the error.
        return data.map(lambda value: func(value, *args, **kwargs), na_action="ignore" if skip_na else None)


def _on_all(values: Any, function: Function, args: Any, kwargs: Any, skip_na: bool) -> Any:
    doubts: list[Any] = []
    with np.errstate(all="ignore"):
        result = function(Floats(values, doubts), *args, **kwargs)
        if type(result) is not Floats:
            raise NotElementWise
        results = np.where(np.isnan(values), values, result.values) if skip_na else result.values.copy()
        return results, functools.reduce(operator.or_, doubts) if doubts else False


def _pure(value: Any, depth: int, use: Use | None = None) -> Any:
    """What a function on `Floats` gets for a name. Anything that could have an effect is refused."""
    if type(value) in NUMBERS or value is abs or (isinstance(value, np.ufunc) and not (use and use.attributes)):
        return value
    if (value is np or value is math) and use is not None and not use.is_passed:
        return SimpleNamespace(
            **{name: _pure(getattr(value, name), depth, own) for name, own in use.attributes.items()}
        )
    if value in [getattr(math, name) for name in MATH]:
        return functools.partial(_in_math, value)
    if type(value) is not FunctionType or depth > MOST_CALL_DEPTH:
        raise NotElementWise
    code, uses = value.__code__, uses_of(value.__code__)
    defaults = [*(value.__defaults__ or ()), *(value.__kwdefaults__ or {}).values()]
    catches = any(own.co_exceptiontable for own in codes_within(code))
    if uses.needs_own_globals or uses.operations & EFFECTS or catches or not NUMBERS.issuperset(map(type, defaults)):
        raise NotElementWise
    known = vars(builtins) | value.__globals__
    scope = {name: _pure(known[name], depth + 1, own) for name, own in uses.globals.items()}
    cells = zip(code.co_freevars, value.__closure__ or (), strict=True)
    closure = tuple(CellType(_pure(cell.cell_contents, depth + 1, uses.closure.get(name))) for name, cell in cells)
    twin = FunctionType(code, scope, None, value.__defaults__, closure)
    twin.__kwdefaults__ = value.__kwdefaults__
    return twin


def _in_math(function: Function, *operands: Any) -> Any:
    ufunc = getattr(np, function.__name__)
    if not any(type(operand) is Floats for operand in operands):
        return function(*operands)
    if len(operands) != ufunc.nin:
        raise NotElementWise
    return _step(ufunc, operands, _leaves_the_floats)


def _leaves_the_floats(result: Any, *operands: Any) -> Any:
    return functools.reduce(operator.and_, [~np.isnan(operand) for operand in operands], ~np.isfinite(result))


def _divides_by_zero(result: Any, dividend: Any, divisor: Any) -> Any:
    return np.equal(divisor, 0)


def _step(function: Function, operands: Any, doubt: Function | None = None) -> "Floats":
    if not (NUMBERS | {Floats}).issuperset(map(type, operands)):
        raise NotElementWise
    doubts = next(operand.doubts for operand in operands if type(operand) is Floats)
    values = [operand.values if type(operand) is Floats else operand for operand in operands]
    result = function(*values)
    if getattr(result, "dtype", None) != np.float64:
        raise NotElementWise
    if doubt is not None:
        doubts.append(doubt(result, *values))
    return Floats(result, doubts)


def _operators(function: Function, doubt: Function | None = None) -> tuple[Function, Function]:
    return lambda a, b: _step(function, (a, b), doubt), lambda b, a: _step(function, (a, b), doubt)


def _refuse(*args: Any) -> Any:
    raise NotElementWise


class Floats:
    """All the floats of a column, in the place of one."""

    def __init__(self, values: Any, doubts: list[Any]) -> None:
        self.values, self.doubts = values, doubts

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *operands: Any, **kwargs: Any) -> "Floats":
        return _step(ufunc, operands) if method == "__call__" and not kwargs and not ufunc.signature else _refuse()

    def __neg__(self) -> "Floats":
        return _step(operator.neg, [self])

    def __abs__(self) -> "Floats":
        return _step(abs, [self])

    __add__, __radd__ = _operators(operator.add)
    __sub__, __rsub__ = _operators(operator.sub)
    __mul__, __rmul__ = _operators(operator.mul)
    __truediv__, __rtruediv__ = _operators(operator.truediv, _divides_by_zero)
    __floordiv__, __rfloordiv__ = _operators(operator.floordiv, _divides_by_zero)
    __mod__, __rmod__ = _operators(operator.mod, _divides_by_zero)
    __pow__, __rpow__ = _operators(operator.pow, _leaves_the_floats)
    # Every object has these, and they would answer for no float.
    __eq__ = __ne__ = __bool__ = __hash__ = __repr__ = __format__ = _refuse
