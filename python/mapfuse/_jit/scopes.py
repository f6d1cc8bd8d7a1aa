"""Copies of functions that see the calls which NumPy doesn't dispatch.

A copy has the same code, and globals that ask the real ones each time. What they find is handed on as it is, but for
callees: `np.asarray` and its kin keep a stand-in, a Python function is copied in turn, and a library gets real arrays.
No module and no function is changed.
"""

import dataclasses
import sys
from collections.abc import Callable, Mapping
from types import BuiltinFunctionType, CellType, CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np

from .._core import (
    LIBRARIES,
    STRICT_LIBRARIES,
    ContainerStandIn,
    GlobalFinder,
    ModuleStandIn,
    StandIn,
    Watched,
    look_into,
)
from .creation import substitute_of
from .functions import formulas_on_operands
from .steps import iterate, scan
from .uses import Use, uses_of

ABSENT = object()
# Nearly all of the standard library takes a stand-in as it does an array.
TRANSPARENT = sys.stdlib_module_names - LIBRARIES - {"ctypes", "_ctypes"}
# Python reads these straight from a function's globals.
MODULE_NAMES = ("__name__", "__package__", "__spec__", "__loader__", "__file__", "__builtins__")
DISPATCHER = type(np.sum)


class Copy:
    """A function's copy, which follows any change to the original."""

    def __init__(self, original: FunctionType, home: str) -> None:
        self.original = original
        # The package of the function under `jit`. Its functions are copied even if it is a library.
        self._home = home
        self._made: tuple[CodeType, FunctionType] | None = None

    def function(self) -> FunctionType:
        original = self.original
        if self._made is None or self._made[0] is not original.__code__:
            self._made = original.__code__, self._make()
        twin = self._made[1]
        if twin.__defaults__ is not original.__defaults__ or twin.__kwdefaults__ is not original.__kwdefaults__:
            twin.__defaults__, twin.__kwdefaults__ = original.__defaults__, original.__kwdefaults__
        return twin

    def reachable(self) -> list[Any]:
        """What it can reach without asking the copy's globals."""
        original = self.original
        found: list[Any] = list(original.__closure__ or ())
        if self._made is not None and self._made[1] is original:
            found += [original.__globals__.get(name) for name in uses_of(original.__code__).globals]
        return found

    def _make(self) -> FunctionType:
        original, code = self.original, self.original.__code__
        uses = uses_of(code)
        if uses.needs_own_globals:
            return original
        in_closure = Substitutes(uses.closure, self._home)
        cells = [
            _forwarding(cell, name, in_closure) if name in uses.closure and uses.closure[name].is_only_called else cell
            for name, cell in zip(code.co_freevars, original.__closure__ or (), strict=True)
        ]
        scope = Globals(original, Substitutes(uses.globals, self._home))
        twin = FunctionType(code, scope, original.__name__, None, tuple(cells))
        twin.__qualname__ = original.__qualname__
        return twin


def _forwarding(cell: CellType, name: str, substitutes: "Substitutes") -> CellType:
    return CellType(lambda *args, **kwargs: substitutes.of(name, cell.cell_contents)(*args, **kwargs))


class Substitutes:
    """What a copy gets for each name of one scope."""

    def __init__(self, uses: Mapping[str, Use], home: str) -> None:
        self._uses, self._home = uses, home
        # For each name, what it last stood for, and a substitute that needs no further look.
        self.known: dict[str, tuple[Any, Any]] = {}
        self._copies: dict[str, Copy] = {}

    def of(self, name: str, value: Any) -> Any:
        copy = self._copies.get(name)
        if copy is None or copy.original is not value:
            known = self.known.get(name)
            if known is not None and known[0] is value:
                return known[1]
            substitute = substitute_for(value, self._uses.get(name) or Use(is_passed=True), self._home)
            if substitute is ABSENT:
                look_into(value)
                return value
            if not isinstance(substitute, Copy):
                self.known[name] = value, substitute
                return substitute
            copy = self._copies[name] = substitute
        function, reachable = copy.function(), copy.reachable()
        for own in reachable:
            look_into(own)
        if not reachable:
            self.known[name] = value, function
        return function


