"""Linear maps."""

from mytorch._C._functions import bilinear
from mytorch._C._nn import linear

__all__ = ["bilinear", "linear"]
