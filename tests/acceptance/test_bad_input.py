"""Sizes, indices and awkward Python input."""

import contextlib
import math
import threading

import numpy as np
import pytest

from framework import load, torch
from isolation import MEMORY_GIB, attempt, isolated, on_threads, pytorch_fails, refused, still_works


@pytest.mark.skipif(not 0 < MEMORY_GIB <= 64, reason="needs the address-space cap")
@isolated()
def test_allocation_too_large_raises_and_the_process_continues():
    n = 1 << 18  # n * n floats are 256 GiB
    column, row = torch.ones(n, 1), torch.ones(1, n)
    for what, call in {
        "empty": lambda: torch.empty(n, n),
        "zeros": lambda: torch.zeros(n, n),
        "randn": lambda: torch.randn(n, n),
        "arange": lambda: torch.arange(n * n),
        "broadcast": lambda: column + row,
        "matmul": lambda: column @ row,
        "repeat": lambda: row.repeat(n, 1),
        "contiguous": lambda: row.expand(n, n).contiguous(),
        "Linear": lambda: load("nn").Linear(n, n),
    }.items():
        refused(call, (MemoryError, RuntimeError), what)
        still_works()


@pytest.mark.skipif(not 0 < MEMORY_GIB <= 64, reason="needs the address-space cap")
@pytorch_fails("the new shape is kept over the old, small storage")
@isolated()
def test_failed_resize_leaves_the_tensor_as_it_was():
    t = torch.arange(4.0)
    refused(lambda: t.resize_(1 << 36), (MemoryError, RuntimeError))
    assert t.shape == (4,), f"shape is now {t.shape}"
    assert t.tolist() == [0, 1, 2, 3]


@isolated()
def test_sizes_that_overflow_or_make_no_sense_are_refused():
    t = torch.ones(4)
    for what, call in {
        "element count wraps to 0": lambda: torch.empty(2**32, 2**32),
        "byte count wraps to 0": lambda: torch.empty(2**62, dtype=torch.float32),
        "size beyond 64 bits": lambda: torch.empty(2**64 + 4),
        "negative size": lambda: torch.zeros(-2, -3),
        "repeat wraps": lambda: t.repeat(2**62),
        "view wraps to the right count": lambda: t.view(4, 2**62 + 1),
        "strides past the storage": lambda: t.as_strided((4,), (2,)),
        "offset past the storage": lambda: t.as_strided((4,), (1,), 1),
        "narrow wraps": lambda: t.narrow(0, 2, 2**63 - 1),
        "arange with step 0": lambda: torch.arange(0, 5, 0),
        "arange to infinity": lambda: torch.arange(0, math.inf),
    }.items():
        refused(
            call,
            (RuntimeError, ValueError, TypeError, OverflowError, MemoryError, IndexError),
            what,
        )
    still_works()


@isolated(seconds=120)
def test_tensor_with_more_than_2_to_the_31_elements():
    n = 2**31 + 1024
    t = torch.zeros(n, dtype=torch.uint8)
    assert t.numel() == len(t) == n
    t[n - 5] = 200
    t.add_(1)
    assert (t[0].item(), t[2**31].item(), t[-5].item(), t[-1].item()) == (1, 1, 201, 1)
    assert t.max().item() == 201 and t.min().item() == 1
    assert t[torch.tensor([3, n - 5])].tolist() == [1, 201]
    assert t[2**31 :].sum().item() == 1024 + 200
    column = t.view(-1, 1024)[:, -5]
    assert column.argmax().item() == n // 1024 - 1
    assert t.numpy()[n - 5] == 201


