"""Normalization of each channel."""

from mytorch._C._nn import batch_norm, instance_norm

__all__ = ["batch_norm", "instance_norm"]
