"""pandas' Series, frames, indexes and arrays. A frame is one array here; `_frames` cuts one of several dtypes."""

import copy
import sys
from typing import Any

import numpy as np

from .. import _core
from .._call import Call, common_name
from .._columns import Column, Label, Result
from .._errors import DTypeError, Error
from .._loaded import is_instance, is_subclass, type_name
from .._time import in_zone, zone_name
from .arrow import unheld

LIBRARY = "pandas"
ON_ARROW = "pandas on Arrow"
NULLABLE = {"b": "BooleanArray", "i": "IntegerArray", "u": "IntegerArray", "f": "FloatingArray"}


def owns(kind: type) -> bool:
    is_labelled = is_subclass(kind, "pandas", "Series", "DataFrame", "Index")
    return is_labelled or is_subclass(kind, "pandas.api.extensions", "ExtensionArray")


def unwrap(name: str, value: Any, call: Call) -> Any:
    pandas = sys.modules["pandas"]
    if isinstance(value, pandas.DataFrame):
        return _stacked(name, value)._replace(labels=labels(value, call))
    column = unlabelled(name, value, labels(value, call) if isinstance(value, pandas.Series) else ())
    call.has_arrow_backing |= isinstance(value.dtype, pandas.ArrowDtype)
    return column


def labels(value: Any, call: Call) -> tuple[Label, ...]:
    return tuple((None, call.number(index)) for index in value.axes)


def unlabelled(name: str, value: Any, own: tuple[Label | None, ...] = ()) -> Column:
    """A Series, an index or one of pandas' arrays, with these labels in the place of any that it has."""
    pandas, dtype = sys.modules["pandas"], value.dtype
    if isinstance(dtype, np.dtype):
        return Column(np.asarray(getattr(value, "values", value)), zone=False, labels=own)
    array = getattr(value, "array", value)
    if isinstance(dtype, pandas.ArrowDtype):
        return Column(array.__arrow_array__().__arrow_c_stream__, labels=own)
    if isinstance(dtype, pandas.DatetimeTZDtype):
        return Column(array.tz_convert(None).to_numpy(), zone=zone_name(dtype.tz), labels=own)
    if is_instance(array, "pandas.arrays", *NULLABLE.values()):
        # pandas has no public way to these two that doesn't copy.
        return Column(array._data, array._mask if array._mask.any() else None, True, labels=own)
    if isinstance(array, pandas.arrays.NumpyExtensionArray):
        return Column(np.asarray(array), zone=False, labels=own)
    raise DTypeError(f"`{name}` has the extension dtype {dtype}; convert the {type_name(value)} with `.astype`")


def dtypes_of(frame: Any) -> set[Any]:
    # `frame.dtypes` takes longer than a small call does.
    return {block.dtype for block in frame._mgr.blocks}


def _stacked(name: str, frame: Any) -> Column:
    """A frame as an array of two axes, which is a copy unless pandas holds it as one."""
    dtypes = dtypes_of(frame)
    if len(dtypes) < 2 and all(isinstance(dtype, np.dtype) for dtype in dtypes):
        return Column(frame.to_numpy(), zone=False)
    if len(dtypes) == 1 and hasattr(next(iter(dtypes)), "tz"):
        zoned = [unlabelled(name, column) for _, column in frame.items()]
        return zoned[0]._replace(values=np.stack([column.values for column in zoned]).T)
    stored = [getattr(dtype, "numpy_dtype", dtype) for dtype in dtypes]
    kinds = {dtype.kind if isinstance(dtype, np.dtype) else "O" for dtype in stored}
    is_nullable = any(hasattr(dtype, "numpy_dtype") for dtype in dtypes)
    if not (kinds <= set("biufc") or (kinds in ({"M"}, {"m"}) and not is_nullable)):
        names = ", ".join(sorted(map(str, dtypes)))
        raise DTypeError(f"`{name}` is a frame whose columns ({names}) don't make one array; pass its columns")
    dtype = np.result_type(*stored)
    if not is_nullable:
        return Column(frame.to_numpy(dtype), zone=False)
    columns = [column.to_numpy(dtype, na_value=dtype.type(0)) for _, column in frame.items()]
    return Column(np.stack(columns).T, frame.isna().to_numpy(), True)


def wrap(result: Result, name: str | None, call: Call) -> Any:
    pandas = sys.modules["pandas"]
    if not isinstance(result.values, np.ndarray | _core.ArrowColumn):
        return result.values
    result = _without_folded_axes(result)
    members = [axis[1] if axis else [] for axis in result.axes]
    rank = getattr(result.values, "ndim", None)
    if rank == 0 or (rank is None and result.values.is_scalar):
        return as_column(result, call)[0]
    indexes = [own for position in range(len(result.axes)) if (own := index_of(result, position, call)) is not None]
    if rank == 2 and len(indexes) == 2:
        return finished(as_frame(result, indexes[0], call), indexes[1], result, call)
    if rank not in (None, 1):
        return unheld(result, call)
    if not indexes:
        return _without_labels(result, name, call)
    variables = [call.given[variable] for variable, _ in members[0]] or [call.given[own] for own in result.attributed]
    if name is None and variables and all(is_instance(variable, "pandas", "Series") for variable in variables):
        name = common_name(variables)
    try:
        series = pandas.Series(as_column(result, call), indexes[0], name=name, copy=False)
    except Error:
        raise
    except (TypeError, ValueError) as cause:
        raise DTypeError(f"a pandas.Series can't hold a result of {result.dtype}; cast it in the text") from cause
    return finished(series, None, result, call)


