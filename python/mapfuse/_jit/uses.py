"""How a function's code uses each global and each variable of its closure, and their attributes.

Something that is only ever called can be replaced by anything that does the same, and nobody can tell. So can a module
that is only asked for its attributes.
"""

import dis
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from types import CodeType

# A copy has globals of its own, which these would write or read behind its back.
OWN_GLOBALS_OPERATIONS = frozenset("STORE_GLOBAL DELETE_GLOBAL LOAD_NAME LOAD_FROM_DICT_OR_GLOBALS".split())
OWN_GLOBALS_NAMES = frozenset("globals eval exec evaluate query _getframe currentframe f_globals __globals__".split())


@dataclass
class Use:
    is_called: bool = False
    # Whether it is used in any other way than to call it or to ask for an attribute.
    is_passed: bool = False
    attributes: defaultdict[str, "Use"] = field(default_factory=lambda: defaultdict(Use))

    @property
    def is_only_called(self) -> bool:
        return not self.is_passed and not self.attributes


@dataclass
class Uses:
    globals: defaultdict[str, Use] = field(default_factory=lambda: defaultdict(Use))
    closure: defaultdict[str, Use] = field(default_factory=lambda: defaultdict(Use))
    operations: set[str] = field(default_factory=set)
    needs_own_globals: bool = False


@lru_cache(maxsize=1024)
def uses_of(code: CodeType) -> Uses:
    """Those of the code, and of every function and class within it."""
    uses = Uses()
    for own in codes_within(code):
        instructions = [step for step in dis.get_instructions(own) if step.opname != "EXTENDED_ARG"]
        _add(uses, instructions)
        uses.operations.update(step.opname for step in instructions)
        uses.needs_own_globals |= not OWN_GLOBALS_NAMES.isdisjoint(own.co_names)
    uses.needs_own_globals |= not OWN_GLOBALS_OPERATIONS.isdisjoint(uses.operations)
    return uses


def codes_within(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from codes_within(constant)


def _add(uses: Uses, instructions: list[dis.Instruction]) -> None:
    by_start = defaultdict(list)
    for step in instructions:
        by_start[_start(step)].append(step)
    for index, first in enumerate(instructions):
        if first.opname in ("STORE_DEREF", "DELETE_DEREF", "LOAD_CLASSDEREF", "LOAD_FROM_DICT_OR_DEREF"):
            uses.closure[first.argval].is_passed = True
        elif first.opname in ("STORE_GLOBAL", "DELETE_GLOBAL", "LOAD_NAME"):
            uses.globals[first.argval].is_passed = True
        elif first.opname in ("LOAD_GLOBAL", "LOAD_DEREF"):
            use = (uses.globals if first.opname == "LOAD_GLOBAL" else uses.closure)[first.argval]
            last = index
            while instructions[last + 1].opname in ("LOAD_ATTR", "LOAD_METHOD"):
                last += 1
                use = use.attributes[instructions[last].argval]
            if _is_callee(instructions[last], by_start[_start(instructions[last])]):
                use.is_called = True
            else:
                use.is_passed = True


def _is_callee(load: dis.Instruction, neighbours: list[dis.Instruction]) -> bool:
    """Whether the least expression that starts where the loaded one does, and goes further, is a call.

    Python's versions lay a call out in different ways, but all give each instruction its place in the source.
    """
    if None in _start(load):
        return False
    longer = [step for step in neighbours if _end(step) > _end(load)]
    least = min(map(_end, longer), default=None)
    return any(_end(step) == least and step.opname in ("CALL", "CALL_KW", "CALL_FUNCTION_EX") for step in longer)


def _start(step: dis.Instruction) -> tuple[int | None, int | None]:
    return (step.positions.lineno, step.positions.col_offset) if step.positions else (None, None)


def _end(step: dis.Instruction) -> tuple[int, int]:
    return (step.positions.end_lineno or 0, step.positions.end_col_offset or 0) if step.positions else (0, 0)
