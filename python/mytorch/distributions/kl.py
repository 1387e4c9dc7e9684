"""Kullback-Leibler divergences.

Between families, KL(p, q) is the cross-entropy less the entropy of p. The cross-entropy with each
q is written once, in terms of a few means under p.
"""

import math
import warnings
from collections.abc import Callable
from functools import cache
from typing import Any

import mytorch
from mytorch import Tensor, where, xlogy

from ._base import Distribution, ExponentialFamily
from ._categories import Categorical, OneHotCategorical
from ._combinators import Independent, TransformedDistribution
from ._counts import Bernoulli, Binomial, ContinuousBernoulli, Geometric, Poisson
from ._gamma_family import Beta, Dirichlet, Exponential, Gamma
from ._location_scale import LOG_2_PI, Cauchy, Laplace, Normal, Uniform
from ._matrices import LowRankMultivariateNormal, MultivariateNormal
from ._transformed import Gumbel, HalfNormal, Pareto
from .utils import _diagonal, _log_beta, _softplus, _sum_rightmost, broadcast_all

__all__ = ["kl_divergence", "register_kl"]

Rule = Callable[[Any, Any], Tensor]
_KL_REGISTRY: dict[tuple[type, type], Rule] = {}


def register_kl(type_p: type, type_q: type) -> Callable[[Rule], Rule]:
    """Decorates the function that gives `kl_divergence` for two classes and their subclasses."""
    for kind in (type_p, type_q):
        if not (isinstance(kind, type) and issubclass(kind, Distribution)):
            raise TypeError(f"Expected a Distribution subclass but got {kind}")

    def add(rule: Rule) -> Rule:
        _KL_REGISTRY[type_p, type_q] = rule
        _find_rule.cache_clear()
        return rule

    return add


@cache
def _find_rule(p: type, q: type) -> Rule:
    left, right = p.__mro__, q.__mro__
    by_p = [(a, b) for a in left for b in right if (a, b) in _KL_REGISTRY]
    if not by_p:
        raise NotImplementedError(
            f"No KL(p || q) is implemented for p type {p.__name__} and q type {q.__name__}"
        )
    by_q = min(by_p, key=lambda pair: right.index(pair[1]))
    if _KL_REGISTRY[by_q] is not _KL_REGISTRY[by_p[0]]:
        wanted = f"register_kl({by_p[0][0].__name__}, {by_q[1].__name__})"
        message = f"Ambiguous kl_divergence({p.__name__}, {q.__name__}). Please {wanted}"
        warnings.warn(message, RuntimeWarning, stacklevel=3)
    return _KL_REGISTRY[by_p[0]]


def kl_divergence(p: Distribution, q: Distribution) -> Tensor:
    """The mean under p of log p - log q, for each member of the batch."""
    kinds: Any = type(p), type(q)
    return _find_rule(*kinds)(p, q)


def _within(kind: type) -> Callable[[Rule], Rule]:
    return register_kl(kind, kind)


def _demand(condition: bool, what: str) -> None:
    if not condition:
        raise NotImplementedError(f"KL(p || q) is implemented only where {what}")


def _weighted(p_chance: Tensor, q_chance: Tensor, log_ratio: Tensor) -> Tensor:
    """The term of one outcome."""
    return where(p_chance == 0, 0, where(q_chance == 0, math.inf, p_chance * log_ratio))


def _ratio_gap(ratio: Tensor) -> Tensor:
    return ratio - 1 - ratio.log()


@_within(Normal)
def _normals(p: Any, q: Any) -> Tensor:
    return (_ratio_gap((p.scale / q.scale).square()) + ((p.loc - q.loc) / q.scale).square()) / 2


@_within(Cauchy)
def _cauchys(p: Any, q: Any) -> Tensor:
    # Chyzak and Nielsen, "A closed-form formula for the Kullback-Leibler divergence between Cauchy
    # distributions" (2019).
    distance = (p.loc - q.loc).square() + (p.scale - q.scale).square()
    return (distance / (4 * p.scale * q.scale)).log1p()


@_within(Dirichlet)
def _dirichlets(p: Any, q: Any) -> Tensor:
    a, b = p.concentration, q.concentration
    return q._log_normalizer(b) - p._log_normalizer(a) + ((a - b) * p._mean_log).sum(-1)


