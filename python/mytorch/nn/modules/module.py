"""The base class of all layers and models. Its longer methods are in `_module/`, a file per job."""

from collections import OrderedDict
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeVar

from mytorch import _C, Tensor
from mytorch.nn.parameter import Buffer, Parameter

from ._module import calling, conversion, hooks, registration, state, traversal
from ._module.hooks import (  # noqa: F401 (libraries and pickles look for these here)
    _global_backward_hooks,
    _global_backward_pre_hooks,
    _global_buffer_registration_hooks,
    _global_forward_hooks,
    _global_forward_hooks_always_called,
    _global_forward_hooks_with_kwargs,
    _global_forward_pre_hooks,
    _global_module_registration_hooks,
    _global_parameter_registration_hooks,
    _WrappedHook,
    register_module_backward_hook,
    register_module_buffer_registration_hook,
    register_module_forward_hook,
    register_module_forward_pre_hook,
    register_module_full_backward_hook,
    register_module_full_backward_pre_hook,
    register_module_module_registration_hook,
    register_module_parameter_registration_hook,
)
from ._module.state import _EXTRA_STATE_KEY_SUFFIX, _IncompatibleKeys  # noqa: F401

__all__ = [
    "Module",
    "register_module_backward_hook",
    "register_module_buffer_registration_hook",
    "register_module_forward_hook",
    "register_module_forward_pre_hook",
    "register_module_full_backward_hook",
    "register_module_full_backward_pre_hook",
    "register_module_module_registration_hook",
    "register_module_parameter_registration_hook",
]

M = TypeVar("M", bound="Module")

_HOOK_TABLES = (
    "_backward_pre_hooks",
    "_backward_hooks",
    "_forward_hooks",
    "_forward_hooks_with_kwargs",
    "_forward_hooks_always_called",
    "_forward_pre_hooks",
    "_forward_pre_hooks_with_kwargs",
    "_state_dict_hooks",
    "_state_dict_pre_hooks",
    "_load_state_dict_pre_hooks",
    "_load_state_dict_post_hooks",
)


def _blank_fields() -> dict[str, Any]:
    """Exactly PyTorch's fields, because pickled modules travel in both directions."""
    return {
        "training": True,
        "_parameters": {},
        "_buffers": {},
        "_modules": {},
        "_non_persistent_buffers_set": set(),
        "_is_full_backward_hook": None,
        **{name: OrderedDict() for name in _HOOK_TABLES},
    }


def _forward_unimplemented(self: "Module", *input: Any, **kwargs: Any) -> Any:
    """The computation, which subclasses define. Call the module itself, so that hooks run."""
    raise NotImplementedError(
        f'Module [{type(self).__name__}] is missing the required "forward" function'
    )


def _addindent(text: str, spaces: int) -> str:
    return text.replace("\n", "\n" + " " * spaces)


