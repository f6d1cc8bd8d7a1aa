"""The keywords of `evaluate` that aren't its own."""

import unicodedata
import warnings
from typing import Any

from ._core import Program

# They tune numexpr's compiler, and change nothing here.
NUMEXPRS = {"optimization", "truediv"}


def variables_among(keywords: dict[str, Any], program: Program, stacklevel: int) -> dict[str, Any]:
    """Those that name a variable of the program. Any other is likely a slip, and gets a warning."""
    spellings = {*program.names, *(unicodedata.normalize("NFKC", name) for name in program.names)}
    others = {name: value for name, value in keywords.items() if name not in NUMEXPRS}
    for name in others:
        if name not in spellings:
            warnings.warn(f"the keyword `{name}` is ignored: the text has no such variable", stacklevel=stacklevel + 1)
    return {name: value for name, value in others.items() if name in spellings}
