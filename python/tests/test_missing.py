"""The rule for missing values, against pyarrow's kernels."""

import random

import mapfuse
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pytest

ROWS = 300


def column(rng, dtype, offset, odds):
    """A slice at this offset, with garbage under its nulls."""
    count = offset + ROWS
    values = rng.integers(-4, 5, count).astype(dtype) if dtype != "?" else rng.random(count) < 0.5
    valid = rng.random(count) >= odds
    garbage = rng.integers(0, 2 if dtype == "?" else 256, values.nbytes, "u1").view(dtype)
    values = np.where(valid, values, garbage)
    data = np.packbits(values, bitorder="little") if dtype == "?" else values
    buffers = [pa.py_buffer(np.packbits(valid, bitorder="little")), pa.py_buffer(data)]
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), count, buffers).slice(offset)


def number(draw, columns, depth):
    """A random text, and what pyarrow makes of it."""
    if depth == 0:
        name = draw.choice("abc")
        return name, columns[name]
    (x, u), (y, v) = (number(draw, columns, draw.randrange(depth)) for _ in range(2))
    p, w = truth(draw, columns, depth - 1)
    return draw.choice(
        [
            lambda: (f"({x} + {y})", pc.add(u, v)),
            lambda: (f"({x} * {y})", pc.multiply(u, v)),
            lambda: (f"abs({x} - 1)", pc.abs(pc.subtract(u, pa.scalar(1, u.type)))),
            lambda: (f"maximum({x}, {y})", pc.max_element_wise(u, v, skip_nulls=False)),
            lambda: (f"where({p}, {x}, {y})", pc.if_else(w, u, v)),
            lambda: (f"coalesce({x}, {y}, c)", pc.coalesce(u, v, columns["c"])),
            lambda: (f"({x} - min({y}))", pc.subtract(u, pc.min(v))),
        ]
    )()


def truth(draw, columns, depth):
    if depth == 0:
        name = draw.choice("pq")
        return name, columns[name]
    (p, u), (q, v) = (truth(draw, columns, draw.randrange(depth)) for _ in range(2))
    (x, a), (y, b) = (number(draw, columns, draw.randrange(depth)) for _ in range(2))
    return draw.choice(
        [
            lambda: (f"({p} & {q})", pc.and_kleene(u, v)),
            lambda: (f"({p} or {q})", pc.or_kleene(u, v)),
            lambda: (f"({p} and {x} < {y})", pc.and_kleene(u, pc.less(a, b))),
            lambda: (f"({p} ^ {q})", pc.xor(u, v)),
            lambda: (f"(not {p})", pc.invert(u)),
            lambda: (f"isnull({x})", pc.is_null(a)),
        ]
    )()


@pytest.mark.parametrize("offset", range(64))
def test_random_programs_agree_with_pyarrow(offset):
    rng, draw = np.random.default_rng(offset), random.Random(offset)
    dtype = draw.choice(["i1", "i4", "i8", "f4", "f8"])
    columns = {
        name: column(rng, "?" if name in "pq" else dtype, (offset + 9 * k) % 64, draw.choice([0, 0.1, 0.3, 0.5, 1]))
        for k, name in enumerate("abcpq")
    }
    cut = {name: pa.chunked_array([v[: (k := draw.randrange(ROWS))], v[k:]]) for name, v in columns.items()}
    for _ in range(4):
        (x, values), (p, mask) = number(draw, columns, 3), truth(draw, columns, 3)
        for given in (columns, cut):
            found = mapfuse.apply(f"{x}, {p}", given)
            assert [(f.type, f.to_pylist()) for f in found] == [(e.type, e.to_pylist()) for e in (values, mask)], (x, p)
        found = mapfuse.apply(f"sum(f64({x}), where={p}), max({x}), any({p}), all({p}), argmin({x})", columns)
        least = pc.min(values)
        position = pc.index(values, least) if least.is_valid else least
        expected = [pc.sum(values.filter(mask).cast("f8")), pc.max(values), pc.any(mask), pc.all(mask), position]
        assert [f.as_py() for f in found] == [e.as_py() for e in expected], (x, p)


def test_long_columns_on_several_threads():
    rng = np.random.default_rng(0)
    a, b = (pa.array(rng.random(3_000_017), mask=rng.random(3_000_017) < 0.1)[k : k + 3_000_003] for k in (3, 13))
    product, mask, mean = mapfuse.apply(mapfuse.compile("a*b, a > 0.5 or b < 0.2, mean(a)", threads=3), a=a, b=b)
    assert product.equals(pc.multiply(a, b))
    assert mask.equals(pc.or_kleene(pc.greater(a, 0.5), pc.less(b, 0.2)))
    assert mean.as_py() == pytest.approx(pc.mean(a).as_py(), rel=1e-12)
    product.validate(full=True)


@pytest.mark.parametrize("name", "sum prod mean var std min max ptp any all argmin argmax".split())
@pytest.mark.parametrize("axis", [0, 1, None])
def test_reductions_are_those_of_what_is_left(name, axis):
    rng = np.random.default_rng(1)
    x = np.ma.masked_array(rng.integers(-3, 4, (5, 40)).astype("f8"), rng.random((5, 40)) < 0.5)
    x[2], x[:, 7] = np.ma.masked, np.ma.masked

    def of(row):
        left = row.compressed()
        if not left.size:
            return None
        result = getattr(np, name)(left)
        return np.flatnonzero(~row.mask)[result] if name.startswith("arg") else pytest.approx(result.item())

    expected = of(x.ravel()) if axis is None else [of(row) for row in np.moveaxis(x, axis, -1)]
    assert mapfuse.apply(f"{name}(x, axis={axis})", x=x).tolist() == expected
