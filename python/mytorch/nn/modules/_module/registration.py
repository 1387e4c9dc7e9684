"""Adding parameters, buffers and submodules, by name or by assignment."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from mytorch import Tensor
from mytorch.nn.parameter import Buffer, Parameter

from . import hooks

if TYPE_CHECKING:
    from ..module import Module

MEMBER_TABLES = ("_parameters", "_buffers", "_modules")


def is_tensor_like(value: object) -> bool:
    return isinstance(value, Tensor) or hasattr(value, "__torch_function__")


def _type_name(value: object) -> str:
    return value.type() if isinstance(value, Tensor) else type(value).__name__


def _table(module: Module, kind: str) -> dict[str, Any]:
    try:
        return vars(module)[f"_{kind}s"]
    except KeyError:
        raise AttributeError(
            f"cannot assign {'parameters' if kind == 'parameter' else kind} before "
            f"Module.__init__() call: {type(module).__name__} must call super().__init__() first"
        ) from None


def _check_name(module: Module, kind: str, name: object) -> None:
    table = _table(module, kind)
    if not isinstance(name, str):
        raise TypeError(f"{kind} name should be a string. Got {type(name).__name__}")
    if "." in name:
        raise KeyError(f'{kind} name can\'t contain ".", got: {name}')
    if not name:
        raise KeyError(f'{kind} name can\'t be empty string ""')
    if name not in table and hasattr(module, name):
        raise KeyError(f"attribute '{name}' already exists")


def _hooked(table: hooks.Table, module: Module, name: str, value: Any) -> Any:
    for hook in tuple(table.values()):
        if (replacement := hook(module, name, value)) is not None:
            value = replacement
    return value


def register_parameter(self: Module, name: str, param: Parameter | None) -> None:
    """Adds a parameter. None reserves the name, and stays out of `parameters` and `state_dict`."""
    _check_name(self, "parameter", name)
    if param is not None:
        if not isinstance(param, Parameter):
            raise TypeError(
                f"cannot assign '{_type_name(param)}' object to parameter '{name}' "
                "(nn.Parameter or None required)"
            )
        if param.grad_fn is not None:
            raise ValueError(
                f"Cannot assign non-leaf Tensor to parameter '{name}'. "
                "A value that depends on other tensors belongs in forward()."
            )
        param = _hooked(hooks._global_parameter_registration_hooks, self, name, param)
    self._parameters[name] = param


def register_buffer(
    self: Module, name: str, tensor: Tensor | None, persistent: bool = True
) -> None:
    """Adds state that is converted with the module but not trained. It is saved if `persistent`."""
    _check_name(self, "buffer", name)
    if tensor is not None and not is_tensor_like(tensor):
        raise TypeError(
            f"cannot assign '{_type_name(tensor)}' object to buffer '{name}' "
            "(Tensor or None required)"
        )
    self._buffers[name] = _hooked(hooks._global_buffer_registration_hooks, self, name, tensor)
    transient = self._non_persistent_buffers_set
    (transient.discard if persistent else transient.add)(name)


def store_module(owner: Module, name: str, child: Module | None) -> None:
    owner._modules[name] = _hooked(hooks._global_module_registration_hooks, owner, name, child)


def add_checked_module(owner: Module, name: str, child: Module | None) -> None:
    _check_name(owner, "module", name)
    store_module(owner, name, child)


def free_name(module: Module, name: str, kind: str) -> None:
    """Takes `name` from whatever else has it. A member of this kind keeps its place in order."""
    kept, state = _table(module, kind), vars(module)
    for table in (state, *map(state.get, MEMBER_TABLES)):
        if table is not kept and table is not None and name in table:
            del table[name]
    module._non_persistent_buffers_set.discard(name)


def require_none(value: object, kind: str, name: str, wanted: str) -> None:
    if value is not None:
        raise TypeError(
            f"cannot assign '{_type_name(value)}' as {kind} '{name}' ({wanted} or None expected)"
        )


def assign_buffer(module: Module, name: str, value: Any) -> None:
    if not is_tensor_like(value):
        require_none(value, "buffer", name, "nn.Buffer, Tensor")
    if isinstance(value, Buffer):
        persistent = value.persistent
    else:
        persistent = name not in module._non_persistent_buffers_set
    if persistent:
        module.register_buffer(name, value)  # an override may lack the third parameter
    else:
        module.register_buffer(name, value, False)
