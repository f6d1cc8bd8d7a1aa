"""Random sequences of statements give the same results, effects and errors with `jit` as without."""

import os
import random
import warnings

import mapfuse
import numpy as np
import pytest

CASES = int(os.environ.get("MAPFUSE_JIT_CASES", "1500"))
NAMES = ["a", "b", "c", "d", "e"]
NUMBERS = ["0", "1", "2", "-3", "0.5", "-1.25", "300", "True", "k", "np.float32(1.5)", "np.int16(7)", "np.nan"]
SLICES = ["1:", ":-1", "::-1", "::2", "1::2", ":", "...", "0", "-1", "None", "..., 1:", "..., ::-1", "..., 0"]
DTYPES = ["'f8'", "'f4'", "'i8'", "'u1'", "bool", "np.int32"]

# All are exact, so any difference is a fault. Sums are of small whole numbers.
VALUES = """
    {x} + {v}; {v} - {x}; {x} * {v}; {x} / {v}; {x} // {v}; {x} % {v}; -{x}; abs({x}); {x} ** 2; {x} > {v}; {x} == {v}
    ({x} > 1) & ({y} < 3); ~({x} > 0); np.sqrt({x}); np.floor({x}); np.isnan({x}); np.square({x}); np.sign({x})
    np.where({x} > 1, {v}, {w}); np.clip({x}, 1, 4); {x}.clip(max={v}); np.maximum({x}, 1); np.round({x}, 1)
    np.select([{x} > 2, {y} > 0], [{v}, {w}], 7); np.nan_to_num({x}); np.isin({x}, [1, 2])
    np.digitize({x}, (0, 2, 5)); {x}[{slice}]; {x}[{slice}]; {x}.T; {x}.reshape(-1); {x}.ravel(); {x}.copy(); {x}.real
    {x}.astype({dtype}); np.asarray({x}); np.array({x}); np.asarray({x}, {dtype}); np.atleast_1d({x})
    np.ascontiguousarray({x}); np.float32({x}); np.zeros_like({x}); np.ones_like({x}, {dtype}); np.full_like({x}, 3)
    np.zeros(np.shape({x})); np.full({x}.shape, 2.5); ({x} > 1).sum(); ({x} > 1).sum(axis=0); np.any({x} > 3)
    np.argmax({x}); np.count_nonzero({x}); ({x} < 2).mean(-1, keepdims=True); np.max(abs({x})); abs({x}).min(axis=-1)
    np.diff({x}); np.nanargmin({x}); np.add.reduce({x} > 0); {x}[{x} > 1]; {x}[{y} > 1] * 2
    {x}[np.argsort({y}, kind='stable')]; np.take({x}, {y}); {x}[{y}]; table[{x}]; table; np.sort({x}); np.cumsum({x})
    np.concatenate([{x}, {y}]); np.stack([{x}, {y}]); np.broadcast_arrays({x}, {y})[0] + 0; helper({x}, {v})
    plain_helper({x}); nested({x}); np.polyval([1, 0, 2], {x}); {x} if np.all({x} >= 0) else {y}; {x} * len({y})
    {x} + float({y}.max()); {x} + captured; captured; {x} * [2]; sum(row for row in {x}[:3])
"""
STATEMENTS = """
    {t} = {value}; {t} = {value}; {t} = {value}; {t} = {value}; {t} = {value}; {t} = {value}; {t} = {x}
    {t} = ({value}) * {v}; {t} += {v}; {t} -= {value}; {t} *= {v}; {t} /= 2; {t} //= {v}; {t}[{slice}] = {v}
    {t}[{slice}] = {value}; {t}[...] = {value}; {t}[1:] = {t}[:-1] + {x}[1:]; {t}[{slice}] += 1; {t}[{x} > 1] = {v}
    {t}[{x} > 1] = {y}[{x} > 1] * 2 + {t}[{x} > 1]; {t}[{t} < 2] += 1; {t}[{x} > 1] = {y}[{y} > 1]
    np.add({x}, {v}, out={t}); np.multiply({x}, {v}, out={t}, where={y} > 1); np.clip({x}, 0, 3, out={t})
    np.divide({x}, {y}, out={t}, where={y} != 0); {t}.sort(); {t}.fill(2); np.copyto({t}, {x}); np.add.at({t}, 0, 1)
    spoil({t}); kept.append(plain_helper({x})); kept.append({value}); kept[-1][0] = 5; captured[0] += 1; captured += 1
    memoryview({t}.view('u1'))[0] = 1; {t}.flat[0] = 4; holder.array = {value}; {t} = holder.array; holder.spoil()
"""
PRELUDE = """
import numpy as np

def helper(x, v):
    return np.asarray(x) * 2 + v

def plain_helper(x):
    global calls
    calls = 1
    return np.asarray(x)

def spoil(x):
    np.asarray(x)[..., 0] = 9

@jit
def nested(x):
    return x + np.abs(x)

class Holder:
    def spoil(self):
        np.asarray(self.array)[..., -1] = 6
"""


