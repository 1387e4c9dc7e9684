"""Batches of sequences that differ in length."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import mytorch
from mytorch import Tensor
from mytorch.nn.functional._overriding import overridable

__all__ = [
    "PackedSequence",
    "invert_permutation",
    "pack_padded_sequence",
    "pack_sequence",
    "pad_packed_sequence",
    "pad_sequence",
    "unpack_sequence",
    "unpad_sequence",
]


class PackedSequence_(NamedTuple):
    """The fields of a `PackedSequence`."""

    data: Tensor
    batch_sizes: Tensor
    sorted_indices: Tensor | None
    unsorted_indices: Tensor | None


def _conversion(dtype: mytorch.dtype) -> Any:
    def convert(self: "PackedSequence") -> Any:
        return self.to(dtype=dtype)

    convert.__doc__ = f"The same sequences with their data as {dtype}."
    return convert


class PackedSequence(PackedSequence_):
    """Sequences without their padding, step after step and the longest first.

    `batch_sizes`, which stays on the CPU, counts the sequences that reach each step.
    `sorted_indices` says where each was in the batch, and `unsorted_indices` is its inverse.
    """

    def __new__(
        cls,
        data: Any,
        batch_sizes: Tensor | None = None,
        sorted_indices: Tensor | None = None,
        unsorted_indices: Tensor | None = None,
    ) -> "PackedSequence":
        if batch_sizes is None:
            if not isinstance(data, list | tuple) or len(data) != 2:
                raise AssertionError(
                    "without batch_sizes, data must be a list or tuple of length 2"
                )
            data, batch_sizes = data
        if isinstance(batch_sizes, Tensor) and not batch_sizes.is_cpu:
            raise ValueError(f"batch_sizes should always be on CPU, not on {batch_sizes.device}")
        if unsorted_indices is None:
            unsorted_indices = invert_permutation(sorted_indices)
        return tuple.__new__(cls, (data, batch_sizes, sorted_indices, unsorted_indices))

    def _with(self, data: Tensor, move: Any) -> "PackedSequence":
        orders = (order if order is None else move(order) for order in self[2:])
        return type(self)(data, self.batch_sizes, *orders)

    def to(self, *args: Any, **kwargs: Any) -> "PackedSequence":
        """As `Tensor.to` for the data. The indices follow it to its device."""
        data = self.data.to(*args, **kwargs)
        if data is self.data:
            return self
        manner = {name: kwargs[name] for name in ("non_blocking", "copy") if name in kwargs}
        return self._with(data, lambda order: order.to(data.device, **manner))

    def cuda(self, device: Any = None, *args: Any, **kwargs: Any) -> "PackedSequence":
        """The same sequences with their data on a GPU. `batch_sizes` stays on the CPU."""
        return self.to("cuda" if device is None else device, *args, **kwargs)

    def cpu(self, *args: Any, **kwargs: Any) -> "PackedSequence":
        """The same sequences with their data in the host's memory."""
        return self.to("cpu", *args, **kwargs)

    def pin_memory(self) -> "PackedSequence":
        """The same sequences in page-locked memory, for fast copies to a GPU."""
        return self._with(self.data.pin_memory(), Tensor.pin_memory)

    def is_pinned(self) -> bool:
        """Whether the data is page-locked."""
        return self.data.is_pinned()

    @property
    def is_cuda(self) -> bool:
        """Whether the data is on a GPU."""
        return self.data.is_cuda

    double, float, half = map(_conversion, (mytorch.float64, mytorch.float32, mytorch.float16))
    long, int, short = map(_conversion, (mytorch.int64, mytorch.int32, mytorch.int16))
    char, byte = map(_conversion, (mytorch.int8, mytorch.uint8))


def invert_permutation(permutation: Tensor | None) -> Tensor | None:
    """The indices that undo this order, or None for None."""
    return None if permutation is None else permutation.argsort()


def _staircase(counts: Tensor) -> Tensor:
    """A mask whose row i starts with `counts[i]` True values. The first count is the largest."""
    return mytorch.arange(int(counts[0]), device="cpu") < counts.unsqueeze(1)


def _packed_rows(present: Tensor, order: Tensor | None, device: mytorch.device) -> Tensor:
    """Where each packed row lies among the rows of a padded batch, step after step."""
    steps, ranks = present.nonzero().to(device).unbind(1)
    return steps * present.size(1) + (ranks if order is None else order[ranks])


