"""Jacobians, Hessians and their products with vectors, for functions of tensors.

Inputs, outputs and vectors are each a tensor or a tuple of tensors, and results are nested to
match. With `strict`, a result that does not depend on an input raises instead of being zero.
"""

from collections.abc import Callable, Sequence
from typing import Any

import mytorch
from mytorch import Tensor
from mytorch.utils._pytree import tree_map

from .grad_mode import enable_grad

__all__ = ["hessian", "hvp", "jacobian", "jvp", "vhp", "vjp"]

_Function = Callable[..., Any]
_Tensors = tuple[Tensor, ...]


def _tensors(value: Any, role: str) -> _Tensors:
    items = value if isinstance(value, tuple) else (value,)
    for i, item in enumerate(items):
        if not isinstance(item, Tensor):
            raise TypeError(
                f"The {role} must be either a Tensor or a tuple of Tensors, but item {i} has "
                f"type {type(item).__name__}"
            )
    return items


def _nest(items: Sequence[Any], like: Any) -> Any:
    return tuple(items) if isinstance(like, tuple) else items[0]


def _fresh(value: Any, role: str, create_graph: bool) -> _Tensors:
    """New tensors to differentiate by, still tied to the given ones if `create_graph`."""
    return tuple(
        x.view_as(x) if create_graph and x.requires_grad else x.detach().requires_grad_()
        for x in _tensors(value, role)
    )


def _finish(items: Sequence[Tensor], like: Any, create_graph: bool) -> Any:
    return _nest([t if create_graph else t.detach() for t in items], like)


def _vectors(v: Any, partners: _Tensors) -> _Tensors:
    if v is None:
        if len(partners) != 1 or partners[0].numel() != 1:
            raise RuntimeError("The vector v can only be None if it would have a single element.")
        return (mytorch.ones_like(partners[0]),)
    vectors = _tensors(v, "vector v")
    shapes, expected = [list(t.shape) for t in vectors], [list(t.shape) for t in partners]
    if shapes != expected:
        raise RuntimeError(f"v has invalid size: should be {expected} but got {shapes}.")
    return vectors


def _pull_back(
    outputs: _Tensors,
    inputs: _Tensors,
    weights: _Tensors,
    create_graph: bool,
    strict: bool,
    batch: tuple[int, ...] = (),
) -> _Tensors:
    """The gradient of the weighted outputs for each input."""
    live = [(y, w) for y, w in zip(outputs, weights) if y.requires_grad]
    if strict and len(live) < len(outputs):
        raise RuntimeError(
            "An output of the function or of its derivative does not require gradients: it is "
            "independent of the inputs. This is not allowed in strict mode."
        )
    grads: Sequence[Tensor | None] = [None] * len(inputs)
    if live:
        ys, ws = zip(*live)
        grads = mytorch.autograd.grad(
            ys, inputs, ws, True, create_graph, allow_unused=True, is_grads_batched=bool(batch)
        )
    for i, grad in enumerate(grads):
        if strict and (grad is None or (create_graph and not grad.requires_grad)):
            raise RuntimeError(
                f"The function or its derivative is independent of input {i}. This is not "
                "allowed in strict mode."
            )
    return tuple(
        mytorch.zeros((*batch, *x.shape), dtype=x.dtype, device=x.device) if grad is None else grad
        for x, grad in zip(inputs, grads)
    )


def _push_forward(
    outputs: _Tensors, inputs: _Tensors, vectors: _Tensors, create_graph: bool, strict: bool
) -> _Tensors:
    # The backward pass is linear in its weights, so its own derivative is the Jacobian.
    weights = tuple(mytorch.zeros_like(y, requires_grad=y.requires_grad) for y in outputs)
    grads = _pull_back(outputs, inputs, weights, True, strict)
    live = tuple(w for w in weights if w.requires_grad)
    found = iter(_pull_back(grads, live, vectors, create_graph, strict))
    return tuple(next(found) if w.requires_grad else w for w in weights)


def _scalar(output: Any, name: str) -> Tensor:
    if not isinstance(output, Tensor) or output.numel() != 1:
        raise RuntimeError(
            f"The function given to {name} should return a single Tensor with a single element, "
            f"but returned {getattr(output, 'shape', type(output).__name__)}"
        )
    return output


def _gradient(output: Tensor, inputs: _Tensors, strict: bool) -> _Tensors:
    return _pull_back((output,), inputs, (mytorch.ones_like(output),), True, strict)


@enable_grad()
def vjp(
    func: _Function, inputs: Any, v: Any = None, create_graph: bool = False, strict: bool = False
) -> tuple[Any, Any]:
    """`func(*inputs)`, and the product of `v` with its Jacobian."""
    xs = _fresh(inputs, "inputs given to vjp", create_graph)
    output = func(*xs)
    ys = _tensors(output, "outputs of the function given to vjp")
    grads = _pull_back(ys, xs, _vectors(v, ys), create_graph, strict)
    return _finish(ys, output, create_graph), _finish(grads, inputs, create_graph)


