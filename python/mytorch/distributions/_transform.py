"""The base of transforms, and the transforms that are made of others."""

import copy
import math
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import mytorch
from mytorch import Size, Tensor

from . import constraints
from ._attributes import formula
from .constraints import _part_lengths, _widened
from .utils import _sum_rightmost


def _same(a: Any, b: Any) -> bool:
    equal = a == b
    return bool(equal.all() if isinstance(equal, Tensor) else equal)


class Transform:
    """A map with a known Jacobian. With `cache_size=1` it remembers its latest pair of values.

    A subclass defines `_call`, `_inverse`, `log_abs_det_jacobian`, `domain` and `codomain`.
    """

    bijective: Any = False
    domain: Any
    codomain: Any
    _fields: tuple[str, ...] | None = None  # what equality compares; None means identity

    def __init__(self, cache_size: int = 0) -> None:
        if cache_size not in (0, 1):
            raise ValueError(f"cache_size must be 0 or 1, but got {cache_size}")
        self._cache_size = cache_size
        self._cached_x_y: tuple[Any, Any] = (None, None)

    @property
    def event_dim(self) -> int:
        """How many last dimensions form one value, if both sides agree on it."""
        if self.domain.event_dim != self.codomain.event_dim:
            raise ValueError("Please use either .domain.event_dim or .codomain.event_dim")
        return int(self.domain.event_dim)

    @property
    def inv(self) -> "Transform":
        """The inverse transform, which shares this one's cache."""
        return _InverseTransform(self)

    @property
    def sign(self) -> Any:
        """1 where a map of numbers increases, and -1 where it decreases."""
        raise NotImplementedError(f"{type(self).__name__} has no sign")

    def with_cache(self, cache_size: int = 1) -> "Transform":
        """This transform, remembering its latest pair of values (1) or none (0)."""
        if cache_size == self._cache_size:
            return self
        twin = copy.copy(self)
        Transform.__init__(twin, cache_size)
        return twin

    def __call__(self, x: Tensor) -> Tensor:
        if not self._cache_size:
            return self._call(x)
        if x is not self._cached_x_y[0]:
            self._cached_x_y = x, self._call(x)
        return self._cached_x_y[1]

    def _inv_call(self, y: Tensor) -> Tensor:
        if not self._cache_size:
            return self._inverse(y)
        if y is not self._cached_x_y[1]:
            self._cached_x_y = self._inverse(y), y
        return self._cached_x_y[0]

    def _call(self, x: Tensor) -> Tensor:
        raise NotImplementedError(f"{type(self).__name__} does not define _call")

    def _inverse(self, y: Tensor) -> Tensor:
        raise NotImplementedError(f"{type(self).__name__} does not define _inverse")

    def log_abs_det_jacobian(self, x: Tensor, y: Tensor) -> Tensor:
        """log |dy/dx| for each event, where y is the image of x."""
        raise NotImplementedError(f"{type(self).__name__} has no log_abs_det_jacobian")

    def forward_shape(self, shape: Any) -> Any:
        """The shape of the result for an input of this shape."""
        return shape

    def inverse_shape(self, shape: Any) -> Any:
        """The shape of the input that gives a result of this shape."""
        return shape

    def __eq__(self, other: object) -> bool:
        if self is other or self._fields is None or type(other) is not type(self):
            return self is other
        return all(_same(getattr(self, name), getattr(other, name)) for name in self._fields)

    def __hash__(self) -> int:
        return hash(type(self))

    def __repr__(self) -> str:
        return f"{type(self).__name__}()"


def _delegated(owner: str, name: str) -> Any:
    """A property that reads `name` from the attribute `owner`."""
    return formula(lambda self: getattr(getattr(self, owner), name))


class _InverseTransform(Transform):
    _fields = ("_inv",)
    domain, codomain = _delegated("_inv", "codomain"), _delegated("_inv", "domain")
    bijective, sign = _delegated("_inv", "bijective"), _delegated("_inv", "sign")
    forward_shape = _delegated("_inv", "inverse_shape")
    inverse_shape = _delegated("_inv", "forward_shape")

    def __init__(self, transform: Transform) -> None:
        super().__init__(transform._cache_size)
        self._inv = transform

    @property
    def inv(self) -> Transform:
        return self._inv

    def with_cache(self, cache_size: int = 1) -> Transform:
        return self._inv.with_cache(cache_size).inv

    def __call__(self, x: Tensor) -> Tensor:
        return self._inv._inv_call(x)

    def log_abs_det_jacobian(self, x: Tensor, y: Tensor) -> Tensor:
        return -self._inv.log_abs_det_jacobian(y, x)

    def __repr__(self) -> str:
        return f"_InverseTransform({self._inv})"


