"""Warnings, which point at the caller's line."""

import sys
import warnings

import numpy as np


def warn(message: str, category: type[Warning] = UserWarning) -> None:
    frame, level = sys._getframe(), 1
    while frame.f_back is not None and (frame.f_globals.get("__package__") or "").partition(".")[0] == "mapfuse":
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)


def report(kind: str, message: str) -> None:
    """Does what `np.errstate` asks for a step with no answer, whose `kind` is `divide` or `invalid`."""
    mode = np.geterr()[kind]  # type: ignore[literal-required]
    if mode == "warn":
        warn(message, RuntimeWarning)
    elif mode == "raise":
        raise FloatingPointError(message)
    # NumPy itself calls, prints, logs or ignores.
    elif kind == "divide":
        np.floor_divide(1, 0)
    else:
        np.array([np.nan]).astype(int)
