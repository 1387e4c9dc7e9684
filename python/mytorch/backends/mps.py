"""Apple GPUs, for programs that probe for them. mytorch has no such back end."""


def is_available() -> bool:
    """False: mytorch has no back end for Apple's GPUs."""
    return False


def is_built() -> bool:
    """False: mytorch has no back end for Apple's GPUs."""
    return False


def is_macos_or_newer(major: int, minor: int) -> bool:
    """False: mytorch has no back end for Apple's GPUs."""
    return False


def is_macos13_or_newer(minor: int = 0) -> bool:
    """False: mytorch has no back end for Apple's GPUs."""
    return False