@_within(Bernoulli)
def _coins(p: Any, q: Any) -> Tensor:
    heads = _weighted(p.probs, q.probs, _softplus(-q.logits) - _softplus(-p.logits))
    return heads + _weighted(1 - p.probs, 1 - q.probs, _softplus(q.logits) - _softplus(p.logits))


@_within(Binomial)
def _binomials(p: Any, q: Any) -> Tensor:
    _demand(not (p.total_count < q.total_count).any(), "q.total_count <= p.total_count")
    each = p.probs * (p.logits - q.logits) + _softplus(q.logits) - _softplus(p.logits)
    return where(p.total_count > q.total_count, math.inf, p.total_count * each)


@_within(Categorical)
def _choices(p: Any, q: Any) -> Tensor:
    possible = (p.probs > 0) & (q.probs > 0)
    return _weighted(p.probs, q.probs, where(possible, p.logits - q.logits, 0)).sum(-1)


@_within(Independent)
def _independents(p: Any, q: Any) -> Tensor:
    count = p.reinterpreted_batch_ndims
    _demand(count == q.reinterpreted_batch_ndims, "both reinterpret as many dimensions")
    return _sum_rightmost(kl_divergence(p.base_dist, q.base_dist), count)


@_within(TransformedDistribution)
def _transformed(p: Any, q: Any) -> Tensor:
    _demand(p.transforms == q.transforms, "the transforms are equal")
    _demand(p.event_shape == q.event_shape, "the event shapes are equal")
    return kl_divergence(p.base_dist, q.base_dist)


@_within(ExponentialFamily)
def _bregman(p: Any, q: Any) -> Tensor:
    _demand(type(p) is type(q), "both are of one exponential family")
    theta = q._natural_params
    return q._log_normalizer(*theta) - p._tangent_at(theta)


def _gaussians(p: Any, q: Any) -> Tensor:
    if p.event_shape != q.event_shape:
        raise ValueError(f"KL needs equal event shapes, but got {p.event_shape}, {q.event_shape}")
    if isinstance(p, MultivariateNormal):
        trace = q._weigh(p._factor).sum(-1)
    else:
        low_rank = isinstance(q, LowRankMultivariateNormal)
        precisions = q._precision_diagonal() if low_rank else _diagonal(q.precision_matrix)
        trace = q._weigh(p._low).sum(-1) + (precisions * p._diag).sum(-1)
    return (trace - p.event_shape[0] + q._distances(p.loc - q.loc) + q._log_det - p._log_det) / 2


def _mean_log_between(low: Tensor, high: Tensor) -> Tensor:
    return (xlogy(high, high) - xlogy(low, low)) / (high - low) - 1


def _mean_log(p: Any) -> Tensor:
    return _mean_log_between(p.low, p.high) if isinstance(p, Uniform) else p._mean_log


def _log_mean_decay(p: Any, scale: Tensor) -> Tensor:
    """log E exp(-x / scale)."""
    if isinstance(p, Normal):
        return p.variance / (2 * scale.square()) - p.loc / scale
    if isinstance(p, Gumbel):
        return (1 + p.scale / scale).lgamma() - p.loc / scale
    if isinstance(p, Uniform):
        width = (p.high - p.low) / scale
        return (-(-width).expm1() / width).log() - p.low / scale
    return -getattr(p, "concentration", 1) * (1 / (p.rate * scale)).log1p()


def _to_normal(p: Any, q: Any) -> Tensor:
    return ((p.variance + (p.mean - q.loc).square()) / q.variance + LOG_2_PI) / 2 + q.scale.log()


def _to_gamma(p: Any, q: Any) -> Tensor:
    shape = q.concentration
    return q.rate * p.mean - (shape - 1) * _mean_log(p) + shape.lgamma() - shape * q.rate.log()


def _to_gumbel(p: Any, q: Any) -> Tensor:
    decay = (q.loc / q.scale + _log_mean_decay(p, q.scale)).exp()
    return (p.mean - q.loc) / q.scale + decay + q.scale.log()


