"""A function under `jit` does what it does without it, and most of it is fused."""

import copy
import dataclasses
import functools
import gc
import heapq
import inspect
import json  # noqa: F401  The texts name it.
import math
import pickle
import re
import tracemalloc
import warnings
import weakref
from collections import deque, namedtuple
from concurrent.futures import ThreadPoolExecutor

import mapfuse
import numpy as np
import pandas as pd
import polars as pl
import pytest
import xarray as xr
from mapfuse._core import function_names
from numpy import asarray  # noqa: F401
from numpy.testing import assert_allclose, assert_array_equal

N = 3000
Pair = namedtuple("Pair", "low high")
shelf = {}
shared = np.ones(N)


@dataclasses.dataclass(slots=True)
class Record:
    value: object


def data(seed=0, shape=N):
    return np.random.default_rng(seed).random(shape)


def assert_same(ours, theirs):
    assert type(ours) is type(theirs)
    if isinstance(theirs, Record):
        assert_same(ours.value, theirs.value)
    elif isinstance(theirs, dict):
        assert_same(list(ours.items()), list(theirs.items()))
    elif isinstance(theirs, tuple | list | deque):
        for own, their in zip(ours, theirs, strict=True):
            assert_same(own, their)
    elif isinstance(theirs, pd.Series):
        pd.testing.assert_series_equal(ours, theirs, rtol=1e-12)
    elif isinstance(theirs, pd.DataFrame):
        pd.testing.assert_frame_equal(ours, theirs, rtol=1e-12)
    elif isinstance(theirs, xr.DataArray):
        assert type(ours.data) is np.ndarray
        assert_same(ours.data, theirs.data)
        xr.testing.assert_identical(ours.copy(data=theirs.data), theirs)
    elif isinstance(theirs, float | np.ndarray | np.generic) and np.asarray(theirs).dtype.kind in "fc":
        assert_allclose(ours, theirs, rtol=1e4 * np.finfo(np.asarray(theirs).dtype).eps, strict=True)
    else:
        assert_array_equal(ours, theirs, strict=True)


def agrees(function, *args):
    """Checks the result and the arguments afterwards. Gives the count of programs, and what wasn't fused."""
    compiled, ours, theirs = mapfuse.jit(function), copy.deepcopy(args), copy.deepcopy(args)
    assert_same(compiled(*ours), function(*theirs))
    assert_same(ours, theirs)
    report = compiled.explain(*copy.deepcopy(args))
    return len(re.findall("^fused", report, re.M)), re.findall(r"^not fused: (\S+)", report, re.M)


def lambda_of(text):
    return eval(f"lambda x, y=None: ({text})", globals())


# Arguments for the functions that don't take one or two arrays of floats.
SPECIAL_CALLS = {
    "where": "x > y, x, y", "clip": "x, 0.2, y", "select": "[x > y], [x]", "ldexp": "x, 3", "take": "x, np.argsort(y)",
    "isin": "x, y[:9]", "searchsorted": "np.sort(y), x", "digitize": "x, [0.2, 0.5]", "interp": "x, [0, 1], [3, 5]",
    "isclose": "x, y", "concat": "[x, y]", "concatenate": "[x, y]", "stack": "[x, y]", "pad": "x, 2", "roll": "x, 3",
}  # fmt: skip
WITHOUT_STEP = {
    "arange",
    "bincount",
    "histogram",
    "histogram2d",
    "isnat",
    "size",
    "real",
    "imag",
    "transpose",
    "permute_dims",
}


@pytest.mark.parametrize("name", sorted({name for name in function_names() if name in vars(np)} - WITHOUT_STEP))
def test_every_function_of_numpys_in_the_table_is_fused(name):
    operands = SPECIAL_CALLS.get(name, ", ".join("xy"[: getattr(getattr(np, name), "nin", 1)]))
    x, y = data(1), data(2)
    if re.search("bitwise|shift|invert", name):
        x, y = (x * 99).astype(int), (y * 9).astype(int)
    programs, unfused = agrees(lambda_of(f"np.{name}({operands}) + 0*x[0] + x.max()"), x, y)
    assert programs > 0 and name not in unfused and set(unfused) <= {"sort", "argsort"}