@enable_grad()
def jvp(
    func: _Function, inputs: Any, v: Any = None, create_graph: bool = False, strict: bool = False
) -> tuple[Any, Any]:
    """`func(*inputs)`, and the product of its Jacobian with `v`, by two backward passes."""
    xs = _fresh(inputs, "inputs given to jvp", create_graph)
    vectors = _vectors(v, xs)
    output = func(*xs)
    ys = _tensors(output, "outputs of the function given to jvp")
    tangents = _push_forward(ys, xs, vectors, create_graph, strict)
    return _finish(ys, output, create_graph), _finish(tangents, output, create_graph)


def _blocks(y: Tensor, xs: _Tensors, create_graph: bool, strict: bool, batched: bool) -> _Tensors:
    """The Jacobian of one output for each input."""
    count = y.numel()
    basis = mytorch.eye(count, dtype=y.dtype, device=y.device) if batched else None
    if count == 0:
        stacks = [mytorch.zeros(0, dtype=x.dtype, device=x.device) for x in xs]
    elif basis is not None:
        stacks = [*_pull_back((y.reshape(-1),), xs, (basis,), create_graph, strict, (count,))]
    else:
        one = mytorch.ones((), dtype=y.dtype, device=y.device)
        flat = y.reshape(-1)
        rows = [_pull_back((flat[k],), xs, (one,), create_graph, strict) for k in range(count)]
        stacks = [mytorch.stack(column) for column in zip(*rows)]
    return tuple(block.reshape((*y.shape, *x.shape)) for block, x in zip(stacks, xs))


@enable_grad()
def jacobian(
    func: _Function,
    inputs: Any,
    create_graph: bool = False,
    strict: bool = False,
    vectorize: bool = False,
    strategy: str = "reverse-mode",
) -> Any:
    """Item `[i][j]` has the derivatives of output i by input j, with their shapes joined."""
    if strategy == "forward-mode":
        if strict or not vectorize:
            raise (RuntimeError if strict else NotImplementedError)(
                f"strategy='forward-mode' needs vectorize=True and strict=False, but got "
                f"{vectorize=} and {strict=}"
            )
        xs = _fresh(inputs, "inputs given to jacobian", create_graph)
        argnums = tuple(range(len(xs))) if isinstance(inputs, tuple) else 0
        found = mytorch.func.jacfwd(func, argnums)(*xs)
        return found if create_graph else tree_map(Tensor.detach, found)
    if strategy != "reverse-mode":
        raise ValueError(f"strategy must be 'reverse-mode' or 'forward-mode', not {strategy!r}")
    if strict and vectorize:
        raise RuntimeError("`strict=True` and `vectorize=True` are not supported together.")
    xs = _fresh(inputs, "inputs given to jacobian", create_graph)
    output = func(*xs)
    ys = _tensors(output, "outputs of the function given to jacobian")
    rows = [_blocks(y, xs, create_graph, strict, vectorize) for y in ys]
    return _nest([_finish(row, inputs, create_graph) for row in rows], output)


def hessian(
    func: _Function,
    inputs: Any,
    create_graph: bool = False,
    strict: bool = False,
    vectorize: bool = False,
    outer_jacobian_strategy: str = "reverse-mode",
) -> Any:
    """Item `[i][j]` has the second derivatives of a scalar function by inputs i and j."""

    def gradient(*xs: Tensor) -> Any:
        return _nest(_gradient(_scalar(func(*xs), "hessian"), xs, strict), inputs)

    return jacobian(gradient, inputs, create_graph, strict, vectorize, outer_jacobian_strategy)


@enable_grad()
def vhp(
    func: _Function, inputs: Any, v: Any = None, create_graph: bool = False, strict: bool = False
) -> tuple[Any, Any]:
    """The value of a scalar function, and the product of `v` with its Hessian."""
    xs = _fresh(inputs, "inputs given to vhp", create_graph)
    vectors, y = _vectors(v, xs), _scalar(func(*xs), "vhp")
    product = _pull_back(_gradient(y, xs, strict), xs, vectors, create_graph, strict)
    return _finish([y], y, create_graph), _finish(product, inputs, create_graph)


@enable_grad()
def hvp(
    func: _Function, inputs: Any, v: Any = None, create_graph: bool = False, strict: bool = False
) -> tuple[Any, Any]:
    """The value of a scalar function, and the product of its Hessian with `v`. `vhp` is faster."""
    xs = _fresh(inputs, "inputs given to hvp", create_graph)
    vectors, y = _vectors(v, xs), _scalar(func(*xs), "hvp")
    product = _push_forward(_gradient(y, xs, strict), xs, vectors, create_graph, strict)
    return _finish([y], y, create_graph), _finish(product, inputs, create_graph)
