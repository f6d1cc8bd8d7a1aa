"""Compiles array expressions into fused native loops, with NumPy's rules for types and shapes."""

import sys
from typing import Any

# The native half calls these. A child of `fork` would wait for ever on an import that another thread had begun.
from . import _containers, _foreign, _pickling, _warnings  # noqa: F401
from ._core import Program, __version__, get_num_threads, set_num_threads
from ._errors import Error
from ._keywords import variables_among
from ._typing import Casting, Fusion, Namespace, Order, Out

__all__ = [
    "Error",
    "Program",
    "__version__",
    "apply",
    "compile",
    "evaluate",
    "explain",
    "get_num_threads",
    "set_num_threads",
]


def compile(
    program: str,
    *,
    fast_math: bool = False,
    fusion: Fusion = "auto",
    vector_bits: int | None = None,
    simplify: bool = True,
    threads: int | None = None,
    functions: str | None = None,
) -> Program:
    """Parses `program`, for calling many times. Only `fast_math` can change a result.

    `functions` is a library for the program to call: a text of statements such as `double = lambda x: 2*x`.

    >>> step = compile("m1 = 0.9*m + g; p - lr*m1, m1")
    >>> p, m = step(p=[1.0], m=[0.0], g=[4.0], lr=0.25)
    >>> p, m
    (array([0.]), array([4.]))
    """
    return Program(
        program,
        fast_math=fast_math,
        fusion=fusion,
        vector_bits=vector_bits,
        simplify=simplify,
        threads=threads,
        functions=functions,
    )


def evaluate(
    ex: str,
    local_dict: Namespace | None = None,
    global_dict: Namespace | None = None,
    out: Out = None,
    order: Order = "K",
    casting: Casting = "same_kind",
    sanitize: bool | None = None,
    _frame_depth: int = 3,
    disable_cache: bool = False,
    **ignored: object,
) -> Any:
    """Evaluates `ex`, with numexpr's calling convention and NumPy's types.

    A variable's value comes from a keyword of its name, or else from `local_dict`, or else from `global_dict`; each
    of those defaults to the caller's. The result is cast to `out` under `casting`, or else laid out by `order`. The
    other arguments are numexpr's, and change nothing here. Any further keyword is ignored, with a warning.

    >>> evaluate("a*b + 1", {"a": [1, 2]}, b=3)
    array([4, 7])
    """
    program = Program(ex)
    keywords = variables_among(ignored, program, 2) if ignored else None
    return program._evaluate(*_namespaces(local_dict, global_dict, _frame_depth - 1), out, order, casting, keywords)


def apply(program: str | Program, source: Any = None, /, *, out: Any = None, **values: Any) -> Any:
    """Runs `program` on containers, and gives back the kind of thing that went in, with its labels and missing values.

    A variable's value comes from a keyword, or else from `source`: a mapping, a table, a frame or a dataset. It may be
    Arrow's, Polars', pandas' or xarray's, a masked array, a tensor, a Dask array, a plain array or a number.

    >>> import numpy as np
    >>> apply("x / sum(x)", x=np.ma.array([1, 5, 3], mask=[0, 1, 0])).tolist()
    [0.25, None, 0.75]
    """
    compiled = program if isinstance(program, Program) else Program(program)
    results = _containers.run(compiled, source, variables_among(values, compiled, 2), out)
    return out if out is not None else results[0] if len(results) == 1 else tuple(results)


def explain(ex: str, local_dict: Namespace | None = None, global_dict: Namespace | None = None, **values: Any) -> str:
    """What the compiler would do for `evaluate`, as text. Nothing is run."""
    program = Program(ex)
    keywords = variables_among(values, program, 2)
    return program.explain(program._look_up(*_namespaces(local_dict, global_dict, 2), keywords))


def _namespaces(local: Namespace | None, global_: Namespace | None, depth: int) -> tuple[Namespace, Namespace]:
    frame = sys._getframe(depth)
    return frame.f_locals if local is None else local, frame.f_globals if global_ is None else global_
