"""The Transformer and its parts.

Shapes and masks are those of `MultiheadAttention`. An `is_causal` argument promises that the mask
beside it is the causal mask; where it may be None, the mask is compared with that.
"""

import copy
from collections.abc import Callable
from typing import Any

import mytorch
from mytorch import Tensor
from mytorch.nn import functional as F
from mytorch.nn import init
from mytorch.nn.modules.activation import GELU, MultiheadAttention, ReLU
from mytorch.nn.modules.container import ModuleList
from mytorch.nn.modules.dropout import Dropout
from mytorch.nn.modules.linear import Linear
from mytorch.nn.modules.module import Module
from mytorch.nn.modules.normalization import LayerNorm

__all__ = [
    "Transformer",
    "TransformerDecoder",
    "TransformerDecoderLayer",
    "TransformerEncoder",
    "TransformerEncoderLayer",
]

Activation = str | Callable[[Tensor], Tensor]


def _get_activation_fn(activation: str) -> Callable[[Tensor], Tensor]:
    if activation not in ("relu", "gelu"):
        raise RuntimeError(f"activation should be relu/gelu, not {activation}")
    return getattr(F, activation)


def _build_layer(
    layer: Module,
    attentions: tuple[str, ...],
    sizes: tuple[int, int, int],
    dropout: float,
    activation: Activation,
    eps: float,
    batch_first: bool,
    **shared: Any,
) -> None:
    """Gives an encoder or decoder layer its parts, in the order of their random draws."""
    if isinstance(activation, str):
        activation = _get_activation_fn(activation)
    width, heads, inner = sizes
    blocks = range(1, len(attentions) + 2)
    parts = {
        **{
            name: MultiheadAttention(width, heads, dropout, batch_first=batch_first, **shared)
            for name in attentions
        },
        "linear1": Linear(width, inner, **shared),
        "dropout": Dropout(dropout),
        "linear2": Linear(inner, width, **shared),
        **{f"norm{block}": LayerNorm(width, eps, **shared) for block in blocks},
        **{f"dropout{block}": Dropout(dropout) for block in blocks},
        "activation": activation,
    }
    for name, part in parts.items():
        setattr(layer, name, part)


def _residual(layer: Any, norm: Any, block: Callable[..., Tensor], x: Tensor, *args: Any) -> Tensor:
    return x + block(norm(x), *args) if layer.norm_first else norm(x + block(x, *args))


def _attend(
    attention: Any, x: Tensor, memory: Tensor, pairs: Any, padding: Any, causal: bool
) -> Tensor:
    masks = {"attn_mask": pairs, "key_padding_mask": padding, "is_causal": causal}
    return attention(x, memory, memory, need_weights=False, **masks)[0]


def _feed_forward(layer: Any, x: Tensor) -> Tensor:
    inner = layer.activation(layer.linear1(x))
    return layer.linear2(layer.dropout(inner))


def _get_clones(layer: Module, count: int) -> ModuleList:
    return ModuleList(copy.deepcopy(layer) for _ in range(count))


def _is_causal(mask: Tensor | None, hint: bool | None) -> bool:
    if hint is not None or mask is None:
        return bool(hint)
    if mask.ndim != 2 or mask.size(0) != mask.size(1) or mask.requires_grad or mask.is_meta:
        return False
    if mask.is_cuda and mytorch.cuda.is_current_stream_capturing():
        return False
    hidden = -mytorch.inf if mask.is_floating_point() else True
    return mask.equal(mytorch.full_like(mask, hidden).triu(1))


