"""Stand-ins for Series and DataArrays.

Element-wise work on equal labels is recorded on their values. The library says what each result is called, by doing the
same work on containers of one element. Anything else makes the real container, and goes on with that.
"""

import copy
import functools
import operator
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from .._core import ContainerStandIn, Effect, Formula, Session, StandIn, Unfused, exposed, in_numpy
from .._loaded import is_instance
from .._plain import NUMBERS
from .context import is_in_library
from .formulas import BINARY, COMPARISONS, NO_SUCH_FUNCTION, OPERATORS, UFUNCS, UNARY, WHERE

Function = Callable[..., Any]

# pandas has its own answers for a divisor of zero.
PANDAS_OWN = frozenset([operator.floordiv, operator.mod, np.floor_divide, np.remainder])


class Tag(NamedTuple):
    """All that a result takes from a container beside its labels. Each value comes with its type, so 1 isn't True."""

    kind: type
    dtype: np.dtype[Any]
    name: tuple[type, Any]
    attrs: tuple[tuple[Any, type, Any], ...]

    @classmethod
    def of(cls, container: Any) -> "Tag":
        attrs = tuple((key, type(value), value) for key, value in container.attrs.items())
        return cls(type(container), container.dtype, (type(container.name), container.name), attrs)

    def on(self, container: Any) -> Any:
        container.name = self.name[1]
        container.attrs = {key: value for key, _, value in self.attrs}
        return container


@dataclass(eq=False)
class Labels:
    """The labels of a shallow copy of a container. pandas copies the original's values before it next writes them."""

    model: Any
    equals: set["Labels"] = field(default_factory=set)

    def are_those_of(self, other: "Labels") -> bool:
        if self is other or other in self.equals:
            return True
        own, theirs = self.model, other.model
        if type(own) is not type(theirs) or own.shape != theirs.shape:
            return False
        if _is_series(own):
            are_equal = own.index.identical(theirs.index)
        else:
            are_equal = own.dims == theirs.dims and own.coords.identical(theirs.coords)
        if are_equal:
            self.equals.add(other)
        return bool(are_equal)

    def around(self, values: Any) -> Any:
        if _is_series(self.model):
            return type(self.model)(values, self.model.index, copy=False)
        container = self.model.copy(deep=False, data=values)
        container.encoding = {}
        return container


@dataclass
class Parts:
    values: Any
    tag: Tag
    # They are dropped once the function has had the real container, which it may change in any way.
    labels: Labels | None
    container: Any = None


