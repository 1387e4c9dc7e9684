"""Gaussian vectors, and distributions of covariance and correlation matrices."""

import math
import warnings
from typing import Any

import mytorch
from mytorch import Tensor, linalg

from . import constraints
from ._attributes import formula
from ._base import Distribution, ExponentialFamily, Shape, Value, only_one
from ._gamma_family import Beta, Chi2
from ._location_scale import LOG_2_PI
from .constraints import independent, positive, positive_definite, real, real_vector
from .utils import _diagonal, broadcast_all, lazy_property, vec_to_tril_matrix

SCALES = {
    "covariance_matrix": positive_definite,
    "precision_matrix": positive_definite,
    "scale_tril": constraints.lower_cholesky,
}


def _identity(matrices: Tensor) -> Tensor:
    return mytorch.eye(matrices.shape[-1], dtype=matrices.dtype, device=matrices.device)


def _solve_lower(factor: Tensor, columns: Tensor) -> Tensor:
    return linalg.solve_triangular(factor, columns, upper=False)


def _log_det(factor: Tensor) -> Tensor:
    """Of the matrix whose Cholesky factor this is."""
    return 2 * _diagonal(factor).log().sum(-1)


def _require_rank(name: str, value: Tensor, rank: int) -> None:
    if value.ndim < rank:
        raise ValueError(
            f"{name} must be at least {('one', 'two')[rank - 1]}-dimensional, but has shape "
            f"{tuple(value.shape)}"
        )


class _Scaled(Distribution):
    """Has a covariance in three forms. Its factor is kept without broadcasting, to work once."""

    _unbroadcasted_scale_tril: Any

    def _declare_scale(
        self, batch: Shape, event_dims: int, validate_args: bool | None, given: tuple[str, Tensor]
    ) -> None:
        name, matrix = given
        vars(self)[name] = matrix.expand((*batch, -1, -1))
        Distribution.__init__(self, batch, matrix.shape[-event_dims:], validate_args)
        if name == "covariance_matrix":
            matrix = linalg.cholesky(matrix)
        elif name == "precision_matrix":  # P = U U^T for an upper U, so the factor is U^-T
            upper = linalg.cholesky(matrix.flip((-2, -1))).flip((-2, -1))
            matrix = _solve_lower(upper.mT, _identity(matrix))
        self._unbroadcasted_scale_tril = matrix

    _factor = formula(lambda d: d._unbroadcasted_scale_tril)

    def _over_batch(self, matrices: Tensor) -> Tensor:
        return matrices.expand((*self.batch_shape, -1, -1))

    @lazy_property
    def scale_tril(self) -> Tensor:
        return self._over_batch(self._factor)

    @lazy_property
    def covariance_matrix(self) -> Tensor:
        return self._over_batch(self._factor @ self._factor.mT)

    @lazy_property
    def precision_matrix(self) -> Tensor:
        inverse = _solve_lower(self._factor, _identity(self._factor))
        return self._over_batch(inverse.mT @ inverse)


def _one_scale(*matrices: Tensor | None) -> tuple[str, Tensor]:
    name, matrix = only_one(**dict(zip(SCALES, matrices, strict=True)))
    _require_rank(name, matrix, 2)
    return name, matrix


class _Gaussian(_Scaled):
    """A subclass gives `_log_det` of its covariance C, and `_weigh`: v^T C^-1 v by column."""

    loc: Tensor
    _log_det: Any
    _weigh: Any
    support, has_rsample = real_vector, True
    mean = mode = formula(lambda d: d.loc)

    def log_prob(self, value: Tensor) -> Tensor:
        offsets = self._checked(value) - self.loc
        return -(self._distances(offsets) + self._log_det + self.event_shape[0] * LOG_2_PI) / 2

    def _distances(self, offsets: Tensor) -> Tensor:
        """Squared Mahalanobis distances. Samples that share a matrix are columns of one solve."""
        shared = offsets.ndim - 1 - self._log_det.ndim
        count = math.prod(offsets.shape[:shared])
        columns = offsets.reshape(count, *offsets.shape[shared:]).movedim(0, -1)
        return self._weigh(columns).movedim(-1, 0).reshape(offsets.shape[:-1])

    def entropy(self) -> Tensor:
        constant = self.event_shape[0] * (1 + LOG_2_PI)
        return ((self._log_det + constant) / 2).expand(self.batch_shape)


