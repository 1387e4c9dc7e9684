"""Operators: memory formats, pooling, losses, convolution, complex indexing and promotion."""

import math

import pytest

from framework import F, load, nn, torch
from support import close, flat, same, wave


def channels_last(x):
    return x.contiguous(memory_format=torch.channels_last)


# Memory formats


@pytest.mark.parametrize("name", ["empty_like", "zeros_like", "ones_like", "rand_like", "clone"])
def test_like_functions_preserve_or_override_the_memory_format(device, name):
    make, x = getattr(torch, name), wave(2, 3, 4, 5, device=device)
    assert make(channels_last(x)).stride() == (60, 1, 15, 3)
    assert make(x, memory_format=torch.channels_last).stride() == (60, 1, 15, 3)
    assert make(channels_last(x), memory_format=torch.contiguous_format).stride() == (60, 20, 5, 1)


def test_to_changes_layout_and_dtype_but_not_values(device):
    x = wave(2, 3, 4, 5, device=device)
    moved = x.to(torch.float64, memory_format=torch.channels_last)
    assert moved.is_contiguous(memory_format=torch.channels_last) and not moved.is_contiguous()
    assert moved.float().stride() == moved.relu().stride() == (60, 1, 15, 3)
    assert moved.to(memory_format=torch.channels_last) is moved
    assert moved.tolist() == x.tolist()


def test_channels_last_formats_need_the_matching_rank():
    volume = torch.empty(2, 3, 4, 5, 6, memory_format=torch.channels_last_3d)
    assert volume.stride() == (360, 1, 90, 18, 3)
    with pytest.raises(RuntimeError, match="rank 4"):
        channels_last(wave(2, 3, 4))


# Pooling, losses and convolution


def test_fractional_pool_sizes_its_output_from_the_ratio():
    x = wave(1, 1, 10, 8)
    values, indices = F.fractional_max_pool2d(x, 2, output_ratio=(0.5, 0.75), return_indices=True)
    assert values.shape == (1, 1, 5, 6)
    assert flat(values) == [flat(x)[i] for i in flat(indices)]
    assert flat(values)[-1] == x[..., -2:, -2:].max().item()


def test_fractional_pool_rejects_three_ratios_or_no_size():
    with pytest.raises(ValueError, match="output_ratio"):
        F.fractional_max_pool2d(wave(1, 1, 8, 8), 2, output_ratio=(0.5, 0.5, 0.5))
    with pytest.raises(ValueError, match="output_size"):
        F.fractional_max_pool2d(wave(1, 1, 8, 8), 2)


@pytest.mark.parametrize(
    "beta, values, slopes", [(0.0, [3, 0, 0.5], [-1, 0, 1]), (2.0, [2, 0, 0.0625], [-1, 0, 0.25])]
)
def test_smooth_l1_values_and_gradients_including_beta_zero(device, beta, values, slopes):
    x = torch.tensor([-3.0, 0.0, 0.5], device=device, requires_grad=True)
    loss = F.smooth_l1_loss(x, torch.zeros(3, device=device), reduction="none", beta=beta)
    loss.sum().backward()
    same([loss, x.grad], [values, slopes])


def test_smooth_l1_rejects_negative_beta():
    with pytest.raises(RuntimeError, match="negative"):
        F.smooth_l1_loss(wave(2), wave(2), beta=-1.0)


@pytest.mark.parametrize("layout", ["contiguous_format", "channels_last"])
def test_convolution_of_an_empty_batch(device, layout):
    conv = nn.Conv2d(2, 5, 3).to(device, memory_format=getattr(torch, layout))
    x = torch.empty(0, 2, 6, 7, device=device, requires_grad=True)
    result = conv(x)
    result.sum().backward()
    assert result.shape == (0, 5, 4, 5) and x.grad.shape == x.shape
    same(conv.weight.grad, torch.zeros(5, 2, 3, 3))


@pytest.mark.parametrize("rank", [1, 2, 3])
@pytest.mark.parametrize("data, bias", [("float32", "float64"), ("int64", "float32")])
def test_convolution_rejects_a_bias_of_another_dtype(rank, data, bias):
    conv = getattr(F, f"conv{rank}d")
    x = torch.ones([1, 1] + [2] * rank, dtype=getattr(torch, data))
    assert conv(x, x, torch.ones(1, dtype=x.dtype)).item() == 2**rank + 1
    with pytest.raises(RuntimeError, match="bias type"):
        conv(x, x, torch.ones(1, dtype=getattr(torch, bias)))


