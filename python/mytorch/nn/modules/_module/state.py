"""State dicts: collecting a module's tensors by name, and loading them back."""

from __future__ import annotations

import warnings
from collections import OrderedDict, defaultdict
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

import mytorch
from mytorch import Tensor
from mytorch import __future__ as switches
from mytorch.nn.parameter import Parameter, is_lazy

from .registration import is_tensor_like

if TYPE_CHECKING:
    from ..module import Module

_EXTRA_STATE_KEY_SUFFIX = "_extra_state"
State = dict[str, Any]


class _IncompatibleKeys(NamedTuple):
    missing_keys: list[str]
    unexpected_keys: list[str]

    def __repr__(self) -> str:
        if not any(self):
            return "<All keys matched successfully>"
        return "_IncompatibleKeys(missing_keys={}, unexpected_keys={})".format(*self)


def get_extra_state(self: Module) -> Any:
    """Override this and `set_extra_state` to put any picklable object in the state dict."""
    raise RuntimeError(f"{type(self).__name__} does not define get_extra_state()")


def set_extra_state(self: Module, state: Any) -> None:
    """Receives what `get_extra_state` returned when the state dict was made."""
    raise RuntimeError(f"{type(self).__name__} does not define set_extra_state()")


def saved_tensors(module: Module) -> dict[str, Tensor]:
    """The module's own parameters and persistent buffers."""
    transient = module._non_persistent_buffers_set
    buffers = [item for item in module._buffers.items() if item[0] not in transient]
    return {name: t for name, t in (*module._parameters.items(), *buffers) if t is not None}


def _save_to_state_dict(self: Module, destination: State, prefix: str, keep_vars: bool) -> None:
    """Adds this module's own state, without that of its submodules. Meant to be overridden."""
    for name, tensor in saved_tensors(self).items():
        destination[prefix + name] = tensor if keep_vars or is_lazy(tensor) else tensor.detach()
    if type(self).get_extra_state is not get_extra_state:
        destination[prefix + _EXTRA_STATE_KEY_SUFFIX] = self.get_extra_state()


def state_dict(
    self: Module, *args: Any, destination: Any = None, prefix: str = "", keep_vars: bool = False
) -> State:
    """The parameters and persistent buffers by path. They share memory with the module's own.

    They are detached unless `keep_vars`.
    """
    if args:
        warnings.warn(
            "Positional args are being deprecated in state_dict(): use keywords.",
            FutureWarning,
            stacklevel=2,
        )
        given: Any = (*args, *(None, "", False)[len(args) :])
        destination = given[0] if destination is None else destination
        prefix, keep_vars = prefix or given[1], keep_vars or given[2]
    if destination is None:
        destination = OrderedDict()
        vars(destination)["_metadata"] = OrderedDict()
    metadata = {"version": self._version}
    getattr(destination, "_metadata", {})[prefix[:-1]] = metadata

    for hook in tuple(self._state_dict_pre_hooks.values()):
        hook(self, prefix, keep_vars)
    self._save_to_state_dict(destination, prefix, keep_vars)
    for name, child in self._modules.items():
        if child is not None:
            child.state_dict(
                destination=destination, prefix=f"{prefix}{name}.", keep_vars=keep_vars
            )
    for hook in tuple(self._state_dict_hooks.values()):
        if (replacement := hook(self, destination, prefix, metadata)) is not None:
            if getattr(hook, "_from_public_api", False):
                raise RuntimeError("state_dict post-hook must return None")
            destination = replacement
    return destination


def _like(target: Tensor, value: Tensor) -> Tensor:
    """`value` as a parameter that is as trainable as `target`, if that is a parameter."""
    if not isinstance(target, Parameter):
        return value
    if isinstance(value, Parameter):
        return value.requires_grad_(target.requires_grad)
    return Parameter(value, target.requires_grad)


def _store(module: Module, name: str, target: Tensor, value: Tensor, assign: bool) -> None:
    if switches.get_swap_module_params_on_conversion():
        loaded = target.module_load(value, assign=assign)
        if loaded is target or loaded is value:
            raise RuntimeError("module_load returned one of self or other: detach() the result")
        mytorch.utils.swap_tensors(target, _like(target, loaded))
    elif assign:
        setattr(module, name, _like(target, value))
    else:
        target.copy_(value)


