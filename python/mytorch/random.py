"""Seeding, saving and restoring the default random stream."""

from __future__ import annotations

import contextlib
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any, SupportsInt

from mytorch._C import Generator, default_generator

if TYPE_CHECKING:
    from mytorch._tensor import Tensor

__all__ = ["fork_rng", "get_rng_state", "initial_seed", "manual_seed", "seed", "set_rng_state"]


def manual_seed(seed: SupportsInt | str) -> Generator:
    """Restarts the default generator from `seed`, and returns it."""
    return default_generator.manual_seed(int(seed))


def seed() -> int:
    """Restarts the default generator from an unpredictable seed, and returns that seed."""
    return default_generator.seed()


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

    `devices` lists accelerators of `device_type` whose generators are put back too.
    """
    if not enabled or device_type == "meta":
        yield
        return
    accelerators = [] if devices is None or device_type == "cpu" else list(devices)
    if accelerators:
        raise RuntimeError(
            f"{_caller}: {_devices_kw}={accelerators} names {device_type or 'cuda'} devices, "
            "but there are none"
        )
    position = get_rng_state()
    try:
        yield
    finally:
        set_rng_state(position)
