"""A pickled program: a format version, the text and the options, and never machine code.

Stored pickles name `restore` and `restore_function` in this module, so those names must stay.
"""

from typing import Any

from ._core import Program
from ._errors import Error

# Format 1 is the same, but its options have no `functions`.
VERSION = 2


def reduce(program: Program) -> tuple[Any, ...]:
    return restore, (VERSION, program.text, program.options)


def restore(version: int, *fields: Any) -> Program:
    if version not in (1, VERSION):
        raise Error(f"this program was pickled in format {version}, which needs a newer mapfuse")
    text, options = fields
    return Program(text, **options)


def reduce_function(program: Program, names: list[str]) -> tuple[Any, ...]:
    return restore_function, (program, names)


def restore_function(program: Program, names: list[str]) -> Any:
    """Python stores a built-in function as its `__self__`, and the name of an attribute of that."""
    function: Any = program.as_function(*names)
    return function.__self__
