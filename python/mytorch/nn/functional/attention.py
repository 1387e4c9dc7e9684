"""Attention."""

from mytorch._C._nn import scaled_dot_product_attention

__all__ = ["scaled_dot_product_attention"]
