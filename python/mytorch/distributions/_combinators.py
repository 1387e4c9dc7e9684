"""Distributions that are made of others."""

from typing import Any

import mytorch
from mytorch import Tensor

from . import constraints
from ._attributes import formula
from ._base import Distribution, Shape
from ._categories import Categorical
from ._transform import ComposeTransform, Transform, _delegated
from .constraints import _widened
from .utils import _sum_rightmost


class Independent(Distribution):
    """Counts the last batch dimensions of a distribution as part of one event."""

    arg_constraints: Any = {}
    mean, mode, variance, has_rsample = (
        _delegated("base_dist", name) for name in ("mean", "mode", "variance", "has_rsample")
    )
    has_enumerate_support = formula(
        lambda d: not d.reinterpreted_batch_ndims and d.base_dist.has_enumerate_support
    )
    support = constraints.dependent_property(
        lambda d: _widened(d.base_dist.support, d.reinterpreted_batch_ndims)
    )

    def __init__(
        self,
        base_distribution: Distribution,
        reinterpreted_batch_ndims: int,
        validate_args: bool | None = None,
    ) -> None:
        self.base_dist, batch = base_distribution, base_distribution.batch_shape
        self.reinterpreted_batch_ndims = reinterpreted_batch_ndims
        if not 0 <= (cut := len(batch) - reinterpreted_batch_ndims) <= len(batch):
            raise ValueError(
                "Expected 0 <= reinterpreted_batch_ndims <= len(base_distribution.batch_shape), "
                f"actual {reinterpreted_batch_ndims} vs {len(batch)}"
            )
        super().__init__(batch[:cut], batch[cut:] + base_distribution.event_shape, validate_args)

    def __class_getitem__(cls, base: Any) -> Any:
        return cls

    def _draw(self, sample_shape: Shape) -> Tensor:
        return self.base_dist.sample(sample_shape)

    def rsample(self, sample_shape: Shape = ()) -> Tensor:
        return self.base_dist.rsample(sample_shape)

    def log_prob(self, value: Tensor) -> Tensor:
        return _sum_rightmost(self.base_dist.log_prob(value), self.reinterpreted_batch_ndims)

    def entropy(self) -> Tensor:
        return _sum_rightmost(self.base_dist.entropy(), self.reinterpreted_batch_ndims)

    def enumerate_support(self, expand: bool = True) -> Tensor:
        if self.reinterpreted_batch_ndims:
            self._missing("enumeration over a cartesian product")
        return self.base_dist.enumerate_support(expand)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.base_dist}, {self.reinterpreted_batch_ndims})"


class TransformedDistribution(Distribution):
    """The samples of a distribution, passed through transforms in order."""

    arg_constraints: Any = {}
    has_rsample = _delegated("base_dist", "has_rsample")
    _chain = formula(lambda d: ComposeTransform(d.transforms))

    def __init__(
        self,
        base_distribution: Distribution,
        transforms: Transform | list[Any],
        validate_args: bool | None = None,
    ) -> None:
        self.transforms = transforms if isinstance(transforms, list) else [transforms]
        if not all(isinstance(step, Transform) for step in self.transforms):
            raise ValueError(f"transforms must be a Transform or a list of them, not {transforms}")
        base, chain = base_distribution, self._chain
        taken, *_, given = chain._event_dims() if self.transforms else (0, 0)
        source, own = base.batch_shape + base.event_shape, len(base.event_shape)
        if len(source) < taken:
            raise ValueError(
                f"base_distribution needs to have shape with size at least {taken}, not {source}"
            )
        target = chain.forward_shape(source)
        # The parameters of a transform may add to the batch, and each member needs its own draw.
        if (needed := chain.inverse_shape(target)) != source:
            base = base.expand(needed[: len(needed) - own])
        self.base_dist: Any = Independent(base, taken - own) if taken > own else base
        cut = len(target) - given - max(own - taken, 0)
        super().__init__(target[:cut], target[cut:], validate_args)

    @constraints.dependent_property(is_discrete=False)
    def support(self) -> Any:
        last = self.transforms[-1].codomain if self.transforms else self.base_dist.support
        return _widened(last, max(len(self.event_shape) - last.event_dim, 0))

    def _draw(self, sample_shape: Shape) -> Tensor:
        return self._chain(self.base_dist.sample(sample_shape))

    def rsample(self, sample_shape: Shape = ()) -> Tensor:
        return self._chain(self.base_dist.rsample(sample_shape))

    def log_prob(self, value: Tensor) -> Tensor:
        image, dims, stretch = self._checked(value), len(self.event_shape), []
        for step in self.transforms[::-1]:
            source, spare = step.inv(image), dims - step.codomain.event_dim
            stretch.append(_sum_rightmost(step.log_abs_det_jacobian(source, image), spare))
            image, dims = source, spare + step.domain.event_dim
        density = self.base_dist.log_prob(image)
        return _sum_rightmost(density, dims - len(self.base_dist.event_shape)) - sum(stretch)

    def _oriented(self, share: Tensor) -> Tensor:
        sign = self._chain.sign
        return share if isinstance(sign, int) and sign == 1 else 0.5 + (share - 0.5) * sign

    def cdf(self, value: Tensor) -> Tensor:
        source = self._chain.inv(value)
        if self._validate_args:
            self.base_dist._validate_sample(source)
        return self._oriented(self.base_dist.cdf(source))

    def icdf(self, value: Tensor) -> Tensor:
        return self._chain(self.base_dist.icdf(self._oriented(value)))


