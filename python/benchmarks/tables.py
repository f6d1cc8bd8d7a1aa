"""Times queries on columns as users hold them, beside the same queries on bare numbers, and beside Polars and pyarrow.

POLARS_MAX_THREADS=1 python python/benchmarks/tables.py [VECTOR_BITS]

All contenders get as many threads as Polars has.
"""

import datetime
import sys
from collections.abc import Callable
from typing import Any

import mapfuse
import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import acero
from timing import cold_times

ROWS = 6_000_000
Q6 = """sum(where((day >= {}) & (day < {}) & (discount >= 0.05) & (discount <= 0.07) & (quantity < 24),
    price*discount, 0))"""


def line_items(rows: int) -> dict[str, Any]:
    """The columns of TPC-H's table that its sixth query reads. Days count from 1970."""
    rng = np.random.default_rng(0)
    return {
        "day": rng.integers(8036, 10592, rows),
        "discount": rng.integers(0, 11, rows) / 100,
        "quantity": rng.uniform(1, 51, rows),
        "price": rng.uniform(900, 105000, rows),
    }


def dates_over_integers(rows: int, unit: str) -> float:
    """The time of the query on dates in this unit, over its time on 64-bit integers."""
    integers = line_items(rows)
    dates = integers | {"day": integers["day"].astype("M8[D]").astype(f"M8[{unit}]")}
    on_integers = mapfuse.compile(Q6.format(8766, 9131), threads=1)
    on_dates = mapfuse.compile(Q6.format("'1994-01-01'", "'1995-01-01'"), threads=1)
    np.testing.assert_equal(on_dates(dates), on_integers(integers))
    times = cold_times({"mapfuse": lambda: on_dates(dates), "integers": lambda: on_integers(integers)}, 30, pause=0)
    return times["mapfuse"] / times["integers"]


FIRST, LAST = datetime.date(1994, 1, 1), datetime.date(1995, 1, 1)
# Each query as text, and as a function of a column's name, which serves for both Polars and pyarrow.
QUERIES: dict[str, tuple[str, Callable[[Any], Any]]] = {
    "derived column": (
        "price * (1 - discount) * (1 + tax)",
        lambda c: c("price") * (c(1.0) - c("discount")) * (c(1.0) + c("tax")),
    ),
    "filter's mask": (
        "(price * discount > 2000) & (quantity < 24) | (tax == 0)",
        lambda c: (c("price") * c("discount") > 2000) & (c("quantity") < 24) | (c("tax") == 0),
    ),
    "TPC-H Q6": (
        """sum(price*discount, where=(day >= '1994-01-01') & (day < '1995-01-01')
            & (discount >= 0.05) & (discount <= 0.07) & (quantity < 24))""",
        lambda c: (
            (c("day") >= FIRST)
            & (c("day") < LAST)
            & (c("discount") >= 0.05)
            & (c("discount") <= 0.07)
            & (c("quantity") < 24)
        ),
    ),
}


Q1 = """total = lambda x: sum(x, by=2*flag + status, groups=6, where=day <= '1998-09-02')
discounted = price * (1 - discount)
total(quantity), total(price), total(discounted), total(discounted * (1 + tax)), total(discount), total(1.0)"""


def pricing_summary() -> str:
    """Our time for TPC-H Q1's filter and grouped sums, and the lead over the quicker of Polars' engines."""
    rng, table = np.random.default_rng(2), arrow_table(0)
    for name, count in ("flag", 3), ("status", 2):
        table = table.append_column(name, pa.array(rng.integers(0, count, ROWS, "u1")))
    discounted = pl.col("price") * (1 - pl.col("discount"))
    sums = [pl.col("quantity"), pl.col("price"), discounted, discounted * (1 + pl.col("tax")), pl.col("discount")]
    shipped = pl.DataFrame(table).lazy().filter(pl.col("day") <= datetime.date(1998, 9, 2))
    totals = [own.sum().alias(str(number)) for number, own in enumerate(sums)]
    query = shipped.group_by("flag", "status").agg(*totals, pl.len()).sort("flag", "status").drop("flag", "status")
    program = mapfuse.compile(Q1, threads=pl.thread_pool_size())
    np.testing.assert_allclose(np.array(mapfuse.apply(program, table)).T, query.collect().to_numpy(), rtol=1e-9)
    runners = {
        "mapfuse": lambda: mapfuse.apply(program, table),
        "in memory": lambda: query.collect(engine="in-memory"),
        "streaming": lambda: query.collect(engine="streaming"),
    }
    times = cold_times(runners, 7, pause=0.02)
    ours = times.pop("mapfuse")
    return f"TPC-H Q1: {ours * 1e3:.1f} ms, {min(times.values()) / ours:.2f} times as fast as Polars"


