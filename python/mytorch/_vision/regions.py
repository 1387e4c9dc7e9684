"""Pooling over regions of interest.

Each output bin combines some pixels, so it is a bag of `embedding_bag` over a table with a row per
pixel. That supplies the devices and the gradient. In the position-sensitive (`ps_`) forms, each bin
reads channels of its own.
"""

import mytorch
from mytorch import Tensor
from mytorch.nn import functional as F

from .precision import in_full_precision


class _Bins:
    """The grid of bins over every region, and the table that they read."""

    def __init__(self, input: Tensor, rois: Tensor, rows: int, columns: int, ps: bool) -> None:
        if input.ndim != 4 or rois.ndim != 2 or rois.size(1) != 5:
            raise RuntimeError(
                "expected input of shape [N, C, H, W] and rois of shape [K, 5], but got "
                f"{list(input.shape)} and {list(rois.shape)}"
            )
        if rows < 1 or columns < 1:
            raise RuntimeError(f"the output size must be positive, but is {rows}x{columns}")
        images, channels, self.height, self.width = input.shape
        planes = rows * columns if ps else 1
        if channels % planes:
            raise RuntimeError(
                f"input channels must be a multiple of pooling height * pooling width, but are "
                f"{channels} for {rows}x{columns}"
            )
        rois = rois.detach()
        image = rois[:, 0].long()
        if bool(((image < 0) | (image >= images)).any() | ~rois.isfinite().all()):
            raise RuntimeError(f"rois must be finite, with batch indices from 0 to {images - 1}")
        self.shape = (len(rois), rows, columns, channels // planes)
        self.table = input.unflatten(1, (-1, planes)).permute(0, 2, 3, 4, 1).flatten(0, 3)
        self.index = mytorch.arange(len(rois) * rows * columns, device=input.device)
        region, place = self.index // (rows * columns), self.index % (rows * columns)
        self.row, self.column = place // columns, place % columns
        self.first_pixel = (image[region] * planes + place % planes) * (self.height * self.width)
        self.corners = rois[region, 1:].T

    def points(self, tall: Tensor, wide: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Lays a grid in each bin, and gives every point's bin, row and column."""
        counts = tall * wide
        self.offsets = counts.cumsum(0) - counts
        owner = self.index.repeat_interleave(counts)
        place = mytorch.arange(len(owner), device=owner.device) - self.offsets[owner]
        return owner, place // wide[owner], place % wide[owner]

    def as_output(self, bags: Tensor) -> Tensor:
        return bags.view(self.shape).permute(0, 3, 1, 2).contiguous()

    def channel_mapping(self) -> Tensor:
        count, rows, columns, channels = self.shape
        mapping = mytorch.arange(channels * rows * columns, device=self.index.device)
        return mapping.int().view(channels, rows, columns).repeat(count, 1, 1, 1)


def _neighbours(position: Tensor, size: int) -> tuple[Tensor, Tensor]:
    """Two pixels and their weights for each position. More than a pixel outside, those are zero."""
    inside = (position >= -1) & (position <= size)
    position = position.clamp(0, size - 1)
    low = position.floor()
    pixels = mytorch.stack([low, (low + 1).clamp_max(size - 1)], 1).long()
    return pixels, mytorch.stack([1 - (position - low), position - low], 1) * inside[:, None]


def _align(bins: _Bins, scale: float, sampling_ratio: int, aligned: bool) -> Tensor:
    """The mean of bilinear samples on a regular grid in each bin."""
    x1, y1, x2, y2 = bins.corners * scale - 0.5 * aligned
    _, rows, columns, _ = bins.shape
    height, width = (span if aligned else span.clamp_min(1) for span in (y2 - y1, x2 - x1))
    height, width = height / rows, width / columns
    tall, wide = (
        mytorch.full_like(bins.index, sampling_ratio)
        if sampling_ratio > 0
        else span.ceil().long().clamp_min(0)
        for span in (height, width)
    )
    owner, i, j = bins.points(tall, wide)
    y = (y1 + bins.row * height)[owner] + (i.to(y1.dtype) + 0.5) * height[owner] / tall[owner]
    x = (x1 + bins.column * width)[owner] + (j.to(x1.dtype) + 0.5) * width[owner] / wide[owner]
    (ys, y_weights), (xs, x_weights) = _neighbours(y, bins.height), _neighbours(x, bins.width)
    pixels = (bins.first_pixel[owner, None] + ys * bins.width)[:, :, None] + xs[:, None]
    weights = (y_weights / (tall * wide)[owner, None])[:, :, None] * x_weights[:, None]
    bags = F.embedding_bag(
        pixels.flatten(),
        bins.table,
        bins.offsets * 4,
        mode="sum",
        per_sample_weights=weights.flatten(),
    )
    return bins.as_output(bags)


def _window_pixels(bins: _Bins, scale: float, ps: bool) -> Tensor:
    """The rows of the table that each bin covers, once the corners are rounded to pixels."""
    scaled = bins.corners * scale
    x1, y1, x2, y2 = (scaled + 0.5 * scaled.sign()).trunc()

    def window(start: Tensor, end: Tensor, index: Tensor, count: int, size: int) -> list[Tensor]:
        # torchvision's position-sensitive form leaves out the last pixel of region and image.
        step = (end - start + (not ps)).clamp_min(1) / count
        edges = (index * step).floor(), ((index + 1) * step).ceil()
        low, high = ((start + edge).clamp(0, size - ps).long() for edge in edges)
        return [low, high - low]

    top, tall = window(y1, y2, bins.row, bins.shape[1], bins.height)
    left, wide = window(x1, x2, bins.column, bins.shape[2], bins.width)
    owner, i, j = bins.points(tall, wide)
    return (bins.first_pixel + top * bins.width + left)[owner] + i * bins.width + j


@in_full_precision
def roi_align(
    input: Tensor, rois: Tensor, scale: float, rows: int, columns: int, ratio: int, aligned: bool
) -> Tensor:
    return _align(_Bins(input, rois, rows, columns, ps=False), scale, ratio, aligned)


@in_full_precision
def ps_roi_align(
    input: Tensor, rois: Tensor, scale: float, rows: int, columns: int, ratio: int
) -> tuple[Tensor, Tensor]:
    bins = _Bins(input, rois, rows, columns, ps=True)
    return _align(bins, scale, ratio, aligned=True), bins.channel_mapping()


@in_full_precision
def roi_pool(
    input: Tensor, rois: Tensor, scale: float, rows: int, columns: int
) -> tuple[Tensor, Tensor]:
    """The maxima, and where each is in its plane, or -1 for an empty bin."""
    bins = _Bins(input, rois, rows, columns, ps=False)
    pixels = _window_pixels(bins, scale, ps=False)
    maxima, _, sizes, winners = mytorch.embedding_bag(bins.table, pixels, bins.offsets, False, 2)
    places = (winners - bins.first_pixel[:, None]).masked_fill(sizes[:, None] == 0, -1)
    return bins.as_output(maxima), bins.as_output(places.int())


@in_full_precision
def ps_roi_pool(
    input: Tensor, rois: Tensor, scale: float, rows: int, columns: int
) -> tuple[Tensor, Tensor]:
    bins = _Bins(input, rois, rows, columns, ps=True)
    pixels = _window_pixels(bins, scale, ps=True)
    means = F.embedding_bag(pixels, bins.table, bins.offsets, mode="mean")
    return bins.as_output(means), bins.channel_mapping()
