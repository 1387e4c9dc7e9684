"""NNPACK, for programs that probe for it. mytorch has no such back end."""


def is_available() -> bool:
    """False: mytorch does not use NNPACK."""
    return False
