"""`iterate` and `scan` with Python functions as their steps. A step that the language can't say runs in NumPy."""

import operator
from collections.abc import Callable
from functools import lru_cache
from typing import Any

import numpy as np

from .._core import Formula, Program, StandIn, Unfused, in_numpy
from .symbols import Function, Writer, as_tuple


def iterate(start: Any, step: Function, steps: int, until: Function | None = None) -> Any:
    """Applies `step` to each element up to `steps` times, but no more once `until` holds for it.

    The state may be a tuple, whose parts both functions take one by one. They are called once, on symbols, and may
    read other arrays.

    >>> x = np.array([4.0, 9.0])
    >>> iterate(x, lambda u: (u + x/u) / 2, steps=50, until=lambda u: u*u == x)
    array([2., 3.])
    """
    state, steps = as_tuple(start), operator.index(steps)

    def write(writer: Writer) -> str:
        count = writer.placeholder(steps)
        test = "None" if until is None else writer.function(until, len(state))
        return f"iterate({writer.placeholders(state)}, {writer.function(step, len(state))}, {count}, {test})"

    last = _fused(write, len(state)) or _iterate_in_numpy(state, step, steps, until)
    return last if isinstance(start, tuple) else last[0]


def scan(x: Any, step: Function, initial: Any = None, axis: int = -1) -> Any:
    """The state after each element along `axis`, where `step` takes the state and an element to the next state.

    Without `initial` the first element is the first state. `x` and the state may be tuples.

    >>> scan(np.array([1, 2, 3]), lambda state, v: 10*state + v)
    array([  1,  12, 123])
    """
    arrays, starts = as_tuple(x), None if initial is None else as_tuple(initial)
    parts, axis = len(starts or arrays), operator.index(axis)

    def write(writer: Writer) -> str:
        first = "None" if starts is None else writer.placeholders(starts)
        return f"scan({writer.placeholders(arrays)}, {writer.function(step, parts + len(arrays))}, {first}, {axis})"

    states = _fused(write, parts) or _scan_in_numpy(arrays, step, starts, axis)
    return states if isinstance(x if initial is None else initial, tuple) else states[0]


def _fused(write: Callable[[Writer], str], parts: int) -> tuple[Any, ...] | None:
    """Each part of the call that `write` spells. `None` if a step has no text, or the language refuses that."""
    writer = Writer()
    try:
        call = _call(write(writer), parts, len(writer.operands))
    except Exception:
        return None
    operands = tuple(writer.operands)
    if not any(isinstance(operand, StandIn) for operand in operands):
        return call.all_parts(*operands)
    try:
        return tuple(formula(*operands) for formula in call.formulas)
    except Unfused as refusal:
        return as_tuple(in_numpy(call.all_parts, operands, None, reason=str(refusal)))


class _Call:
    """A call's text, as a program for real arrays and as a step for each of its parts."""

    def __init__(self, text: str, parts: int, arity: int) -> None:
        picks = [f"[{part}]" for part in range(parts)] if parts > 1 else [""]
        self._program = Program(", ".join(text + pick for pick in picks))
        self.formulas = [Formula(text + pick, _Part(self, part), arity) for part, pick in enumerate(picks)]
        self.iterates = text.startswith("iterate")

    def all_parts(self, *operands: Any) -> tuple[Any, ...]:
        return as_tuple(self._program(**{f"_{place + 1}": operand for place, operand in enumerate(operands)}))


class _Part:
    """What stands for NumPy's function in the step for one part."""

    def __init__(self, call: _Call, part: int) -> None:
        self._call, self._part, self.__name__ = call, part, "mapfuse.iterate or mapfuse.scan"

    def __call__(self, *operands: Any) -> Any:
        return self._call.all_parts(*operands)[self._part]

    def on_samples(self, *samples: Any) -> Any:
        """Samples needn't ever be done, so they take no step. The count is the first operand."""
        return self(0, *samples[1:]) if self._call.iterates else self(*samples)


_call = lru_cache(maxsize=256)(_Call)


def _iterate_in_numpy(state: tuple[Any, ...], step: Function, steps: int, until: Function | None) -> tuple[Any, ...]:
    if steps < 0:
        raise ValueError(f"`steps` must be at least 0, not {steps}")
    for _ in range(steps):
        is_done = False if until is None else until(*state)
        # A step may work in place.
        following = as_tuple(step(*(part.copy() if isinstance(part, np.ndarray) else part for part in state)))
        state = tuple(np.where(is_done, old, new) for old, new in zip(state, following, strict=True))
        if np.all(is_done):
            break
    return state


def _scan_in_numpy(
    arrays: tuple[Any, ...], step: Function, state: tuple[Any, ...] | None, axis: int
) -> tuple[Any, ...]:
    lines = [np.moveaxis(array, axis, 0) for array in np.broadcast_arrays(*map(np.asarray, arrays))]
    states = []
    for elements in zip(*lines, strict=True):
        own = elements if state is None else (*state, *elements)
        copies = [part.copy() if isinstance(part, np.ndarray) else part for part in own]
        state = elements if state is None else as_tuple(step(*copies))
        states.append(state)
    if not states:
        return tuple(np.empty_like(arrays[0], np.result_type(part)) for part in state or arrays)
    return tuple(np.stack(np.broadcast_arrays(lines[0][0], *part)[1:], axis) for part in zip(*states, strict=True))