# Complex indexing and type promotion


@pytest.mark.parametrize("name", ["complex64", "complex128"])
def test_complex_gather_scatter_and_scatter_add(device, name):
    source = torch.tensor([1 + 2j, 3 - 1j, -2j], dtype=getattr(torch, name), device=device)
    repeated, shuffled = (torch.tensor(i, device=device) for i in ([2, 0, 2], [1, 2, 0]))
    same(source.gather(0, repeated), [-2j, 1 + 2j, -2j])
    same(torch.zeros_like(source).scatter(0, shuffled, source), [-2j, 1 + 2j, 3 - 1j])
    same(torch.ones_like(source).scatter_add(0, repeated, source), [4 - 1j, 1, 2])


def test_complex_scatter_reduce_sums_and_multiplies():
    source, index = torch.tensor([1 + 1j, 2j, 3]), torch.tensor([0, 0, 1])
    base = torch.ones(2, dtype=torch.complex64)
    same(base.scatter_reduce(0, index, source, "sum"), [2 + 3j, 4])
    same(base.scatter_reduce(0, index, source, "prod"), [-2 + 2j, 3])


def test_complex_gather_accumulates_gradients(device):
    source = torch.tensor([1j, 2 + 0j], device=device, requires_grad=True)
    picked = source.gather(0, torch.tensor([1, 1], device=device))
    picked.backward(torch.tensor([1 + 1j, 2j], device=device))
    same(source.grad, [0, 1 + 3j])


@pytest.mark.parametrize("name", ["sin", "cos", "tan", "tanh", "exp", "sqrt", "log1p", "atan"])
def test_float_functions_promote_integers_and_bools(device, name):
    for dtype in (torch.bool, torch.uint8, torch.int32, torch.int64):
        result = getattr(torch, name)(torch.tensor([0, 1], dtype=dtype, device=device))
        assert result.dtype == torch.float32
        close(result, [getattr(math, name)(0), getattr(math, name)(1)])


def test_promotion_follows_the_default_dtype():
    try:
        torch.set_default_dtype(torch.float64)
        close(torch.tensor([2]).sin(), [math.sin(2)], rtol=1e-14, atol=0)
    finally:
        torch.set_default_dtype(torch.float32)


def test_promoted_result_cannot_be_written_to_an_integer_tensor():
    x = torch.tensor([1, 2])
    with pytest.raises(RuntimeError, match="cast"):
        x.sin_()
    with pytest.raises(RuntimeError, match="cast"):
        torch.sin(x, out=torch.empty_like(x))


def test_binary_promotion_ranks_tensors_over_zero_dim_over_numbers():
    small = torch.ones(2, dtype=torch.int8)
    assert (small + 1).dtype == (small + torch.tensor(1)).dtype == torch.int8
    assert (small + 0.5).dtype == (small / small).dtype == torch.float32
    assert (small + small.to(torch.uint8)).dtype == torch.int16
    assert (small.half() + small.bfloat16()).dtype == torch.float32
    assert (small.double() * 1j).dtype == torch.complex128


def test_assert_close_checks_dtype_and_can_demand_equality():
    check, x = load("testing").assert_close, torch.tensor([1.0])
    check(x, x.double(), check_dtype=False)
    check(x, x + 1e-6)
    with pytest.raises(AssertionError, match="dtype"):
        check(x, x.double())
    with pytest.raises(AssertionError):
        check(x, x + 1e-6, rtol=0, atol=0)


def test_conj_and_views_alias_their_input_but_outer_does_not():
    z, x = torch.tensor([1 + 2j]), torch.tensor([1.0, 2.0])
    conjugate, column, outer = z.conj(), x.reshape(2, 1), torch.ger(x, x)
    z.mul_(2)
    x.zero_()
    same(conjugate.resolve_conj(), [2 - 4j])
    same(column, [[0], [0]])
    same(outer, [[1, 2], [2, 4]])
