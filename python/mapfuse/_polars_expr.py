"""A program as an expression of Polars'."""

from typing import Any

import numpy as np

from . import _core
from ._core import Program
from ._errors import Error


def polars_expr(program: str | Program, /, **values: Any) -> Any:
    """An expression for Polars' frames, eager or lazy, on the columns that the text names. Keywords give other values.

    Under `.over(…)` and in `.agg(…)`, a scan, a window or a reduction runs on each group.

    >>> import polars as pl
    >>> drawdown = polars_expr("price / maximum.accumulate(price) - 1")
    >>> pl.DataFrame({"price": [4.0, 2.0, 8.0]}).select(drawdown).to_series().to_list()
    [0.0, -0.5, 0.0]
    """
    import polars

    parsed = program if isinstance(program, Program) else Program(program)
    if unused := values.keys() - parsed.names:
        raise Error(f"the program has no variable `{min(unused)}`")
    if len(_core.each_output(parsed)) > 1:
        raise Error("an expression has one value; make one for each output")
    names = [name for name in parsed.names if name not in values and name not in ("pi", "inf", "nan")]
    if not names:
        raise Error("the program names no column")

    as_column, is_element_wise, is_single = _core.as_column(parsed, names)

    def on_columns(columns: Any) -> Any:
        result = as_column(dict(zip(names, columns, strict=True)) | values)
        if not isinstance(result, polars.Series):
            raise Error("the result is no column")
        return result

    # An array that is no column wouldn't be cut where Polars cuts the columns.
    is_element_wise &= all(np.ndim(value) == 0 for value in values.values())
    columns = [polars.selectors.by_name(name).as_expr() for name in names]
    expression = polars.map_batches(columns, on_columns, is_elementwise=is_element_wise)
    return expression.first() if is_single else expression
