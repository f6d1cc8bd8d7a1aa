"""Programs over Dask arrays: one fused task for each block, and final reductions through Dask's tree."""

import math
import sys
from functools import partial
from operator import getitem
from typing import Any, NamedTuple

import numpy as np

from ._core import Program
from ._errors import Error


class Part(NamedTuple):
    """One output: the reduction that ends it, if any, and maps for its values and then for each keyword."""

    maps: list[Program]
    reduction: str | None
    axes: list[int] | None
    keepdims: bool
    keywords: list[str]


# How each reduction takes in `initial`, and the value that stands for an element that is left out.
FOLDS = {
    "sum": ("add", "0"),
    "prod": ("multiply", "1"),
    "any": ("logical_or", "0"),
    "all": ("logical_and", "1"),
    "reduce_and": ("bitwise_and", "~zeros_like(x)"),
    "reduce_or": ("bitwise_or", "0"),
    "reduce_xor": ("bitwise_xor", "0"),
}
EXTREMES = {"min": "minimum", "max": "maximum", "nanmin": "fmin", "nanmax": "fmax"}


def _dask_array() -> Any:
    """The module `dask.array`. Whoever passes its arrays has loaded it, and no one else should pay for that."""
    return sys.modules["dask.array"]


def call(program: Program, values: dict[str, Any]) -> list[Any]:
    parts = [Part(*fields) for fields in program._split()]
    dtypes = _dtypes(program, values)
    shapes = [_shape(part.maps[0], values) for part in parts]
    if all(part.reduction is None and shape == shapes[0] for part, shape in zip(parts, shapes, strict=True)):
        return _map(program, values)
    return [_finish(part, values, dtype) for part, dtype in zip(parts, dtypes, strict=True)]


def _listed(result: Any) -> list[Any]:
    return list(result) if isinstance(result, tuple) else [result]


def _dtypes(program: Program, values: dict[str, Any]) -> list[Any]:
    """Runs the program on one element of each array, which also refuses now what would be refused later."""
    small = {name: np.ones((1,) * v.ndim, v.dtype) if hasattr(v, "dtype") else v for name, v in values.items()}
    return [result.dtype for result in _listed(program(small))]


def _shape(program: Program, values: dict[str, Any]) -> tuple[Any, ...]:
    shapes = {name: getattr(values[name], "shape", ()) for name in program.names if name in values}
    try:
        return tuple(_dask_array().core.broadcast_shapes((), *shapes.values()))
    except ValueError as cause:
        raise Error("these shapes don't broadcast: " + ", ".join(f"`{n}` {s}" for n, s in shapes.items())) from cause


def _run_block(program: Program, numbers: dict[str, Any], names: list[str], *blocks: Any) -> Any:
    return program({**numbers, **dict(zip(names, blocks, strict=True))})


def _map(program: Program, values: dict[str, Any]) -> list[Any]:
    """A lazy array for each output of a program without reductions."""
    values = program._look_up(values, None)
    arrays = {name: _dask_array().asarray(value) for name, value in values.items() if hasattr(value, "dtype")}
    if not arrays:
        return [_dask_array().asarray(result) for result in _listed(program(values))]
    numbers = {name: value for name, value in values.items() if name not in arrays}
    axes = tuple(range(len(_shape(program, values))))
    metas = [np.empty((0,) * len(axes), dtype) for dtype in _dtypes(program, values)]
    pairs = [item for array in arrays.values() for item in (array, axes[len(axes) - array.ndim :])]
    task = partial(_run_block, program, numbers, list(arrays))
    fused = _dask_array().blockwise(task, axes, *pairs, meta=metas[0], token="mapfuse")
    if len(metas) == 1:
        return [fused]
    return [fused.map_blocks(getitem, position, meta=meta) for position, meta in enumerate(metas)]


def _apply(text: str, **values: Any) -> Any:
    return _map(Program(text), values)[0]


def _cast(dtype: Any, text: str) -> str:
    return f"({text}).astype('{dtype}')"


def _fold_block(name: str, block: Any, axis: tuple[int, ...], keepdims: bool) -> Any:
    own = "" if name in ("any", "all") else f", dtype='{block.dtype}'"
    return Program(f"{name}(x, axis={tuple(axis)}, keepdims={keepdims}{own})")(x=block)


def _fold(name: str, x: Any, mask: Any, axes: tuple[int, ...], keepdims: bool) -> Any:
    if mask is not None:
        x = _apply(f"where(mask, x, {_cast(x.dtype, FOLDS[name][1])})", x=x, mask=mask)
    block = partial(_fold_block, name)
    meta = np.empty((0,) * (x.ndim if keepdims else x.ndim - len(axes)), x.dtype)
    return _dask_array().reduction(x, block, block, axis=axes, keepdims=keepdims, dtype=x.dtype, meta=meta, name=name)


def _count(x: Any, mask: Any, axes: tuple[int, ...], keepdims: bool) -> Any:
    known = math.prod(x.shape[axis] for axis in axes)
    if mask is None and not math.isnan(known):
        return known
    return _fold("sum", _apply("i64(ones_like(x))", x=x), mask, axes, keepdims)


