"""Custom operators: a forward and a backward written in Python."""

import functools
from collections.abc import Callable
from typing import Any

from mytorch import _C
from mytorch._C._functions import is_grad_enabled
from mytorch._tensor import Tensor

from ._function_tangents import apply_with_tangents
from .grad_mode import no_grad

__all__ = ["BackwardCFunction", "Function", "FunctionCtx", "FunctionMeta", "once_differentiable"]


class FunctionCtx:
    """What `forward` can tell autograd, through its `ctx`."""

    def save_for_backward(self, *tensors: Tensor | None) -> None:
        """Keeps tensors for `ctx.saved_tensors`, which checks that nothing overwrote them."""
        self.to_save = tensors

    def save_for_forward(self, *tensors: Tensor | None) -> None:
        """Keeps tensors for `ctx.saved_tensors` in `jvp`."""
        if hasattr(self, "saved_for_forward"):  # otherwise nothing would let go of an output
            self.saved_for_forward = tensors

    def mark_dirty(self, *args: Tensor) -> None:
        """Names the inputs that `forward` wrote in place. It must return them too."""
        self.dirty_tensors = args

    def mark_non_differentiable(self, *args: Tensor) -> None:
        """Names the outputs that have no gradient."""
        self.non_differentiable = args

    def set_materialize_grads(self, value: bool) -> None:
        """With False, `backward` gets None and not zeros for the outputs that were not used."""
        self.materialize_grads = value


class BackwardCFunction(_C._FunctionBase, FunctionCtx):
    """The base of each Function's class of nodes."""

    _forward_cls: Any

    def apply(self, *grads: Any) -> Any:
        """Calls the function's `backward` with this node as its context."""
        owner = self._forward_cls
        if owner.vjp is Function.vjp:
            return owner.backward(self, *grads)
        if owner.backward is not Function.backward:
            raise RuntimeError(f"{owner.__name__} defines both 'backward' and 'vjp'; keep one")
        return owner.vjp(self, *grads)


class FunctionMeta(type):
    """Gives each Function `Name` its class of nodes, `NameBackward`."""

    _backward_cls: type

    def __init__(cls, name: str, *args: Any, **kwargs: Any) -> None:
        super().__init__(name, *args, **kwargs)
        members = {"_forward_cls": cls, "__module__": cls.__module__}
        cls._backward_cls = type(f"{name}Backward", (BackwardCFunction,), members)


def _as_positional(forward: Any, takes_ctx: bool, args: Any, kwargs: dict[str, Any]) -> Any:
    """The arguments in the order of `forward`'s parameters. `setup_context` sees defaults too."""
    import inspect  # slow to import

    bound = inspect.signature(forward).bind(*[None] * takes_ctx, *args, **kwargs)
    if not takes_ctx:
        bound.apply_defaults()
    unplaced = [name for name in bound.kwargs if name in kwargs]
    if unplaced:
        raise TypeError(f"apply() passes arguments by position, and cannot place {unplaced}")
    return bound.args[takes_ctx:]


def _set_up_after(first: Any, setup: Any, ctx: Any, inputs: Any, output: Any) -> None:
    first(ctx)
    setup(ctx, inputs, output)


class Function(metaclass=FunctionMeta):
    """Subclass it with static `forward(ctx, ...)` and `backward(ctx, ...)`, and call `apply`."""

    generate_vmap_rule = False

    @staticmethod
    def forward(*args: Any, **kwargs: Any) -> Any:
        """Computes the outputs. It takes `ctx` first, unless `setup_context` is defined."""
        raise NotImplementedError(
            "You must implement the forward function for custom autograd.Function."
        )

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Any, ...], output: Any) -> Any:
        """If defined, it fills `ctx` after a `forward` that takes none."""
        raise NotImplementedError("setup_context is not implemented.")

    @staticmethod
    def backward(ctx: Any, *grad_outputs: Any) -> Any:
        """Takes a gradient per output, and returns a gradient or None per input."""
        raise NotImplementedError(
            f"You must implement either the backward or vjp method of {ctx._forward_cls.__name__}"
        )

    vjp = backward

    @staticmethod
    def jvp(ctx: Any, *grad_inputs: Any) -> Any:
        """For forward mode: takes a tangent per input, and returns one per output."""
        raise NotImplementedError(
            f"You must implement the jvp function of {ctx._forward_cls.__name__} to use it with "
            "forward mode AD."
        )

    @classmethod
    def apply(cls, *args: Any, **kwargs: Any) -> Any:
        """Runs `forward`, and records the call as one node of the graph."""
        forward = cls.forward
        setup = None if cls.setup_context is Function.setup_context else cls.setup_context
        if kwargs or (setup and getattr(forward, "__defaults__", None)):
            args = _as_positional(forward, not setup, args, kwargs)
        if setup and hasattr(forward, "_before_setup"):  # see amp.custom_fwd
            setup = functools.partial(_set_up_after, forward._before_setup, setup)
        if _C._tangent_levels():
            return apply_with_tangents(cls, forward, setup, args)
        return _C._apply_function(cls._backward_cls, forward, setup, args)


class _Undifferentiable(Function):
    """Passes gradients on, and raises if they are differentiated."""

    @staticmethod
    def forward(ctx: Any, count: int, *values: Any) -> Any:
        return values[:count]

    @staticmethod
    def backward(ctx: Any, *grads: Any) -> Any:
        raise RuntimeError(
            "trying to differentiate twice a function that was marked with @once_differentiable"
        )


def once_differentiable(fn: Callable[..., Any]) -> Callable[..., Any]:
    """Decorates a `backward` that autograd cannot follow, so that a second derivative raises."""

    @functools.wraps(fn)
    def backward(ctx: Any, *grads: Any) -> Any:
        with no_grad():
            answer = fn(ctx, *grads)
        if not is_grad_enabled():
            return answer
        results = answer if isinstance(answer, tuple) else (answer,)
        guarded = _Undifferentiable.apply(len(results), *results, *grads)
        return guarded if isinstance(answer, tuple) else guarded[0]

    return backward
