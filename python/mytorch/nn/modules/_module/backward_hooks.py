"""A module's backward hooks, attached to the graph of one call."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from mytorch import Tensor, is_grad_enabled
from mytorch.autograd import Function

from . import hooks

if TYPE_CHECKING:
    from ..module import Module

Gradients = tuple[Tensor | None, ...]


class BackwardHookFunction(Function):
    """The identity on tensors, whose gradients pass through `edit` together."""

    @staticmethod
    def forward(ctx: Any, edit: Callable[[Gradients], Gradients], *tensors: Tensor) -> Any:
        ctx.edit = edit
        ctx.set_materialize_grads(False)
        return tensors

    @staticmethod
    def backward(ctx: Any, *grads: Tensor | None) -> Any:
        return None, *ctx.edit(grads)


def _intercept(values: tuple[Any, ...], edit: Callable[[Gradients], Gradients]) -> Any:
    """`values` again, or None if none has a gradient. `edit` sees a slot for each of them."""
    places = [i for i, v in enumerate(values) if isinstance(v, Tensor) and v.requires_grad]
    if not places or not is_grad_enabled():
        return None
    count = len(values)

    def edit_slots(grads: Gradients) -> Gradients:
        by_place = dict(zip(places, grads))
        edited = edit(tuple(by_place.get(place) for place in range(count)))
        return tuple(edited[place] for place in places)

    watched = dict(
        zip(places, BackwardHookFunction.apply(edit_slots, *(values[i] for i in places)))
    )
    items = [watched.get(place, value) for place, value in enumerate(values)]
    return tuple(items) if type(values) is tuple else type(values)(*items)


def _replace(grads: Gradients, answer: Sequence[Tensor | None] | None, kind: str) -> Gradients:
    if answer is None:
        return grads
    if len(answer) != len(grads):
        raise RuntimeError(
            f"Backward hook returned an invalid number of {kind}, "
            f"got {len(answer)}, but expected {len(grads)}"
        )
    return tuple(answer)


class GradientWatcher:
    """Carries the outputs' gradients to the moment when the inputs' are known."""

    def __init__(self, module: Module) -> None:
        self.module = module
        self.before = [
            *hooks._global_backward_pre_hooks.values(),
            *module._backward_pre_hooks.values(),
        ]
        self.full: list[hooks.Hook] = []
        self.legacy: list[hooks.Hook] = []
        for is_full, table in (
            (hooks._global_is_full_backward_hook, hooks._global_backward_hooks),
            (module._is_full_backward_hook, module._backward_hooks),
        ):
            (self.full if is_full else self.legacy).extend(table.values())
        self.input_count = 0
        self.inputs_are_watched = False
        self.grad_output: Gradients | None = None

    def watch_inputs(self, args: tuple[Any, ...]) -> tuple[Any, ...]:
        watched = _intercept(args, self.at_inputs) if self.full or self.before else None
        self.input_count, self.inputs_are_watched = len(args), watched is not None
        return watched or args

    def watch_output(self, output: Any, args: tuple[Any, ...]) -> Any:
        if self.full or self.before:
            output = self.intercept_output(output)
        if self.legacy:
            self.attach_legacy_hooks(output, args)
        return output

    def intercept_output(self, output: Any) -> Any:
        if isinstance(output, tuple):
            return _intercept(output, self.at_outputs) or output
        if isinstance(output, Tensor):
            return (_intercept((output,), self.at_outputs) or (output,))[0]
        warnings.warn(
            "For backward hooks to be called, module output should be a Tensor or a tuple of "
            f"Tensors but received {type(output)}",
            stacklevel=2,
        )
        return output

    def at_outputs(self, grads: Gradients) -> Gradients:
        for hook in self.before:
            grads = _replace(grads, hook(self.module, grads), "grad_output")
        self.grad_output = grads
        if not self.inputs_are_watched:
            self.finish_without_inputs()
        return grads

    def finish_without_inputs(self) -> None:
        if self.full:
            warnings.warn(
                "Full backward hook is firing when gradients are computed with respect to module "
                "outputs since no inputs require gradients.",
                stacklevel=2,
            )
        if any(grad is not None for grad in self.at_inputs((None,) * self.input_count)):
            raise RuntimeError(
                "Backward hook for Modules where no input requires gradient should always "
                "return None or None for all gradients."
            )

    def at_inputs(self, grads: Gradients) -> Gradients:
        grad_output, self.grad_output = self.grad_output, None
        if grad_output is not None:  # a second derivative may reach the inputs alone
            for hook in self.full:
                grads = _replace(grads, hook(self.module, grads, grad_output), "grad_input")
        return grads

    def attach_legacy_hooks(self, output: Any, args: tuple[Any, ...]) -> None:
        first = output
        while not isinstance(first, Tensor):
            if isinstance(first, dict):
                first = [value for value in first.values() if isinstance(value, Tensor)]
            first = first[0]
        if (node := first.grad_fn) is None:
            return
        for hook in self.legacy:
            node.register_hook(hooks._WrappedHook(hook, self.module))
        if not _is_whole_call(node, output, args):
            warnings.warn(
                "Using a non-full backward hook on a module that is more than one autograd Node "
                "is deprecated: the hook misses some gradients. Use register_full_backward_hook.",
                FutureWarning,
                stacklevel=2,
            )


def _is_whole_call(node: Any, output: Any, args: tuple[Any, ...]) -> bool:
    """Whether `node` alone leads from the outputs to the arguments."""
    outputs = output if isinstance(output, tuple) else (output,)
    if not all(isinstance(value, Tensor) for value in (*outputs, *args)):
        return False
    sources = {t.grad_fn for t in args} - {None}
    following = {edge[0] for edge in node.next_functions}
    return {t.grad_fn for t in outputs} <= {None, node} and sources == following
