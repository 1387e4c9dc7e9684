"""DataLoader and its iterators."""

from __future__ import annotations

import itertools
import os
import warnings
from collections.abc import Callable, Iterable, Iterator
from typing import Any, Generic, TypeVar

import mytorch
from mytorch import Generator

from ._utils.collate import default_collate, default_convert
from ._utils.fetch import Fetcher, _DatasetKind
from ._utils.pin_memory import pin_memory as _pinned
from ._utils.worker import get_worker_info
from .dataset import IterableDataset
from .sampler import (
    BatchSampler,
    RandomSampler,
    Sampler,
    SequentialSampler,
    _batch_count,
    _draw_seed,
)

__all__ = ["DataLoader", "_DatasetKind", "default_collate", "default_convert", "get_worker_info"]

_T_co = TypeVar("_T_co", covariant=True)

# Other fields are derived from these, so a change would be half ignored.
_FIXED = {"dataset", "sampler", "batch_sampler", "batch_size", "drop_last", "persistent_workers"}


class _InfiniteConstantSampler(Sampler[None]):
    """A stream needs no keys, only their number."""

    def __iter__(self) -> Iterator[None]:
        return itertools.repeat(None)


def _check_worker_options(
    num_workers: int, timeout: float, prefetch_factor: int | None, persistent: bool
) -> None:
    numbers = {"num_workers": num_workers, "timeout": timeout, "prefetch_factor": prefetch_factor}
    for name, number in numbers.items():
        if number is not None and not number >= 0:
            raise ValueError(f"{name} option should be non-negative, but got {number}")
    if num_workers == 0 and prefetch_factor is not None:
        raise ValueError(
            "prefetch_factor option could only be specified in multiprocessing, "
            f"but got prefetch_factor={prefetch_factor} with num_workers=0"
        )
    if num_workers == 0 and persistent:
        raise ValueError("persistent_workers option needs num_workers > 0")


def _check_order_options(dataset: Any, **given: Any) -> None:
    """`given` has None for each option that was left alone."""
    used = {name: value for name, value in given.items() if value is not None}
    for name in ("shuffle", "sampler", "batch_sampler"):
        if name in used and isinstance(dataset, IterableDataset):
            raise ValueError(
                f"DataLoader with IterableDataset: expected unspecified {name} option, "
                f"but got {name}={used[name]}"
            )
    if "sampler" in used and "shuffle" in used:
        raise ValueError("sampler option is mutually exclusive with shuffle")
    if "batch_sampler" in used and len(used) > 1:
        raise ValueError(
            "batch_sampler option is mutually exclusive with batch_size, shuffle, sampler, "
            f"and drop_last, but got {' and '.join(used)}"
        )