@pytest.mark.parametrize(
    "text",
    [
        "np.asarray(x) * np.atleast_1d(y) + asarray(x, np.float32) + np.array(y) + np.asanyarray(x)",
        "np.float64(x > y) + np.zeros(x.shape) + np.ones_like(y, int) + np.full(len(x), 2) * x",
        "np.polyval([1, 2, 3], x) + np.polynomial.polynomial.polyval(y, [0.5, 2.0])",
        "(x - x.mean()) / x.std(ddof=1) + x.clip(0.2, 0.4).sum(axis=0, keepdims=True)",
        "{'a': x + y, 'b': [Pair(x.min(), np.nanmean(x * y))], 'c': Record(deque([x - y]))}",
        "np.add.reduce(x * y) + np.average(x) + x.astype('f4') + x.copy().real",
        "x[1:] - x[:-1] + y[::-1][1:] * np.size(x) * x.itemsize * np.ndim(x + y)",
        "list(map(np.asanyarray, [x * 2, y * 2]))[0] + 1",
        "x * 2 if type(x + y) is np.ndarray and np.isscalar(x.sum()) and isinstance(x.sum(), float) else None",
    ],
)
def test_one_program(text):
    assert agrees(lambda_of(text), data(1), data(2)) == (1, [])


@pytest.mark.parametrize(
    "text",
    [
        "np.bincount((x > 0.3) + 2 * (y > 0.6), x * y, minlength=6), np.bincount((x > 0.3) * 7)",
        "np.histogram(x * y, 20, (0, 0.8)), np.histogram(x - y, weights=y, density=True)",
        "np.histogram(x * y, np.array([0, 0.1, 0.9]))[0], np.histogram2d(x + 1, y, bins=(3, 4))",
    ],
)
def test_counts_are_fused(text):
    programs, unfused = agrees(lambda_of(text), data(1), data(2))
    assert programs > 0 and not unfused


@pytest.mark.parametrize(
    "text",
    [
        "np.average(x, weights=y), np.average(x.reshape(3, -1), axis=0, weights=[1, 2, 3])",
        "np.array([x.sum(), y.sum()]), np.array([x + 1, y])",
        "np.stack(Pair(x + 1, y)), np.concatenate(deque([x, y * 2]))",
        "math.sqrt(x.sum()), f'{x.max():.3f}', round(y.sum(), 2), json.dumps([x.max()])",
        "{x.argmax(): 1}, '%d' % x.sum()",
        "list(range((x > 0.999).sum())), [1, 2][(x > 2).sum()], x.sum()[None], x.sum().item(), hash(x.max())",
        "x @ y, divmod(x * 9, 2), list(reversed(x * 2))[:3], 0.5 in x, bytes(x + 1), repr(x * 2), (x + 1).tolist()",
        "copy.copy(x + 1), copy.deepcopy([x * 2]), pickle.loads(pickle.dumps(x - 1)), (x * 2).flags.c_contiguous",
        "(x + 1) * np.ma.array(y), np.ma.array(y) * (x + 1), np.ma.masked_less(x * 2, 1).sum()",
        "pd.Series(x + 1), pd.Series(y) * (x + 1), (x + 1) * pd.Series(y)",
        "pd.Series(y)[x > 0.5], pd.Series(y).where(x > 0.5)",
        "pd.DataFrame({'a': x + 1}).assign(b=y * 2, c=x.mean()), pd.Series([np.nan]).fillna(x.max())",
        "xr.DataArray(x + 1), xr.DataArray(y).copy(data=x * 2), xr.DataArray(y) + (x * 2)",
        "mapfuse.evaluate('a + b', a=x * 2, b=y), mapfuse.apply('a + 1', a=x * 2, out=y + 1)",
        "(x * 1e30).astype(int), (x * 900 - 300).astype('u1'), np.where(x > 0.5, x, np.nan).astype('i4')",
        "np.nanargmin(np.where(np.arange(N) > 0, np.inf, x * np.nan)), np.where(x > y, np.uint16(3), 9)",
        "np.searchsorted((x * 0).astype('u8') + (2**63 + 1), (y * 0).astype('i8') + (2**63 - 1))",
        "(x * 1e9).astype('M8[s]') + np.timedelta64(1, 'D'), x.astype('>f8') + 1, x[:0] + 1, x.astype(object)[:2]",
        "(x + 1j * y).real, abs(x + 1j) ** 2, (x + 1j).conj(), x.conj() is x, np.diff(x, n=0) is x",
        "x ** 0.5, x ** -1, x ** 3, 2 ** x, x ** 1.7, (x > 0.5) ** 2, (x * 9).astype('i1') ** 2",
        "np.add.outer(x[:50], y[:50] + 1), np.modf(x * 5), np.multiply(x, y, dtype='f4'), np.vectorize(float)(x + 1)",
    ],
)
def test_the_same_results(text):
    agrees(lambda_of(text), data(1), data(2))


