"""DistributedDataParallel inside `Join`: a rank that has no data left shadows the others' steps."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import mytorch
from mytorch import distributed as dist
from mytorch.distributed.algorithms.join import JoinHook

if TYPE_CHECKING:
    from .distributed import DistributedDataParallel


class UnevenSteps(JoinHook):
    def __init__(self, model: DistributedDataParallel, divide_by_initial_world_size: bool) -> None:
        self.model, self.divide_by_initial_world_size = model, divide_by_initial_world_size
        self._own_grads: list[Any] | None = None

    def _roll_call(self, present: bool, *wishes: bool) -> tuple[list[int], list[int]]:
        """The ranks that are present, and how many of all have each wish."""
        group = self.model.process_group
        world, rank = dist.get_world_size(group), dist.get_rank(group)
        answers = [*(present and other == rank for other in range(world)), *wishes]
        votes = mytorch.tensor(answers, dtype=mytorch.int32, device=self.model.device)
        dist.all_reduce(votes, group=group)
        counts = votes.tolist()
        return [other for other in range(world) if counts[other]], counts[world:]

    def announce_step(self, syncs_buffers: bool, syncs_grads: bool) -> int:
        """Tells the joined ranks which collectives follow. Returns the source of the buffers."""
        active, _ = self._roll_call(True, syncs_buffers, syncs_grads)
        if not self.divide_by_initial_world_size:
            self.model.reducer.divisor = len(active)
        return active[-1]

    def main_hook(self) -> None:
        active, (syncs_buffers, syncs_grads) = self._roll_call(False, False, False)
        if syncs_buffers:
            self.model._sync_module_buffers(active[-1])
        self.model.require_forward_param_sync = bool(syncs_grads)
        if not syncs_grads:
            return
        # The averages become this rank's gradients, for a sharded optimizer, until the end.
        reducer = self.model.reducer
        if self._own_grads is None:
            grads = (parameter.grad for parameter in reducer.parameters)
            self._own_grads = [
                g if g is None or not reducer.holds_grads else g.clone() for g in grads
            ]
        reducer.shadow_step()

    def post_hook(self, is_last_joiner: bool) -> None:
        for parameter, grad in zip(self.model.reducer.parameters, self._own_grads or ()):
            parameter.grad = grad
        self._own_grads = None
        last, _ = self._roll_call(is_last_joiner)
        self.model._sync_states(last[-1], self.model.forward_sync_buffers)
