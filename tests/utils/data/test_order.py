"""Samples come in PyTorch's order, and the generators end where PyTorch's do."""

import random

import numpy as np
import pytest
import torch
import torch.utils.data

import mytorch
import mytorch.utils.data

pytestmark = pytest.mark.filterwarnings("ignore")

ITEMS = list(range(23))


def plain(value):
    if hasattr(value, "tolist"):
        return value.tolist(), str(value.dtype).rpartition(".")[2]
    return [plain(item) for item in value] if isinstance(value, list) else value


def assert_same_order(make):
    def run(lib, own_generator):
        lib.manual_seed(8)
        generator = lib.Generator().manual_seed(9)
        source = make(lib, lib.utils.data, generator if own_generator else None)
        seen = [plain(next(iter(source))), lib.rand(1, generator=generator).item()]
        seen += [plain(list(iter(source))) for _ in range(2)]
        return seen, lib.rand(1).item(), lib.rand(1, generator=generator).item()

    for own_generator in (False, True):
        assert run(mytorch, own_generator) == run(torch, own_generator)


SAMPLERS = {
    "sequential": lambda lib, data, g: data.SequentialSampler(ITEMS),
    "random": lambda lib, data, g: data.RandomSampler(ITEMS, generator=g),
    "random_more": lambda lib, data, g: data.RandomSampler(ITEMS, False, 50, g),
    "replacement": lambda lib, data, g: data.RandomSampler(ITEMS, True, 70, g),
    "subset": lambda lib, data, g: data.SubsetRandomSampler([4, 9, 1, 7], g),
    "weighted": lambda lib, data, g: data.WeightedRandomSampler(ITEMS, 40, True, g),
    "weighted_once": lambda lib, data, g: data.WeightedRandomSampler(ITEMS, 9, False, g),
    "batches": lambda lib, data, g: data.BatchSampler(data.RandomSampler(ITEMS), 5, True),
    "rank": lambda lib, data, g: data.DistributedSampler(ITEMS, 4, 3, seed=2),
    "rank_dropping": lambda lib, data, g: data.DistributedSampler(ITEMS, 4, 1, drop_last=True),
    "rank_padding": lambda lib, data, g: data.DistributedSampler(ITEMS[:2], 7, 6, False),
    "split": lambda lib, data, g: data.random_split(ITEMS, [20, 3], g)[1].indices,
    "fractions": lambda lib, data, g: data.random_split(ITEMS, [0.3, 0.3, 0.4], g)[1].indices,
}


@pytest.mark.parametrize("name", SAMPLERS)
def test_sampler(name):
    assert_same_order(SAMPLERS[name])


@pytest.mark.parametrize(
    "options",
    [
        {"batch_size": 4},
        {"batch_size": 4, "shuffle": True},
        {"batch_size": 4, "shuffle": True, "drop_last": True},
        {"batch_size": None, "shuffle": True},
        {"batch_sampler": [[3, -1], [2]]},
        {"batch_size": 4, "shuffle": True, "num_workers": 2},
        {"batch_size": 2, "shuffle": True, "num_workers": 2, "persistent_workers": True},
    ],
    ids=str,
)
def test_loader_of_tensors(options):
    def make(lib, data, generator):
        pairs = data.TensorDataset(lib.rand(3, 25).t(), lib.arange(25))
        return data.DataLoader(data.Subset(pairs, range(2, 25)), generator=generator, **options)

    assert_same_order(make)


@pytest.mark.parametrize("persistent", [False, True])
def test_workers_draw_pytorchs_numbers(persistent):
    def run(lib):
        def noise(_):
            return lib.rand(1).item(), random.random(), np.random.rand()

        lib.manual_seed(1)
        loader = lib.utils.data.DataLoader(
            ITEMS, 5, collate_fn=noise, num_workers=2, persistent_workers=persistent
        )
        return [list(loader), list(loader)]

    assert run(mytorch) == run(torch)


@pytest.mark.parametrize("workers", [0, 3])
@pytest.mark.parametrize(("batch_size", "drop_last"), [(None, False), (3, False), (3, True)])
def test_streams_of_uneven_length(workers, batch_size, drop_last):
    def run(lib):
        class Stream(lib.utils.data.IterableDataset):
            def __iter__(self):
                info = lib.utils.data.get_worker_info()
                index = info.id if info else 0
                return iter(range(100 * index, 100 * index + (8, 2, 19)[index]))

        options = {"num_workers": workers, "drop_last": drop_last}
        return plain(list(lib.utils.data.DataLoader(Stream(), batch_size, **options)))

    assert run(mytorch) == run(torch)
