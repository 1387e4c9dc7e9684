"""The gamma distribution, and those made of its samples."""

import math

import mytorch
from mytorch import Tensor, where, xlogy

from ._attributes import formula
from ._base import Distribution, ExponentialFamily, Shape, Value
from .constraints import independent, nonnegative, positive, simplex, unit_interval
from .utils import _log_beta, broadcast_all, euler_constant


class Exponential(ExponentialFamily):
    """The wait for an event that comes at `rate`."""

    rate: Tensor
    arg_constraints, support, has_rsample = {"rate": positive}, nonnegative, True
    mean = stddev = formula(lambda d: 1 / d.rate)
    mode, variance = formula(lambda d: mytorch.zeros_like(d.rate)), formula(lambda d: d.rate**-2)
    _mean_log = formula(lambda d: -euler_constant - d.rate.log())
    _natural_params, _mean_carrier_measure = formula(lambda d: (-d.rate,)), 0

    def __init__(self, rate: Value, validate_args: bool | None = None) -> None:
        self._declare(validate_args, rate=rate)

    def _log_normalizer(self, slope: Tensor) -> Tensor:
        return -(-slope).log()

    def rsample(self, sample_shape: Shape = ()) -> Tensor:
        return self._blank(sample_shape, self.rate).exponential_() / self.rate

    def log_prob(self, value: Tensor) -> Tensor:
        return self.rate.log() - self._checked(value) * self.rate

    def cdf(self, value: Tensor) -> Tensor:
        return -(self._checked(value) * -self.rate).expm1()

    def icdf(self, value: Tensor) -> Tensor:
        return (-value).log1p() / -self.rate

    def entropy(self) -> Tensor:
        return 1 - self.rate.log()


class Gamma(ExponentialFamily):
    """Density in proportion to x ** (concentration - 1) exp(-rate x)."""

    concentration: Tensor
    rate: Tensor
    arg_constraints = {"concentration": positive, "rate": positive}
    support, has_rsample, _mean_carrier_measure = nonnegative, True, 0
    mean, variance = formula(lambda d: d.concentration / d.rate), formula(lambda d: d.mean / d.rate)
    mode = formula(lambda d: (d.concentration - 1).clamp(min=0) / d.rate)
    _mean_log = formula(lambda d: d.concentration.digamma() - d.rate.log())
    _natural_params = formula(lambda d: (d.concentration - 1, -d.rate))

    def __init__(
        self, concentration: Value, rate: Value, validate_args: bool | None = None
    ) -> None:
        self._declare(validate_args, concentration=concentration, rate=rate)

    def _log_normalizer(self, power: Tensor, slope: Tensor) -> Tensor:
        return (power + 1).lgamma() - (power + 1) * (-slope).log()

    def rsample(self, sample_shape: Shape = ()) -> Tensor:
        shapes = self.concentration.expand(self._extended_shape(sample_shape))
        samples = mytorch._standard_gamma(shapes) / self.rate
        samples.detach().clamp_(min=mytorch.finfo(samples.dtype).tiny)  # the gradient stays
        return samples

    def log_prob(self, value: Tensor) -> Tensor:
        shape, rate = self.concentration, self.rate
        x = self._checked(mytorch.as_tensor(value, dtype=rate.dtype, device=rate.device))
        return xlogy(shape - 1, x) - x * rate + shape * rate.log() - shape.lgamma()

    def cdf(self, value: Tensor) -> Tensor:
        return mytorch.igamma(self.concentration, self._checked(value) * self.rate)

    def entropy(self) -> Tensor:
        shape = self.concentration
        return shape.lgamma() - (shape - 1) * shape.digamma() + shape - self.rate.log()


class Chi2(Gamma):
    """The sum of `df` squared standard Gaussians."""

    arg_constraints, df = {"df": positive}, formula(lambda d: 2 * d.concentration)

    def __init__(self, df: Value, validate_args: bool | None = None) -> None:
        super().__init__(df / 2, 0.5, validate_args)

    def expand(self, batch_shape: Shape, _instance: object = None) -> "Chi2":
        wider: Chi2 = super().expand(batch_shape, _instance)
        wider.concentration = self.concentration.expand(batch_shape)
        wider.rate = self.rate.expand(batch_shape)
        return wider


