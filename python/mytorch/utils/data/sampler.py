"""Orders in which to visit a dataset. They draw when iteration starts, not at `iter()`."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator, Sequence, Sized
from typing import Any, Generic, TypeVar

import mytorch
from mytorch import Generator

_T_co = TypeVar("_T_co", covariant=True)
_DRAWS_AT_ONCE = 32  # decides how far a shared generator has moved in the middle of an epoch


def _draw_seed(generator: Generator | None) -> int:
    return int(mytorch.empty((), dtype=mytorch.int64, device="cpu").random_(generator=generator))


def _shuffled(count: int, generator: Generator | None) -> list[int]:
    order: list[int] = mytorch.randperm(count, generator=generator, device="cpu").tolist()
    return order


def _check_count(name: str, value: object) -> None:
    if isinstance(value, bool) or not isinstance(value, int) or value < 1:
        raise ValueError(f"{name} should be a positive integer value, but got {name}={value}")


def _check_flag(name: str, value: object, error: type[Exception] = ValueError) -> None:
    if not isinstance(value, bool):
        raise error(f"{name} should be a boolean value, but got {name}={value}")


class Sampler(Generic[_T_co]):
    """Iterates over keys of a dataset, or lists of them. `len(loader)` needs a `__len__` too."""

    def __iter__(self) -> Iterator[_T_co]:
        raise NotImplementedError(f"{type(self).__name__} should implement __iter__")


class SequentialSampler(Sampler[int]):
    """Every index, in order."""

    def __init__(self, data_source: Sized) -> None:
        self.data_source = data_source

    def __iter__(self) -> Iterator[int]:
        return iter(range(len(self.data_source)))

    def __len__(self) -> int:
        return len(self.data_source)


class RandomSampler(Sampler[int]):
    """`num_samples` random indices. Without replacement, none repeats before all have come."""

    def __init__(
        self,
        data_source: Sized,
        replacement: bool = False,
        num_samples: int | None = None,
        generator: Generator | None = None,
    ) -> None:
        _check_flag("replacement", replacement, TypeError)
        self.data_source, self.replacement = data_source, replacement
        self._num_samples, self.generator = num_samples, generator
        _check_count("num_samples", self.num_samples)

    @property
    def num_samples(self) -> int:
        """By default the dataset's present length."""
        return len(self.data_source) if self._num_samples is None else self._num_samples

    def __iter__(self) -> Iterator[int]:
        size, generator = len(self.data_source), self.generator
        if generator is None:
            generator = Generator().manual_seed(_draw_seed(None))
        step = _DRAWS_AT_ONCE if self.replacement else size
        rounds, rest = divmod(self.num_samples, step)
        # An empty last round still shuffles, which only the owner of a generator can notice.
        for count in [step] * rounds + [rest] * bool(rest or self.generator):
            if self.replacement:
                yield from mytorch.randint(
                    size, (count,), generator=generator, device="cpu"
                ).tolist()
            else:
                yield from _shuffled(size, generator)[:count]

    def __len__(self) -> int:
        return self.num_samples


class SubsetRandomSampler(Sampler[int]):
    """The given indices in random order."""

    def __init__(self, indices: Sequence[int], generator: Generator | None = None) -> None:
        self.indices, self.generator = indices, generator

    def __iter__(self) -> Iterator[int]:
        yield from map(self.indices.__getitem__, _shuffled(len(self.indices), self.generator))

    def __len__(self) -> int:
        return len(self.indices)


class WeightedRandomSampler(Sampler[int]):
    """`num_samples` indices, each drawn in proportion to its weight."""

    def __init__(
        self,
        weights: Any,
        num_samples: int,
        replacement: bool = True,
        generator: Generator | None = None,
    ) -> None:
        _check_count("num_samples", num_samples)
        _check_flag("replacement", replacement)
        self.weights = mytorch.as_tensor(weights, dtype=mytorch.float64)
        if self.weights.ndim != 1:
            shape = tuple(self.weights.shape)
            raise ValueError(f"weights should be a 1d sequence, but they have shape {shape}")
        self.num_samples, self.replacement, self.generator = num_samples, replacement, generator

    def __iter__(self) -> Iterator[int]:
        draw = self.weights.multinomial
        yield from draw(self.num_samples, self.replacement, generator=self.generator).tolist()

    def __len__(self) -> int:
        return self.num_samples


class BatchSampler(Sampler[list[Any]]):
    """Cuts another sampler's keys into lists. With `drop_last`, a short last one is left out."""

    def __init__(self, sampler: Iterable[Any], batch_size: int, drop_last: bool) -> None:
        _check_count("batch_size", batch_size)
        _check_flag("drop_last", drop_last)
        self.sampler: Any = sampler
        self.batch_size, self.drop_last = batch_size, drop_last

    def __iter__(self) -> Iterator[list[Any]]:
        keys, shortest = iter(self.sampler), self.batch_size if self.drop_last else 1
        while len(batch := list(itertools.islice(keys, self.batch_size))) >= shortest:
            yield batch

    def __len__(self) -> int:
        return _batch_count(len(self.sampler), self.batch_size, self.drop_last)


def _batch_count(samples: int, batch_size: int, drop_last: bool) -> int:
    full, rest = divmod(samples, batch_size)
    return full + bool(rest and not drop_last)
