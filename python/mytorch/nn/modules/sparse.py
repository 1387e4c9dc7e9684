"""Tables of learned vectors."""

from typing import Any

import mytorch
from mytorch import Tensor
from mytorch.nn import functional as F
from mytorch.nn import init
from mytorch.nn.parameter import Parameter

from .module import Module

__all__ = ["Embedding"]

_OPTION_DEFAULTS = {
    "padding_idx": None,
    "max_norm": None,
    "norm_type": 2,
    "scale_grad_by_freq": False,
    "sparse": False,
}


class Embedding(Module):
    """Looks up a learned vector for each index. F.embedding explains the options."""

    def __init__(
        self,
        num_embeddings: int,
        embedding_dim: int,
        padding_idx: int | None = None,
        max_norm: float | None = None,
        norm_type: float = 2.0,
        scale_grad_by_freq: bool = False,
        sparse: bool = False,
        _weight: Tensor | None = None,
        _freeze: bool = False,
        device: Any = None,
        dtype: Any = None,
    ) -> None:
        shape = (num_embeddings, embedding_dim)
        if padding_idx:
            if padding_idx not in range(-num_embeddings, num_embeddings):
                raise AssertionError(
                    "Padding_idx must be within num_embeddings, "
                    f"but got {padding_idx} for {num_embeddings}"
                )
            padding_idx %= num_embeddings
        if _weight is not None and _weight.shape != shape:
            raise AssertionError(f"the weight has shape {tuple(_weight.shape)}, not {shape}")

        super().__init__()
        self.num_embeddings, self.embedding_dim = shape
        self.padding_idx, self.max_norm, self.norm_type = padding_idx, max_norm, norm_type
        self.scale_grad_by_freq, self.sparse = scale_grad_by_freq, sparse
        table = mytorch.empty(shape, device=device, dtype=dtype) if _weight is None else _weight
        self.weight = Parameter(table, not _freeze)
        if _weight is None:
            self.reset_parameters()

    @classmethod
    def from_pretrained(
        cls,
        embeddings: Tensor,
        freeze: bool = True,
        padding_idx: int | None = None,
        max_norm: float | None = None,
        norm_type: float = 2.0,
        scale_grad_by_freq: bool = False,
        sparse: bool = False,
    ) -> "Embedding":
        """A layer that shares the memory of `embeddings`, and by default does not train it."""
        if embeddings.ndim != 2:
            raise AssertionError(f"embeddings must be 2-D, not of shape {tuple(embeddings.shape)}")
        count, width = embeddings.shape
        options = (padding_idx, max_norm, norm_type, scale_grad_by_freq, sparse)
        return cls(count, width, *options, _weight=embeddings, _freeze=freeze)

    def reset_parameters(self) -> None:
        init.normal_(self.weight)
        if self.padding_idx is not None:
            self.weight.detach()[self.padding_idx] = 0

    def forward(self, input: Tensor) -> Tensor:
        options = (self.max_norm, self.norm_type, self.scale_grad_by_freq, self.sparse)
        return F.embedding(input, self.weight, self.padding_idx, *options)

    def extra_repr(self) -> str:
        changed = (
            f", {name}={getattr(self, name)}"
            for name, default in _OPTION_DEFAULTS.items()
            if getattr(self, name) != default
        )
        return f"{self.num_embeddings}, {self.embedding_dim}{''.join(changed)}"
