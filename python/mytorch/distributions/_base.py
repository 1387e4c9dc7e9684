"""The base classes. `arg_constraints` declares the parameters, which gives each distribution its
validation, `expand` and repr."""

import warnings
from collections.abc import Sequence
from typing import Any

import mytorch
from mytorch import Size, Tensor

from ._attributes import formula
from .constraints import is_dependent
from .utils import _sum_rightmost, broadcast_all, lazy_property, logits_to_probs, probs_to_logits

Shape = Sequence[int]
Value = Tensor | float


def only_one(**choices: Any) -> tuple[str, Any]:
    """The name and value of the one alternative that was given."""
    given = [item for item in choices.items() if item[1] is not None]
    if len(given) == 1:
        return given[0]
    if "logits" in choices:
        raise ValueError("Either `probs` or `logits` must be specified, but not both.")
    raise ValueError(f"Exactly one of {' or '.join(choices)} may be specified.")


class Distribution:
    """A batch of independent distributions. A sample has `batch_shape + event_shape`."""

    has_rsample: Any = False
    has_enumerate_support: Any = False
    _validate_args = __debug__

    def __init__(
        self, batch_shape: Shape = (), event_shape: Shape = (), validate_args: bool | None = None
    ) -> None:
        self._batch_shape, self._event_shape = Size(batch_shape), Size(event_shape)
        if validate_args is not None:
            self._validate_args = validate_args
        if not self._validate_args:
            return
        for name, constraint in (self._declared("arg_constraints") or {}).items():
            derived = name not in vars(self) and self._is_lazy(name)
            if not (derived or is_dependent(constraint)):
                self._require(getattr(self, name), constraint, name)

    def _declare(self, validate_args: bool | None, **parameters: Any) -> None:
        """Sets up a distribution of numbers, whose parameters broadcast to its batch."""
        tensors = broadcast_all(*parameters.values())
        vars(self).update(zip(parameters, tensors, strict=True))
        Distribution.__init__(self, tensors[0].shape, (), validate_args)

    @staticmethod
    def set_default_validate_args(value: bool) -> None:
        """Whether to check parameters and samples, which makes a GPU wait."""
        if value not in (True, False):
            raise ValueError(f"validation is either True or False, but got {value!r}")
        Distribution._validate_args = value

    def _is_lazy(self, name: str) -> bool:
        return isinstance(getattr(type(self), name, None), lazy_property)

    def _missing(self, name: str) -> Any:
        raise NotImplementedError(f"{type(self).__name__} does not implement {name}")

    def _declared(self, name: str) -> Any:
        try:
            return getattr(self, name)
        except NotImplementedError:
            advice = "Define it, or turn off validation with `validate_args=False`."
            warnings.warn(f"{type(self)} does not define `{name}`. {advice}", stacklevel=3)
            return None

    def _require(self, value: Tensor, constraint: Any, parameter: str | None = None) -> None:
        valid = constraint.check(value)
        if valid is True or (valid is not False and (valid.is_meta or valid.all())):
            return
        described = f"({type(value).__name__} of shape {tuple(getattr(value, 'shape', ()))})"
        demand = (
            f"parameter {parameter} {described} of distribution {self} to satisfy the constraint "
            f"{constraint}"
            if parameter
            else f"value argument {described} to be within the support ({constraint}) of the "
            f"distribution {self}"
        )
        raise ValueError(f"Expected {demand}, but found invalid values:\n{value}")

    def _validate_sample(self, value: Tensor) -> None:
        if not isinstance(value, Tensor):
            raise ValueError(f"The value argument to log_prob must be a Tensor, not {type(value)}")
        shape, event, whole = value.shape, self._event_shape, self._extended_shape()
        if event and shape[-len(event) :] != event:
            raise ValueError(
                f"The right-most size of value must match event_shape: {shape} vs {event}."
            )
        if any(a != b and 1 not in (a, b) for a, b in zip(shape[::-1], whole[::-1], strict=False)):
            raise ValueError(
                f"Value is not broadcastable with batch_shape+event_shape: {shape} vs {whole}."
            )
        if (support := self._declared("support")) is not None:
            self._require(value, support)

    def _checked(self, value: Tensor) -> Tensor:
        if self._validate_args:
            self._validate_sample(value)
        return value

    def _extended_shape(self, sample_shape: Shape = ()) -> Size:
        return Size((*sample_shape, *self._batch_shape, *self._event_shape))

    def _blank(self, sample_shape: Shape, like: Tensor) -> Tensor:
        return like.new_empty(self._extended_shape(sample_shape))

    def _get_checked_instance(self, cls: type, _instance: Any = None) -> Any:
        if _instance is not None:
            return _instance
        if type(self).__init__ is not cls.__init__:  # type: ignore[misc]
            raise NotImplementedError(
                f"Subclass {type(self).__name__} of {cls.__name__} that defines a custom __init__ "
                "method must also define a custom .expand() method."
            )
        return object.__new__(type(self))

    def expand(self, batch_shape: Shape, _instance: Any = None) -> Any:
        """The same distribution over a larger batch, without copying its parameters."""
        ours = next(cls for cls in type(self).__mro__ if cls.__module__.startswith(__package__))
        if ours in (Distribution, ExponentialFamily):
            self._missing("expand")
        wider, declared = self._get_checked_instance(ours, _instance), self.arg_constraints
        for name, value in vars(self).items():
            if name in declared and isinstance(value, Tensor):
                own = value.shape[value.ndim - declared[name].event_dim :]
                vars(wider)[name] = value.expand((*batch_shape, *own))
            elif isinstance(value, Distribution):
                own = value.batch_shape[len(self._batch_shape) :]
                vars(wider).setdefault(name, value.expand(Size((*batch_shape, *own))))
            elif not self._is_lazy(name):
                vars(wider).setdefault(name, value)
        wider._batch_shape = Size(batch_shape)
        return wider

    batch_shape: Any = formula(lambda self: self._batch_shape)
    event_shape: Any = formula(lambda self: self._event_shape)
    arg_constraints: Any = formula(lambda self: self._missing("arg_constraints"))
    support: Any = formula(lambda self: self._missing("support"))
    mean: Any = formula(lambda self: self._missing("mean"))
    mode: Any = formula(lambda self: self._missing("mode"))
    variance: Any = formula(lambda self: self._missing("variance"))
    stddev: Any = formula(lambda self: self.variance.sqrt())

    def sample(self, sample_shape: Shape = ()) -> Tensor:
        """Samples of `sample_shape + batch_shape + event_shape`, without gradients."""
        with mytorch.no_grad():
            return self._draw(sample_shape)

    def _draw(self, sample_shape: Shape) -> Tensor:
        return self.rsample(sample_shape)

    def rsample(self, sample_shape: Shape = ()) -> Tensor:
        """Samples that are differentiable in the parameters."""
        return self._missing("rsample")

    def sample_n(self, n: int) -> Tensor:
        """Deprecated: `sample((n,))`."""
        warnings.warn("`sample_n(n)` is deprecated: use `sample((n,))`", FutureWarning, 2)
        return self.sample(Size((n,)))

    def log_prob(self, value: Tensor) -> Tensor:
        """The logarithm of the density or probability at `value`."""
        return self._missing("log_prob")

    def cdf(self, value: Tensor) -> Tensor:
        """The probability of a sample of at most `value`."""
        return self._missing("cdf")

    def icdf(self, value: Tensor) -> Tensor:
        """The quantile function."""
        return self._missing("icdf")

    def entropy(self) -> Tensor:
        """In nats, for each member of the batch."""
        return self._missing("entropy")

    def perplexity(self) -> Tensor:
        """exp(entropy): the number of equally likely outcomes that is as uncertain."""
        return self.entropy().exp()

    def _outcomes(self) -> Tensor:
        return self._missing("enumerate_support")

    def enumerate_support(self, expand: bool = True) -> Tensor:
        """Every possible value along a new first dimension. The batch moves in step."""
        outcomes = self._outcomes()
        column = outcomes.view(-1, *[1] * len(self._batch_shape), *self._event_shape)
        return column.expand(self._extended_shape((len(outcomes),))) if expand else column

    def __repr__(self) -> str:
        known = {} if type(self).arg_constraints is Distribution.arg_constraints else vars(self)
        shown = [(name, known[name]) for name in known and self.arg_constraints if name in known]
        fields = ", ".join(f"{name}: {t if t.numel() == 1 else t.shape}" for name, t in shown)
        return f"{type(self).__name__}({fields})"