class DataLoader(Generic[_T_co]):
    """Iterates over a dataset in batches.

    The order comes from `shuffle`, a `sampler` of keys or a `batch_sampler` of lists of keys.
    `collate_fn` joins the samples; with `batch_size=None` it gets them one at a time.

    `num_workers` processes each keep `prefetch_factor` batches ready. Each has one thread and its
    own seeds for mytorch, `random` and NumPy, which are drawn from `generator`. `timeout` limits
    the seconds to wait for a batch, and without `in_order` the first one ready comes first.
    """

    __initialized = False

    def __init__(
        self,
        dataset: Any,
        batch_size: int | None = 1,
        shuffle: bool | None = None,
        sampler: Iterable[Any] | None = None,
        batch_sampler: Iterable[Any] | None = None,
        num_workers: int = 0,
        collate_fn: Callable[[Any], Any] | None = None,
        pin_memory: bool = False,
        drop_last: bool = False,
        timeout: float = 0,
        worker_init_fn: Callable[[int], None] | None = None,
        multiprocessing_context: Any = None,
        generator: Generator | None = None,
        *,
        prefetch_factor: int | None = None,
        persistent_workers: bool = False,
        pin_memory_device: str = "",
        in_order: bool = True,
    ) -> None:
        _check_worker_options(num_workers, timeout, prefetch_factor, persistent_workers)
        _check_order_options(
            dataset,
            batch_size=batch_size != 1 or None,
            shuffle=shuffle or None,
            sampler=sampler,
            batch_sampler=batch_sampler,
            drop_last=drop_last or None,
        )
        if batch_size is None and drop_last:
            raise ValueError("batch_size=None option is mutually exclusive with drop_last")
        is_stream = isinstance(dataset, IterableDataset)
        if is_stream:
            sampler = _InfiniteConstantSampler()
        elif shuffle:
            sampler = RandomSampler(dataset, generator=generator)
        elif sampler is None:
            sampler = SequentialSampler(dataset)
        if batch_sampler is not None:
            batch_size = None
        elif batch_size is not None:
            batch_sampler = BatchSampler(sampler, batch_size, drop_last)
        if collate_fn is None:
            collate_fn = default_convert if batch_sampler is None else default_collate

        self.dataset, self.collate_fn, self.generator = dataset, collate_fn, generator
        self.sampler, self.batch_sampler = sampler, batch_sampler
        self.batch_size, self.drop_last = batch_size, drop_last
        self.pin_memory, self.pin_memory_device = pin_memory, pin_memory_device
        self.num_workers, self.worker_init_fn, self.timeout = num_workers, worker_init_fn, timeout
        self.persistent_workers, self.in_order = persistent_workers, in_order
        self.prefetch_factor = 2 if num_workers and prefetch_factor is None else prefetch_factor
        self.multiprocessing_context = multiprocessing_context
        self._dataset_kind = _DatasetKind.Iterable if is_stream else _DatasetKind.Map
        self._IterableDataset_len_called: int | None = None
        self._iterator: _BaseDataLoaderIter | None = None
        self.__initialized = True
        self.check_worker_number_rationality()

    def __setattr__(self, attr: str, val: Any) -> None:
        if attr in _FIXED and self.__initialized:
            owner = type(self).__name__
            raise ValueError(f"{attr} attribute should not be set after {owner} is initialized")
        super().__setattr__(attr, val)

    @property
    def multiprocessing_context(self) -> Any:
        """How workers are started. It may be set to a name such as "spawn"."""
        return self.__multiprocessing_context

    @multiprocessing_context.setter
    def multiprocessing_context(self, context: Any) -> None:
        self.__multiprocessing_context = (
            None if context is None else _find_context(context, self.num_workers)
        )

    @property
    def _auto_collation(self) -> bool:
        return self.batch_sampler is not None

    @property
    def _index_sampler(self) -> Any:
        return self.sampler if self.batch_sampler is None else self.batch_sampler

    def check_worker_number_rationality(self) -> None:
        """Warns if there would be more workers than processors to run them."""
        if self.num_workers > (cores := len(os.sched_getaffinity(0))):
            warnings.warn(
                f"This DataLoader will create {self.num_workers} worker processes, but only "
                f"{cores} processors are available, so fewer may be faster.",
                stacklevel=3,
            )

    def _get_iterator(self) -> _BaseDataLoaderIter:
        kind = _MultiProcessingDataLoaderIter if self.num_workers else _SingleProcessDataLoaderIter
        return kind(self)

    def __iter__(self) -> _BaseDataLoaderIter:
        if self._iterator is not None and self._iterator._can_restart():
            self._iterator._reset(self)
            return self._iterator
        fresh = self._get_iterator()
        self._iterator = fresh if self.persistent_workers else None
        return fresh

    def __len__(self) -> int:
        if self._dataset_kind == _DatasetKind.Map:
            return len(self._index_sampler)
        samples = self._IterableDataset_len_called = len(self.dataset)
        return _batch_count(samples, self.batch_size or 1, self.drop_last)


def _find_context(context: Any, num_workers: int) -> Any:
    import multiprocessing

    if num_workers == 0:
        raise ValueError(
            "multiprocessing_context can only be used with multi-process loading, "
            "but got num_workers=0"
        )
    if isinstance(context, multiprocessing.context.BaseContext):
        return context
    if not isinstance(context, str):
        raise TypeError(
            "multiprocessing_context option should be a valid context object or the name of a "
            f"start method, but got {context!r}"
        )
    if context not in (methods := multiprocessing.get_all_start_methods()):
        raise ValueError(
            f"multiprocessing_context option should specify a valid start method in {methods}, "
            f"but got {context!r}"
        )
    return multiprocessing.get_context(context)