def _to_laplace(p: Any, q: Any) -> Tensor:
    gap = (p.loc - q.loc) / p.scale
    if isinstance(p, Laplace):
        distance = gap.abs() + (-gap.abs()).exp()
    else:
        bell = math.sqrt(2 / math.pi) * (-gap.square() / 2).exp()
        distance = gap * (gap / math.sqrt(2)).erf() + bell
    return distance * p.scale / q.scale + (2 * q.scale).log()


def _to_beta(p: Any, q: Any) -> Tensor:
    a, b = q.concentration1, q.concentration0
    return (
        _log_beta(a, b)
        - (a - 1) * _mean_log(p)
        - (b - 1) * _mean_log_between(1 - p.high, 1 - p.low)
    )


def _to_pareto(p: Any, q: Any) -> Tensor:
    return (q.alpha + 1) * _mean_log(p) - q.alpha * q.scale.log() - q.alpha.log()


def _from_cross_entropy(cross_entropy: Rule) -> Rule:
    def rule(p: Any, q: Any) -> Tensor:
        divergence = cross_entropy(p, q) - p.entropy()
        for end, side in (("lower_bound", -1), ("upper_bound", 1)):
            if hasattr(q.support, end) and not p.support.is_discrete:
                beyond = side * (getattr(p.support, end) - getattr(q.support, end)) > 0
                if beyond is not False:
                    divergence = where(beyond, math.inf, divergence)
        return divergence

    return rule


def _infinite(p: Any, q: Any) -> Tensor:
    return mytorch.full_like(broadcast_all(p.variance, q.variance)[0], math.inf)


def _register_tables() -> None:
    on_unit = (Beta, ContinuousBernoulli, Uniform)
    on_ray, on_line = (Exponential, Gamma, Pareto), (Normal, Gumbel, Laplace)
    # For each q: the cross-entropy, and the families of p that it serves.
    cross_entropies: dict[type, tuple[Rule, tuple[type, ...]]] = {
        Normal: (_to_normal, (*on_unit, *on_ray, Gumbel, Laplace)),
        Exponential: (lambda p, q: q.rate * p.mean - q.rate.log(), (*on_unit, Gamma, Pareto)),
        Gamma: (_to_gamma, (Beta, Uniform, *on_ray)),
        Gumbel: (_to_gumbel, (Uniform, Exponential, Gamma, Normal, Gumbel)),
        Laplace: (_to_laplace, (Normal, Laplace)),
        Uniform: (lambda p, q: q.entropy(), on_unit),
        Beta: (_to_beta, (Uniform,)),
        Pareto: (_to_pareto, (Uniform, Pareto)),
        ContinuousBernoulli: (
            lambda p, q: q._log_normalizer(q.logits) - p.mean * q.logits,
            on_unit,
        ),
        Poisson: (lambda p, q: q.rate - xlogy(p.probs, q.rate), (Bernoulli,)),
        Geometric: (lambda p, q: -(-q.probs).log1p() / p.probs - q.logits, (Geometric,)),
    }
    for q_type, (cross_entropy, sources) in cross_entropies.items():
        rule = _from_cross_entropy(cross_entropy)
        _KL_REGISTRY.update({(p_type, q_type): rule for p_type in sources})
    vectors = (MultivariateNormal, LowRankMultivariateNormal)
    groups: list[tuple[Any, Any, Rule]] = [
        (vectors, vectors, _gaussians),
        # Here p always reaches beyond the support of q.
        (on_line, (*on_unit, *on_ray), _infinite),
        (on_ray, on_unit, _infinite),
        ((Beta, ContinuousBernoulli, Exponential, Gamma), (Pareto,), _infinite),
        ((Poisson,), (Bernoulli, Binomial), _infinite),
    ]
    for p_types, q_types, rule in groups:
        _KL_REGISTRY.update({(a, b): rule for a in p_types for b in q_types})
    _within(Beta)(lambda p, q: _dirichlets(p._dirichlet, q._dirichlet))
    _within(Exponential)(lambda p, q: _ratio_gap(q.rate / p.rate))
    _within(HalfNormal)(lambda p, q: _normals(p.base_dist, q.base_dist))
    _within(OneHotCategorical)(lambda p, q: _choices(p._categorical, q._categorical))
    _within(Poisson)(lambda p, q: p.rate * (p.rate.log() - q.rate.log()) + q.rate - p.rate)


_register_tables()
