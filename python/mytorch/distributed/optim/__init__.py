"""Optimizers that span ranks."""

from typing import Any

from mytorch import _not_yet

from .zero_redundancy_optimizer import ZeroRedundancyOptimizer

__all__ = ["ZeroRedundancyOptimizer"]


def __getattr__(name: str) -> Any:
    if name == "DistributedOptimizer":  # it would bring in all of RPC
        from ..rpc._optimizer import DistributedOptimizer

        return DistributedOptimizer
    return _not_yet.find(__name__, name)
