"""Choices among the categories along a last dimension."""

import math

import mytorch
from mytorch import Tensor
from mytorch.nn.functional import one_hot

from . import constraints
from ._attributes import formula
from ._base import Chances, Distribution, Shape
from ._counts import Binomial
from ._transform import _delegated
from .utils import broadcast_all

WEIGHTS = {"probs": constraints.simplex, "logits": constraints.real_vector}


class Categorical(Chances, Distribution):
    """An index, in proportion to `probs` or to the exponential of `logits`."""

    arg_constraints, has_enumerate_support, _is_binary = WEIGHTS, True, False
    support = constraints.dependent_property(
        lambda d: constraints.integer_interval(0, d._num_events - 1), is_discrete=True, event_dim=0
    )
    mean = variance = formula(lambda d: d._param.new_full(d.batch_shape, math.nan))
    mode = formula(lambda d: d.probs.argmax(-1))

    def __init__(
        self,
        probs: Tensor | None = None,
        logits: Tensor | None = None,
        validate_args: bool | None = None,
    ) -> None:
        ((name, weights),) = self._chosen(probs, logits).items()
        if weights.ndim == 0:
            raise ValueError(f"`{name}` parameter must be at least one-dimensional.")
        if self._is_logits:
            vars(self)[name] = weights - weights.logsumexp(-1, True)
        else:
            vars(self)[name] = weights / weights.sum(-1, True)
        self._num_events = weights.shape[-1]
        super().__init__(weights.shape[:-1], (), validate_args)

    def _draw(self, sample_shape: Shape) -> Tensor:
        rows = self.probs.reshape(-1, self._num_events)
        choices = rows.multinomial(math.prod(sample_shape), replacement=True)
        return choices.t().reshape(self._extended_shape(sample_shape))

    def _outcomes(self) -> Tensor:
        return mytorch.arange(self._num_events, device=self._param.device)

    def log_prob(self, value: Tensor) -> Tensor:
        table, index = broadcast_all(self.logits, self._checked(value).long()[..., None])
        return table.gather(-1, index[..., :1]).squeeze(-1)

    def entropy(self) -> Tensor:
        finite = self.logits.clamp(min=mytorch.finfo(self.logits.dtype).min)
        return -(self.probs * finite).sum(-1)


class OverCategories(Distribution):
    """Vectors with an entry for each category."""

    arg_constraints = WEIGHTS
    probs, logits, param_shape, _param = (
        _delegated("_categorical", name) for name in ("probs", "logits", "param_shape", "_param")
    )

    def __init__(
        self,
        probs: Tensor | None = None,
        logits: Tensor | None = None,
        validate_args: bool | None = None,
    ) -> None:
        self._categorical = Categorical(probs, logits, validate_args=False)
        *batch, categories = self.param_shape
        super().__init__(batch, (categories,), validate_args)


class OneHotCategorical(OverCategories):
    """A choice, as a vector with a single 1."""

    support, has_enumerate_support = constraints.one_hot, True
    mean, variance = formula(lambda d: d.probs), formula(lambda d: d.probs * (1 - d.probs))
    mode = formula(lambda d: d._encoded(d._categorical.mode))

    def _encoded(self, index: Tensor) -> Tensor:
        return one_hot(index, self.event_shape[0]).to(self._param.dtype)

    def _draw(self, sample_shape: Shape) -> Tensor:
        return self._encoded(self._categorical.sample(sample_shape))

    def _outcomes(self) -> Tensor:
        return self._encoded(self._categorical._outcomes())

    def log_prob(self, value: Tensor) -> Tensor:
        return self._categorical.log_prob(self._checked(value).max(-1).indices)

    def entropy(self) -> Tensor:
        return self._categorical.entropy()


class OneHotCategoricalStraightThrough(OneHotCategorical):
    """One-hot samples that pass their gradient on to `probs`."""

    has_rsample = True

    def rsample(self, sample_shape: Shape = ()) -> Tensor:
        return (self.probs - self.probs.detach()) + self.sample(sample_shape)


class Multinomial(OverCategories):
    """How often each category comes up in `total_count` choices."""

    support = constraints.dependent_property(
        lambda d: constraints.multinomial(d.total_count), is_discrete=True, event_dim=1
    )
    mean = formula(lambda d: d.total_count * d.probs)
    variance = formula(lambda d: d.mean * (1 - d.probs))

    def __init__(
        self,
        total_count: int = 1,
        probs: Tensor | None = None,
        logits: Tensor | None = None,
        validate_args: bool | None = None,
    ) -> None:
        if not isinstance(total_count, int):
            raise NotImplementedError(
                f"inhomogeneous total_count is not supported: got {total_count!r}, not an int"
            )
        if total_count < 0:
            raise ValueError(f"total_count must not be negative, but got {total_count}")
        self.total_count = total_count
        super().__init__(probs, logits, validate_args)

    def _draw(self, sample_shape: Shape) -> Tensor:
        counts = self._param.new_zeros(self._extended_shape(sample_shape), dtype=mytorch.int64)
        if self.total_count:
            choices = self._categorical.sample((self.total_count, *sample_shape)).movedim(0, -1)
            counts.scatter_add_(-1, choices, mytorch.ones_like(choices))
        return counts.to(self._param.dtype)

    def log_prob(self, value: Tensor) -> Tensor:
        unseen = (self._checked(value) == 0) & self.logits.isneginf()
        each = mytorch.where(unseen, 0, self.logits) * value - (value + 1).lgamma()
        return each.sum(-1) + (value.sum(-1) + 1).lgamma()

    def entropy(self) -> Tensor:
        marginals = Binomial(self.total_count, self.probs, validate_args=False)
        counts = marginals.enumerate_support(expand=False)
        repeats = (marginals.log_prob(counts).exp() * (counts + 1).lgamma()).sum((0, -1))
        orders = math.lgamma(self.total_count + 1) - repeats
        return self.total_count * self._categorical.entropy() - orders
