"""Turns a Python function into a `lambda` of the language, by calling it once on symbols."""

from collections import Counter
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from .._core import Symbolic
from .._plain import NUMBERS
from .formulas import BINARY, COMPARISONS, UFUNCS, UNARY
from .functions import NAMES
from .uses import codes_within

Function = Callable[..., Any]

# Small whole numbers and their halves are few, and as literals they make powers and quotients far cheaper.
USUAL_NUMBERS = frozenset(count / 2 for count in range(-32, 33))


class Symbol(Symbolic):
    """A parameter, or what a step makes of one: a `template` with a `{}` for each operand."""

    def __init__(self, template: str, *operands: Any) -> None:
        self.template, self.operands = template, operands

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *operands: Any, **options: Any) -> Any:
        if method != "__call__" or options or UFUNCS[ufunc] is None:
            return NotImplemented
        return _call(ufunc.__name__, operands)

    def __array_function__(self, function: Function, types: Any, operands: Any, options: Any) -> Any:
        return _call(NAMES[function], operands) if function in NAMES and not options else NotImplemented

    def __array__(self, *args: Any, **kwargs: Any) -> Any:
        raise TypeError("a step's parameter is no array")

    def __bool__(self) -> bool:
        raise TypeError("a step's parameter has no one truth")

    @property
    def real(self) -> "Symbol":
        return _call("real", [self])

    @property
    def imag(self) -> "Symbol":
        return _call("imag", [self])

    def astype(self, dtype: Any) -> "Symbol":
        return Symbol(f"astype({{}}, '{np.dtype(dtype).name}')", self)


def _define(name: str, template: str, is_reflected: bool = False) -> None:
    def operator(*operands: Any) -> Symbol:
        return Symbol(template, *(operands[::-1] if is_reflected else operands))

    setattr(Symbol, f"__{name.rstrip('_')}__", operator)


for _name, _text in UNARY.items():
    _define(_name, f"({_text.replace('_1', '{}')})")
for _name, _sign in (BINARY | COMPARISONS).items():
    _define(_name, f"({{}} {_sign} {{}})")
for _name, _sign in BINARY.items():
    _define(f"r{_name}", f"({{}} {_sign} {{}})", is_reflected=True)


def _call(name: str, operands: Any) -> Symbol:
    return Symbol(f"{name}({', '.join('{}' for _ in operands)})", *operands)


class Writer:
    """Writes one call's text. Whatever isn't a symbol or a literal becomes one of its `operands`."""

    def __init__(self) -> None:
        self.operands: list[Any] = []

    def placeholder(self, value: Any) -> str:
        for number, known in enumerate(self.operands, 1):
            # Equal numbers may happen to be one object, which mustn't change the text.
            if known is value and type(value) not in NUMBERS:
                return f"_{number}"
        self.operands.append(value)
        return f"_{len(self.operands)}"

    def placeholders(self, values: tuple[Any, ...]) -> str:
        return "(" + "".join(self.placeholder(value) + ", " for value in values) + ")"

    def function(self, function: Function, arity: int) -> str:
        parameters = [Symbol(f"p{number}") for number in range(arity)]
        values = as_tuple(function(*parameters))
        codes = codes_within(function.__code__) if hasattr(function, "__code__") else ()
        constants = {own for code in codes for own in code.co_consts if type(own) in (int, float)}
        body = _Body(self, values, USUAL_NUMBERS | constants)
        results = "".join(body.text(value) + ", " for value in values)
        return f"lambda {', '.join(own.template for own in parameters)}: ({results})"


class _Body:
    """Writes the `values` of one function. A symbol that is used again gets a name."""

    def __init__(self, writer: Writer, values: tuple[Any, ...], literals: frozenset[float]) -> None:
        self._writer, self._literals = writer, literals
        self._uses = Counter(map(id, _mentions(values, set())))
        self._names: dict[int, str] = {}

    def text(self, value: Any) -> str:
        if value is None:
            return "None"
        if type(value) in (bool, int, float) and value in self._literals and abs(value) < np.inf:
            return f"({value!r})"
        if type(value) is not Symbol:
            return self._writer.placeholder(value)
        if id(value) in self._names:
            return self._names[id(value)]
        whole = value.template.format(*map(self.text, value.operands))
        if self._uses[id(value)] == 1 or not value.operands:
            return whole
        name = self._names[id(value)] = f"t{len(self._names)}"
        return f"({name} := {whole})"


def _mentions(values: tuple[Any, ...], seen: set[int]) -> Iterator[Symbol]:
    """Each symbol, once for each place that uses it."""
    for value in values:
        if type(value) is Symbol:
            yield value
            if id(value) not in seen:
                seen.add(id(value))
                yield from _mentions(value.operands, seen)


def as_tuple(value: Any) -> tuple[Any, ...]:
    return value if isinstance(value, tuple) else (value,)
