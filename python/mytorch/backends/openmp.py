"""OpenMP, which runs the CPU's threads in every build."""


def is_available() -> bool:
    return True
