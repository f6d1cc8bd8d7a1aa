"""Everyday calls: each function, dtype, fill value, layout and reduction that a user of NumPy is likely to try."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

ELEMENTS = 250_000
FLOATS = ["float32", "float64"]
INTEGERS = ["uint8", "int16", "int32", "uint32", "int64", "uint64"]
UNARY = "sqrt cbrt exp exp2 expm1 log log2 log10 log1p sin cos tan arctan sinh cosh tanh arcsinh".split()
ON_FRACTIONS = "arcsin arccos arctanh".split()
rng = np.random.default_rng(14)


@dataclass
class Call:
    program: str
    inputs: dict[str, Any]
    # What is particular about the inputs.
    remark: str = ""

    @property
    def name(self) -> str:
        dtype = np.asarray(next(iter(self.inputs.values()))).dtype
        return ", ".join(filter(None, [self.program.replace("\n", "; "), dtype.name, self.remark]))


def uniform(dtype: str, low: float = 0.2, high: float = 3, shape: Any = ELEMENTS) -> Any:
    return rng.uniform(low, high, shape).astype(dtype)


def flags(share: float, shape: Any = ELEMENTS) -> Any:
    return rng.random(shape) < share


def functions() -> Iterator[Call]:
    for dtype in FLOATS:
        for name in [*UNARY, "floor", "rint", "abs", "sign", "isnan", "isfinite", "negative"]:
            yield Call(f"{name}(x)", {"x": uniform(dtype)})
        for name in ON_FRACTIONS:
            yield Call(f"{name}(x)", {"x": uniform(dtype, -0.9, 0.9)})
        for operator in "+", "/", "%", "//", "**", "<":
            yield Call(f"x {operator} y", {"x": uniform(dtype), "y": uniform(dtype)})
        for name in "hypot", "arctan2", "maximum", "fmin", "logaddexp", "copysign":
            yield Call(f"{name}(x, y)", {"x": uniform(dtype), "y": uniform(dtype)})
        for target in [*INTEGERS, "float16"]:
            yield Call(f"{target}(x)", {"x": uniform(dtype, 0, 250)})


def integers() -> Iterator[Call]:
    for dtype in INTEGERS:
        for program in "x + y", "x * y", "x // y", "x % y", "x << y", "x & y", "x == y", "maximum(x, y)":
            yield Call(program, {"x": uniform(dtype, 0, 100), "y": uniform(dtype, 1, 6)})
        for program in "x // k", "x % k", "x // 10", "x ** 2", "x > k", "float32(x)", "float64(x)", "clip(x, 5, k)":
            yield Call(program, {"x": uniform(dtype, 0, 100), "k": 24})
    for dtype in "int64", "uint64":
        for program in "x // k", "x % k", "x // 1_000_000":
            yield Call(program, {"x": uniform(dtype, 1.6e18, 1.8e18), "k": 3_600_000_000_000}, "nanoseconds")
    for program in "x & y", "~x", "where(x, y, False)":
        yield Call(program, {"x": flags(0.5), "y": flags(0.5)})


def fill_values() -> Iterator[Call]:
    for dtype in FLOATS:
        for fill in np.nan, -np.inf, np.inf, 0, -9999, -3.4e38:
            for program in [f"{name}(x)" for name in UNARY + ON_FRACTIONS] + ["x**2.2"]:
                yield Call(program, {"x": np.where(flags(0.1), fill, uniform(dtype, 0.1, 0.9))}, f"a tenth {fill}")
        yield Call("exp(x)", {"x": np.where(flags(0.5), -np.inf, uniform(dtype, -10, 0))}, "masked logits")
        yield Call("exp(-x*x)", {"x": uniform(dtype, -50, 50)}, "underflows")
        yield Call("where(x > 0, log(x), 0)", {"x": uniform(dtype, -1, 1)})
        yield Call("x**y", {"x": uniform(dtype, -3, 3), "y": np.rint(uniform(dtype, 0, 6))}, "negative bases")
        for name in "sin", "cos", "tan":
            for reach in 1e5, 1e9, 1e12:
                yield Call(f"{name}(x)", {"x": uniform(dtype, 0, reach)}, f"up to {reach:g}")
    yield Call("sin(2*pi*50*t)", {"t": uniform("float64", 1.7e9, 1.8e9)}, "Unix times")


def layouts() -> Iterator[Call]:
    for dtype in ["uint8", *FLOATS]:
        square, other = uniform(dtype, shape=(2, 500, 500))
        yield Call("x + y", {"x": square, "y": other.T}, "one transposed")
        yield Call("x + y", {"x": square.T, "y": other.T}, "both transposed")
        yield Call("x - y", {"x": square[2:, 1:-1], "y": square[:-2, 1:-1]}, "windows")
        yield Call("x * y", {"x": square[:, :1].copy(), "y": other[0]}, "outer")
        yield Call("x + y", {"x": uniform(dtype)[::-1], "y": uniform(dtype)}, "one reversed")
        for step in 2, 3, 8:
            x, y = uniform(dtype, shape=(2, step * ELEMENTS))
            yield Call("x*y + 1", {"x": x[::step], "y": y[::step]}, f"a step of {step}")
        red, green, blue = np.moveaxis(uniform(dtype, shape=(288, 288, 3)), -1, 0)
        yield Call("0.2*r + 0.7*g + 0.1*b", {"r": red, "g": green, "b": blue}, "channels")
        for width in 2, 3, 5, 10, 30, 100:
            rows = uniform(dtype, shape=(ELEMENTS // width, width))
            yield Call("x * y", {"x": rows, "y": rows[:, :1].copy()}, f"a column beside rows of {width}")
            yield Call("x * y", {"x": rows, "y": rows[0].copy()}, f"a row beside rows of {width}")
    for dtype in ">i2", ">f4", ">f8":
        yield Call("x + y", {"x": uniform(dtype), "y": uniform(dtype)}, "big-endian")


def reductions() -> Iterator[Call]:
    for dtype in INTEGERS + FLOATS:
        for name in "sum", "min", "max", "mean", "std", "count_nonzero":
            yield Call(f"{name}(x)", {"x": uniform(dtype, 0, 100)})
    for dtype in FLOATS:
        for name in "nansum", "nanmax", "nanmean":
            yield Call(f"{name}(x)", {"x": np.where(flags(0.1), np.nan, uniform(dtype))})
        yield Call("sum(x, where=m)", {"x": uniform(dtype), "m": flags(0.5)})
        yield Call("any(x > 1)", {"x": uniform(dtype)})
    for share in 0, 0.001, 0.5, 1:
        for name in "any", "all", "count_nonzero":
            yield Call(f"{name}(x)", {"x": flags(share)}, f"a share of {share:g} true")
    for width in 2, 3, 10, 100, 5000:
        shape, remark = (ELEMENTS // width, width), f"rows of {width}"
        for axis in 0, 1:
            yield Call(f"any(x, axis={axis})", {"x": flags(0.5, shape)}, remark)
            for dtype in "uint8", "float32", "float64":
                for name in "sum", "max", "std":
                    yield Call(f"{name}(x, axis={axis})", {"x": uniform(dtype, 0, 100, shape)}, remark)
        yield Call("x / sum(x, axis=1, keepdims=True)", {"x": uniform("float32", shape=shape)}, remark)
    for axes in "(0, 2, 3)", "(2, 3)", "(1, 2, 3)", "(0, 1)":
        yield Call(f"sum(x, axis={axes})", {"x": uniform("float32", shape=(50, 100, 7, 7))})


def indexing() -> Iterator[Call]:
    for dtype in FLOATS:
        x, y, points = uniform(dtype), uniform(dtype), np.sort(uniform(dtype, shape=100))
        for program in "isclose(x, y)", "heaviside(x, y)", "sinc(x)", "isposinf(x)", "isneginf(x)", "ptp(x)", "diff(x)":
            yield Call(program, {"x": x, "y": y})
        for program in "nan_to_num(x, nan=1, posinf=2)", "select([x < 1, x < 2], [x, y], 5)", "x[::-1] + y":
            yield Call(program, {"x": x, "y": y})
        for name in "nanargmax", "nanvar", "nanstd":
            yield Call(f"{name}(x)", {"x": np.where(flags(0.1), np.nan, x)})
        yield Call("nanprod(x)", {"x": np.where(flags(0.1), np.nan, uniform(dtype, 0.999, 1.001))})
        yield Call("ldexp(x, n)", {"x": x, "n": uniform("int32", -20, 20)})
        for program in "searchsorted(t, x)", "digitize(x, t)", "interp(x, t, v)":
            yield Call(program, {"x": x, "t": points, "v": points**2})
    for dtype in ["uint8", "int32", "int64", *FLOATS]:
        yield Call("argmax(x)", {"x": uniform(dtype, 0, 100)})
        for axis in 0, 1:
            yield Call(f"argmin(x, axis={axis})", {"x": uniform(dtype, 0, 100, (500, 500))})
        for length in 16, 256, 100_000:
            inputs = {"t": uniform(dtype, 0, 100, length), "i": uniform("int64", 0, length)}
            yield Call("take(t, i)", inputs, f"a table of {length}")
    for dtype in "int32", "int64", "float64":
        for count in 5, 1000, 10_000:
            x, values = np.floor(uniform(dtype, 0, 20_000)), np.floor(uniform(dtype, 0, 20_000, count))
            yield Call("isin(x, v)", {"x": x, "v": values}, f"{count} values")


def small() -> Iterator[Call]:
    x, y = uniform("float64", shape=(2, 100))
    table, row = x.reshape(10, 10), y[:10]
    for program in "x*y + x", "sqrt(x*x + y*y)", "sum(x)", "max(x)", "sum(x*y)", "x / sum(x)", "x - mean(x)":
        yield Call(program, {"x": x, "y": y}, "100 elements")
    for program in "x*y", "x*y + 1", "sum(x, axis=0)", "sum(x, axis=1)", "x / sum(x, axis=1, keepdims=True)":
        yield Call(program, {"x": table, "y": row}, "10 by 10")


GROUPS: list[Callable[[], Iterator[Call]]] = [functions, integers, fill_values, layouts, reductions, indexing, small]
