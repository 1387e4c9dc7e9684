"""OpenMP, which runs the CPU's threads in every build."""


def is_available() -> bool:
    """True: the CPU kernels share one OpenMP pool."""
    return True
