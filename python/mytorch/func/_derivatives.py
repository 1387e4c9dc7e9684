"""Gradients and Jacobian products.

Reverse mode runs the ordinary engine on fresh leaves. A result keeps a history only if something
outside the transform, such as an enclosing one, could ask for its gradient.
"""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import mytorch
from mytorch import _C
from mytorch._tensor import Tensor
from mytorch.autograd import forward_ad
from mytorch.utils._pytree import TreeSpec, tree_flatten, tree_map_only, tree_unflatten

Function = Callable[..., Any]
Argnums = int | tuple[int, ...]


def tensors_of(tree: Any, what: str) -> tuple[list[Tensor], TreeSpec]:
    leaves, spec = tree_flatten(tree)
    for leaf in leaves:
        if not isinstance(leaf, Tensor):
            raise RuntimeError(f"Expected {what} to contain only tensors, but got {type(leaf)}")
    if not leaves:
        raise RuntimeError(f"Expected {what} to contain at least one tensor, but got {tree!r}")
    return leaves, spec


def split_aux(result: Any, has_aux: bool) -> tuple[Any, Any]:
    if not has_aux:
        return result, None
    if not (isinstance(result, tuple) and len(result) == 2):
        raise RuntimeError(
            f"With has_aux=True the function must return (output, aux), but got {type(result)}"
        )
    return result


def focused(
    func: Function, argnums: Argnums, args: Sequence[Any], kwargs: dict[str, Any]
) -> tuple[Function, Any]:
    """`func` as a function of the chosen argument, or tuple of arguments, and their value."""
    numbers = (argnums,) if isinstance(argnums, int) else argnums
    if not isinstance(numbers, tuple) or not numbers or not all(type(n) is int for n in numbers):
        raise RuntimeError(f"argnums must be an int or a non-empty tuple of ints, not {argnums!r}")
    if not all(-len(args) <= n < len(args) for n in numbers):
        raise RuntimeError(f"Got argnums={argnums}, but only {len(args)} positional inputs")
    if len({n % len(args) for n in numbers}) < len(numbers):
        raise RuntimeError(f"argnums elements must be unique, got {argnums}")

    def call(chosen: Any) -> Any:
        values = list(args)
        for number, value in zip(numbers, (chosen,) if isinstance(argnums, int) else chosen):
            values[number] = value
        return func(*values, **kwargs)

    return call, args[argnums] if isinstance(argnums, int) else tuple(args[n] for n in numbers)


class _Tape:
    """One recorded call."""

    def __init__(self, func: Function, primals: Any, has_aux: bool) -> None:
        given, self.spec = tensors_of(primals, "the differentiated inputs")
        self.outer_mode = mytorch.is_grad_enabled()
        self.leaves = [
            x if x.requires_grad and self.outer_mode else _C._without_history(x).requires_grad_()
            for x in given
        ]
        self.own = {id(leaf) for leaf, x in zip(self.leaves, given) if leaf is not x}
        with mytorch.enable_grad():
            # Copies tell apart a tensor that is passed twice, and may be written in place.
            self.inputs = [leaf.clone() for leaf in self.leaves]
            self.edges = [mytorch.autograd.graph.get_gradient_edge(x) for x in self.inputs]
            result = func(tree_unflatten(self.inputs, self.spec))
        self.output, self.aux = split_aux(result, has_aux)

    def is_watched(self, tensors: Sequence[Tensor]) -> bool:
        """Whether the tensors depend on a leaf from outside."""
        if not self.outer_mode:
            return False
        waiting = [
            mytorch.autograd.graph.get_gradient_edge(t).node for t in tensors if t.requires_grad
        ]
        seen = set(waiting)
        while waiting:
            node = waiting.pop()
            if hasattr(node, "variable") and id(node.variable) not in self.own:
                return True
            fresh = {child for child, _ in node.next_functions if child is not None} - seen
            seen |= fresh
            waiting += fresh
        return False

    def released(self, tree: Any) -> Any:
        def release(tensor: Tensor) -> Tensor:
            ours = tensor.requires_grad and not self.is_watched([tensor])
            return _C._without_history(tensor) if ours else tensor

        return tree_map_only(Tensor, release, tree)

    def pull_back(
        self, outputs: list[Tensor], weights: list[Tensor], keep: bool, record: bool
    ) -> Any:
        pairs = [(y, w) for y, w in zip(outputs, weights) if y.requires_grad]
        found: Sequence[Tensor | None] = [None] * len(self.leaves)
        if pairs:
            ys, ws = zip(*pairs)
            found = mytorch.autograd.grad(
                ys, self.edges, ws, keep or record, record, allow_unused=True
            )
        grads = [mytorch.zeros_like(x) if g is None else g for g, x in zip(found, self.leaves)]
        return tree_unflatten(grads, self.spec)


