"""A function under `jit`."""

import functools
import inspect
import sys
from collections.abc import Callable
from types import FunctionType, MethodType
from typing import Any, Generic, ParamSpec, TypeVar

from .._core import Program, Session, look_into
from . import methods  # noqa: F401  It completes the stand-ins.
from .containers import stand_in_for
from .report import Report
from .results import Seen, with_real_arrays
from .scopes import Copy, callee_for
from .uses import uses_of

P = ParamSpec("P")
R = TypeVar("R")


class Compiled(Generic[P, R]):
    __name__: str
    __qualname__: str
    __wrapped__: Callable[P, R]

    def __init__(self, function: Callable[P, R], model: Program, rebuild: Callable[..., Any]) -> None:
        """Its programs get the options of the `model`. `rebuild` is the decorator with those options."""
        functools.update_wrapper(self, function, updated=())
        if type(function) is FunctionType:
            vars(self).update(function.__dict__ | vars(self))
        self._model, self._rebuild = model, rebuild
        self._bound = (function.__self__,) if type(function) is MethodType else ()
        self._callee = callee_for(function.__func__ if type(function) is MethodType else function)
        # The body of a generator or a coroutine runs after the call has ended.
        deferring = inspect.isgeneratorfunction, inspect.iscoroutinefunction, inspect.isasyncgenfunction
        self._is_deferred = any(test(function) for test in deferring)

    def __call__(self, /, *args: P.args, **kwargs: P.kwargs) -> R:
        return self._run(None, args, kwargs)  # type: ignore[no-any-return]

    def explain(self, /, *args: P.args, **kwargs: P.kwargs) -> str:
        """Runs the function, and lists each fused program and each call that was left to NumPy, with the reason."""
        report = Report()
        self._run(report, args, kwargs)
        return str(report)

    def _run(self, report: Report | None, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        if self._is_deferred:
            return self.__wrapped__(*args, **kwargs)
        args, callee = self._bound + args, self._callee
        function, reachable = (
            (callee.function(), callee.reachable()) if type(callee) is Copy else (callee, [self.__wrapped__])
        )
        if report is None and Session.is_nested(self._model, args, kwargs):
            for own in reachable:
                look_into(own)
            return function(*args, **kwargs)
        session = Session(self._model, report)
        try:
            result = session.run(function, args, kwargs, stand_in_for, reachable)
            if session.stand_ins:
                result = with_real_arrays(result, {})
            return result
        finally:
            surroundings = session.take_surroundings()
            if session.stand_ins:
                self._release_escapes(surroundings)

    def _release_escapes(self, surroundings: list[Any]) -> None:
        seen: Seen = {}
        for own in surroundings:
            with_real_arrays(own, seen)
        if type(self._callee) is Copy:
            scope, uses = self._callee.original.__globals__, uses_of(self._callee.original.__code__)
            for name in uses.globals.keys() & scope.keys() if uses.needs_own_globals else ():
                scope[name] = with_real_arrays(scope[name], seen)

    def __get__(self, instance: object, owner: type | None = None) -> Any:
        return self if instance is None or type(self.__wrapped__) is not FunctionType else Method(self, instance)

    def __reduce__(self) -> Any:
        found = sys.modules.get(self.__module__)
        for name in getattr(self, "__qualname__", "").split("."):
            found = getattr(found, name, None)
        return self.__qualname__ if found is self else (self._rebuild, (self.__wrapped__,))

    def __repr__(self) -> str:
        return f"mapfuse.jit({self.__wrapped__!r})"


class Method(functools.partial[Any]):
    """A function under `jit` with its instance."""

    def explain(self, /, *args: Any, **kwargs: Any) -> str:
        return self.func.explain(*self.args, *args, **kwargs)  # type: ignore[attr-defined, no-any-return]

    def __getattr__(self, name: str) -> Any:
        if name in ("__name__", "__qualname__"):
            return getattr(self.func, name)
        if name == "__self__":
            return self.args[0]
        raise AttributeError(name)
