"""Dynamically quantized layers that end in a ReLU."""

from mytorch.ao.nn.quantized import dynamic

__all__ = ["LinearReLU"]


class LinearReLU(dynamic.Linear):
    """A dynamically quantized linear layer and a ReLU."""

    _relu = True