class _BaseDataLoaderIter:
    """One pass over a loader. It draws a seed even without workers, as PyTorch's does."""

    def __init__(self, loader: DataLoader[Any]) -> None:
        if loader.pin_memory and loader.pin_memory_device:
            warnings.warn("pin_memory_device is deprecated, and has no effect.", stacklevel=5)
        self._pin_memory = bool(loader.pin_memory) and mytorch.cuda.device_count() > 0
        if loader.pin_memory and not self._pin_memory:
            warnings.warn(
                "'pin_memory' argument is set as true but no accelerator is found, "
                "so batches stay in ordinary memory.",
                stacklevel=5,
            )
        self._dataset, self._index_sampler = loader.dataset, loader._index_sampler
        self._IterableDataset_len_called = loader._IterableDataset_len_called
        self._num_workers, self._num_yielded = loader.num_workers, 0
        self._sampler_iter = iter(self._index_sampler)
        self._base_seed = _draw_seed(loader.generator)
        self._dataset_fetcher = Fetcher(
            loader.dataset,
            loader._dataset_kind,
            loader._auto_collation,
            loader.collate_fn,
            loader.drop_last,
        )

    def _can_restart(self) -> bool:
        return False

    def _reset(self, loader: DataLoader[Any], first_iter: bool = False) -> None:
        self._sampler_iter, self._num_yielded = iter(self._index_sampler), 0
        self._IterableDataset_len_called = loader._IterableDataset_len_called

    def _next_data(self) -> Any:
        raise NotImplementedError

    def __iter__(self) -> _BaseDataLoaderIter:
        return self

    def __next__(self) -> Any:
        batch = self._next_data()
        if self._num_yielded == self._IterableDataset_len_called:
            warnings.warn(
                f"Length of IterableDataset {self._dataset} was reported to be "
                f"{self._num_yielded}, but it gives more. Each worker reads its own copy of the "
                "stream, unless the dataset divides it with get_worker_info().",
                stacklevel=2,
            )
        self._num_yielded += 1
        return _pinned(batch) if self._pin_memory else batch

    def __len__(self) -> int:
        return len(self._index_sampler)

    def __getstate__(self) -> Any:
        raise NotImplementedError(f"{type(self).__name__} cannot be pickled")


class _SingleProcessDataLoaderIter(_BaseDataLoaderIter):
    def __init__(self, loader: DataLoader[Any]) -> None:
        if loader.timeout:
            raise AssertionError(f"timeout={loader.timeout} needs num_workers > 0")
        super().__init__(loader)
        self._dataset_fetcher.begin()

    def _next_data(self) -> Any:
        return self._dataset_fetcher.fetch(next(self._sampler_iter))


class _MultiProcessingDataLoaderIter(_BaseDataLoaderIter):
    def __init__(self, loader: DataLoader[Any]) -> None:
        from ._utils.pool import Pool
        from ._utils.worker_process import Job

        prefetch = 2 if loader.prefetch_factor is None else loader.prefetch_factor
        if prefetch < 1:
            raise AssertionError(f"prefetch_factor must be greater than 0, but got {prefetch}")
        super().__init__(loader)
        self._persistent_workers = loader.persistent_workers
        job = Job(
            self._dataset_fetcher,
            loader.worker_init_fn,
            self._base_seed,
            loader.num_workers,
            prefetch,
        )
        self._pool = Pool(loader.multiprocessing_context, job, loader.in_order, loader.timeout)
        self._workers = [worker.process for worker in self._pool.workers]
        self._reset(loader, first_iter=True)

    def _can_restart(self) -> bool:
        return not self._pool.closed

    def _reset(self, loader: DataLoader[Any], first_iter: bool = False) -> None:
        super()._reset(loader, first_iter)
        self._pool.begin(self._sampler_iter)

    def _next_data(self) -> Any:
        try:
            return self._pool.next_batch(self._pin_memory)
        except StopIteration:
            if not self._persistent_workers:
                self._shutdown_workers()
            raise

    def _shutdown_workers(self) -> None:
        self._pool.close()
