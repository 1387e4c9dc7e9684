"""Intel's MKL, for programs that probe for it. mytorch uses oneDNN and OpenBLAS."""


def is_available() -> bool:
    """False: mytorch does not use MKL."""
    return False
