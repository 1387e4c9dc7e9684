"""Walking a tree of modules, and finding its members by dotted path."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING, Any

from mytorch import Tensor
from mytorch.nn.parameter import Parameter

if TYPE_CHECKING:
    from ..module import Module


def named_modules(
    self: Module, memo: set[Module] | None = None, prefix: str = "", remove_duplicate: bool = True
) -> Iterator[tuple[str, Module]]:
    """This module and all below it, parents first, each with its path. It skips those in `memo`."""
    seen = set() if memo is None else memo
    if self in seen:
        return
    if remove_duplicate:
        seen.add(self)
    yield prefix, self
    stem = prefix and prefix + "."
    for name, child in self._modules.items():
        if child is not None:
            yield from child.named_modules(seen, stem + name, remove_duplicate)


def _unnamed_modules(root: Module) -> Iterator[Module]:
    """`named_modules` without paths and recursion, whose cost each training step would pay."""
    seen: set[Any] = set()
    pending = [root]
    while pending:
        module = pending.pop()
        if module is None or module in seen:
            continue
        if type(module).named_modules is named_modules:
            seen.add(module)
            yield module
            if below := module._modules:
                pending += [*below.values()][::-1]
        else:
            yield from (found for _, found in module.named_modules(seen))


def modules(self: Module, remove_duplicate: bool = True) -> Iterator[Module]:
    """This module and all below it, parents first."""
    walk = self.named_modules() if remove_duplicate else self.named_modules(remove_duplicate=False)
    return (module for _, module in walk)


def named_children(self: Module) -> Iterator[tuple[str, Module]]:
    """The direct submodules, each once, with their names."""
    seen: set[Module | None] = {None}
    for name, child in self._modules.items():
        if child not in seen:
            seen.add(child)
            yield name, child


def children(self: Module) -> Iterator[Module]:
    """The direct submodules, each once."""
    return (child for _, child in self.named_children())


def _named_members(
    self: Module,
    get_members_fn: Callable[[Module], Iterable[tuple[str, Any]]],
    prefix: str = "",
    recurse: bool = True,
    remove_duplicate: bool = True,
) -> Iterator[tuple[str, Any]]:
    owners: Iterable[tuple[str, Module]] = [(prefix, self)]
    if recurse:
        owners = self.named_modules(prefix=prefix, remove_duplicate=remove_duplicate)
    seen = {None}
    for path, owner in owners:
        for name, member in get_members_fn(owner):
            if member not in seen:
                if remove_duplicate:
                    seen.add(member)
                yield (f"{path}.{name}" if path else name), member


def named_parameters(
    self: Module, prefix: str = "", recurse: bool = True, remove_duplicate: bool = True
) -> Iterator[tuple[str, Parameter]]:
    """The parameters with their paths. A tied one comes once, unless `remove_duplicate` is off."""
    return self._named_members(lambda m: m._parameters.items(), prefix, recurse, remove_duplicate)


def named_buffers(
    self: Module, prefix: str = "", recurse: bool = True, remove_duplicate: bool = True
) -> Iterator[tuple[str, Tensor]]:
    """The buffers with their paths."""
    return self._named_members(lambda m: m._buffers.items(), prefix, recurse, remove_duplicate)


def parameters(self: Module, recurse: bool = True) -> Iterator[Parameter]:
    """The parameters of this module and, with `recurse`, of all below it, each once."""
    if not recurse or type(self).named_parameters is not named_parameters:
        yield from (parameter for _, parameter in self.named_parameters(recurse=recurse))
        return
    seen = {None}
    for owner in _unnamed_modules(self):
        for parameter in owner._parameters.values():
            if parameter not in seen:
                seen.add(parameter)
                yield parameter


def buffers(self: Module, recurse: bool = True) -> Iterator[Tensor]:
    """The buffers of this module and, with `recurse`, of all below it, each once."""
    return (buffer for _, buffer in self.named_buffers(recurse=recurse))


def _member(owner: Module, name: str) -> Any:
    try:
        return getattr(owner, name)
    except AttributeError:
        raise AttributeError(f"{owner._get_name()} has no attribute `{name}`") from None


def _child(owner: Module, name: str) -> Module:
    from ..module import Module

    if not isinstance(child := _member(owner, name), Module):
        raise AttributeError(f"`{name}` is not an nn.Module")
    return child


def _owner_and_name(root: Module, target: str) -> tuple[Module, str]:
    path, _, name = target.rpartition(".")
    return root.get_submodule(path), name


def get_submodule(self: Module, target: str) -> Module:
    """The module at a dotted path such as "encoder.layers.0". The empty path is this module."""
    for name in target.split(".") if target else ():
        self = _child(self, name)
    return self


def set_submodule(self: Module, target: str, module: Module, strict: bool = False) -> None:
    """Puts `module` at a dotted path whose parent exists. With `strict`, it only replaces."""
    from ..module import Module

    if not target:
        raise ValueError("Cannot set the submodule without a target name!")
    if not isinstance(module, Module):
        raise ValueError(f"`module` is not an nn.Module, found {type(module)}")
    owner, name = _owner_and_name(self, target)
    if strict or hasattr(owner, name):
        _child(owner, name)
    setattr(owner, name, module)


def get_parameter(self: Module, target: str) -> Parameter:
    """The parameter at a dotted path."""
    owner, name = _owner_and_name(self, target)
    if not isinstance(found := _member(owner, name), Parameter):
        raise AttributeError(f"`{name}` is not an nn.Parameter")
    return found


def get_buffer(self: Module, target: str) -> Tensor:
    """The buffer at a dotted path."""
    owner, name = _owner_and_name(self, target)
    found = _member(owner, name)
    if name not in owner._buffers:
        raise AttributeError(f"`{name}` is not a buffer")
    return found
