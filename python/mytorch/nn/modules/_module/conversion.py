"""Changing the dtype, device or memory format of every tensor in a module."""

from __future__ import annotations

import warnings
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeVar

import mytorch
from mytorch import _C, Tensor
from mytorch import __future__ as switches
from mytorch.nn.parameter import Parameter

if TYPE_CHECKING:
    from ..module import Module

M = TypeVar("M", bound="Module")
Conversion = Callable[[Tensor], Tensor]


def _apply(self: M, fn: Conversion, recurse: bool = True) -> M:
    """Replaces the value of every parameter, gradient and buffer by `fn` of it."""
    for child in self.children() if recurse else ():
        child._apply(fn)
    for name, parameter in self._parameters.items():
        if parameter is None:
            continue
        if switches.get_swap_module_params_on_conversion():
            _convert_by_swap(parameter, fn, f"{self._get_name()}.{name}")
        else:
            self._parameters[name] = _convert(parameter, fn)
    for name, buffer in self._buffers.items():
        if buffer is not None:
            self._buffers[name] = fn(buffer)
    return self


def _converted_pair(parameter: Tensor, fn: Conversion) -> tuple[Tensor, Any]:
    with mytorch.no_grad():
        return fn(parameter), None if parameter.grad is None else fn(parameter.grad)


def _convert(parameter: Tensor, fn: Conversion) -> Tensor:
    """The same object if possible, so that optimizers stay attached. Meta is another kind."""
    grad = parameter.grad
    data, grad_data = _converted_pair(parameter, fn)
    if switches.get_overwrite_module_params_on_conversion() or data.is_meta != parameter.is_meta:
        parameter = Parameter(data, parameter.requires_grad)
        if grad is not None:
            parameter.grad = grad_data.requires_grad_(grad.requires_grad)
    elif data is not parameter:
        parameter.data = data
        if grad is not None:
            grad.data = grad_data
    return parameter


def _convert_by_swap(parameter: Tensor, fn: Conversion, label: str) -> None:
    grad = parameter.grad
    data, grad_data = _converted_pair(parameter, fn)
    parameter.grad = None  # a tensor that has another holder cannot be swapped
    try:
        mytorch.utils.swap_tensors(parameter, Parameter(data, parameter.requires_grad))
    except RuntimeError as error:
        parameter.grad = grad
        raise RuntimeError(f"_apply(): Couldn't swap {label}") from error
    if grad is None:
        return
    if grad_data is not grad:
        try:
            mytorch.utils.swap_tensors(grad, grad_data.requires_grad_(grad.requires_grad))
        except RuntimeError as error:
            parameter.grad = grad_data
            raise RuntimeError(f"_apply(): Couldn't swap {label}.grad") from error
    parameter.grad = grad


def to(self: M, *args: Any, **kwargs: Any) -> M:
    """Moves and casts in place, with the arguments of `Tensor.to`. Integer tensors only move."""
    device, dtype, non_blocking, memory_format = _C._nn._parse_to(*args, **kwargs)
    if dtype is not None and dtype.is_complex:
        warnings.warn(
            "Complex modules are experimental: not every layer takes complex parameters.",
            stacklevel=2,
        )
    elif dtype is not None and not dtype.is_floating_point:
        raise TypeError(
            "nn.Module.to only accepts floating point or complex dtypes, "
            f"but got desired dtype={dtype}"
        )

    def move(tensor: Tensor) -> Tensor:
        wanted = dtype if tensor.is_floating_point() or tensor.is_complex() else None
        if memory_format is None or tensor.ndim not in (4, 5):
            return tensor.to(device, wanted, non_blocking)
        return tensor.to(device, wanted, non_blocking, memory_format=memory_format)

    return self._apply(move)


def to_empty(self: M, *, device: Any, recurse: bool = True) -> M:
    """Gives every tensor unfilled memory on `device`: the way off the meta device."""
    return self._apply(lambda tensor: mytorch.empty_like(tensor, device=device), recurse=recurse)


def cpu(self: M) -> M:
    """Moves every tensor to the CPU."""
    return self._apply(lambda tensor: tensor.cpu())


def cuda(self: M, device: Any = None) -> M:
    """Moves every tensor to a GPU."""
    return self._apply(lambda tensor: tensor.cuda(device))


def _mover(device_type: str) -> Callable[..., Any]:
    def move(self: Module, device: Any = None) -> Module:
        """Moves every tensor to a device of the type that the method is named after."""
        target = f"{device_type}:{device}" if isinstance(device, int) else device or device_type
        return self.to(target)

    return move


xpu, ipu, mtia = map(_mover, ("xpu", "ipu", "mtia"))


def share_memory(self: M) -> M:
    """Moves every tensor to memory that other processes can share."""
    return self._apply(lambda tensor: tensor.share_memory_())


def cast_all(self: M, dst_type: Any) -> M:
    """Casts every tensor, integer ones too."""
    return self._apply(lambda tensor: tensor.type(dst_type))


def floating_cast(name: str) -> Callable[[M], M]:
    """The method that calls `Tensor.<name>` on the floating-point tensors."""

    def cast(self: M) -> M:
        return self._apply(lambda t: getattr(t, name)() if t.is_floating_point() else t)

    cast.__name__, cast.__qualname__ = name, f"Module.{name}"
    cast.__doc__ = f"Casts the floating-point parameters and buffers to {name}, in place."
    return cast
