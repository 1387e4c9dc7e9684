"""Ready-made parametrizations."""

import enum
import functools
from typing import Any, TypeVar

import mytorch
from mytorch import Tensor

from ..modules import Module
from . import _norms
from .parametrize import register_parametrization

__all__ = ["orthogonal", "spectral_norm", "weight_norm"]

M = TypeVar("M", bound=Module)
_WARM_UP_ITERATIONS = 15


def _tensor(module: Module, name: str) -> Tensor:
    if not isinstance(tensor := getattr(module, name, None), Tensor):
        raise ValueError(f"Module '{module}' has no parameter or buffer with name '{name}'")
    return tensor


class _WeightNorm(Module):
    def __init__(self, dim: int | None = 0) -> None:
        super().__init__()
        self.dim = -1 if dim is None else dim

    def forward(self, weight_g: Tensor, weight_v: Tensor) -> Tensor:
        return _norms.with_magnitude(weight_v, weight_g, self.dim)

    def right_inverse(self, weight: Tensor) -> tuple[Tensor, Tensor]:
        return _norms.slice_norms(weight, self.dim), weight


def _rename_hook_style_keys(name: str, state_dict: dict[str, Any], prefix: str, *_: Any) -> None:
    old_keys = [f"{prefix}{name}_g", f"{prefix}{name}_v"]
    if all(key in state_dict for key in old_keys):
        for number, key in enumerate(old_keys):
            state_dict[f"{prefix}parametrizations.{name}.original{number}"] = state_dict.pop(key)


def weight_norm(module: M, name: str = "weight", dim: int | None = 0) -> M:
    """Splits a parameter into a direction and a magnitude per slice of `dim`, or one for None.

    State dicts of the older `nn.utils.weight_norm` load too.
    """
    register_parametrization(module, name, _WeightNorm(dim), unsafe=True)
    module._register_load_state_dict_pre_hook(functools.partial(_rename_hook_style_keys, name))
    return module


class _SpectralNorm(Module):
    def __init__(
        self, weight: Tensor, n_power_iterations: int = 1, dim: int = 0, eps: float = 1e-12
    ) -> None:
        super().__init__()
        if not -weight.ndim <= dim < weight.ndim:
            raise IndexError(f"Dimension out of range: {dim} for the shape {list(weight.shape)}")
        self.dim, self.eps = dim % weight.ndim, eps
        self.n_power_iterations = _norms.check_iterations(n_power_iterations)
        if weight.ndim > 1:
            matrix = _norms.as_matrix(weight, self.dim)
            for name, vector in zip(("_u", "_v"), _norms.random_singular_vectors(matrix, eps)):
                self.register_buffer(name, vector)
            self._refine(matrix, _WARM_UP_ITERATIONS)

    def _refine(self, matrix: Tensor, iterations: int) -> None:
        with mytorch.no_grad():
            for _ in range(iterations):
                self._u.copy_(_norms.unit(matrix.mv(self._v), self.eps))
                self._v.copy_(_norms.unit(matrix.adjoint().mv(self._u), self.eps))

    def forward(self, weight: Tensor) -> Tensor:
        if weight.ndim == 1:
            return _norms.unit(weight, self.eps)
        matrix = _norms.as_matrix(weight, self.dim)
        self._refine(matrix, self.n_power_iterations if self.training else 0)
        return weight / _norms.singular_value(matrix, self._u, self._v)

    def right_inverse(self, value: Tensor) -> Tensor:
        return value


def spectral_norm(
    module: M,
    name: str = "weight",
    n_power_iterations: int = 1,
    eps: float = 1e-12,
    dim: int | None = None,
) -> M:
    """Divides a parameter by its largest singular value, with rows along `dim`.

    The estimate improves by `n_power_iterations` whenever the weight is read in training mode.
    """
    rows = _norms.output_dim(module) if dim is None else dim
    norm = _SpectralNorm(_tensor(module, name), n_power_iterations, rows, eps)
    return register_parametrization(module, name, norm)


class _OrthMaps(enum.Enum):
    matrix_exp = 1
    cayley = 2
    householder = 3


def _nearest_basis(matrix: Tensor) -> Tensor:
    """What Gram-Schmidt makes of the columns."""
    basis, triangle = mytorch.linalg.qr(matrix)
    phases = mytorch.linalg.diagonal(triangle).sgn()
    result: Tensor = basis * phases.masked_fill(phases == 0, 1).unsqueeze(-2)
    return result


def _eye_like(matrix: Tensor) -> Tensor:
    return mytorch.eye(matrix.size(-2), matrix.size(-1), dtype=matrix.dtype, device=matrix.device)


