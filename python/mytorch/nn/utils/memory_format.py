"""Changing the layout of convolution weights alone, which then decide that of the activations."""

from typing import TypeVar

import mytorch
from mytorch.nn.modules import Conv2d, Conv3d, ConvTranspose2d, ConvTranspose3d, Module

__all__ = ["convert_conv2d_weight_memory_format", "convert_conv3d_weight_memory_format"]

Model = TypeVar("Model", bound=Module)


def _convert(model: Model, layout: mytorch.memory_format, kinds: tuple[type, ...]) -> Model:
    for layer in model.modules():
        if isinstance(layer, kinds):
            layer.weight.data = layer.weight.detach().clone(memory_format=layout)
    return model


def convert_conv2d_weight_memory_format(
    module: Model, memory_format: mytorch.memory_format
) -> Model:
    """Converts the weight of each 2D convolution in the module, which it returns."""
    return _convert(module, memory_format, (Conv2d, ConvTranspose2d))


def convert_conv3d_weight_memory_format(
    module: Model, memory_format: mytorch.memory_format
) -> Model:
    """Converts the weight of each 3D convolution in the module, which it returns."""
    return _convert(module, memory_format, (Conv3d, ConvTranspose3d))
