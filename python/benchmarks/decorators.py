"""`mapfuse.jit` beside plain NumPy, `numba.njit` and `jax.jit`, on one thread.

    taskset -c 0 python decorators.py [ELEMENTS]

Each gets the function as it is, and must give NumPy's result. JAX can't trace NumPy's own functions, so where that
fails it gets a second try with `jax.numpy` for `np`, which is marked with a star.
"""

import copy
import functools
import statistics
import sys
import time
import warnings
from collections.abc import Callable, Iterator
from types import FunctionType
from typing import Any

import jax
import mapfuse
import numba
import numpy as np
from functions import cases
from timing import best_times, keep_freed_memory

Function = Callable[..., Any]


def with_jax_numpy(function: Any) -> Function:
    scope: dict[str, Any] = dict(function.__globals__, np=jax.numpy)
    scope |= {name: FunctionType(own.__code__, scope) for name, own in scope.items() if type(own) is FunctionType}
    return scope[function.__name__]  # type: ignore[no-any-return]


def in_jax(function: Function, arguments: list[Any]) -> Function:
    compiled = jax.jit(function, static_argnums=[k for k, own in enumerate(arguments) if type(own) is int])
    return lambda *own: jax.block_until_ready(compiled(*own))


def attempts(peer: str, function: Function, arguments: list[Any]) -> Iterator[tuple[Function, str]]:
    """The ways to run a function with a peer, each with its mark."""
    if peer == "JAX":
        yield in_jax(function, arguments), ""
        yield in_jax(with_jax_numpy(function), arguments), "*"
    else:
        yield (mapfuse.jit if peer == "mapfuse" else numba.njit)(function), ""


def effects(function: Function, arguments: list[Any]) -> list[Any]:
    """The results, and the arguments afterwards."""
    own = copy.deepcopy(arguments)
    result = function(*own)
    return [*(result.values() if isinstance(result, dict) else [result]), *own]


def entry(peer: str, function: Function, arguments: list[Any]) -> tuple[Callable[[], Any], float, str] | None:
    """A peer's call, the seconds to its first result, and its mark. `None` if it can't do what the function does."""
    expected = effects(function, arguments)
    for compiled, mark in attempts(peer, function, arguments):
        try:
            start = time.perf_counter()
            found = effects(compiled, arguments)
            first = time.perf_counter() - start
            for own, theirs in zip(found, expected, strict=True):
                np.testing.assert_allclose(own, theirs, rtol=1e-4, atol=1e-6)
        except Exception:
            if peer == "mapfuse":
                raise
            continue
        # JAX would else copy its arguments in on every call.
        place = jax.numpy.asarray if peer == "JAX" else np.copy
        return functools.partial(compiled, *[place(own) if np.ndim(own) else own for own in arguments]), first, mark
    return None


def many_numbers(elements: int) -> None:
    numbers = {f"c{k}": float(number) for k, number in enumerate(np.random.default_rng(0).random(60))}
    x = np.linspace(0, 1, elements)

    def horner(variable: str, terms: list[str]) -> str:
        return functools.reduce(lambda total, term: f"({total})*{variable} + {term}", terms)

    def series(terms: list[str]) -> mapfuse.Program:
        rows = [horner("x", terms[first : first + 6]) for first in range(0, 60, 6)]
        return mapfuse.compile(horner("y", rows))

    variables, literals = series(list(numbers)), series([repr(number) for number in numbers.values()])
    values = {"x": x, "y": x[::-1].copy(), **numbers}
    times = best_times({"variables": lambda: variables(values), "literals": lambda: literals(values)}, 15)
    print(f"\nSixty variables take {times['variables'] / times['literals']:.2f} times as long as the same literals.")


def main() -> None:
    elements = int(sys.argv[1]) if sys.argv[1:] else 250_000
    warnings.simplefilter("ignore")
    keep_freed_memory()
    mapfuse.set_num_threads(1)
    jax.config.update("jax_enable_x64", True)
    peers = ["mapfuse", "Numba", "JAX"]
    for peer in peers:
        entry(peer, lambda x: x + 1, [np.ones(9999)])  # What each does once in a process isn't counted.
    speed_ups: dict[str, list[float]] = {peer: [] for peer in peers}
    print("| Function | NumPy, ms | " + " | ".join(peers) + " |\n|---|---|---|---|---|")
    for function, arguments in cases(elements):
        entries = {peer: own for peer in peers if (own := entry(peer, function, arguments))}
        calls = {peer: own[0] for peer, own in entries.items()}
        times = best_times({"NumPy": functools.partial(function, *copy.deepcopy(arguments)), **calls}, 9)
        cells = dict.fromkeys(peers, "can't")
        for peer, (_, first, mark) in entries.items():
            speed_ups[peer].append(times["NumPy"] / times[peer])
            cells[peer] = f"{speed_ups[peer][-1]:.1f}×{mark} ({first * 1e3:,.0f} ms)"
        print(f"| {function.__name__} | {times['NumPy'] * 1e3:.2f} | " + " | ".join(cells.values()) + " |")
    means = [f"**{statistics.geometric_mean(own):.1f}×** on {len(own)}" for own in speed_ups.values()]
    print("| **geometric mean** | | " + " | ".join(means) + " |")
    many_numbers(elements)


if __name__ == "__main__":
    main()
