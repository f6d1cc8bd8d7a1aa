"""Programs over Dask arrays. A map is one fused task for each block, and the compiler splits off whatever isn't one."""

from .maps import is_lazy_masked, stand_ins
from .steps import run

__all__ = ["is_lazy_masked", "run", "stand_ins"]
