"""Threads, the interpreter's lock, and child processes."""

import multiprocessing
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import mapfuse
import numpy as np
import pytest
from numpy.testing import assert_array_equal


def test_eight_threads_share_one_kernel():
    program, x = mapfuse.compile("x*k + 1", threads=2), np.arange(300_000.0)
    with ThreadPoolExecutor(8) as pool:
        for k, result in enumerate(pool.map(lambda k: program(x=x, k=k), range(64))):
            assert_array_equal(result, x * k + 1)


@pytest.mark.parametrize("method", ["fork", "spawn"])
@pytest.mark.filterwarnings("ignore:.*multi-threaded")
def test_children_work_after_the_pool_has_run(method):
    program, values = mapfuse.compile("sum(sin(x))", threads=2), {"x": np.arange(1_000_000.0)}
    expected = program(values)
    with multiprocessing.get_context(method).Pool(2) as pool:
        assert pool.map_async(program, [values] * 2).get(timeout=60) == [expected] * 2


def test_another_thread_runs_during_a_long_call():
    program, x = (
        mapfuse.compile("sum(sin(x)**cos(x))", threads=1),
        np.broadcast_to(np.linspace(0.1, 1, 10_000), (3000, 10_000)),
    )
    started, seen, calling = threading.Event(), [], [False]
    watcher = threading.Thread(target=lambda: (started.wait(), seen.append(calling[0])))
    watcher.start()
    # With no forced switches, the watcher runs only where this thread lets go of the lock.
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)
    try:
        calling[0] = True
        started.set()
        program(x=x)
        calling[0] = False
    finally:
        sys.setswitchinterval(interval)
    watcher.join()
    assert seen == [True]
