"""The multi-head attention layer."""

from typing import Any

import mytorch
from mytorch import Tensor
from mytorch.nn import functional as F
from mytorch.nn import init
from mytorch.nn.modules.linear import NonDynamicallyQuantizableLinear
from mytorch.nn.modules.module import Module
from mytorch.nn.parameter import Parameter

_SEPARATE_WEIGHTS = ("q_proj_weight", "k_proj_weight", "v_proj_weight")


class MultiheadAttention(Module):
    """Attention in `num_heads` learned subspaces. Returns the output and the attention weights.

    Inputs are `(length, batch, features)`, or `(batch, length, features)` with `batch_first`, or
    have no batch. True in a mask forbids a position, and a floating mask is added to the scores.
    `is_causal` promises that `attn_mask` is the causal mask. `need_weights=False` is faster.
    """

    __module__ = "mytorch.nn.modules.activation"  # where checkpoints look for it
    __constants__ = ["batch_first"]
    in_proj_weight: Any
    in_proj_bias: Any

    def __init__(
        self,
        embed_dim: int,
        num_heads: int,
        dropout: float = 0.0,
        bias: bool = True,
        add_bias_kv: bool = False,
        add_zero_attn: bool = False,
        kdim: int | None = None,
        vdim: int | None = None,
        batch_first: bool = False,
        device: Any = None,
        dtype: mytorch.dtype | None = None,
    ) -> None:
        if min(embed_dim, num_heads) <= 0:
            raise ValueError(f"{embed_dim=} and {num_heads=} must be greater than 0")
        if embed_dim % num_heads:
            raise AssertionError(
                f"embed_dim must be divisible by num_heads, but {embed_dim=} and {num_heads=}"
            )
        super().__init__()
        widths = [embed_dim if width is None else width for width in (embed_dim, kdim, vdim)]
        self.embed_dim, self.kdim, self.vdim = widths
        self.num_heads, self.head_dim = num_heads, embed_dim // num_heads
        self.dropout, self.batch_first, self.add_zero_attn = dropout, batch_first, add_zero_attn
        self._qkv_same_embed_dim = stacked = len(set(widths)) == 1

        def blank(wanted: bool, *shape: int) -> Parameter | None:
            return Parameter(mytorch.empty(shape, device=device, dtype=dtype)) if wanted else None

        self.register_parameter("in_proj_weight", blank(stacked, 3 * embed_dim, embed_dim))
        for name, width in zip(_SEPARATE_WEIGHTS, widths, strict=True):
            self.register_parameter(name, blank(not stacked, embed_dim, width))
        self.register_parameter("in_proj_bias", blank(bias, 3 * embed_dim))
        self.out_proj = NonDynamicallyQuantizableLinear(embed_dim, embed_dim, bias, device, dtype)
        self.bias_k, self.bias_v = (blank(add_bias_kv, 1, 1, embed_dim) for _ in "kv")
        self._reset_parameters()

    def _reset_parameters(self) -> None:
        weights = [getattr(self, name) for name in ("in_proj_weight", *_SEPARATE_WEIGHTS)]
        for fill, tensors in (
            (init.xavier_uniform_, weights),
            (init.zeros_, [self.in_proj_bias, self.out_proj.bias]),
            (init.xavier_normal_, [self.bias_k, self.bias_v]),
        ):
            for tensor in tensors:
                if tensor is not None:
                    fill(tensor)

    def forward(
        self,
        query: Tensor,
        key: Tensor,
        value: Tensor,
        key_padding_mask: Tensor | None = None,
        need_weights: bool = True,
        attn_mask: Tensor | None = None,
        average_attn_weights: bool = True,
        is_causal: bool = False,
    ) -> tuple[Tensor, Tensor | None]:
        swapped = self.batch_first and query.ndim == 3
        if swapped:  # inputs that are one tensor stay one, and share a projection
            views = {id(part): part.transpose(0, 1) for part in (query, key, value)}
            query, key, value = views[id(query)], views[id(key)], views[id(value)]
        output, weights = F.multi_head_attention_forward(
            *(query, key, value),
            *(self.embed_dim, self.num_heads),
            *(self.in_proj_weight, self.in_proj_bias),
            *(self.bias_k, self.bias_v),
            add_zero_attn=self.add_zero_attn,
            dropout_p=self.dropout,
            out_proj_weight=self.out_proj.weight,
            out_proj_bias=self.out_proj.bias,
            training=self.training,
            attn_mask=attn_mask,
            is_causal=is_causal,
            key_padding_mask=key_padding_mask,
            need_weights=need_weights,
            average_attn_weights=average_attn_weights,
            use_separate_proj_weight=not self._qkv_same_embed_dim,
            **{name: getattr(self, name) for name in _SEPARATE_WEIGHTS},
        )
        return output.transpose(0, 1) if swapped else output, weights