def _cached(parts: Iterable[Transform], cache_size: int) -> list[Transform]:
    listed = list(parts)
    if not all(isinstance(part, Transform) for part in listed):
        raise AssertionError(f"expected transforms, got {listed}")
    return [part.with_cache(cache_size) for part in listed] if cache_size else listed


class ComposeTransform(Transform):
    """Applies `parts` in order."""

    _fields = ("parts",)

    def __init__(self, parts: Iterable[Transform], cache_size: int = 0) -> None:
        super().__init__(cache_size)
        self.parts = _cached(parts, cache_size)

    def _event_dims(self) -> list[int]:
        """The fewest event dimensions that serve all parts: before each, and after the last."""
        dims = [0]
        for part in self.parts:
            missing = max(part.domain.event_dim - dims[-1], 0)
            dims = [dim + missing for dim in dims]
            dims.append(dims[-1] - part.domain.event_dim + part.codomain.event_dim)
        return dims

    def _end(self, name: str, index: int) -> constraints.Constraint:
        end = getattr(self.parts[index], name) if self.parts else constraints.real
        return _widened(end, self._event_dims()[index] - end.event_dim)

    domain = formula(lambda self: self._end("domain", 0))
    codomain = formula(lambda self: self._end("codomain", -1))
    bijective = formula(lambda self: all(part.bijective for part in self.parts))

    @property
    def sign(self) -> Any:
        return math.prod(part.sign for part in self.parts)

    @property
    def inv(self) -> Transform:
        return ComposeTransform([part.inv for part in self.parts[::-1]])

    def with_cache(self, cache_size: int = 1) -> Transform:
        return self if cache_size == self._cache_size else ComposeTransform(self.parts, cache_size)

    def __call__(self, x: Tensor) -> Tensor:
        for step in self.parts:
            x = step(x)
        return x

    def log_abs_det_jacobian(self, x: Tensor, y: Tensor) -> Tensor:
        total = None
        for place, (part, dims) in enumerate(zip(self.parts, self._event_dims(), strict=False), 1):
            image = y if place == len(self.parts) else part(x)
            term = _sum_rightmost(part.log_abs_det_jacobian(x, image), dims - part.domain.event_dim)
            x, total = image, term if total is None else total + term
        return mytorch.zeros_like(x) if total is None else total

    def forward_shape(self, shape: Any) -> Any:
        for step in self.parts:
            shape = step.forward_shape(shape)
        return shape

    def inverse_shape(self, shape: Any) -> Any:
        return self.inv.forward_shape(shape)

    def __repr__(self) -> str:
        return "ComposeTransform(\n    " + ",\n    ".join(map(repr, self.parts)) + "\n)"


identity_transform = ComposeTransform([])


class IndependentTransform(Transform):
    """Counts the last batch dimensions of another transform as part of one event."""

    _fields = ("base_transform", "reinterpreted_batch_ndims")
    bijective, sign, forward_shape, inverse_shape = (
        _delegated("base_transform", name)
        for name in ("bijective", "sign", "forward_shape", "inverse_shape")
    )

    def __init__(
        self, base_transform: Transform, reinterpreted_batch_ndims: int, cache_size: int = 0
    ) -> None:
        super().__init__(cache_size)
        self.base_transform = base_transform.with_cache(cache_size)
        self.reinterpreted_batch_ndims = reinterpreted_batch_ndims

    def _joined(self, end: constraints.Constraint) -> constraints.Constraint:
        return constraints.independent(end, self.reinterpreted_batch_ndims)

    domain = formula(lambda self: self._joined(self.base_transform.domain))
    codomain = formula(lambda self: self._joined(self.base_transform.codomain))

    def _call(self, x: Tensor) -> Tensor:
        _require_dims(x.shape, self.domain.event_dim)
        return self.base_transform(x)

    def _inverse(self, y: Tensor) -> Tensor:
        _require_dims(y.shape, self.codomain.event_dim)
        return self.base_transform.inv(y)

    def log_abs_det_jacobian(self, x: Tensor, y: Tensor) -> Tensor:
        each = self.base_transform.log_abs_det_jacobian(x, y)
        return _sum_rightmost(each, self.reinterpreted_batch_ndims)

    def __repr__(self) -> str:
        return f"IndependentTransform({self.base_transform}, {self.reinterpreted_batch_ndims})"


def _require_dims(shape: Sequence[int], count: int) -> None:
    if len(shape) < count:
        raise ValueError(f"Too few dimensions on input: {tuple(shape)} has fewer than {count}")


