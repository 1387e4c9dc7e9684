"""Averaging the replicas' parameters in place of their gradients."""

from . import averagers

__all__ = ["averagers"]
