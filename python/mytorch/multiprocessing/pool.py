"""Python's pool, whose pickler shares tensors once this package is imported."""

from multiprocessing.pool import Pool

__all__ = ["Pool"]
