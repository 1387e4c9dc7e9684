"""Layers between images and the columns of their patches."""

from collections.abc import Sequence
from typing import Any

from mytorch import Tensor
from mytorch.nn import functional as F
from mytorch.nn.modules.module import Module

__all__ = ["Fold", "Unfold"]

Sizes = int | Sequence[int]


class _Patches(Module):
    def __init__(
        self, kernel_size: Sizes, dilation: Sizes = 1, padding: Sizes = 0, stride: Sizes = 1
    ) -> None:
        super().__init__()
        self.kernel_size, self.dilation = kernel_size, dilation
        self.padding, self.stride = padding, stride

    def _window(self) -> dict[str, Any]:
        names = ("kernel_size", "dilation", "padding", "stride")
        return {name: getattr(self, name) for name in names}

    def extra_repr(self) -> str:
        return ", ".join(f"{name}={value}" for name, value in self._window().items())


class Unfold(_Patches):
    """Makes a column of each window of an image."""

    def forward(self, input: Tensor) -> Tensor:
        return F.unfold(input, **self._window())


class Fold(_Patches):
    """Adds such columns up into an image of `output_size`."""

    def __init__(
        self,
        output_size: Sizes,
        kernel_size: Sizes,
        dilation: Sizes = 1,
        padding: Sizes = 0,
        stride: Sizes = 1,
    ) -> None:
        super().__init__(kernel_size, dilation, padding, stride)
        self.output_size = output_size

    def forward(self, input: Tensor) -> Tensor:
        return F.fold(input, self.output_size, **self._window())

    def extra_repr(self) -> str:
        return f"output_size={self.output_size}, {super().extra_repr()}"
