"""Python's queues, whose pickler shares tensors once this package is imported."""

from multiprocessing.queues import Queue, SimpleQueue

__all__ = ["Queue", "SimpleQueue"]
