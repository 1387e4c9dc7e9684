"""Seeding, saving and restoring the default random stream."""

from __future__ import annotations

import contextlib
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any, SupportsInt

import mytorch
from mytorch._C import Generator, _seed_all_gpus, default_generator

if TYPE_CHECKING:
    from mytorch._tensor import Tensor

__all__ = ["fork_rng", "get_rng_state", "initial_seed", "manual_seed", "seed", "set_rng_state"]


def manual_seed(seed: SupportsInt | str) -> Generator:
    """Restarts each device's default generator from `seed`, and returns the CPU's."""
    _seed_all_gpus(int(seed))
    return default_generator.manual_seed(int(seed))


def seed() -> int:
    """Restarts the default generators from an unpredictable seed, and returns that seed."""
    return manual_seed(default_generator.seed()).initial_seed()


def initial_seed() -> int:
    """The seed that the default generator started from."""
    return default_generator.initial_seed()


def get_rng_state() -> Tensor:
    """The default generator's position, as bytes that PyTorch can also read."""
    return default_generator.get_state()


def set_rng_state(new_state: Tensor) -> None:
    """Moves the default generator to a position from `get_rng_state`."""
    default_generator.set_state(new_state)


@contextlib.contextmanager
def fork_rng(
    devices: Iterable[Any] | None = None,
    enabled: bool = True,
    _caller: str = "fork_rng",
    _devices_kw: str = "devices",
    device_type: str | None = None,
) -> Iterator[None]:
    """Puts the default generator back where it was when the block ends.

    `devices` lists accelerators of `device_type` whose generators are put back too: by default
    every GPU.
    """
    if not enabled or device_type == "meta":
        yield
        return
    kind = device_type or "cuda"
    count = mytorch.cuda.device_count() if kind == "cuda" else 0
    accelerators = [] if kind == "cpu" else list(range(count) if devices is None else devices)
    if accelerators and not count:
        raise RuntimeError(
            f"{_caller}: {_devices_kw}={accelerators} names {kind} devices, but there are none"
        )
    position = get_rng_state()
    others = [mytorch.cuda.get_rng_state(device) for device in accelerators]
    try:
        yield
    finally:
        set_rng_state(position)
        for device, state in zip(accelerators, others):
            mytorch.cuda.set_rng_state(state, device)
