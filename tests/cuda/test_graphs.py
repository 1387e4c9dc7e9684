"""Capturing work and replaying it."""

import contextlib
import copy
import gc

import pytest

import mytorch
from mytorch import cuda
from mytorch.utils.checkpoint import checkpoint

pytestmark = pytest.mark.cuda


def ones(count=4):
    return mytorch.ones(count, device="cuda")


def test_captured_work_runs_only_when_replayed():
    x, graph = ones(), cuda.CUDAGraph()
    with cuda.graph(graph):
        assert cuda.is_current_stream_capturing()
        y = x.add_(1) * 2
        y[0] = -1
    assert not cuda.is_current_stream_capturing() and x.tolist() == [1] * 4
    graph.replay()
    x[1] = 10
    graph.replay()
    assert y.tolist() == [-1, 22, 6, 6]


def test_a_graphs_memory_is_kept_from_others_until_it_dies():
    x, graph, capture = ones(), cuda.CUDAGraph(), cuda.Stream()
    gc.collect()
    cuda.empty_cache()
    held = cuda.memory_reserved()
    with cuda.graph(graph, stream=capture):
        y = (x * 2) * 3
    cuda.empty_cache()
    with capture:
        bystander = ones()
        graph.replay()
        assert (bystander.tolist(), y.tolist()) == ([1] * 4, [6] * 4)
    del graph, y, bystander
    cuda.empty_cache()
    assert cuda.memory_reserved() == held


def test_graphs_share_a_pool():
    x, first, second = ones(), cuda.CUDAGraph(), cuda.CUDAGraph()
    with cuda.graph(first):
        y = x * 2 * 2
    held = cuda.memory_reserved()
    with cuda.graph(second, pool=first.pool()):
        z = y * 2 * 2
    first.replay()
    second.replay()
    assert z.tolist() == [16] * 4 and cuda.memory_reserved() == held


def test_a_stream_that_joins_the_capture():
    x, graph, side = ones(), cuda.CUDAGraph(), cuda.Stream()
    with cuda.graph(graph):
        side.wait_stream(cuda.current_stream())
        with side:
            assert cuda.is_current_stream_capturing()
            y = x * 2 * 2
        cuda.current_stream().wait_stream(side)
        z = y + x
    with side:
        bystander = ones()
        graph.replay()
        assert (z.tolist(), bystander.tolist()) == ([5] * 4, [1] * 4)


def test_pinned_copies_are_captured():
    source, target, graph = mytorch.ones(4).pin_memory(), mytorch.zeros(4), cuda.CUDAGraph()
    target = target.pin_memory()
    with cuda.graph(graph):
        target.copy_(source.cuda(non_blocking=True) * 2, non_blocking=True)
    source.fill_(4)
    graph.replay()
    cuda.synchronize()
    assert target.tolist() == [8] * 4


@pytest.mark.parametrize(
    "mistake, message",
    [
        (lambda x: x[0].item(), "not permitted when stream is capturing"),
        (lambda x: cuda.synchronize(), "not permitted when stream is capturing"),
        (lambda x: x.copy_(mytorch.zeros(4)), "unless the CPU tensor is pinned"),
    ],
)
def test_a_failed_capture_leaves_everything_usable(mistake, message):
    x, graph = ones(), cuda.CUDAGraph()
    with pytest.raises(RuntimeError, match=message), cuda.graph(graph):
        mistake(x.add_(1))
    with pytest.raises(RuntimeError, match="without a preceding successful capture"):
        graph.replay()
    with cuda.graph(graph):
        x += 2
    graph.replay()
    assert x.tolist() == [3] * 4 and cuda.current_stream() == cuda.default_stream()


def test_misuse():
    graph = cuda.CUDAGraph()
    with pytest.raises(RuntimeError, match="non-default stream"):
        graph.capture_begin()
    with pytest.warns(UserWarning, match="Graph is empty"), cuda.graph(graph):
        pass
    with pytest.raises(RuntimeError, match="already owns"), cuda.graph(graph):
        pass


def test_backward_is_captured_although_an_old_graph_lives():
    weight, x, graph = ones().requires_grad_(), ones(), cuda.CUDAGraph()
    old = weight * x
    with cuda.graph(graph):
        (weight * x).backward(mytorch.ones_like(x))
    x.fill_(3)
    graph.replay()
    assert weight.grad.tolist() == [3] * 4 and old.requires_grad


class Scale(mytorch.nn.Module):
    def __init__(self):
        super().__init__()
        self.weight = mytorch.nn.Parameter(ones() * 2)

    def forward(self, x):
        return {"y": x * x * self.weight, "mask": x > 0}


def test_graphed_callables_agree_with_eager_ones():
    eager = (Scale(), lambda x: x * x)
    samples = ((ones().requires_grad_(),), (ones().requires_grad_(),))
    graphed = cuda.make_graphed_callables(copy.deepcopy(eager), samples)
    for value in (2, 3):
        results = []
        for module, square in (eager, graphed):
            x = (ones() * value).requires_grad_()
            z = square(module(x)["y"])
            z.backward(ones())
            results.append([z.tolist(), x.grad.tolist(), module.weight.grad.tolist()])
        assert results[0] == results[1]
    with pytest.raises(RuntimeError, match="graphed for arguments of shapes"):
        graphed[1](ones(5))


def test_each_replay_draws_fresh_numbers():
    graph = cuda.CUDAGraph()
    with cuda.graph(graph):
        drawn = mytorch.rand(4, device="cuda")
    cuda.manual_seed(1)
    expected = [mytorch.rand(4, device="cuda").tolist() for _ in range(2)]
    cuda.manual_seed(1)
    assert [graph.replay() or drawn.tolist() for _ in range(2)] == expected


@pytest.mark.parametrize("captured", [False, True])
def test_a_checkpoint_draws_the_same_numbers_again(captured):
    x, graph = ones(64).requires_grad_(), cuda.CUDAGraph()
    with cuda.graph(graph) if captured else contextlib.nullcontext():
        y = checkpoint(mytorch.nn.functional.dropout, x, use_reentrant=False)
        y.backward(ones(64))
    if captured:
        graph.replay()
    assert x.grad.tolist() == y.tolist()