def _load_tensor(
    module: Module, name: str, key: str, target: Tensor, value: Any, assign: bool
) -> str | None:
    """Returns what went wrong, if anything did."""
    if not is_tensor_like(value):
        return (
            f'While copying the parameter named "{key}", expected a Tensor or Tensor-like object '
            f"from checkpoint but received {type(value)}"
        )
    if not is_lazy(target) and value.shape != target.shape:
        if (target.shape, value.shape) != ((), (1,)):
            return (
                f"size mismatch for {key}: copying a param with shape {value.shape} from "
                f"checkpoint, the shape in current model is {target.shape}."
            )
        value = value[0]  # the oldest checkpoints had no 0-d tensors
    if target.is_meta and not value.is_meta and not assign:
        warnings.warn(
            f"for {key}: copying from a non-meta parameter in the checkpoint to a meta parameter "
            "in the current model, which is a no-op. Pass assign=True, or call to_empty() first.",
            stacklevel=3,
        )
    try:
        with mytorch.no_grad():
            _store(module, name, target, value, assign)
    except Exception as error:
        verb = "swapping" if switches.get_swap_module_params_on_conversion() else "copying"
        return f'While {verb} the parameter named "{key}", an exception occurred : {error.args}.'
    return None


def _load_from_state_dict(
    self: Module,
    state_dict: State,
    prefix: str,
    local_metadata: State,
    strict: bool,
    missing_keys: list[str],
    unexpected_keys: list[str],
    error_msgs: list[str],
) -> None:
    """Loads this module's own state, and adds to the three lists. Meant to be overridden."""
    for hook in tuple(self._load_state_dict_pre_hooks.values()):
        hook(state_dict, prefix, local_metadata, strict, missing_keys, unexpected_keys, error_msgs)

    assign = local_metadata.get("assign_to_params_buffers", False)
    targets: State = saved_tensors(self)
    if type(self).set_extra_state is not set_extra_state:
        targets[_EXTRA_STATE_KEY_SUFFIX] = None
    for name, target in targets.items():
        key = prefix + name
        if key not in state_dict:
            if strict:
                missing_keys.append(key)
        elif target is None:
            self.set_extra_state(state_dict[key])
        elif problem := _load_tensor(self, name, key, target, state_dict[key], assign):
            error_msgs.append(problem)

    for key in state_dict if strict else ():
        if key.startswith(prefix):
            head, dot, _ = key[len(prefix) :].partition(".")
            if head not in (self._modules if dot else targets):
                unexpected_keys.append(key)


def _split_by_child(state: State, prefix: str) -> Mapping[str, State]:
    """One pass for all children, which keeps loading linear in the number of keys."""
    groups: defaultdict[str, State] = defaultdict(dict)
    for key, value in state.items():
        end = key.find(".", len(prefix))
        if end >= 0 and key.startswith(prefix):
            groups[key[len(prefix) : end]][key] = value
    return groups


def load_state_dict(
    self: Module, state_dict: Mapping[str, Any], strict: bool = True, assign: bool = False
) -> _IncompatibleKeys:
    """Copies a state dict into this module, and returns the missing and the unexpected keys.

    With `strict`, such keys are errors. With `assign`, the module adopts the tensors themselves,
    with their dtypes and devices, so make the optimizer afterwards.
    """
    if not isinstance(state_dict, Mapping):
        raise TypeError(f"Expected state_dict to be dict-like, got {type(state_dict)}.")
    keys = _IncompatibleKeys([], [])
    problems: list[str] = []
    whole = OrderedDict(state_dict)  # hooks may edit it
    if (metadata := getattr(state_dict, "_metadata", None)) is not None:
        vars(whole)["_metadata"] = metadata

    def visit(module: Module, state: State, prefix: str) -> None:
        options = dict(metadata.get(prefix[:-1], ())) if metadata else {}
        if assign:
            options["assign_to_params_buffers"] = assign
        module._load_from_state_dict(state, prefix, options, True, *keys, problems)
        groups = _split_by_child(state, prefix)
        for name, child in module._modules.items():
            if child is not None:
                visit(child, groups[name.partition(".")[0]], f"{prefix}{name}.")
        for hook in tuple(module._load_state_dict_post_hooks.values()):
            if hook(module, keys) is not None:
                raise AssertionError(
                    "A load_state_dict post-hook must return None: edit the keys in place."
                )

    visit(self, whole, "")
    complaints = [
        "{} key(s) in state_dict: {}. ".format(kind, ", ".join(f'"{name}"' for name in names))
        for kind, names in zip(("Missing", "Unexpected"), keys)
        if strict and names
    ]
    if complaints or problems:
        title = f"Error(s) in loading state_dict for {type(self).__name__}:"
        raise RuntimeError("\n\t".join([title, *complaints, *problems]))
    return keys
