"""The GPUs' default random streams. Seeding them starts no driver, and needs no GPU."""

from __future__ import annotations

import os
from collections.abc import Iterable
from typing import TYPE_CHECKING, SupportsInt

import mytorch
from mytorch import _C

if TYPE_CHECKING:
    from mytorch._tensor import Tensor

__all__ = [
    "default_generators",
    "get_rng_state",
    "get_rng_state_all",
    "initial_seed",
    "manual_seed",
    "manual_seed_all",
    "seed",
    "seed_all",
    "set_rng_state",
    "set_rng_state_all",
]

Device = int | str | _C.device


class _DefaultGenerators:
    """One for each GPU."""

    def __len__(self) -> int:
        return mytorch.cuda.device_count()

    def __getitem__(self, index: int) -> _C.Generator:
        return _C._gpu_generator(range(len(self))[index])


default_generators = _DefaultGenerators()


def _generator(device: Device) -> _C.Generator:
    place = _C.device("cuda", device) if isinstance(device, int) else _C.device(device)
    if place.type != "cuda":
        raise ValueError(f"Expected a cuda device, but got: {place}")
    return _C._gpu_generator(-1 if place.index is None else place.index)


def _fresh_seed() -> int:
    return int.from_bytes(os.urandom(8), "little")


def manual_seed(seed: SupportsInt) -> None:
    """Seeds the current GPU's generator. Before CUDA has started, that of each GPU."""
    if mytorch.cuda.is_initialized():
        _generator("cuda").manual_seed(int(seed))
    else:
        manual_seed_all(seed)


def manual_seed_all(seed: SupportsInt) -> None:
    """Gives the default generator of every GPU this seed."""
    _C._seed_all_gpus(int(seed))


def seed() -> None:
    """Gives the current GPU's default generator an unpredictable seed."""
    manual_seed(_fresh_seed())


def seed_all() -> None:
    """Gives the default generators of all GPUs an unpredictable seed."""
    manual_seed_all(_fresh_seed())


def initial_seed() -> int:
    """The seed that the current GPU's default generator started from."""
    return _generator("cuda").initial_seed()


def get_rng_state(device: Device = "cuda") -> Tensor:
    """The seed and the offset, as 16 bytes."""
    return _generator(device).get_state()


def set_rng_state(new_state: Tensor, device: Device = "cuda") -> None:
    """Moves a GPU's default generator to a state from `get_rng_state`."""
    _generator(device).set_state(new_state.cpu())


def get_rng_state_all() -> list[Tensor]:
    """The state of each GPU's default generator, in the order of their indices."""
    return [get_rng_state(index) for index in range(len(default_generators))]


def set_rng_state_all(new_states: Iterable[Tensor]) -> None:
    """Restores the states from `get_rng_state_all`."""
    for index, state in enumerate(new_states):
        set_rng_state(state, index)
