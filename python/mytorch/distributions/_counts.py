"""Coin flips and counts of them, and the continuous Bernoulli."""

import math
from typing import Any

import mytorch
from mytorch import Tensor, where
from mytorch.nn.functional import binary_cross_entropy_with_logits, logsigmoid

from . import constraints
from ._attributes import formula
from ._base import Chances, Distribution, ExponentialFamily, Shape, Value
from ._gamma_family import Gamma
from .constraints import nonnegative, nonnegative_integer, real, unit_interval
from .utils import _softplus, broadcast_all, clamp_probs

COIN = {"probs": unit_interval, "logits": real}


def _flip_cost(logits: Tensor, heads: Tensor) -> Tensor:
    logits, heads = broadcast_all(logits, heads)
    return binary_cross_entropy_with_logits(logits, heads, reduction="none")


class _Coin(Chances, Distribution):
    arg_constraints = COIN

    def __init__(
        self,
        probs: Value | None = None,
        logits: Value | None = None,
        validate_args: bool | None = None,
    ) -> None:
        self._declare(validate_args, **self._chosen(probs, logits))


class Bernoulli(_Coin, ExponentialFamily):
    """1 with probability `probs`, or else 0."""

    support, has_enumerate_support = constraints.boolean, True
    mean, variance = formula(lambda d: d.probs), formula(lambda d: d.probs * (1 - d.probs))
    mode = formula(lambda d: where(d.probs == 0.5, math.nan, d.probs.detach().round()))
    _natural_params, _mean_carrier_measure = formula(lambda d: (d.probs.logit(),)), 0
    _log_normalizer = staticmethod(_softplus)

    def _draw(self, sample_shape: Shape) -> Tensor:
        return self.probs.expand(self._extended_shape(sample_shape)).bernoulli()

    def _outcomes(self) -> Tensor:
        return self._param.new_tensor([0, 1])

    def log_prob(self, value: Tensor) -> Tensor:
        return -_flip_cost(self.logits, self._checked(value))

    def entropy(self) -> Tensor:
        return _flip_cost(self.logits, self.probs)


class Geometric(_Coin):
    """The number of failures before the first success."""

    support = nonnegative_integer
    mean, variance = formula(lambda d: 1 / d.probs - 1), formula(lambda d: d.mean / d.probs)
    mode = formula(lambda d: mytorch.zeros_like(d.probs))

    def _declare(self, validate_args: bool | None, **parameters: Any) -> None:
        super()._declare(validate_args, **parameters)
        if self._validate_args and not self._is_logits:
            self._require(self.probs, constraints.positive, "probs")

    def _draw(self, sample_shape: Shape) -> Tensor:
        blank = self._blank(sample_shape, self.probs)
        survival = blank.uniform_(mytorch.finfo(blank.dtype).tiny, 1)
        return (survival.log() / (-self.probs).log1p()).floor()

    def log_prob(self, value: Tensor) -> Tensor:
        chance = where((self.probs == 1) & (self._checked(value) == 0), 0, self.probs)
        return self.probs.log() + (-chance).log1p() * value

    def entropy(self) -> Tensor:
        return _flip_cost(self.logits, self.probs) / self.probs


class _Trials(Chances, Distribution):
    total_count: Tensor

    def __init__(
        self,
        total_count: Value = 1,
        probs: Value | None = None,
        logits: Value | None = None,
        validate_args: bool | None = None,
    ) -> None:
        chances = self._chosen(probs, logits)
        (chance,) = chances.values()
        if isinstance(total_count, Tensor):
            (like,) = broadcast_all(chance)
            total_count = total_count.to(like.dtype)
            if not isinstance(chance, Tensor):
                chances = dict.fromkeys(chances, like.to(total_count.device))
        self._declare(validate_args, **chances, total_count=total_count)

    def _log_sequence(self, successes: Tensor, failures: Tensor) -> Tensor:
        return successes * logsigmoid(self.logits) + failures * logsigmoid(-self.logits)


class Binomial(_Trials):
    """The number of successes in `total_count` trials."""

    arg_constraints, has_enumerate_support = {"total_count": nonnegative_integer, **COIN}, True
    support = constraints.dependent_property(
        lambda d: constraints.integer_interval(0, d.total_count), is_discrete=True, event_dim=0
    )
    mean = formula(lambda d: d.total_count * d.probs)
    mode = formula(lambda d: ((d.total_count + 1) * d.probs).floor().minimum(d.total_count))
    variance = formula(lambda d: d.mean * (1 - d.probs))

    def _draw(self, sample_shape: Shape) -> Tensor:
        trials = self.total_count.expand(self._extended_shape(sample_shape))
        return mytorch.binomial(trials, self.probs)

    def _outcomes(self) -> Tensor:
        fewest, most = map(int, self.total_count.aminmax())
        if fewest != most:
            raise NotImplementedError(
                f"Inhomogeneous total count not supported: it runs from {fewest} to {most}"
            )
        return mytorch.arange(most + 1, dtype=self._param.dtype, device=self._param.device)

    def log_prob(self, value: Tensor) -> Tensor:
        failures = self.total_count - self._checked(value)
        orders = (self.total_count + 1).lgamma() - (value + 1).lgamma() - (failures + 1).lgamma()
        return orders + self._log_sequence(value, failures)

    def entropy(self) -> Tensor:
        each = self.log_prob(self.enumerate_support(expand=False))
        return -(each * each.exp()).sum(0)