def substitute_for(value: Any, use: Use, home: str) -> Any:
    """What a copy gets for a value, or a `Copy`. `ABSENT` if it gets the value, which may hold arrays."""
    if type(value) is ModuleType:
        is_opaque = use.is_passed or use.is_called or value.__name__.partition(".")[0] in TRANSPARENT
        substitutes = Substitutes(use.attributes, home)
        return value if is_opaque else ModuleStandIn(value, substitutes.known, substitutes.of)
    if not callable(value):
        return ABSENT
    substitute = substitute_of(value)
    if substitute is not None and (use.is_only_called or not (isinstance(value, type) or use.attributes)):
        return substitute
    is_class_or_function = isinstance(value, type | FunctionType | np.ufunc | DISPATCHER)
    if not use.is_only_called:
        return value if is_class_or_function else ABSENT
    if value is type:
        return _type
    if isinstance(value, np.ufunc | DISPATCHER):
        return Watched(value, True, formulas_on_operands(value))
    package = package_of(value)
    if type(value).__module__.startswith(__package__) or value is iterate or value is scan:
        return value
    if package in TRANSPARENT or _only_holds(value):
        return value if is_class_or_function or package == "builtins" else ABSENT
    if package in LIBRARIES and package != home:
        return Watched(value, False, [])
    if type(value) is FunctionType:
        return Watched(value, False, []) if names_strict_library(value) else Copy(value, home)
    is_in_python = isinstance(value, MethodType) or isinstance(type(value).__call__, FunctionType)
    return ABSENT if is_in_python and not isinstance(value, type) else Watched(value, False, [])


def package_of(value: Any) -> str:
    # A decorator's wrapper says that it is from the module of what it wraps.
    if type(value) is FunctionType:
        module = value.__globals__.get("__name__")
    elif type(value) is ModuleType:
        module = value.__name__
    elif not callable(value):
        module = type(value).__module__
    elif isinstance(value, MethodType | BuiltinFunctionType | type):
        module = value.__module__ or type(getattr(value, "__self__", value)).__module__
    else:
        # A cache around a function is that function's, and an instance is its class's.
        module = getattr(value, "__dict__", {}).get("__module__") or type(value).__module__
    return str(module).partition(".")[0]


def names_strict_library(function: FunctionType) -> bool:
    """Whether one of its globals is such a library's module, or anything else of it."""
    values = [function.__globals__.get(name) for name in uses_of(function.__code__).globals]
    return not STRICT_LIBRARIES.isdisjoint(map(package_of, values))


def _only_holds(callee: Any) -> bool:
    """Whether it is a class of records, whose fields get real arrays when the call ends."""
    return isinstance(callee, type) and (issubclass(callee, tuple | dict) or dataclasses.is_dataclass(callee))


def _type(*args: Any, **kwargs: Any) -> Any:
    return (
        args[0].__class__
        if len(args) == 1 and isinstance(args[0], StandIn | ContainerStandIn)
        else type(*args, **kwargs)
    )


class Globals(dict[str, Any]):
    """A copy's globals. Python asks a subclass of `dict` for each one, every time."""

    __slots__ = ("__missing__", "real")

    def __init__(self, original: FunctionType, substitutes: Substitutes) -> None:
        # A function that a copy has defined has that copy's globals.
        scope = original.__globals__
        self.real: dict[str, Any] = scope.real if type(scope) is Globals else scope
        # mypy knows this attribute on a first run, but leaves it out of its cache.
        builtins = original.__builtins__  # type: ignore[attr-defined, unused-ignore]
        self.__missing__ = GlobalFinder(self.real, builtins, substitutes.known, substitutes.of).find
        self.update((name, self.real[name]) for name in MODULE_NAMES if name in self.real)


def callee_for(function: Callable[..., Any]) -> Any:
    """What `jit` calls for a callable: a `Copy` of a Python function, even a library's, or else any other callee."""
    home = package_of(function)
    if type(function) is FunctionType and not names_strict_library(function):
        return Copy(function, home)
    substitute = substitute_for(function, Use(is_called=True), home)
    return function if substitute is ABSENT else substitute
