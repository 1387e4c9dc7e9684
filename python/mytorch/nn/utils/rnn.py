"""Batches of sequences that differ in length."""

from collections.abc import Iterable

import mytorch
from mytorch import Tensor

__all__ = ["pad_sequence", "unpad_sequence"]


def pad_sequence(
    sequences: Tensor | Iterable[Tensor],
    batch_first: bool = False,
    padding_value: float = 0.0,
    padding_side: str = "right",
) -> Tensor:
    """Stacks sequences of shape (length, ...) into (longest, batch, ...), or batch first."""
    if padding_side not in ("left", "right"):
        raise RuntimeError(f"Expected padding_side to be one of left or right, got {padding_side}")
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
