"""The CPU back end."""

from mytorch import _C


def get_cpu_capability() -> str:
    """The instruction set that the loops use: DEFAULT, AVX2 or AVX512."""
    return _C._get_cpu_capability()