class TransformerEncoderLayer(Module):
    """Self-attention and a feed-forward network, each with a residual connection and a norm."""

    __constants__ = ["norm_first"]

    def __init__(
        self,
        d_model: int,
        nhead: int,
        dim_feedforward: int = 2048,
        dropout: float = 0.1,
        activation: Activation = F.relu,
        layer_norm_eps: float = 1e-5,
        batch_first: bool = False,
        norm_first: bool = False,
        bias: bool = True,
        device: Any = None,
        dtype: mytorch.dtype | None = None,
    ) -> None:
        super().__init__()
        settings = (d_model, nhead, dim_feedforward), dropout, activation, layer_norm_eps
        shared = {"bias": bias, "device": device, "dtype": dtype}
        _build_layer(self, ("self_attn",), *settings, batch_first, **shared)
        self.norm_first = norm_first
        is_relu = self.activation is F.relu or isinstance(self.activation, ReLU)
        is_gelu = self.activation is F.gelu or isinstance(self.activation, GELU)
        self.activation_relu_or_gelu = is_relu + 2 * is_gelu

    def forward(
        self,
        src: Tensor,
        src_mask: Tensor | None = None,
        src_key_padding_mask: Tensor | None = None,
        is_causal: bool = False,
    ) -> Tensor:
        masks = src_mask, src_key_padding_mask, is_causal
        attended = _residual(self, self.norm1, self._sa_block, src, *masks)
        return _residual(self, self.norm2, self._ff_block, attended)

    # Subclasses written for PyTorch call and override the blocks by these names.
    def _sa_block(
        self, x: Tensor, attn_mask: Any, key_padding_mask: Any, is_causal: bool = False
    ) -> Tensor:
        return self.dropout1(_attend(self.self_attn, x, x, attn_mask, key_padding_mask, is_causal))

    def _ff_block(self, x: Tensor) -> Tensor:
        return self.dropout2(_feed_forward(self, x))


class TransformerDecoderLayer(Module):
    """An encoder layer that also attends to `memory`, the encoder's output."""

    __constants__ = ["norm_first"]

    def __init__(
        self,
        d_model: int,
        nhead: int,
        dim_feedforward: int = 2048,
        dropout: float = 0.1,
        activation: Activation = F.relu,
        layer_norm_eps: float = 1e-5,
        batch_first: bool = False,
        norm_first: bool = False,
        bias: bool = True,
        device: Any = None,
        dtype: mytorch.dtype | None = None,
    ) -> None:
        super().__init__()
        settings = (d_model, nhead, dim_feedforward), dropout, activation, layer_norm_eps
        shared = {"bias": bias, "device": device, "dtype": dtype}
        _build_layer(self, ("self_attn", "multihead_attn"), *settings, batch_first, **shared)
        self.norm_first = norm_first

    def forward(
        self,
        tgt: Tensor,
        memory: Tensor,
        tgt_mask: Tensor | None = None,
        memory_mask: Tensor | None = None,
        tgt_key_padding_mask: Tensor | None = None,
        memory_key_padding_mask: Tensor | None = None,
        tgt_is_causal: bool = False,
        memory_is_causal: bool = False,
    ) -> Tensor:
        own = tgt_mask, tgt_key_padding_mask, tgt_is_causal
        crossed = memory, memory_mask, memory_key_padding_mask, memory_is_causal
        attended = _residual(self, self.norm1, self._sa_block, tgt, *own)
        informed = _residual(self, self.norm2, self._mha_block, attended, *crossed)
        return _residual(self, self.norm3, self._ff_block, informed)

    _sa_block: Any = TransformerEncoderLayer._sa_block

    def _mha_block(
        self, x: Tensor, mem: Tensor, attn_mask: Any, key_padding_mask: Any, is_causal: bool = False
    ) -> Tensor:
        masks = attn_mask, key_padding_mask, is_causal
        return self.dropout2(_attend(self.multihead_attn, x, mem, *masks))

    def _ff_block(self, x: Tensor) -> Tensor:
        return self.dropout3(_feed_forward(self, x))


