"""Times several contenders side by side. They take turns, and each keeps its best round."""

import ctypes
import sys
import time
from collections.abc import Callable
from typing import Any

import numpy as np

# More than any core's L2 cache.
OTHER_BYTES = 4 << 20
Runners = dict[str, Callable[[], Any]]
Times = dict[str, float]


def best_times(runners: Runners, rounds: int) -> Times:
    """Each runner's least time for one of many calls in a row, in seconds."""
    best = dict.fromkeys(runners, float("inf"))
    for _ in range(rounds):
        for name, run in runners.items():
            for _ in range(2):
                calls, start = max(1, int(0.002 / best[name])), time.perf_counter()
                for _ in range(calls):
                    run()
                best[name] = min(best[name], (time.perf_counter() - start) / calls)
    return best


def cold_times(runners: Runners, rounds: int, pause: float) -> Times:
    """Each runner's least time for a call that finds none of its arrays in the core's own caches, in seconds."""
    best, other_data = dict.fromkeys(runners, float("inf")), np.zeros(OTHER_BYTES, "u1")
    for round_ in range(rounds):
        for name, run in runners.items():
            # One that is far behind can't catch up, and would only make the rounds long.
            if round_ >= 3 and best[name] > 8 * best["mapfuse"]:
                continue
            # The last tool's threads may still be spinning.
            time.sleep(pause)
            for _ in range(3):
                other_data += 1
                start = time.perf_counter()
                run()
                best[name] = min(best[name], time.perf_counter() - start)
    return best


def keep_freed_memory() -> None:
    """glibc would hand each large result back to the system, and page faults would then be most of the time."""
    trim_threshold, mmap_threshold = -1, -3
    if sys.platform == "linux":
        ctypes.CDLL(None).mallopt(trim_threshold, 1 << 30)
        ctypes.CDLL(None).mallopt(mmap_threshold, 32 << 20)
