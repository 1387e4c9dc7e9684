"""Resizing images, and sampling them on grids."""

import pytest

from framework import F, torch
from support import close, flat, wave


def channels_last(x):
    return x.contiguous(memory_format=torch.channels_last)


def picture(*shape):
    """A uint8 image with enough headroom for bicubic overshoot."""
    return (wave(*shape) * 60 + 128).to(torch.uint8)


# interpolate


def test_bilinear_and_bicubic_values(device):
    row = torch.tensor([[[[0.0, 8.0, 16.0, 0.0]]]], device=device)
    close(flat(F.interpolate(row, (1, 8), mode="bilinear")), [0, 2, 6, 10, 14, 12, 4, 0])
    close(flat(F.interpolate(row, (1, 2), mode="bilinear")), [4, 8])
    close(flat(F.interpolate(row, (1, 2), mode="bicubic")), [3.25, 8.75])
    close(flat(F.interpolate(row, (1, 2), mode="bilinear", antialias=True)), [40 / 7, 8])


@pytest.mark.parametrize("layout", ["contiguous_format", "channels_last"])
@pytest.mark.parametrize("antialias", [False, True])
@pytest.mark.parametrize("mode", ["bilinear", "bicubic"])
def test_uint8_resize_tracks_float_resize(mode, antialias, layout):
    layout = getattr(torch, layout)
    image = picture(2, 3, 19, 23).contiguous(memory_format=layout)
    result = F.interpolate(image, (8, 31), mode=mode, antialias=antialias)
    assert result.dtype == torch.uint8 and result.is_contiguous(memory_format=layout)
    expected = F.interpolate(image.float(), (8, 31), mode=mode, antialias=antialias)
    close(result, expected, rtol=0, atol=1.5)


@pytest.mark.parametrize("align_corners", [False, True])
def test_uint8_resize_has_no_stray_rows_at_any_scale(align_corners):
    options = {"mode": "bilinear", "align_corners": align_corners}
    for height in range(2, 36):
        image = picture(1, 1, height, 2)
        for target in range(2, 36):
            expected = F.interpolate(image.float(), (target, 2), **options)
            error = F.interpolate(image, (target, 2), **options).float() - expected
            assert error.abs().max().item() <= 1, (height, target)


def test_uint8_resize_of_a_rebatched_channels_last_image():
    image = channels_last(picture(1, 3, 20, 20))[0].unsqueeze(0)
    result = F.interpolate(image, (13, 11), mode="bilinear", antialias=True)
    expected = F.interpolate(
        picture(1, 3, 20, 20).float(), (13, 11), mode="bilinear", antialias=True
    )
    close(result, expected, rtol=0, atol=1.5)


@pytest.mark.parametrize("antialias", [False, True])
def test_bicubic_keeps_channels_last_and_gives_the_same_values_and_gradients(antialias):
    results = []
    for x in (wave(2, 3, 9, 9), channels_last(wave(2, 3, 9, 9))):
        result = F.interpolate(x.requires_grad_(), (4, 5), mode="bicubic", antialias=antialias)
        results.append((result, *torch.autograd.grad(result, x, result.detach())))
    (plain, plain_grad), (last, last_grad) = results
    assert plain.is_contiguous() and last.is_contiguous(memory_format=torch.channels_last)
    close(last, plain, atol=1e-5)
    close(last_grad, plain_grad, atol=1e-5)


@pytest.mark.parametrize("factor", [1e30, -1e30, -2.0])
def test_scale_factor_that_gives_no_valid_size_is_an_error(factor):
    with pytest.raises(RuntimeError):
        F.interpolate(wave(1, 1, 3, 3), scale_factor=factor)


# grid_sample


@pytest.mark.parametrize("rank, axis", [(2, 0), (2, 1), (3, 0), (3, 1), (3, 2)])
def test_nearest_grid_sample_rounds_halves_to_even_on_every_axis(device, rank, axis):
    shape = [1] * (rank + 2)
    shape[-1 - axis] = 5
    line = torch.arange(5.0, device=device).reshape(shape)
    grid = torch.zeros(4, rank, device=device)
    grid[:, axis] = torch.tensor([-0.75, -0.25, 0.25, 0.75])  # positions 0.5, 1.5, 2.5, 3.5
    grid = grid.reshape([1] * rank + [4, rank])
    assert flat(F.grid_sample(line, grid, mode="nearest", align_corners=True)) == [0, 2, 2, 4]


def test_identity_affine_grid_reproduces_the_image(device):
    image, theta = wave(1, 2, 4, 6, device=device), torch.eye(2, 3, device=device)[None]
    grid = F.affine_grid(theta, image.shape, align_corners=False)
    close(F.grid_sample(image, grid, align_corners=False), image, atol=1e-5)


@pytest.mark.parametrize("align_corners", [False, True])
def test_half_grid_sample_stays_close_to_float(device, align_corners):
    # PyTorch computes positions in float32 on CUDA but in float16 on the CPU.
    side, slack = (64, 2e-3) if device == "cuda" else (6, 2e-2)
    image = wave(1, 2, side, side, device=device).half()
    grid = wave(1, 9, 9, 2, phase=1.0, device=device).half()
    result = F.grid_sample(image, grid, align_corners=align_corners)
    assert result.dtype == torch.float16
    expected = F.grid_sample(image.float(), grid.float(), align_corners=align_corners)
    close(result, expected, rtol=0, atol=slack)
