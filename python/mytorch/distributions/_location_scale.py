"""Distributions of numbers that are a shifted and stretched standard form."""

import math

import mytorch
from mytorch import Tensor, where

from . import constraints
from ._attributes import formula
from ._base import Distribution, ExponentialFamily, Shape, Value
from .constraints import positive, real
from .utils import _log_beta, broadcast_all

LOG_2_PI = math.log(2 * math.pi)


class _LocationScale(Distribution):
    """A subclass gives the standard form: `_noise`, `_log_density`, `_cdf`, `_quantile`."""

    loc: Tensor
    scale: Tensor
    arg_constraints = {"loc": real, "scale": positive}
    support, has_rsample = real, True
    mean = mode = formula(lambda d: d.loc)

    def __init__(self, loc: Value, scale: Value, validate_args: bool | None = None) -> None:
        self._declare(validate_args, loc=loc, scale=scale)

    def _noise(self, blank: Tensor) -> Tensor:
        return self._quantile(blank.uniform_())

    def _log_density(self, z: Tensor) -> Tensor:
        return self._missing("log_prob")

    def _cdf(self, z: Tensor) -> Tensor:
        return self._missing("cdf")

    def _quantile(self, p: Tensor) -> Tensor:
        return self._missing("icdf")

    def _standardised(self, value: Tensor) -> Tensor:
        return (self._checked(value) - self.loc) / self.scale

    def rsample(self, sample_shape: Shape = ()) -> Tensor:
        return self._noise(self._blank(sample_shape, self.loc)) * self.scale + self.loc

    def log_prob(self, value: Tensor) -> Tensor:
        return self._log_density(self._standardised(value)) - self.scale.log()

    def cdf(self, value: Tensor) -> Tensor:
        return self._cdf(self._standardised(value))

    def icdf(self, value: Tensor) -> Tensor:
        return self._quantile(value) * self.scale + self.loc


class Normal(_LocationScale, ExponentialFamily):
    """The Gaussian of mean `loc` and standard deviation `scale`."""

    stddev, variance = formula(lambda d: d.scale), formula(lambda d: d.scale.square())
    _natural_params = formula(lambda d: (d.loc / d.variance, -0.5 / d.variance))
    _mean_carrier_measure = 0

    def _log_normalizer(self, linear: Tensor, square: Tensor) -> Tensor:
        return (-math.pi / square).log() / 2 - linear.square() / (4 * square)

    def _draw(self, sample_shape: Shape) -> Tensor:
        return mytorch.normal(self.loc.expand(self._extended_shape(sample_shape)), self.scale)

    def _noise(self, blank: Tensor) -> Tensor:
        return blank.normal_()

    def _log_density(self, z: Tensor) -> Tensor:
        return -0.5 * (z.square() + LOG_2_PI)

    def _cdf(self, z: Tensor) -> Tensor:
        return (z * -math.sqrt(0.5)).erfc() / 2

    def _quantile(self, p: Tensor) -> Tensor:
        return mytorch.special.ndtri(p)

    def entropy(self) -> Tensor:
        return self.scale.log() + (1 + LOG_2_PI) / 2


class Cauchy(_LocationScale):
    """The ratio of two Gaussians, with median `loc` and half width `scale`."""

    mean = formula(lambda d: mytorch.full_like(d.loc, math.nan))
    variance = formula(lambda d: mytorch.full_like(d.loc, math.inf))

    def _noise(self, blank: Tensor) -> Tensor:
        return blank.cauchy_()

    def _log_density(self, z: Tensor) -> Tensor:
        return -math.log(math.pi) - z.square().log1p()

    def _cdf(self, z: Tensor) -> Tensor:
        return 0.5 + z.atan() / math.pi

    def _quantile(self, p: Tensor) -> Tensor:
        return ((p - 0.5) * math.pi).tan()

    def entropy(self) -> Tensor:
        return (4 * math.pi * self.scale).log()


