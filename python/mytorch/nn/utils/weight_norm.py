"""Weight normalization as a forward pre-hook. `parametrizations.weight_norm` supersedes it."""

import warnings
from typing import Any, TypeVar

from mytorch import Tensor

from ..modules import Module
from ..parameter import Parameter
from . import _norms

M = TypeVar("M", bound=Module)


class WeightNorm:
    """The hook that sets `name` from the magnitude `name_g` and the direction `name_v`."""

    def __init__(self, name: str, dim: int | None) -> None:
        self.name, self.dim = name, -1 if dim is None else dim

    def compute_weight(self, module: Module) -> Tensor:
        """g * v / norm(v)."""
        direction, magnitude = (getattr(module, self.name + end) for end in ("_v", "_g"))
        return _norms.with_magnitude(direction, magnitude, self.dim)

    def __call__(self, module: Module, inputs: Any) -> None:
        setattr(module, self.name, self.compute_weight(module))

    @staticmethod
    def apply(module: Module, name: str, dim: int | None) -> "WeightNorm":
        """Splits the weight into a length `_g` and a direction `_v`, and installs the hook."""
        if _norms.find_hook(module, WeightNorm, name) is not None:
            raise RuntimeError(
                f"Cannot register two weight_norm hooks on the same parameter {name}"
            )
        hook = WeightNorm(name, dim)
        direction = _norms.materialized(module, name, "WeightNorm").data
        magnitude = _norms.slice_norms(direction, hook.dim)
        del module._parameters[name]
        for end, value in (("_g", magnitude), ("_v", direction)):
            module.register_parameter(name + end, Parameter(value))
        hook(module, ())
        module.register_forward_pre_hook(hook)
        return hook

    def remove(self, module: Module) -> None:
        """Makes the present weight a plain parameter again."""
        setattr(module, self.name, Parameter(self.compute_weight(module)))
        for end in ("_g", "_v"):
            delattr(module, self.name + end)


def weight_norm(module: M, name: str = "weight", dim: int | None = 0) -> M:
    """Splits a parameter into a direction and a magnitude per slice of `dim`, or one for None."""
    warnings.warn(
        "`nn.utils.weight_norm` is deprecated in favor of `nn.utils.parametrizations.weight_norm`.",
        FutureWarning,
        stacklevel=2,
    )
    WeightNorm.apply(module, name, dim)
    return module


def remove_weight_norm(module: M, name: str = "weight") -> M:
    """Makes the normalized weight an ordinary parameter again."""
    if (key := _norms.find_hook(module, WeightNorm, name)) is None:
        raise ValueError(f"weight_norm of '{name}' not found in {module}")
    module._forward_pre_hooks.pop(key).remove(module)
    return module
