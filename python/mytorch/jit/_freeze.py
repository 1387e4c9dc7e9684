"""`freeze`: a copy of a module for inference, whose tensors are constants."""

import copy
from typing import Any

from ._script import ScriptModule


def freeze(
    mod: Any, preserved_attrs: list[str] | None = None, optimize_numerics: bool = True
) -> Any:
    """A copy with no parameters or buffers, but for the dotted paths in `preserved_attrs`.

    Every other attribute and method is kept, and the arithmetic is never changed.
    """
    if not isinstance(mod, ScriptModule):
        raise RuntimeError(
            f"Freezing expects a ScriptModule as input, not a {type(mod).__name__}. Please use "
            "jit.script or jit.trace first."
        )
    if mod.training:
        raise RuntimeError(
            "Freezing is currently only implemented for modules in eval mode. Please call .eval() "
            "on your module before freezing."
        )
    frozen = copy.deepcopy(mod)
    preserved = set()
    for path in preserved_attrs or ():
        found = frozen
        for step in path.split("."):
            if not hasattr(found, step):
                raise RuntimeError(f"Attribute or method '{path}' is not found in the module")
            found = getattr(found, step)
        inside = [*found.parameters(), *found.buffers()] if isinstance(found, ScriptModule) else []
        preserved |= set(map(id, [found, *inside]))
    constants: dict[int, Any] = {}  # so that tied tensors stay one
    for module in frozen.modules():
        for table in (module._parameters, module._buffers):
            for name, tensor in list(table.items()):
                if tensor is not None and id(tensor) not in preserved:
                    del table[name]
                    _, vars(module)[name] = constants.setdefault(
                        id(tensor), (tensor, tensor.detach())
                    )
    vars(frozen)["_is_frozen"] = True
    return frozen


def optimize_for_inference(mod: Any, other_methods: list[str] | None = None) -> Any:
    """Freezes a module in evaluation mode, unless it is frozen already."""
    if not isinstance(mod, ScriptModule):
        raise RuntimeError(
            f"optimize_for_inference expects a ScriptModule as input, not a {type(mod).__name__}"
        )
    return mod if "_is_frozen" in vars(mod) else freeze(mod.eval(), other_methods)