class Laplace(_LocationScale):
    """An exponential distance of mean `scale` to either side of `loc`."""

    variance = formula(lambda d: 2 * d.scale.square())
    stddev = formula(lambda d: math.sqrt(2) * d.scale)

    @staticmethod
    def _from_signed(u: Tensor) -> Tensor:
        return -u.sign() * (-u.abs()).log1p()

    def _noise(self, blank: Tensor) -> Tensor:
        return self._from_signed(blank.uniform_(mytorch.finfo(blank.dtype).eps - 1, 1))

    def _log_density(self, z: Tensor) -> Tensor:
        return -math.log(2) - z.abs()

    def _cdf(self, z: Tensor) -> Tensor:
        return (1 - z.sign() * (-z.abs()).expm1()) / 2

    def _quantile(self, p: Tensor) -> Tensor:
        return self._from_signed(2 * p - 1)

    def entropy(self) -> Tensor:
        return (2 * self.scale).log() + 1


class StudentT(_LocationScale):
    """Student's t with `df` degrees of freedom."""

    df: Tensor
    arg_constraints = {"df": positive, "loc": real, "scale": positive}
    mean = formula(lambda d: where(d.df > 1, d.loc, math.nan))

    def __init__(
        self, df: Value, loc: Value = 0.0, scale: Value = 1.0, validate_args: bool | None = None
    ) -> None:
        self._declare(validate_args, df=df, loc=loc, scale=scale)

    @property
    def variance(self) -> Tensor:
        df, finite = self.df, self.df > 2
        spread = self.scale.square() * df / where(finite, df - 2, 1)
        return where(df > 1, where(finite, spread, math.inf), math.nan)

    def _noise(self, blank: Tensor) -> Tensor:
        half = (self.df / 2).expand(blank.shape)
        return blank.normal_() * (mytorch._standard_gamma(half) / half).rsqrt()

    def _log_area(self) -> Tensor:
        return self.df.log() / 2 + _log_beta(self.df / 2, self.df.new_full((), 0.5))

    def _log_density(self, z: Tensor) -> Tensor:
        return (self.df + 1) / -2 * (z.square() / self.df).log1p() - self._log_area()

    def entropy(self) -> Tensor:
        power = (self.df + 1) / 2
        tail = power * (power.digamma() - (self.df / 2).digamma())
        return tail + self._log_area() + self.scale.log()


class GeneralizedPareto(_LocationScale):
    """Excesses over `loc`, with survival (1 + concentration z) ** (-1 / concentration)."""

    concentration: Tensor
    arg_constraints = {"loc": real, "scale": positive, "concentration": real}

    def __init__(
        self, loc: Value, scale: Value, concentration: Value, validate_args: bool | None = None
    ) -> None:
        self._declare(validate_args, loc=loc, scale=scale, concentration=concentration)

    @constraints.dependent_property(is_discrete=False, event_dim=0)
    def support(self) -> constraints.Constraint:
        end = self.loc - self.scale / self.concentration
        return constraints.interval(self.loc, where(self.concentration < 0, end, math.inf))

    @property
    def mean(self) -> Tensor:
        finite = self.concentration < 1
        shape = where(finite, self.concentration, 0)
        return where(finite, self.loc + self.scale / (1 - shape), math.nan)

    @property
    def variance(self) -> Tensor:
        finite = self.concentration < 0.5
        shape = where(finite, self.concentration, 0)
        return where(finite, (self.scale / (1 - shape)).square() / (1 - 2 * shape), math.nan)

    def _bent(self, bend: str, x: Tensor) -> Tensor:
        """bend(concentration x) / concentration, which tends to x as the concentration nears 0."""
        curved = self.concentration.abs() > 1e-8
        shape = where(curved, self.concentration, 1)
        return where(curved, getattr(shape * where(curved, x, 0), bend)() / shape, x)

    def _log_density(self, z: Tensor) -> Tensor:
        return -(1 + self.concentration) * self._bent("log1p", z)

    def _cdf(self, z: Tensor) -> Tensor:
        return -(-self._bent("log1p", z)).expm1()

    def _quantile(self, p: Tensor) -> Tensor:
        return self._bent("expm1", -(-p).log1p())

    def log_survival_function(self, value: Tensor) -> Tensor:
        """The logarithm of the probability of a sample above `value`."""
        return -self._bent("log1p", self._standardised(value))

    def log_cdf(self, value: Tensor) -> Tensor:
        """The logarithm of the probability of a sample of at most `value`."""
        return self.cdf(value).log()

    def entropy(self) -> Tensor:
        return self.scale.log() + self.concentration + 1


