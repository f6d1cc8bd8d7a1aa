"""Who is calling, and under which `np.errstate`."""

import contextvars
import sys
from types import FrameType

import numpy as np

from .._core import LIBRARIES


def _set_error_state() -> contextvars.Context:
    np.seterr(all="raise")
    return contextvars.copy_context()


# NumPy keeps its state in a context variable, which is far quicker to read than `np.geterr` is to call.
[_ERROR_VARIABLE] = contextvars.Context().run(_set_error_state)
error_state = _ERROR_VARIABLE.get


def floats_need_numpy() -> bool:
    return not {"warn", "ignore"}.issuperset(np.geterr().values())


def users_frame() -> FrameType:
    """The innermost frame that isn't this package's."""
    frame = sys._getframe(1)
    while frame.f_back is not None and frame.f_globals.get("__package__") == __package__:
        frame = frame.f_back
    return frame


def call_site() -> int:
    """A number for the place in the user's code that is running."""
    frame = users_frame()
    return hash((id(frame.f_code), frame.f_lasti))


def is_in_library() -> bool:
    """Whether the code that has called this package belongs to a library. A copied function never does."""
    scope = users_frame().f_globals
    return type(scope) is dict and str(scope.get("__name__")).partition(".")[0] in LIBRARIES
