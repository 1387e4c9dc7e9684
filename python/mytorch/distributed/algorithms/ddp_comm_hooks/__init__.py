"""Hooks for `DistributedDataParallel.register_comm_hook`."""

import enum
from typing import Any

from mytorch import _not_yet

from . import debugging_hooks, default_hooks, powerSGD_hook

__all__ = ["DDPCommHookType", "register_ddp_comm_hook"]


class DDPCommHookType(enum.Enum):
    """Each is a hook, and for PowerSGD the rank of its approximation."""

    ALLREDUCE = default_hooks.allreduce_hook, None
    FP16_COMPRESS = default_hooks.fp16_compress_hook, None
    BF16_COMPRESS = default_hooks.bf16_compress_hook, None
    POWER_SGD = powerSGD_hook.powerSGD_hook, 1
    POWER_SGD_RANK2 = powerSGD_hook.powerSGD_hook, 2
    BATCHED_POWER_SGD = powerSGD_hook.batched_powerSGD_hook, 1
    BATCHED_POWER_SGD_RANK2 = powerSGD_hook.batched_powerSGD_hook, 2
    NOOP = debugging_hooks.noop_hook, None


def register_ddp_comm_hook(comm_hook_type: DDPCommHookType, model: Any, state: Any = None) -> None:
    """Registers one of the hooks with its usual options. `state` is the process group."""
    hook, rank = comm_hook_type.value
    model.register_comm_hook(
        state if rank is None else powerSGD_hook.PowerSGDState(state, rank), hook
    )


def __getattr__(name: str) -> Any:
    return _not_yet.find(__name__, name)
