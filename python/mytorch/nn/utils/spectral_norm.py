"""Spectral normalization as a forward pre-hook. See also `parametrizations.spectral_norm`."""

from typing import Any, TypeVar

import mytorch
from mytorch import Tensor

from ..modules import Module
from ..parameter import Parameter
from . import _norms

M = TypeVar("M", bound=Module)
_SUFFIXES = ("_orig", "_u", "_v")


class SpectralNorm:
    """The hook that sets `name` to `name_orig` over its largest singular value.

    The buffers `name_u` and `name_v` estimate the singular vectors, and improve while training.
    """

    _version = 1

    def __init__(
        self, name: str = "weight", n_power_iterations: int = 1, dim: int = 0, eps: float = 1e-12
    ) -> None:
        self.name, self.dim, self.eps = name, dim, eps
        self.n_power_iterations = _norms.check_iterations(n_power_iterations)

    def compute_weight(self, module: Module, do_power_iteration: bool) -> Tensor:
        """The original weight over an estimate of its largest singular value."""
        weight, left, right = (getattr(module, self.name + end) for end in _SUFFIXES)
        matrix = _norms.as_matrix(weight, self.dim)
        with mytorch.no_grad():
            for _ in range(self.n_power_iterations if do_power_iteration else 0):
                right.copy_(_norms.unit(matrix.adjoint().mv(left), self.eps))
                left.copy_(_norms.unit(matrix.mv(right), self.eps))
        return weight / _norms.singular_value(matrix, left, right)

    def __call__(self, module: Module, inputs: Any) -> None:
        setattr(module, self.name, self.compute_weight(module, module.training))

    @staticmethod
    def apply(
        module: Module, name: str, n_power_iterations: int, dim: int, eps: float
    ) -> "SpectralNorm":
        """Splits the weight into `_orig`, `_u` and `_v`, and installs the hook."""
        if _norms.find_hook(module, SpectralNorm, name) is not None:
            raise RuntimeError(
                f"Cannot register two spectral_norm hooks on the same parameter {name}"
            )
        hook = SpectralNorm(name, n_power_iterations, dim, eps)
        if module._parameters[name] is None:
            raise ValueError(f"`SpectralNorm` cannot be applied as parameter `{name}` is None")
        weight = _norms.materialized(module, name, "SpectralNorm")
        vectors = _norms.random_singular_vectors(_norms.as_matrix(weight, dim), eps)
        delattr(module, name)
        setattr(module, name + "_orig", weight)
        setattr(module, name, weight.data)  # so that initialisers still reach the values
        for end, vector in zip(_SUFFIXES[1:], vectors):
            module.register_buffer(name + end, vector)
        module.register_forward_pre_hook(hook)
        module._register_state_dict_hook(SpectralNormStateDictHook(hook))
        module._register_load_state_dict_pre_hook(SpectralNormLoadStateDictPreHook(hook))
        return hook

    def remove(self, module: Module) -> None:
        """Makes the normalised weight a plain parameter again."""
        setattr(module, self.name, Parameter(self.compute_weight(module, False)))
        for end in _SUFFIXES:
            delattr(module, self.name + end)


class SpectralNormStateDictHook:
    """Records the format's version, without which PyTorch would take it for its first one."""

    def __init__(self, fn: SpectralNorm) -> None:
        self.fn = fn

    def __call__(self, module: Module, state_dict: Any, prefix: str, local_metadata: Any) -> None:
        local_metadata.setdefault("spectral_norm", {})[f"{self.fn.name}.version"] = self.fn._version


class SpectralNormLoadStateDictPreHook:
    """Refuses the first format, which saved the normalized weight instead of `name_v`."""

    def __init__(self, fn: SpectralNorm) -> None:
        self.fn = fn

    def __call__(self, state_dict: Any, prefix: str, *_: Any) -> None:
        key = prefix + self.fn.name
        if key in state_dict and key + "_u" in state_dict and key + "_v" not in state_dict:
            raise NotImplementedError(
                f"'{key}' is in the spectral norm format of PyTorch 0.4, which is not read"
            )


def spectral_norm(
    module: M,
    name: str = "weight",
    n_power_iterations: int = 1,
    eps: float = 1e-12,
    dim: int | None = None,
) -> M:
    """Divides a parameter by its largest singular value, with rows along `dim`, on every call."""
    rows = _norms.output_dim(module) if dim is None else dim
    SpectralNorm.apply(module, name, n_power_iterations, rows, eps)
    return module


def remove_spectral_norm(module: M, name: str = "weight") -> M:
    """Makes the normalized weight an ordinary parameter again."""
    if (key := _norms.find_hook(module, SpectralNorm, name)) is None:
        raise ValueError(f"spectral_norm of '{name}' not found in {module}")
    removed = module._forward_pre_hooks.pop(key)
    removed.remove(module)
    for table in (module._state_dict_hooks, module._load_state_dict_pre_hooks):
        for key, hook in list(table.items()):
            if getattr(getattr(hook, "hook", hook), "fn", None) is removed:
                del table[key]
    return module
