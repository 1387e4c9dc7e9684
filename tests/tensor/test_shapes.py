"""What the operator table cannot say about the shape operators."""

import itertools

import pytest
import torch

import mytorch


@pytest.mark.parametrize(
    "program",
    [
        lambda lib, x: lib.cat([x, x], 1),
        lambda lib, x: lib.cat([x, x.contiguous()]),
        lambda lib, x: lib.stack([x, x], 1),
        lambda lib, x: x[[1, 0]],
        lambda lib, x: x.flip(2),
        lambda lib, x: x.roll(1, 3),
        lambda lib, x: lib.nn.functional.pad(x, (1, 2)),
        lambda lib, x: lib.nn.functional.pad(x, (1, 0, 0, 2, 3, 1), value=-1),
        lambda lib, x: lib.nn.functional.pad(x, (1, 2, 1, 1), "reflect"),
        lambda lib, x: lib.pixel_shuffle(x, 2),
    ],
)
def test_channels_last_survives_as_in_pytorch(program):
    def run(lib):
        x = lib.arange(240.0).view(2, 8, 3, 5).contiguous(memory_format=lib.channels_last)
        result = program(lib, x)
        return result.stride(), result.tolist()

    assert run(mytorch) == run(torch)


def test_resize_keeps_the_leading_elements():
    x = mytorch.arange(4)
    view = x[1:]
    assert x.resize_(500, 2)[:2].tolist() == [[0, 1], [2, 3]]
    assert view.tolist() == [1, 2, 3]


@pytest.mark.parametrize("size", [(-1,), (2**40, 2**40), (2**58,), (1,) * 65])
def test_failed_resize_changes_nothing(size):
    x = mytorch.arange(4)
    with pytest.raises(RuntimeError):
        x.resize_(size)
    assert (x.tolist(), x._version) == ([0, 1, 2, 3], 0)


def test_resize_refuses_a_tensor_in_the_graph():
    with pytest.raises(RuntimeError, match="require grad"):
        mytorch.ones(2, requires_grad=True).resize_(3)


def test_view_as_dtype_shares_memory_and_checks_alignment():
    data = mytorch.zeros(9, dtype=mytorch.uint8)
    data[:8].view(mytorch.int32)[1] = 0x01010101
    assert data.tolist() == [0, 0, 0, 0, 1, 1, 1, 1, 0]
    for part in (data, data[1:], data[:8:2], data[0]):
        with pytest.raises(RuntimeError, match="different element sizes"):
            part.view(mytorch.int32)


def test_broadcast_shapes():
    assert mytorch.broadcast_shapes(2, (3, 1), [1, 1, 1]) == mytorch.Size([1, 3, 2])
    assert mytorch.broadcast_shapes() == ()
    with pytest.raises(RuntimeError, match="must match"):
        mytorch.broadcast_shapes(2, 3)
    with pytest.raises(ValueError, match="negative"):
        mytorch.broadcast_shapes((-1,))


def test_promotion_queries():
    def answers(lib):
        dtypes = [lib.bool, lib.uint8, lib.int8, lib.bfloat16, lib.half, lib.double, lib.cfloat]
        operands = [lib.zeros(shape, dtype=d) for d in dtypes for shape in ((), (1,))] + [1, 2.0]
        pairs = list(itertools.product(dtypes, repeat=2))
        found = [(lib.promote_types(a, b), lib.can_cast(a, b)) for a, b in pairs]
        return repr([found, [lib.result_type(a, b) for a in operands for b in operands]])

    assert answers(mytorch) == answers(torch)


@pytest.mark.parametrize(
    "call", [("unbind",), ("split", 1), ("chunk", 2**40), ("tensor_split", 2**36)]
)
def test_more_parts_than_memory_holds_are_refused_at_once(call):
    with pytest.raises(MemoryError, match=str(2**36)):
        getattr(mytorch.ones(1).expand(2**36), call[0])(*call[1:])
