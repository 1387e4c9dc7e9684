"""Datasets, collation, and the loader's options."""

import collections
import types

import numpy as np
import pytest
import torch
import torch.utils.data

import mytorch
from mytorch.utils import data

Point = collections.namedtuple("Point", "x y")
ITEMS = list(range(5))


class Countdown(data.IterableDataset):
    """Its own iterator, which `iter` rewinds."""

    def __iter__(self):
        self.left = 5
        return self

    def __next__(self):
        if not self.left:
            raise StopIteration
        self.left -= 1
        return self.left

    def __len__(self):
        return 3


def described(value):
    if isinstance(value, torch.Tensor | mytorch.Tensor):
        return value.tolist(), str(value.dtype).rpartition(".")[2]
    if isinstance(value, collections.abc.Mapping):
        return type(value), {key: described(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return type(value), [described(item) for item in value]
    return repr(value)


@pytest.mark.parametrize("function", ["default_collate", "default_convert"])
@pytest.mark.parametrize(
    "sample",
    [
        (1, 2.5, True, "text", b"bytes"),
        Point(1, [2, 3]),
        range(2),
        collections.OrderedDict(a=np.float32(1), b=np.float64(2), c=np.str_("c"), d=np.bool_(1)),
        collections.defaultdict(list, a={"b": np.arange(6, dtype="int16").reshape(2, 3).T}),
        types.MappingProxyType({"a": 1}),
    ],
    ids=lambda sample: type(sample).__name__,
)
def test_structure_matches_pytorch(function, sample):
    ours, theirs = (getattr(lib, function)([sample] * 2) for lib in (data, torch.utils.data))
    assert described(ours) == described(theirs)


def test_collation_can_be_taught_a_type(monkeypatch):
    rules = data._utils.collate.default_collate_fn_map
    monkeypatch.setitem(rules, mytorch.Tensor, lambda batch, collate_fn_map: len(batch))
    assert list(data.DataLoader(data.TensorDataset(mytorch.ones(3)), 2)) == [[2], [1]]


def test_combined_datasets():
    joined = data.ConcatDataset([ITEMS, [], "ab"]) + data.Subset(ITEMS, [3])
    assert [joined[i] for i in (0, 4, 5, -2, -1)] == [0, 4, "a", "b", 3]
    assert len(joined) == 8
    assert data.StackDataset(ITEMS, "abcde")[1] == (1, "b")
    assert data.StackDataset(n=ITEMS, s="abcde").__getitems__([2]) == [{"n": 2, "s": "c"}]
    assert list(iter(Countdown() + Countdown())) == [4, 3, 2, 1, 0] * 2


def test_getitems_serves_a_whole_batch_through_a_subset():
    class Bulk(data.Dataset):
        def __getitems__(self, indices):
            return [len(indices)] * len(indices)

    loader = data.DataLoader(data.Subset(Bulk(), ITEMS), 3)
    assert [batch.tolist() for batch in loader] == [[3, 3, 3], [2, 2]]


@pytest.mark.parametrize("base", [data.TensorDataset, data.Subset])
def test_overridden_getitem_is_not_bypassed(base):
    changed = type("Changed", (base,), {"__getitem__": lambda self, index: 7})
    rows = mytorch.ones(2)
    dataset = changed(data.TensorDataset(rows), [0, 1]) if base is data.Subset else changed(rows)
    assert next(iter(data.DataLoader(dataset, 2))).tolist() == [7, 7]


def test_stream_that_is_its_own_iterator_is_not_rewound():
    batches = iter(data.DataLoader(Countdown(), 2))
    assert [batch.tolist() for batch in batches] == [[4, 3], [2, 1], [0]]


def test_stream_longer_than_its_length_warns():
    loader = data.DataLoader(Countdown())
    assert len(loader) == 3
    with pytest.warns(UserWarning, match="was reported to be 3"):
        list(loader)


def test_pin_memory_warns():
    with pytest.warns(UserWarning, match="no accelerator") as caught:
        iter(data.DataLoader(ITEMS, pin_memory=True))
    assert caught[0].filename == __file__


@pytest.mark.parametrize(
    "refused",
    [
        lambda d: d.DataLoader(ITEMS, num_workers=-1),
        lambda d: d.DataLoader(ITEMS, timeout=-1),
        lambda d: iter(d.DataLoader(ITEMS, timeout=1)),
        lambda d: d.DataLoader(ITEMS, prefetch_factor=2),
        lambda d: d.DataLoader(ITEMS, persistent_workers=True),
        lambda d: d.DataLoader(ITEMS, sampler=ITEMS, shuffle=True),
        lambda d: d.DataLoader(ITEMS, 2, batch_sampler=[ITEMS]),
        lambda d: d.DataLoader(ITEMS, None, drop_last=True),
        lambda d: d.DataLoader(ITEMS, 0),
        lambda d: d.DataLoader([], shuffle=True),
        lambda d: d.DataLoader(d.ChainDataset([]), shuffle=True),
        lambda d: d.DataLoader(ITEMS, multiprocessing_context="fork"),
        lambda d: d.DataLoader(ITEMS, num_workers=1, multiprocessing_context="clone"),
        lambda d: d.DataLoader(ITEMS, num_workers=1, multiprocessing_context=3),
        lambda d: setattr(d.DataLoader(ITEMS), "batch_size", 2),
        lambda d: d.RandomSampler(ITEMS, 1),
        lambda d: d.WeightedRandomSampler([ITEMS], 1),
        lambda d: d.DistributedSampler(ITEMS, 2, 2),
        lambda d: d.random_split(ITEMS, [1, 2]),
        lambda d: d.random_split(ITEMS, [1.5, -0.5]),
        lambda d: d.StackDataset(ITEMS, "ab"),
        lambda d: d.ConcatDataset([]),
        lambda d: d.ConcatDataset([ITEMS])[5],
        lambda d: d.ConcatDataset([ITEMS])[-6],
        lambda d: d.default_collate([None]),
        lambda d: d.default_collate([[1], [1, 2]]),
        lambda d: d.default_collate([np.array(["text"])]),
    ],
)
def test_refusals_match_pytorch(refused):
    with pytest.raises(Exception) as expected:
        refused(torch.utils.data)
    with pytest.raises(expected.type):
        refused(data)