def index_of(result: Result, position: int, call: Call) -> Any:
    """The labels of one of a result's axes. None if it has none."""
    pandas = sys.modules["pandas"]
    _, members, picked = result.axes[position] or (None, [], None)
    if members:
        variable, axis = members[0]
        index = call.given[variable].axes[axis]
        return index if picked is None else index[picked]
    if picked is None:
        return None
    count = result.values.shape[position] if isinstance(result.values, np.ndarray) else len(as_column(result, call))
    keys = call.given[picked] if isinstance(picked, str) else None
    if (
        keys is None
        or not isinstance(getattr(keys, "dtype", None), pandas.CategoricalDtype)
        or count > len(keys.dtype.categories)
    ):
        return pandas.RangeIndex(count)
    return pandas.CategoricalIndex(keys.dtype.categories[:count], dtype=keys.dtype, name=getattr(keys, "name", None))


def as_frame(result: Result, index: Any, call: Call) -> Any:
    """A result of two axes as a frame whose columns are numbered."""
    data = result.values
    if result.is_nullable or result.zone or result.mask is not None:
        data = {position: as_column(_column(result, position), call) for position in range(data.shape[1])}
    return sys.modules["pandas"].DataFrame(data, index, copy=False)


def finished(held: Any, columns: Any, result: Result, call: Call) -> Any:
    """A Series or a frame with these columns, and with the class and the `attrs` of those that it comes from."""
    if columns is not None:
        held.columns = columns
    sources = [call.given[variable] for variable in result.attributed if variable in call.given]
    first = next((source for source in sources if getattr(source, "ndim", 0) == held.ndim), held)
    if type(first) is not type(held) and hasattr(first, "attrs"):
        held = first._constructor(held).__finalize__(first)
    for source in sources:
        if getattr(source, "attrs", None):
            held.attrs = copy.deepcopy(source.attrs)
    return held


def _without_folded_axes(result: Result) -> Result:
    """A frame has no axis of length 1 without a label, as `keepdims` would leave."""
    folded = [position for position, axis in enumerate(result.axes) if axis and not axis[1] and axis[2] is None]
    if not folded or not isinstance(result.values, np.ndarray):
        return result
    folded = [position for position in folded if result.values.shape[position] == 1]
    return result._replace(
        values=result.values.squeeze(tuple(folded)),
        mask=result.mask if result.mask is None else result.mask.squeeze(tuple(folded)),
        axes=[axis for position, axis in enumerate(result.axes) if position not in folded],
    )


def _column(result: Result, position: int) -> Result:
    mask = result.mask if result.mask is None else result.mask[:, position]
    return result._replace(values=result.values[:, position], mask=mask)


def _without_labels(result: Result, name: str | None, call: Call) -> Any:
    """An index gives an index, but for bools, and one of pandas' arrays gives one of those."""
    pandas = sys.modules["pandas"]
    own = [value for variable in result.sources if not hasattr(value := call.given[variable], "axes")]
    column = as_column(result, call)
    if isinstance(column, np.ndarray) and (not own or column.dtype == bool):
        return column
    if own and isinstance(own[0], pandas.Index) and result.dtype not in ("bool", "float16"):
        return pandas.Index(
            column, name=name or common_name([v for v in own if isinstance(v, pandas.Index)]), copy=False
        )
    return column if not isinstance(column, np.ndarray) else pandas.array(column, column.dtype, copy=False)


def as_column(result: Result, call: Call) -> Any:
    """A result of one axis or none as an array that a Series can hold, and whose elements are pandas' scalars."""
    pandas = sys.modules["pandas"]
    if isinstance(result.values, _core.ArrowColumn):
        return pandas.arrays.ArrowExtensionArray(sys.modules["pyarrow"].array(result.values))
    if result.zone is not None:
        return in_zone(result, call.given)
    values = result.values if result.values.ndim else result.values.reshape(1)
    kind = values.dtype.kind
    if kind in "Mmc" and result.mask is not None:
        values[result.mask.reshape(-1)] = np.nan if kind == "c" else "NaT"
    if kind in "Mm" and not result.values.ndim:
        return pandas.array(values)
    if kind in "Mmc" or (result.mask is None and not result.is_nullable):
        return values
    if kind not in NULLABLE or values.dtype == "float16":
        raise DTypeError(f"pandas has no nullable column of {values.dtype}; cast the result in the text")
    mask = np.zeros(values.shape, bool) if result.mask is None else result.mask.reshape(-1)
    return getattr(pandas.arrays, NULLABLE[kind])(values, mask)
