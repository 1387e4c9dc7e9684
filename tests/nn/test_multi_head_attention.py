import pickle

import pytest
import torch

import mytorch
from mytorch.testing import assert_close

LAYERS = [
    {},
    {"bias": False, "batch_first": True, "dropout": 0.3},
    {"add_bias_kv": True, "add_zero_attn": True},
    {"kdim": 3, "vdim": 5, "batch_first": True},
]
CALLS = [
    lambda lib, batch: {},
    lambda lib, batch: {"attn_mask": lib.randn(4, 4), "average_attn_weights": False},
    lambda lib, batch: {"attn_mask": lib.ones(4, 4).triu(1).bool(), "is_causal": True},
    lambda lib, batch: {
        "attn_mask": lib.randn(2 * max(batch, default=1), 4, 4),
        "key_padding_mask": lib.randn(*batch, 4),
    },
    lambda lib, batch: {"key_padding_mask": (lib.arange(4) > 2).expand(*batch, 4)},
]


def assert_same(run):
    for actual, expected in zip(run(mytorch), run(torch), strict=True):
        assert_close(actual, None if expected is None else mytorch.tensor(expected.tolist()))


@pytest.mark.parametrize("need_weights", [True, False])
@pytest.mark.parametrize("batch", [(), (3,)])
@pytest.mark.parametrize("call", CALLS)
@pytest.mark.parametrize("options", LAYERS)
def test_results_and_gradients_match_pytorch(options, call, batch, need_weights):
    def run(lib):
        lib.manual_seed(0)
        layer = lib.nn.MultiheadAttention(8, 2, **options)
        rows = (*batch, 4) if layer.batch_first else (4, *batch)
        inputs = {width: lib.randn(*rows, width) for width in (8, layer.kdim, layer.vdim)}
        qkv = inputs[8], inputs[layer.kdim], inputs[layer.vdim]
        output, weights = layer(*qkv, need_weights=need_weights, **call(lib, batch))
        return output, weights, *lib.autograd.grad(output.square().sum(), [*layer.parameters()])

    assert_same(run)


def test_static_keys_and_values_of_another_length():
    def run(lib):
        lib.manual_seed(0)
        inputs = lib.randn(4, 3, 8), *lib.randn(2, 5, 3, 8)
        rest = lib.rand(24, 8), None, None, None, False, 0.0, lib.rand(8, 8), None
        statics = {"static_k": lib.rand(6, 2, 4), "static_v": lib.rand(6, 2, 4)}
        return lib.nn.functional.multi_head_attention_forward(*inputs, 8, 2, *rest, **statics)

    assert_same(run)


@pytest.mark.parametrize(
    ("shape", "options", "error", "text"),
    [
        ((4,), {}, AssertionError, "2D or batched 3D"),
        ((3, 5), {}, AssertionError, "embedding dimension of 4"),
        ((3, 4), {"is_causal": True}, RuntimeError, "Need attn_mask"),
        ((3, 4), {"attn_mask": mytorch.ones(3, 2)}, RuntimeError, r"should be \(3, 3\)"),
        ((3, 4), {"attn_mask": mytorch.ones(3, 3).long()}, AssertionError, "int64"),
        ((3, 4), {"key_padding_mask": mytorch.ones(2)}, AssertionError, r"must be \(3,\)"),
    ],
)
def test_bad_arguments(shape, options, error, text):
    with pytest.raises(error, match=text):
        mytorch.nn.MultiheadAttention(4, 2)(*[mytorch.ones(shape)] * 3, **options)


def test_pickle_names_pytorchs_module_path():
    data = pickle.dumps(mytorch.nn.MultiheadAttention(4, 2))
    assert b"nn.modules.activation" in data
    assert pickle.loads(data).head_dim == 2
