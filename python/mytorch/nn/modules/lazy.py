"""Layers that take the shapes of their parameters from their first input."""

from typing import Any

import mytorch
from mytorch.nn.parameter import is_lazy

__all__ = ["LazyModuleMixin"]


class LazyModuleMixin:
    """Goes before a layer among the bases of its lazy form.

    The first call runs `initialize_parameters` on its arguments and then changes the module's class
    to `cls_to_become`. Loading a state dict also gives the parameters their shapes.
    """

    cls_to_become: type | None = None

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        module: Any = self
        self._load_hook = module._register_load_state_dict_pre_hook(self._lazy_load_hook)
        self._initialize_hook = module.register_forward_pre_hook(
            self._infer_parameters, with_kwargs=True
        )

    def initialize_parameters(self, *args: Any, **kwargs: Any) -> None:
        """Materializes and fills the parameters, given the arguments of `forward`."""
        raise NotImplementedError(
            f"initialize_parameters is not implemented for {type(self).__name__}"
        )

    def _shapeless_tensors(self: Any) -> dict[str, Any]:
        return {name: t for name, t in (self._parameters | self._buffers).items() if is_lazy(t)}

    def has_uninitialized_params(self) -> bool:
        """Whether any parameter or buffer of this module still lacks a shape."""
        return bool(self._shapeless_tensors())

    def _lazy_load_hook(self, state_dict: dict[str, Any], prefix: str, *_: Any) -> None:
        for name, tensor in self._shapeless_tensors().items():
            saved = state_dict.get(prefix + name)
            if isinstance(saved, mytorch.Tensor) and not is_lazy(saved):
                tensor.materialize(saved.shape)

    def _infer_parameters(self, module: Any, args: Any, kwargs: Any = None) -> None:
        module.initialize_parameters(*args, **kwargs or {})
        if module.has_uninitialized_params():
            raise RuntimeError(
                f"module {module._get_name()} has not been fully initialized: "
                f"{', '.join(module._shapeless_tensors())} must still be materialized"
            )
        for handle in ("_initialize_hook", "_load_hook"):
            vars(module).pop(handle).remove()
        module.__class__ = module.cls_to_become or module.__class__
