"""Each tool's best form of a workload, as a function that runs it once into outputs that exist already."""

import ast
import ctypes
import math
import sys
import textwrap
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from workloads import Workload

Values = dict[str, Any]
# Runs the workload once, and gives its results.
Runner = Callable[[], Any]


def arrays_of(values: Values) -> Values:
    return {name: value for name, value in values.items() if isinstance(value, np.ndarray)}


def outputs(workload: Workload, values: Values, expected: list[Any]) -> tuple[Any, ...]:
    return tuple(values[name] for name in workload.in_place) or tuple(np.zeros_like(result) for result in expected)


def function(workload: Workload, names: Values) -> Any:
    """The program as a Python function of its inputs, with `names` for the language's functions."""
    *statements, last = workload.program.strip().splitlines()
    source = f"def run({', '.join(workload.inputs)}):\n" + "".join(f" {line}\n" for line in statements)
    scope = {"nan": math.nan, **names}
    exec(f"{source} return {last},", scope)
    return scope["run"]


def numpy_function(workload: Workload) -> Any:
    names = dict(vars(np))
    if "erf" in workload.program:
        from scipy.special import erf

        names["erf"] = erf
    return function(workload, names)


def with_mapfuse(workload: Workload, values: Values, expected: list[Any], threads: int) -> Runner:
    import mapfuse

    mapfuse.set_num_threads(threads)
    run, out = mapfuse.compile(workload.program).as_function(*values), outputs(workload, values, expected)
    # Written out, since `*arguments` beside a keyword makes Python build a dict for each call.
    runner: Runner = eval(f"lambda: run({', '.join(values)}, out=out)", {"run": run, "out": out, **values})
    return runner


def with_numpy(workload: Workload, values: Values, expected: list[Any], threads: int) -> Runner:
    """NumPy reuses its temporaries by itself, so a plain expression is its best form."""
    run = numpy_function(workload)
    return lambda: run(**values)


class Inline(ast.NodeTransformer):
    """Rewrites a program for numexpr, which has no statements, no casts and no weak floats."""

    def __init__(self, float_type: Any) -> None:
        self.float_type = float_type
        self.bound: dict[str, ast.expr] = {}
        self.constants: Values = {"nan": float_type("nan")}

    def visit_Name(self, node: ast.Name) -> ast.expr:
        return self.bound.get(node.id, node)

    def visit_Constant(self, node: ast.Constant) -> ast.expr:
        if not isinstance(node.value, float):
            return node
        self.constants[name := f"constant{len(self.constants)}"] = self.float_type(node.value)
        return ast.Name(name)

    def visit_Call(self, node: ast.Call) -> ast.AST:
        if ast.unparse(node.func) == "float32":
            return ast.BinOp(self.visit(node.args[0]), ast.Mult(), self.visit(ast.Constant(1.0)))
        return self.generic_visit(node)


def inlined(workload: Workload, values: Values, expected: list[Any]) -> tuple[list[str], Values]:
    """A text in numexpr's language for each output, and the values of their names."""
    inline = Inline(np.float32 if expected[0].dtype == np.float32 else np.float64)
    *statements, last = workload.program.strip().splitlines()
    for name, _, value in (line.partition(" = ") for line in statements):
        inline.bound[name] = inline.visit(ast.parse(value, mode="eval").body)
    texts = [ast.unparse(node) for node in inline.visit(ast.parse(last + ",", mode="eval").body).elts]
    scope = {name: inline.float_type(value) for name, value in values.items() if isinstance(value, float)}
    return texts, scope | arrays_of(values) | inline.constants


def with_numexpr(workload: Workload, values: Values, expected: list[Any], threads: int) -> Runner:
    import numexpr

    numexpr.set_num_threads(threads)
    texts, scope = inlined(workload, values, expected)
    if workload.reduction:
        # Its own reductions use one thread and accumulate in order, so NumPy's on a buffer are faster and more exact.
        text, buffer = texts[0].removeprefix(workload.reduction), np.empty(workload.shape(values), expected[0].dtype)
        return lambda: getattr(np, workload.reduction)(numexpr.evaluate(text, scope, out=buffer))
    pairs = list(zip(texts, outputs(workload, values, expected), strict=True))
    return lambda: tuple(numexpr.evaluate(text, scope, out=out, casting="unsafe") for text, out in pairs)