class ExponentialFamily(Distribution):
    """Densities exp(<t(x), theta> - F(theta) + k(x)), whose entropy and KL follow from F.

    A subclass gives theta as `_natural_params`, F as `_log_normalizer`, and the mean of k as
    `_mean_carrier_measure`.
    """

    _natural_params: Any = formula(lambda self: self._missing("_natural_params"))
    _mean_carrier_measure: Any = formula(lambda self: self._missing("_mean_carrier_measure"))

    def _log_normalizer(self, *natural_params: Any) -> Tensor:
        return self._missing("_log_normalizer")

    def _tangent_at(self, point: Sequence[Any]) -> Tensor:
        """The value at `point` of the plane that touches F at this distribution's theta."""
        with mytorch.enable_grad():
            theta = [
                t.view_as(t) if t.requires_grad else t.detach().requires_grad_()
                for t in self._natural_params
            ]
            height = self._log_normalizer(*theta)
            slopes = mytorch.autograd.grad(height.sum(), theta, create_graph=True)
        for slope, start, end in zip(slopes, theta, point, strict=True):
            rise = slope * (end - start)
            height = height + _sum_rightmost(rise, slope.ndim - len(self.batch_shape))
        return height

    def entropy(self) -> Tensor:
        return self._tangent_at([0] * len(self._natural_params)) - self._mean_carrier_measure


class Chances:
    """For a distribution given either `probs` or `logits`. The other is derived at first use."""

    _is_binary = True
    _is_logits: bool
    _param = formula(lambda self: self.logits if self._is_logits else self.probs)
    param_shape = formula(lambda self: self._param.shape)

    def _chosen(self, probs: Any, logits: Any) -> dict[str, Any]:
        self._is_logits = probs is None
        return dict([only_one(probs=probs, logits=logits)])

    @lazy_property
    def probs(self) -> Tensor:
        return logits_to_probs(self.logits, self._is_binary)

    @lazy_property
    def logits(self) -> Tensor:
        return probs_to_logits(self.probs, self._is_binary)
