"""Whole Jacobians, with one pass for each row or column."""

import functools
from collections.abc import Iterator
from typing import Any

import mytorch
from mytorch._tensor import Tensor
from mytorch.utils._pytree import TreeSpec, tree_leaves, tree_unflatten

from ._derivatives import Argnums, Function, focused, jvp, split_aux, tensors_of, vjp


def _directions(tensors: list[Tensor], spec: TreeSpec) -> Iterator[Any]:
    """Trees that are zero but for a 1 in each place in turn."""
    for i, tensor in enumerate(tensors):
        for place in range(tensor.numel()):
            parts = [
                mytorch.zeros_like(t, memory_format=mytorch.contiguous_format) for t in tensors
            ]
            parts[i].view(-1)[place] = 1
            yield tree_unflatten(parts, spec)


def _check_real(tensors: list[Tensor], name: str) -> None:
    for tensor in tensors:
        if tensor.is_complex():
            raise RuntimeError(
                f"{name}: Expected all inputs and outputs to be real, got {tensor.dtype}"
            )


def _blocks(
    passes: list[list[Tensor]], swept: list[Tensor], others: list[Tensor]
) -> list[list[Tensor]]:
    """Block [i][j] has the shape of `swept[i]` followed by that of `others[j]`."""
    blocks, start = [], 0
    for tensor in swept:
        own = passes[start : start + tensor.numel()]
        start += tensor.numel()
        stacks = [mytorch.stack(found) for found in zip(*own)] or [t.new_zeros(0) for t in others]
        blocks.append([s.reshape((*tensor.shape, *t.shape)) for s, t in zip(stacks, others)])
    return blocks


def jacrev(
    func: Function, argnums: Argnums = 0, *, has_aux: bool = False, chunk_size: int | None = None
) -> Function:
    """A function that returns the Jacobian of `func`, by reverse mode.

    `chunk_size` bounds the rows that are computed at once, which is always one.
    """
    if chunk_size is not None and chunk_size <= 0:
        raise ValueError(f"jacrev: `chunk_size` should be greater than 0, but got {chunk_size}")

    @functools.wraps(func)
    def jacobian(*args: Any, **kwargs: Any) -> Any:
        call, point = focused(func, argnums, args, kwargs)
        output, pull_back, *aux = vjp(call, point, has_aux=has_aux)
        (xs, inner), (ys, outer) = tensors_of(point, "the inputs"), tensors_of(output, "the output")
        _check_real(xs + ys, "jacrev")
        rows = [tree_leaves(pull_back(weights)) for weights in _directions(ys, outer)]
        tree = tree_unflatten([tree_unflatten(row, inner) for row in _blocks(rows, ys, xs)], outer)
        return (tree, *aux) if has_aux else tree

    return jacobian


def jacfwd(
    func: Function, argnums: Argnums = 0, has_aux: bool = False, *, randomness: str = "error"
) -> Function:
    """A function that returns the Jacobian of `func`, by forward mode.

    `randomness` says whether the columns see the "same" random numbers or "different" ones.
    """
    if randomness not in ("error", "same", "different"):
        raise RuntimeError(f"randomness must be 'error', 'different' or 'same', not {randomness!r}")

    @functools.wraps(func)
    def jacobian(*args: Any, **kwargs: Any) -> Any:
        call, point = focused(func, argnums, args, kwargs)
        xs, inner = tensors_of(point, "the inputs")
        columns = []
        for step in _directions(xs, inner):
            with mytorch.random.fork_rng(_gpus(xs), enabled=randomness != "different"):
                columns.append(tree_leaves(jvp(call, (point,), (step,), has_aux=has_aux)[1]))
        before = _positions(xs)
        output, aux = split_aux(call(point), has_aux)
        if randomness == "error" and not all(map(mytorch.equal, before, _positions(xs))):
            raise RuntimeError("jacfwd: f drew random numbers, but randomness='error'")
        ys, outer = tensors_of(output, "the output")
        _check_real(xs + ys, "jacfwd")
        rows = [
            [
                block.movedim(tuple(range(x.ndim)), tuple(range(-x.ndim, 0)))
                for block, x in zip(row, xs)
            ]
            for row in zip(*_blocks(columns, xs, ys))
        ]
        tree = tree_unflatten([tree_unflatten(row, inner) for row in rows], outer)
        return (tree, aux) if has_aux else tree

    return jacobian


def _gpus(tensors: list[Tensor]) -> list[Any]:
    return list({tensor.device: None for tensor in tensors if tensor.is_cuda})


def _positions(tensors: list[Tensor]) -> list[Tensor]:
    return [mytorch.get_rng_state(), *map(mytorch.cuda.get_rng_state, _gpus(tensors))]


def hessian(func: Function, argnums: Argnums = 0) -> Function:
    """A function that returns the second derivatives of `func`."""
    return jacrev(jacrev(func, argnums), argnums)