class MultivariateNormal(_Gaussian):
    """A Gaussian vector. Of the three forms of its covariance, `scale_tril` costs least."""

    arg_constraints = {"loc": real_vector, **SCALES}
    variance = formula(lambda d: d._factor.square().sum(-1).expand(d.loc.shape))
    _log_det = formula(lambda d: _log_det(d._factor))

    def __init__(
        self,
        loc: Tensor,
        covariance_matrix: Tensor | None = None,
        precision_matrix: Tensor | None = None,
        scale_tril: Tensor | None = None,
        validate_args: bool | None = None,
    ) -> None:
        _require_rank("loc", loc, 1)
        given = _one_scale(covariance_matrix, precision_matrix, scale_tril)
        shape = mytorch.broadcast_shapes(loc.shape, given[1].shape[:-1])
        self.loc = loc.expand(shape)
        self._declare_scale(shape[:-1], 1, validate_args, given)

    def _weigh(self, columns: Tensor) -> Tensor:
        return _solve_lower(self._factor, columns).square().sum(-2)

    def rsample(self, sample_shape: Shape = ()) -> Tensor:
        noise = self._blank(sample_shape, self.loc).normal_()
        return self.loc + (noise.unsqueeze(-2) @ self._factor.mT).squeeze(-2)


class LowRankMultivariateNormal(_Gaussian):
    """A Gaussian vector of covariance `cov_factor @ cov_factor.T + diag(cov_diag)`.

    By the Woodbury identity, densities need only the factor of a matrix of the rank's size.
    """

    arg_constraints = {
        "loc": real_vector,
        "cov_factor": independent(real, 2),
        "cov_diag": independent(positive, 1),
    }
    variance = formula(lambda d: d.cov_factor.square().sum(-1) + d.cov_diag)
    _log_det = formula(lambda d: _log_det(d._capacitance_tril) + d._diag.log().sum(-1))
    _factor = formula(lambda d: linalg.cholesky(d._low @ d._low.mT + d._diag.diag_embed()))

    def __init__(
        self, loc: Tensor, cov_factor: Tensor, cov_diag: Tensor, validate_args: bool | None = None
    ) -> None:
        _require_rank("loc", loc, 1)
        _require_rank("cov_factor", cov_factor, 2)
        shapes = loc.shape, cov_factor.shape[:-1], cov_diag.shape
        problem = f"Incompatible shapes of loc, the rows of cov_factor, and cov_diag: {shapes}"
        if any(shape[-1:] != loc.shape[-1:] for shape in shapes):
            raise ValueError(problem)
        try:
            whole = mytorch.broadcast_shapes(*shapes)
        except RuntimeError as error:
            raise ValueError(problem) from error
        self.loc, self.cov_diag = loc.expand(whole), cov_diag.expand(whole)
        self.cov_factor = cov_factor.expand((*whole, -1))
        self._low, self._diag = cov_factor, cov_diag
        super().__init__(whole[:-1], whole[-1:], validate_args)
        inner = cov_factor.mT @ (cov_factor / cov_diag[..., None])
        self._capacitance_tril = linalg.cholesky(inner + _identity(inner))

    def _weigh(self, columns: Tensor) -> Tensor:
        scaled = columns / self._diag[..., None]
        explained = _solve_lower(self._capacitance_tril, self._low.mT @ scaled)
        return (columns * scaled).sum(-2) - explained.square().sum(-2)

    def _precision_diagonal(self) -> Tensor:
        explained = _solve_lower(self._capacitance_tril, (self._low / self._diag[..., None]).mT)
        return 1 / self._diag - explained.square().sum(-2)

    def rsample(self, sample_shape: Shape = ()) -> Tensor:
        own = self._blank(sample_shape, self.loc)
        common = own.new_empty((*own.shape[:-1], 1, self._low.shape[-1])).normal_()
        return self.loc + (common @ self._low.mT).squeeze(-2) + own.normal_() * self._diag.sqrt()