@isolated()
def test_out_of_range_indices_are_refused():
    F = load("nn.functional")
    t = torch.zeros(4, 4)
    uses = {
        "t[i]": lambda i: t[i],
        "t[:, i]": lambda i: t[:, i],
        "t[[i]]": lambda i: t[[0, i]],
        "t[tensor]": lambda i: t[torch.tensor([0, i])],
        "select": lambda i: t.select(1, i),
        "t[i] = v": lambda i: t.__setitem__(i, 0.0),
        "t[tensor] = v": lambda i: t.__setitem__(torch.tensor([i]), 0.0),
        "index_select": lambda i: t.index_select(0, torch.tensor([i])),
        "index_add_": lambda i: t.index_add_(0, torch.tensor([i]), torch.zeros(1, 4)),
        "gather": lambda i: t.gather(1, torch.tensor([[i]])),
        "scatter_": lambda i: t.scatter_(1, torch.tensor([[i]]), 0.0),
        "embedding": lambda i: F.embedding(torch.tensor([i]), t),
        "cross_entropy": lambda i: F.cross_entropy(t, torch.tensor([0, 1, 2, i])),
        "one_hot": lambda i: F.one_hot(torch.tensor([i]), 4),
    }
    for what, use in uses.items():
        use(3)
        for i in (4, -5, 2**32, 2**32 + 1, 2**62, -(2**62)):
            refused(lambda: use(i), (IndexError, RuntimeError), f"{what} with {i}")
    refused(
        lambda: t[torch.ones(5, dtype=torch.bool)], (IndexError, RuntimeError), "a mask too long"
    )
    refused(lambda: t[0, 0, 0], IndexError, "too many indices")
    many = torch.zeros(500_000, dtype=torch.int64)  # long enough to be split between threads
    many[-7] = 4
    refused(lambda: t[many], (IndexError, RuntimeError), "one bad index among many")
    assert t.abs().sum().item() == 0


@pytest.mark.parametrize(
    "shape, use",
    [
        *[
            (shape, use)
            for shape in ("self_containing", "self_containing_later")
            for use in ("tensor", "as_tensor_with_dtype", "index")
        ],
        ("10000_deep", "tensor"),
        ("10000_deep", "as_tensor_with_dtype"),
        pytest.param(
            "10000_deep", "index", marks=pytorch_fails("overflows a 512 KiB thread stack")
        ),
    ],
)
@isolated()
def test_endless_nesting_is_refused(shape, use):
    data = [0]
    if shape == "self_containing":
        data[0] = data
    elif shape == "self_containing_later":
        data.append(data)
    else:
        for _ in range(10_000):
            data = [data]
    call = {
        "tensor": torch.tensor,
        "as_tensor_with_dtype": lambda d: torch.as_tensor(d, dtype=torch.float32),
        "index": lambda d: torch.zeros(3)[d],
    }[use]
    call([0])
    threading.stack_size(512 * 1024)
    on_threads(
        lambda: refused(lambda: call(data), (ValueError, TypeError, RuntimeError, IndexError))
    )


@pytest.mark.parametrize(
    "change", ["grown", pytest.param("cleared", marks=pytorch_fails("reads the freed list"))]
)
@isolated()
def test_list_changed_during_conversion(change):
    n = 200_000

    class Meddler:
        def __float__(self):
            if change == "cleared":
                data.clear()
            elif len(data) == n:
                data.extend([1.0] * (8 * n))
            return 1.0

    data = [Meddler()] + [float("1") for _ in range(n - 1)]
    assert torch.tensor(data[1:], dtype=torch.float32).shape == (n - 1,)
    result, error = attempt(lambda: torch.tensor(data, dtype=torch.float32))
    if error is None:  # any length the list had will do, but only values that were in it
        assert set(result.tolist()) <= {1.0}
    still_works()


@isolated()
def test_wrong_kinds_of_argument_raise():
    t, generator = torch.ones(2, 2, requires_grad=True), torch.Generator()
    state = generator.get_state()
    for what, call in {
        "None in cat": lambda: torch.cat([t, None]),
        "cat of nothing": lambda: torch.cat([]),
        "ragged list": lambda: torch.tensor([[1, 2], [3]]),
        "None as a value": lambda: torch.tensor([1.0, None]),
        "object array": lambda: torch.from_numpy(np.array([None])),
        "list as array": lambda: torch.from_numpy([1]),
        "method on a non-tensor": lambda: torch.Tensor.sum("text"),
        "len of a scalar": lambda: len(t.sum()),
        "repeated dim": lambda: t.permute(0, 0),
        "zero step": lambda: t[::0],
        "deleting an element": lambda: t.__delitem__(0),
        "text as data": lambda: setattr(t, "data", "text"),
        "grad of another shape": lambda: setattr(t, "grad", torch.ones(3)),
        "text as generator": lambda: torch.rand(2, generator="text"),
        "short generator state": lambda: generator.set_state(state[:5].clone()),
    }.items():
        refused(call, what=what)
    for name in ("data", "requires_grad", "grad", "shape"):  # a C setter is handed NULL here
        with contextlib.suppress(AttributeError, TypeError, RuntimeError):
            delattr(t, name)
    assert t.tolist() == [[1, 1], [1, 1]] and torch.equal(generator.get_state(), state)
