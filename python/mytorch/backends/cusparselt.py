"""cuSPARSELt, for programs that probe for it. mytorch has no such back end."""


def is_available() -> bool:
    return False


def version() -> int | None:
    return None
