"""Attention with causal and padding masks."""

import math

import pytest

from framework import F, nn, torch
from support import close, flat, same, wave


def future_mask(length, device="cpu"):
    return torch.ones(length, length, dtype=torch.bool, device=device).triu(1)


def attention_by_hand(module, x, blocked):
    batch, length, width = x.shape
    projected = F.linear(x, module.in_proj_weight, module.in_proj_bias)
    q, k, v = projected.reshape(batch, length, 3, module.num_heads, -1).permute(2, 0, 3, 1, 4)
    scores = q @ k.transpose(-1, -2) / math.sqrt(q.shape[-1])
    mixed = scores.masked_fill(blocked, -math.inf).softmax(-1) @ v
    return module.out_proj(mixed.transpose(1, 2).reshape(batch, length, width))


@pytest.mark.parametrize("need_weights", [True, False])
def test_causal_hint_with_a_mask_hides_the_future(device, need_weights):
    module = nn.MultiheadAttention(8, 2, batch_first=True).to(device)
    x, mask = wave(2, 4, 8, device=device), future_mask(4, device)
    result, weights = module(x, x, x, attn_mask=mask, is_causal=True, need_weights=need_weights)
    close(result, attention_by_hand(module, x, mask), atol=1e-5)
    if need_weights:
        same(weights.triu(1), torch.zeros(2, 4, 4))
    else:
        assert weights is None


def test_scaled_dot_product_attention_builds_its_own_causal_mask(device):
    zeros = torch.zeros(1, 1, 3, 1, device=device)
    values = torch.tensor([2.0, 4.0, 9.0], device=device).reshape(1, 1, 3, 1)
    close(flat(F.scaled_dot_product_attention(zeros, zeros, values, is_causal=True)), [2, 3, 5])
