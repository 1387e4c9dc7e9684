"""Calling a module with other tensors in place of its parameters and buffers."""

import contextlib
import warnings
from collections.abc import Iterator, Mapping
from itertools import chain
from typing import Any

from mytorch import Tensor
from mytorch.nn.modules import Module

__all__ = ["functional_call"]


def _with_ties(held: dict[str, Tensor], given: Mapping[str, Tensor]) -> dict[str, Tensor]:
    """`given`, and the same replacement under every other name of a tensor."""
    chosen: dict[int, str] = {}
    for name in (name for name in held if name in given):
        first = chosen.setdefault(id(held[name]), name)
        if given[first] is not given[name]:
            raise ValueError(
                f"functional_call got multiple values for keys {sorted((first, name))}, which are "
                "tied. Consider using tie_weights=False"
            )
    tied = {name: given[chosen[id(old)]] for name, old in held.items() if id(old) in chosen}
    return {**given, **tied}


@contextlib.contextmanager
def _reparametrize_module(
    module: Module,
    parameters_and_buffers: dict[str, Tensor],
    tie_weights: bool = False,
    strict: bool = False,
) -> Iterator[None]:
    """Puts the tensors into the module for a while. Whatever it assigns to them is handed back."""
    named = (module.named_parameters, module.named_buffers)
    held: dict[str, Tensor] = dict(chain(*(each(remove_duplicate=False) for each in named)))
    given = _with_ties(held, parameters_and_buffers) if tie_weights else parameters_and_buffers
    if strict and given.keys() != held.keys():
        kinds = {"Unexpected": given.keys() - held.keys(), "Missing": held.keys() - given.keys()}
        problems = (f"{kind} key(s): {sorted(keys)}." for kind, keys in kinds.items() if keys)
        raise RuntimeError(
            f"Error(s) in reparametrizing {type(module).__name__}: {' '.join(problems)}"
        )
    absent = object()
    undo: list[tuple[str, dict[str, Any], str, Any]] = []
    try:
        for name, tensor in list(given.items()):
            if tensor is not None and not isinstance(tensor, Tensor):
                raise TypeError(
                    f"functional_call: {name} is a {type(tensor).__name__}, not a tensor"
                )
            path, _, key = name.rpartition(".")
            owner = module.get_submodule(path)
            tables: tuple[dict[str, Any], ...] = (owner._parameters, owner._buffers)
            table = next((table for table in tables if key in table), vars(owner))
            undo.append((name, table, key, table.get(key, absent)))
            table[key] = tensor
        yield
    finally:
        for name, table, key, old in reversed(undo):
            if name in parameters_and_buffers and key in table:
                parameters_and_buffers[name] = table[key]
            if old is absent:
                table.pop(key, None)
            else:
                table[key] = old


def _functional_call(
    module: Module,
    parameters_and_buffers: dict[str, Tensor],
    args: Any = None,
    kwargs: dict[str, Any] | None = None,
    *,
    tie_weights: bool = True,
    strict: bool = False,
) -> Any:
    positional = () if args is None else args if isinstance(args, tuple) else (args,)
    with _reparametrize_module(module, parameters_and_buffers, tie_weights, strict):
        return module(*positional, **(kwargs or {}))


def functional_call(*args: Any, **kwargs: Any) -> Any:
    """The deprecated form of `func.functional_call`."""
    warnings.warn(
        "nn.utils.stateless.functional_call is deprecated: use func.functional_call",
        FutureWarning,
        stacklevel=2,
    )
    return _functional_call(*args, **kwargs)
