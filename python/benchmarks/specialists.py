"""Races scans, windows, groups, filters, special functions and iteration against the tools that are made for each.

    python python/benchmarks/specialists.py [CLASS]...

It needs SciPy, Numba, Polars, Bottleneck, numbagg and fast-histogram. All run on one thread and 256 Ki elements, and
allocate their results. Every peer's result is compared with mapfuse's first.
"""

import os

os.environ.update(NUMBA_NUM_THREADS="1", POLARS_MAX_THREADS="1", MAPFUSE_NUM_THREADS="1")

import sys
from collections.abc import Callable, Iterator
from functools import partial
from statistics import geometric_mean
from typing import Any, NamedTuple

import bottleneck
import fast_histogram
import mapfuse
import numba
import numbagg
import numpy as np
import polars as pl
from scipy import signal, special
from timing import Runners, best_times, keep_freed_memory

ELEMENTS = 1 << 18
compiled: Callable[[Any], Any] = numba.njit(error_model="numpy")
generator = np.random.default_rng(0)


class Contest(NamedTuple):
    name: str
    text: str
    values: dict[str, Any]
    peers: Runners


def uniform(low: float, high: float) -> Any:
    return generator.uniform(low, high, ELEMENTS)


@compiled
def drawdown_loop(price: Any) -> Any:
    result, peak = np.empty_like(price), price[0]
    for day in range(price.size):
        peak = max(peak, price[day])
        result[day] = price[day] / peak - 1
    return result


@compiled
def reservoir_loop(inflow: Any) -> Any:
    result, stored = np.empty_like(inflow), 0.0
    for day in range(inflow.size):
        stored = min(max(stored + inflow[day], 0.0), 5.0)
        result[day] = stored
    return result


@compiled
def walks_loop(shocks: Any) -> Any:
    result = np.empty_like(shocks)
    for walk in range(shocks.shape[0]):
        position = 0.0
        for step in range(shocks.shape[1]):
            position += 0.01 * shocks[walk, step]
            result[walk, step] = np.exp(position)
    return result


def scans() -> Iterator[Contest]:
    x, price, shocks = uniform(-1, 1), uniform(90, 110), uniform(-1, 1).reshape(1024, -1)
    counts, column = generator.integers(0, 100, ELEMENTS), pl.Series(x)
    yield Contest("A running sum", "cumsum(x)", {"x": x}, {"NumPy": x.cumsum, "Polars": column.cum_sum})
    yield Contest("The same of integers", "cumsum(x)", {"x": counts}, {"NumPy": counts.cumsum})
    yield Contest(
        "A drawdown",
        "x / maximum.accumulate(x) - 1",
        {"x": price},
        {"NumPy": lambda: price / np.maximum.accumulate(price) - 1, "Numba": lambda: drawdown_loop(price)},
    )
    yield Contest(
        "An exponential mean",
        "ewm_mean(x, 0.1)",
        {"x": x},
        {"Polars": lambda: column.ewm_mean(alpha=0.1), "numbagg": lambda: numbagg.move_exp_nanmean(x, alpha=0.1)},
    )
    yield Contest(
        "A first-order filter",
        "scan(x, lambda y, v: 0.9*y + v)",
        {"x": x},
        {"SciPy": lambda: signal.lfilter([1], [1, -0.9], x)},
    )
    reservoir = "scan(x, lambda stored, v: clip(stored + v, 0, 5), initial=0)"
    yield Contest("A reservoir", reservoir, {"x": x}, {"Numba": lambda: reservoir_loop(x)})
    yield Contest(
        "1,024 random walks",
        "exp(cumsum(0.01*x, axis=1))",
        {"x": shocks},
        {"NumPy": lambda: np.exp(np.cumsum(0.01 * shocks, axis=1)), "Numba": lambda: walks_loop(shocks)},
    )


def windows() -> Iterator[Contest]:
    x = uniform(-1, 1)
    column = pl.Series(x)
    for statistic, length in [("mean", 20), ("mean", 200), ("mean", 5000), ("max", 200), ("std", 200)]:
        keywords = {"ddof": 0} if statistic == "std" else {}
        moving, rolling = getattr(bottleneck, f"move_{statistic}"), getattr(column, f"rolling_{statistic}")
        peers: Runners = {
            "Bottleneck": partial(moving, x, length),
            "Polars": partial(rolling, length, **keywords),
        }
        yield Contest(f"`move_{statistic}` of {length:,}", f"move_{statistic}(x, {length})", {"x": x}, peers)


@compiled
def grouped_loop(x: Any, y: Any, keys: Any, groups: int) -> Any:
    totals = np.zeros(groups)
    for row in range(x.size):
        totals[keys[row]] += x[row] * y[row]
    return totals


def groups() -> Iterator[Contest]:
    x, y = uniform(0, 1), uniform(0, 1)
    for count in (12, 10_000):
        keys = generator.integers(0, count, ELEMENTS)
        yield Contest(
            f"A sum of products in {count:,} groups",
            f"sum(x*y, by=keys, groups={count})",
            {"x": x, "y": y, "keys": keys},
            {
                "NumPy": partial(lambda keys: np.bincount(keys, x * y), keys),
                "Numba": partial(grouped_loop, x, y, keys, count),
            },
        )
    months = generator.integers(0, 12, ELEMENTS)
    for name, options in [("nanmean", ""), ("nanstd", ", ddof=1")]:
        peers: Runners = {"numbagg": partial(getattr(numbagg, f"group_{name}"), x, months, num_labels=12)}
        text = f"{name}(x, by=keys, groups=12{options})"
        yield Contest(f"`{name}` in 12 groups", text, {"x": x, "keys": months}, peers)
    yield Contest(
        "A histogram of a formula",
        "histogram(sqrt(x*x + y*y), 64, range=(0, 2))[0]",
        {"x": x, "y": y},
        {
            "NumPy": lambda: np.histogram(np.sqrt(x * x + y * y), 64, (0, 2))[0],
            "fast-histogram": lambda: fast_histogram.histogram1d(np.sqrt(x * x + y * y), 64, (0, 2)),
        },
    )


