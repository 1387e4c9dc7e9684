"""NNPACK, for programs that probe for it. mytorch has no such back end."""


def is_available() -> bool:
    return False
