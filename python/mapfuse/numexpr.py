"""A drop-in for code written against numexpr: `import mapfuse.numexpr as ne`.

Unlike `mapfuse.evaluate`, it widens as numexpr does. It reads 8- and 16-bit integers as int32, uint32 and uint64 as
int64, float16 as float32 and complex64 as complex128, and computes float functions of integers in float64. Strings
aren't supported. `install` puts it in numexpr's place for other packages too.
"""

import os
import sys
import warnings
import weakref
from collections.abc import Callable
from contextvars import ContextVar
from importlib.machinery import ModuleSpec
from importlib.util import module_from_spec
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from . import _core
from ._core import Program, __version__
from ._errors import Error
from ._plain import refuse_unit
from ._sources import namespaces
from ._typing import Casting, Namespace, Order

__all__ = [
    "MAX_THREADS",
    "__version__",
    "detect_number_of_cores",
    "detect_number_of_threads",
    "evaluate",
    "get_num_threads",
    "get_vml_version",
    "install",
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


def _count_in(variable: str) -> int | None:
    """The count of threads in an environment variable. OpenMP's may list one for each level of nesting."""
    text = os.environ.get(variable, "").partition(",")[0].strip()
    if text.isdecimal() and int(text) > 0:
        return int(text)
    if text:
        warnings.warn(f"{variable} is ignored, since `{text}` is no count of threads", stacklevel=2)
    return None


def _asked_count() -> int | None:
    count = _count_in("NUMEXPR_NUM_THREADS") or _count_in("OMP_NUM_THREADS")
    return count and min(count, _count_in("MAPFUSE_NUM_THREADS") or count)


MAX_THREADS = _count_in("NUMEXPR_MAX_THREADS") or 256
# numexpr's variables bound this module alone. Without them, or after `set_num_threads`, its count is mapfuse's.
_own_count = _asked_count()


def detect_number_of_threads() -> int:
    """The count of threads that the environment asks for, or else the count of CPUs."""
    return min(_asked_count() or detect_number_of_cores(), MAX_THREADS)


def get_num_threads() -> int:
    """The most threads that a call uses."""
    return min(_own_count or _core.get_num_threads(), MAX_THREADS)


def set_num_threads(nthreads: int) -> int:
    """Sets the most threads that a call uses, up to `MAX_THREADS`, and returns the old count."""
    global _own_count
    old = get_num_threads()
    _core.set_num_threads(nthreads)
    _own_count = None
    return old


ncores = detect_number_of_cores()
nthreads = get_num_threads()
use_vml = False


def get_vml_version() -> None:
    """None: there is no VML."""


def set_vml_accuracy_mode(mode: object) -> None:
    """Does nothing: there is no VML."""


def set_vml_num_threads(nthreads: int) -> None:
    """Does nothing: there is no VML."""


class _Call(NamedTuple):
    """What `re_evaluate` repeats."""

    text: str
    out: Callable[[], Any]
    order: Order
    casting: Casting


_last: ContextVar[_Call] = ContextVar("mapfuse.numexpr.last")


def _weakly(out: Any) -> Callable[[], Any]:
    """A function that gives `out` for as long as someone else holds its arrays, and then None."""
    if isinstance(out, np.ndarray):
        return weakref.ref(out)
    if not isinstance(out, tuple):
        return lambda: out
    parts = [_weakly(part) for part in out]

    def whole() -> Any:
        arrays = tuple(part() for part in parts)
        return None if any(array is None for array in arrays) else arrays

    return whole


def _program(text: str, keywords: dict[str, Any]) -> Program:
    program = Program._like_numexpr(text, get_num_threads())
    # These two tune numexpr's compiler, and change nothing here.
    for keyword in keywords.keys() - {"optimization", "truediv"}:
        if keyword in program.names:
            raise Error(f"unknown keyword argument `{keyword}`; give variables in `local_dict`")
        warnings.warn(f"the keyword `{keyword}` is ignored: the text has no such variable", stacklevel=3)
    return program


def _arrays(program: Program, sources: tuple[Namespace, Namespace]) -> dict[str, NDArray[Any]]:
    values = program._look_up(*sources).items()
    return {name: value if type(value) is np.ndarray else _array(name, value) for name, value in values}


def _array(name: str, value: Any) -> NDArray[Any]:
    """As in numexpr, a Python number becomes a 64-bit one. What numexpr would drop in silence is refused."""
    refuse_unit(name, value)
    array = np.asanyarray(value)
    if np.any(getattr(array, "mask", False)):
        raise Error(f"`{name}` has masked elements, which numexpr takes for values; call `mapfuse.evaluate`")
    return np.asarray(array)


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
    """Evaluates `ex` into an array, as `numexpr.evaluate` does. No keyword gives a variable."""
    program = _program(ex, ignored)
    arrays = _arrays(program, namespaces(local_dict, global_dict, _frame_depth - 1))
    result = program._evaluate(arrays, None, out, order, casting)
    if not disable_cache:
        _last.set(_Call(ex, _weakly(out), order, casting))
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
        program = _program(ex, ignored)
        program.explain(_arrays(program, namespaces(local_dict, global_dict, _frame_depth)))
    except Error as refusal:
        return refusal
    _last.set(_Call(ex, _weakly(out), order, casting))
    return None


def re_evaluate(
    local_dict: Namespace | None = None, global_dict: Namespace | None = None, _frame_depth: int = 2
) -> Any:
    """Evaluates this thread's or task's last expression again, with the values that its names have now."""
    last = _last.get(None)
    if last is None:
        raise RuntimeError("`re_evaluate` needs an earlier call of `evaluate` or `validate` in this thread or task")
    program = _program(last.text, {})
    arrays = _arrays(program, namespaces(local_dict, global_dict, _frame_depth))
    return program._evaluate(arrays, None, last.out(), last.order, last.casting)


# The release of numexpr whose behaviour the tests compare with. pandas refuses older ones.
_STANDS_FOR = "2.14.2"


def install() -> None:
    """Makes `import numexpr` give this drop-in. Call it before numexpr or pandas is imported, or it warns."""
    if getattr(sys.modules.get("numexpr"), "evaluate", None) is evaluate:
        return
    # pandas looks for numexpr once, as it is imported.
    early = [name for name in ("pandas", "numexpr") if sys.modules.get(name) is not None]
    module = module_from_spec(ModuleSpec("numexpr", None))
    vars(module).update({name: globals()[name] for name in __all__}, __version__=_STANDS_FOR, __doc__=__doc__)
    sys.modules["numexpr"] = module
    if early:
        warnings.warn(
            f"`install` comes too late: {early[0]} is imported already, so only code that imports numexpr from now on "
            "gets mapfuse. Call it first.",
            stacklevel=2,
        )