def _square_basis(columns: Tensor) -> Tensor:
    """An orthogonal matrix that starts with these columns, if they are orthonormal."""
    *batch, rows, count = columns.shape
    if count < rows:
        filler = columns.new_empty(*batch, rows, rows - count).normal_()
        return _nearest_basis(mytorch.cat([columns, filler], -1))
    tolerance = 10 * rows * mytorch.finfo(columns.dtype).eps
    is_basis = mytorch.allclose(columns.mH @ columns, _eye_like(columns), atol=tolerance)
    return columns.clone() if is_basis else _nearest_basis(columns)


def _rotate(free: Tensor, chosen: _OrthMaps) -> Tensor:
    """Leading columns of the rotation that the skew matrix with this lower triangle generates."""
    rows, count = free.shape[-2:]
    lower = mytorch.constant_pad_nd(free.tril(), (0, rows - count))
    skew = lower - lower.mH
    if chosen is _OrthMaps.matrix_exp:
        return skew.matrix_exp()[..., :count]
    half, eye = skew / 2, _eye_like(skew)
    return mytorch.linalg.solve(eye - half, eye + half)[..., :count]


def _reflect(free: Tensor) -> Tensor:
    """The diagonal holds a sign for each column, which small steps of an optimizer leave alone."""
    vectors = free.tril(-1)
    product = mytorch.linalg.householder_product(vectors, 2 / (vectors.square().sum(-2) + 1))
    return product * mytorch.linalg.diagonal(free).int().unsqueeze(-2)


def _reflections_of(columns: Tensor) -> Tensor:
    packed, scales = columns.geqrf()
    signs = mytorch.linalg.diagonal(packed)
    # Where the factorisation skips a reflection, _reflect makes one that negates the column.
    signs.copy_(mytorch.where(scales == 0, -signs, signs).sign())
    result: Tensor = packed
    return result


class _Orthogonal(Module):
    base: Tensor

    def __init__(
        self, weight: Tensor, orthogonal_map: _OrthMaps, *, use_trivialization: bool = True
    ) -> None:
        super().__init__()
        if weight.is_complex() and orthogonal_map is _OrthMaps.householder:
            raise ValueError("The householder parametrization does not support complex tensors.")
        self.shape, self.orthogonal_map = weight.shape, orthogonal_map
        if use_trivialization:
            self.register_buffer("base", None)

    def _upright(self, matrix: Tensor) -> Tensor:
        """A wide weight has orthonormal rows, so the work is done on its transpose."""
        return matrix.mT if self.shape[-2] < self.shape[-1] else matrix

    def forward(self, X: Tensor) -> Tensor:
        free, chosen = self._upright(X), self.orthogonal_map
        columns = _reflect(free) if chosen is _OrthMaps.householder else _rotate(free, chosen)
        return self._upright(self.base @ columns if "base" in self._buffers else columns)

    def right_inverse(self, Q: Tensor) -> Tensor:
        if Q.shape != self.shape:
            raise ValueError(f"Expected matrices of shape {self.shape}, but got {Q.shape}")
        with mytorch.no_grad():
            if "base" in self._buffers:
                self.base = _square_basis(self._upright(Q))
                return mytorch.zeros_like(Q).sub_(_eye_like(Q))  # each map makes this the identity
            if self.orthogonal_map is not _OrthMaps.householder:
                raise NotImplementedError(
                    f"The {self.orthogonal_map.name} parametrization can be assigned to only with "
                    "use_trivialization=True"
                )
            return self._upright(_reflections_of(self._upright(Q)))


def orthogonal(
    module: M,
    name: str = "weight",
    orthogonal_map: str | None = None,
    *,
    use_trivialization: bool = True,
) -> M:
    """Keeps the rows or the columns of each matrix of a parameter orthonormal.

    The map is "matrix_exp" (the default for square or complex matrices), "cayley" or "householder".
    With `use_trivialization`, its result is multiplied by a stored basis (Lezcano Casado, 2019).
    """
    weight = _tensor(module, name)
    if weight.ndim < 2:
        raise ValueError(f"Expected a matrix or batch of matrices. Got shape {list(weight.shape)}")
    if orthogonal_map is None:
        is_oblong = weight.size(-2) != weight.size(-1)
        orthogonal_map = "householder" if is_oblong and not weight.is_complex() else "matrix_exp"
    if orthogonal_map not in _OrthMaps.__members__:
        choices = ", ".join(_OrthMaps.__members__)
        raise ValueError(f"orthogonal_map has to be one of {choices}. Got: {orthogonal_map}")
    chosen = _Orthogonal(weight, _OrthMaps[orthogonal_map], use_trivialization=use_trivialization)
    return register_parametrization(module, name, chosen, unsafe=True)
