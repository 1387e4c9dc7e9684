"""The choice of how `scaled_dot_product_attention` is computed."""

import contextlib
from collections.abc import Iterator, Sequence
from typing import Any

from mytorch import _not_yet
from mytorch.backends.cuda import SDPBackend, sdp_kernel

__all__ = ["SDPBackend", "sdpa_kernel"]
__path__: list[str] = []  # a package, so that the placeholder `flex_attention` can be imported


def __getattr__(name: str) -> Any:
    return _not_yet.find(__name__, name)


@contextlib.contextmanager
def sdpa_kernel(
    backends: Sequence[SDPBackend] | SDPBackend, set_priority: bool = False
) -> Iterator[None]:
    """Allows only these back ends within a block, in the whole process.

    MATH composes attention from other operators. EFFICIENT_ATTENTION is mytorch's own kernel, which
    works on a block of queries at a time. FLASH_ATTENTION and CUDNN_ATTENTION both add cuDNN to it.
    What a back end cannot do goes to a plainer one, where PyTorch would raise.

    With `set_priority`, the first back end is the one to start from.
    """
    allowed = [backends] if isinstance(backends, SDPBackend) else backends
    if not isinstance(allowed, list | tuple) or not all(isinstance(b, SDPBackend) for b in allowed):
        raise AssertionError(f"backends must be an SDPBackend or a list of them, not {backends!r}")
    if set_priority:
        allowed = [backend for backend in allowed if 0 <= backend.value <= 3][:1]
    with sdp_kernel(
        enable_flash=SDPBackend.FLASH_ATTENTION in allowed,
        enable_math=SDPBackend.MATH in allowed,
        enable_mem_efficient=SDPBackend.EFFICIENT_ATTENTION in allowed,
        enable_cudnn=SDPBackend.CUDNN_ATTENTION in allowed,
    ):
        yield