@pytest.mark.parametrize(
    "text",
    [
        "x + y[1:]", "x & y", "-(x > 0)", "x.astype('u1') + 300", "x.astype(int) ** -1", "x[(y * 2 * N).astype(int)]",
        "x.sum(axis=2)", "np.nanargmax(x * np.nan)", "x.name", "x.fillna(0)", "bool(x > 0)", "int(x + 1)",
        "np.take(x, N)", "np.average(x, weights=0 * y)", "(x > 0).astype(int) ** (-1 * (y > 0))", "np.zeros(-1) + x",
        "np.digitize(x, y)", "np.asarray(x, 'f4', copy=False)", "np.asarray(x, bogus=1)",
        "x.sum().name", "x.astype('?x')",
    ],
)  # fmt: skip
def test_an_error_is_numpys_and_on_its_own_line(text):
    scope = dict(globals())
    exec(f"def guarded(x, y):\n try: {text}\n except Exception as error: return type(error), str(error)", scope)
    theirs = scope["guarded"](data(1), data(2))
    assert theirs is not None and mapfuse.jit(scope["guarded"])(data(1), data(2)) == theirs


def test_errstate_and_the_warnings_about_integers():
    def logged(x):
        try:
            with np.errstate(divide="raise"):
                return np.log(x - x)
        except FloatingPointError:
            return x + 1

    assert agrees(logged, data()) == (1, ["sub", "log"])
    with pytest.warns(RuntimeWarning, match="divide by zero"):
        mapfuse.jit(lambda n: 7 // n)(np.arange(N))
    assert agrees(lambda n: n // 7 + n % 3, np.arange(N)) == (1, [])


def test_assignments_are_fused():
    def piecewise(x, z):
        y = np.empty_like(x)
        y[x > 0.5] = np.sqrt(x[x > 0.5]) + z[x > 0.5]
        y[x <= 0.5] = 0
        y += 1
        np.divide(y, x, out=y, where=x > 0.1)
        z[1:] = z[:-1] * 2
        z *= y
        return y

    assert agrees(piecewise, data(1), data(2))[1] == []


def helper(x):
    return np.asarray(x) * 2


def with_checks(function):
    @functools.wraps(function)
    def wrapper(*args, **kwargs):
        return function(*args, **kwargs)

    return wrapper


def test_helpers_wrappers_and_nested_functions_are_one_program():
    inner = mapfuse.jit(lambda x: helper(x) + 1)
    assert agrees(with_checks(lambda x: inner(helper(x)) * inner(x)), data()) == (1, [])


def test_a_helper_that_changes_is_followed(monkeypatch):
    compiled = mapfuse.jit(lambda x: helper(x) + np.exp(x * 0))
    assert compiled(np.ones(N))[0] == 3
    monkeypatch.setattr(helper, "__code__", (lambda x: x * 5).__code__)
    assert compiled(np.ones(N))[0] == 6
    monkeypatch.setitem(globals(), "helper", lambda x: x * 7)
    monkeypatch.setattr(np, "exp", np.sin)
    assert compiled(np.ones(N))[0] == 7


def through_a_global(x):
    doubled = x * 2
    shared[:] = 0
    return doubled + x


def through_a_dict(x):
    doubled = x * 2
    shelf["views"][0][:] = 0
    return doubled + x


def test_an_argument_that_is_written_through_another_name():
    def through_a_closure(x):
        doubled = x * 2
        view[:] = 0
        return doubled + x

    view = shared[::-1]
    shelf["views"] = [view]
    for function in through_a_global, through_a_dict, through_a_closure, lambda x: through_a_global(x):
        shared[:] = 1
        assert mapfuse.jit(function)(shared[1:]).tolist() == [2] * (N - 1)


def test_a_write_that_was_not_foreseen_fails():
    class Hidden:
        def clear(self):
            shared[:] = 0

    shared[:] = 1
    for argument in shared, shared[1:]:
        with pytest.raises(ValueError, match="read-only"):
            mapfuse.jit(lambda x, hidden: (x * 2, hidden.clear()))(argument, Hidden())
        assert shared.flags.writeable and argument.flags.writeable and shared.all()


def test_what_a_library_keeps_is_watched():
    def kept(x):
        y = x * 2
        frame = pd.DataFrame({"y": y}, copy=False)
        before = y + 1
        frame.iloc[0, 0] = -1
        heap = [(1, y)]
        heapq.heappush(heap, (0, before))
        return before, y + 1, heap

    agrees(kept, data())


@pytest.mark.parametrize(
    "statement",
    """
    frame = frame[mask]; frame.loc[mask, 'a'] = x[mask]; frame = frame.iloc[mask]; frame['c'] = y; frame.index = y
    frame = frame.groupby(mask).sum(); frame = frame.reindex(mask.astype(int)); frame = frame.a.where(mask, y) * y
    frame = frame.a.to_xarray()[mask]; frame = pl.from_pandas(frame).filter(mask).to_pandas()
    """.replace("\n", ";")
    .strip("; ")
    .split(";"),
)
def test_a_librarys_methods_take_stand_ins(statement):
    scope = dict(globals())
    exec(f"def function(x, frame):\n y, mask = x * 2, x > 0.5\n {statement.strip()}\n return frame", scope)
    frame = pd.DataFrame({"a": data(1)})
    agrees(scope["function"], data(), frame)
    result = mapfuse.jit(scope["function"])(data(), frame)
    assert not isinstance(result, pd.DataFrame) or type(result.index.to_numpy()) is np.ndarray


def test_a_function_that_is_given_polars_gets_real_arrays():
    compiled = mapfuse.jit(lambda x, column: column.filter(x > 0.5))
    assert compiled(data(), pl.Series(data())).to_list() == [value for value in data() if value > 0.5]


class Model:
    def __init__(self):
        self.state, self.history = data(), []

    @mapfuse.jit
    def step(self, x, rate=0.5):
        self.state = np.asarray(self.state) * rate + x
        self.history.append((x.sum(), x - 1))
        return lambda: x

    @mapfuse.jit
    @staticmethod
    def twice(x):
        return x * 2


def test_a_method_leaves_real_arrays_behind():
    model, x = Model(), data(1)
    assert model.step(x, rate=2)() is x
    assert_same([model.state, model.history], [data() * 2 + x, [(x.sum(), x - 1)]])
    assert model.twice(x)[0] == x[0] * 2 and "fused" in model.step.explain(x)
    assert list(inspect.signature(model.step).parameters) == ["x", "rate"]


def test_a_stand_in_that_is_out_of_reach_stays_right():
    x, box = data(), np.empty(1, object)
    mapfuse.jit(lambda x: box.fill(None) or box.__setitem__(0, {"y": x + 1}))(x)
    x[:] = 0
    y = box[0]["y"]
    y += 1
    assert_same([y * 1, np.sin(y), y[:5], y.sum()], [z := data() + 1 + 1, np.sin(z), z[:5], z.sum()])


def test_an_exception_leaves_the_arguments_as_numpy_does():
    def failing(x):
        y = x * 2
        x += 1
        raise KeyError(y + x)

    x = data()
    with pytest.raises(KeyError) as caught:
        mapfuse.jit(failing)(x)
    assert x.flags.writeable
    assert_array_equal(x, data() + 1)
    assert_array_equal(caught.value.args[0], data() * 2 + x)


def test_no_call_keeps_its_arguments():
    compiled, x = mapfuse.jit(lambda x, other: x * other.value + shared), data()
    other = Record(data(1))
    gc.disable()
    try:
        compiled(x, other)
        references = weakref.ref(x), weakref.ref(other.value)
        del x, other
        assert [reference() for reference in references] == [None, None]
    finally:
        gc.enable()


def logistic(x, steps):
    for step in range(steps):
        x = (3.1 + step * 1e-4) * x * (1 - x)
    return x


def diffusion(u, steps):
    for _ in range(steps):
        u[1:-1] += 0.1 * (u[2:] - 2 * u[1:-1] + u[:-2])
    return u


def centred(x, steps):
    for _ in range(steps):
        x = np.maximum(x - x.mean(), -0.2) + 0.3
    return x


def accumulated(x, steps):
    for step in range(steps):
        x = x * 0.5 + np.linspace(0, step, len(x))
    return x


@pytest.mark.parametrize("function", [logistic, diffusion, centred, accumulated])
def test_a_long_loop_is_a_few_programs_within_numpys_memory(function):
    programs, _ = agrees(function, data(), 1000)
    assert programs <= 4

    def peak(function):
        x = data(0, 100_000)
        tracemalloc.start()
        function(x, 300)
        _, most = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        return most / x.nbytes

    assert peak(mapfuse.jit(function)) <= peak(function) + 0.1


def test_sixty_numbers_are_one_loop():
    def series(x, numbers):
        return functools.reduce(lambda total, number: total * x + number, numbers, x)

    assert agrees(series, data(), data(1, 60).tolist()) == (1, [])
    names = [f"c{number}" for number in range(60)]
    text = functools.reduce(lambda total, name: f"({total})*x + {name}", names, "x")
    assert "stage 2" not in mapfuse.explain(text, x=data(), **dict.fromkeys(names, 0.5)).lower()


def test_short_calls_are_numpys_until_they_grow():
    def grid(x, count):
        return np.sqrt(x[:, None] ** 2 + np.arange(count) ** 2), [type(x)]

    compiled, x = mapfuse.jit(lambda *args: (grid(*args), list(map(type, args)))), data(0, 10)
    kinds = [compiled(x, count)[1][0] is np.ndarray for count in (3, 3, 5000, 5000)]
    assert kinds == [False, True, False, False]
    assert compiled.explain(x, 3).startswith("a call leaves each step on under 1024 elements to NumPy")


def test_threads():
    whole, common = data(0, (40, 50_000)), data(1, 50_000)
    expected = whole * common + 1

    @mapfuse.jit
    def in_place(row, common):
        row *= common
        row += 1

    @mapfuse.jit
    def with_own_pool(x):
        y = np.exp(x)
        with ThreadPoolExecutor(4) as pool:
            return list(pool.map(lambda k: (y + k)[:3] * 1, range(8)))

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda k: in_place(whole[k], common), range(40)))
    assert_array_equal(whole, expected)
    assert common.flags.writeable
    assert_same(with_own_pool(common), with_own_pool.__wrapped__(common))


