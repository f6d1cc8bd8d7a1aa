"""A call of any function in the table, as a step. The table says which arguments are values, so none is named here."""

import ast
import contextlib
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from .._core import Formula, Unfused, argument_kinds
from .._plain import NUMBERS

Keywords = tuple[str | None, ...]

# NumPy takes a NaN for the least or the greatest value when only infinities are left beside it. As NaN, those have no
# answer here, so NumPy is then asked.
FIRST_OPERANDS_OF_FLOATS = {"nanargmin": "where(_1 == inf, nan, _1)", "nanargmax": "where(_1 == -inf, nan, _1)"}

_kinds = lru_cache(maxsize=1024)(argument_kinds)


def call_in_table(
    real: Callable[..., Any], name: str, args: Sequence[Any], kwargs: dict[str, Any], part: int | None = None
) -> Any:
    """Records the function `name`, which means what `real` does, or one `part` of the tuple that it gives."""
    target = None
    if "out" in kwargs:
        kwargs = dict(kwargs)
        target = kwargs.pop("out")
    keywords = (None,) * len(args) + tuple(kwargs)
    operands: list[Any] = []
    texts = []
    for kind, argument in zip(_kinds(name, keywords), (*args, *kwargs.values()), strict=True):
        texts.append(_spelled(kind, argument, operands))
    has_floats = bool(operands) and getattr(operands[0], "dtype", np.dtype(int)).kind in "fc"
    return _formula(real, name, keywords, tuple(texts), len(operands), has_floats, part)(*operands, out=target)


def _spelled(kind: str, argument: Any, operands: list[Any]) -> str:
    """The text of an argument. Its values are added to the operands."""
    if argument is None:
        return "None"
    if kind == "settings" and type(argument) in (list, tuple):
        return "(" + "".join([_spelled(kind, item, operands) + "," for item in argument]) + ")"
    if kind == "value" or (kind in ("setting", "settings") and not isinstance(argument, int)):
        is_table = type(argument) in (list, tuple) and NUMBERS.issuperset(map(type, argument))
        operands.append(np.asarray(argument) if is_table else argument)
        return f"_{len(operands)}"
    if kind == "values" and type(argument) in (list, tuple):
        return "[" + ", ".join([_spelled("value", item, operands) for item in argument]) + "]"
    if kind == "dtype":
        try:
            return repr(np.dtype(argument).name)
        except TypeError:
            raise Unfused("NumPy has no such dtype") from None
    if type(argument) in (int, bool, str) or (type(argument) is tuple and {int}.issuperset(map(type, argument))):
        return repr(argument)
    raise Unfused("an option is no plain integer, flag or word")


@lru_cache(maxsize=1024)
def _formula(
    real: Callable[..., Any],
    name: str,
    keywords: Keywords,
    texts: tuple[str, ...],
    arity: int,
    has_floats: bool,
    part: int | None = None,
) -> Formula:
    def call_real(*operands: Any) -> Any:
        def read(node: ast.expr) -> Any:
            if isinstance(node, ast.List | ast.Tuple):
                return (list if isinstance(node, ast.List) else tuple)(map(read, node.elts))
            return operands[int(node.id[1:]) - 1] if isinstance(node, ast.Name) else ast.literal_eval(node)

        arguments = [read(ast.parse(text, mode="eval").body) for text in texts]
        by_position = keywords.count(None)
        result = real(
            *arguments[:by_position], **dict(zip(keywords[by_position:], arguments[by_position:], strict=True))
        )  # type: ignore[arg-type]
        return result if part is None else result[part]

    if has_floats and any(text.startswith(("'int", "'uint")) for text in texts):
        raise Unfused("NumPy's integers from floats depend on the CPU")
    first = FIRST_OPERANDS_OF_FLOATS.get(name, "_1") if has_floats else "_1"
    own_texts = [first if text == "_1" else text for text in texts]
    written = [
        text if keyword is None else f"{keyword}={text}" for keyword, text in zip(keywords, own_texts, strict=True)
    ]
    return Formula(f"{name}({', '.join(written)})" + ("" if part is None else f"[{part}]"), call_real, arity)


def on_operands(real: Callable[..., Any], name: str) -> list[Formula]:
    """A function's formula for each count of first arguments that are all values."""
    formulas = []
    with contextlib.suppress(Unfused):
        for count in range(1, 4) if name not in FIRST_OPERANDS_OF_FLOATS else ():
            if _kinds(name, (None,) * count)[-1] != "value":
                break
            texts = tuple(f"_{number + 1}" for number in range(count))
            formulas.append(_formula(real, name, (None,) * count, texts, count, False))
    return formulas