def _replace_tail(shape: Sequence[int], old: Sequence[int], new: Sequence[int]) -> Size:
    _require_dims(shape, len(old))
    cut = len(shape) - len(old)
    if tuple(shape[cut:]) != tuple(old):
        raise ValueError(f"Shape mismatch: expected {tuple(old)} but got {tuple(shape[cut:])}")
    return Size((*shape[:cut], *new))


class ReshapeTransform(Transform):
    """Gives the last dimensions another shape."""

    bijective, _fields = True, ("in_shape", "out_shape")
    domain = formula(lambda self: constraints.independent(constraints.real, len(self.in_shape)))
    codomain = formula(lambda self: constraints.independent(constraints.real, len(self.out_shape)))

    def __init__(
        self, in_shape: Sequence[int], out_shape: Sequence[int], cache_size: int = 0
    ) -> None:
        super().__init__(cache_size)
        self.in_shape, self.out_shape = Size(in_shape), Size(out_shape)
        if math.prod(in_shape) != math.prod(out_shape):
            raise ValueError(f"{in_shape} and {out_shape} have different numbers of elements")

    def forward_shape(self, shape: Any) -> Any:
        return _replace_tail(shape, self.in_shape, self.out_shape)

    def inverse_shape(self, shape: Any) -> Any:
        return _replace_tail(shape, self.out_shape, self.in_shape)

    def _call(self, x: Tensor) -> Tensor:
        return x.reshape(self.forward_shape(x.shape))

    def _inverse(self, y: Tensor) -> Tensor:
        return y.reshape(self.inverse_shape(y.shape))

    def log_abs_det_jacobian(self, x: Tensor, y: Tensor) -> Tensor:
        return x.new_zeros(_replace_tail(x.shape, self.in_shape, ()))


class _Piecewise(Transform):
    """A transform for each piece of a tensor along `dim`."""

    _join: Callable[..., Tensor]
    bijective = formula(lambda self: all(part.bijective for part in self.transforms))
    domain = formula(lambda self: self._joined([part.domain for part in self.transforms]))
    codomain = formula(lambda self: self._joined([part.codomain for part in self.transforms]))

    def __init__(self, tseq: Iterable[Transform], dim: int = 0, cache_size: int = 0) -> None:
        super().__init__(cache_size)
        self.transforms, self.dim = _cached(tseq, cache_size), dim

    def _pieces(self, x: Tensor, size: int) -> Iterable[tuple[Transform, Tensor]]:
        if not -x.ndim <= self.dim < x.ndim or x.shape[self.dim] != size:
            raise AssertionError(f"expected size {size} at dim {self.dim} of {tuple(x.shape)}")
        lengths = getattr(self, "lengths", None)
        pieces = x.unbind(self.dim) if lengths is None else x.split(lengths, self.dim)
        return zip(self.transforms, pieces, strict=True)

    def _split(self, x: Tensor) -> Iterable[tuple[Transform, Tensor]]:
        return self._pieces(x, getattr(self, "length", len(self.transforms)))

    def _call(self, x: Tensor) -> Tensor:
        return self._join([part(piece) for part, piece in self._split(x)], self.dim)

    def _inverse(self, y: Tensor) -> Tensor:
        return self._join([part.inv(piece) for part, piece in self._split(y)], self.dim)

    def log_abs_det_jacobian(self, x: Tensor, y: Tensor) -> Tensor:
        event_dim = max(part.domain.event_dim for part in self.transforms)
        terms = [
            _sum_rightmost(part.log_abs_det_jacobian(a, b), event_dim - part.domain.event_dim)
            for (part, a), (_, b) in zip(self._split(x), self._split(y), strict=True)
        ]
        dim = self.dim % x.ndim
        if dim < x.ndim - event_dim:
            return self._join(terms, dim)
        return sum(terms[1:], terms[0])  # the pieces are parts of one event


class CatTransform(_Piecewise):
    """Applies each of `tseq` to a slice along `dim`, of length 1 unless `lengths` are given."""

    _fields, _join = ("transforms", "dim", "lengths"), staticmethod(mytorch.cat)

    def __init__(
        self,
        tseq: Iterable[Transform],
        dim: int = 0,
        lengths: Sequence[int] | None = None,
        cache_size: int = 0,
    ) -> None:
        super().__init__(tseq, dim, cache_size)
        self.lengths = _part_lengths(lengths, len(self.transforms))
        self.length = sum(self.lengths)

    def _joined(self, ends: list[constraints.Constraint]) -> constraints.Constraint:
        return constraints.cat(ends, self.dim, self.lengths)


class StackTransform(_Piecewise):
    """Applies each of `tseq` at one index of `dim`."""

    _fields, _join = ("transforms", "dim"), staticmethod(mytorch.stack)

    def _joined(self, ends: list[constraints.Constraint]) -> constraints.Constraint:
        return constraints.stack(ends, self.dim)
