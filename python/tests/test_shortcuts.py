"""The quick ways that data may allow: guides, bitmaps, shuffles, searches along rows, and modest quotients.

Each is held to NumPy on both sides of the bounds that decide on it, at every vector width.
"""

import mapfuse
import numpy as np
import pytest

INTEGERS = ["i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8"]


def check(text, **values):
    expected = np.asarray(eval(text, vars(np) | values))
    for bits in 128, 256, None:
        found = mapfuse.compile(text, vector_bits=bits)(values)
        assert found.dtype == expected.dtype, text
        np.testing.assert_array_equal(found, expected, f"{text} at {bits} bits")


def ends(dtype):
    return np.array([np.iinfo(dtype).min, np.iinfo(dtype).max], dtype)


def sorted_tables(rng, dtype, length):
    """Even, random, crowded and repeated ones, each also with the dtype's last values at its ends."""
    even = np.arange(length) * 3 + 5
    for shape in even, rng.integers(5, 9 * length, length), np.geomspace(5, 1e9, length), even // 7 * 7:
        table = np.sort((shape / 10 if dtype[0] == "f" else shape.astype("i8")).astype(dtype))
        yield table
        if dtype[0] == "f":
            yield np.concatenate([[-np.inf], table, [np.inf, np.nan, np.nan]]).astype(dtype)
            yield np.concatenate([[np.finfo(dtype).min], table, [np.finfo(dtype).max]]).astype(dtype)
        elif dtype[0] == "M":
            yield np.concatenate([table, np.array(["NaT", "NaT"], dtype)])
        else:
            yield np.concatenate([ends(dtype)[:1], table, ends(dtype)[1:]])
            yield np.sort(table - table[length // 2])


@pytest.mark.parametrize("dtype", ["f4", "f8", "i4", "u4", "i8", "u8", "M8[s]"])
def test_a_search_with_a_guide(dtype):
    rng = np.random.default_rng(0)
    for length in 33, 70, 1000:
        for table in sorted_tables(rng, dtype, length):
            if dtype[0] == "f":
                near = [np.nextafter(table, table.dtype.type(side)) for side in (-np.inf, np.inf)]
                far = np.array([np.nan, np.inf, -np.inf, 0.0, -0.0, -1e30, 1e30], dtype)
            else:
                near = [(table.view(f"i{table.itemsize}") + step).view(dtype) for step in (-1, 1)]
                far = ends("i8").view(dtype) if dtype[0] == "M" else ends(dtype)
            x = rng.permutation(np.tile(np.concatenate([table, *near, far]), 2))
            check("searchsorted(t, x)", t=table, x=x)
            check("searchsorted(t, x, side='right') - searchsorted(t[:9], x)", t=table, x=x)


def test_a_table_that_is_not_sorted_gives_the_same_for_few_values_and_for_many():
    table, x = np.arange(500.0), np.arange(-5, 505, 0.1)
    table[[100, 300]] = table[[300, 100]]
    search = mapfuse.compile("searchsorted(t, x)")
    assert list(search(t=table, x=x)) == [place for few in x.reshape(-1, 100) for place in search(t=table, x=few)]


def test_interp_with_a_guide():
    rng = np.random.default_rng(1)
    for xp in np.linspace(-1, 1, 200), np.sort(rng.uniform(-1, 1, 200)):
        x = np.concatenate([rng.uniform(-1.2, 1.2, 3000), xp, [np.nan, np.inf, -np.inf]])
        check("interp(x, xp, fp)", x=x, xp=xp, fp=rng.random(200))


@pytest.mark.parametrize("dtype", INTEGERS)
def test_a_set_of_close_integers(dtype):
    rng = np.random.default_rng(2)
    least, greatest = map(int, ends(dtype))
    for span in 1, 31, 32, 33, 255, 1023, 8191, 8192, 50_000, 70_000:
        span = min(span, greatest - least)
        for start in least, max(least, -span // 2), greatest - span:
            values = np.append(rng.integers(start, start + span, 1000, dtype), np.array([start, start + span], dtype))
            steps = np.array([1, 32, 2**16, 2**31, 2**32, 2**63], "u8").astype(dtype)[:, None]
            x = np.concatenate([values, *(values[-50:] + steps), *(values[-50:] - steps), ends(dtype)])
            check("isin(x, v)", x=x, v=values[: rng.choice([3, 1002])])
            check("isin(x, v) ^ isin(x, w)", x=x, v=values, w=np.append(values[::2], ends(dtype)))


@pytest.mark.parametrize("dtype", ["u1", "i1", "?"])
@pytest.mark.parametrize("index_dtype", ["u1", "i1", "i2", "u4", "i8"])
def test_a_table_of_bytes(dtype, index_dtype):
    rng = np.random.default_rng(3)
    least, greatest = map(int, ends(index_dtype))
    for length in 1, 16, 17, 33, 100, 128, 129, 256, 257:
        index = np.resize(np.arange(max(least, -length), min(greatest + 1, length)), 600).astype(index_dtype)
        check("t[i]", t=rng.integers(0, 2 if dtype == "?" else 256, length).astype(dtype), i=index)


@pytest.mark.parametrize("dtype", ["?", *INTEGERS, "f4", "f8"])
def test_positions_along_rows(dtype):
    rng = np.random.default_rng(4)
    rare = [np.nan, np.inf, -np.inf] if dtype[0] == "f" else [False, True] if dtype == "?" else ends(dtype)
    for length in 16, 31, 32, 33, 100, 257, 513, 2049, 2079, 5000:
        x = rng.integers(1, 9 if dtype != "?" else 2, (3, 20, length)).astype(dtype)
        x[0, :10] = 0
        if dtype[0] == "f":
            x[0, :5, ::2] = -0.0
        for row in x.reshape(-1, length)[2::2]:
            row[rng.choice([0, -1, *rng.integers(0, length, 4)], 2)] = rng.choice([*rare, *x.dtype.type([0, 20])], 2)
        misaligned = np.frombuffer(b"." + x.tobytes(), dtype, offset=1).reshape(x.shape)
        for text in "argmax(x, axis=2)", "argmin(x, axis=2)":
            check(text, x=misaligned)
            check(text, x=x[::-1, 1::3])
        check("argmax(x) + argmin(x[1:], axis=2, keepdims=True)", x=x)


def test_any_byte_but_zero_is_a_true_flag():
    flags = np.zeros((2, 300), "u1")
    flags[:, 100], flags[:, 200] = 3, 200
    assert list(mapfuse.evaluate("argmax(flags, axis=1)", flags=flags.view("?"))) == [100, 100]


def test_a_search_among_computed_flags_stops_at_the_first():
    for place in 0, 5000, 20_000, 100_000, 299_999, None:
        x = np.zeros(300_000, "f4")
        if place is not None:
            x[place::70_001] = 1
        check("argmax(x > 0)", x=x)
        check("argmin(x == 0)", x=x)


@pytest.mark.parametrize("dtype", ["i8", "u8"])
def test_long_integers_over_a_scalar(dtype):
    rng = np.random.default_rng(5)
    edges = [2**power + step for power in (0, 2, 31, 32, 49, 50, 51, 52, 62) for step in (-1, 0, 1)]
    edges = np.array([*edges, *(-edge for edge in edges)]).astype(dtype)
    for k in [*edges, *ends(dtype), *np.array([7, 49, 86_400, 10**15]).astype(dtype)]:
        multiples = rng.integers(-(2**50), 2**50, 64).astype(dtype) // k * k
        # Each edge fills whole blocks, so that no neighbour sends it to the next tier.
        for x in (
            *np.repeat(np.append(edges, ends(dtype))[:, None], 32, 1)[::5],
            multiples,
            multiples - 1,
            multiples + 1,
        ):
            check("x // k", x=x, k=k)
            check("x % k", x=x, k=k)


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_a_clamp_before_a_cast(dtype):
    x = np.repeat(np.array([-1e30, -3e9, -300, -0.5, 0.5, 127.9, 254.5, 300, 7e4, 3e9, np.inf, -np.inf], dtype), 64)
    for text in (
        "uint8(clip(x, 0, 255))",
        "uint8(clip(x, 3, 254))",
        "int8(clip(x, -128, 127))",
        "uint16(clip(x, 0, 65535))",
    ):
        check(text, x=x)


@pytest.mark.parametrize("dtype", ["u1", "f4", "c8", "c16"])
def test_loops_that_compute_nothing(dtype):
    x = np.arange(200).astype(dtype)
    check("x", x=x)
    check("where(k, x, x)", x=x, k=True)