class FisherSnedecor(Distribution):
    """The F distribution: the ratio of two chi-squared samples, each over its degrees."""

    df1: Tensor
    df2: Tensor
    arg_constraints, support, has_rsample = {"df1": positive, "df2": positive}, positive, True
    mean = formula(lambda d: d.df2 / where(d.df2 > 2, d.df2 - 2, math.nan))
    mode = formula(lambda d: where(d.df1 > 2, (1 - 2 / d.df1) / (1 + 2 / d.df2), math.nan))

    def __init__(self, df1: Value, df2: Value, validate_args: bool | None = None) -> None:
        self._declare(validate_args, df1=df1, df2=df2)

    @property
    def variance(self) -> Tensor:
        spare = where(self.df2 > 4, self.df2 - 4, math.nan)
        return 2 * self.mean.square() * (self.df1 + self.df2 - 2) / (self.df1 * spare)

    def rsample(self, sample_shape: Shape = ()) -> Tensor:
        top, bottom = (
            Gamma(df / 2, df, False).rsample(sample_shape) for df in (self.df1, self.df2)
        )
        return (top / bottom).clamp(min=mytorch.finfo(top.dtype).tiny)

    def log_prob(self, value: Tensor) -> Tensor:
        a, b, odds = self.df1 / 2, self.df2 / 2, self._checked(value) * self.df1 / self.df2
        return a * odds.log() - (a + b) * odds.log1p() - value.log() - _log_beta(a, b)


class Dirichlet(ExponentialFamily):
    """Points of the simplex, with density in proportion to prod(x ** (concentration - 1))."""

    arg_constraints = {"concentration": independent(positive, 1)}
    support, has_rsample = simplex, True
    _total = formula(lambda d: d.concentration.sum(-1, keepdim=True))
    mean = formula(lambda d: d.concentration / d._total)
    variance = formula(
        lambda d: d.mean * (d._total - d.concentration) / (d._total * (d._total + 1))
    )
    _mean_log = formula(lambda d: d.concentration.digamma() - d._total.digamma())
    _natural_params = formula(lambda d: (d.concentration,))

    def __init__(self, concentration: Tensor, validate_args: bool | None = None) -> None:
        if concentration.ndim == 0:
            raise ValueError("`concentration` parameter must be at least one-dimensional.")
        self.concentration = concentration
        super().__init__(concentration.shape[:-1], concentration.shape[-1:], validate_args)

    def _log_normalizer(self, weights: Tensor) -> Tensor:
        return weights.lgamma().sum(-1) - weights.sum(-1).lgamma()

    @property
    def mode(self) -> Tensor:
        """Where every concentration is below 1, each corner is a mode, and this is the first."""
        excess = (self.concentration - 1).clamp(min=0)
        corner = mytorch.arange(excess.shape[-1], device=excess.device) == 0
        sparse = (self.concentration < 1).all(-1, keepdim=True)
        weights = where(sparse, corner.to(excess.dtype), excess)
        return weights / weights.sum(-1, keepdim=True)

    def rsample(self, sample_shape: Shape = ()) -> Tensor:
        shape = self._extended_shape(sample_shape)
        return mytorch._sample_dirichlet(self.concentration.expand(shape))

    def log_prob(self, value: Tensor) -> Tensor:
        weights = self.concentration
        return xlogy(weights - 1, self._checked(value)).sum(-1) - self._log_normalizer(weights)

    def entropy(self) -> Tensor:
        weights = self.concentration
        return self._log_normalizer(weights) - ((weights - 1) * self._mean_log).sum(-1)


class Beta(ExponentialFamily):
    """Density in proportion to x ** (concentration1 - 1) (1 - x) ** (concentration0 - 1)."""

    arg_constraints = {"concentration1": positive, "concentration0": positive}
    support, has_rsample = unit_interval, True
    concentration1 = formula(lambda d: d._dirichlet.concentration[..., 0])
    concentration0 = formula(lambda d: d._dirichlet.concentration[..., 1])
    mean = formula(lambda d: d._dirichlet.mean[..., 0])
    mode = formula(lambda d: d._dirichlet.mode[..., 0])
    variance = formula(lambda d: d._dirichlet.variance[..., 0])
    _mean_log = formula(lambda d: d._dirichlet._mean_log[..., 0])
    _natural_params = formula(lambda d: d._dirichlet.concentration.unbind(-1))
    _log_normalizer = staticmethod(_log_beta)

    def __init__(
        self, concentration1: Value, concentration0: Value, validate_args: bool | None = None
    ) -> None:
        pairs = mytorch.stack(broadcast_all(concentration1, concentration0), -1)
        self._dirichlet = Dirichlet(pairs, validate_args=False)
        super().__init__(pairs.shape[:-1], (), validate_args)

    def rsample(self, sample_shape: Shape = ()) -> Tensor:
        return self._dirichlet.rsample(sample_shape)[..., 0]

    def log_prob(self, value: Tensor) -> Tensor:
        return self._dirichlet.log_prob(mytorch.stack((self._checked(value), 1 - value), -1))

    def entropy(self) -> Tensor:
        return self._dirichlet.entropy()
