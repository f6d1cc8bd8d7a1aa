"""Times queries on columns as users hold them, beside the same queries on bare numbers.

python python/benchmarks/tables.py
"""

from typing import Any

import mapfuse
import numpy as np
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


def main() -> None:
    print("| TPC-H Q6, dates over integers | Days | Nanoseconds |\n|---|---|---|")
    for rows in (256 << 10, ROWS):
        print(f"| {rows:,} rows | {dates_over_integers(rows, 'D'):.2f} | {dates_over_integers(rows, 'ns'):.2f} |")


if __name__ == "__main__":
    main()
