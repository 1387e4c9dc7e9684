"""Forward-mode differentiation of a custom Function, by its `jvp`."""

from collections.abc import Callable
from typing import Any

import mytorch
from mytorch import _C
from mytorch._tensor import Tensor


class _JvpContext:
    """The node, but for `saved_tensors`, which are those of `save_for_forward`."""

    def __init__(self, ctx: Any, saved: tuple[Tensor | None, ...]) -> None:
        vars(self).update(_ctx=ctx, saved_tensors=saved)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._ctx, name)

    def __setattr__(self, name: str, value: Any) -> None:
        setattr(self._ctx, name, value)


def _as_tuple(value: Any) -> tuple[Any, ...]:
    return value if isinstance(value, tuple) else (value,)


def _is_inexact(value: Any) -> bool:
    return isinstance(value, Tensor) and (value.is_floating_point() or value.is_complex())


def apply_with_tangents(function: Any, forward: Any, setup: Any, args: tuple[Any, ...]) -> Any:
    """As `_C._apply_function`, with each active level's tangents, the outermost first."""
    seen: dict[str, Any] = {}

    def noting(inner: Callable[..., Any]) -> Callable[..., Any]:
        def call(ctx: Any, *rest: Any) -> Any:
            ctx.saved_for_forward = ()
            result = inner(ctx, *rest)
            outputs = _as_tuple(rest[1] if setup else result)
            marked = ctx.non_differentiable or ()
            seen["constant"] = [any(output is t for t in marked) for output in outputs]
            seen["ctx"] = _JvpContext(ctx, vars(ctx).pop("saved_for_forward"))
            return result

        return call

    def apply() -> Any:
        if not _C._tangent_levels():
            first, second = (forward, noting(setup)) if setup else (noting(forward), None)
            return _C._apply_function(function._backward_cls, first, second, args)
        tangents = [_C._tangent(arg) if isinstance(arg, Tensor) else None for arg in args]
        output = _C._call_below_tangents(apply)
        if all(tangent is None for tangent in tangents):
            return output
        ctx = seen["ctx"]
        for i, arg in enumerate(args):
            if tangents[i] is None and isinstance(arg, Tensor) and ctx.materialize_grads:
                tangents[i] = mytorch.zeros_like(arg)
        answers = _as_tuple(_C._call_below_tangents(lambda: function.jvp(ctx, *tangents)))
        outputs = list(_as_tuple(output))
        if len(answers) != len(outputs):
            raise RuntimeError(
                f"function {function.__name__}.jvp returned an invalid number of forward "
                f"gradients (expected {len(outputs)} but got {len(answers)})"
            )
        for i, (value, answer) in enumerate(zip(outputs, answers)):
            if not _is_inexact(value):
                continue
            # A view of an input must not overwrite that input's tangent.
            if _C._tangent(value) is not None and not any(value is arg for arg in args):
                value = outputs[i] = _C._primal(value)
            if answer is not None and not seen["constant"][i]:
                _C._set_tangent(value, answer)
        return tuple(outputs) if isinstance(output, tuple) else outputs[0]

    return apply()