class Uniform(Distribution):
    """Evenly spread over [low, high)."""

    low: Tensor
    high: Tensor
    has_rsample = True
    arg_constraints = formula(
        lambda d: {"low": constraints.less_than(d.high), "high": constraints.greater_than(d.low)}
    )
    support = constraints.dependent_property(
        lambda d: constraints.interval(d.low, d.high), is_discrete=False, event_dim=0
    )
    _width = formula(lambda d: d.high - d.low)
    mean, mode = formula(lambda d: (d.low + d.high) / 2), formula(lambda d: d.high * math.nan)
    variance = formula(lambda d: d._width.square() / 12)
    stddev = formula(lambda d: d._width / math.sqrt(12))

    def __init__(self, low: Value, high: Value, validate_args: bool | None = None) -> None:
        self._declare(validate_args, low=low, high=high)

    def rsample(self, sample_shape: Shape = ()) -> Tensor:
        return self.icdf(self._blank(sample_shape, self.low).uniform_())

    def log_prob(self, value: Tensor) -> Tensor:
        inside = (self.low <= self._checked(value)) & (self.high > value)
        return where(inside, -self.entropy(), -math.inf)

    def cdf(self, value: Tensor) -> Tensor:
        return ((self._checked(value) - self.low) / self._width).clamp(0, 1)

    def icdf(self, value: Tensor) -> Tensor:
        return self.low + value * self._width

    def entropy(self) -> Tensor:
        return self._width.log()


class VonMises(Distribution):
    """Angles in [-pi, pi), with density in proportion to exp(concentration cos(x - loc))."""

    loc: Tensor
    concentration: Tensor
    arg_constraints, support = {"loc": real, "concentration": positive}, real
    mean = mode = formula(lambda d: d.loc)

    def __init__(self, loc: Value, concentration: Value, validate_args: bool | None = None) -> None:
        self._declare(validate_args, loc=loc, concentration=concentration)

    @property
    def variance(self) -> Tensor:
        """The circular variance."""
        return 1 - mytorch.special.i1e(self.concentration) / mytorch.special.i0e(self.concentration)

    def log_prob(self, value: Tensor) -> Tensor:
        drop = 2 * self.concentration * ((self._checked(value) - self.loc) / 2).sin().square()
        return -drop - mytorch.special.i0e(self.concentration).log() - LOG_2_PI

    def _draw(self, sample_shape: Shape) -> Tensor:
        # Best and Fisher, "Efficient simulation of the von Mises distribution" (1979).
        kappa = self.concentration.double()
        reach = (1 + (1 + 4 * kappa.square()).sqrt()) / (2 * kappa)
        angles = self._blank(sample_shape, kappa).fill_(math.nan)
        waiting = broadcast_all(reach.isfinite(), angles)[0]
        while not angles.is_meta and waiting.any():
            turn, height, side = angles.new_empty((3, *angles.shape)).uniform_()
            cosine = (turn * math.pi).cos()
            cosine = (1 + reach * cosine) / (reach + cosine)
            gap = kappa * (reach - cosine)
            kept = ~(height.log() > gap.log() + 1 - gap)
            # A later success replaces an earlier one, as in PyTorch's stream.
            angles = where(kept, (side - 0.5).sign() * cosine.clamp(-1, 1).acos(), angles)
            waiting = waiting & ~kept
        return ((angles + math.pi + self.loc) % math.tau - math.pi).to(self.loc.dtype)
