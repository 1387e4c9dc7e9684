"""Vectors for indices."""

from mytorch._C._nn import embedding

__all__ = ["embedding"]
