"""Second derivatives of the LSTM, and masks in the Transformer."""

import math

import pytest

from framework import nn, torch
from support import close, same, wave
from test_attention_masks import attention_by_hand, future_mask


def test_float32_lstm_double_backward_matches_finite_differences():
    lstm = nn.LSTM(3, 4, num_layers=2)

    def penalty():
        x = wave(5, 2, 3, dtype=lstm.weight_hh_l0.dtype, requires_grad=True)
        (slope,) = torch.autograd.grad(lstm(x)[0].sum(), x, create_graph=True)
        return (slope * slope).sum()

    (second,) = torch.autograd.grad(penalty(), lstm.weight_hh_l0)
    direction, ends = wave(16, 4, dtype=torch.float64), []
    lstm.double()
    for shift in (1e-5, -2e-5):
        lstm.weight_hh_l0.detach().add_(direction * shift)
        ends.append(penalty().item())
    close((second * direction).sum().item(), (ends[0] - ends[1]) / 2e-5, rtol=2e-3, atol=1e-7)


def test_float64_lstm_passes_gradgradcheck():
    lstm, x = nn.LSTM(2, 2).double(), wave(3, 1, 2, dtype=torch.float64, requires_grad=True)
    assert torch.autograd.gradgradcheck(lambda x: lstm(x)[0], (x,))


def test_causal_hint_without_a_mask_is_an_error():
    x = wave(4, 2, 8)
    attention, layer = nn.MultiheadAttention(8, 2), nn.TransformerEncoderLayer(8, 2, 16)
    with pytest.raises(RuntimeError, match="attn_mask"):
        attention(x, x, x, is_causal=True)
    with pytest.raises(RuntimeError, match="attn_mask"):
        layer(x, is_causal=True)


@pytest.mark.parametrize("training", [True, False], ids=["training", "inference"])
@pytest.mark.parametrize("masks", ["attention", "padding", "both"])
def test_encoder_layer_honours_either_mask_or_both(device, masks, training):
    layer = nn.TransformerEncoderLayer(8, 2, 16, dropout=0.0, batch_first=True).to(device)
    x, ahead, padding = wave(2, 4, 8, device=device), None, None
    blocked = torch.zeros(2, 1, 4, 4, dtype=torch.bool, device=device)
    if masks != "padding":
        ahead = future_mask(4, device)
        blocked = blocked | ahead
    if masks != "attention":
        padding = torch.tensor([[0, 0, 1, 1], [0, 1, 0, 0]], device=device).bool()
        blocked = blocked | padding[:, None, None]
    with torch.set_grad_enabled(training):
        result = layer.train(training)(x, src_mask=ahead, src_key_padding_mask=padding)
        attended = layer.self_attn(x, x, x, attn_mask=ahead, key_padding_mask=padding)[0]
    close(attended, attention_by_hand(layer.self_attn, x, blocked), atol=1e-5)
    hidden = layer.norm1(x + attended)
    close(result, layer.norm2(hidden + layer.linear2(layer.linear1(hidden).relu())), atol=2e-5)


def test_causal_transformer_output_ignores_later_targets():
    model = nn.Transformer(8, 2, 1, 2, 16, dropout=0.0, batch_first=True)
    mask = nn.Transformer.generate_square_subsequent_mask(4)
    same(mask[1], [0, 0, -math.inf, -math.inf])
    source, target, changed = wave(1, 3, 8), wave(1, 4, 8, phase=1.0), wave(1, 4, 8, phase=1.0)
    changed[:, 2:] = wave(2, 8)
    a, b = (model(source, t, tgt_mask=mask, tgt_is_causal=True) for t in (target, changed))
    close(a[:, :2], b[:, :2], atol=1e-5)
    assert (a[:, 2:] - b[:, 2:]).abs().max().item() > 0.01


@pytest.mark.parametrize("autocast", [False, True])
@pytest.mark.parametrize("kind", ["LSTM", "GRU"])
def test_packed_sequences_give_the_cpus_results_on_any_device(device, kind, autocast):
    layer, tools = getattr(nn, kind)(3, 4, 2, bidirectional=True), nn.utils.rnn

    def run(where, lowered):
        x = wave(5, 3, 3, device=where, requires_grad=True)
        packed = tools.pack_padded_sequence(x, [2, 5, 3], enforce_sorted=False)
        with torch.autocast(where, enabled=lowered):
            output, _ = tools.pad_packed_sequence(layer.to(where)(packed)[0])
        if where == "cuda" and lowered:
            assert output.dtype == torch.float16
        return output.float(), *torch.autograd.grad(output.sum(), [x, *layer.parameters()])

    for expected, actual in zip(run("cpu", False), run(device, autocast), strict=True):
        close(actual.cpu(), expected, rtol=0.02 * autocast, atol=0.05 if autocast else 1e-5)
