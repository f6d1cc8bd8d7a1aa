"""Races mapfuse against NumPy, numexpr, Blosc2, Numba, JAX and torch.compile, for the table of docs/performance.md.

    python python/benchmarks/race.py [WORKLOAD]... [--chart docs/performance.svg]

Each thread count gets a process of its own, pinned to that many cores. Every result is checked before it is timed.
The tools take turns, and each keeps its best round. A tool that isn't installed is skipped.
"""

import argparse
import importlib.metadata
import importlib.util
import multiprocessing
import os
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from statistics import geometric_mean
from typing import Any

import numpy as np
import peers
import workloads
from timing import Times, best_times, cold_times
from workloads import Workload

OURS = "mapfuse"
# Elements, and threads.
SETTINGS = {"256k": (256 << 10, 1), "16m": (16 << 20, 2), "8k": (8 << 10, 1), "odd": (391 * 256, 1)}
# Up to here a call is raced warm, beside the tools whose own call is cheap.
SMALL, QUICK_TO_CALL = 8 << 10, ("mapfuse", "numpy", "numba")


def prepare(
    tool: str, workload: Workload, elements: int, threads: int, expected: list[Any], shared: peers.Values
) -> tuple[peers.Runner, float] | None:
    """The checked runner and its time to a first result, unless the tool can't express the workload."""
    values = shared | {name: shared[name].copy() for name in workload.in_place}
    try:
        start = time.perf_counter()
        run = peers.TOOLS[tool](workload, values, expected, threads)
        results = run()
        first = time.perf_counter() - start
        for found, wanted in zip(results if isinstance(results, tuple) else (results,), expected, strict=True):
            tolerance = {"f4": 1e-3, "c8": 1e-3, "f8": 1e-9, "c16": 1e-9}.get(wanted.dtype.str[1:], 0)
            slack = 1 if wanted.dtype == np.uint8 else tolerance
            np.testing.assert_allclose(np.asarray(found).ravel()[::7], wanted.ravel()[::7], rtol=tolerance, atol=slack)
    except Exception as error:
        if tool == "mapfuse":
            raise
        print(
            f"{tool} is left out of {workload.name} at {elements}: {' '.join(repr(error).split())[:150]}",
            file=sys.stderr,
        )
        return None
    return run, first


def race(workload: Workload, tools: list[str], elements: int, threads: int) -> Times:
    """Nanoseconds per element, or at 1,024 elements milliseconds to the first result."""
    values = workload.values(elements)
    expected = [np.asarray(result) for result in peers.numpy_function(workload)(**values)]
    prepared = {
        tool: found for tool in tools if (found := prepare(tool, workload, elements, threads, expected, values))
    }
    if elements == 1024:
        return {tool: first * 1e3 for tool, (_, first) in prepared.items()}
    moved = sum(array.nbytes for array in [*peers.arrays_of(values).values(), *expected])
    source, target = np.ones(moved // 2, "u1"), np.ones(moved // 2, "u1")
    runners = {tool: run for tool, (run, _) in prepared.items()} | {"copy": lambda: np.copyto(target, source)}
    if elements <= SMALL:
        times = best_times(runners, rounds=15)
    else:
        times = cold_times(runners, rounds=40 if threads == 1 else 7, pause=0 if threads == 1 else 0.02)
    return {tool: seconds * 1e9 / elements for tool, seconds in times.items()}


def race_all(chosen: list[Workload], tools: list[str], elements: int, threads: int) -> dict[str, Times]:
    # The first use of each tool pays for its imports, which no workload should.
    race(Workload("warm-up", "arithmetic", "x*x + 2.5", {"x": "f64 0 1"}, []), tools, 1024, threads)
    return {workload.name: race(workload, tools, elements, threads) for workload in chosen}


def pinned(threads: int, work: Callable[..., Any], *arguments: Any) -> Any:
    """Runs `work` in a new process that has only so many cores from its start."""
    # OpenMP's threads would spin for 200 ms after a peer's turn, on the cores of the next tool.
    os.environ["KMP_BLOCKTIME"] = "10"
    # glibc might hand a peer's temporaries back to the system after each call, and the next would fault them in again.
    os.environ["MALLOC_MMAP_THRESHOLD_"] = str(32 << 20)
    os.environ["MALLOC_TRIM_THRESHOLD_"] = str(1 << 30)
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, sorted(cores)[-threads:])
    try:
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            return pool.submit(work, *arguments).result()
    finally:
        os.sched_setaffinity(0, cores)


