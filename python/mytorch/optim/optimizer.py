"""The base class of optimizers: parameter groups, state, and hooks."""

import copy
import functools
import warnings
from collections import OrderedDict, defaultdict
from collections.abc import Callable, Iterable
from typing import Any

import mytorch
from mytorch._tensor import Tensor
from mytorch.utils.hooks import RemovableHandle

__all__ = ["Optimizer", "register_optimizer_step_post_hook", "register_optimizer_step_pre_hook"]

ParamsT = Iterable[Tensor] | Iterable[dict[str, Any]] | Iterable[tuple[str, Tensor]]
StateDict = dict[str, Any]
Hook = Callable[..., Any]
Hooks = OrderedDict[int, Hook]

_HOOK_TABLES = tuple(
    f"_optimizer_{event}_{when}_hooks"
    for event in ("step", "state_dict", "load_state_dict")
    for when in ("pre", "post")
)
_global_optimizer_pre_hooks: Hooks = OrderedDict()
_global_optimizer_post_hooks: Hooks = OrderedDict()


class _RequiredParameter:
    def __repr__(self) -> str:
        return "<required parameter>"


required = _RequiredParameter()  # as a default: every group must give this option


def _add_hook(table: Hooks, hook: Hook, prepend: bool = False) -> RemovableHandle:
    handle = RemovableHandle(table)
    table[handle.id] = hook
    table.move_to_end(handle.id, last=not prepend)
    return handle


def register_optimizer_step_pre_hook(hook: Hook) -> RemovableHandle:
    """Like `Optimizer.register_step_pre_hook`, for every optimizer."""
    return _add_hook(_global_optimizer_pre_hooks, hook)


def register_optimizer_step_post_hook(hook: Hook) -> RemovableHandle:
    """Like `Optimizer.register_step_post_hook`, for every optimizer."""
    return _add_hook(_global_optimizer_post_hooks, hook)


def _with_hooks(step: Hook) -> Hook:
    @functools.wraps(step)
    def hooked(self: "Optimizer", *args: Any, **kwargs: Any) -> Any:
        tables = (
            _global_optimizer_pre_hooks,
            self._optimizer_step_pre_hooks,
            self._optimizer_step_post_hooks,
            _global_optimizer_post_hooks,
        )
        # Under a subclass's step that calls super(), the hooks have run already.
        if not any(tables) or getattr(type(self).step, "_runs_hooks", hooked) is not hooked:
            return step(self, *args, **kwargs)
        call = (self, *args)
        for hook in (*tables[0].values(), *tables[1].values()):
            changed = hook(self, call, kwargs)
            if changed is None:
                continue
            if not isinstance(changed, tuple) or len(changed) != 2:
                raise RuntimeError(f"{hook} must return None or (args, kwargs), but got {changed}")
            call, kwargs = changed
        result = step(*call, **kwargs)
        for hook in (*tables[2].values(), *tables[3].values()):
            hook(self, call, kwargs)
        return result

    hooked._runs_hooks = hooked  # type: ignore[attr-defined]
    return hooked


def _use_grad_for_differentiable(step: Hook) -> Hook:
    """For libraries' optimizers: records `step` for autograd only if `differentiable` is set."""

    @functools.wraps(step)
    def in_grad_mode(self: "Optimizer", *args: Any, **kwargs: Any) -> Any:
        with mytorch.set_grad_enabled(self.defaults["differentiable"]):
            return step(self, *args, **kwargs)

    return in_grad_mode


def _default_to_fused_or_foreach(
    params: list[Tensor], differentiable: bool, use_fused: bool = False
) -> tuple[bool, bool]:
    """For libraries' optimizers: which of their batched forms suit these parameters."""
    fused = use_fused and not differentiable and all(p.is_floating_point() for p in params)
    return fused, not (fused or differentiable) and all(p.is_cuda for p in params)


