"""Named transforms of simpler distributions."""

import math
from typing import Any

import mytorch
from mytorch import Tensor, ones_like, where, zeros_like

from . import constraints
from ._attributes import formula
from ._base import Chances, Distribution, Shape, Value
from ._categories import WEIGHTS, OverCategories
from ._combinators import TransformedDistribution
from ._counts import COIN
from ._gamma_family import Exponential, Gamma
from ._location_scale import Cauchy, Normal, Uniform
from ._transform import _delegated
from .constraints import nonnegative, positive, real, simplex, unit_interval
from .transforms import (
    AbsTransform,
    AffineTransform,
    ExpTransform,
    PowerTransform,
    SigmoidTransform,
    StickBreakingTransform,
)
from .utils import _log_beta, _softplus, broadcast_all, clamp_probs, euler_constant


def _from_base(*names: str) -> list[Any]:
    return [_delegated("base_dist", name) for name in names]


class LogNormal(TransformedDistribution):
    """The exponential of a Gaussian."""

    arg_constraints, support = Normal.arg_constraints, positive
    loc, scale = _from_base("loc", "scale")
    mean = formula(lambda d: (d.loc + d.base_dist.variance / 2).exp())
    mode = formula(lambda d: (d.loc - d.base_dist.variance).exp())
    variance = formula(lambda d: d.mean.square() * d.base_dist.variance.expm1())

    def __init__(self, loc: Value, scale: Value, validate_args: bool | None = None) -> None:
        super().__init__(Normal(loc, scale, validate_args), ExpTransform(), validate_args)

    def entropy(self) -> Tensor:
        return self.loc + self.base_dist.entropy()


class LogisticNormal(TransformedDistribution):
    """A Gaussian vector, taken onto the simplex by stick breaking."""

    arg_constraints, support = Normal.arg_constraints, simplex
    loc = formula(lambda d: d.base_dist.base_dist.loc)
    scale = formula(lambda d: d.base_dist.base_dist.scale)

    def __init__(self, loc: Value, scale: Value, validate_args: bool | None = None) -> None:
        normal = Normal(loc, scale, validate_args)
        vector = normal.expand(normal.batch_shape or (1,))
        super().__init__(vector, StickBreakingTransform(), validate_args)


class _Folded(TransformedDistribution):
    """The absolute value of a distribution that is symmetric about 0."""

    _whole: Any
    arg_constraints, support = {"scale": positive}, nonnegative
    scale, mode = _delegated("base_dist", "scale"), formula(lambda d: zeros_like(d.scale))

    def __init__(self, scale: Value, validate_args: bool | None = None) -> None:
        super().__init__(self._whole(0, scale, False), AbsTransform(), validate_args)

    def log_prob(self, value: Tensor) -> Tensor:
        doubled = self.base_dist.log_prob(self._checked(value)) + math.log(2)
        return where(mytorch.as_tensor(value, device=doubled.device) >= 0, doubled, -math.inf)

    def cdf(self, value: Tensor) -> Tensor:
        return self.base_dist.cdf(self._checked(value)) * 2 - 1

    def icdf(self, prob: Tensor) -> Tensor:
        return self.base_dist.icdf(0.5 + prob / 2)

    def entropy(self) -> Tensor:
        return self.base_dist.entropy() - math.log(2)


class HalfNormal(_Folded):
    """The absolute value of a centred Gaussian."""

    _whole = Normal
    mean = formula(lambda d: math.sqrt(2 / math.pi) * d.scale)
    variance = formula(lambda d: (1 - 2 / math.pi) * d.scale.square())


class HalfCauchy(_Folded):
    """The absolute value of a centred Cauchy sample."""

    _whole = Cauchy
    mean = variance = _delegated("base_dist", "variance")  # both are infinite


class InverseGamma(TransformedDistribution):
    """The reciprocal of a gamma sample."""

    arg_constraints, support = Gamma.arg_constraints, positive
    concentration, rate = _from_base("concentration", "rate")
    mean = formula(lambda d: where(d.concentration > 1, d.rate / (d.concentration - 1), math.inf))
    mode = formula(lambda d: d.rate / (d.concentration + 1))

    def __init__(
        self, concentration: Value, rate: Value, validate_args: bool | None = None
    ) -> None:
        gamma = Gamma(concentration, rate, validate_args)
        super().__init__(gamma, PowerTransform(gamma.rate.new_full((), -1)), validate_args)

    @property
    def variance(self) -> Tensor:
        shape = self.concentration
        return where(shape > 2, (self.rate / (shape - 1)).square() / (shape - 2), math.inf)

    def entropy(self) -> Tensor:
        return self.base_dist.entropy() - 2 * self.base_dist._mean_log


