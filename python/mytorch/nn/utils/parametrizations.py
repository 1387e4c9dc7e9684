"""Ready-made parametrizations."""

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


def orthogonal(
    module: M,
    name: str = "weight",
    orthogonal_map: str | None = None,
    *,
    use_trivialization: bool = True,
) -> M:
    """Not available."""
    raise NotImplementedError("parametrizations.orthogonal needs linalg, which mytorch lacks")
