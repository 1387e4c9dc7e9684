"""Gradients through RPC calls.

A tensor that arrives in a call is a leaf where it arrives. Each worker differentiates its own part,
and sends the gradients of such leaves back. Gradients that reach one graph in several messages
each make a pass over it, which adds up to the same, so graphs are freed only at the very end.
"""

from collections.abc import Sequence
from typing import Any

import mytorch
from mytorch import _C, Tensor
from mytorch.futures import Future, collect_all, wait_all

from .rpc._agent import current, forward
from .rpc._gradients import Context, entered, leaves, nodes_behind, thread
from .rpc._owned import Key
from .rpc.api import is_available
from .rpc.functions import async_execution

__all__ = ["backward", "context", "get_gradients", "is_available"]


class context:
    """Inside it, calls record the tensors that require grad. It yields its id."""

    def __enter__(self) -> int:
        self._agent = current()
        if thread.context is not None:
            raise RuntimeError("Already have an autograd context id for this thread.")
        rank, serial = self._agent.new_key()
        self._id = rank << 48 | serial
        thread.context = self._agent.contexts[self._id] = Context(self._id)
        return self._id

    def __exit__(self, *exception: object) -> None:
        thread.context = None
        self._agent.release_context(self._id)


def _find(context_id: int) -> Context:
    if (found := current().contexts.get(context_id)) is None:
        raise RuntimeError(f"Could not find autograd context with id: {context_id}")
    return found


def _propagate(
    record: Context, run: Key, roots: list[Tensor], seeds: Sequence[Tensor | None]
) -> Future[set[int]]:
    """A future of the workers that these gradients have reached. `run` names the backward."""
    agent, inputs = current(), leaves(roots)
    gradients = mytorch.autograd.grad(roots, inputs, seeds, retain_graph=True, allow_unused=True)
    returning: dict[Key, dict[int, Tensor]] = {}
    with record.lock:
        record.passed.setdefault(run, []).extend(roots)
        for leaf, gradient in zip(inputs, gradients, strict=True):
            if gradient is None:
                continue
            if origin := record.received.get(id(leaf)):
                returning.setdefault(origin.message, {})[origin.position] = gradient.cpu()
            elif leaf in record.gradients:
                record.gradients[leaf] = record.gradients[leaf] + gradient
            else:
                record.gradients[leaf] = gradient.clone()  # it may be a view, or another's too
    with entered(None):
        calls = [
            agent.call(message[0], _resume, (record.id, run, message, parts), None, agent.timeout)
            for message, parts in returning.items()
        ]
    finished: Future[Any] = Future()

    def finish(done: Future[Any]) -> None:
        if done._error:
            forward(done, finished)
        else:
            finished.set_result({agent.rank}.union(*(call.value() for call in calls)))

    collect_all(calls).add_done_callback(finish)
    return finished


@async_execution
def _resume(context_id: int, run: Key, message: Key, gradients: dict[int, Tensor]) -> Future[Any]:
    record = _find(context_id)
    roots = [record.sent[message][position] for position in gradients]
    seeds = [each.to(root.device) for each, root in zip(gradients.values(), roots, strict=True)]
    return _propagate(record, run, roots, seeds)


def _conclude(context_id: int, run: Key, retain_graph: bool) -> None:
    """Runs on each worker once no gradient is on its way any more."""
    record = _find(context_id)
    roots = record.passed.pop(run)
    for node in () if retain_graph else nodes_behind(roots):
        _C._release_saved(node)
    with record.lock:
        for reducer in record.reducers:
            reducer.average(record.gradients)


def backward(context_id: int, roots: Sequence[Tensor], retain_graph: bool = False) -> None:
    """Adds the gradients of scalars to the context, on every worker, and not to `.grad`."""
    record = _find(context_id)
    if isinstance(roots, Tensor) or not all(isinstance(root, Tensor) for root in roots):
        raise TypeError("roots must be a list of tensors")
    if not roots:
        raise RuntimeError("No tensors provided for gradient computation.")
    for root in roots:
        if not root.requires_grad:
            raise RuntimeError("requires_grad not set on root")
        if root.numel() != 1:
            raise RuntimeError(f"A root of shape {tuple(root.shape)} is not a scalar")
    agent = current()
    ending = context_id, (run := agent.new_key()), retain_graph
    others = _propagate(record, run, list(roots), [None] * len(roots)).wait() - {agent.rank}
    with entered(None):
        calls = [agent.call(rank, _conclude, ending, None, agent.timeout) for rank in others]
    _conclude(*ending)
    wait_all(calls)


def get_gradients(context_id: int) -> dict[Tensor, Tensor]:
    """The gradients of this worker's leaves in that context."""
    record = _find(context_id)
    with record.lock:
        return dict(record.gradients)
