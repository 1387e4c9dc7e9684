"""Vectors for indices."""

from mytorch._C._nn import embedding, embedding_bag, one_hot

__all__ = ["embedding", "embedding_bag", "one_hot"]
