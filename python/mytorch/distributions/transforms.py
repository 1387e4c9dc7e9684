"""Maps between constrained sets, with their inverses and Jacobians."""

import math
from typing import Any

import mytorch
from mytorch import Size, Tensor
from mytorch.nn.functional import logsigmoid, pad, softplus

from . import constraints
from ._attributes import formula
from ._transform import (
    CatTransform,
    ComposeTransform,
    IndependentTransform,
    ReshapeTransform,
    StackTransform,
    Transform,
    _delegated,
    _InverseTransform,  # noqa: F401
    _replace_tail,
    _require_dims,
    identity_transform,
)
from .constraints import _widened, positive, real, real_vector, simplex, unit_interval
from .utils import _diagonal, _sum_rightmost, broadcast_all, tril_matrix_to_vec, vec_to_tril_matrix

__all__ = [
    "AbsTransform", "AffineTransform", "CatTransform", "ComposeTransform", "CorrCholeskyTransform",
    "CumulativeDistributionTransform", "ExpTransform", "IndependentTransform",
    "LowerCholeskyTransform", "PositiveDefiniteTransform", "PowerTransform", "ReshapeTransform",
    "SigmoidTransform", "SoftmaxTransform", "SoftplusTransform", "StackTransform",
    "StickBreakingTransform", "TanhTransform", "Transform", "identity_transform",
]  # fmt: skip


def _inside_unit(x: Tensor) -> Tensor:
    limits = mytorch.finfo(x.dtype)
    return x.clamp(limits.tiny, 1 - limits.eps)


def _log_sech(x: Tensor) -> Tensor:
    return math.log(2) + logsigmoid(2 * x) - x


class _Increasing(Transform):
    bijective, sign, domain, _fields = True, 1, real, ()


class ExpTransform(_Increasing):
    """y = exp(x)."""

    codomain = positive

    def _call(self, x: Tensor) -> Tensor:
        return x.exp()

    def _inverse(self, y: Tensor) -> Tensor:
        return y.log()

    def log_abs_det_jacobian(self, x: Tensor, y: Tensor) -> Tensor:
        return x


class SigmoidTransform(_Increasing):
    """y = 1 / (1 + exp(-x)), kept from rounding to 0 or 1."""

    codomain = unit_interval

    def _call(self, x: Tensor) -> Tensor:
        return _inside_unit(x.sigmoid())

    def _inverse(self, y: Tensor) -> Tensor:
        return _inside_unit(y).logit()

    def log_abs_det_jacobian(self, x: Tensor, y: Tensor) -> Tensor:
        return logsigmoid(x) + logsigmoid(-x)


class SoftplusTransform(_Increasing):
    """y = log(1 + exp(x))."""

    codomain = positive

    def _call(self, x: Tensor) -> Tensor:
        return softplus(x)

    def _inverse(self, y: Tensor) -> Tensor:
        return y + mytorch.log(-mytorch.expm1(-y))

    def log_abs_det_jacobian(self, x: Tensor, y: Tensor) -> Tensor:
        return logsigmoid(x)


class TanhTransform(_Increasing):
    """y = tanh(x). Use `cache_size=1` where y may round to 1, whose inverse is infinite."""

    codomain = constraints.interval(-1.0, 1.0)

    def _call(self, x: Tensor) -> Tensor:
        return x.tanh()

    def _inverse(self, y: Tensor) -> Tensor:
        return y.atanh()

    def log_abs_det_jacobian(self, x: Tensor, y: Tensor) -> Tensor:
        return 2 * _log_sech(x)


class CumulativeDistributionTransform(Transform):
    """y = distribution.cdf(x)."""

    bijective, sign, _fields = True, 1, ("distribution",)
    domain, codomain = _delegated("distribution", "support"), unit_interval
    _call, _inverse = _delegated("distribution", "cdf"), _delegated("distribution", "icdf")

    def __init__(self, distribution: Any, cache_size: int = 0) -> None:
        super().__init__(cache_size)
        self.distribution = distribution

    def log_abs_det_jacobian(self, x: Tensor, y: Tensor) -> Tensor:
        return self.distribution.log_prob(x)


class AbsTransform(Transform):
    """y = |x|."""

    domain, codomain, _fields = real, positive, ()

    def _call(self, x: Tensor) -> Tensor:
        return x.abs()

    def _inverse(self, y: Tensor) -> Tensor:
        return y


class _Parameterised(Transform):
    """A bijection of numbers whose `_fields` broadcast with them."""

    bijective = True
    _fields: tuple[str, ...]

    def forward_shape(self, shape: Any) -> Any:
        shapes = [getattr(getattr(self, name), "shape", ()) for name in self._fields]
        return mytorch.broadcast_shapes(shape, *shapes)

    inverse_shape = forward_shape


class PowerTransform(_Parameterised):
    """y = x ** exponent."""

    domain, codomain, _fields = positive, positive, ("exponent",)

    def __init__(self, exponent: Tensor | float, cache_size: int = 0) -> None:
        super().__init__(cache_size)
        self.exponent = broadcast_all(exponent)[0]

    @property
    def sign(self) -> Any:
        return self.exponent.sign()

    def _call(self, x: Tensor) -> Tensor:
        return x**self.exponent

    def _inverse(self, y: Tensor) -> Tensor:
        return y ** self.exponent.reciprocal()

    def log_abs_det_jacobian(self, x: Tensor, y: Tensor) -> Tensor:
        return mytorch.log(abs(y / x * self.exponent))


