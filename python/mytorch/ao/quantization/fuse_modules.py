"""Replacing named sequences of layers by single ones."""

import copy
from typing import Any

from mytorch import nn
from mytorch.nn.utils.parametrize import type_before_parametrizations

from ._hooks import copy_hooks
from .fuser_method_mappings import get_fuser_method

__all__ = ["fuse_known_modules", "fuse_modules", "fuse_modules_qat"]


def fuse_known_modules(
    mod_list: list[nn.Module], is_qat: bool, additional_fuser_method_mapping: Any = None
) -> list[nn.Module]:
    """The fused layer, and an Identity for each of the others. The hooks at the ends carry over."""
    kinds = tuple(map(type_before_parametrizations, mod_list))
    fused = get_fuser_method(kinds, additional_fuser_method_mapping)(is_qat, *mod_list)
    first, last = mod_list[0], mod_list[-1]
    holder = nn.Module()
    copy_hooks(holder, first, last)
    # Folding copies the first layer, hooks and all.
    for layer in (first, fused):
        layer._forward_pre_hooks.clear()
    last._forward_hooks.clear()
    copy_hooks(fused, holder, holder)
    fused.training = first.training
    return [fused, *(nn.Identity().train(first.training) for _ in mod_list[1:])]


def _fuse(model: Any, groups: Any, is_qat: bool, fuser_func: Any, config: Any) -> Any:
    additional = (config or {}).get("additional_fuser_method_mapping", {})
    if all(isinstance(name, str) for name in groups):
        groups = [groups] if groups else []
    for names in groups:
        fused = fuser_func([model.get_submodule(name) for name in names], is_qat, additional)
        for name, layer in zip(names, fused, strict=True):
            model.set_submodule(name, layer)
    return model


def fuse_modules(
    model: nn.Module,
    modules_to_fuse: Any,
    inplace: bool = False,
    fuser_func: Any = fuse_known_modules,
    fuse_custom_config_dict: Any = None,
) -> Any:
    """Fuses a list of names, or each of several lists. Batch norms are folded into weights."""
    model = model if inplace else copy.deepcopy(model)
    return _fuse(model, modules_to_fuse, False, fuser_func, fuse_custom_config_dict)


def fuse_modules_qat(
    model: nn.Module,
    modules_to_fuse: Any,
    inplace: bool = False,
    fuser_func: Any = fuse_known_modules,
    fuse_custom_config_dict: Any = None,
) -> Any:
    """As `fuse_modules`, but batch norms stay, to be trained."""
    model = model if inplace else copy.deepcopy(model)
    return _fuse(model, modules_to_fuse, True, fuser_func, fuse_custom_config_dict)
