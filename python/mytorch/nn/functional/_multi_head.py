"""Multi-head attention: the projections, masks and extra keys around plain attention."""

import mytorch
from mytorch import Tensor

from ._overriding import overridable
from .attention import scaled_dot_product_attention
from .dropout import dropout
from .linear import linear
from .padding import pad

__all__ = ["multi_head_attention_forward"]


@overridable
def multi_head_attention_forward(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    embed_dim_to_check: int,
    num_heads: int,
    in_proj_weight: Tensor | None,
    in_proj_bias: Tensor | None,
    bias_k: Tensor | None,
    bias_v: Tensor | None,
    add_zero_attn: bool,
    dropout_p: float,
    out_proj_weight: Tensor,
    out_proj_bias: Tensor | None,
    training: bool = True,
    key_padding_mask: Tensor | None = None,
    need_weights: bool = True,
    attn_mask: Tensor | None = None,
    use_separate_proj_weight: bool = False,
    q_proj_weight: Tensor | None = None,
    k_proj_weight: Tensor | None = None,
    v_proj_weight: Tensor | None = None,
    static_k: Tensor | None = None,
    static_v: Tensor | None = None,
    average_attn_weights: bool = True,
    is_causal: bool = False,
) -> tuple[Tensor, Tensor | None]:
    """The computation of `nn.MultiheadAttention`, on `(length, [batch,] features)` inputs."""
    _check_inputs(query, key, value, embed_dim_to_check, num_heads)
    if is_causal and attn_mask is None:
        raise RuntimeError("Need attn_mask if specifying the is_causal hint.")
    separate = (q_proj_weight, k_proj_weight, v_proj_weight)
    projections = separate if use_separate_proj_weight else (in_proj_weight,)
    q, k, v = (
        _split_heads(part, num_heads)
        for part in _project((query, key, value), projections, in_proj_bias)
    )
    batch, _, length, depth = q.shape
    _require((bias_k is None) == (bias_v is None), "give both of bias_k and bias_v, or neither")
    k, v = _replace(k, static_k, bias_k, "key"), _replace(v, static_v, bias_v, "value")
    sources = k.size(2)
    mask = _merge_masks(attn_mask, key_padding_mask, query, (batch, num_heads, length, sources))
    k, v = _append_rows(k, bias_k, add_zero_attn), _append_rows(v, bias_v, add_zero_attn)
    if mask is not None and k.size(2) > sources:
        mask = pad(mask, (0, k.size(2) - sources))

    rate, weights = dropout_p if training else 0.0, None
    if need_weights:
        scores = (q * depth**-0.5) @ k.mT
        scores = scores if mask is None else scores + mask.to(scores.dtype)
        weights = dropout(scores.softmax(-1), rate)
        mixed = weights @ v
        weights = weights.mean(1) if average_attn_weights else weights
        weights = weights if query.ndim == 3 else weights[0]
    elif is_causal and key_padding_mask is None:
        mixed = scaled_dot_product_attention(q, k, v, None, rate, True)
    else:
        mixed = scaled_dot_product_attention(q, k, v, mask, rate)
    return linear(
        mixed.permute(2, 0, 1, 3).reshape(query.shape).contiguous(), out_proj_weight, out_proj_bias
    ), weights


def _require(condition: bool, message: str) -> None:
    if not condition:
        raise AssertionError(f"multi-head attention: {message}")  # the type that PyTorch raises


def _check_inputs(query: Tensor, key: Tensor, value: Tensor, width: int, heads: int) -> None:
    if query.ndim not in (2, 3) or key.ndim != query.ndim:
        problem = "all must be unbatched 2D or batched 3D"
    elif key.shape[:-1] != value.shape[:-1] or key.shape[1:-1] != query.shape[1:-1]:
        problem = "all must have one batch size, and key and value one length"
    elif query.size(-1) != width:
        problem = f"was expecting embedding dimension of {width}"
    elif heads <= 0 or width % heads:
        problem = f"embed_dim {width} is not divisible by num_heads {heads}"
    else:
        return
    shapes = ", ".join(str(list(part.shape)) for part in (query, key, value))
    _require(False, f"query, key and value have the shapes {shapes}: {problem}")


def _project(
    inputs: tuple[Tensor, Tensor, Tensor], weights: tuple[Tensor | None, ...], bias: Tensor | None
) -> tuple[Tensor, ...]:
    """`weights` has a matrix per input, or one with the three stacked."""
    matrices = tuple(weight for weight in weights if weight is not None)
    _require(len(matrices) == len(weights), "a projection weight is None")
    if len(matrices) == 1:
        if inputs[0] is inputs[1] is inputs[2]:
            return linear(inputs[0], matrices[0], bias).chunk(3, -1)
        matrices = matrices[0].chunk(3)
    biases = (None,) * 3 if bias is None else bias.chunk(3)
    return tuple(map(linear, inputs, matrices, biases))


def _split_heads(rows: Tensor, heads: int) -> Tensor:
    """`(length, [batch,] features)` as `(batch, heads, length, depth)`."""
    batched = rows if rows.ndim == 3 else rows.unsqueeze(1)
    return batched.unflatten(2, (heads, rows.size(-1) // heads)).permute(1, 2, 0, 3)


def _replace(projected: Tensor, static: Tensor | None, bias: Tensor | None, name: str) -> Tensor:
    if static is None:
        return projected
    batch, heads, _, depth = projected.shape
    _require(bias is None, f"bias cannot be added to static {name}")
    _require(
        static.ndim == 3 and static.shape[::2] == (batch * heads, depth),
        f"the static {name} must be [{batch * heads}, length, {depth}], not {list(static.shape)}",
    )
    return static.unflatten(0, (batch, heads))


def _append_rows(rows: Tensor, learned: Tensor | None, zero: bool) -> Tensor:
    if learned is not None:
        batch, heads, _, depth = rows.shape
        rows = mytorch.cat([rows, learned.reshape(heads, 1, depth).expand(batch, -1, -1, -1)], 2)
    return pad(rows, (0, 0, 0, 1)) if zero else rows


def _additive(mask: Tensor, name: str, dtype: mytorch.dtype) -> Tensor:
    if mask.dtype == mytorch.bool:
        return mytorch.zeros_like(mask, dtype=dtype).masked_fill_(mask, -mytorch.inf)
    _require(mask.is_floating_point(), f"{name} must be bool or floating, not {mask.dtype}")
    return mask


def _merge_masks(
    pairs: Tensor | None, padding: Tensor | None, query: Tensor, shape: tuple[int, int, int, int]
) -> Tensor | None:
    """What to add to scores of this shape."""
    batch, heads, length, sources = shape
    if pairs is not None:
        pairs = _additive(pairs, "attn_mask", query.dtype)
        if pairs.shape == (batch * heads, length, sources):
            pairs = pairs.reshape(shape)
        elif pairs.shape != (length, sources):
            raise RuntimeError(
                f"The shape of the {pairs.ndim}D attn_mask is {pairs.shape}, but should be "
                f"{(length, sources)} or {(batch * heads, length, sources)}."
            )
    if padding is None:
        return pairs
    expected = (*query.shape[1:-1], sources)
    _require(padding.shape == expected, f"key_padding_mask must be {expected}, not {padding.shape}")
    padding = _additive(padding, "key_padding_mask", query.dtype).reshape(batch, 1, 1, sources)
    return padding if pairs is None else pairs + padding
