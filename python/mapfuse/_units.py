"""Arrays that carry a physical unit, as astropy's, pint's and unyt's do. Their bare numbers would give wrong sums."""

from typing import Any

import numpy as np

from ._errors import DTypeError
from ._loaded import type_name


def refuse_unit(name: str, value: Any) -> None:
    # A frame or a DataArray answers for its columns and its `attrs` too, and those are no units.
    names = [word for word in ("unit", "units") if isinstance(value, np.ndarray) or hasattr(type(value), word)]
    units = [unit for word in names if (unit := getattr(value, word, None)) is not None]
    # That of pandas' times is their resolution.
    if units and not type_name(value).startswith("pandas."):
        raise DTypeError(
            f"`{name}` is a {type_name(value)} in `{units[0]}`, and its unit would be lost; "
            "convert it to the unit that the formula needs, and pass its bare numbers"
        )