class Module:
    """A layer or a model: a `forward` method with parameters, buffers and submodules.

    Assigning a `Parameter`, a `Buffer` or a `Module` to an attribute registers it.
    """

    dump_patches = False
    call_super_init = False  # whether __init__ continues to the next base class
    _version = 1  # saved in state dicts, for `_load_from_state_dict` to migrate old ones

    training: bool
    _parameters: dict[str, Any]
    _buffers: dict[str, Any]
    _modules: dict[str, Any]

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        if kwargs and not self.call_super_init:
            raise TypeError(
                f"{type(self).__name__}.__init__() got an unexpected keyword argument "
                f"'{next(iter(kwargs))}'"
            )
        if args and not self.call_super_init:
            raise TypeError(
                f"{type(self).__name__}.__init__() takes 1 positional argument but "
                f"{len(args) + 1} were given"
            )
        vars(self).update(_blank_fields())
        if self.call_super_init:
            super().__init__(*args, **kwargs)

    forward: Callable[..., Any] = _forward_unimplemented
    _call_impl = calling._call_impl
    _compiled_call_impl: Callable[..., Any] | None = None

    # In C, for speed (csrc/bindings/nn_module.c).
    __call__: Callable[..., Any] = _C._module_call
    _wrapped_call_impl = __call__
    if TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any: ...

    else:
        __getattr__ = _C._module_getattr

    def __setattr__(self, name: str, value: Any) -> None:
        fields = self.__dict__
        is_tensor = isinstance(value, Tensor)
        if is_tensor and isinstance(value, Parameter):
            registration.free_name(self, name, "parameter")
            self.register_parameter(name, value)
        elif name in fields.get("_parameters", ()):
            registration.require_none(value, "parameter", name, "nn.Parameter")
            self.register_parameter(name, None)
        elif isinstance(value, Module):
            registration.free_name(self, name, "module")
            registration.store_module(self, name, value)
        elif name in fields.get("_modules", ()):
            registration.require_none(value, "child module", name, "nn.Module")
            registration.store_module(self, name, None)
        elif name in fields.get("_buffers", ()) or (is_tensor and isinstance(value, Buffer)):
            registration.assign_buffer(self, name, value)
        else:
            super().__setattr__(name, value)

    def __delattr__(self, name: str) -> None:
        for table in registration.MEMBER_TABLES:
            if name in vars(self).get(table, ()):
                del vars(self)[table][name]
                self._non_persistent_buffers_set.discard(name)
                return
        super().__delattr__(name)

    def add_module(self, name: str, module: "Module | None") -> None:
        """Adds a submodule under `name`."""
        if module is not None and not isinstance(module, Module):
            raise TypeError(f"{type(module).__name__} is not a Module subclass")
        registration.add_checked_module(self, name, module)

    def register_module(self, name: str, module: "Module | None") -> None:
        """Another name for `add_module`."""
        self.add_module(name, module)

    register_parameter = registration.register_parameter
    register_buffer = registration.register_buffer

    parameters = traversal.parameters
    named_parameters = traversal.named_parameters
    buffers = traversal.buffers
    named_buffers = traversal.named_buffers
    children = traversal.children
    named_children = traversal.named_children
    modules = traversal.modules
    named_modules = traversal.named_modules
    _named_members = traversal._named_members
    get_submodule = traversal.get_submodule
    set_submodule = traversal.set_submodule
    get_parameter = traversal.get_parameter
    get_buffer = traversal.get_buffer

    register_forward_pre_hook = hooks.register_forward_pre_hook
    register_forward_hook = hooks.register_forward_hook
    register_full_backward_pre_hook = hooks.register_full_backward_pre_hook
    register_full_backward_hook = hooks.register_full_backward_hook
    register_backward_hook = hooks.register_backward_hook
    register_state_dict_pre_hook = hooks.register_state_dict_pre_hook
    register_state_dict_post_hook = hooks.register_state_dict_post_hook
    register_load_state_dict_pre_hook = hooks.register_load_state_dict_pre_hook
    register_load_state_dict_post_hook = hooks.register_load_state_dict_post_hook
    _register_state_dict_hook = hooks._register_state_dict_hook
    _register_load_state_dict_pre_hook = hooks._register_load_state_dict_pre_hook

    state_dict = state.state_dict
    load_state_dict = state.load_state_dict
    get_extra_state = state.get_extra_state
    set_extra_state = state.set_extra_state
    _save_to_state_dict = state._save_to_state_dict
    _load_from_state_dict = state._load_from_state_dict

    _apply = conversion._apply
    to = conversion.to
    to_empty = conversion.to_empty
    cpu = conversion.cpu
    cuda = conversion.cuda
    xpu, ipu, mtia = conversion.xpu, conversion.ipu, conversion.mtia
    share_memory = conversion.share_memory
    type = conversion.cast_all
    float = conversion.floating_cast("float")
    double = conversion.floating_cast("double")
    half = conversion.floating_cast("half")
    bfloat16 = conversion.floating_cast("bfloat16")

    def apply(self: M, fn: Callable[["Module"], Any]) -> M:
        """Calls `fn` on every submodule, children first, and then on this module."""
        for child in self.children():
            child.apply(fn)
        fn(self)
        return self

    def train(self: M, mode: bool = True) -> M:
        """Puts this module and all below it in training mode, or in evaluation mode."""
        if not isinstance(mode, bool):
            raise ValueError(f"training mode is expected to be boolean, but got {mode!r}")
        self.training = mode
        for child in self.children():
            child.train(mode)
        return self

    def eval(self: M) -> M:
        """The same as `train(False)`."""
        return self.train(False)

    def requires_grad_(self: M, requires_grad: bool = True) -> M:
        """Unfreezes or freezes every parameter."""
        for parameter in self.parameters():
            parameter.requires_grad_(requires_grad)
        return self

    def zero_grad(self, set_to_none: bool = True) -> None:
        """Drops the gradient of every parameter, or else fills it with zeros."""
        for parameter in self.parameters():
            if set_to_none:
                parameter.grad = None
            elif (grad := parameter.grad) is not None:
                (grad.requires_grad_(False) if grad.is_leaf else grad.detach_()).zero_()

    def compile(self, *args: Any, **kwargs: Any) -> None:
        """Compiles this module's calls in place. It takes the options of `mytorch.compile`."""
        from mytorch.compiler import compile

        compiled = compile(type(self)._call_impl.__get__(self), *args, **kwargs)
        vars(self).update(_call_impl=compiled, _compiled_call_impl=compiled)

    def __getstate__(self) -> dict[str, Any]:
        state = dict(vars(self))
        if state.pop("_compiled_call_impl", None):  # a copy is not compiled
            state.pop("_call_impl", None)
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(_blank_fields() | vars(self) | state)  # old pickles lack newer fields

    def _get_name(self) -> str:
        return self.__class__.__name__

    def extra_repr(self) -> str:
        """The settings that `repr` shows. Subclasses override it."""
        return ""

    def __repr__(self) -> str:
        settings = self.extra_repr()
        if not self._modules and "\n" not in settings:
            return f"{self._get_name()}({settings})"
        entries = [f"({name}): {child!r}" for name, child in self._modules.items()]
        return _block(self._get_name(), [settings, *entries] if settings else entries)

    def __dir__(self) -> list[str]:
        names = {*super().__dir__(), *self._parameters, *self._buffers, *self._modules}
        return sorted(name for name in names if not name[0].isdigit())


def _block(title: str, entries: list[str]) -> str:
    return _addindent("\n".join([f"{title}(", *entries]), 2) + "\n)"


_IncompatibleKeys.__module__ = __name__  # the path that pickles use
_C._set_module_callbacks(
    calling._call_impl,
    calling.note_failing_submodule,
    (
        _global_forward_pre_hooks,
        _global_forward_hooks,
        _global_backward_pre_hooks,
        _global_backward_hooks,
    ),
)