def test_options_pickles_and_other_callables():
    compiled = pickle.loads(pickle.dumps(mapfuse.jit(fusion="never", threads=1)(helper)))
    assert compiled(np.ones(N))[0] == 2 and pickle.loads(pickle.dumps(Model.step)) is Model.step
    fused = mapfuse.jit(lambda a, b, c: a * b + c, fast_math=True)
    assert fused(np.full(N, 0.1), 10, -1)[0] > 0 == fused.__wrapped__(np.full(N, 0.1), 10, -1)[0]
    for function in np.sinc, np.exp, functools.partial(logistic, steps=3), Model().twice:
        agrees(function, data())
    assert next(mapfuse.jit(lambda x: (yield x))(shared)) is shared
    with pytest.raises(mapfuse.Error, match="takes a function"):
        mapfuse.jit("a + b")
    with pytest.raises(mapfuse.Error, match="threads"):
        mapfuse.jit(threads=0)


def test_explain_gives_the_line_and_the_reason():
    def ranked(x):
        return np.sort(x * 2) + 1

    line = ranked.__code__.co_firstlineno + 1
    assert mapfuse.jit(ranked).explain(data()).splitlines()[:6] == [
        "fused",
        "    _1 * 2",
        "    with _1: float64[3000]",
        "not fused: sort",
        f"    test_jit.py, line {line}: return np.sort(x * 2) + 1",
        "    because mapfuse has no such function",
    ]