class NegativeBinomial(_Trials):
    """The number of successes before `total_count` failures, which need not be whole."""

    arg_constraints = {
        "total_count": constraints.greater_than_eq(0),
        "probs": constraints.half_open_interval(0.0, 1.0),
        "logits": real,
    }
    support = nonnegative_integer
    mean = formula(lambda d: d.logits.exp() * d.total_count)
    mode = formula(lambda d: (d.logits.exp() * (d.total_count - 1)).floor().clamp(min=0))
    variance = formula(lambda d: d.mean * (1 + d.logits.exp()))

    def __init__(
        self,
        total_count: Value,
        probs: Value | None = None,
        logits: Value | None = None,
        validate_args: bool | None = None,
    ) -> None:
        super().__init__(total_count, probs, logits, validate_args)

    def _draw(self, sample_shape: Shape) -> Tensor:
        rates = Gamma(self.total_count, (-self.logits).exp(), validate_args=False)
        return mytorch.poisson(rates.sample(sample_shape))

    def log_prob(self, value: Tensor) -> Tensor:
        trials = self.total_count + self._checked(value)
        orders = trials.lgamma() - self.total_count.lgamma() - (value + 1).lgamma()
        return where(trials == 0, 0, orders) + self._log_sequence(value, self.total_count)


class Poisson(ExponentialFamily):
    """The number of independent events, of which `rate` are expected."""

    rate: Tensor
    arg_constraints, support = {"rate": nonnegative}, nonnegative_integer
    mean = variance = formula(lambda d: d.rate)
    mode, _natural_params = formula(lambda d: d.rate.floor()), formula(lambda d: (d.rate.log(),))
    _log_normalizer = staticmethod(mytorch.exp)  # type: ignore[assignment]

    def __init__(self, rate: Value, validate_args: bool | None = None) -> None:
        self._declare(validate_args, rate=rate)

    def _draw(self, sample_shape: Shape) -> Tensor:
        return mytorch.poisson(self.rate.expand(self._extended_shape(sample_shape)))

    def log_prob(self, value: Tensor) -> Tensor:
        rate, count = broadcast_all(self.rate, self._checked(value))
        return mytorch.xlogy(count, rate) - (count + 1).lgamma() - rate


class ContinuousBernoulli(Chances, ExponentialFamily):
    """Density in proportion to exp(logits x) on [0, 1].

    The formulas are 0 / 0 at even odds, so series replace them for `probs` within `lims`.
    """

    arg_constraints, support, has_rsample = COIN, unit_interval, True
    _natural_params, _mean_carrier_measure = formula(lambda d: (d.logits,)), 0

    def __init__(
        self,
        probs: Value | None = None,
        logits: Value | None = None,
        lims: tuple[float, float] = (0.499, 0.501),
        validate_args: bool | None = None,
    ) -> None:
        self._lims = lims
        self._declare(validate_args, **self._chosen(probs, logits))
        if not self._is_logits:
            vars(self)["probs"] = clamp_probs(self.probs)

    def _slopes(self, logits: Tensor) -> tuple[Tensor, Tensor]:
        """Where the series apply, and logits that are safe for the formulas there."""
        chance = logits.sigmoid()
        flat = (chance > self._lims[0]) & (chance <= self._lims[1])
        return flat, where(flat, 1, logits)

    def _log_normalizer(self, logits: Tensor) -> Tensor:
        flat, safe = self._slopes(logits)
        exact = safe.clamp(min=0) + ((-safe.abs()).expm1() / -safe.abs()).log()
        return where(flat, logits / 2 + logits**2 / 24 - logits**4 / 2880, exact)

    @property
    def mean(self) -> Tensor:
        t, (flat, safe) = self.logits, self._slopes(self.logits)
        return 0.5 + where(flat, t / 12 - t**3 / 720, 0.5 / (safe / 2).tanh() - 1 / safe)

    @property
    def variance(self) -> Tensor:
        t, (flat, safe) = self.logits, self._slopes(self.logits)
        wide = safe.double()  # the two terms nearly cancel
        exact = wide**-2 - (2 * (wide / 2).sinh()) ** -2
        return where(flat, 1 / 12 - t**2 / 240, exact.to(t.dtype))

    def rsample(self, sample_shape: Shape = ()) -> Tensor:
        return self.icdf(self._blank(sample_shape, self._param).uniform_())

    def log_prob(self, value: Tensor) -> Tensor:
        return self._checked(value) * self.logits - self._log_normalizer(self.logits)

    def cdf(self, value: Tensor) -> Tensor:
        x, (flat, safe) = self._checked(value).clamp(0, 1), self._slopes(self.logits)
        decay = -safe.abs()
        exact = (decay * x).expm1() / decay.expm1() * (safe.clamp(min=0) * (x - 1)).exp()
        return where(flat, x + self.logits * x * (x - 1) / 2, exact)

    def icdf(self, value: Tensor) -> Tensor:
        flat, safe = self._slopes(self.logits)
        steep = safe > 1  # measured from the other end, so that nothing overflows
        rise = where(steep, 1 - value, value) * where(steep, -safe, safe).expm1()
        exact = (rise.log1p() / safe + steep).clamp(0, 1)
        return where(flat, value + self.logits * value * (1 - value) / 2, exact)

    def entropy(self) -> Tensor:
        return self._log_normalizer(self.logits) - self.mean * self.logits
