"""Tensors of a module that are computed from other, stored tensors whenever they are read."""

import contextlib
import copy
import threading
from collections.abc import Iterator, Sequence
from typing import Any, TypeVar

import mytorch
from mytorch import Tensor
from mytorch import __future__ as switches

from ..modules import Module, ModuleDict, ModuleList
from ..parameter import Parameter

__all__ = [
    "ParametrizationList",
    "cached",
    "is_parametrized",
    "register_parametrization",
    "remove_parametrizations",
    "transfer_parametrizations_and_params",
    "type_before_parametrizations",
]

M = TypeVar("M", bound=Module)


class _Cache(threading.local):
    values: dict[Module, Tensor] | None = None


_cache = _Cache()


@contextlib.contextmanager
def cached() -> Iterator[None]:
    """Within this context, each parametrized tensor is computed only once."""
    outer = _cache.values
    _cache.values = {} if outer is None else outer
    try:
        yield
    finally:
        _cache.values = outer


def _register(module: Module, name: str, tensor: Tensor) -> None:
    if isinstance(tensor, Parameter):
        module.register_parameter(name, tensor)
    else:
        module.register_buffer(name, tensor)


def _refill(target: Tensor, value: Tensor) -> None:
    """Gives `target` new contents but keeps the object, which an optimizer may hold."""
    if value is target:
        return
    if switches.get_swap_module_params_on_conversion():
        fresh = Parameter(value, target.requires_grad) if isinstance(target, Parameter) else value
        mytorch.utils.swap_tensors(target, fresh)
    else:
        with mytorch.no_grad():
            target.set_(value)


def _inverse_if_any(parametrization: Module, value: Any) -> Any:
    with contextlib.suppress(NotImplementedError), mytorch.no_grad():
        if hasattr(parametrization, "right_inverse"):
            return parametrization.right_inverse(value)
    return value


def _require_tensor(value: Any, rule: str) -> None:
    if not isinstance(value, Tensor):
        raise ValueError(f"{rule}. Got {type(value).__name__}")


def _require_same(value: Tensor, model: Tensor, rule: str, *attributes: str) -> None:
    for attribute in attributes:
        old, new = getattr(model, attribute), getattr(value, attribute)
        if old != new:
            raise ValueError(f"{rule.format(attribute)}, but it went from {old} to {new}")


def _check_output(value: Any, model: Tensor) -> None:
    _require_tensor(value, "A parametrization must return a tensor")
    rule = "Registering a parametrization may not change the {} of the tensor, unless `unsafe`"
    _require_same(value, model, rule, "dtype", "shape")


def _check_inverse(value: Any, model: Tensor, *attributes: str) -> None:
    _require_tensor(value, "`right_inverse` must return a tensor here")
    _require_same(value, model, "`right_inverse` may not change the {}", *attributes)


class ParametrizationList(ModuleList):
    """The chain of parametrizations of one tensor, and the stored tensors that it starts from.

    Those are `original`, or `original0`, `original1`, ... if `right_inverse` gives several.
    """

    def __init__(
        self, modules: Sequence[Module], original: Tensor | Parameter, unsafe: bool = False
    ) -> None:
        if not modules:
            raise ValueError("ParametrizationList requires one or more modules.")
        super().__init__(modules)
        outline = original.detach()
        stored: Any = original
        for parametrization in [*self][::-1]:
            stored = _inverse_if_any(parametrization, stored)
        self.unsafe, self.is_tensor = unsafe, isinstance(stored, Tensor)
        if self.is_tensor:
            self.ntensors = 1
            _check_inverse(stored, original, "dtype", "device")
            _refill(original, stored)
            _register(self, "original", original)
        else:
            self._store_several(stored, original)
        if not unsafe:
            try:
                _check_output(self(), outline)
            except Exception:
                _refill(original, outline)
                raise

    def _store_several(self, stored: Any, original: Tensor) -> None:
        if not isinstance(stored, Sequence):
            raise ValueError(
                "'right_inverse' must return a Tensor or a Sequence of tensors (list, tuple...). "
                f"Got {type(stored).__name__}"
            )
        self.ntensors = len(stored)
        for name, part in zip(self._stored_names(), stored):
            _require_tensor(part, "'right_inverse' must return a Tensor or a Sequence of tensors")
            part = Parameter(part) if isinstance(original, Parameter) else part
            _register(self, name, part.requires_grad_(original.requires_grad))

    def _stored_names(self) -> list[str]:
        return ["original"] if self.is_tensor else [f"original{i}" for i in range(self.ntensors)]

    def _stored(self) -> list[Tensor]:
        return [getattr(self, name) for name in self._stored_names()]

    def forward(self) -> Tensor:
        first, *rest = self
        value = first(*self._stored())
        for parametrization in rest:
            value = parametrization(value)
        return value

    def right_inverse(self, value: Any) -> None:
        """Sets the stored tensors to ones from which the chain computes `value`."""
        for parametrization in [*self][::-1]:
            if not hasattr(parametrization, "right_inverse"):
                raise RuntimeError(
                    f"parametrization {type(parametrization).__name__} does not implement "
                    "right_inverse, so its tensor cannot be assigned."
                )
            with mytorch.no_grad():
                value = parametrization.right_inverse(value)
        parts = [value] if self.is_tensor else value
        if not isinstance(parts, Sequence) or len(parts) != self.ntensors:
            raise ValueError(f"'right_inverse' must return a sequence of {self.ntensors} tensors")
        pairs = list(zip(self._stored(), parts))
        for target, part in pairs:
            _check_inverse(part, target, "dtype")
        for target, part in pairs:
            _refill(target, part)


