"""Quantized tensors: integer codes, with the scale and zero point that give them their values."""

from .creation import *
from .creation import __all__ as __all__
from .tensor import Grid as Grid
from .tensor import QuantizedTensor as QuantizedTensor
