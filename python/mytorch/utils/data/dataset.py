"""Collections of samples, and ways to combine and split them."""

from __future__ import annotations

import bisect
import itertools
import math
import warnings
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, Generic, TypeVar

import mytorch
from mytorch import Generator, Tensor, default_generator

_T_co = TypeVar("_T_co", covariant=True)


def _samples_at(dataset: Any, indices: Sequence[Any]) -> Any:
    """Several samples, in one request if the dataset offers that."""
    at_once = getattr(dataset, "__getitems__", None)
    return at_once(indices) if at_once else [dataset[index] for index in indices]


class Dataset(Generic[_T_co]):
    """Samples that are looked up by key.

    A subclass defines `__getitem__` and usually `__len__`. It may add `__getitems__`, which
    turns a list of keys into a list of samples.
    """

    def __getitem__(self, index: Any) -> _T_co:
        raise NotImplementedError("Subclasses of Dataset should implement __getitem__.")

    def __add__(self, other: Any) -> Dataset[_T_co]:
        return ConcatDataset([self, other])


class IterableDataset(Dataset[_T_co], Iterable[_T_co]):
    """Samples that come as a stream.

    Every worker iterates over a copy of its own; `get_worker_info` lets them divide the work.
    """

    def __add__(self, other: Any) -> Dataset[_T_co]:
        return ChainDataset([self, other])


class TensorDataset(Dataset[tuple[Tensor, ...]]):
    """Sample i is row i of each tensor."""

    def __init__(self, *tensors: Tensor) -> None:
        lengths = [tensor.size(0) for tensor in tensors]
        if len(set(lengths)) > 1:
            raise AssertionError(f"Size mismatch between tensors: their lengths are {lengths}")
        self.tensors = tensors

    def __getitem__(self, index: Any) -> tuple[Tensor, ...]:
        return tuple([tensor[index] for tensor in self.tensors])

    def __len__(self) -> int:
        return len(self.tensors[0])


class StackDataset(Dataset[Any]):
    """Sample i gathers sample i of each dataset: in a tuple, or a dict if they are named."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        if args and kwargs:
            raise ValueError("StackDataset takes datasets by position or by name, but not both")
        self.datasets: tuple[Any, ...] | dict[str, Any] = args or kwargs
        lengths = [len(member) for member in self._members()]
        if not lengths:
            raise ValueError("At least one dataset should be passed")
        if len(set(lengths)) > 1:
            raise ValueError(f"Size mismatch between datasets: their lengths are {lengths}")
        self._length = lengths[0]

    def _members(self) -> Iterable[Any]:
        return self.datasets.values() if isinstance(self.datasets, dict) else self.datasets

    def _gather(self, parts: Iterable[Any]) -> Any:
        if isinstance(self.datasets, dict):
            return dict(zip(self.datasets, parts, strict=True))
        return tuple(parts)

    def __getitem__(self, index: Any) -> Any:
        return self._gather([member[index] for member in self._members()])

    def __getitems__(self, indices: Sequence[Any]) -> list[Any]:
        columns = [_samples_at(member, indices) for member in self._members()]
        for column in columns:
            if len(column) != len(indices):
                raise ValueError(
                    "Nested dataset's output size mismatch. "
                    f"Expected {len(indices)}, got {len(column)}"
                )
        return [self._gather(row) for row in zip(*columns, strict=True)]

    def __len__(self) -> int:
        return self._length


class ConcatDataset(Dataset[_T_co]):
    """Indexable datasets, one after another."""

    def __init__(self, datasets: Iterable[Any]) -> None:
        self.datasets = list(datasets)
        if not self.datasets:
            raise AssertionError("datasets should not be an empty iterable")
        if any(isinstance(member, IterableDataset) for member in self.datasets):
            raise AssertionError("ConcatDataset does not support IterableDataset; use ChainDataset")
        self.cumulative_sizes = self.cumsum(self.datasets)

    @staticmethod
    def cumsum(sequence: Iterable[Any]) -> list[int]:
        """Where each dataset ends."""
        return list(itertools.accumulate(map(len, sequence)))

    def __getitem__(self, idx: int) -> Any:
        ends = self.cumulative_sizes
        if idx < -ends[-1]:
            raise ValueError(
                f"absolute value of index should not exceed dataset length: {idx} and {ends[-1]}"
            )
        if idx >= ends[-1]:
            raise IndexError(f"index {idx} is out of range for a dataset of length {ends[-1]}")
        position = idx + ends[-1] if idx < 0 else idx
        member = bisect.bisect(ends, position)
        return self.datasets[member][position - ends[member - 1] if member else position]

    def __len__(self) -> int:
        return self.cumulative_sizes[-1]


class ChainDataset(IterableDataset[Any]):
    """Streams, one after another."""

    def __init__(self, datasets: Iterable[Any]) -> None:
        self.datasets = datasets

    def _streams(self) -> Iterator[Any]:
        for member in self.datasets:
            if not isinstance(member, IterableDataset):
                raise AssertionError(
                    f"ChainDataset only supports IterableDataset, not {type(member).__name__}"
                )
            yield member

    def __iter__(self) -> Iterator[Any]:
        return itertools.chain.from_iterable(self._streams())

    def __len__(self) -> int:
        return sum(map(len, self._streams()))


class Subset(Dataset[_T_co]):
    """The samples of `dataset` at `indices`."""

    def __init__(self, dataset: Any, indices: Sequence[int]) -> None:
        self.dataset, self.indices = dataset, indices

    def _outer(self, positions: Iterable[int]) -> list[int]:
        return [self.indices[position] for position in positions]

    def __getitem__(self, idx: Any) -> Any:
        return self.dataset[self._outer(idx) if isinstance(idx, list) else self.indices[idx]]

    def __getitems__(self, indices: Sequence[int]) -> Any:
        if type(self).__getitem__ is not Subset.__getitem__:  # a subclass must not be bypassed
            return [self[position] for position in indices]
        return _samples_at(self.dataset, self._outer(indices))

    def __len__(self) -> int:
        return len(self.indices)


def _shares(total: int, fractions: Sequence[float]) -> list[int]:
    """Rounds down, and deals out what is left from the front."""
    for position, fraction in enumerate(fractions):
        if not 0 <= fraction <= 1:
            raise ValueError(f"Fraction at index {position} is not between 0 and 1: {fraction}")
    floors = [math.floor(total * fraction) for fraction in fractions]
    each, extra = divmod(total - sum(floors), len(floors))
    shares = [floor + each + (position < extra) for position, floor in enumerate(floors)]
    for position in (position for position, share in enumerate(shares) if share == 0):
        warnings.warn(f"Length of split at index {position} is 0, so it is empty.", stacklevel=3)
    return shares


def random_split(
    dataset: Any, lengths: Sequence[Any], generator: Generator | None = default_generator
) -> list[Subset[Any]]:
    """Disjoint random subsets. `lengths` are counts of samples, or fractions that add up to 1."""
    total, asked = len(dataset), sum(lengths)
    counts = _shares(total, lengths) if asked <= 1 and math.isclose(asked, 1) else lengths
    if sum(counts) != total or min(counts, default=0) < 0:
        raise ValueError(
            "Sum of input lengths does not equal the length of the input dataset: "
            f"{list(lengths)} is no way to split {total} samples"
        )
    order = mytorch.randperm(total, generator=generator, device="cpu").tolist()
    bounds = itertools.pairwise([0, *itertools.accumulate(counts)])
    return [Subset(dataset, order[start:end]) for start, end in bounds]
