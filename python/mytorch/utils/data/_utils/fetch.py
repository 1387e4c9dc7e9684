"""Makes one batch, in whichever process holds the dataset."""

from __future__ import annotations

import itertools
from collections.abc import Callable
from typing import Any

import mytorch
from mytorch import Tensor

from ..dataset import Subset, TensorDataset, _samples_at
from .collate import collate_tensor_fn, default_collate, default_collate_fn_map


class _DatasetKind:
    Map, Iterable = range(2)


def _rows_at_once(dataset: Any, keys: Any) -> list[Tensor] | None:
    """What default_collate would make of a TensorDataset's samples, with one gather per tensor."""
    while type(dataset) is Subset:
        dataset, keys = dataset.dataset, dataset._outer(keys)
    if type(dataset) is not TensorDataset or type(keys) is not list or {*map(type, keys)} != {int}:
        return None
    if default_collate_fn_map.get(Tensor) is not collate_tensor_fn:
        return None
    if any(type(tensor) is not Tensor for tensor in dataset.tensors):
        return None
    rows = mytorch.tensor(keys, device="cpu")
    return [tensor[rows].contiguous() for tensor in dataset.tensors]


class Fetcher:
    """Turns the sampler's keys into a batch. `begin` starts an epoch."""

    def __init__(
        self,
        dataset: Any,
        kind: int,
        batched: bool,
        collate_fn: Callable[[Any], Any],
        drop_last: bool,
    ) -> None:
        self.dataset, self.is_stream = dataset, kind == _DatasetKind.Iterable
        self.batched, self.collate_fn, self.drop_last = batched, collate_fn, drop_last

    def begin(self) -> None:
        if self.is_stream:
            self.dataset_iter = iter(self.dataset)

    def fetch(self, keys: Any) -> Any:
        """Raises StopIteration at the end of a stream."""
        if self.is_stream:
            return self.collate_fn(
                self._take(len(keys)) if self.batched else next(self.dataset_iter)
            )
        if not self.batched:
            return self.collate_fn(self.dataset[keys])
        if self.collate_fn is default_collate and (batch := _rows_at_once(self.dataset, keys)):
            return batch
        return self.collate_fn(_samples_at(self.dataset, keys))

    def _take(self, count: int) -> list[Any]:
        # Not islice, which calls iter() again: that rewinds a dataset that is its own iterator.
        samples = list(map(next, itertools.repeat(self.dataset_iter, count)))
        if len(samples) < count:
            self.dataset_iter = iter(())
            if self.drop_last or not samples:
                raise StopIteration
        return samples