def labelled(kind, seed, dtype="f8", name="v"):
    values = (data(seed, 50) * 9).astype(dtype)
    if kind is pd.Series:
        return pd.Series(values, np.arange(50) * 2, name=name)
    return xr.DataArray(values, {"t": np.arange(50) * 2}, name=name, attrs={"units": "K", "range": np.arange(2)})


def updated(x, y):
    z = x + y
    z *= 2
    z.name = "z"
    before = x * z
    x[x > 3] = 0
    x += 1
    return z, before, x * y, isinstance(z, pd.Series), len(z), z.shape


@pytest.mark.parametrize("kind", [pd.Series, xr.DataArray])
@pytest.mark.parametrize("dtype", ["f8", "f4", "i8"])
def test_containers(kind, dtype):
    x, y = labelled(kind, 1, dtype), labelled(kind, 2, name="w")
    assert agrees(lambda_of("np.sqrt(x * x + 1) / np.maximum(y, 1) - (x > 2), np.where(x > y, x, 0)"), x, y) == (1, [])
    for function in [
        updated,
        *map(lambda_of, ["x // 0, x % (x - x), x * np.float64(2), (x > 1) & (y > 1), x - x.mean(), x + y[::-1][:9]"]),
        *map(lambda_of, ["x * np.arange(50), np.arange(50) * x, np.clip(x, 1, 2), np.mean(x + 1), np.asarray(x + 1)"]),
        *map(lambda_of, ["x.round() + (y + 1), (x + 1).sum(), pd.concat([pd.Series(x + 1), pd.Series(y)]), x"]),
    ]:
        with warnings.catch_warnings(action="ignore"):
            agrees(function, x, y)