class MixtureSameFamily(Distribution):
    """A categorical choice among the components along a distribution's last batch dimension."""

    arg_constraints: Any = {}
    mixture_distribution = formula(lambda d: d._mixture_distribution)
    component_distribution = formula(lambda d: d._component_distribution)
    support = constraints.dependent_property(
        lambda d: constraints.MixtureSameFamilyConstraint(d.component_distribution.support)
    )
    _axis = formula(lambda d: -1 - len(d.event_shape))
    mean = formula(lambda d: d._averaged(d.component_distribution.mean))

    def __init__(
        self,
        mixture_distribution: Categorical,
        component_distribution: Distribution,
        validate_args: bool | None = None,
    ) -> None:
        choice, parts = mixture_distribution, component_distribution
        if not (isinstance(choice, Categorical) and isinstance(parts, Distribution)):
            raise ValueError(
                "A mixture needs a Categorical and a Distribution, but got "
                f"{type(choice).__name__} and {type(parts).__name__}"
            )
        weights, batch = choice.param_shape, parts.batch_shape
        sizes = zip(weights[::-1], batch[::-1], strict=False)
        if weights[-1:] != batch[-1:] or any(a != b and 1 not in (a, b) for a, b in sizes):
            raise ValueError(
                f"`mixture_distribution` has weights of shape {tuple(weights)}, which is not "
                f"compatible with `component_distribution.batch_shape`, {tuple(batch)}"
            )
        self._mixture_distribution, self._component_distribution = choice, parts
        super().__init__(batch[:-1], parts.event_shape, validate_args)

    def _spread(self, per_batch: Tensor) -> Tensor:
        return per_batch.reshape(per_batch.shape + (1,) * len(self.event_shape))

    def _averaged(self, per_component: Tensor) -> Tensor:
        return (self._spread(self.mixture_distribution.probs) * per_component).sum(self._axis)

    @property
    def variance(self) -> Tensor:
        parts = self.component_distribution
        offsets = parts.mean - self.mean.unsqueeze(self._axis)
        return self._averaged(parts.variance + offsets.square())

    def _draw(self, sample_shape: Shape) -> Tensor:
        choice = self.mixture_distribution
        if choice.batch_shape != self.batch_shape:
            choice = choice.expand(self.batch_shape)
        index = self._spread(choice.sample(sample_shape)[..., None])
        candidates = self.component_distribution.sample(sample_shape)
        return mytorch.take_along_dim(candidates, index, self._axis).squeeze(self._axis)

    def log_prob(self, value: Tensor) -> Tensor:
        each = self.component_distribution.log_prob(self._checked(value).unsqueeze(self._axis))
        return (each + self.mixture_distribution.logits.log_softmax(-1)).logsumexp(-1)

    def cdf(self, x: Tensor) -> Tensor:
        return self._averaged(self.component_distribution.cdf(x.unsqueeze(self._axis)))

    def __repr__(self) -> str:
        parts = self.mixture_distribution, self.component_distribution
        return "MixtureSameFamily(\n  {},\n  {})".format(*parts)
