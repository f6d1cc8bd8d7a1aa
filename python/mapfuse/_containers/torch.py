"""PyTorch's tensors on the CPU."""

import sys
from typing import Any

import numpy as np

from .. import _core
from .._columns import Column, Halves, empty, layouts
from .._core import Program
from .._errors import DTypeError, Error
from .._loaded import is_instance, type_name

TAKES_OUT = True


def library(value: Any) -> str | None:
    return "torch" if is_instance(value, "torch", "Tensor") else None


def run(program: Program, given: dict[str, Any], values: dict[str, Any], out: list[Any]) -> list[Any]:
    torch = sys.modules["torch"]
    columns = {name: _column(name, v.resolve_conj().resolve_neg()) if library(v) else v for name, v in values.items()}
    if out:
        _core.run_into(program, columns, [_column("out", target) for target in out], "same_kind")
        # Autograd then refuses a backward pass that needed the old values.
        for tensor in filter(library, out):
            if not tensor.is_inference():
                torch.autograd.graph.increment_version(tensor)
        return out
    results = []
    for layout in layouts(program, columns):
        if not hasattr(torch, layout.dtype):
            raise DTypeError(f"a tensor can't hold a result of {layout.dtype}; cast it in the text")
        array = empty(layout, "uint16" if layout.dtype == "bfloat16" else None)
        results.append(torch.from_numpy(array).view(getattr(torch, layout.dtype)))
    _core.run_into(program, columns, [_column("a result", result) for result in results])
    return results


def _column(name: str, tensor: Any) -> Column:
    torch = sys.modules["torch"]
    if isinstance(tensor, np.ndarray):
        return Column(tensor, is_nullable=False)
    if not library(tensor):
        raise DTypeError(f"`{name}` must be a tensor or a tuple of them, not {type_name(tensor)}")
    if tensor.device.type != "cpu":
        raise Error(f"`{name}` is on the device {tensor.device}, and mapfuse runs on the CPU; pass `.cpu()`")
    if tensor.requires_grad and torch.is_grad_enabled():
        raise Error(f"`{name}` needs a gradient, which mapfuse doesn't compute; use `.detach()` or `torch.no_grad()`")
    try:
        if tensor.dtype == torch.bfloat16:
            return Column(Halves(tensor.detach().view(torch.uint16).numpy()), is_nullable=False)
        return Column(tensor.detach().numpy(), is_nullable=False)
    except (TypeError, RuntimeError) as cause:
        raise DTypeError(f"`{name}` is a tensor whose memory can't be shared: {cause}") from cause
