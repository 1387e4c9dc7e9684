"""Sets of values, for the parameters and supports of distributions."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import mytorch
from mytorch import Tensor

from ._attributes import Described, formula
from .utils import _diagonal, _merge_rightmost

_TOLERANCE = 1e-6


class Constraint:
    """A set whose members take up the last `event_dim` dimensions of a tensor."""

    is_discrete: bool = False
    event_dim: int = 0

    def check(self, value: Tensor) -> Tensor:
        """Whether each member of a batch lies in the set."""
        raise NotImplementedError(f"{type(self).__name__} does not define check")

    def __repr__(self) -> str:
        ends = [end for end in ("lower_bound", "upper_bound") if hasattr(self, end)]
        fields = ", ".join(f"{end}={getattr(self, end)}" for end in ends)
        return f"{type(self).__name__.lstrip('_')}({fields})"


class _Dependent(Constraint):
    """Stands for a set that depends on other values. Calling it declares what is known."""

    def __init__(
        self, *, is_discrete: Any = NotImplemented, event_dim: Any = NotImplemented
    ) -> None:
        self._known = {"is_discrete": is_discrete, "event_dim": event_dim}

    def _fact(self, name: str) -> Any:
        if self._known[name] is NotImplemented:
            raise NotImplementedError(f".{name} cannot be determined statically")
        return self._known[name]

    is_discrete = formula(lambda self: self._fact("is_discrete"))
    event_dim = formula(lambda self: self._fact("event_dim"))

    def __call__(self, **known: Any) -> Any:
        return _Dependent(**(self._known | known))

    def check(self, value: Tensor) -> Tensor:
        raise ValueError("Cannot determine validity of dependent constraint")


class _DependentProperty(Described, _Dependent):
    """A property that reads as a dependent constraint on the class."""

    def __init__(self, fn: Callable[[Any], Any] | None = None, **known: Any) -> None:
        property.__init__(self, fn)
        _Dependent.__init__(self, **known)

    def __call__(self, fn: Callable[[Any], Any]) -> Any:  # type: ignore[override]
        return _DependentProperty(fn, **self._known)


def is_dependent(constraint: Constraint) -> bool:
    """Whether the set is unknown until other values are given."""
    return isinstance(constraint, _Dependent)


class _Wrapper(Constraint):
    def __init__(self, base_constraint: Constraint) -> None:
        if not isinstance(base_constraint, Constraint):
            raise AssertionError(f"expected a Constraint, got {type(base_constraint).__name__}")
        self.base_constraint = base_constraint

    is_discrete = formula(lambda self: self.base_constraint.is_discrete)

    def _require_dims(self, value: Tensor) -> None:
        if value.ndim < self.event_dim:
            raise ValueError(f"Expected value.dim() >= {self.event_dim} but got {value.ndim}")


class _IndependentConstraint(_Wrapper):
    """Joins the last batch dimensions of another constraint into one member."""

    def __init__(self, base_constraint: Constraint, reinterpreted_batch_ndims: int) -> None:
        super().__init__(base_constraint)
        if not isinstance(reinterpreted_batch_ndims, int) or reinterpreted_batch_ndims < 0:
            raise AssertionError(f"expected a count of dimensions, got {reinterpreted_batch_ndims}")
        self.reinterpreted_batch_ndims = reinterpreted_batch_ndims

    @property
    def event_dim(self) -> int:  # type: ignore[override]
        return self.reinterpreted_batch_ndims + self.base_constraint.event_dim

    def check(self, value: Tensor) -> Tensor:
        self._require_dims(value)
        inside = self.base_constraint.check(value)
        return _merge_rightmost(inside, self.reinterpreted_batch_ndims).all(-1)

    def __repr__(self) -> str:
        return f"IndependentConstraint({self.base_constraint}, {self.reinterpreted_batch_ndims})"


def _widened(constraint: Constraint, count: int) -> Constraint:
    return _IndependentConstraint(constraint, count) if count else constraint


class MixtureSameFamilyConstraint(_Wrapper):
    """What every component of a mixture supports."""

    event_dim = formula(lambda self: self.base_constraint.event_dim)

    def check(self, value: Tensor) -> Tensor:
        self._require_dims(value)
        return self.base_constraint.check(value.unsqueeze(-self.event_dim - 1)).all(-1)

    def __repr__(self) -> str:
        return f"MixtureSameFamilyConstraint({self.base_constraint})"


class _Real(Constraint):
    def check(self, value: Tensor) -> Tensor:
        return value == value


class _Boolean(Constraint):
    is_discrete = True

    def check(self, value: Tensor) -> Tensor:
        return value.eq(0) | value.eq(1)


class _Range(Constraint):
    """Numbers within the bounds that it has, and whole ones if it is discrete."""

    lower_bound: Any
    upper_bound: Any
    _excluded = ""

    def check(self, value: Tensor) -> Tensor:
        tests = [value % 1 == 0] if self.is_discrete else []
        if (low := getattr(self, "lower_bound", None)) is not None:
            tests.append(value > low if self._excluded == "lower" else value >= low)
        if (high := getattr(self, "upper_bound", None)) is not None:
            tests.append(value < high if self._excluded == "upper" else value <= high)
        inside = tests.pop()
        while tests:
            inside = inside & tests.pop()
        return inside


class _Above(_Range):
    def __init__(self, lower_bound: Any) -> None:
        self.lower_bound = lower_bound


class _Below(_Range):
    def __init__(self, upper_bound: Any) -> None:
        self.upper_bound = upper_bound


class _Between(_Range):
    def __init__(self, lower_bound: Any, upper_bound: Any) -> None:
        self.lower_bound, self.upper_bound = lower_bound, upper_bound


class _GreaterThan(_Above):
    """The reals above a bound."""

    _excluded = "lower"


class _GreaterThanEq(_Above):
    """The reals from a bound upward."""


class _LessThan(_Below):
    """The reals below a bound."""

    _excluded = "upper"


class _Interval(_Between):
    """The reals between two bounds, both included."""


class _HalfOpenInterval(_Between):
    """The reals from the lower bound to just below the upper one."""

    _excluded = "upper"


class _IntegerGreaterThan(_Above):
    is_discrete = True


class _IntegerLessThan(_Below):
    is_discrete = True


class _IntegerInterval(_Between):
    """The whole numbers between two bounds, both included."""

    is_discrete = True


class _Simplex(Constraint):
    event_dim = 1

    def check(self, value: Tensor) -> Tensor:
        return value.ge(0).all(-1) & (value.sum(-1) - 1).abs().lt(_TOLERANCE)


class _OneHot(Constraint):
    is_discrete, event_dim = True, 1

    def check(self, value: Tensor) -> Tensor:
        return boolean.check(value).all(-1) & value.sum(-1).eq(1)


class _Multinomial(_Below):
    """Vectors of counts whose total is at most `upper_bound`."""

    is_discrete, event_dim = True, 1

    def check(self, value: Tensor) -> Tensor:
        return value.ge(0).all(-1) & value.sum(-1).le(self.upper_bound)

    def __repr__(self) -> str:
        return "Multinomial()"


class _LowerTriangular(Constraint):
    event_dim = 2

    def check(self, value: Tensor) -> Tensor:
        return value.tril().eq(value).flatten(-2).all(-1)


class _LowerCholesky(Constraint):
    event_dim = 2

    def check(self, value: Tensor) -> Tensor:
        return lower_triangular.check(value) & _diagonal(value).gt(0).all(-1)


class _CorrCholesky(Constraint):
    event_dim = 2

    def check(self, value: Tensor) -> Tensor:
        slack = 10 * value.shape[-1] * mytorch.finfo(value.dtype).eps
        lengths = value.detach().square().sum(-1).sqrt()
        return lower_cholesky.check(value) & (lengths - 1).abs().le(slack).all(-1)


class _Square(Constraint):
    event_dim = 2

    def check(self, value: Tensor) -> Tensor:
        *batch, rows, columns = value.shape
        return value.new_full(batch, rows == columns, dtype=mytorch.bool)


class _Symmetric(_Square):
    def check(self, value: Tensor) -> Tensor:
        if value.shape[-1] != value.shape[-2]:
            return super().check(value)
        mirrored = value.isclose(value.mT, atol=_TOLERANCE).flatten(-2).all(-1)
        return mirrored & self._has_spectrum(value.detach()) if mirrored.all() else mirrored

    def _has_spectrum(self, value: Tensor) -> Tensor | bool:
        return True


class _PositiveSemidefinite(_Symmetric):
    def _has_spectrum(self, value: Tensor) -> Tensor:
        return mytorch.linalg.eigvalsh(value).ge(0).all(-1)


class _PositiveDefinite(_Symmetric):
    def _has_spectrum(self, value: Tensor) -> Tensor:
        return mytorch.linalg.cholesky_ex(value)[1].eq(0)


class _Joined(Constraint):
    """A constraint for each part of a tensor along `dim`."""

    def __init__(self, cseq: Iterable[Constraint], dim: int = 0) -> None:
        self.cseq, self.dim = list(cseq), dim
        if not all(isinstance(part, Constraint) for part in self.cseq):
            raise AssertionError(f"expected constraints, got {self.cseq}")

    @property
    def is_discrete(self) -> bool:  # type: ignore[override]
        return any(part.is_discrete for part in self.cseq)

    @property
    def event_dim(self) -> int:  # type: ignore[override]
        return max(part.event_dim for part in self.cseq)

    def _check_each(self, pieces: Iterable[Tensor]) -> list[Tensor]:
        return [part.check(piece) for part, piece in zip(self.cseq, pieces, strict=False)]


def _part_lengths(lengths: Sequence[int] | None, count: int) -> list[int]:
    if lengths is not None and len(lengths) != count:
        raise AssertionError(f"got {len(lengths)} lengths for {count} parts")
    return [1] * count if lengths is None else list(lengths)


class _Cat(_Joined):
    """A constraint for each stretch along `dim`, of the given lengths."""

    def __init__(
        self, cseq: Iterable[Constraint], dim: int = 0, lengths: Sequence[int] | None = None
    ) -> None:
        super().__init__(cseq, dim)
        self.lengths = _part_lengths(lengths, len(self.cseq))

    def check(self, value: Tensor) -> Tensor:
        return mytorch.cat(self._check_each(value.split(self.lengths, self.dim)), self.dim)


class _Stack(_Joined):
    """A constraint for each index along `dim`."""

    @property
    def event_dim(self) -> int:  # type: ignore[override]
        inner = super().event_dim
        return inner + (self.dim + inner < 0)

    def check(self, value: Tensor) -> Tensor:
        return mytorch.stack(self._check_each(value.unbind(self.dim)), self.dim)


dependent, dependent_property = _Dependent(), _DependentProperty
independent, cat, stack = _IndependentConstraint, _Cat, _Stack
greater_than, greater_than_eq, less_than = _GreaterThan, _GreaterThanEq, _LessThan
interval, half_open_interval = _Interval, _HalfOpenInterval
integer_interval, multinomial = _IntegerInterval, _Multinomial

real, boolean, unit_interval = _Real(), _Boolean(), interval(0.0, 1.0)
positive, nonnegative = greater_than(0.0), greater_than_eq(0.0)
positive_integer, nonnegative_integer = _IntegerGreaterThan(1), _IntegerGreaterThan(0)
real_vector, simplex, one_hot = independent(real, 1), _Simplex(), _OneHot()
square, symmetric, lower_triangular = _Square(), _Symmetric(), _LowerTriangular()
lower_cholesky, corr_cholesky = _LowerCholesky(), _CorrCholesky()
positive_semidefinite, positive_definite = _PositiveSemidefinite(), _PositiveDefinite()