class Wishart(_Scaled, ExponentialFamily):
    """The sum of `df` outer products of centred Gaussian vectors."""

    support, has_rsample, _mean_carrier_measure = positive_definite, True, 0
    arg_constraints = formula(lambda d: {**SCALES, "df": constraints.greater_than(d._size - 1)})
    _size = formula(lambda d: d.event_shape[-1])
    _spare = formula(lambda d: d.df - d._size - 1)
    mean = formula(lambda d: d.df[..., None, None] * d.covariance_matrix)
    _natural_params = formula(lambda d: (d.precision_matrix / -2, d._spare / 2))

    def __init__(
        self,
        df: Value,
        covariance_matrix: Tensor | None = None,
        precision_matrix: Tensor | None = None,
        scale_tril: Tensor | None = None,
        validate_args: bool | None = None,
    ) -> None:
        if sum(m is not None for m in (covariance_matrix, precision_matrix, scale_tril)) != 1:
            raise AssertionError(f"Exactly one of {' or '.join(SCALES)} may be specified.")
        given = _one_scale(covariance_matrix, precision_matrix, scale_tril)
        self.df, size = broadcast_all(df, given[1][..., 0, 0])[0], given[1].shape[-1]
        if (self.df <= size - 1).any():
            raise ValueError(f"Value of df={df} expected to be greater than ndim - 1 = {size - 1}.")
        if (self.df < size).any():
            warnings.warn(f"Low df values detected: below {size}, expect singular samples", None, 2)
        self._declare_scale(self.df.shape, 2, validate_args, given)

    @property
    def mode(self) -> Tensor:
        spare = mytorch.where(self._spare > 0, self._spare, math.nan)
        return spare[..., None, None] * self.covariance_matrix

    @property
    def variance(self) -> Tensor:
        scale, own = self.covariance_matrix, _diagonal(self.covariance_matrix)
        return self.df[..., None, None] * (scale.square() + own[..., None] * own[..., None, :])

    def _log_area(self, half_df: Tensor, log_det: Tensor) -> Tensor:
        return half_df * (log_det + self._size * math.log(2)) + half_df.mvlgamma(self._size)

    def _log_normalizer(self, matrix: Tensor, power: Tensor) -> Tensor:
        return self._log_area(power + (self._size + 1) / 2, -linalg.slogdet(-2 * matrix)[1])

    def _degrees(self) -> Tensor:
        return self.df[..., None] - mytorch.arange(self._size, device=self.df.device)

    def _bartlett(self, sample_shape: Shape) -> Tensor:
        lengths = Chi2(self._degrees(), False).rsample(sample_shape).sqrt()
        below = lengths.new_empty((*lengths.shape[:-1], math.comb(self._size, 2))).normal_()
        lengths = lengths.clamp(min=mytorch.finfo(lengths.dtype).eps)
        root = self._factor @ (lengths.diag_embed() + vec_to_tril_matrix(below, -1))
        return root @ root.mT

    def rsample(self, sample_shape: Shape = (), max_try_correction: int | None = None) -> Tensor:
        """Samples that round to a singular matrix are drawn again, by default up to 10 times."""
        tries = 10 if max_try_correction is None else max_try_correction
        samples = self._bartlett(sample_shape)
        # PyTorch's stream uses the second draw.
        singular = samples.new_ones(samples.shape[:-2], dtype=mytorch.bool)
        for _ in range(tries):
            samples = mytorch.where(
                singular[..., None, None], self._bartlett(sample_shape), samples
            )
            singular = linalg.cholesky_ex(samples.detach())[1] != 0
            if not singular.any():
                break
        return samples

    def log_prob(self, value: Tensor) -> Tensor:
        trace = (self.precision_matrix * self._checked(value)).sum((-2, -1))
        area = self._log_area(self.df / 2, _log_det(self._factor))
        return (self._spare * linalg.slogdet(value)[1] - trace) / 2 - area

    def entropy(self) -> Tensor:
        log_det = _log_det(self._factor)
        mean_log_det = ((self._degrees() / 2).digamma() + math.log(2)).sum(-1) + log_det
        area = self._log_area(self.df / 2, log_det)
        return area + (self.df * self._size - self._spare * mean_log_det) / 2


class LKJCholesky(Distribution):
    """The Cholesky factor of a correlation matrix R, of density det(R) ** (concentration - 1).

    From Lewandowski, Kurowicka and Joe, "Generating random correlation matrices based on vines and
    extended onion method" (2009).
    """

    arg_constraints, support = {"concentration": positive}, constraints.corr_cholesky

    def __init__(
        self, dim: int, concentration: Value = 1.0, validate_args: bool | None = None
    ) -> None:
        if dim < 2:
            raise ValueError(f"Expected dim to be an integer of at least 2. Found dim={dim}.")
        self.dim, self.concentration = dim, broadcast_all(concentration)[0]
        super().__init__(self.concentration.shape, (dim, dim), validate_args)

    def _onion(self) -> tuple[Tensor, Tensor]:
        """For each row, the beta parameters of its squared length left of the diagonal."""
        eta = self.concentration
        half = mytorch.arange(self.dim, dtype=eta.dtype, device=eta.device).clamp(min=1) / 2
        return half, eta[..., None] + (self.dim - 1) / 2 - half

    def _draw(self, sample_shape: Shape) -> Tensor:
        lengths = Beta(*self._onion(), validate_args=False).sample(sample_shape).sqrt()
        noise = self._blank(sample_shape, lengths).normal_().tril(-1)
        tiny = mytorch.finfo(noise.dtype).tiny
        below = noise * (lengths * noise.square().sum(-1).clamp(min=tiny).rsqrt())[..., None]
        return below + (1 - below.square().sum(-1)).clamp(min=tiny).sqrt().diag_embed()

    def log_prob(self, value: Tensor) -> Tensor:
        a, b = (part[..., 1:] for part in self._onion())
        ball = a * math.log(math.pi) + b.lgamma() - (a + b).lgamma()
        return (2 * (b - 1) * _diagonal(self._checked(value))[..., 1:].log() - ball).sum(-1)
