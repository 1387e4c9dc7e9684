"""Registering hooks, on one module or on all of them."""

from __future__ import annotations

import functools
import weakref
from collections import OrderedDict
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from mytorch.utils.hooks import RemovableHandle

if TYPE_CHECKING:
    from ..module import Module

Hook = Callable[..., Any]
Table = OrderedDict[int, Any]

_global_buffer_registration_hooks: Table = OrderedDict()
_global_module_registration_hooks: Table = OrderedDict()
_global_parameter_registration_hooks: Table = OrderedDict()
_global_backward_pre_hooks: Table = OrderedDict()
_global_backward_hooks: Table = OrderedDict()
_global_forward_pre_hooks: Table = OrderedDict()
_global_forward_hooks: Table = OrderedDict()
_global_forward_hooks_always_called: Table = OrderedDict()
_global_forward_hooks_with_kwargs: Table = OrderedDict()
_global_is_full_backward_hook: bool | None = None


def _add(
    table: Table, hook: Hook, *options: tuple[Table, bool], first: bool = False
) -> RemovableHandle:
    """Each option is a table that lists the hooks which have it, and whether this one does."""
    if not callable(hook):
        raise TypeError(f"a hook must be callable, but got {type(hook).__name__}")
    handle = RemovableHandle(table, extra_dict=[listed for listed, _ in options])
    table[handle.id] = hook
    table.move_to_end(handle.id, last=not first)
    for listed, chosen in options:
        if chosen:
            listed[handle.id] = True
    return handle


def _add_backward(
    table: Table, hook: Hook, full: bool, was_full: bool | None, first: bool = False
) -> RemovableHandle:
    if was_full is not None and was_full != full:
        raise RuntimeError(
            "Cannot use both regular backward hooks and full backward hooks in one place. "
            "Prefer the full ones."
        )
    return _add(table, hook, first=first)


class _WrappedHook:
    """A load hook that may be passed its module, which it does not keep alive."""

    __module__ = "mytorch.nn.modules.module"

    def __init__(self, hook: Hook, module: Module | None = None) -> None:
        functools.update_wrapper(self, hook)
        self.__setstate__({"hook": hook, "with_module": module is not None, "module": module})

    def _leading(self) -> dict[str, Any]:
        if not self.with_module:
            return {}
        if (module := self.module()) is None:
            raise RuntimeError("the Module that this hook was registered on no longer exists")
        return {"module": module}

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self.hook(*self._leading().values(), *args, **kwargs)

    def __getstate__(self) -> dict[str, Any]:
        return {"hook": self.hook, "with_module": self.with_module, **self._leading()}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.hook, self.with_module = state["hook"], state["with_module"]
        if self.with_module:
            self.module = weakref.ref(state["module"])


# On one module


def register_forward_pre_hook(
    self: Module, hook: Hook, *, prepend: bool = False, with_kwargs: bool = False
) -> RemovableHandle:
    """Calls `hook(module, args)` before `forward`. A result replaces the arguments.

    With `with_kwargs`, it is `hook(module, args, kwargs)` and a result is `(args, kwargs)`.
    """
    option = (self._forward_pre_hooks_with_kwargs, with_kwargs)
    return _add(self._forward_pre_hooks, hook, option, first=prepend)


def register_forward_hook(
    self: Module,
    hook: Hook,
    *,
    prepend: bool = False,
    with_kwargs: bool = False,
    always_call: bool = False,
) -> RemovableHandle:
    """Calls `hook(module, args, [kwargs,] output)` after `forward`. A result replaces the output.

    With `always_call`, it also runs when the call fails.
    """
    return _add(
        self._forward_hooks,
        hook,
        (self._forward_hooks_with_kwargs, with_kwargs),
        (self._forward_hooks_always_called, always_call),
        first=prepend,
    )


def register_full_backward_pre_hook(
    self: Module, hook: Hook, prepend: bool = False
) -> RemovableHandle:
    """Calls `hook(module, grad_output)` as gradients reach the module. A result replaces them."""
    return _add(self._backward_pre_hooks, hook, first=prepend)


def register_full_backward_hook(self: Module, hook: Hook, prepend: bool = False) -> RemovableHandle:
    """Calls `hook(module, grad_input, grad_output)`. A result replaces `grad_input`."""
    handle = _add_backward(self._backward_hooks, hook, True, self._is_full_backward_hook, prepend)
    self._is_full_backward_hook = True
    return handle


