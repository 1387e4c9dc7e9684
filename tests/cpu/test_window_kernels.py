"""Problems large enough for the fast algorithms, against PyTorch in double precision."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch

import mytorch

TOLERANCES = {"float32": 3e-6, "float64": 1e-13, "bfloat16": 8e-3, "float16": 1e-3}


def results(lib, call, arrays, dtype, channels_last, widen=False):
    """The output, and the gradient of each array."""
    leaves = []
    for array in arrays:
        leaf = lib.tensor(array).to(getattr(lib, dtype))
        if channels_last and leaf.dim() > 3:
            layout = lib.channels_last if leaf.dim() == 4 else lib.channels_last_3d
            leaf = leaf.clone(memory_format=layout)
        leaves.append((leaf.double() if widen else leaf).requires_grad_())
    output = call(lib.nn.functional, *leaves)
    grad = lib.tensor(np.random.default_rng(1).integers(-8, 9, output.shape) / 8).to(output.dtype)
    return output, *lib.autograd.grad(output, leaves, grad)


def assert_accurate(call, shapes, dtype, channels_last, offset=0):
    rng = np.random.default_rng(0)
    arrays = [rng.standard_normal(shape) for shape in shapes]
    arrays[0] += offset
    ours = results(mytorch, call, arrays, dtype, channels_last)
    exact = results(torch, call, arrays, dtype, channels_last, widen=True)
    assert (ours[0].stride(1) < ours[0].stride(-1)) == (channels_last and len(shapes[0]) > 3)
    for got, expected in zip(ours, exact):
        reference = expected.detach().numpy()
        error = np.abs(got.detach().double().numpy() - reference).max()
        assert error <= TOLERANCES[dtype] * np.abs(reference).max()


CONVOLUTIONS = {
    "3x3": ("conv2d", (12, 32, 16, 16), (32, 32, 3, 3), {"padding": 1}),
    "3x3 ragged": ("conv2d", (13, 35, 13, 15), (41, 35, 3, 3), {}),
    "3x3 wide padding": ("conv2d", (2, 32, 41, 50), (48, 32, 3, 3), {"padding": (2, 0)}),
    "3x3 small images": ("conv2d", (70, 33, 4, 6), (32, 33, 3, 3), {"padding": 1}),
    "one channel": ("conv2d", (9, 1, 28, 27), (16, 1, 3, 3), {}),
    "three channels": ("conv2d", (3, 3, 70, 64), (13, 3, 5, 3), {"stride": (2, 1), "padding": 1}),
    "strided": ("conv2d", (4, 16, 17, 16), (24, 16, 3, 3), {"stride": 2, "padding": 1}),
    "pointwise": ("conv2d", (4, 24, 9, 9), (40, 24, 1, 1), {}),
    "depthwise": ("conv2d", (4, 24, 14, 14), (24, 1, 3, 3), {"groups": 24, "padding": 1}),
    "depthwise strided": (
        "conv2d",
        (3, 19, 70, 45),
        (19, 1, 3, 5),
        {"groups": 19, "stride": 2, "padding": (1, 0)},
    ),
    "depthwise 7x7": ("conv2d", (2, 20, 5, 9), (20, 1, 7, 7), {"groups": 20, "padding": 3}),
    "depthwise dilated": (
        "conv2d",
        (2, 6, 15, 8),
        (6, 1, 2, 3),
        {"groups": 6, "dilation": (3, 2), "stride": (1, 2), "padding": (3, 4)},
    ),
    "depthwise 1x1": ("conv2d", (2, 8, 6, 14), (8, 1, 1, 1), {"groups": 8, "stride": (2, 1)}),
    "depthwise 1d": ("conv1d", (2, 33, 1100), (33, 1, 4), {"groups": 33, "padding": 3}),
    "depthwise transposed": (
        "conv_transpose2d",
        (2, 9, 6, 7),
        (9, 1, 4, 4),
        {"groups": 9, "stride": 2, "output_padding": 1},
    ),
    "few pixels": ("conv2d", (1, 50, 9, 10), (130, 50, 3, 3), {"stride": 2, "padding": 1}),
    "few pixels 3d": (
        "conv3d",
        (2, 7, 3, 4, 4),
        (70, 7, 2, 3, 2),
        {"padding": (0, 1, 1), "dilation": 2},
    ),
    "pointwise on one pixel": ("conv2d", (3, 200, 1, 2), (260, 200, 1, 1), {}),
    "grouped": ("conv2d", (4, 16, 14, 14), (12, 8, 2, 3), {"groups": 2, "dilation": 2}),
    "all padding": ("conv2d", (4, 16, 8, 8), (16, 16, 2, 2), {"padding": 3}),
    "1d": ("conv1d", (4, 20, 90), (12, 20, 5), {"stride": 3, "padding": 2}),
    "3d": ("conv3d", (2, 9, 6, 7, 8), (10, 9, 2, 3, 3), {"padding": 1}),
    "transposed": ("conv_transpose2d", (4, 16, 7, 8), (16, 16, 4, 4), {"stride": 2, "padding": 1}),
    "transposed 3x3": ("conv_transpose2d", (12, 32, 14, 16), (32, 32, 3, 3), {}),
}


@pytest.mark.parametrize("channels_last", [False, True])
@pytest.mark.parametrize("dtype", ["float32", "float64", "bfloat16"])
@pytest.mark.parametrize("name", CONVOLUTIONS)
def test_convolution(name, dtype, channels_last):
    function, image, filters, options = CONVOLUTIONS[name]

    def call(F, *operands):
        return getattr(F, function)(*operands, **options)

    assert_accurate(call, [image, filters, filters[:1]], dtype, channels_last)


@pytest.mark.parametrize("value", [np.inf, np.nan])
def test_convolution_keeps_special_values_to_their_windows(value):
    image = np.ones((12, 32, 16, 16), np.float32)
    image[7, 5, 6, 9] = value
    filters = np.ones((32, 32, 3, 3), np.float32)

    def call(F, *operands):
        return F.conv2d(*operands)

    ours, theirs = (
        results(lib, call, [image, filters], "float32", False) for lib in (mytorch, torch)
    )
    for got, expected in zip(ours, theirs):
        np.testing.assert_array_equal(got.detach().numpy(), expected.detach().numpy())


POOLS = {
    "halving": lambda F, x: F.max_pool2d(x, 2),
    "overlapping": lambda F, x: F.max_pool2d(x, 3, 2, 1),
    "average": lambda F, x: F.avg_pool2d(x, 3, 2, 1, count_include_pad=False),
    "adaptive": lambda F, x: F.adaptive_avg_pool2d(x, (5, 4)),
    "global": lambda F, x: F.adaptive_avg_pool2d(x, 1),
}


@pytest.mark.parametrize("channels_last", [False, True])
@pytest.mark.parametrize("dtype", ["float32", "bfloat16"])
@pytest.mark.parametrize("name", POOLS)
def test_pooling(name, dtype, channels_last):
    assert_accurate(POOLS[name], [(5, 43, 19, 27)], dtype, channels_last)


@pytest.mark.parametrize("channels_last", [False, True])
@pytest.mark.parametrize("dtype", TOLERANCES)
@pytest.mark.parametrize("shape", [(7, 13, 31, 29), (3000, 19), (1, 2, 200, 300)])
def test_batch_norm(shape, dtype, channels_last):
    def call(F, x, weight, bias):
        return F.batch_norm(x, None, None, weight, bias, training=True)

    assert_accurate(call, [shape, shape[1:2], shape[1:2]], dtype, channels_last)


@pytest.mark.parametrize("shape", [(8, 3, 4000), (32000, 3)])
def test_batch_norm_statistics_survive_a_large_mean(shape):
    values = (np.random.default_rng(0).standard_normal(shape) + 1e5).astype(np.float32)
    mean, variance = mytorch.zeros(3), mytorch.ones(3)
    normal = mytorch.nn.functional.batch_norm(
        mytorch.tensor(values), mean, variance, training=True, momentum=1.0
    )
    others = (0, 2)[: len(shape) - 1]
    np.testing.assert_allclose(variance.numpy(), values.astype(float).var(others, ddof=1), 1e-6)
    np.testing.assert_allclose(normal.double().numpy().mean(others), 0, atol=1e-6)


def test_threads_convolve_at_once_with_more_shapes_than_the_cache_holds():
    def total(length):
        image, filters = mytorch.ones(2, 16, length), mytorch.ones(16, 16, 3)
        return mytorch.conv1d(image, filters).sum().item()

    lengths = [*range(50, 800)] * 2
    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(total, lengths)) == [2 * 16 * 48 * (n - 2) for n in lengths]