def with_blosc2(workload: Workload, values: Values, expected: list[Any], threads: int) -> Runner:
    """It works on its own kind of array, here without compression, and allocates its results."""
    import blosc2

    blosc2.set_nthreads(threads)
    texts, scope = inlined(workload, values, expected)
    plain = {"clevel": 0, "nthreads": threads}
    scope |= {name: blosc2.asarray(array, cparams=plain) for name, array in arrays_of(values).items()}
    formulas = [blosc2.lazyexpr(text, scope) for text in texts]
    return lambda: tuple(formula.compute(cparams=plain) for formula in formulas)


class Typed(ast.NodeTransformer):
    """Gives each literal the workload's type, since Numba would widen to 64 bits."""

    def __init__(self, type_name: str) -> None:
        self.type_name = type_name

    def cast(self, node: ast.expr) -> ast.expr:
        return ast.Call(ast.Name(self.type_name), [node], [])

    def visit_Constant(self, node: ast.Constant) -> ast.expr:
        return self.cast(node)

    def visit_BinOp(self, node: ast.BinOp) -> ast.AST:
        # A mask stays an integer, and a square stays a product.
        if (
            isinstance(node.right, ast.Constant)
            and isinstance(node.op, ast.BitAnd | ast.Pow)
            and isinstance(node.right.value, int)
        ):
            return ast.BinOp(self.visit(node.left), node.op, node.right)
        self.generic_visit(node)
        return node if "float" in self.type_name else self.cast(node)


def numba_loop(workload: Workload, values: Values, out: Any, threads: int) -> Runner:
    """The workload's own loop. It holds sums, so it may reassociate."""
    import numba

    source = f"def run({', '.join(values)}, out):\n" + textwrap.indent(workload.loop, " ")
    scope = {**vars(np), "prange": numba.prange, "max": max}
    exec(source, scope)
    run = numba.njit(scope["run"], error_model="numpy", parallel=threads > 1, fastmath={"reassoc", "nsz"})
    arguments = (*values.values(), out)
    return lambda: (run(*arguments), out)[1]


def with_numba(workload: Workload, values: Values, expected: list[Any], threads: int) -> Runner:
    """An explicit typed loop. Only a reduction may reassociate, which Numba needs to vectorise one."""
    import numba

    numba.set_num_threads(threads)
    if workload.loop:
        return numba_loop(workload, values, outputs(workload, values, expected)[0], threads)
    kinds = [result.dtype for result in [*expected, *arrays_of(values).values()]]
    work = next((dtype for dtype in kinds if dtype.kind == "f"), kinds[0])
    *statements, last = (
        ast.unparse(Typed(work.name).visit(ast.parse(line))) for line in workload.program.strip().splitlines()
    )
    shape, out = workload.shape(values), outputs(workload, values, expected)
    is_flat = all(array.shape == shape for array in arrays_of(values).values())
    outer = "prange" if threads > 1 else "range"
    loops = (
        [f"for i in {outer}({math.prod(shape)}):"]
        if is_flat
        else [f"for i in {outer}({shape[0]}):", f"for j in range({shape[1]}):"]
    )

    def element(array: Any) -> str:
        return "[i]" if is_flat else "[j]" if array.ndim == 1 else "[i, 0]" if array.shape[1] == 1 else "[i, j]"

    body = [f"{name} = {name}_{element(array)}" for name, array in arrays_of(values).items()] + statements
    targets = [f"{name}_" for name in workload.in_place] or [f"out{index}" for index in range(len(out))]
    if workload.reduction:
        value = last.removeprefix(workload.reduction)
        body.append(f"total += {value}" if workload.reduction == "sum" else f"total = max(total, {value})")
    else:
        body.append(", ".join(target + element(out[0]) for target in targets) + f" = {last}")
    passed = {f"{name}_": array for name, array in arrays_of(values).items()} | dict(zip(targets, out, strict=True))
    passed = {name: array.reshape(-1) if is_flat else array for name, array in passed.items()}
    passed |= {name: work.type(value) for name, value in values.items() if isinstance(value, float)}
    lines = [
        f"def run({', '.join(passed)}):",
        f" total = {work.name}(0)",
        *(" " * (1 + depth) + loop for depth, loop in enumerate(loops)),
    ]
    lines += [" " * (1 + len(loops)) + line for line in body] + [" return total"]

    helper = numba.njit(inline="always")
    scope = {**vars(np), "erf": math.erf, "prange": numba.prange, "max": max, "abs": abs}
    scope |= {
        "where": helper(lambda m, a, b: a if m else b),
        "clip": helper(lambda x, low, high: min(max(x, low), high)),
    }
    scope["nan"] = work.type("nan") if work.kind == "f" else None
    exec("\n".join(lines), scope)
    fastmath = {"reassoc", "nsz"} if workload.reduction else False
    run, arguments = (
        numba.njit(scope["run"], error_model="numpy", parallel=threads > 1, fastmath=fastmath),
        tuple(passed.values()),
    )
    return (lambda: run(*arguments)) if workload.reduction else lambda: (run(*arguments), out)[1]


