"""Threads, the interpreter's lock, and child processes."""

import multiprocessing
import os
import signal
import subprocess
import sys
import textwrap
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


@pytest.mark.parametrize("method", multiprocessing.get_all_start_methods())
@pytest.mark.filterwarnings("ignore:.*multi-threaded")
def test_children_work_after_the_pool_has_run(method):
    program, values = mapfuse.compile("sum(sin(x))", threads=2), {"x": np.arange(1_000_000.0)}
    expected = program(values)
    with multiprocessing.get_context(method).Pool(2) as pool:
        assert pool.map_async(program, [values] * 2).get(timeout=60) == [expected] * 2


@pytest.mark.parametrize("shapes", [[(3000, 10_000), (), ()], [(300, 1, 1), (300, 1), (300,)]])
def test_another_thread_runs_during_a_long_call(shapes):
    program = mapfuse.compile("x = a*b*c; sum(sin(x)**cos(x))", threads=1)
    a, b, c = (np.broadcast_to(0.5, shape) for shape in shapes)
    started, seen, calling = threading.Event(), [], [False]
    watcher = threading.Thread(target=lambda: (started.wait(), seen.append(calling[0])))
    watcher.start()
    # With no forced switches, the watcher runs only where this thread lets go of the lock.
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)
    try:
        calling[0] = True
        started.set()
        program(a=a, b=b, c=c)
        calling[0] = False
    finally:
        sys.setswitchinterval(interval)
    watcher.join()
    assert seen == [True]


def test_a_library_may_release_a_result_while_it_has_let_go_of_the_lock():
    code = """
        import mapfuse, polars

        class Derived:
            def __getitem__(self, name):
                column = mapfuse.apply("x + 1", x=polars.Series([1.0, 2.0]))
                column.append(polars.Series([3.0]))
                column.rechunk(in_place=True)
                return column.to_numpy()

        print(mapfuse.evaluate("a * 2", Derived()))
    """
    # Python's debugging allocator ends the process if anything is freed without the lock.
    environment = {**os.environ, "PYTHONMALLOC": "debug"}
    printed = subprocess.check_output([sys.executable, "-c", textwrap.dedent(code)], env=environment, text=True)
    assert printed.strip() == "[4. 6. 6.]"


def test_ctrl_c_stops_a_call_that_has_no_out(interrupt_soon):
    program, an_hours_work = mapfuse.compile("sum(sin(x))"), np.broadcast_to(np.ones(4096), (2**29, 4096))
    with pytest.raises(KeyboardInterrupt):
        interrupt_soon()
        program(x=an_hours_work)
    assert program(x=np.zeros(5000)) == 0


def test_ctrl_c_lets_a_call_with_out_finish(interrupt_soon):
    program, out = mapfuse.compile("sum(cos(x), axis=1)", threads=1), np.zeros(2**17)
    with pytest.raises(KeyboardInterrupt):
        interrupt_soon()
        program(x=np.broadcast_to(np.zeros(4096), (len(out), 4096)), out=out)
        threading.Event().wait(60)
    assert_array_equal(out, 4096)


def in_a_child(code, **variables):
    environment = {name: value for name, value in os.environ.items() if "THREADS" not in name} | variables
    command = [sys.executable, "-c", "import mapfuse, numpy as np\n" + textwrap.dedent(code)]
    return subprocess.run(command, env=environment, capture_output=True, text=True, timeout=60, check=True).stdout


@pytest.mark.skipif(not hasattr(signal, "sigwait"), reason="this system can't wait for a signal")
def test_the_pool_takes_no_signal():
    code = """
        import os, signal, time

        mapfuse.compile("sin(x)", threads=2)(x=np.ones(2_000_000))
        signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGUSR1})
        os.kill(os.getpid(), signal.SIGUSR1)
        time.sleep(0.1)
        print(signal.sigwait({signal.SIGUSR1}).name)
    """
    assert in_a_child(code, OPENBLAS_NUM_THREADS="1") == "SIGUSR1\n"


def test_openmps_variable_bounds_the_threads_unless_our_own_is_set():
    def count(**variables):
        return int(in_a_child("print(mapfuse.get_num_threads())", **variables))

    assert count(OMP_NUM_THREADS="1,4") == 1
    assert count(OMP_NUM_THREADS="1", MAPFUSE_NUM_THREADS="3") == 3
    assert count(OMP_NUM_THREADS="9999") == count(OMP_NUM_THREADS="many") == count()
