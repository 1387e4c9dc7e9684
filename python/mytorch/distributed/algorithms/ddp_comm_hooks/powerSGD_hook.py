"""Low-rank gradients, after Vogels, Karimireddy and Jaggi's PowerSGD (2019).

A gradient M is sent as two thin matrices, by one step of power iteration from the last step's Q:
P = orthonormal(mean of M Q), Q = mean of M^T P. What P Q^T misses is added to the next gradient.
"""

from __future__ import annotations

import logging
import math
from typing import Any

import mytorch
from mytorch import Tensor
from mytorch import distributed as dist
from mytorch.distributed._grad_bucket import GradBucket
from mytorch.futures import Future

from .debugging_hooks import noop_hook
from .default_hooks import allreduce_hook

__all__ = ["PowerSGDState", "batched_powerSGD_hook", "powerSGD_hook"]


class PowerSGDState:
    """The options, and what each bucket keeps between steps. A pickle drops the group.

    The first `start_powerSGD_iter` steps are exact. Matrices are always multiplied one by one,
    whatever `batch_tensors_with_same_shape` says, since the result is the same.
    """

    def __init__(
        self,
        process_group: Any,
        matrix_approximation_rank: int = 1,
        start_powerSGD_iter: int = 1000,
        min_compression_rate: float = 2,
        use_error_feedback: bool = True,
        warm_start: bool = True,
        orthogonalization_epsilon: float = 0,
        random_seed: int = 0,
        compression_stats_logging_frequency: int = 10_000,
        batch_tensors_with_same_shape: bool = False,
    ) -> None:
        if matrix_approximation_rank < 1:
            raise ValueError(
                f"matrix_approximation_rank must be 1 or more, not {matrix_approximation_rank}"
            )
        if (use_error_feedback or warm_start) and start_powerSGD_iter <= 1:
            raise ValueError(
                "Expect `start_powerSGD_iter` > 1 if `use_error_feedback` or `warm_start` is "
                f"enabled, since buckets change after the first step, but got {start_powerSGD_iter}"
            )
        self.process_group = process_group
        self.matrix_approximation_rank = matrix_approximation_rank
        self.start_powerSGD_iter = start_powerSGD_iter
        self.min_compression_rate = min_compression_rate
        self.use_error_feedback, self.warm_start = use_error_feedback, warm_start
        self.orthogonalization_epsilon = orthogonalization_epsilon
        self.compression_stats_logging_frequency = max(1, compression_stats_logging_frequency)
        self.batch_tensors_with_same_shape = batch_tensors_with_same_shape
        self.rng = mytorch.Generator().manual_seed(random_seed)  # the same on every rank
        self.error_dict: dict[int, Tensor] = {}
        self.q_memory_dict: dict[int, list[Tensor]] = {}
        self.iter = self.total_numel_before_compression = self.total_numel_after_compression = 0

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"process_group": None}

    def maybe_increase_iter(self, bucket: GradBucket) -> None:
        """Counts a step at its last bucket."""
        self.iter += bucket.is_last()

    def compression_stats(self) -> tuple[float, int, int]:
        """The ratio of the numbers in the gradients to those sent, and the two counts."""
        before, after = self.total_numel_before_compression, self.total_numel_after_compression
        return before / after if after else 0, before, after


def _orthonormal(matrix: Tensor, epsilon: float) -> Tensor:
    if matrix.shape[1] > 2 and not epsilon:
        return mytorch.linalg.qr(matrix).Q
    columns: list[Tensor] = []
    for column in matrix.unbind(1):
        for earlier in columns:
            column = column - earlier * earlier.dot(column)
        length = column.norm() + epsilon
        columns.append(column / length.masked_fill(length == 0, 1))
    return mytorch.stack(columns, 1)


def _means(group: Any, tensors: list[Tensor], dtype: mytorch.dtype) -> list[Tensor]:
    """One collective for all. It is awaited, so that every rank's next one is the same."""
    if not tensors:
        return []
    flat = mytorch.cat([tensor.reshape(-1) for tensor in tensors])
    flat = flat.div_(dist.get_world_size(group)).to(dtype)
    dist.all_reduce(flat, group=group)
    pieces = flat.split([tensor.numel() for tensor in tensors])
    return [piece.view_as(tensor).to(tensor.dtype) for piece, tensor in zip(pieces, tensors)]


