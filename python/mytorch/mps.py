"""Apple GPUs, for programs that probe for them. mytorch has no such back end."""


def is_available() -> bool:
    """False: mytorch has no back end for Apple's GPUs."""
    return False


def device_count() -> int:
    """0: mytorch has no back end for Apple's GPUs."""
    return 0


def manual_seed(seed: int) -> None:
    """Seeds the device's generator. Without a device there is none to seed."""
