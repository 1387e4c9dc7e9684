"""cuSPARSELt, for programs that probe for it. mytorch has no such back end."""


def is_available() -> bool:
    """False: mytorch does not use cuSPARSELt."""
    return False


def version() -> int | None:
    """None: mytorch does not use cuSPARSELt."""
    return None