def arrow_table(null_share: float) -> Any:
    rng = np.random.default_rng(1)
    columns = line_items(ROWS) | {"tax": rng.integers(0, 9, ROWS) / 100}
    columns["day"] = columns["day"].astype("M8[D]")
    return pa.table({name: pa.array(values, mask=rng.random(ROWS) < null_share) for name, values in columns.items()})


def peers(name: str, table: Any) -> dict[str, Callable[[], Any]]:
    """Polars' two engines, and pyarrow's kernels in its own engine."""
    frame, build = pl.DataFrame(table).lazy(), QUERIES[name][1]
    in_polars = build(lambda name: pl.col(name) if isinstance(name, str) else pl.lit(name))
    in_arrow = build(lambda name: pc.field(name) if isinstance(name, str) else pc.scalar(name))
    steps = [("table_source", acero.TableSourceNodeOptions(table))]
    if name == "TPC-H Q6":
        query = frame.filter(in_polars).select((pl.col("price") * pl.col("discount")).sum())
        steps += [
            ("filter", acero.FilterNodeOptions(in_arrow)),
            ("project", acero.ProjectNodeOptions([pc.field("price") * pc.field("discount")], ["revenue"])),
            ("aggregate", acero.AggregateNodeOptions([("revenue", "sum", None, "total")])),
        ]
    else:
        query, steps = frame.select(in_polars), [*steps, ("project", acero.ProjectNodeOptions([in_arrow]))]
    plan = acero.Declaration.from_sequence([acero.Declaration(*step) for step in steps])
    return {
        "Polars": lambda: query.collect(engine="in-memory").to_series(),
        "Polars, streaming": lambda: query.collect(engine="streaming").to_series(),
        "pyarrow": lambda: plan.to_table(use_threads=pl.thread_pool_size() > 1).column(0),
    }


def with_nulls(name: str, table: Any, whole: Any) -> str:
    """A row of the table: our time, the lead over the fastest peer, and our time over that without nulls."""
    bits = int(sys.argv[1]) if sys.argv[1:] else None
    program = mapfuse.compile(QUERIES[name][0], threads=pl.thread_pool_size(), vector_bits=bits)
    others = peers(name, table)
    found, expected = mapfuse.apply(program, table), others["Polars"]().to_arrow()
    if isinstance(found, pa.Scalar):
        np.testing.assert_allclose(found.as_py(), expected[0].as_py(), rtol=1e-12)
    else:
        assert found.combine_chunks().equals(expected)
    ours = {"mapfuse": lambda: mapfuse.apply(program, table), "no nulls": lambda: mapfuse.apply(program, whole)}
    times = cold_times(ours | others, 30, pause=0)
    own, best = times["mapfuse"], min(others, key=times.__getitem__)
    return f"| {name} | {own * 1e3:.1f} | {times[best] / own:.2f} | {best} | {own / times['no nulls']:.2f} |"


def main() -> None:
    print("| TPC-H Q6, dates over integers | Days | Nanoseconds |\n|---|---|---|")
    for rows in (256 << 10, ROWS):
        print(f"| {rows:,} rows | {dates_over_integers(rows, 'D'):.2f} | {dates_over_integers(rows, 'ns'):.2f} |")
    pa.set_cpu_count(pl.thread_pool_size())
    table, whole = arrow_table(0.1), arrow_table(0)
    print("\n| A tenth null | ms | Lead | Over | Against no nulls |\n|---|---|---|---|---|")
    for name in QUERIES:
        print(with_nulls(name, table, whole))
    print(f"\n{pricing_summary()}")


if __name__ == "__main__":
    main()
