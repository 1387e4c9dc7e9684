"""Histograms of the values seen, and the range of one that quantizes with the least error."""

import bisect
from array import array

import mytorch
from mytorch import Tensor

_QUANTILE_STEP = 1e-5


def rebinned(
    counts: Tensor, old: tuple[float, float], new: tuple[float, float], cuts: int
) -> Tensor:
    """The histogram over a wider range. Each bin is cut into pieces, which move whole."""
    bins, device = len(counts), counts.device
    if old == new:
        return counts
    if old[0] == old[1]:
        return counts.new_full((1,), old[0]).histc(bins, *new) * counts.sum()
    starts = mytorch.linspace(*old, bins * cuts + 1, dtype=counts.dtype, device=device)[:-1]
    middles = starts + (old[1] - old[0]) / (bins * cuts) / 2
    edges = mytorch.linspace(*new, bins + 1, dtype=counts.dtype, device=device)
    homes = (mytorch.bucketize(middles, edges, right=True) - 1).clamp_(0, bins - 1)
    return mytorch.zeros_like(counts).index_add_(0, homes, counts.repeat_interleave(cuts) / cuts)


def _squared_error(counts: Tensor, first: int, last: int, levels: int) -> float:
    """Of `levels` even cells over the bins from `first` to `last`, in units of a bin's width.

    Values lie evenly within a bin. They move to the middle of their cell, or of the nearest one.
    """
    cell = (last - first + 1) / levels
    edges = mytorch.arange(-first, len(counts) + 1 - first, dtype=counts.dtype, device="cpu")
    passed = (edges / cell).floor_().clamp_(0, levels - 1)
    integral = passed * (cell**3 / 12) + (edges - (passed + 0.5) * cell) ** 3 / 3
    return float(counts @ integral.diff())


def best_bins(histogram: Tensor, levels: int) -> tuple[int, int]:
    """The first and last bin to keep: the sparser tail is trimmed while that lowers the error."""
    counts = histogram.to("cpu", mytorch.float64)
    running, total = histogram.cumsum(0).tolist(), float(histogram.sum())
    first, last, least_error = 0, len(running) - 1, mytorch.inf
    lower, upper = 0.0, 1.0
    while lower < upper:
        below, above = array(
            "f", ((lower + _QUANTILE_STEP) * total, (upper - _QUANTILE_STEP) * total)
        )
        left = bisect.bisect_left(running, below, first, last)
        right = max(bisect.bisect_right(running, above, first, last + 1) - 1, first)
        if left - first > last - right:
            lower, trial = lower + _QUANTILE_STEP, (left, last)
        else:
            upper, trial = upper - _QUANTILE_STEP, (first, right)
        if trial != (first, last):
            error = _squared_error(counts, *trial, levels)
            if error > least_error:
                break
            (first, last), least_error = trial, error
    return first, last
