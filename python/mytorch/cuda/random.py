"""The GPUs' random number generators."""

__all__ = ["manual_seed", "manual_seed_all"]


def manual_seed(seed: int) -> None:
    """Seeds the current GPU's generator. Without a GPU there is none to seed."""


def manual_seed_all(seed: int) -> None:
    """Seeds every GPU's generator. Without a GPU there is none to seed."""
