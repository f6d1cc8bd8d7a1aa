"""A function under `jit`."""

import functools
import inspect
import sys
import time
from collections.abc import Callable
from types import FunctionType, MethodType
from typing import Any, Generic, ParamSpec, TypeVar

import numpy as np

from .._core import Program, Session, look_into
from . import methods  # noqa: F401  It completes the stand-ins.
from .containers import stand_in_for
from .report import Report
from .results import Seen, with_real_arrays
from .scopes import Copy, callee_for
from .uses import uses_of

P = ParamSpec("P")
R = TypeVar("R")

# On fewer elements, NumPy does a typical function's steps sooner than they are recorded and run.
LEAST_ELEMENTS = 1024
MOST_SHORT_CALLS = 64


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
        # For each kind of call whose every step was left to NumPy as too short: the seconds that it took on stand-ins.
        self._short_calls: dict[int, float] = {}

    def __call__(self, /, *args: P.args, **kwargs: P.kwargs) -> R:
        if self._is_deferred:
            return self.__wrapped__(*args, **kwargs)
        kind = Session.magnitudes(args, kwargs)
        start = time.perf_counter()
        patience = self._short_calls.get(kind)
        if patience is not None:
            # Stand-ins would only hand each step on. If the call takes longer than with them, its work has grown.
            result = self.__wrapped__(*args, **kwargs)
            if time.perf_counter() - start > patience:
                self._short_calls.pop(kind, None)
            return result
        if Session.is_nested(self._model, args, kwargs):
            function, reachable = self._function()
            for own in reachable:
                look_into(own)
            return function(*self._bound, *args, **kwargs)  # type: ignore[no-any-return]
        session = Session(self._model, LEAST_ELEMENTS, None)
        result = self._run(session, args, kwargs)
        if session.is_short:
            if len(self._short_calls) >= MOST_SHORT_CALLS:
                self._short_calls.clear()
            self._short_calls[kind] = time.perf_counter() - start
        return result

    def explain(self, /, *args: P.args, **kwargs: P.kwargs) -> str:
        """Runs the function, and lists each fused program and each call that was left to NumPy, with the reason."""
        if self._is_deferred:
            return "nothing is fused in a generator or a coroutine; put `jit` on the functions that it calls\n"
        report = Report()
        # People try a function on a few elements, and want to know what it does on many.
        sizes = [own.size for own in (*args, *kwargs.values()) if type(own) is np.ndarray]
        is_sample = bool(sizes) and max(sizes) < LEAST_ELEMENTS
        session = Session(self._model, 0 if is_sample else LEAST_ELEMENTS, report)
        self._run(session, args, kwargs)
        note = f"a call leaves each step on under {LEAST_ELEMENTS} elements to NumPy; on longer arrays it does this:\n"
        return f"{note if is_sample else ''}{report}"

    def _function(self) -> tuple[Callable[..., Any], list[Any]]:
        """What to call, and what that can reach unseen."""
        callee = self._callee
        return (callee.function(), callee.reachable()) if type(callee) is Copy else (callee, [self.__wrapped__])

    def _run(self, session: Session, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        function, reachable = self._function()
        try:
            result = session.run(function, self._bound + args, kwargs, stand_in_for, reachable)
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
        found: Any = sys.modules.get(self.__module__)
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