def _check_lengths(lengths: Tensor, steps: int, batch: int) -> None:
    if lengths.ndim != 1 or not lengths.is_cpu:
        raise RuntimeError(
            "'lengths' argument should be a 1D CPU int64 tensor, but got a "
            f"{lengths.ndim}D tensor on {lengths.device}"
        )
    if len(lengths) != batch:
        raise RuntimeError(
            f"Expected `len(lengths)` to be equal to batch_size, but got {len(lengths)} and {batch}"
        )
    if (shortest := int(lengths.min())) <= 0:
        raise RuntimeError(f"Length of all samples has to be greater than 0, but one is {shortest}")
    if (longest := int(lengths.max())) > steps:
        raise RuntimeError(f"a sequence of length {longest} does not fit the input's {steps} steps")


@overridable
def pack_padded_sequence(
    input: Tensor,
    lengths: Tensor | Sequence[int],
    batch_first: bool = False,
    enforce_sorted: bool = True,
) -> PackedSequence:
    """Drops the padding of a `(longest, batch, ...)` tensor, or of one with the batch first."""
    padded = input.transpose(0, 1) if batch_first else input
    if not padded.numel():
        raise RuntimeError(f"Cannot pack empty tensors, and the shape is {list(input.shape)}")
    counts = lengths if isinstance(lengths, Tensor) else mytorch.tensor(lengths, device="cpu")
    counts, order = counts.long(), None
    _check_lengths(counts, padded.size(0), padded.size(1))
    if not enforce_sorted:
        counts, order = counts.sort(descending=True)
        order = order.to(input.device)
    elif (counts.diff() > 0).any():
        raise RuntimeError(
            "`lengths` array must be sorted in decreasing order when `enforce_sorted` is True, "
            f"but is {counts.tolist()}"
        )
    present = _staircase(counts).t()
    data = padded.flatten(0, 1).index_select(0, _packed_rows(present, order, input.device))
    return PackedSequence(data, present.sum(1), order)


@overridable
def pad_packed_sequence(
    sequence: PackedSequence,
    batch_first: bool = False,
    padding_value: float = 0.0,
    total_length: int | None = None,
) -> tuple[Tensor, Tensor]:
    """The padded batch in its original order, and the lengths."""
    data, batch_sizes, order, undo = sequence
    present = _staircase(batch_sizes)
    longest, batch = present.shape
    steps = longest if total_length is None else total_length
    if steps < longest:
        raise ValueError(
            "Expected total_length to be at least the length of the longest sequence, "
            f"{longest}, but got {total_length}"
        )
    rows = data.new_full((steps * batch, *data.shape[1:]), padding_value)
    rows = rows.index_copy_(0, _packed_rows(present, order, data.device), data)
    padded, lengths = rows.unflatten(0, (steps, batch)), present.sum(0)
    if batch_first:
        padded = padded.transpose(0, 1)
    if undo is None:
        return padded, lengths
    return padded.contiguous(), lengths[undo.cpu()]  # PyTorch's strides


def pack_sequence(sequences: Sequence[Tensor], enforce_sorted: bool = True) -> PackedSequence:
    """Packs a list of sequences. The longest come first, unless `enforce_sorted` is off."""
    lengths = [len(item) for item in sequences]
    return pack_padded_sequence(pad_sequence(sequences), lengths, False, enforce_sorted)


def unpack_sequence(packed_sequences: PackedSequence) -> list[Tensor]:
    """The list of sequences, in their original order."""
    return unpad_sequence(*pad_packed_sequence(packed_sequences))


def pad_sequence(
    sequences: Tensor | Iterable[Tensor],
    batch_first: bool = False,
    padding_value: float = 0.0,
    padding_side: str = "right",
) -> Tensor:
    """Stacks sequences of shape (length, ...) into (longest, batch, ...), or batch first."""
    if padding_side not in ("left", "right"):
        raise RuntimeError(f"Expected padding_side to be one of left or right, got {padding_side}")
    if not isinstance(sequences, Iterable):
        raise RuntimeError(
            f"pad_sequence: Expected iterable for input sequences, not {sequences!r}"
        )
    items = list(sequences)
    if not items:
        raise RuntimeError("pad_sequence: received an empty list of sequences")
    longest, first = max(map(len, items)), items[0]

    def padded(item: Tensor) -> Tensor:
        filler = first.new_full((longest - len(item), *first.shape[1:]), padding_value)
        pieces = [item.to(first), filler]
        return mytorch.cat(pieces if padding_side == "right" else pieces[::-1])

    return mytorch.stack([padded(item) for item in items], 0 if batch_first else 1)


def unpad_sequence(
    padded_sequences: Tensor, lengths: Tensor, batch_first: bool = False
) -> list[Tensor]:
    """The sequences that `pad_sequence` padded on the right."""
    rows = padded_sequences.unbind(0 if batch_first else 1)
    return [row[: int(length)].clone() for row, length in zip(rows, lengths, strict=True)]
