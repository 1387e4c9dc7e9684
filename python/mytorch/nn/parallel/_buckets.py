"""Gradients packed into vectors, so that one collective reduces many of them."""

from collections.abc import Sequence
from typing import Any

import mytorch
from mytorch import Tensor
from mytorch.distributed._grad_bucket import Slot, views_of


def assign(parameters: list[Any], order: Sequence[int], caps: Sequence[int]) -> list[list[int]]:
    """Splits the parameters' numbers into buckets, which fill one after another in this order.

    A bucket has one dtype and device, and closes on reaching its cap. The last cap repeats.
    """
    closed: list[list[int]] = []
    filling: dict[Any, tuple[list[int], int]] = {}
    for number in order:
        parameter = parameters[number]
        kind = parameter.grad_dtype, parameter.device
        members, size = filling.pop(kind, ([], 0))
        members.append(number)
        size += parameter.nbytes
        if size >= caps[min(len(closed), len(caps) - 1)]:
            closed.append(members)
        else:
            filling[kind] = members, size
    closed += (members for members, _ in filling.values())
    turn = {number: at for at, number in enumerate(order)}
    return sorted(closed, key=lambda members: turn[members[-1]])


class Bucket:
    """A vector with a slot for each parameter's gradient, which lies as the parameter does."""

    def __init__(self, numbers: list[int], parameters: list[Any], holds_grads: bool) -> None:
        """With `holds_grads`, the slots become the parameters' `.grad`."""
        self.numbers, self.holds_grads = numbers, holds_grads
        self.parameters = [parameters[number] for number in numbers]
        self.slots: list[Slot] = []
        size = 0
        for parameter in self.parameters:
            strides = mytorch.empty_like(parameter, device="meta").stride()
            self.slots.append((parameter.shape, strides, size))
            size += parameter.numel()
        first = self.parameters[0]
        with mytorch.inference_mode(False):
            self.buffer = mytorch.empty(size, dtype=first.grad_dtype, device=first.device)
            self.views = [view.detach() for view in views_of(self.buffer, self.slots)]
        self.missing = 0  # gradients that the running step has yet to deliver
        self.streams: set[Any] = set()  # on which they were made
        self.reduction: Any = None  # the Work or Future in flight

    def gather(self, scale: float) -> None:
        """Fills the slots with the scaled gradients, and with zeros where there is none."""
        self._catch_up_with_streams()
        dtype, device = self.buffer.dtype, self.buffer.device
        for parameter, view in zip(self.parameters, self.views):
            grad = parameter.grad
            if grad is None:
                view.zero_()
                continue
            if grad.dtype is not dtype or grad.device != device:
                raise RuntimeError(
                    f"a parameter was {dtype} on {device} when DistributedDataParallel wrapped "
                    f"it, but its gradient is {grad.dtype} on {grad.device}: convert the module "
                    "before wrapping it"
                )
            if scale != 1:
                mytorch.mul(grad, scale, out=view)
            elif grad is not view:
                view.copy_(grad)
            if self.holds_grads:
                parameter.grad = view

    def _catch_up_with_streams(self) -> None:
        while self.streams:
            stream, current = self.streams.pop(), mytorch.cuda.current_stream(self.buffer.device)
            if stream != current:
                current.wait_stream(stream)

    def take_result(self, result: Any) -> None:
        """Puts what a communication hook made of the vector in its place."""
        if isinstance(result, (list, tuple)) and len(result) == 1:
            (result,) = result
        if not isinstance(result, Tensor) or result.numel() != self.buffer.numel():
            found = list(result.shape) if isinstance(result, Tensor) else type(result).__name__
            raise RuntimeError(
                "the future of a communication hook must hold a tensor of the bucket's "
                f"{self.buffer.numel()} elements, but it holds {found}"
            )
        if result is not self.buffer:
            self.buffer.copy_(result.reshape(-1))

    def scatter(self, used: Sequence[int] | None) -> None:
        """Makes the slots the gradients, except of the parameters whose entry in `used` is 0."""
        for number, parameter, view in zip(self.numbers, self.parameters, self.views):
            if used is not None and not used[number]:
                continue
            if self.holds_grads:
                parameter.grad = view
            elif (grad := parameter.grad) is None:
                parameter.grad = view.clone()
            else:
                grad.copy_(view)
