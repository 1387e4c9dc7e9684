"""NCCL's version. Its collectives are in `mytorch.distributed`."""

from mytorch._C import _cuda

__all__ = ["version"]


def version() -> tuple[int, int, int]:
    """The major, minor and patch numbers of the library that loads."""
    code = _cuda.nccl_version()
    return code // 10000, code // 100 % 100, code % 100
