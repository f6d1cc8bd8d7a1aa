"""PyTorch's tensors on the CPU."""

import sys
from typing import Any

import numpy as np

from .._call import Call
from .._columns import Column, Result
from .._errors import DTypeError, Error
from .._loaded import is_subclass, type_name

LIBRARY = "torch"


def owns(kind: type) -> bool:
    return is_subclass(kind, "torch", "Tensor")


def unwrap(name: str, value: Any, call: Call) -> Any:
    return Column(capsule(name, value.resolve_conj().resolve_neg()))


def capsule(name: str, tensor: Any) -> Any:
    """Unlike `.numpy()`, DLPack leaves a tensor resizable."""
    torch = sys.modules["torch"]
    if not tensor.is_cpu:
        raise Error(f"`{name}` is on the device {tensor.device}, and mapfuse runs on the CPU; pass `.cpu()`")
    if tensor.requires_grad and torch.is_grad_enabled():
        raise Error(f"`{name}` needs a gradient, which mapfuse doesn't compute; use `.detach()` or `torch.no_grad()`")
    forward = torch.autograd.forward_ad
    # Asking takes as long as a small call does, and nothing has a tangent outside of `dual_level`.
    if getattr(forward, "_current_level", 0) >= 0 and forward.unpack_dual(tensor).tangent is not None:
        raise Error(f"`{name}` has a forward gradient, which mapfuse doesn't compute; pass its primal")
    if type(tensor) is not torch.Tensor and type(tensor).__torch_dispatch__ is not torch.Tensor.__torch_dispatch__:
        raise DTypeError(f"`{name}` is a {type_name(tensor)}, whose own arithmetic would be lost; pass a plain tensor")
    try:
        return torch.utils.dlpack.to_dlpack(tensor)
    except (TypeError, RuntimeError, BufferError) as cause:
        raise DTypeError(f"`{name}` is a tensor whose memory can't be shared: {cause}") from cause


def target(tensor: Any) -> Any:
    if tensor.is_conj() or tensor.is_neg():
        raise Error("`out` is a view that negates its values; pass `.resolve_conj()` or `.resolve_neg()`")
    return capsule("out", tensor)


def note_written(tensor: Any) -> None:
    """Autograd then refuses a backward pass that needed the old values."""
    if not tensor.is_inference():
        sys.modules["torch"].autograd.graph.increment_version(tensor)


def wrap(result: Result, name: str | None, call: Call) -> Any:
    torch = sys.modules["torch"]
    if result.mask is not None:
        raise Error("a result may be missing, which a tensor can't mark; fill it with `coalesce`")
    if not hasattr(torch, result.dtype):
        raise DTypeError(f"a tensor can't hold a result of {result.dtype}; cast it in the text")
    if not isinstance(result.values, np.ndarray):
        return result.values
    tensor = torch.from_numpy(result.values)
    return tensor.view(torch.bfloat16) if result.dtype == "bfloat16" else tensor