def _suits_nesting(layer: Module) -> bool:
    """Whether PyTorch would run such layers on nested tensors."""
    if not isinstance(layer, TransformerEncoderLayer) or layer.norm_first:
        return False
    attention = layer.self_attn
    return bool(
        attention.batch_first
        and attention._qkv_same_embed_dim
        and attention.in_proj_bias is not None
        and attention.num_heads % 2 == 0
        and layer.activation_relu_or_gelu
        and layer.norm1.eps == layer.norm2.eps
    )


class TransformerEncoder(Module):
    """Copies of `encoder_layer` in a row, and then `norm`.

    In inference with only a padding mask, `enable_nested_tensor` zeroes the padded positions before
    `norm`, in the cases in which PyTorch does. The padding must come last in every sequence;
    `mask_check=False` takes that on trust.
    """

    __constants__ = ["norm"]

    def __init__(
        self,
        encoder_layer: Module,
        num_layers: int,
        norm: Module | None = None,
        enable_nested_tensor: bool = True,
        mask_check: bool = True,
    ) -> None:
        super().__init__()
        self.layers = _get_clones(encoder_layer, num_layers)
        self.num_layers, self.norm, self.mask_check = num_layers, norm, mask_check
        self.enable_nested_tensor = enable_nested_tensor
        self.use_nested_tensor = enable_nested_tensor and _suits_nesting(encoder_layer)

    def forward(
        self,
        src: Tensor,
        mask: Tensor | None = None,
        src_key_padding_mask: Tensor | None = None,
        is_causal: bool | None = None,
    ) -> Tensor:
        padding, dropped = src_key_padding_mask, None
        if mask is None and padding is not None and self._drops_padding(src, padding):
            padding, dropped = self._trailing_padding(padding)
        causal = _is_causal(mask, is_causal)
        for layer in self.layers:
            src = layer(src, src_mask=mask, src_key_padding_mask=padding, is_causal=causal)
        if dropped is not None:
            src = src.masked_fill(dropped.unsqueeze(-1), 0)
        return src if self.norm is None else self.norm(src)

    def _drops_padding(self, src: Tensor, padding: Tensor) -> bool:
        if not self.use_nested_tensor or self.layers[0].training or src.ndim != 3:
            return False
        if padding.shape != src.shape[:2] or src.is_meta or mytorch.is_autocast_enabled("cuda"):
            return False
        inputs = (src, *self.layers[0].parameters())
        return not (mytorch.is_grad_enabled() and any(t.requires_grad for t in inputs))

    def _trailing_padding(self, padding: Tensor) -> tuple[Tensor, Tensor]:
        """The mask to attend with, and the positions to zero. No device is waited for."""
        marked = padding.bool()
        positions = mytorch.arange(marked.size(1), device=marked.device)
        trailing = positions >= marked.logical_not().sum(1, keepdim=True)
        if not self.mask_check:
            return trailing, trailing
        dropped = trailing & (trailing == marked).all()
        if padding.is_floating_point():
            padding = padding.masked_fill(dropped, -mytorch.inf)
        return padding, dropped


class TransformerDecoder(Module):
    """Copies of `decoder_layer` in a row, and then `norm`."""

    __constants__ = ["norm"]

    def __init__(self, decoder_layer: Module, num_layers: int, norm: Module | None = None) -> None:
        super().__init__()
        self.layers = _get_clones(decoder_layer, num_layers)
        self.num_layers, self.norm = num_layers, norm

    def forward(
        self,
        tgt: Tensor,
        memory: Tensor,
        tgt_mask: Tensor | None = None,
        memory_mask: Tensor | None = None,
        tgt_key_padding_mask: Tensor | None = None,
        memory_key_padding_mask: Tensor | None = None,
        tgt_is_causal: bool | None = None,
        memory_is_causal: bool = False,
    ) -> Tensor:
        masks = {
            **_masks_for(
                "tgt", tgt_mask, tgt_key_padding_mask, _is_causal(tgt_mask, tgt_is_causal)
            ),
            **_masks_for("memory", memory_mask, memory_key_padding_mask, memory_is_causal),
        }
        for layer in self.layers:
            tgt = layer(tgt, memory, **masks)
        return tgt if self.norm is None else self.norm(tgt)