def best_peer(times: Times) -> str:
    return min((tool for tool in times if tool not in (OURS, "copy")), key=times.__getitem__)


def lead(times: Times) -> float:
    return times[best_peer(times)] / times[OURS]


def table(title: str, chosen: list[Workload], results: dict[str, Times], columns: list[str]) -> None:
    print(f"\n{title}\n\n| Workload | {' | '.join(columns)} | Lead |\n|{'---|' * (len(columns) + 2)}")
    for workload in chosen:
        times = results[workload.name]
        cells = (f"{times[column]:.3g}" if column in times else "–" for column in columns)
        print(f"| {workload.name} | {' | '.join(cells)} | {lead(times):.2f} |")
    for kind in dict.fromkeys(workload.kind for workload in chosen):
        leads = [lead(results[workload.name]) for workload in chosen if workload.kind == kind]
        print(f"| **{kind}** |{' |' * len(columns)} **{geometric_mean(leads):.2f}** |", flush=True)


def summary(chosen: list[Workload], results: dict[str, dict[str, Times]]) -> None:
    """One row for each workload, with mapfuse's time and its lead at each size."""
    print(f"\n| Workload | {' | '.join(results)} |\n|{'---|' * (len(results) + 1)}")
    for kind in dict.fromkeys(workload.kind for workload in chosen):
        names = [workload.name for workload in chosen if workload.kind == kind]
        for name in names:
            rows = [times[name] for times in results.values()]
            print(f"| {name} | {' | '.join(f'{lead(row):.2f} ({row[OURS]:.2f}; {best_peer(row)})' for row in rows)} |")
        means = [geometric_mean(lead(times[name]) for name in names) for times in results.values()]
        print(f"| **{kind}** | {' | '.join(f'**{mean:.2f}**' for mean in means)} |")


def chart(path: Path, chosen: list[Workload], results: dict[str, dict[str, Times]]) -> None:
    import matplotlib.pyplot as plt

    plt.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "mapfuse", "font.family": "sans-serif"})
    names = [workload.name for workload in chosen]
    figure, panels = plt.subplots(
        1, len(results), figsize=(9, 8), sharex=True, sharey=True, squeeze=False, layout="constrained"
    )
    for panel, (title, times) in zip(panels[0], results.items(), strict=True):
        leads = [lead(times[name]) for name in names]
        bars = panel.barh(names, leads, color=["#3572a5" if value >= 1 else "#c0603c" for value in leads])
        panel.bar_label(bars, fmt="%.2f×", padding=2, fontsize=8)
        panel.axvline(1, color="black", linewidth=0.8)
        panel.set(title=title, xlabel="the fastest peer's time over mapfuse's")
        panel.spines[["top", "right"]].set_visible(False)
    panels[0][0].invert_yaxis()
    figure.savefig(path, metadata={"Date": None, "Creator": None})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("names", nargs="*", metavar="WORKLOAD")
    parser.add_argument("--tools", default=",".join(peers.TOOLS))
    parser.add_argument("--tables", default="256k,16m,8k,odd,first", help="sizes, and the time to a first result")
    parser.add_argument("--chart", type=Path)
    args = parser.parse_args()
    chosen = [workload for workload in workloads.load() if not args.names or workload.name in args.names]
    tools = [tool for tool in args.tools.split(",") if importlib.util.find_spec(tool)]
    for tool in args.tools.split(","):
        print(f"{tool} {importlib.metadata.version(tool) if tool in tools else 'is not installed, and is skipped'}")
    tables, results = args.tables.split(","), {}
    for elements, threads in (setting for name, setting in SETTINGS.items() if name in tables):
        title = f"{elements:,} elements, {threads} thread{'s' * (threads > 1)}"
        racing = [tool for tool in tools if elements > SMALL or tool in QUICK_TO_CALL]
        results[title] = pinned(threads, race_all, chosen, racing, elements, threads)
        table(f"ns per element on {title}", chosen, results[title], [*racing, "copy"])
    compilers = [tool for tool in tools if tool in ("mapfuse", "numba", "jax")]
    if "first" in tables and len(compilers) > 1:
        table(
            "ms from text to a first result on 1,024 elements",
            chosen,
            pinned(1, race_all, chosen, compilers, 1024, 1),
            compilers,
        )
    if results:
        summary(chosen, results)
    if args.chart:
        chart(args.chart, chosen, dict(list(results.items())[:2]))


if __name__ == "__main__":
    main()