class AffineTransform(_Parameterised):
    """y = loc + scale * x, where an event has `event_dim` dimensions."""

    _fields = ("loc", "scale", "event_dim")
    domain = codomain = formula(lambda self: _widened(real, self._event_dim))

    def __init__(self, loc: Any, scale: Any, event_dim: int = 0, cache_size: int = 0) -> None:
        super().__init__(cache_size)
        self.loc, self.scale, self._event_dim = loc, scale, event_dim

    @property
    def sign(self) -> Any:
        scale = self.scale
        return scale.sign() if isinstance(scale, Tensor) else int(scale > 0) - int(scale < 0)

    def _call(self, x: Tensor) -> Tensor:
        return x * self.scale + self.loc

    def _inverse(self, y: Tensor) -> Tensor:
        return (y - self.loc) / self.scale

    def log_abs_det_jacobian(self, x: Tensor, y: Tensor) -> Tensor:
        size = abs(self.scale)
        each = size.log() if isinstance(size, Tensor) else x.new_full((), math.log(size))
        return _sum_rightmost(each.expand(self.forward_shape(x.shape)), self._event_dim)


class SoftmaxTransform(Transform):
    """Onto the simplex, though not one to one."""

    domain, codomain, _fields = real_vector, simplex, ()

    def _call(self, x: Tensor) -> Tensor:
        return x.softmax(-1)

    def _inverse(self, y: Tensor) -> Tensor:
        return y.log()

    def forward_shape(self, shape: Any) -> Any:
        _require_dims(shape, 1)
        return shape

    inverse_shape = forward_shape


def _leftovers(kept: Tensor) -> Tensor:
    """What is left of a stick before each cut and after the last, from the share each keeps."""
    return pad(kept.cumprod(-1), (1, 0), value=1)


class StickBreakingTransform(Transform):
    """A bijection onto the simplex of one more coordinate, which takes 0 to its centre."""

    domain, codomain, bijective, _fields = real_vector, simplex, True, ()

    @staticmethod
    def _centre(x: Tensor) -> Tensor:
        return mytorch.arange(x.shape[-1], 0, -1, dtype=x.dtype, device=x.device).log()

    def _call(self, x: Tensor) -> Tensor:
        taken = _inside_unit((x - self._centre(x)).sigmoid())
        return _leftovers(1 - taken) * pad(taken, (0, 1), value=1)

    def _inverse(self, y: Tensor) -> Tensor:
        rest = y[..., 1:].flip(-1).cumsum(-1).flip(-1).clamp(min=mytorch.finfo(y.dtype).tiny)
        return y[..., :-1].log() - rest.log() + self._centre(rest)

    def log_abs_det_jacobian(self, x: Tensor, y: Tensor) -> Tensor:
        return (logsigmoid(self._centre(x) - x) + y[..., :-1].log()).sum(-1)

    def forward_shape(self, shape: Any) -> Any:
        _require_dims(shape, 1)
        return Size((*shape[:-1], shape[-1] + 1))

    def inverse_shape(self, shape: Any) -> Any:
        _require_dims(shape, 1)
        return Size((*shape[:-1], shape[-1] - 1))


class CorrCholeskyTransform(Transform):
    """From n (n - 1) / 2 numbers to the Cholesky factor of a correlation matrix.

    Their tanh are partial correlations, each of which takes its share of a row's unit length.
    """

    domain, codomain, bijective, _fields = real_vector, constraints.corr_cholesky, True, ()

    def _call(self, x: Tensor) -> Tensor:
        limit = 1 - mytorch.finfo(x.dtype).eps
        partial = vec_to_tril_matrix(x.tanh().clamp(-limit, limit), -1)
        ones = mytorch.eye(partial.shape[-1], dtype=x.dtype, device=x.device)
        return (partial + ones) * _leftovers((1 - partial.square()).sqrt()[..., :-1])

    def _inverse(self, y: Tensor) -> Tensor:
        left = tril_matrix_to_vec(y.square().flip(-1).cumsum(-1).flip(-1), -1)
        return (tril_matrix_to_vec(y, -1) * left.rsqrt()).atanh()

    def log_abs_det_jacobian(self, x: Tensor, y: Tensor, intermediates: Any = None) -> Tensor:
        # A factor sech(x) shortens each later entry left of the diagonal, and tanh' is sech^2.
        rows, columns = mytorch.tril_indices(y.shape[-1], y.shape[-1], -1, device=x.device)
        return ((rows - columns + 1) * _log_sech(x)).sum(-1)

    def forward_shape(self, shape: Any) -> Any:
        _require_dims(shape, 1)
        size = math.isqrt(2 * shape[-1]) + 1
        return _replace_tail(shape, (size * (size - 1) // 2,), (size, size))

    def inverse_shape(self, shape: Any) -> Any:
        _require_dims(shape, 2)
        size = shape[-1]
        return _replace_tail(shape, (size, size), (size * (size - 1) // 2,))


class LowerCholeskyTransform(Transform):
    """Keeps the lower triangle, with the exponential of its diagonal."""

    domain, codomain, _fields = _widened(real, 2), constraints.lower_cholesky, ()

    def _call(self, x: Tensor) -> Tensor:
        return x.tril(-1) + mytorch.diag_embed(_diagonal(x).exp())

    def _inverse(self, y: Tensor) -> Tensor:
        return y.tril(-1) + mytorch.diag_embed(_diagonal(y).log())


class PositiveDefiniteTransform(Transform):
    """y = L L^T, where L comes from `LowerCholeskyTransform`."""

    domain, codomain, _fields = _widened(real, 2), constraints.positive_definite, ()

    def _call(self, x: Tensor) -> Tensor:
        factor = LowerCholeskyTransform()(x)
        return factor @ factor.mT

    def _inverse(self, y: Tensor) -> Tensor:
        return LowerCholeskyTransform().inv(mytorch.linalg.cholesky(y))