def _masks_for(side: str, pairs: Any, padding: Any, causal: bool | None) -> dict[str, Any]:
    """As keywords, since a user's decoder or layer may order its parameters otherwise."""
    return {f"{side}_mask": pairs, f"{side}_key_padding_mask": padding, f"{side}_is_causal": causal}


class Transformer(Module):
    """The encoder and decoder of "Attention Is All You Need", without embeddings."""

    def __init__(
        self,
        d_model: int = 512,
        nhead: int = 8,
        num_encoder_layers: int = 6,
        num_decoder_layers: int = 6,
        dim_feedforward: int = 2048,
        dropout: float = 0.1,
        activation: Activation = F.relu,
        custom_encoder: Any = None,
        custom_decoder: Any = None,
        layer_norm_eps: float = 1e-5,
        batch_first: bool = False,
        norm_first: bool = False,
        bias: bool = True,
        device: Any = None,
        dtype: mytorch.dtype | None = None,
    ) -> None:
        super().__init__()
        self.d_model, self.nhead, self.batch_first = d_model, nhead, batch_first

        def half(custom: Any, stack: type, layer: type, depth: int) -> Any:
            if custom is not None:
                return custom
            shared: dict[str, Any] = {"bias": bias, "device": device, "dtype": dtype}
            settings = dropout, activation, layer_norm_eps, batch_first, norm_first
            first = layer(d_model, nhead, dim_feedforward, *settings, **shared)
            return stack(first, depth, LayerNorm(d_model, layer_norm_eps, **shared))

        self.encoder = half(
            custom_encoder, TransformerEncoder, TransformerEncoderLayer, num_encoder_layers
        )
        self.decoder = half(
            custom_decoder, TransformerDecoder, TransformerDecoderLayer, num_decoder_layers
        )
        self._reset_parameters()

    def _reset_parameters(self) -> None:
        for matrix in (parameter for parameter in self.parameters() if parameter.ndim > 1):
            init.xavier_uniform_(matrix)

    def forward(
        self,
        src: Tensor,
        tgt: Tensor,
        src_mask: Tensor | None = None,
        tgt_mask: Tensor | None = None,
        memory_mask: Tensor | None = None,
        src_key_padding_mask: Tensor | None = None,
        tgt_key_padding_mask: Tensor | None = None,
        memory_key_padding_mask: Tensor | None = None,
        src_is_causal: bool | None = None,
        tgt_is_causal: bool | None = None,
        memory_is_causal: bool = False,
    ) -> Tensor:
        batch_dim, problem = 0 if self.batch_first else 1, None
        if src.ndim == 3 and src.size(batch_dim) != tgt.size(batch_dim):
            problem = "the batch number of src and tgt must be equal"
        elif not src.size(-1) == tgt.size(-1) == self.d_model:
            problem = f"the feature number of src and tgt must be equal to d_model ({self.d_model})"
        if problem:
            raise RuntimeError(f"{problem}, but they are {list(src.shape)} and {list(tgt.shape)}")
        source = {"mask": src_mask, "src_key_padding_mask": src_key_padding_mask}
        return self.decoder(
            tgt,
            self.encoder(src, is_causal=src_is_causal, **source),
            **_masks_for("tgt", tgt_mask, tgt_key_padding_mask, tgt_is_causal),
            **_masks_for("memory", memory_mask, memory_key_padding_mask, memory_is_causal),
        )

    @staticmethod
    def generate_square_subsequent_mask(
        sz: int, device: Any = None, dtype: mytorch.dtype | None = None
    ) -> Tensor:
        """The causal mask: -inf above the diagonal, and 0 elsewhere."""
        return mytorch.full((sz, sz), -mytorch.inf, dtype=dtype, device=device).triu(1)
