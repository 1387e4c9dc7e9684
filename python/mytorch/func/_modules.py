"""Modules as functions of their parameters."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import mytorch
from mytorch._tensor import Tensor
from mytorch.nn import Module
from mytorch.nn.utils import stateless

Named = dict[str, Tensor]


def functional_call(
    module: Module,
    parameter_and_buffer_dicts: Named | Sequence[Named],
    args: Any = None,
    kwargs: dict[str, Any] | None = None,
    *,
    tie_weights: bool = True,
    strict: bool = False,
) -> Any:
    """Calls the module with these tensors in place of its own, which it then gets back."""
    tensors = parameter_and_buffer_dicts
    if not isinstance(tensors, dict):
        if not isinstance(tensors, Sequence) or not all(isinstance(d, Mapping) for d in tensors):
            raise ValueError(f"Expected a dict or a sequence of dicts, but got {type(tensors)}")
        counts = Counter(name for part in tensors for name in part)
        if repeated := [name for name, count in counts.items() if count > 1]:
            raise ValueError(f"{repeated} appeared in multiple dictionaries")
        tensors = {name: value for part in tensors for name, value in part.items()}
    return stateless._functional_call(
        module, tensors, args, kwargs, tie_weights=tie_weights, strict=strict
    )


def stack_module_state(models: Sequence[Module]) -> tuple[Named, Named]:
    """The parameters and the buffers of like modules, each stacked along a new first dimension."""
    if len({(type(model), model.training) for model in models}) != 1:
        raise RuntimeError(
            "stack_module_state: Expected one or more models of the same class and training mode, "
            f"but got {[(type(model).__name__, model.training) for model in models]}"
        )

    def stacked(tables: list[Named]) -> Named:
        with mytorch.no_grad():
            stacks = {name: mytorch.stack([table[name] for table in tables]) for name in tables[0]}
        return {name: s.requires_grad_(tables[0][name].requires_grad) for name, s in stacks.items()}

    return (
        stacked([dict(model.named_parameters()) for model in models]),
        stacked([dict(model.named_buffers()) for model in models]),
    )