def register_backward_hook(self: Module, hook: Hook) -> RemovableHandle:
    """The deprecated backward hook, which sees only the gradients of the last operation."""
    handle = _add_backward(self._backward_hooks, hook, False, self._is_full_backward_hook)
    self._is_full_backward_hook = False
    return handle


def register_state_dict_pre_hook(self: Module, hook: Hook) -> RemovableHandle:
    """Calls `hook(module, prefix, keep_vars)` before the module's state is collected."""
    return _add(self._state_dict_pre_hooks, hook)


def register_state_dict_post_hook(self: Module, hook: Hook) -> RemovableHandle:
    """Calls `hook(module, state_dict, prefix, local_metadata)`, which may edit the state dict."""
    getattr(hook, "__dict__", {})["_from_public_api"] = True  # so it must return None
    return _add(self._state_dict_hooks, hook)


def _register_state_dict_hook(self: Module, hook: Hook) -> RemovableHandle:
    """The same, but the hook may return another state dict."""
    if getattr(hook, "_from_public_api", False):
        raise RuntimeError(
            "Cannot register the same function as the state dict post hook that was "
            "previously registered via register_state_dict_post_hook"
        )
    return _add(self._state_dict_hooks, hook)


def register_load_state_dict_pre_hook(self: Module, hook: Hook) -> RemovableHandle:
    """Calls the hook before loading, with the module and `_load_from_state_dict`'s arguments."""
    return self._register_load_state_dict_pre_hook(hook, with_module=True)


def _register_load_state_dict_pre_hook(
    self: Module, hook: Hook, with_module: bool = False
) -> RemovableHandle:
    return _add(self._load_state_dict_pre_hooks, _WrappedHook(hook, self if with_module else None))


def register_load_state_dict_post_hook(self: Module, hook: Hook) -> RemovableHandle:
    """Calls `hook(module, incompatible_keys)` after loading. It may edit both lists of keys."""
    return _add(self._load_state_dict_post_hooks, hook)


# On all modules. These run before a module's own hooks.


def register_module_parameter_registration_hook(hook: Hook) -> RemovableHandle:
    """Calls `hook(module, name, parameter)` at every registration. A result takes its place."""
    return _add(_global_parameter_registration_hooks, hook)


def register_module_buffer_registration_hook(hook: Hook) -> RemovableHandle:
    """Calls `hook(module, name, buffer)` at every registration. A result takes its place."""
    return _add(_global_buffer_registration_hooks, hook)


def register_module_module_registration_hook(hook: Hook) -> RemovableHandle:
    """Calls `hook(module, name, submodule)` at every registration. A result takes its place."""
    return _add(_global_module_registration_hooks, hook)


def register_module_forward_pre_hook(hook: Hook) -> RemovableHandle:
    """`Module.register_forward_pre_hook` for all modules."""
    return _add(_global_forward_pre_hooks, hook)


def register_module_forward_hook(
    hook: Hook, *, with_kwargs: bool = False, always_call: bool = False
) -> RemovableHandle:
    """`Module.register_forward_hook` for all modules."""
    return _add(
        _global_forward_hooks,
        hook,
        (_global_forward_hooks_with_kwargs, with_kwargs),
        (_global_forward_hooks_always_called, always_call),
    )


def register_module_full_backward_pre_hook(hook: Hook) -> RemovableHandle:
    """`Module.register_full_backward_pre_hook` for all modules."""
    return _add(_global_backward_pre_hooks, hook)


def _add_global_backward(hook: Hook, full: bool) -> RemovableHandle:
    global _global_is_full_backward_hook
    was_full = _global_is_full_backward_hook if _global_backward_hooks else None
    handle = _add_backward(_global_backward_hooks, hook, full, was_full)
    _global_is_full_backward_hook = full
    return handle


def register_module_full_backward_hook(hook: Hook) -> RemovableHandle:
    """`Module.register_full_backward_hook` for all modules."""
    return _add_global_backward(hook, full=True)


def register_module_backward_hook(hook: Hook) -> RemovableHandle:
    """`Module.register_backward_hook` for all modules."""
    return _add_global_backward(hook, full=False)
