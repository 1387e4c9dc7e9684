"""What a communication hook of DistributedDataParallel is given."""

from collections.abc import Sequence

from mytorch import Tensor

Slot = tuple[Sequence[int], Sequence[int], int]  # a gradient's shape, strides and offset


def views_of(flat: Tensor, slots: Sequence[Slot]) -> list[Tensor]:
    start = flat.storage_offset()
    return [flat.as_strided(shape, strides, start + offset) for shape, strides, offset in slots]


class GradBucket:
    """The gradients of several parameters, end to end in one vector."""

    def __init__(
        self, index: int, count: int, buffer: Tensor, slots: list[Slot], parameters: list[Tensor]
    ) -> None:
        self._index, self._count, self._buffer = index, count, buffer
        self._slots, self._parameters = slots, parameters

    def index(self) -> int:
        """Buckets are reduced in this order. The first step's may differ from the later ones."""
        return self._index

    def is_last(self) -> bool:
        """Whether this is the last bucket of the step."""
        return self._index == self._count - 1

    def buffer(self) -> Tensor:
        """The vector."""
        return self._buffer

    def set_buffer(self, buffer: Tensor) -> None:
        """Replaces the vector, for a hook that passes the bucket on to another."""
        self._buffer = buffer

    def parameters(self) -> list[Tensor]:
        """The parameters, in the order of their gradients."""
        return list(self._parameters)

    def gradients(self) -> list[Tensor]:
        """A view of the vector for each parameter."""
        return views_of(self._buffer, self._slots)
