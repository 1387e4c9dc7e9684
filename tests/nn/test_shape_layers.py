"""Embedding, padding and reshaping layers."""

import pytest
import torch

import mytorch
from mytorch import nn

PADS = [
    (f"{kind}Pad{n}d", (widths, 2.5) if kind == "Constant" else (widths,), (2,) + (4,) * n)
    for kind in ("Reflection", "Replication", "Circular", "Constant", "Zero")
    for n in (1, 2, 3)
    for widths in (2, [1, 3] * n)
]


@pytest.mark.parametrize(
    ("name", "args", "shape"),
    [
        *PADS,
        ("Flatten", (), (2, 3, 4)),
        ("Unflatten", (1, (2, -1)), (2, 6)),
        ("PixelShuffle", (2,), (4, 2, 3)),
        ("PixelUnshuffle", (2,), (3, 2, 4)),
    ],
)
def test_layer_matches_pytorch(name, args, shape):
    def run(lib):
        layer = getattr(lib.nn, name)(*args)
        x = lib.arange(float(lib.Size(shape).numel())).view(shape)
        return repr(layer), layer(x).tolist()

    assert run(mytorch) == run(torch)


@pytest.mark.parametrize(
    "options", [{}, {"padding_idx": -1}, {"max_norm": 1.0, "norm_type": 3.0}, {"_freeze": True}]
)
def test_embedding_matches_pytorch(options):
    def run(lib):
        lib.manual_seed(0)
        layer = lib.nn.Embedding(6, 4, **options)
        result = layer(lib.tensor([[5, 0, 5], [2, 1, 0]]))
        if result.requires_grad:
            result.square().sum().backward()
        found = [t for t in (result, layer.weight, layer.weight.grad) if t is not None]
        return repr(layer), lib.cat([t.flatten() for t in found]).tolist()

    (text, values), (expected_text, expected) = run(mytorch), run(torch)
    assert text == expected_text
    assert values == pytest.approx(expected, abs=1e-5)


def test_pretrained_embedding_shares_memory_and_keeps_the_padding_row():
    table = mytorch.ones(3, 2)
    layer = nn.Embedding.from_pretrained(table, padding_idx=0)
    assert layer.weight.data_ptr() == table.data_ptr()
    assert not layer.weight.requires_grad
    assert layer(mytorch.tensor(0)).tolist() == [1, 1]


def test_embedding_refusals():
    with pytest.raises(IndexError, match=r"embedding: .*index 17 .* size 10"):
        nn.Embedding(10, 2)(mytorch.tensor([3, 17]))
    with pytest.raises(NotImplementedError, match="sparse"):
        nn.Embedding(10, 2, sparse=True)(mytorch.tensor([3]))
    frozen = nn.Embedding.from_pretrained(mytorch.eye(2), sparse=True)
    assert frozen(mytorch.tensor(1)).tolist() == [0, 1]
    with pytest.raises(AssertionError, match="got 10 for 10"):
        nn.Embedding(10, 2, padding_idx=10)