def with_jax(workload: Workload, values: Values, expected: list[Any], threads: int) -> Runner:
    """With x64 on, synchronous dispatch, and the outputs donated."""
    import jax

    jax.config.update("jax_enable_x64", True)
    jax.config.update("jax_cpu_enable_async_dispatch", False)
    names = {**vars(jax.numpy), "erf": jax.scipy.special.erf}
    formula = function(workload, names)
    arrays = {name: jax.numpy.array(array) for name, array in arrays_of(values).items()}
    numbers = {name: value for name, value in values.items() if name not in arrays}
    state = [
        tuple(arrays.pop(name) for name in workload.in_place) or tuple(jax.numpy.array(result) for result in expected)
    ]

    def step(donated: tuple[Any, ...], arrays: Values) -> Any:
        return formula(**arrays, **numbers, **dict(zip(workload.in_place, donated, strict=False)))

    compiled = jax.jit(step, donate_argnums=0, keep_unused=True)

    def run() -> Any:
        state[0] = compiled(state[0], arrays)
        state[0][0].block_until_ready()
        return state[0]

    return run


def with_torch(workload: Workload, values: Values, expected: list[Any], threads: int) -> Runner:
    """torch.compile. conda-forge's build runs scalar code unless SLEEF is loaded first and vectors are vouched for."""
    for sleef in Path(sys.prefix).glob("lib/libsleef.so"):
        ctypes.CDLL(str(sleef), ctypes.RTLD_GLOBAL)
    import torch
    import torch._inductor.config

    torch._inductor.config.cpp.vec_isa_ok = True
    torch._dynamo.config.cache_size_limit = 1000
    torch.set_num_threads(threads)
    names = {**vars(torch), "float32": lambda x: x.float(), "uint8": lambda x: x.byte(), "where": torch.where}
    names |= {"maximum": torch.clamp_min, "max": torch.amax}
    formula = function(workload, names)
    scope = values | {name: torch.from_numpy(array) for name, array in arrays_of(values).items()}
    if workload.reduction:
        reduce = torch.compile(formula, dynamic=False, fullgraph=True)
        return lambda: reduce(**scope)
    out = tuple(map(torch.from_numpy, outputs(workload, values, expected)))

    def step(scope: Values, out: tuple[Any, ...]) -> None:
        for target, result in zip(out, formula(**scope), strict=True):
            target.copy_(result)

    compiled = torch.compile(step, dynamic=False, fullgraph=True)
    targets = tuple(scope[name] for name in workload.in_place) or out
    return lambda: (compiled(scope, targets), targets)[1]


# Each tool's module, and how it runs a workload.
TOOLS = {
    "mapfuse": with_mapfuse,
    "numpy": with_numpy,
    "numexpr": with_numexpr,
    "blosc2": with_blosc2,
    "numba": with_numba,
    "jax": with_jax,
    "torch": with_torch,
}
