import pytest
import torch

import mytorch
from mytorch.testing import assert_close

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def assert_same(run):
    for actual, expected in zip(run(mytorch), run(torch), strict=True):
        assert_close(actual, mytorch.tensor(expected.tolist()), rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize(
    "options",
    [{}, {"norm_first": True, "activation": "gelu"}, {"batch_first": True, "bias": False}],
)
def test_a_training_step_matches_pytorch(options):
    def run(lib):
        lib.manual_seed(0)
        model = lib.nn.Transformer(8, 2, 2, 2, 16, 0.2, **options)
        padding = lib.arange(3) > lib.tensor([[0], [2], [1]])
        output = model(
            *lib.randn(2, 3, 3, 8),
            src_mask=lib.ones(3, 3).triu(1).bool(),
            tgt_mask=model.generate_square_subsequent_mask(3),
            src_key_padding_mask=padding,
            memory_key_padding_mask=padding,
        )
        return output, *lib.autograd.grad(output.sin().sum(), [*model.parameters()])

    assert_same(run)


@pytest.mark.parametrize("options", [{}, {"mask_check": False}, {"enable_nested_tensor": False}])
@pytest.mark.parametrize("padding", [[[0, 0, 1], [0, 1, 1]], [[0, 1, 0], [0, 0, 1]]])
@pytest.mark.parametrize("grad", [False, True])
def test_inference_zeroes_padded_positions_where_pytorch_does(options, padding, grad):
    def run(lib):
        lib.manual_seed(0)
        layer = lib.nn.TransformerEncoderLayer(8, 2, 16, batch_first=True)
        model = lib.nn.TransformerEncoder(layer, 2, lib.nn.Linear(8, 8), **options).eval()
        with lib.set_grad_enabled(grad):
            return [model(lib.randn(2, 3, 8), src_key_padding_mask=lib.tensor(padding).bool())]

    assert_same(run)
