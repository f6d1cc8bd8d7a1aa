"""Compiles array expressions into fused native loops, with NumPy's rules for types and shapes."""

from typing import Any

# The native half calls these. A child of `fork` would wait for ever on an import that another thread had begun.
from . import _door, _pickling, _warnings  # noqa: F401
from ._core import Program, __version__, get_num_threads, set_num_threads
from ._errors import Error
from ._jit import iterate, jit, scan
from ._polars_expr import polars_expr
from ._sources import namespaces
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
    "iterate",
    "jit",
    "polars_expr",
    "scan",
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


# numexpr's last two tune its compiler, and change nothing here.
_EVALUATE_OPTIONS = frozenset(
    "local_dict global_dict out order casting sanitize _frame_depth disable_cache optimization truediv".split()
)


def evaluate(
    ex: str | None = None,
    local_dict: Namespace | None = None,
    global_dict: Namespace | None = None,
    out: Out = None,
    order: Order = "K",
    casting: Casting = "same_kind",
    sanitize: bool | None = None,
    _frame_depth: int = 3,
    disable_cache: bool = False,
    /,
    **keywords: Any,
) -> Any:
    """Evaluates `ex` on the caller's variables, and gives back the kind of thing that went in.

    A variable's value comes from a keyword of its name, or else from `local_dict`, or else from `global_dict`; each
    of those defaults to the caller's. The result is cast to `out` under `casting`, or else laid out by `order`. The
    other arguments are numexpr's, and change nothing here. Each may be a keyword too, unless the text has a variable
    of its name.

    >>> evaluate("a*b + 1", {"a": [1, 2]}, b=3)
    array([4, 7])
    """
    program = Program(keywords.pop("ex", "") if ex is None else ex)
    if keywords and not _EVALUATE_OPTIONS.isdisjoint(keywords):
        options = _take_options(keywords, program)
        local_dict, global_dict = options.get("local_dict", local_dict), options.get("global_dict", global_dict)
        out, order, casting = options.get("out", out), options.get("order", order), options.get("casting", casting)
        _frame_depth = options.get("_frame_depth", _frame_depth)
    return program._evaluate(*namespaces(local_dict, global_dict, _frame_depth - 1), out, order, casting, keywords)


def apply(program: str | Program, source: Any = None, /, **keywords: Any) -> Any:
    """Runs `program`, and gives back the kind of thing that went in, with its labels and missing values.

    A variable's value comes from a keyword, or else from `source`: a mapping, a table, a frame or a dataset. The
    keyword `out` takes the results.

    >>> import numpy as np
    >>> apply("x / sum(x)", x=np.ma.array([1, 5, 3], mask=[0, 1, 0])).tolist()
    [0.25, None, 0.75]
    """
    return (program if type(program) is Program else Program(program))(source, **keywords)


def explain(
    ex: str | None = None, local_dict: Namespace | None = None, global_dict: Namespace | None = None, /, **keywords: Any
) -> str:
    """What the compiler would do for `evaluate`, as text. Nothing is run."""
    program = Program(keywords.pop("ex", "") if ex is None else ex)
    options = _take_options(keywords, program)
    sources = namespaces(options.get("local_dict", local_dict), options.get("global_dict", global_dict), 2)
    return program.explain(program._look_up(*sources, keywords))


def _take_options(keywords: dict[str, Any], program: Program) -> dict[str, Any]:
    """Removes the keywords that are options. One that the text names is a variable, but for `out`."""
    variables = set(program.names) - {"out"}
    return {name: keywords.pop(name) for name in _EVALUATE_OPTIONS.intersection(keywords) - variables}