class Labelled(ContainerStandIn):
    __slots__ = ("_parts",)
    _parts: Parts

    @classmethod
    def of(cls, parts: Parts) -> "Labelled":
        stand_in = cls()
        object.__setattr__(stand_in, "_parts", parts)
        return stand_in

    def __getattribute__(self, name: str) -> Any:
        parts = _parts_of(self)
        if name == "__class__":
            return parts.tag.kind
        if parts.labels is not None:
            if name in ("shape", "ndim", "size", "dtype"):
                return getattr(parts.values, name)
            if name == "name":
                return parts.tag.name[1]
            if name == ("index" if _is_series(parts.labels.model) else "dims"):
                return getattr(parts.labels.model, name)
        return getattr(real_container(self), name)

    def __setattr__(self, name: str, value: Any) -> None:
        parts = _parts_of(self)
        if name == "name" and parts.container is None and (value is None or type(value) is str):
            parts.tag = parts.tag._replace(name=(type(value), value))
        else:
            in_numpy(setattr, (self, name, value), None, Effect.ANY)

    def __len__(self) -> int:
        parts = _parts_of(self)
        return len(parts.values if parts.labels is not None else parts.container)

    def __array__(self, dtype: Any = None, copy: Any = None) -> Any:
        return np.asarray(real_container(self), dtype, copy=copy)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **kwargs: Any) -> Any:
        formula = UFUNCS[ufunc] if method == "__call__" and not kwargs else None
        if formula is not None:
            return _operate(formula, inputs)
        return in_numpy(getattr(ufunc, method), inputs, kwargs, Effect.WRITES, NO_SUCH_FUNCTION)

    def __array_function__(self, function: Function, types: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        # `np.where` looks at no label, and gives a plain array.
        if function is np.where and len(args) == 3 and not is_in_library():
            try:
                return WHERE(*[_unwrapped(operand)[0] for operand in args])
            except Unfused:
                pass
        real = getattr(function, "_implementation", function) if set(types) <= {Labelled, np.ndarray} else function
        return in_numpy(real, args, kwargs, Effect.WRITES, "it isn't fused on labelled values", not is_in_library())

    __hash__ = None  # type: ignore[assignment]


def _parts_of(stand_in: Labelled) -> Parts:
    return object.__getattribute__(stand_in, "_parts")  # type: ignore[no-any-return]


def _is_series(container: Any) -> bool:
    return is_instance(container, "pandas", "Series")


def _values_of(value: Any) -> Any:
    """The array of a Series or a DataArray that is nothing more than labels around one, or else None."""
    kind = type(value)
    if kind.__name__ == "Series" and kind is getattr(sys.modules.get("pandas"), "Series", None):
        is_plain = isinstance(value.dtype, np.dtype) and value.flags.allows_duplicate_labels
        return value.to_numpy() if is_plain else None
    if kind.__name__ == "DataArray" and kind is getattr(sys.modules.get("xarray"), "DataArray", None):
        # Its public ways to the array would load one that is still in a file.
        values = value.variable._data
        return values if type(values) is np.ndarray else None
    return None


def stand_in_for(session: Session, argument: Any) -> Any:
    """The stand-in for an argument that is no array or number, or else the argument."""
    array = _values_of(argument)
    values = None if array is None else session.values_of_container(array)
    if values is None:
        return argument
    return Labelled.of(Parts(values, Tag.of(argument), Labels(argument.copy(deep=False)), argument))


def real_container(stand_in: Labelled) -> Any:
    parts = _parts_of(stand_in)
    if parts.labels is not None:
        values = exposed(parts.values)
        if parts.container is None:
            parts.container = parts.tag.on(parts.labels.around(values))
        parts.labels = None
    return parts.container


def _unwrapped(operand: Any) -> tuple[Any, Labels | None, Any]:
    """An operand's values, its labels, and what its sample is made from."""
    if type(operand) is Labelled:
        parts = _parts_of(operand)
        if parts.labels is not None:
            return parts.values, parts.labels, parts.tag
        operand = parts.container
    if type(operand) in NUMBERS:
        return operand, None, type(operand)
    if type(operand) is np.ndarray or isinstance(operand, StandIn | np.generic):
        return operand, None, (operand.dtype, isinstance(operand, np.generic), operand.ndim > 0)
    values = _values_of(operand)
    if values is None:
        raise Unfused("an operand is neither a number nor an array with plain labels")
    return values, Labels(operand), Tag.of(operand)


@functools.lru_cache(maxsize=1024)
def _tag_of_result(real: Function, samples: tuple[Any, ...]) -> Tag | None:
    def operand(sample: Any) -> Any:
        if isinstance(sample, Tag):
            return sample.on(sample.kind(np.ones(1, sample.dtype)))
        if isinstance(sample, type):
            return sample(1)
        dtype, is_scalar, has_axes = sample
        return dtype.type(1) if is_scalar else np.ones((1,) * has_axes, dtype)

    try:
        result = real(*map(operand, samples))
    except Exception:
        return None
    return None if _values_of(result) is None else Tag.of(result)


def _fused(formula: Formula, operands: Sequence[Any]) -> Labelled:
    values, all_labels, samples = zip(*map(_unwrapped, operands), strict=True)
    labels, *others = [own for own in all_labels if own is not None]
    if not all(labels.are_those_of(other) for other in others):
        raise Unfused("the labels differ")
    if any(getattr(own, "shape", ()) not in ((), labels.model.shape) for own in values):
        raise Unfused("a plain array has another shape than the labels")
    if formula.real in PANDAS_OWN and _is_series(labels.model):
        raise Unfused("pandas divides by zero in its own way")
    try:
        tag = _tag_of_result(formula.real, samples)
    except TypeError:  # An attribute can't be hashed.
        tag = _tag_of_result.__wrapped__(formula.real, samples)
    result = formula(*values)
    if tag is None or tag.dtype != result.dtype or not isinstance(result, StandIn):
        raise Unfused("the library gives another dtype than NumPy")
    # The labels of a real container are its own, and may change.
    if not any(type(own) is Labelled and _parts_of(own).labels is labels for own in operands):
        labels = Labels(labels.model.copy(deep=False))
    return Labelled.of(Parts(result, tag, labels))


def _operate(formula: Formula, operands: Sequence[Any]) -> Any:
    reason = ""
    if not is_in_library():
        try:
            return _fused(formula, operands)
        except Unfused as refusal:
            reason = str(refusal)
    return in_numpy(formula.real, tuple(operands), None, Effect.READS, reason, False)


def _in_place(name: str) -> Function:
    def method(own: Labelled, other: Any) -> Any:
        parts = _parts_of(own)
        # One that has never been real has no views, and keeps its name if its dtype and its labels stay.
        if parts.container is None and type(result := _operate(OPERATORS[name], (own, other))) is Labelled:
            new = _parts_of(result)
            if new.tag._replace(name=parts.tag.name) == parts.tag:
                parts.values = new.values
                return own
        result = in_numpy(getattr(operator, f"i{name.rstrip('_')}"), (own, other), None, Effect.WRITES)
        return own if result is parts.container else result

    return method


def _install() -> None:
    def define(name: str, method: Function) -> None:
        setattr(Labelled, f"__{name.rstrip('_')}__", method)

    def direct(formula: Formula) -> Function:
        return lambda *operands: _operate(formula, operands)

    def reflected(formula: Formula) -> Function:
        return lambda own, other: _operate(formula, (other, own))

    def forwarded(real: Function) -> Function:
        return lambda *args: in_numpy(real, args, None, Effect.WRITES, "", False)

    for name in [*BINARY, *COMPARISONS, *UNARY]:
        define(name, direct(OPERATORS[name]))
    for name in BINARY:
        define(f"r{name}", reflected(OPERATORS[name]))
        define(f"i{name}", _in_place(name))
    builtins = [bool, int, float, complex, repr, str, format, iter, round, dir, divmod, copy.copy]
    for real in [*builtins, operator.getitem, operator.setitem, operator.delitem, operator.contains, operator.matmul]:
        define(real.__name__, forwarded(real))  # type: ignore[attr-defined, arg-type]
    define("rmatmul", forwarded(lambda own, other: other @ own))
    define("rdivmod", forwarded(lambda own, other: divmod(other, own)))


_install()
