"""Embeddings whose rows are 8-bit codes, each with a scale and a float zero point."""

from typing import Any

import mytorch
from mytorch import _C, Tensor, nn
from mytorch.ao.nn._family import check_source
from mytorch.nn import functional as F

from ._base import QuantizedModule
from ._weights import check_weight_and_bias, quantize_weight

__all__ = ["Embedding", "EmbeddingBag", "EmbeddingPackedParams"]


class EmbeddingPackedParams(QuantizedModule):
    """Holds the table, under the keys that PyTorch's state dicts use."""

    _PREFIX = ""

    def __init__(self, num_embeddings: int, embedding_dim: int, dtype: Any = _C.quint8) -> None:
        super().__init__()
        if dtype is not _C.quint8:
            raise NotImplementedError(f"a quantized embedding is quint8, not {dtype}")
        codes = mytorch.zeros(num_embeddings, embedding_dim, dtype=mytorch.uint8)
        grid = mytorch.ones(num_embeddings), mytorch.zeros(num_embeddings), 0
        self.dtype = dtype
        self._packed_weight = mytorch._make_per_channel_quantized_tensor(codes, *grid)

    def set_weight(self, weight: Tensor) -> None:
        """Replaces the weight."""
        check_weight_and_bias(weight, None, self._packed_weight.shape)
        if weight.dtype is not _C.quint8 or weight.q_per_channel_axis() != 0:
            raise RuntimeError(
                f"an embedding is quint8 with a grid for each row, not {weight.dtype}"
            )
        self._packed_weight = weight.clone()

    def _own_state(self) -> dict[str, Any]:
        return {"dtype": self.dtype, "_packed_weight": self._packed_weight}

    def _set_own_state(self, state: dict[str, Any]) -> None:
        self.set_weight(state["_packed_weight"])


class Embedding(QuantizedModule):
    """Looks rows up and gives their values in float32."""

    _FLOAT_MODULE: Any = nn.Embedding
    _SETTINGS: tuple[str, ...] = ()

    def __init__(
        self,
        num_embeddings: int,
        embedding_dim: int,
        *,
        _weight: Tensor | None = None,
        dtype: _C.dtype = _C.quint8,
    ) -> None:
        super().__init__()
        self.num_embeddings, self.embedding_dim, self.dtype = num_embeddings, embedding_dim, dtype
        self._packed_params = EmbeddingPackedParams(num_embeddings, embedding_dim, dtype)
        if _weight is not None:
            self.set_weight(_weight)

    def weight(self) -> Any:
        """The quantized weight."""
        return self._packed_params._packed_weight

    def set_weight(self, w: Tensor) -> None:
        """Replaces the weight."""
        self._packed_params.set_weight(w)

    def _rows(self, indices: Tensor) -> Tensor:
        table, flat = self.weight(), indices.flatten()
        scale, zero_point = (vector.index_select(0, flat) for vector in table._grid[1:3])
        grid = table._grid._replace(scale=scale, zero_point=zero_point)
        return grid.decode(table._codes.index_select(0, flat))

    def forward(self, indices: Tensor) -> Tensor:
        return self._rows(indices).view(*indices.shape, self.embedding_dim)

    def extra_repr(self) -> str:
        sizes = f"num_embeddings={self.num_embeddings}, embedding_dim={self.embedding_dim}"
        return f"{sizes}, dtype={self.dtype}, qscheme={self.weight().qscheme()}"

    def __repr__(self) -> str:
        return f"{self._get_name()}({self.extra_repr()})"

    @classmethod
    def from_float(cls, mod: Any, use_precomputed_fake_quant: bool = False) -> Any:
        """The replacement of a float layer."""
        check_source(cls, mod, cls._FLOAT_MODULE)
        default = mytorch.ao.quantization.float_qparams_weight_only_qconfig
        observer = (getattr(mod, "qconfig", None) or default).weight()
        if observer.qscheme is not _C.per_channel_affine_float_qparams:
            raise AssertionError(
                "Embedding quantization is only supported with float_qparams_weight_only_qconfig: "
                "set the layer's qconfig to that, or to None"
            )
        weight = mod.weight.detach()
        if mod.max_norm is not None:
            weight = weight.renorm(mod.norm_type, 0, mod.max_norm)
        settings = {name: getattr(mod, name) for name in cls._SETTINGS}
        new = cls(*weight.shape, _weight=quantize_weight(weight, observer), **settings)
        return new.train(mod.training)


class EmbeddingBag(Embedding):
    """Looks rows up and reduces each bag of them, in float32."""

    _FLOAT_MODULE = nn.EmbeddingBag
    _SETTINGS = ("mode", "include_last_offset", "padding_idx")

    def __init__(
        self,
        num_embeddings: int,
        embedding_dim: int,
        *,
        mode: str = "sum",
        include_last_offset: bool = False,
        padding_idx: int | None = None,
        **options: Any,
    ) -> None:
        super().__init__(num_embeddings, embedding_dim, **options)
        self.mode, self.include_last_offset = mode, include_last_offset
        self.padding_idx = padding_idx

    def forward(
        self,
        indices: Tensor,
        offsets: Tensor | None = None,
        per_sample_weights: Tensor | None = None,
    ) -> Tensor:
        used, places = indices.unique(return_inverse=True)
        skipped = [] if self.padding_idx is None else (used == self.padding_idx).nonzero().tolist()
        return F.embedding_bag(
            places.to(indices.dtype),
            self._rows(used),
            offsets,
            mode=self.mode,
            per_sample_weights=per_sample_weights,
            include_last_offset=self.include_last_offset,
            padding_idx=skipped[0][0] if skipped else None,
        )
