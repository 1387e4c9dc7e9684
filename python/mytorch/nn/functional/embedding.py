"""Vectors for indices."""

from mytorch._C._nn import embedding, one_hot

__all__ = ["embedding", "one_hot"]
