"""Deformable convolution: sample the input at shifted taps, then multiply by the weights."""

import mytorch
from mytorch import Tensor
from mytorch.nn import functional as F

from .precision import in_full_precision


def _taps(like: Tensor, size: int, kernel: int, stride: int, pad: int, dilation: int) -> Tensor:
    """Along one axis, the pixel that each tap reads for each output."""
    if min(kernel, stride, dilation) < 1 or pad < 0:
        raise RuntimeError(f"deform_conv2d: invalid {kernel=}, {stride=}, {dilation=} or {pad=}")
    count = (size + 2 * pad - dilation * (kernel - 1) - 1) // stride + 1
    if count < 1:
        raise RuntimeError(f"deform_conv2d: Calculated output size too small: {count}")
    steps = mytorch.arange(max(kernel, count), dtype=like.dtype, device=like.device)
    return steps[:kernel, None] * dilation + steps[:count] * stride - pad


@in_full_precision
def deform_conv2d(
    input: Tensor, weight: Tensor, offset: Tensor, mask: Tensor, bias: Tensor, *settings: int
) -> Tensor:
    *geometry, groups, offset_groups, use_mask = settings
    batch, channels, height, width = input.shape
    filters, group_channels, tall, wide = weight.shape
    if group_channels * groups != channels or filters % groups or channels % offset_groups:
        raise RuntimeError(
            f"deform_conv2d: {channels} channels do not fit a weight of shape {list(weight.shape)} "
            f"with {groups} groups and {offset_groups} offset groups"
        )
    ys = _taps(input, height, tall, *geometry[0::2])
    xs = _taps(input, width, wide, *geometry[1::2])
    rows, columns, taps = ys.size(1), xs.size(1), tall * wide
    for name, given, per_tap in [("offset", offset, 2), ("mask", mask, 1)][: 1 + use_mask]:
        expected = [batch, offset_groups * taps * per_tap, rows, columns]
        if list(given.shape) != expected:
            raise RuntimeError(
                f"deform_conv2d: {name} must have shape {expected}, not {list(given.shape)}"
            )
    planes = batch * offset_groups
    dy, dx = offset.reshape(planes, tall, wide, 2, rows, columns).unbind(3)
    # On sides that are powers of two the normalised coordinates are exact, so a tap that sits on a
    # pixel stays there, and its offset gets the slope towards the next pixel.
    span_y, span_x = (1 << (size - 1).bit_length() for size in (height, width))
    y = (2 * (dy + ys[:, None, :, None]) + 1) / span_y - 1
    x = (2 * (dx + xs[:, None, :]) + 1) / span_x - 1
    grid = mytorch.stack([x, y], -1).view(planes, taps, rows * columns, 2)
    padded = F.pad(input, (0, span_x - width, 0, span_y - height))
    source = padded.reshape(planes, channels // offset_groups, span_y, span_x)
    samples = F.grid_sample(source, grid, align_corners=False)
    if use_mask:
        samples = samples * mask.reshape(planes, 1, taps, rows * columns)
    samples = samples.reshape(batch, groups, group_channels * taps, rows * columns)
    output = weight.reshape(groups, filters // groups, group_channels * taps) @ samples
    return output.reshape(batch, filters, rows, columns) + bias.view(filters, 1, 1)
