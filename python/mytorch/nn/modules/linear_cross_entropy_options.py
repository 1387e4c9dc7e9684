"""The settings of a chunked `linear_cross_entropy`."""

import re
from dataclasses import dataclass

import mytorch

__all__ = ["LinearCrossEntropyOptions"]

_NARROW = (mytorch.float16, mytorch.bfloat16)


@dataclass(frozen=True)
class LinearCrossEntropyOptions:
    """How `linear_cross_entropy` cuts a batch into chunks, and how precisely it adds them up.

    allow_retain_graph: asks that backward can be repeated, which it always can
    batch_chunk_size:   the samples in a chunk
    chunking_method:    "aspect_ratio" keeps a chunk's logits about as large as the input, and
                        "aspect_ratio:N" N times smaller; None takes the batch whole
    acc_policy:         "accurate" computes everything in `acc_dtype`; "balanced" and "auto" the
                        losses and the sums over chunks; "compact" the losses alone
    acc_dtype:          by default float32 for 16-bit input, and otherwise the input's dtype
    """

    allow_retain_graph: bool = False
    batch_chunk_size: int | None = None
    chunking_method: str | None = "auto"
    acc_policy: str = "auto"
    acc_dtype: mytorch.dtype | None = None

    def __post_init__(self) -> None:
        size, method = self.batch_chunk_size, self.chunking_method
        if size is not None and (type(size) is not int or size <= 0):
            raise ValueError(f"batch_chunk_size must be positive int or None, got {size!r}")
        if method is not None and not re.fullmatch(r"auto|aspect_ratio(:[1-9]\d*)?", str(method)):
            raise ValueError(f"invalid chunking_method: {method!r}")
        if self.acc_policy not in ("accurate", "balanced", "compact", "auto"):
            raise ValueError(f"invalid acc_policy: {self.acc_policy!r}")
        if self.acc_dtype not in (None, *_NARROW, mytorch.float32, mytorch.float64):
            raise ValueError(f"acc_dtype must be a floating dtype or None, got {self.acc_dtype}")

    def _chunk_size(self, batch: int, classes: int, features: int) -> int:
        given, method = self.batch_chunk_size, self.chunking_method
        if method is None or (given and method == "auto"):
            return given or batch
        chunks = max(-(-classes // max(features, 1)), 1)
        size = 1 << (-(-batch // chunks) - 1).bit_length()
        if method == "auto":  # smaller products spend their time on reading the weight
            return max(size, 128)
        size = max(size // int(method.partition(":")[2] or 1), 1)
        if given not in (None, size):
            raise ValueError(
                f"batch_chunk_size and chunking_method {method!r} give different chunk sizes "
                f"({given} vs {size}); pass only one."
            )
        return size

    def _accumulation_dtype(self, dtype: mytorch.dtype) -> mytorch.dtype:
        wide = mytorch.float32 if dtype in _NARROW else dtype
        if self.acc_dtype not in (None, dtype, wide):
            raise RuntimeError(
                f"linear_cross_entropy: acc_dtype must be the input's dtype, or float32 with a "
                f"16-bit input, but got {self.acc_dtype} with {dtype}"
            )
        return self.acc_dtype or wide
