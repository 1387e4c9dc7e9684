"""An optimizer whose state is divided between the ranks: stage 1 of ZeRO."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import mytorch
from mytorch import Tensor, _not_yet
from mytorch import distributed as dist
from mytorch.distributed.algorithms.join import Join, Joinable, JoinHook
from mytorch.distributed.distributed_c10d import _get_default_group
from mytorch.distributed.utils import _broadcast_tensors
from mytorch.optim import Optimizer
from mytorch.optim.optimizer import ParamsT, StateDict
from mytorch.utils._pytree import tree_map_only

__all__ = ["ZeroRedundancyOptimizer"]

Group = dict[str, Any]


def _copy_options(sources: list[Group], targets: list[Group]) -> None:
    for source, target in zip(sources, targets):
        target.update({k: v for k, v in source.items() if k not in ("params", "param_names")})


class _KeepStepping(JoinHook):
    def __init__(self, optimizer: ZeroRedundancyOptimizer) -> None:
        self.optimizer = optimizer

    def main_hook(self) -> None:
        self.optimizer.step()


class ZeroRedundancyOptimizer(Optimizer, Joinable):
    """Each rank updates its share of the parameters with `optimizer_class`, and sends it to all.

    The gradients must be the same on all ranks, as DistributedDataParallel leaves them. With
    `parameters_as_bucket_view`, each share moves into one vector, which is sent without a copy.
    """

    def __init__(
        self,
        params: ParamsT,
        optimizer_class: Callable[..., Optimizer],
        process_group: Any = None,
        parameters_as_bucket_view: bool = False,
        overlap_with_ddp: bool = False,
        **defaults: Any,
    ) -> None:
        if overlap_with_ddp:
            raise NotImplementedError(
                _not_yet.message("ZeroRedundancyOptimizer's overlap_with_ddp")
            )
        self.process_group = _get_default_group() if process_group is None else process_group
        self.rank = dist.get_rank(self.process_group)
        if self.rank < 0:
            raise ValueError(f"rank {dist.get_rank()} is not a member of the given process_group")
        self.world_size, self.global_rank = dist.get_world_size(self.process_group), dist.get_rank()
        self.parameters_as_bucket_view = parameters_as_bucket_view
        self._shares: list[list[Tensor]] = [[] for _ in range(self.world_size)]
        self._vectors: list[list[Tensor]] = []
        self._consolidated: dict[int, Any] | None = None
        self.initialized = False
        Optimizer.__init__(self, params, dict(defaults))
        Joinable.__init__(self)
        self.optim = optimizer_class([self._divide(g) for g in self.param_groups], **defaults)
        self.defaults = self.optim.defaults | self.defaults
        self.initialized = True
        self._adopt_groups()

    def _divide(self, group: Group) -> Group:
        """Gives each parameter, the largest first, to the rank with least. Returns our part."""
        loads = [sum(param.numel() for param in share) for share in self._shares]
        for param in sorted(group["params"], key=Tensor.numel, reverse=True):
            owner = loads.index(min(loads))
            self._shares[owner].append(param)
            loads[owner] += param.numel()
        ours = set(self._shares[self.rank])
        part = {"params": [param for param in group["params"] if param in ours]}
        _copy_options([group], [part])
        return part

    def _adopt_groups(self) -> None:
        _copy_options(self.optim.param_groups, self.param_groups)
        if self.parameters_as_bucket_view:
            self._vectors = [self._pack(share) for share in self._shares]

    @staticmethod
    def _pack(params: list[Tensor]) -> list[Tensor]:
        """Moves the parameters into a vector for each dtype and device, keeping their strides."""
        vectors = []
        for kind in dict.fromkeys((param.dtype, param.device) for param in params):
            members = [param for param in params if (param.dtype, param.device) == kind]
            sizes = [param.numel() for param in members]
            vectors.append(members[0].new_empty(sum(sizes)))
            for param, piece in zip(members, vectors[-1].split(sizes)):
                strides = mytorch.empty_like(param, device="meta").stride()
                param.data = piece.as_strided(param.shape, strides).copy_(param.detach())
        return vectors

    def add_param_group(self, param_group: Group) -> None:
        """Every rank must add the same group."""
        super().add_param_group(param_group)
        if self.initialized:
            self.optim.add_param_group(self._divide(self.param_groups[-1]))
            self._adopt_groups()

    def step(self, closure: Callable[[], Any] | None = None, **kwargs: Any) -> Any:
        """Every rank must call it. `kwargs` go to the inner optimizer's step."""
        Join.notify_join_context(self)
        _copy_options(self.param_groups, self.optim.param_groups)
        loss = self.optim.step(**kwargs) if closure is None else self.optim.step(closure, **kwargs)
        _copy_options(self.optim.param_groups, self.param_groups)
        _broadcast_tensors(enumerate(self._shares_to_send()), self.process_group)
        return loss

    def _shares_to_send(self) -> list[list[Tensor]]:
        if not self.parameters_as_bucket_view:
            return self._shares
        for rank, share in enumerate(self._shares):
            homes = {vector.untyped_storage().data_ptr() for vector in self._vectors[rank]}
            if any(param.untyped_storage().data_ptr() not in homes for param in share):
                self._vectors[rank] = self._pack(share)  # someone assigned `.data`
        return self._vectors

    def _all_params(self) -> list[Tensor]:
        return [param for group in self.param_groups for param in group["params"]]

    def consolidate_state_dict(self, to: int = 0) -> None:
        """Collects the state, on the CPU, for `state_dict` on rank `to`. All ranks call it."""
        ours = {
            number: tree_map_only(Tensor, lambda x: x.to("cpu", copy=True), self.optim.state[param])
            for number, param in enumerate(self._all_params())
            if param in self.optim.state
        }
        parts: Any = [None] * self.world_size if self.rank == to else None
        dist.gather_object(ours, parts, group=self.process_group, group_dst=to)
        self._consolidated = parts and dict(sorted(kv for part in parts for kv in part.items()))

    def state_dict(self) -> StateDict:
        """What `optimizer_class` would give for all parameters, as of the last consolidation."""
        if self._consolidated is None:
            raise RuntimeError(
                "Optimizer state has not been consolidated on this rank. First call "
                f"consolidate_state_dict(to={self.rank}) on all ranks."
            )
        params = self._all_params()
        self.state.update({params[number]: state for number, state in self._consolidated.items()})
        try:
            return super().state_dict()
        finally:
            self.state.clear()

    def load_state_dict(self, state_dict: StateDict) -> None:
        """Takes this rank's part of a whole state, which any number of ranks may have written."""
        state_dict = self._through(self._optimizer_load_state_dict_pre_hooks, dict(state_dict))
        groups = state_dict["param_groups"]
        found, wanted = ([len(g["params"]) for g in each] for each in (groups, self.param_groups))
        if found != wanted:
            raise ValueError(
                f"loaded state dict has parameter groups of the sizes {found}, which doesn't match "
                f"the optimizer's {wanted}"
            )
        keys = dict(zip(self._all_params(), (key for group in groups for key in group["params"])))
        parts = [{"params": [keys[p] for p in own["params"]]} for own in self.optim.param_groups]
        _copy_options(groups, parts)
        ours = {keys[param] for param in self._shares[self.rank]}
        state = {key: value for key, value in state_dict["state"].items() if key in ours}
        self.optim.load_state_dict({"state": state, "param_groups": parts})
        _copy_options(self.optim.param_groups, self.param_groups)
        for hook in self._optimizer_load_state_dict_post_hooks.values():
            hook(self)

    def __getstate__(self) -> dict[str, Any]:
        raise TypeError(
            "cannot pickle a ZeroRedundancyOptimizer, whose state is on several ranks: call "
            "consolidate_state_dict() and save state_dict()"
        )

    def join_hook(self, **kwargs: Any) -> JoinHook:
        """What a rank does for this object once it has run out of data."""
        return _KeepStepping(self)

    @property
    def join_device(self) -> mytorch.device:
        """Where `Join` keeps its count of ranks."""
        return self._all_params()[0].device

    @property
    def join_process_group(self) -> Any:
        """The ranks that take part in `Join`."""
        return self.process_group
