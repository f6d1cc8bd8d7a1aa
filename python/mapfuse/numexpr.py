"""A drop-in for code written against numexpr, on real numbers: `import mapfuse.numexpr as ne`.

Unlike `mapfuse.evaluate`, it widens as numexpr does. It reads 8- and 16-bit integers as int32, uint32 as int64 and
float16 as float32, and computes float functions of integers in float64. Complex numbers and strings aren't supported.
"""

import os
import threading
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _core, _namespaces
from ._core import Program, __version__, get_num_threads
from ._errors import Error
from ._typing import Casting, Namespace, Order

__all__ = [
    "__version__",
    "detect_number_of_cores",
    "evaluate",
    "get_num_threads",
    "ncores",
    "nthreads",
    "re_evaluate",
    "set_num_threads",
    "set_vml_accuracy_mode",
    "set_vml_num_threads",
    "use_vml",
    "validate",
]


def detect_number_of_cores() -> int:
    """The count of this machine's CPUs."""
    return os.cpu_count() or 1


ncores = detect_number_of_cores()
nthreads = get_num_threads()
use_vml = False

# Each thread's last program, with its `out`, `order` and `casting`.
_last = threading.local()


def set_num_threads(nthreads: int) -> int:
    """Sets the most threads that a call uses, and returns the old count."""
    return _core.set_num_threads(nthreads)


def set_vml_accuracy_mode(mode: object) -> None:
    """Does nothing: there is no VML."""


def set_vml_num_threads(nthreads: int) -> None:
    """Does nothing: there is no VML."""


def _arrays(program: Program, namespaces: tuple[Namespace, Namespace]) -> dict[str, NDArray[Any]]:
    # As in numexpr, this takes a masked array's data, and makes a Python number a 64-bit one.
    return {name: np.asarray(value) for name, value in program._look_up(*namespaces).items()}


def evaluate(
    ex: str,
    local_dict: Namespace | None = None,
    global_dict: Namespace | None = None,
    out: NDArray[Any] | None = None,
    order: Order = "K",
    casting: Casting = "same_kind",
    sanitize: bool | None = None,
    _frame_depth: int = 3,
    disable_cache: bool = False,
    **ignored: object,
) -> Any:
    """Evaluates `ex` into an array, as `numexpr.evaluate` does. See `mapfuse.evaluate` for the arguments."""
    program = Program._like_numexpr(ex, get_num_threads())
    arrays = _arrays(program, _namespaces(local_dict, global_dict, _frame_depth - 1))
    result = program._evaluate(arrays, None, out, order, casting)
    _last.call = None if disable_cache else (program, out, order, casting)
    return result


def validate(
    ex: str,
    local_dict: Namespace | None = None,
    global_dict: Namespace | None = None,
    out: NDArray[Any] | None = None,
    order: Order = "K",
    casting: Casting = "safe",
    _frame_depth: int = 2,
    sanitize: bool | None = None,
    **ignored: object,
) -> Exception | None:
    """Checks `ex` without running it, and readies it for `re_evaluate`. Returns the refusal, or None."""
    try:
        program = Program._like_numexpr(ex, get_num_threads())
        program.explain(_arrays(program, _namespaces(local_dict, global_dict, _frame_depth)))
    except Error as refusal:
        return refusal
    _last.call = program, out, order, casting
    return None


def re_evaluate(
    local_dict: Namespace | None = None, global_dict: Namespace | None = None, _frame_depth: int = 2
) -> Any:
    """Evaluates this thread's last expression again, with the values that its names have now."""
    if getattr(_last, "call", None) is None:
        raise RuntimeError("`re_evaluate` needs an earlier call of `evaluate` or `validate` in this thread")
    program, *keywords = _last.call
    return program._evaluate(_arrays(program, _namespaces(local_dict, global_dict, _frame_depth)), None, *keywords)