class Gumbel(TransformedDistribution):
    """The limit of maxima, with cdf exp(-exp(-(x - loc) / scale))."""

    arg_constraints, support = Normal.arg_constraints, real
    mean, mode = formula(lambda d: d.loc + euler_constant * d.scale), formula(lambda d: d.loc)
    stddev = formula(lambda d: d.scale * (math.pi / math.sqrt(6)))
    variance = formula(lambda d: d.stddev.square())

    def __init__(self, loc: Value, scale: Value, validate_args: bool | None = None) -> None:
        self.loc, self.scale = broadcast_all(loc, scale)
        limits, log = mytorch.finfo(self.loc.dtype), ExpTransform().inv
        inside = Uniform(mytorch.full_like(self.loc, limits.tiny), 1 - limits.eps, False)
        steps = [log, AffineTransform(0, -1), log, AffineTransform(self.loc, -self.scale)]
        super().__init__(inside, steps, validate_args)

    def log_prob(self, value: Tensor) -> Tensor:
        z = (self._checked(value) - self.loc) / self.scale
        return -z - (-z).exp() - self.scale.log()

    def cdf(self, value: Tensor) -> Tensor:
        return (-((self.loc - self._checked(value)) / self.scale).exp()).exp()

    def entropy(self) -> Tensor:
        return 1 + euler_constant + self.scale.log()


class Kumaraswamy(TransformedDistribution):
    """On [0, 1], with survival (1 - x ** concentration1) ** concentration0."""

    arg_constraints = {"concentration1": positive, "concentration0": positive}
    support = unit_interval
    mean = formula(lambda d: d._moment(1))
    variance = formula(lambda d: d._moment(2) - d.mean.square())

    def __init__(
        self, concentration1: Value, concentration0: Value, validate_args: bool | None = None
    ) -> None:
        a, b = self.concentration1, self.concentration0 = broadcast_all(
            concentration1, concentration0
        )
        steps = [PowerTransform(1 / b), AffineTransform(1.0, -1.0), PowerTransform(1 / a)]
        super().__init__(Uniform(zeros_like(a), 1, False), steps, validate_args)

    def _moment(self, order: int) -> Tensor:
        b = self.concentration0
        return b * _log_beta(1 + order / self.concentration1, b).exp()

    @property
    def mode(self) -> Tensor:
        a, b = self.concentration1, self.concentration0
        return where((a >= 1) & (b >= 1), ((a - 1) / (a * b - 1)) ** (1 / a), math.nan)

    def log_prob(self, value: Tensor) -> Tensor:
        a, b, x = self.concentration1, self.concentration0, self._checked(value)
        return (a * b).log() + mytorch.xlogy(a - 1, x) + mytorch.special.xlog1py(b - 1, -(x**a))

    def entropy(self) -> Tensor:
        a, b = self.concentration1, self.concentration0
        harmonic = (b + 1).digamma() + euler_constant
        return 1 - 1 / b + (1 - 1 / a) * harmonic - (a * b).log()


class Pareto(TransformedDistribution):
    """The power law with survival (scale / x) ** alpha."""

    arg_constraints = {"alpha": positive, "scale": positive}
    support = constraints.dependent_property(
        lambda d: constraints.greater_than_eq(d.scale), is_discrete=False, event_dim=0
    )
    mean = formula(lambda d: d.scale * d.alpha / (d.alpha - 1).clamp(min=0))
    mode = formula(lambda d: d.scale)
    variance = formula(lambda d: d.mean.square() / (d.alpha * (d.alpha - 2).clamp(min=0)))
    _mean_log = formula(lambda d: d.scale.log() + 1 / d.alpha)

    def __init__(self, scale: Value, alpha: Value, validate_args: bool | None = None) -> None:
        self.scale, self.alpha = broadcast_all(scale, alpha)
        steps = [ExpTransform(), AffineTransform(0, self.scale)]
        super().__init__(Exponential(self.alpha, False), steps, validate_args)

    def entropy(self) -> Tensor:
        return self._mean_log + self.base_dist.entropy()


