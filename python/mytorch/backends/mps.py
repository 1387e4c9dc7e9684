"""Apple GPUs, for programs that probe for them. mytorch has no such back end."""


def is_available() -> bool:
    return False


def is_built() -> bool:
    return False
