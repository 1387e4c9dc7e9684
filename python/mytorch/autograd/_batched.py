"""grad(..., is_grads_batched=True), as one backward pass per row."""

from typing import Any

import mytorch
from mytorch import Tensor


def batched_grad(
    outputs: tuple[Any, ...],
    inputs: tuple[Any, ...],
    grad_outputs: Any,
    retain_graph: bool,
    create_graph: bool,
    allow_unused: bool,
    materialize_grads: bool,
) -> tuple[Tensor | None, ...]:
    """The gradients for each row of `grad_outputs`, stacked along a new first dimension."""
    given = (grad_outputs,) if isinstance(grad_outputs, Tensor) else tuple(grad_outputs or ())
    lengths = {len(g) if isinstance(g, Tensor) and g.ndim else 0 for g in given}
    if len(lengths) != 1 or 0 in lengths:
        raise RuntimeError(
            "If `is_grads_batched=True`, all of `grad_outputs` must be tensors with the same, "
            f"non-empty first dimension, but got {[getattr(g, 'shape', g) for g in given]}"
        )
    (count,) = lengths
    rows = [
        mytorch.autograd.grad(
            outputs,
            inputs,
            [g[i] for g in given],
            retain_graph=retain_graph or i + 1 < count,
            create_graph=create_graph,
            allow_unused=allow_unused,
            materialize_grads=materialize_grads,
        )
        for i in range(count)
    ]
    return tuple(None if column[0] is None else mytorch.stack(column) for column in zip(*rows))