class Weibull(TransformedDistribution):
    """Lifetimes with survival exp(-(x / scale) ** concentration)."""

    arg_constraints, support = {"scale": positive, "concentration": positive}, positive
    concentration_reciprocal = _power = formula(lambda d: 1 / d.concentration)
    mean = formula(lambda d: d._moment(1))
    mode = formula(lambda d: d.scale * (1 - d._power).clamp(min=0) ** d._power)
    variance = formula(lambda d: d._moment(2) - d.mean.square())

    def __init__(
        self, scale: Value, concentration: Value, validate_args: bool | None = None
    ) -> None:
        self.scale, self.concentration = broadcast_all(scale, concentration)
        steps = [PowerTransform(self._power), AffineTransform(0, self.scale)]
        super().__init__(Exponential(ones_like(self.scale), False), steps, validate_args)

    def _moment(self, order: int) -> Tensor:
        return self.scale**order * (1 + order * self._power).lgamma().exp()

    def entropy(self) -> Tensor:
        return 1 + (1 - self._power) * euler_constant + (self.scale * self._power).log()


class LogitRelaxedBernoulli(Chances, Distribution):
    """The logit of a `RelaxedBernoulli` sample: logistic noise on the logits, over temperature."""

    arg_constraints, support, has_rsample = COIN, real, True

    def __init__(
        self,
        temperature: Value,
        probs: Value | None = None,
        logits: Value | None = None,
        validate_args: bool | None = None,
    ) -> None:
        self.temperature = temperature
        self._declare(validate_args, **self._chosen(probs, logits))

    def rsample(self, sample_shape: Shape = ()) -> Tensor:
        noise = clamp_probs(self._blank(sample_shape, self._param).uniform_()).logit()
        return (noise + clamp_probs(self.probs).logit()) / self.temperature

    def log_prob(self, value: Tensor) -> Tensor:
        noise = self._checked(value) * self.temperature - self.logits
        return broadcast_all(self.temperature, noise)[0].log() + noise - 2 * _softplus(noise)


class ExpRelaxedCategorical(OverCategories):
    """The logarithm of a `RelaxedOneHotCategorical` sample."""

    support, has_rsample = constraints.real_vector, True

    def __init__(
        self,
        temperature: Value,
        probs: Tensor | None = None,
        logits: Tensor | None = None,
        validate_args: bool | None = None,
    ) -> None:
        self.temperature = temperature
        super().__init__(probs, logits, validate_args)

    def rsample(self, sample_shape: Shape = ()) -> Tensor:
        waits = -clamp_probs(self._blank(sample_shape, self._param).uniform_()).log()
        return ((self.logits - waits.log()) / self.temperature).log_softmax(-1)

    def log_prob(self, value: Tensor) -> Tensor:
        count, scores = self.event_shape[0], self.logits - self._checked(value) * self.temperature
        total = scores.log_softmax(-1).sum(-1) + math.lgamma(count)
        return total + (count - 1) * broadcast_all(self.temperature, total)[0].log()


class _Relaxed(TransformedDistribution):
    _scores: Any
    _squash: Any
    temperature, probs, logits = _from_base("temperature", "probs", "logits")

    def __init__(
        self,
        temperature: Value,
        probs: Value | None = None,
        logits: Value | None = None,
        validate_args: bool | None = None,
    ) -> None:
        scores = self._scores(temperature, probs, logits, validate_args)
        super().__init__(scores, self._squash(), validate_args)


class RelaxedBernoulli(_Relaxed):
    """A differentiable coin flip in (0, 1), which hardens as `temperature` falls."""

    arg_constraints, support = COIN, unit_interval
    _scores, _squash = LogitRelaxedBernoulli, SigmoidTransform


class RelaxedOneHotCategorical(_Relaxed):
    """The Gumbel softmax: a point of the simplex that nears a corner as `temperature` falls."""

    arg_constraints, support = WEIGHTS, simplex
    _scores, _squash = ExpRelaxedCategorical, ExpTransform
