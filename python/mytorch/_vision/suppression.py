"""Non-maximum suppression, a block of boxes at a time."""

import mytorch
from mytorch import Tensor

_BLOCK = 128


def _overlapping(a: Tensor, b: Tensor, threshold: float) -> Tensor:
    """Which pairs overlap by more than the threshold. A box is a column of x1, y1, x2, y2, area."""
    a, b = a[:, :, None], b[:, None]
    width = a[2].minimum(b[2]).sub_(a[0].maximum(b[0])).clamp_min_(0)
    height = a[3].minimum(b[3]).sub_(a[1].maximum(b[1])).clamp_min_(0)
    shared = width.mul_(height)
    return shared.div_((a[4] + b[4]).sub_(shared)) > threshold


def _survivors(boxes: Tensor, threshold: float) -> Tensor:
    """A box survives unless an earlier survivor overlaps it. Each round settles more boxes."""
    suppresses = _overlapping(boxes, boxes, threshold).triu(1)
    alive = ~suppresses.any(0)
    while not (updated := ~suppresses[alive].any(0)).equal(alive):
        alive = updated
    return alive


def nms(dets: Tensor, scores: Tensor, iou_threshold: float) -> Tensor:
    """The indices of the boxes that no better one suppresses, best first."""
    if dets.ndim != 2 or dets.size(1) != 4:
        raise RuntimeError(f"nms: boxes should have shape [N, 4], got {list(dets.shape)}")
    if scores.shape != dets.shape[:1]:
        raise RuntimeError(f"nms: scores should have shape [{len(dets)}], got {list(scores.shape)}")
    if not dets.is_floating_point():
        raise NotImplementedError(f"nms is not implemented for {dets.dtype}")
    order = scores.argsort(descending=True, stable=True)
    x1, y1, x2, y2 = dets.detach()[order].to(mytorch.promote_types(dets.dtype, mytorch.float32)).T
    boxes = mytorch.stack([x1, y1, x2, y2, (x2 - x1) * (y2 - y1)])
    kept = [order[:0]]
    while len(order):
        block, boxes = boxes[:, :_BLOCK], boxes[:, _BLOCK:]
        alive = _survivors(block, iou_threshold)
        kept.append(order[:_BLOCK][alive])
        remaining = ~_overlapping(block[:, alive], boxes, iou_threshold).any(0)
        boxes, order = boxes[:, remaining], order[_BLOCK:][remaining]
    return mytorch.cat(kept)
