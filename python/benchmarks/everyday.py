"""Times the calls of calls.py beside plain NumPy, and prints a summary of each group and every loss.

    python python/benchmarks/everyday.py [PATTERN] [--all]

Both sides run on one thread, with warm caches, and allocate their result. PATTERN is a regular expression, which picks
calls by their group and name.
"""

import argparse
import re
from statistics import geometric_mean

import mapfuse
import numpy as np
from calls import GROUPS, Call
from timing import best_times, keep_freed_memory

# Timing alone moves a tie by this much.
LOSS = 0.9


def measure(call: Call) -> tuple[float, float]:
    """mapfuse's and NumPy's seconds, once their results are known to agree."""
    program, inputs = mapfuse.compile(call.program, threads=1), call.inputs
    code, scope = compile(call.program, "call", "eval"), vars(np) | inputs
    np.testing.assert_allclose(program(inputs), eval(code, scope), rtol=1e-3, atol=1e-4, err_msg=call.name)
    times = best_times({"mapfuse": lambda: program(inputs), "numpy": lambda: eval(code, scope)}, rounds=4)
    return times["mapfuse"], times["numpy"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("pattern", nargs="?", default="")
    parser.add_argument("--all", action="store_true", help="list every call, and not only the losses")
    args = parser.parse_args()
    keep_freed_memory()
    np.seterr(all="ignore")

    listed = []
    print("| Group | Calls | Geometric mean | Least | Losses |\n|---|---|---|---|---|")
    for group in GROUPS:
        leads = []
        for call in group():
            if not re.search(args.pattern, f"{group.__name__}: {call.name}"):
                continue
            ours, theirs = measure(call)
            leads.append(theirs / ours)
            if args.all or leads[-1] < LOSS:
                listed.append(f"{leads[-1]:6.2f}  {ours * 1e6:8.2f} µs  {call.name}")
        if leads:
            losses = sum(lead < LOSS for lead in leads)
            print(f"| {group.__name__} | {len(leads)} | {geometric_mean(leads):.2f} | {min(leads):.2f} | {losses} |")
    print("", *listed, sep="\n")


if __name__ == "__main__":
    main()
