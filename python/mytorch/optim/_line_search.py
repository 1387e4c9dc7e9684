"""A line search for the strong Wolfe conditions (Nocedal and Wright, algorithms 3.5 and 3.6)."""

from collections.abc import Callable
from typing import NamedTuple

from mytorch._tensor import Tensor

_SUFFICIENT_DECREASE, _CURVATURE = 1e-4, 0.9
_SMALLEST_MOVE = 1e-9


class Point(NamedTuple):
    distance: float
    loss: float
    grad: Tensor
    slope: float  # of the loss along the line


def _cubic_minimum(a: Point, b: Point, low: float, high: float) -> float:
    """Where, within low..high, the cubic through both points with their slopes is least."""
    a, b = sorted((a, b), key=lambda point: point.distance)
    try:
        bend = a.slope + b.slope - 3 * (a.loss - b.loss) / (a.distance - b.distance)
        square = bend * bend - a.slope * b.slope
        if square >= 0:
            root = square**0.5
            share = (b.slope + root - bend) / (b.slope - a.slope + 2 * root)
            return min(max(b.distance - (b.distance - a.distance) * share, low), high)
    except ZeroDivisionError:
        pass
    return (low + high) / 2


class LineSearch:
    """`probe` evaluates a distance. A unit of distance moves a parameter by `reach` at most."""

    def __init__(
        self, probe: Callable[[float], Point], start: Point, reach: float, budget: int
    ) -> None:
        self._probe, self._start, self._reach, self._budget = probe, start, reach, budget
        self.evaluations = 0

    def _visit(self, distance: float) -> Point:
        self.evaluations += 1
        return self._probe(distance)

    def _too_high(self, point: Point) -> bool:
        """Judged in the parameters' precision, since the loss cannot show a smaller decrease."""
        bound = self._start.loss + _SUFFICIENT_DECREASE * point.distance * self._start.slope
        loss, bound = point.grad.new_tensor([point.loss, bound], device="cpu").tolist()
        return loss > bound

    def _flat_enough(self, point: Point) -> bool:
        return abs(point.slope) <= -_CURVATURE * self._start.slope

    def run(self, distance: float) -> Point:
        """Goes further until a minimum is bracketed."""
        before, point = self._start, self._visit(distance)
        while self.evaluations <= self._budget:
            if self._too_high(point) or (self.evaluations > 2 and point.loss >= before.loss):
                return self._zoom(before, point)
            if self._flat_enough(point):
                return point
            if point.slope >= 0:
                return self._zoom(before, point)
            least = point.distance + 0.01 * (point.distance - before.distance)
            before, point = (
                point,
                self._visit(_cubic_minimum(before, point, least, 10 * point.distance)),
            )
        return self._zoom(self._start, point)

    def _zoom(self, *ends: Point) -> Point:
        best, other = sorted(ends, key=lambda point: point.loss)
        hugged = False
        while self.evaluations <= self._budget:
            low, high = sorted((best.distance, other.distance))
            if (high - low) * self._reach < _SMALLEST_MOVE:
                break
            distance, margin = _cubic_minimum(best, other, low, high), 0.1 * (high - low)
            # A trial near an end is allowed once; after that it is pushed inwards.
            near_end = min(high - distance, distance - low) < margin
            if near_end and (hugged or distance in (low, high)):
                distance, near_end = min(max(distance, low + margin), high - margin), False
            hugged = near_end
            point = self._visit(distance)
            if self._too_high(point) or point.loss >= best.loss:
                best, other = sorted((best, point), key=lambda each: each.loss)
            elif self._flat_enough(point):
                return point
            else:
                best, other = (
                    point,
                    best if point.slope * (other.distance - best.distance) >= 0 else other,
                )
        return best
