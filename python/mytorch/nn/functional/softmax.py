"""Softmax and its relatives."""

from mytorch._C._nn import log_softmax, softmax, softmin

__all__ = ["log_softmax", "softmax", "softmin"]