@compiled
def kept_mean_loop(x: Any) -> float:
    total, count = 0.0, 0
    for value in x:
        total += value if value > 0 else 0.0
        count += value > 0
    return total / count


def filters() -> Iterator[Contest]:
    x = uniform(-1, 1)
    column = pl.Series(x)
    for name, least in [("Half of the rows", 0.0), ("One row in a hundred", 0.98)]:
        peers: Runners = {
            "NumPy": partial(lambda least: x[x > least], least),
            "Polars": partial(lambda least: column.filter(column > least), least),
        }
        yield Contest(name, "x[x > least]", {"x": x, "least": least}, peers)
    peers = {"NumPy": lambda: x[x > 0].mean(), "Numba": lambda: kept_mean_loop(x)}
    yield Contest("The mean of half", "mean(x[x > 0])", {"x": x}, peers)


def special_functions() -> Iterator[Contest]:
    ranges = [
        ("gammaln", 0.1, 50), ("gamma", 0.1, 10), ("gamma", -20, 0), ("digamma", 0.1, 50), ("ndtr", -6, 6),
        ("log_ndtr", -20, 5), ("ndtri", 0, 1), ("erfcx", 0, 20), ("expit", -10, 10), ("i0e", 0, 30), ("j0", 0, 50),
        ("j1", 0, 5),
    ]  # fmt: skip
    for name, low, high in ranges:
        x = uniform(low, high)
        peers: Runners = {"SciPy": partial(getattr(special, name), x)}
        yield Contest(f"`{name}` from {low} to {high}", f"{name}(x)", {"x": x}, peers)
    k, rate = np.floor(uniform(0, 40)), uniform(1, 30)
    yield Contest(
        "A Poisson likelihood",
        "sum(xlogy(k, rate) - rate - gammaln(k + 1))",
        {"k": k, "rate": rate},
        {"SciPy": lambda: np.sum(special.xlogy(k, rate) - rate - special.gammaln(k + 1))},
    )


@compiled
def kepler_loop(mean: Any, e: Any) -> Any:
    result = np.empty_like(mean)
    for body in range(mean.size):
        angle = mean[body]
        for _ in range(30):
            miss = angle - e[body] * np.sin(angle) - mean[body]
            if abs(miss) < 1e-12:
                break
            angle -= miss / (1 - e[body] * np.cos(angle))
        result[body] = angle
    return result


@compiled
def escape_loop(re: Any, im: Any) -> Any:
    result = np.empty(re.size)
    for pixel in range(re.size):
        x = y = count = 0.0
        while count < 100 and x * x + y * y <= 4:
            x, y, count = x * x - y * y + re[pixel], 2 * x * y + im[pixel], count + 1
        result[pixel] = count
    return result


def iteration() -> Iterator[Contest]:
    mean, e = uniform(0, 2 * np.pi), uniform(0, 0.8)
    kepler = """miss = lambda u, mean, e: u - e*sin(u) - mean
        iterate(mean, lambda u: u - miss(u, mean, e) / (1 - e*cos(u)), 30, lambda u: abs(miss(u, mean, e)) < 1e-12)"""
    yield Contest("Kepler's equation", kepler, {"mean": mean, "e": e}, {"Numba": lambda: kepler_loop(mean, e)})
    im, re = (axis.ravel() for axis in np.mgrid[-1.2:1.2:512j, -2:0.6:512j])
    escape = """iterate((0.0, 0.0, 0.0), lambda x, y, n: (x*x - y*y + re, 2*x*y + im, n + 1), 100,
        lambda x, y, n: x*x + y*y > 4)[2]"""
    yield Contest("The Mandelbrot set", escape, {"re": re, "im": im}, {"Numba": lambda: escape_loop(re, im)})


CLASSES = {
    "scans": scans, "windows": windows, "groups": groups, "filters": filters, "special": special_functions,
    "iteration": iteration,
}  # fmt: skip


def lead(contest: Contest) -> float:
    """Prints the contest's row, and gives the fastest peer's time over mapfuse's."""
    ours = partial(mapfuse.compile(contest.text).as_function(*contest.values), *contest.values.values())
    for peer, run in contest.peers.items():
        np.testing.assert_allclose(np.asarray(run()), ours(), rtol=1e-7, atol=1e-9, err_msg=f"{contest.name}: {peer}")
    times = best_times({"mapfuse": ours} | contest.peers, rounds=15)
    own = times.pop("mapfuse")
    fastest = min(times, key=times.__getitem__)
    print(f"| {contest.name} | {times[fastest] / own:.2f} | {own / ELEMENTS * 1e9:.2f} | {fastest} |", flush=True)
    return times[fastest] / own


def main() -> None:
    keep_freed_memory()
    print("| Workload | Lead | mapfuse, ns per element | Fastest peer |\n|---|---|---|---|")
    for name in sys.argv[1:] or CLASSES:
        print(f"| **{name}** | **{geometric_mean(map(lead, CLASSES[name]())):.2f}** | | |")


if __name__ == "__main__":
    main()