def _approximate_means(
    state: PowerSGDState, bucket: GradBucket, matrices: list[Tensor], exact: list[Tensor]
) -> None:
    """Overwrites each of the two lists' tensors with its mean over the ranks."""
    group, dtype = state.process_group, bucket.buffer().dtype
    epsilon = state.orthogonalization_epsilon
    rights = state.q_memory_dict.get(bucket.index()) or [
        mytorch.randn(
            matrix.shape[1],
            min(state.matrix_approximation_rank, *matrix.shape),
            generator=state.rng,
            device="cpu",
        ).to(matrix)
        for matrix in matrices
    ]
    sketches = [matrix @ _orthonormal(q, epsilon) for matrix, q in zip(matrices, rights)]
    means = _means(group, sketches + exact, dtype)
    for tensor, mean in zip(exact, means[len(matrices) :]):
        tensor.copy_(mean)
    lefts = [_orthonormal(mean, epsilon) for mean in means[: len(matrices)]]
    found = _means(group, [matrix.T @ p for matrix, p in zip(matrices, lefts)], dtype)
    for matrix, p, q in zip(matrices, lefts, found):
        mytorch.mm(p, q.T, out=matrix)
    if state.warm_start:  # a zero or overflowed gradient would leave nothing to start from
        state.q_memory_dict[bucket.index()] = [
            q.where(q.isfinite().all() & q.any(0).all(), old) for q, old in zip(found, rights)
        ]
    state.total_numel_after_compression += sum(t.numel() for t in (*lefts, *found, *exact))


def _reduce(state: PowerSGDState, bucket: GradBucket, length: int, split: Any) -> Future:
    """`split` views a vector of `length` as the matrices, and the tensors to send whole."""
    if state.iter < state.start_powerSGD_iter:
        state.maybe_increase_iter(bucket)
        return allreduce_hook(state.process_group, bucket)
    buffer, index = bucket.buffer(), bucket.index()
    if buffer.is_complex():
        raise TypeError(f"PowerSGD needs real gradients, but got {buffer.dtype}")
    values = buffer.new_zeros(length, dtype=mytorch.promote_types(buffer.dtype, mytorch.float32))
    values[: len(buffer)] = buffer
    if index in state.error_dict:
        values += state.error_dict[index]
    wanted = values.clone() if state.use_error_feedback else None
    with mytorch.autocast(buffer.device.type, enabled=False):
        _approximate_means(state, bucket, *split(values))
    if wanted is not None:  # GradScaler skips a step that overflows, and the next must be clean
        state.error_dict[index] = wanted.sub_(values).nan_to_num_(0, 0, 0)
    state.total_numel_before_compression += len(buffer)
    state.maybe_increase_iter(bucket)
    if bucket.is_last() and state.iter % state.compression_stats_logging_frequency == 0:
        logging.getLogger(__name__).info("compressed %.1f times", state.compression_stats()[0])
    buffer.copy_(values[: len(buffer)])
    return noop_hook(None, bucket)


def powerSGD_hook(state: PowerSGDState, bucket: GradBucket) -> Future:
    """Compresses each gradient that would shrink by more than `min_compression_rate`."""

    def split(values: Tensor) -> tuple[list[Tensor], list[Tensor]]:
        matrices, exact = [], []
        parameters = bucket.parameters()
        for parameter, piece in zip(parameters, values.split([p.numel() for p in parameters])):
            rows = max(len(parameter), 1) if parameter.dim() else 1
            columns = len(piece) // rows
            sent = (rows + columns) * min(rows, columns, state.matrix_approximation_rank)
            if sent * state.min_compression_rate < len(piece):
                matrices.append(piece.view(rows, columns))
            else:
                exact.append(piece)
        return matrices, exact

    return _reduce(state, bucket, len(bucket.buffer()), split)


def batched_powerSGD_hook(state: PowerSGDState, bucket: GradBucket) -> Future:
    """Compresses the whole bucket as one square matrix, which is faster and less accurate."""
    side = math.isqrt(max(len(bucket.buffer()), 1) - 1) + 1
    return _reduce(state, bucket, side * side, lambda values: ([values.view(side, side)], []))
