"""A categorical or a dictionary column serves as the keys of a reduction, by its codes."""

import sys
from typing import Any

import numpy as np

from ._call import Call
from ._columns import Column, exporter
from ._libraries import pandas
from ._loaded import is_instance


def codes(value: Any, call: Call) -> Column | None:
    """None unless the value has categories."""
    if is_instance(getattr(value, "dtype", None), "pandas", "CategoricalDtype") and not hasattr(value, "dims"):
        own = np.asarray(getattr(value, "array", value).codes)
        labels = pandas.labels(value, call) if is_instance(value, "pandas", "Series") else ()
        gaps = own < 0
        return Column(
            own, gaps if gaps.any() else None, zone=False, labels=labels, categories=len(value.dtype.categories)
        )
    if is_instance(value, "polars", "Series") and is_instance(value.dtype, "polars", "Enum", "Categorical"):
        # A Categorical's list is open, and shared with other columns.
        count = len(value.dtype.categories) if is_instance(value.dtype, "polars", "Enum") else None
        return Column(exporter(value.to_physical()), categories=count)
    if is_instance(getattr(value, "type", None), "pyarrow", "DictionaryType") and hasattr(value, "__len__"):
        # Each chunk may have a dictionary of its own.
        whole = (
            value.unify_dictionaries().combine_chunks()
            if isinstance(value, sys.modules["pyarrow"].ChunkedArray)
            else value
        )
        return Column(exporter(whole.indices), categories=len(whole.dictionary))
    return None
