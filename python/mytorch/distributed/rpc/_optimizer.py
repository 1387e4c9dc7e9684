"""An optimizer for parameters that live on several workers."""

import threading
from collections.abc import Iterable
from typing import Any

from mytorch.futures import wait_all

from .. import autograd
from ._gradients import entered
from ._references import RRef
from .api import rpc_async

# Trainers may share parameters, whose `.grad` each step borrows.
_stepping = threading.Lock()


def _make(kind: Any, references: list[RRef[Any]], args: Any, kwargs: Any) -> RRef[Any]:
    return RRef(kind([each.local_value() for each in references], *args, **kwargs))


def _step(reference: RRef[Any], context_id: int) -> None:
    optimizer, gradients = reference.local_value(), autograd.get_gradients(context_id)
    parameters = [each for group in optimizer.param_groups for each in group["params"]]
    with _stepping:
        before = [each.grad for each in parameters]
        try:
            for each in parameters:
                each.grad = gradients.get(each)
            optimizer.step()
        finally:
            for each, grad in zip(parameters, before, strict=True):
                each.grad = grad


class DistributedOptimizer:
    """Runs an `optimizer_class(parameters, *args, **kwargs)` on each owner of the parameters."""

    def __init__(
        self, optimizer_class: Any, params_rref: Iterable[RRef[Any]], *args: Any, **kwargs: Any
    ) -> None:
        by_owner: dict[str, list[RRef[Any]]] = {}
        for each in params_rref:
            if not isinstance(each, RRef):
                raise TypeError(f"params_rref must hold RRefs, not {type(each).__name__}")
            by_owner.setdefault(each.owner_name(), []).append(each)
        self.remote_optimizers = wait_all(
            rpc_async(owner, _make, (optimizer_class, references, args, kwargs))
            for owner, references in by_owner.items()
        )

    def step(self, context_id: int) -> None:
        """Applies the gradients of a `distributed.autograd` context, on every owner."""
        with entered(autograd._find(context_id)):
            calls = [
                rpc_async(each.owner(), _step, (each, context_id))
                for each in self.remote_optimizers
            ]
        wait_all(calls)
