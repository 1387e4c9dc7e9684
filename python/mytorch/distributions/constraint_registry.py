"""Transforms from unconstrained numbers onto a constraint.

`biject_to` gives bijections with Jacobians, and `transform_to` may give a cheaper surjection.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

from . import constraints as sets
from . import transforms as maps
from .transforms import AffineTransform, ComposeTransform, Transform

__all__ = ["ConstraintRegistry", "biject_to", "transform_to"]


class ConstraintRegistry:
    """Called with a constraint, it calls the factory registered for that class."""

    def __init__(self) -> None:
        self._registry: dict[type, Callable[[Any], Transform]] = {}

    def register(self, constraint: Any, factory: Callable[[Any], Transform] | None = None) -> Any:
        """Takes a class of constraints or one of them. Without `factory`, it is a decorator."""
        kind = constraint if isinstance(constraint, type) else type(constraint)
        if not issubclass(kind, sets.Constraint):
            raise TypeError(f"Expected a Constraint subclass or instance, but got {constraint}")
        if factory is None:
            return partial(self.register, kind)
        self._registry[kind] = factory
        return factory

    def __call__(self, constraint: sets.Constraint) -> Transform:
        kind = type(constraint)
        if kind not in self._registry:
            raise NotImplementedError(f"Cannot transform {kind.__name__} constraints")
        return self._registry[kind](constraint)


def _onto_ray(start: Any, direction: int) -> Transform:
    return ComposeTransform([maps.ExpTransform(), AffineTransform(start, direction)])


def _onto_interval(interval: Any) -> Transform:
    low, high = interval.lower_bound, interval.upper_bound
    if isinstance(low, int | float) and isinstance(high, int | float) and (low, high) == (0, 1):
        return maps.SigmoidTransform()
    return ComposeTransform([maps.SigmoidTransform(), AffineTransform(low, high - low)])


def _new_registry(more: dict[type, Callable[[Any], Transform]]) -> ConstraintRegistry:
    onto = ConstraintRegistry()
    onto._registry = {
        sets._Real: lambda _: maps.identity_transform,
        sets.greater_than: lambda c: _onto_ray(c.lower_bound, 1),
        sets.greater_than_eq: lambda c: _onto_ray(c.lower_bound, 1),
        sets.less_than: lambda c: _onto_ray(c.upper_bound, -1),
        sets.interval: _onto_interval,
        sets.half_open_interval: _onto_interval,
        sets._CorrCholesky: lambda _: maps.CorrCholeskyTransform(),
        sets.cat: lambda c: maps.CatTransform(map(onto, c.cseq), c.dim, c.lengths),
        sets.stack: lambda c: maps.StackTransform(map(onto, c.cseq), c.dim),
        sets.independent: lambda c: maps.IndependentTransform(
            onto(c.base_constraint), c.reinterpreted_batch_ndims
        ),
        **more,
    }
    return onto


biject_to = _new_registry({sets._Simplex: lambda _: maps.StickBreakingTransform()})
transform_to = _new_registry(
    {
        sets._Simplex: lambda _: maps.SoftmaxTransform(),
        sets._LowerCholesky: lambda _: maps.LowerCholeskyTransform(),
        sets._PositiveDefinite: lambda _: maps.PositiveDefiniteTransform(),
        sets._PositiveSemidefinite: lambda _: maps.PositiveDefiniteTransform(),
    }
)