def choices(table):
    return [item.strip() for line in table.strip().splitlines() for item in line.split(";")]


class Draws:
    def __init__(self, rng):
        self.rng = rng

    def __getitem__(self, key):
        if key == "value":
            return self.rng.choice(choices(VALUES)).format_map(self)
        options = {"v": NAMES * 2 + NUMBERS, "w": NAMES + NUMBERS, "slice": SLICES, "dtype": DTYPES}
        return self.rng.choice(options.get(key, NAMES))


def source_of(rng):
    """Each statement may fail, and the function notes how."""
    lines = ["def function(a, b, c, k, holder, kept):", "    captured, d, e, errors = CAPTURED, a * 1, b + c, []"]
    for number in range(rng.randint(2, 14)):
        statement = rng.choice(choices(STATEMENTS)).format_map(Draws(rng))
        lines += [f"    try: {statement}", f"    except Exception as error: errors.append(({number}, type(error)))"]
    return "\n".join([*lines, f"    return errors, {', '.join(rng.sample(NAMES, rng.randint(1, 4)))}"])


def arguments(rng, scope):
    """Arrays that may overlap each other, a global and an attribute."""
    shape = rng.choice([(7,), (40,), (40,), (3000,), (6, 6), (50, 50)])
    values = np.random.default_rng(rng.randrange(99))

    def new():
        array = values.integers(-1, 6, (shape[0] + 1, *shape[1:])).astype(rng.choice(["f8", "f8", "f4", "i8", "u1"]))
        return np.asfortranarray(array) if rng.random() < 0.2 else array

    wholes = [new() for _ in range(4)]
    a, b, c, captured, held = [rng.choice([own[1:], own[:-1], own[1:].copy()]) for own in rng.choices(wholes, k=5)]
    holder = scope["Holder"]()
    holder.array = rng.choice([held, held, a])
    scope.update(CAPTURED=captured, table=np.arange(6.0))
    return [a, rng.choice([a, b, b, b]), c, rng.choice([2, 0.25, -1]), holder, []], wholes


def outcome(seed, jit):
    rng = random.Random(seed)
    scope = {"jit": jit}
    source = source_of(rng)
    exec(PRELUDE + source, scope)
    args, wholes = arguments(rng, scope)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        errors, *results = jit(scope["function"])(*args)
    *arrays, _, holder, kept = args
    return source, errors, [*results, *arrays, *wholes, scope["CAPTURED"], scope["table"], holder.array, *kept]


def flags(array):
    return array.flags.writeable, array.flags.c_contiguous, array.flags.f_contiguous


def aliasing(values):
    return [(x is y, np.shares_memory(x, y)) for x in values for y in values if type(x) is type(y) is np.ndarray]


@pytest.mark.parametrize("first", range(0, CASES, 100))
def test_random_statements(first, monkeypatch):
    # Mostly, even the shortest steps are recorded.
    if first % 300:
        monkeypatch.setattr("mapfuse._jit.compiled.LEAST_ELEMENTS", 0)
    statements = failed = 0
    for seed in range(first, first + 100):
        source, their_errors, theirs = outcome(seed, lambda function: function)
        _, our_errors, ours = outcome(seed, mapfuse.jit)
        context = f"seed {seed}\n{source}"
        assert our_errors == their_errors, context
        assert list(map(type, ours)) == list(map(type, theirs)), context
        for own, their in zip(ours, theirs, strict=True):
            np.testing.assert_array_equal(own, their, strict=True, err_msg=context)
            assert not isinstance(own, np.ndarray) or flags(own) == flags(their), context
        assert aliasing(ours) == aliasing(theirs), context
        statements, failed = statements + source.count("try:"), failed + len(their_errors)
    assert failed < statements / 2