class Optimizer:
    """Holds groups of parameters with their options, and a dict of state for each parameter."""

    _optimizer_step_pre_hooks: Hooks
    _optimizer_step_post_hooks: Hooks
    _optimizer_state_dict_pre_hooks: Hooks
    _optimizer_state_dict_post_hooks: Hooks
    _optimizer_load_state_dict_pre_hooks: Hooks
    _optimizer_load_state_dict_post_hooks: Hooks

    # State that keeps its own dtype when it is loaded, and does not take the parameter's.
    _scalar_state: tuple[str, ...] = ("step",)

    def __init__(self, params: ParamsT, defaults: dict[str, Any]) -> None:
        if isinstance(params, Tensor):
            raise TypeError(
                "params argument given to the optimizer should be an iterable of Tensors or "
                "dicts, but got a Tensor"
            )
        groups: list[Any] = list(params)
        if not groups:
            raise ValueError("optimizer got an empty parameter list")
        self.defaults = defaults
        self.state: dict[Any, Any] = defaultdict(dict)
        self.param_groups: list[dict[str, Any]] = []
        self._install_hooks()
        for group in groups if isinstance(groups[0], dict) else [{"params": groups}]:
            self.add_param_group(group)

    def _install_hooks(self) -> None:
        for table in _HOOK_TABLES:
            vars(self).setdefault(table, OrderedDict())
        cls: Any = type(self)
        if not hasattr(cls.step, "_runs_hooks"):
            cls.step = _with_hooks(cls.step)

    def __getstate__(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ("defaults", "state", "param_groups")}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._install_hooks()

    def __repr__(self) -> str:
        lines = [f"{type(self).__name__} ("]
        for number, group in enumerate(self.param_groups):
            lines += [""] * (number > 0) + [f"Parameter Group {number}"]
            lines += [f"    {key}: {group[key]}" for key in sorted(group) if key != "params"]
        return "\n".join([*lines, ")"])

    def step(self, closure: Callable[[], Any] | None = None) -> Any:
        """Updates the parameters. `closure` computes the gradients again, and returns the loss."""
        raise NotImplementedError(f"{type(self).__name__} must define step()")

    def zero_grad(self, set_to_none: bool = True) -> None:
        """Drops the gradients, or fills them with zeros."""
        for group in self.param_groups:
            for param in group["params"]:
                if set_to_none:
                    param.grad = None
                elif (grad := param.grad) is not None:
                    (grad.requires_grad_(False) if grad.is_leaf else grad.detach_()).zero_()

    def add_param_group(self, param_group: dict[str, Any]) -> None:
        """Adds parameters, or (name, parameter) pairs, with options that override the defaults."""
        if not isinstance(param_group, dict):
            raise TypeError(f"param_group must be a dict, but got {type(param_group)}")
        names, params = _names_and_params(param_group["params"])
        self._check_new_params(
            params, param_group.get("differentiable", self.defaults.get("differentiable"))
        )
        named = bool(names) or "param_names" in param_group
        if self.param_groups and named != ("param_names" in self.param_groups[0]):
            raise ValueError("all optimizer param groups should be with names, or all without")
        for option, default in self.defaults.items():
            if default is required and option not in param_group:
                raise ValueError(
                    "parameter group didn't specify a value of required optimization "
                    f"parameter {option}"
                )
        param_group["params"] = params
        if names:
            param_group["param_names"] = names
        param_group.update({k: v for k, v in self.defaults.items() if k not in param_group})
        self.param_groups.append(param_group)

    def _check_new_params(self, params: list[Any], differentiable: bool | None) -> None:
        for param in params:
            if not isinstance(param, Tensor):
                raise TypeError(
                    "optimizer can only optimize Tensors, but one of the params is "
                    f"{type(param).__name__}"
                )
            if not (differentiable or param.is_leaf or param.retains_grad):
                raise ValueError(
                    "can't optimize a non-leaf Tensor, such as this result of "
                    f"{type(param.grad_fn).__name__}"
                )
        distinct = set(params)
        if len(distinct) < len(params):
            warnings.warn(
                "optimizer contains a parameter group with duplicate parameters", stacklevel=4
            )
        if any(not distinct.isdisjoint(group["params"]) for group in self.param_groups):
            raise ValueError("some parameters appear in more than one parameter group")

    def state_dict(self) -> StateDict:
        """The state and the groups, with numbers in place of parameters. Tensors are not copied."""
        for hook in self._optimizer_state_dict_pre_hooks.values():
            hook(self)
        numbers: dict[int, int] = {}
        for number, param in enumerate(p for group in self.param_groups for p in group["params"]):
            numbers.setdefault(id(param), number)
        groups = [
            {k: v for k, v in group.items() if k != "params"}
            | {"params": [numbers[id(p)] for p in group["params"]]}
            for group in self.param_groups
        ]
        state = {numbers.get(id(key), key): value for key, value in self.state.items()}
        return self._through(
            self._optimizer_state_dict_post_hooks, {"state": state, "param_groups": groups}
        )

    def _through(self, hooks: Hooks, state_dict: StateDict) -> StateDict:
        for hook in hooks.values():
            changed = hook(self, state_dict)
            state_dict = state_dict if changed is None else changed
        return state_dict

    def load_state_dict(self, state_dict: StateDict) -> None:
        """Takes a copy of the state, moved to each parameter's device and dtype."""
        state_dict = self._through(self._optimizer_load_state_dict_pre_hooks, dict(state_dict))
        groups = copy.deepcopy(state_dict["param_groups"])
        if len(groups) != len(self.param_groups):
            raise ValueError(
                "loaded state dict has a different number of parameter groups: "
                f"{len(groups)}, not {len(self.param_groups)}"
            )
        owners: dict[Any, Tensor] = {}
        for loaded, present in zip(groups, self.param_groups):
            if len(loaded["params"]) != len(present["params"]):
                raise ValueError(
                    "loaded state dict contains a parameter group that doesn't match the "
                    "size of optimizer's group: "
                    f"{len(loaded['params'])} parameters, not {len(present['params'])}"
                )
            owners.update(zip(loaded["params"], present["params"]))
            loaded["params"] = present["params"]
            if "param_names" in present:
                loaded.setdefault("param_names", present["param_names"])
        state: dict[Any, Any] = defaultdict(dict)
        for key, value in state_dict["state"].items():
            state[owners.get(key, key)] = (
                self._copy_for(owners[key], value) if key in owners else copy.deepcopy(value)
            )
        self.__setstate__({"state": state, "param_groups": groups})
        for hook in self._optimizer_load_state_dict_post_hooks.values():
            hook(self)

    def _copy_for(self, param: Tensor, value: Any, key: Any = None) -> Any:
        if isinstance(value, Tensor):
            if key in self._scalar_state:
                return value.detach().clone()
            dtype = param.dtype if param.is_floating_point() and value.is_floating_point() else None
            return value.detach().to(param.device, dtype, copy=True)
        if isinstance(value, dict):
            return {name: self._copy_for(param, item, name) for name, item in value.items()}
        if type(value) in (list, tuple):
            return type(value)(self._copy_for(param, item) for item in value)
        return copy.deepcopy(value)

    def register_step_pre_hook(self, hook: Hook) -> RemovableHandle:
        """`hook(optimizer, args, kwargs)` may return new `(args, kwargs)`."""
        return _add_hook(self._optimizer_step_pre_hooks, hook)

    def register_step_post_hook(self, hook: Hook) -> RemovableHandle:
        """`hook(optimizer, args, kwargs)` runs after each step."""
        return _add_hook(self._optimizer_step_post_hooks, hook)

    def register_state_dict_pre_hook(self, hook: Hook, prepend: bool = False) -> RemovableHandle:
        """`hook(optimizer)` runs before the state dict is made."""
        return _add_hook(self._optimizer_state_dict_pre_hooks, hook, prepend)

    def register_state_dict_post_hook(self, hook: Hook, prepend: bool = False) -> RemovableHandle:
        """`hook(optimizer, state_dict)` may change the state dict or return another."""
        return _add_hook(self._optimizer_state_dict_post_hooks, hook, prepend)

    def register_load_state_dict_pre_hook(
        self, hook: Hook, prepend: bool = False
    ) -> RemovableHandle:
        """`hook(optimizer, state_dict)` gets a shallow copy, to change or to replace."""
        return _add_hook(self._optimizer_load_state_dict_pre_hooks, hook, prepend)

    def register_load_state_dict_post_hook(
        self, hook: Hook, prepend: bool = False
    ) -> RemovableHandle:
        """`hook(optimizer)` runs once the state is loaded."""
        return _add_hook(self._optimizer_load_state_dict_post_hooks, hook, prepend)


def _names_and_params(given: Any) -> tuple[list[str], list[Any]]:
    if isinstance(given, set):
        raise TypeError(
            "optimizer parameters need to be organized in ordered collections, but a set's "
            "order changes between runs. Please use a list instead."
        )
    items = [given] if isinstance(given, mytorch.Tensor) else list(given)
    pairs = [item for item in items if isinstance(item, tuple)]
    if not pairs:
        return [], items
    if len(pairs) < len(items):
        raise ValueError("all optimizer params should be with names, or all without")
    return [name for name, _ in pairs], [param for _, param in pairs]
