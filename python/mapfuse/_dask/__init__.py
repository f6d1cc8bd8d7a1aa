"""Programs over Dask arrays. A map is one fused task for each block, and the compiler splits off whatever isn't one."""

from .maps import is_lazy
from .steps import call

__all__ = ["call", "is_lazy"]
