"""Cutting a batch into microbatches, and joining their results."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import mytorch
from mytorch import Tensor
from mytorch.utils._pytree import tree_flatten, tree_leaves, tree_unflatten

__all__ = ["TensorChunkSpec", "merge_chunks", "split_args_kwargs_into_chunks"]


class TensorChunkSpec:
    """The dimension along which a tensor is cut. In its place, None gives all the whole value."""

    def __init__(self, split_dim: int) -> None:
        self.split_dim = split_dim

    def __repr__(self) -> str:
        return f"TensorChunkSpec({self.split_dim})"

    @staticmethod
    def from_tuple(chunk_dims: Sequence[int]) -> tuple[TensorChunkSpec, ...]:
        """A spec for each positional argument."""
        return tuple(map(TensorChunkSpec, chunk_dims))

    @staticmethod
    def from_dict(chunk_dims: dict[str, int]) -> dict[str, TensorChunkSpec]:
        """A spec for each keyword argument."""
        return {name: TensorChunkSpec(dim) for name, dim in chunk_dims.items()}


class _Replicate:
    """As a spec: every microbatch gets the whole value."""


def _dims(value: Any, spec: Any) -> list[int | None]:
    """For each leaf of the value, the dimension that its spec names."""
    leaves = tree_leaves(value)
    if spec is None or spec is _Replicate or isinstance(spec, _Replicate):
        return [None] * len(leaves)
    if isinstance(spec, TensorChunkSpec):
        if not all(isinstance(leaf, Tensor) or leaf is None for leaf in leaves):
            raise ValueError(f"{spec} needs a tensor, but got {type(value).__name__}")
        return [None if leaf is None else spec.split_dim for leaf in leaves]
    if isinstance(spec, dict) and isinstance(value, dict) and spec.keys() == value.keys():
        return [dim for key in value for dim in _dims(value[key], spec[key])]
    if all(isinstance(each, (tuple, list)) for each in (spec, value)) and len(spec) == len(value):
        return [dim for pair in zip(value, spec) for dim in _dims(*pair)]
    raise ValueError(
        f"the chunk spec {spec} does not match a {type(value).__name__} of {len(leaves)} values"
    )


def _flatten(value: Any, spec: Any) -> tuple[list[Any], list[int | None], Any]:
    leaves, structure = tree_flatten(value)
    if spec is not None:
        return leaves, _dims(value, spec), structure
    return leaves, [0 if isinstance(x, Tensor) and x.dim() else None for x in leaves], structure


def _split(value: Any, spec: Any, chunks: int) -> list[Any]:
    leaves, dims, structure = _flatten(value, spec)
    columns: list[Sequence[Any]] = []
    for leaf, dim in zip(leaves, dims):
        if dim is not None and leaf.size(dim) < chunks:
            raise ValueError(
                f"cannot cut dimension {dim} of shape {list(leaf.shape)} into {chunks} microbatches"
            )
        columns.append([leaf] * chunks if dim is None else leaf.tensor_split(chunks, dim))
    return [tree_unflatten([column[i] for column in columns], structure) for i in range(chunks)]


def split_args_kwargs_into_chunks(
    args: tuple[Any, ...],
    kwargs: dict[str, Any] | None,
    chunks: int,
    args_chunk_spec: Any = None,
    kwargs_chunk_spec: Any = None,
) -> tuple[list[tuple[Any, ...]], list[dict[str, Any]]]:
    """Each microbatch's arguments. With no spec, tensors are cut along their first dimension."""
    return (
        _split(tuple(args), args_chunk_spec if args else None, chunks),
        _split(kwargs or {}, kwargs_chunk_spec if kwargs else None, chunks),
    )


def merge_chunks(chunks: list[Any], chunk_spec: Any) -> Any:
    """Joins what the microbatches gave. A value with no dimension to join along must not vary."""
    _, dims, structure = _flatten(chunks[0], chunk_spec)
    merged = []
    for dim, column in zip(dims, zip(*map(tree_leaves, chunks), strict=True)):
        first = column[0]
        same = (
            first.equal if isinstance(first, Tensor) else lambda other, first=first: other == first
        )
        if dim is None and not all(other is first or same(other) for other in column):
            raise ValueError(f"cannot merge outputs that differ and have no dimension: {column}")
        merged.append(first if dim is None else mytorch.cat(column, dim))
    return tree_unflatten(merged, structure)
