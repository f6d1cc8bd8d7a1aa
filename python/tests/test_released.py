"""What released versions gave, and every later one must go on giving."""

import inspect
import os
import pickle
from pathlib import Path

import mapfuse
import mapfuse.numexpr
import numpy as np
from numpy.testing import assert_array_equal

RELEASED = Path(__file__).parents[2] / "tests/released"


def test_a_pickle_in_format_1_opens_whole():
    step = pickle.loads((RELEASED / "program-1.pickle").read_bytes())
    assert step.text == "µ = 0.5*m + g  # momentum\np - lr*µ, sum(µ)"
    options = {"fast_math": True, "fusion": "never", "vector_bits": 256, "simplify": False, "threads": 3}
    assert options.items() <= step.options.items()
    p, total = step(m=np.array([2.0, 4.0]), g=1, p=10, lr=2)
    assert_array_equal(p, [6, 4])
    assert total == 5


def describe(parameter, position):
    place = "" if parameter.kind in (parameter.KEYWORD_ONLY, parameter.VAR_KEYWORD) else f" at {position}"
    default = "" if parameter.default is parameter.empty else f" = {parameter.default!r}"
    return f"{parameter.name}{place}{default}"


def test_a_pickle_with_a_library_still_opens():
    program = pickle.loads((RELEASED / "program-2.pickle").read_bytes())
    assert (program(x=[1, 2]).tolist(), program.options["threads"]) == ([3, 5], 1)


def public_members():
    for owner in mapfuse, mapfuse.numexpr, mapfuse.Program:
        for name in getattr(owner, "__all__", [name for name in vars(owner) if not name.startswith("_")]):
            yield f"{owner.__name__}.{name}"
            if callable(member := getattr(owner, name)) and member is not mapfuse.Error:
                for position, parameter in enumerate(inspect.signature(member).parameters.values()):
                    yield f"{owner.__name__}.{name}: {describe(parameter, position)}"


def test_the_public_api_is_the_recorded_one():
    snapshot, now = RELEASED.parent / "snapshots/python-api.txt", sorted(set(public_members()))
    if "MAPFUSE_BLESS" in os.environ:
        snapshot.write_text("".join(f"{line}\n" for line in now))
    assert sorted(snapshot.read_text().splitlines()) == now
