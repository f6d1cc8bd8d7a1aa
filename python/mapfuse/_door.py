"""Every call whose values aren't all plain arrays and numbers: unwrap each value, run, and wrap each result."""

from typing import Any

import numpy as np

from . import _core, _dask, _frames
from ._call import Call
from ._categories import codes
from ._columns import Column, is_masked
from ._core import Program
from ._errors import DTypeError, Error, NestedColumnError
from ._libraries import ADAPTERS, PLAIN, Adapter, adapter_of, arrow, masked, pandas, torch, xarray
from ._loaded import is_instance, is_lazy, type_name
from ._plain import NUMBERS, plain
from ._running import in_arrays, lazy_results, results
from ._typing import Casting, Order

STAND_INS = (_core.StandIn, _core.ContainerStandIn)


def call(program: Program, given: dict[str, Any], out: Any, order: Order, casting: Casting) -> Any:
    try:
        return _call(program, given, out, order, casting)
    except NestedColumnError as nested:
        [name] = nested.args
        given = given | {name: arrow.as_matrix(name, given[name])}
    except DTypeError:
        # Within a function under `jit`, the caller's variables are stand-ins.
        if not any(isinstance(own, STAND_INS) for own in (*given.values(), *(out if type(out) is tuple else [out]))):
            raise
        result = _core.in_numpy(call, (program, given, out, order, casting), None, _core.Effect.WRITES)
        return result if out is None else out
    return call(program, given, out, order, casting)


def _call(program: Program, given: dict[str, Any], out: Any, order: Order, casting: Casting) -> Any:
    state = Call(given, takes_frames_apart=out is None)
    lead, values = _unwrapped(state, program._keys)
    if len(values) < len(given):
        wrapped = _frames.run(program, values, state)
        return wrapped[0] if len(wrapped) == 1 else tuple(wrapped)
    if out is not None:
        _run_into(program, values, state, list(out) if isinstance(out, tuple) and out else [out], casting)
        return out

    if state.is_lazy:
        found = lazy_results(program, values, state.library)
    else:
        found = results(program, values, state.library, _order_of(values) if order == "A" else order)
    names = program._output_names
    if len(found) == 1:
        return lead.wrap(found[0], names[0], state)
    return tuple(lead.wrap(result, name, state) for result, name in zip(found, names, strict=True))


def explain(program: Program, given: dict[str, Any]) -> str:
    state = Call(given)
    _, values = _unwrapped(state, program._keys)
    try:
        if state.is_lazy:
            values = _dask.stand_ins({name: in_arrays(value) for name, value in values.items()})
        return _core.explain(program, values, state.library)
    except NestedColumnError as nested:
        [name] = nested.args
    return explain(program, given | {name: arrow.as_matrix(name, given[name])})


def _unwrapped(state: Call, keys: tuple[str, ...]) -> tuple[Adapter, dict[str, Any]]:
    """The adapter for the results, and each value as the compiler takes it, but for frames that are taken apart."""
    given, values, owners = state.given, {}, {}
    lead, is_mixture = PLAIN, False
    for name, value in given.items():
        owner = adapter_of(type(value))  # type: ignore[arg-type]
        if owner is None:
            values[name] = value = plain(name, value)
            state.is_lazy |= type(value) not in NUMBERS and is_lazy(value)
            if not (is_masked(value) or (state.is_lazy and _dask.is_lazy_masked(value))):
                continue
            given[name], owner = value, masked
        if not (owner is pandas and state.takes_frames_apart and _frames.is_mixed(value)):
            values[name] = (codes(value, state) if name in keys else None) or owner.unwrap(name, value, state)
            # A table is a plain array, and belongs to no library.
            if type(values[name]) is np.ndarray:
                continue
        is_mixture |= lead is not owner and lead is not PLAIN
        owners[name] = lead = owner
    if is_mixture:
        lead = _lead_of_mixture(given, owners, values)
    state.library = pandas.ON_ARROW if lead is pandas and state.has_arrow_backing else lead.LIBRARY
    return lead, values


def _lead_of_mixture(given: dict[str, Any], owners: dict[str, Adapter], values: dict[str, Any]) -> Adapter:
    """The library that the results belong to. The columns of any other count as plain ones with their nulls.

    That would lose the rules of a masked array, or an index that meets xarray's labels, so those are refused.
    """
    has_index = any(is_instance(value, "pandas", "Series", "DataFrame") for value in given.values())
    if masked in owners.values() or (xarray in owners.values() and has_index):
        described = {owner: f"`{name}` is a {type_name(given[name])}" for name, owner in owners.items()}
        raise Error(" and ".join(described.values()) + "; convert one, so that the result has one library")
    lead = min(owners.values(), key=ADAPTERS.index)
    for name, owner in owners.items():
        if owner is not lead and type(values[name]) is Column:
            values[name] = values[name]._replace(is_contained=False)
    return lead


def _order_of(values: dict[str, Any]) -> str:
    arrays = [value.values if type(value) is Column else value for value in values.values()]
    return "F" if all(array.flags.f_contiguous for array in arrays if isinstance(array, np.ndarray)) else "C"


def _run_into(program: Program, values: dict[str, Any], state: Call, targets: list[Any], casting: Casting) -> None:
    if state.is_lazy:
        raise Error("`out` can't be used with Dask arrays, whose result is lazy; use `dask.array.store`")
    rooms = [(_room(target), is_masked(target)) for target in targets]
    masks = _core.run_into(program, values, state.library, rooms, casting)
    if masks is None:
        masks = _run_into_plain(program, values, state, rooms, casting)
    for target, mask in zip(targets, masks, strict=True):
        if mask is not None:
            masked.set_mask(target, mask, state)
        if torch.owns(type(target)):
            torch.note_written(target)


def _room(target: Any) -> Any:
    if torch.owns(type(target)):
        return torch.target(target)
    if not isinstance(target, np.ndarray):
        raise DTypeError(f"`out` must be a NumPy array, a tensor or a tuple of them, not {type_name(target)}")
    if is_masked(target):
        masked.check_target(target)
    return np.asarray(plain("out", target))


def _run_into_plain(program: Program, values: dict[str, Any], state: Call, rooms: list[Any], casting: Casting) -> Any:
    """For targets without room for a mask, whose results may be missing. They are computed apart, to see if any is."""
    arrays = {}
    found = results(program, values, state.library)
    for number, (result, (_, takes_mask)) in enumerate(zip(found, rooms, strict=False), 1):
        column = Column(result.values, result.mask)
        if type(result.values) is _core.ArrowColumn:
            column = in_arrays(Column(result.values.__arrow_c_array__, is_scalar=result.values.is_scalar))
        has_gaps = column.mask is not None and column.mask.any()
        if has_gaps and not takes_mask:
            raise Error(
                f"output {number} has missing values, and `out` has no mask; pass a masked array, or use `coalesce`"
            )
        arrays[f"x{number}"] = Column(column.values, column.mask if has_gaps else None)
    return _core.run_into(Program(", ".join(arrays)), arrays, PLAIN.LIBRARY, rooms, casting)
