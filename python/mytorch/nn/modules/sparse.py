"""Tables of learned vectors."""

from typing import Any

import mytorch
from mytorch import Tensor
from mytorch.nn import functional as F
from mytorch.nn import init
from mytorch.nn.parameter import Parameter

from .module import Module

__all__ = ["Embedding", "EmbeddingBag"]

_SCALING = {"max_norm": None, "norm_type": 2, "scale_grad_by_freq": False}


def _add_table(
    layer: Any,
    shape: tuple[int, int],
    padding: int | None,
    given: Tensor | None,
    frozen: bool,
    **factory: Any,
) -> None:
    count = shape[0]
    if padding and padding not in range(-count, count):
        raise AssertionError(
            f"Padding_idx must be within num_embeddings, but got {padding} for {count}"
        )
    if given is not None and given.shape != shape:
        raise AssertionError(f"the weight has shape {tuple(given.shape)}, not {shape}")
    layer.num_embeddings, layer.embedding_dim = shape
    layer.padding_idx = padding and padding % count
    layer.weight = Parameter(
        mytorch.empty(shape, **factory) if given is None else given, not frozen
    )
    if given is None:
        layer.reset_parameters()


def _reset_table(layer: Module) -> None:
    init.normal_(layer.weight)
    if layer.padding_idx is not None:
        layer.weight.detach()[layer.padding_idx] = 0


def _table_shape(embeddings: Tensor) -> tuple[int, int]:
    if embeddings.ndim != 2:
        raise AssertionError(f"embeddings must be 2-D, not of shape {tuple(embeddings.shape)}")
    return embeddings.size(0), embeddings.size(1)


def _describe(layer: Module, defaults: dict[str, Any]) -> str:
    """The table's shape, and the options that differ from their defaults."""
    changed = (
        f", {name}={getattr(layer, name)!r}"
        for name, default in defaults.items()
        if getattr(layer, name) != default
    )
    return f"{layer.num_embeddings}, {layer.embedding_dim}{''.join(changed)}"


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
        super().__init__()
        self.max_norm, self.norm_type = max_norm, norm_type
        self.scale_grad_by_freq, self.sparse = scale_grad_by_freq, sparse
        shape = (num_embeddings, embedding_dim)
        _add_table(self, shape, padding_idx, _weight, _freeze, device=device, dtype=dtype)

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
        count, width = _table_shape(embeddings)
        options = (padding_idx, max_norm, norm_type, scale_grad_by_freq, sparse)
        return cls(count, width, *options, _weight=embeddings, _freeze=freeze)

    def reset_parameters(self) -> None:
        """Draws the table from a standard normal, and zeroes the padding row."""
        _reset_table(self)

    def forward(self, input: Tensor) -> Tensor:
        options = (self.max_norm, self.norm_type, self.scale_grad_by_freq, self.sparse)
        return F.embedding(input, self.weight, self.padding_idx, *options)

    def extra_repr(self) -> str:
        return _describe(self, {"padding_idx": None, **_SCALING, "sparse": False})


class EmbeddingBag(Module):
    """The sum, mean or max of each bag of learned vectors. F.embedding_bag explains the options."""

    def __init__(
        self,
        num_embeddings: int,
        embedding_dim: int,
        max_norm: float | None = None,
        norm_type: float = 2.0,
        scale_grad_by_freq: bool = False,
        mode: str = "mean",
        sparse: bool = False,
        _weight: Tensor | None = None,
        include_last_offset: bool = False,
        padding_idx: int | None = None,
        device: Any = None,
        dtype: Any = None,
    ) -> None:
        super().__init__()
        self.max_norm, self.norm_type = max_norm, norm_type
        self.scale_grad_by_freq, self.sparse = scale_grad_by_freq, sparse
        self.mode, self.include_last_offset = mode, include_last_offset
        shape = (num_embeddings, embedding_dim)
        _add_table(self, shape, padding_idx, _weight, False, device=device, dtype=dtype)

    @classmethod
    def from_pretrained(
        cls,
        embeddings: Tensor,
        freeze: bool = True,
        max_norm: float | None = None,
        norm_type: float = 2.0,
        scale_grad_by_freq: bool = False,
        mode: str = "mean",
        sparse: bool = False,
        include_last_offset: bool = False,
        padding_idx: int | None = None,
    ) -> "EmbeddingBag":
        """A layer that shares the memory of `embeddings`, and by default does not train it."""
        count, width = _table_shape(embeddings)
        options = (max_norm, norm_type, scale_grad_by_freq, mode, sparse)
        layer = cls(count, width, *options, embeddings, include_last_offset, padding_idx)
        layer.requires_grad_(not freeze)
        return layer

    def reset_parameters(self) -> None:
        """Draws the table from a standard normal, and zeroes the padding row."""
        _reset_table(self)

    def forward(
        self, input: Tensor, offsets: Tensor | None = None, per_sample_weights: Tensor | None = None
    ) -> Tensor:
        options = (self.max_norm, self.norm_type, self.scale_grad_by_freq, self.mode, self.sparse)
        bags = (per_sample_weights, self.include_last_offset, self.padding_idx)
        return F.embedding_bag(input, self.weight, offsets, *options, *bags)

    def extra_repr(self) -> str:
        return _describe(self, {**_SCALING, "mode": None, "padding_idx": None})