def _computed_tensor(name: str) -> property:
    def read(module: Module) -> Tensor:
        chain = module.parametrizations[name]
        if (values := _cache.values) is None:
            return chain()
        if chain not in values:
            values[chain] = chain()
        return values[chain]

    return property(read, lambda module, value: module.parametrizations[name].right_inverse(value))


def _refuse_pickling(module: Module) -> None:
    raise RuntimeError(
        "Serialization of parametrized modules is only supported through state_dict()"
    )


def _private_class(base: type, properties: dict[str, property]) -> type:
    """Properties live on classes, so each parametrized module gets a subclass to itself."""
    members = {"__module__": __name__, "__getstate__": _refuse_pickling, **properties}
    if not hasattr(base, "__deepcopy__"):
        members["__deepcopy__"] = _deepcopy
    return type(f"Parametrized{base.__name__}", (base,), members)


def _deepcopy(module: Module, memo: dict[int, Any]) -> Module:
    properties = {name: _computed_tensor(name) for name in module.parametrizations}
    kind: Any = _private_class(type_before_parametrizations(module), properties)
    twin = memo[id(module)] = kind.__new__(kind)
    return mytorch._utils._set_obj_state(twin, copy.deepcopy(vars(module), memo))


def _extend_chain(module: Module, name: str, parametrization: Module, unsafe: bool) -> None:
    if not unsafe:
        current = getattr(module, name)
        output = parametrization(current)
        _check_output(output, current)
        _check_inverse(_inverse_if_any(parametrization, output), current, "dtype", "shape")
    module.parametrizations[name].append(parametrization).unsafe |= unsafe


def _start_chain(module: Module, name: str, parametrization: Module, unsafe: bool) -> None:
    chain = ParametrizationList([parametrization], getattr(module, name), unsafe)
    delattr(module, name)
    if not is_parametrized(module):
        module.__class__ = _private_class(type(module), {})
        module.parametrizations = ModuleDict()
    module.parametrizations[name] = chain
    setattr(type(module), name, _computed_tensor(name))


def register_parametrization(
    module: M, tensor_name: str, parametrization: Module, *, unsafe: bool = False
) -> M:
    """Makes `module.<tensor_name>` return `parametrization` of its present value.

    A `right_inverse` method on it sets the stored value, now and at every assignment. Unless
    `unsafe`, it is run once to check that it keeps the dtype and the shape.
    """
    parametrization.train(module.training)
    if is_parametrized(module, tensor_name):
        _extend_chain(module, tensor_name, parametrization, unsafe)
    elif (module._parameters | module._buffers).get(tensor_name) is not None:
        _start_chain(module, tensor_name, parametrization, unsafe)
    else:
        raise ValueError(
            f"Module '{module}' does not have a parameter, a buffer, or a parametrized element "
            f"with name '{tensor_name}'"
        )
    return module


def is_parametrized(module: Module, tensor_name: str | None = None) -> bool:
    """Whether this tensor of the module is parametrized, or without a name, whether any is."""
    chains = getattr(module, "parametrizations", None)
    names = chains.keys() if isinstance(chains, ModuleDict) else ()
    return bool(names) if tensor_name is None else tensor_name in names


def _plain_tensor(chain: ParametrizationList, leave_parametrized: bool) -> Tensor:
    if chain.is_tensor:
        if leave_parametrized:
            with mytorch.no_grad():
                _refill(chain.original, chain())
        return chain.original
    if not leave_parametrized:
        raise ValueError(
            "Cannot leave unparametrized (`leave_parametrized=False`) a tensor that is "
            "parametrized in terms of a sequence of tensors."
        )
    value, parts = chain(), chain._stored()
    if any(isinstance(part, Parameter) for part in parts):
        return Parameter(value, any(part.requires_grad for part in parts))
    return value


def remove_parametrizations(module: M, tensor_name: str, leave_parametrized: bool = True) -> M:
    """Makes the tensor ordinary again, with its computed value or else with its stored one."""
    if not is_parametrized(module, tensor_name):
        raise ValueError(f"Module {module} does not have a parametrization on {tensor_name}")
    tensor = _plain_tensor(module.parametrizations[tensor_name], leave_parametrized)
    base = type_before_parametrizations(module)
    delattr(type(module), tensor_name)
    del module.parametrizations[tensor_name]
    if not module.parametrizations:
        del module.parametrizations
        module.__class__ = base
    _register(module, tensor_name, tensor)
    return module


def type_before_parametrizations(module: Module) -> type:
    """The class that the module had before it was parametrized."""
    return type(module).__mro__[is_parametrized(module)]


def transfer_parametrizations_and_params(
    from_module: Module, to_module: M, tensor_name: str | None = None
) -> M:
    """Shares the parametrizations and stored tensors, of one tensor or all, with `to_module`."""
    chains = from_module.parametrizations if is_parametrized(from_module) else {}
    for name in [tensor_name] if chains and tensor_name else chains:
        if not hasattr(to_module, name):
            setattr(to_module, name, Parameter(getattr(from_module, name)))
        for parametrization in chains[name]:
            register_parametrization(to_module, name, parametrization)
        for stored in chains[name]._stored_names():
            setattr(to_module.parametrizations[name], stored, getattr(chains[name], stored))
    return to_module
