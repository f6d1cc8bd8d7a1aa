"""What `explain` says of a call."""

import linecache
import os
import textwrap
from collections import Counter
from typing import Any

import numpy as np

from .context import users_frame


class Report:
    """The native half tells it of each program that it runs, and of each call that it leaves to NumPy."""

    def __init__(self) -> None:
        # Each entry's heading and text, in the order that they first came.
        self._entries: Counter[tuple[str, str]] = Counter()
        # Programs that differ only in their numbers are one, and are shown with the first numbers.
        self._first_texts: dict[str, str] = {}

    def program(self, text: str, text_with_numbers: str, inputs: list[Any]) -> None:
        lines = self._first_texts.setdefault(text, text_with_numbers).split("; ")
        types = [f"_{number}: {own.dtype}{list(own.shape) or ''}" for number, own in enumerate(inputs, 1)]
        self._entries["fused", "\n".join([*lines, "with " + ", ".join(types)])] += 1

    def fallback(self, function: Any, reason: str) -> None:
        frame = users_frame()
        path, number = frame.f_code.co_filename, frame.f_lineno
        source = linecache.getline(path, number, dict(frame.f_globals)).strip()
        place = f"{os.path.basename(path)}, line {number}" + (f": {source}" if source else "")
        self._entries[f"not fused: {_name_of(function)}", f"{place}\nbecause {reason}"] += 1

    def __str__(self) -> str:
        def written(heading: str, text: str, count: int) -> str:
            times = f" ({count} times)" if count > 1 else ""
            return f"{heading}{times}\n{textwrap.indent(text, '    ')}\n"

        entries = [written(heading, text, count) for (heading, text), count in self._entries.items()]
        return (
            "".join(entries)
            or "nothing was fused: the function did no arithmetic on arrays that it was given or made\n"
        )


def _name_of(function: Any) -> str:
    owner = getattr(function, "__self__", None)
    name = getattr(function, "__name__", type(function).__name__)
    return f"{owner.__name__}.{name}" if isinstance(owner, np.ufunc) else name
