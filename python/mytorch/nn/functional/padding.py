"""Changing the size of images and sequences."""

from mytorch._C._functions import pixel_shuffle, pixel_unshuffle
from mytorch._C._nn import pad

__all__ = ["pad", "pixel_shuffle", "pixel_unshuffle"]