def test_pandas_applies_it():
    frame = pd.DataFrame({"a": data(1), "b": data(2)})
    for options in {}, {"raw": True}, {"axis": 1, "raw": True}:
        for function in lambda x, k: np.exp(x) * k, lambda x, k: (x * k).sum():
            ours = frame.apply(function, args=(2,), engine=mapfuse.jit(threads=1), **options)
            assert_same(ours, frame.apply(function, args=(2,), **options))


@pytest.mark.parametrize(
    ("text", "is_fused"),
    [
        ("math.sqrt(x) * 2 + np.exp(-x) / (1 + abs(x)) ** 2 * math.pi", True), ("x * 0 + 1", True), ("x // 0.25", True),
        ("x if x > 0.5 else 0", False), ("x == 0", False), ("round(x, 1)", False), ("(x - 0.5) ** 0.5", False),
        ("x + len(shelf.setdefault('calls', []).append(1) or shelf['calls'])", False),
        ("1.5", False), ("f'{x}'", False),
    ],
)  # fmt: skip
@pytest.mark.parametrize("na_action", [None, "ignore"])
def test_pandas_maps_it(text, is_fused, na_action, monkeypatch):
    series = pd.Series([*data(), np.nan], name="s")
    function = eval(f"lambda x: {text}", globals())
    shelf["calls"] = []
    theirs = series.map(function, na_action)
    shelf["calls"] = []
    loops, own_loop = [], pd.Series._map_values
    monkeypatch.setattr(pd.Series, "_map_values", lambda *args, **kw: loops.append(1) or own_loop(*args, **kw))
    assert_same(series.map(function, na_action, engine=mapfuse.jit), theirs)
    assert is_fused == (not loops)


def test_pythons_errors_are_kept_in_map():
    for function, error in (lambda x: 1 / (1 / x), ZeroDivisionError), (lambda x: math.log(x), ValueError):
        with pytest.raises(error):
            pd.Series([1.0, 0.0]).map(function, engine=mapfuse.jit)