def grad_and_value(func: Function, argnums: Argnums = 0, has_aux: bool = False) -> Function:
    """A function that returns the gradient of the scalar `func`, and what `func` returns."""

    @functools.wraps(func)
    def both(*args: Any, **kwargs: Any) -> Any:
        tape = _Tape(*focused(func, argnums, args, kwargs), has_aux)
        value = tape.output
        if not isinstance(value, Tensor) or value.ndim:
            raise RuntimeError(
                "grad: Expected f(*args) to return a scalar Tensor, got "
                f"{getattr(value, 'shape', type(value))}. vjp and jacrev take other results."
            )
        watched = tape.is_watched([value])
        results = tape.released((value, tape.aux) if has_aux else value)
        return tape.pull_back([value], [mytorch.ones_like(value)], has_aux, watched), results

    return both


def grad(func: Function, argnums: Argnums = 0, has_aux: bool = False) -> Function:
    """A function that returns the gradient of the scalar `func`, and any `aux` beside it."""
    both = grad_and_value(func, argnums, has_aux)

    @functools.wraps(func)
    def gradient(*args: Any, **kwargs: Any) -> Any:
        grads, results = both(*args, **kwargs)
        return (grads, results[1]) if has_aux else grads

    return gradient


def vjp(func: Function, *primals: Any, has_aux: bool = False) -> Any:
    """`func(*primals)`, and a function from weights like it to the gradients of `primals`."""
    tape = _Tape(lambda values: func(*values), primals, has_aux)
    outputs, spec = tensors_of(tape.output, "the output of f in vjp")
    for output in outputs:
        if not (output.is_floating_point() or output.is_complex()):
            raise RuntimeError(f"vjp: All outputs must be floating or complex, got {output.dtype}")
    watched = tape.is_watched(outputs)

    def pull_back(
        cotangents: Any, retain_graph: bool = True, create_graph: bool | None = None
    ) -> Any:
        weights, given = tree_flatten(cotangents)
        if given != spec:
            raise RuntimeError(
                "Expected pytree structure of cotangents to be the same as pytree structure of "
                f"outputs to the function, {spec}, but got {given}"
            )
        if create_graph is None:
            create_graph = mytorch.is_grad_enabled() and (
                watched or any(w.requires_grad for w in weights)
            )
        return tape.pull_back(outputs, weights, retain_graph, create_graph)

    output = tape.released(tape.output)
    return (output, pull_back, tape.released(tape.aux)) if has_aux else (output, pull_back)


def jvp(
    func: Function, primals: Any, tangents: Any, *, strict: bool = False, has_aux: bool = False
) -> Any:
    """`func(*primals)`, and its derivative in the direction of `tangents`, by forward mode."""
    if not isinstance(primals, tuple):
        raise RuntimeError(f"jvp: Expected primals to be a tuple, but got {type(primals)}")
    (points, spec), (steps, given) = (
        tensors_of(primals, "primals"),
        tensors_of(tangents, "tangents"),
    )
    if given != spec:
        raise RuntimeError(
            f"jvp: Expected primals and tangents to have the same python structure, but got {spec} "
            f"and {given}"
        )
    with forward_ad.dual_level():
        duals = [forward_ad.make_dual(x, step) for x, step in zip(points, steps)]
        output, aux = split_aux(func(*tree_unflatten(duals, spec)), has_aux)
        values, spec = tensors_of(output, "the output of f in jvp")
        found = [_C._tangent(value) for value in values]
    if strict and any(tangent is None for tangent in found):
        raise RuntimeError("jvp: The output of f is independent of the inputs, and strict=True")
    slopes = [mytorch.zeros_like(y) if t is None else t for y, t in zip(values, found)]
    return (output, tree_unflatten(slopes, spec), aux)[: 2 + has_aux]