def _finish(part: Part, values: dict[str, Any], dtype: Any) -> Any:
    """A part's lazy result, in the steps that the compiler takes for its reduction."""
    x, *keywords = (_map(program, values)[0] for program in part.maps)
    name, keepdims, given = part.reduction, part.keepdims, dict(zip(part.keywords, keywords, strict=True))
    if name is None:
        return x
    mask, initial = given.get("where"), given.get("initial")
    if mask is not None:
        x = _apply("where(mask, x, x)", x=x, mask=mask)
    axes = tuple(range(x.ndim) if part.axes is None else (axis % x.ndim for axis in part.axes))
    if name in EXTREMES:
        return _extreme(name, x, mask, initial, axes, keepdims)
    skips_nan = name.startswith("nan") and x.dtype.kind in "fcV"
    if skips_nan:
        mask = _apply("(x == x) & keep", x=x, keep=True if mask is None else mask)
    name = name.removeprefix("nan")
    if name == "count_nonzero":
        name, x = "sum", _apply("bool(x)", x=x)
    # The variance of complex numbers is real.
    own = np.result_type(dtype, np.complex64) if name in ("var", "std") and x.dtype.kind == "c" else dtype
    wide = "float32" if own.itemsize == 2 and own.kind in "fV" else own
    x = _apply(_cast(wide, _cast(own, "x")), x=x)
    if name in FOLDS:
        total = _fold(name, x, mask, axes, keepdims)
        if initial is not None:
            total = _apply(f"{FOLDS[name][0]}({_cast(wide, _cast(own, 'i'))}, total)", i=initial, total=total)
        return _apply(_cast(dtype, "total"), total=total)
    if name == "mean":
        return _apply(_cast(dtype, "mean"), mean=_mean(x, mask, axes, keepdims, "count"))
    square = "square(d.real) + square(d.imag)" if own.kind == "c" else "square(d)"
    x = _apply(f"d = x - mean; {square}", x=x, mean=_mean(x, mask, axes, True, "count"))
    freedom = "where(count > ddof, count - ddof, nan)" if skips_nan else "maximum(count - ddof, 0)"
    variance = _mean(x, mask, axes, keepdims, freedom, ddof=given.get("ddof", 0))
    return _apply(_cast(dtype, "sqrt(v)" if name == "std" else "v"), v=variance)


def _mean(x: Any, mask: Any, axes: tuple[int, ...], keepdims: bool, divisor: str, **values: Any) -> Any:
    """The sum over `divisor`, which is a text over `count` and `values`."""
    total, count = _fold("sum", x, mask, axes, keepdims), _count(x, mask, axes, keepdims)
    if x.dtype.kind == "c":
        divisor = _cast(x.real.dtype, divisor)
        text = f"complex(total.real / {divisor}, total.imag / {divisor})"
    else:
        text = f"total / {divisor if x.dtype.kind == 'm' else _cast(x.dtype, divisor)}"
    return _apply(text, total=total, count=count, **values)


def _extreme(name: str, x: Any, mask: Any, initial: Any, axes: tuple[int, ...], keepdims: bool) -> Any:
    if initial is None and any(x.shape[axis] == 0 for axis in axes):
        raise Error(f"`{name}` has nothing to fold, and no identity; give it `initial=`")
    identity = None if initial is None else _extreme_identity(name, x.dtype)
    if mask is not None:
        x = _apply(f"where(mask, x, {identity})", x=x, mask=mask)
    step, last = partial(_extreme_of_block, name), partial(_extreme_of_all, name, identity)
    meta = np.empty((0,) * (x.ndim if keepdims else x.ndim - len(axes)), x.dtype)
    total = _dask_array().reduction(
        x, step, last, combine=step, axis=axes, keepdims=keepdims, dtype=x.dtype, meta=meta, name=name
    )
    return (
        total if initial is None else _apply(f"{EXTREMES[name]}({_cast(x.dtype, 'i')}, total)", i=initial, total=total)
    )


def _extreme_identity(name: str, dtype: Any) -> str:
    """A value that changes no extreme. A cast of an infinity saturates."""
    sign = "" if name.endswith("min") else "-"
    if name.startswith("nan") and dtype.kind in "fcMmV":
        return _cast(dtype, "nan")
    if dtype.kind in "Mm":
        return _cast(dtype, f"{sign}(2**63 - 1)")
    if dtype.kind == "c":
        return _cast(dtype, f"complex({sign}inf, {sign}inf)")
    return "bool(0)" if dtype.kind == "b" and sign else _cast(dtype, f"{sign}inf")


def _extreme_of_block(name: str, block: Any, axis: tuple[int, ...], keepdims: bool) -> Any:
    """A block with nothing to fold stays empty along that axis, so it adds nothing when the blocks are joined."""
    if all(block.shape[folded] for folded in axis):
        return _extreme_of_all(name, None, block, axis, keepdims)
    return block[tuple(slice(1 if index in axis else None) for index in range(block.ndim))]


def _extreme_of_all(name: str, identity: str | None, block: Any, axis: tuple[int, ...], keepdims: bool) -> Any:
    return Program(f"{name}(x, axis={tuple(axis)}, keepdims={keepdims}, initial={identity})")(x=block)
