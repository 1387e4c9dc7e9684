"""The fused kernel, at sizes of several blocks, against the float64 composite."""

import numpy as np
import pytest

import mytorch
from mytorch.nn.functional import scaled_dot_product_attention as attend


def results(dtype, rounding, sizes, options, order=1):
    queries, keys, width, group = sizes
    rng = np.random.default_rng(0)

    def draw(*shape):
        return mytorch.tensor(rng.normal(size=shape)).to(rounding).to(dtype)

    shapes = [(2, queries, 2 * group, width), (2, keys, 2, width), (2, keys, 2, width + 3)]
    leaves = [draw(*shape).requires_grad_() for shape in shapes]
    options = dict(options, enable_gqa=True)
    if options.pop("masked", False):
        visible = rng.random((2, 1, queries, keys)) < 0.7
        visible[0, 0, -1] = False
        options["attn_mask"] = mytorch.tensor(visible)
    mytorch.manual_seed(1)
    output = attend(*(leaf.transpose(1, 2) for leaf in leaves), **options)
    grads = mytorch.autograd.grad(output, leaves, draw(*output.shape), create_graph=order == 2)
    if order == 2:
        grads = mytorch.autograd.grad(grads, leaves, [draw(*shape) for shape in shapes])
    return [tensor.detach().double().numpy() for tensor in (output, *grads)]


OPTIONS = [{}, {"is_causal": True}, {"masked": True}, {"is_causal": True, "dropout_p": 0.3}]
OPTIONS += [{"masked": True, "dropout_p": 0.3}]


@pytest.mark.parametrize("options", OPTIONS, ids=str)
@pytest.mark.parametrize(
    "sizes", [(64, 64, 32, 1), (203, 150, 12, 2), (1, 70, 8, 3), (1, 300, 36, 4), (33, 410, 5, 1)]
)
@pytest.mark.parametrize(
    ("name", "bound"), [("float32", 2e-5), ("bfloat16", 8e-3), ("float16", 1e-3)]
)
def test_values_and_gradients(name, bound, sizes, options):
    dtype = getattr(mytorch, name)
    exact = results(mytorch.float64, dtype, sizes, options)
    for ours, expected in zip(results(dtype, dtype, sizes, options), exact, strict=True):
        np.testing.assert_allclose(ours, expected, rtol=bound, atol=2e-5)


@pytest.mark.parametrize("options", OPTIONS, ids=str)
def test_second_derivatives(options):
    arguments = (mytorch.float32, (7, 9, 4, 2), options, 2)
    exact = results(mytorch.float64, *arguments)
    for ours, expected in zip(results(mytorch.float32, *arguments), exact, strict=True):
        np.testing.assert_allclose(ours, expected, rtol=2e-5, atol=2e-5)


def test_joining_the_heads_needs_no_copy():
    output = attend(*mytorch.ones(2, 5, 3, 4, 8).permute(2, 0, 3, 1, 4))
    assert output.transpose(1, 2).is_contiguous()


def test_no_keys_give_zeros():
    keys = mytorch.ones(2, 0, 4)
    assert attend(mytorch.ones(2, 1, 4), keys, keys).tolist() == [[[0] * 4]] * 2


def test_a_hugely_negative_mask_keeps_gradients_exact():
    value = mytorch.ones(4, 2, requires_grad=True)
    output = attend(mytorch.ones(1, 2), mytorch.ones(4, 2), value, mytorch.full((1, 4), -1e30))
    output.sum().backward()
    assert value.grad.tolist() == [[0.25, 0.25]] * 4


def test_nan_stays_in_its_row():
    query = mytorch.tensor([[float("nan")], [1.0]])
    output = attend(query, mytorch.ones(3, 1), mytorch.ones(3, 1))
    np.testing.assert_allclose(output.numpy(), [[np.nan], [1]], rtol=1e-6)
