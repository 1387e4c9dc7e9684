"""Object lifetimes and the cycle collector."""

import gc
import weakref

import numpy as np
import pytest

from framework import load, torch
from isolation import attempt, doubling_function, isolated, pytorch_fails


class Canary:
    """Hung on an object graph, to show when that graph is freed."""


@isolated()
def test_a_node_saving_its_own_output_is_freed_without_the_collector():
    gc.disable()
    saving = doubling_function(lambda ctx, y: ctx.save_for_backward(y))
    for op in (
        torch.exp,
        torch.tanh,
        lambda t: t.softmax(0),
        lambda t: (t * 1).relu_(),
        saving.apply,
    ):
        array = np.ones(4, np.float32)
        alive = weakref.ref(array)  # the leaf borrows this array, and the graph holds the leaf
        out = op(torch.from_numpy(array).requires_grad_())
        del array
        assert alive() is not None
        del out
        assert alive() is None, f"the graph of {op} outlived its output"


@pytest.mark.parametrize(
    "through",
    [
        "attribute",
        "leaf_hook",
        "module_hook",
        "ctx_holds_output",
        pytest.param(
            "non_leaf_hook", marks=pytorch_fails("the collector cannot see a graph node's hooks")
        ),
        pytest.param(
            "ctx_holds_later_result", marks=pytorch_fails("the collector cannot see graph edges")
        ),
    ],
)
@isolated()
def test_cycle_is_collected(through):
    def build(canary):
        x = torch.ones(3, requires_grad=True)
        if through == "attribute":
            x.loop = (x, canary)
        elif through == "leaf_hook":
            x.register_hook(lambda grad, keep=(x, canary): grad)
        elif through == "non_leaf_hook":
            y = x * 2
            y.register_hook(lambda grad, keep=(y, canary): grad)
        elif through == "module_hook":
            layer = load("nn").Linear(3, 3)
            layer.register_forward_hook(lambda *args, keep=(layer, canary): None)
            layer.last = layer(x)
        elif through == "ctx_holds_output":
            doubling_function(lambda ctx, y: setattr(ctx, "keep", (y, canary))).apply(x)
        else:
            box = [canary]
            box.append(doubling_function(lambda ctx, y: setattr(ctx, "keep", box)).apply(x).sin())
            box = None
        return weakref.ref(canary)

    alive = build(Canary())
    gc.collect()
    gc.collect()
    assert alive() is None, "the cycle survived collection"


@isolated()
def test_collector_spares_what_a_live_graph_still_needs():
    x, seen = torch.ones(3, requires_grad=True), []

    def build():
        def remember(ctx, y):
            ctx.loop = ctx

        y = doubling_function(remember).apply(x)
        y.register_hook(
            lambda grad, keep=y: (seen.append(keep.tolist()), gc.collect(), grad * 5)[-1]
        )
        return (y + 1).sum()

    loss = build()
    gc.collect()
    loss.backward()
    assert seen == [[2.0] * 3] and x.grad.tolist() == [10.0] * 3


@pytest.mark.parametrize(
    "change",
    [
        "del",
        "set_",
        "data",
        "swap_tensors",
        pytest.param(
            "resize_", marks=pytorch_fails("resize_ is refused but the new shape is kept")
        ),
    ],
)
@isolated()
def test_numpy_view_outlives_its_tensor_storage(change):
    n = 1 << 20
    t = torch.full((n,), 7.0)
    view = t.numpy()
    if change == "del":
        del t
    elif change == "resize_":
        assert torch.zeros(2).resize_(8).shape == (8,)
        error = attempt(lambda: t.resize_(8 * n))[1]  # may refuse, but then changes nothing
        assert t.shape == ((n,) if error else (8 * n,)), f"shape {t.shape} after {error!r}"
    elif change == "set_":
        t.set_(torch.zeros(3))
    elif change == "data":
        t.data = torch.zeros(3)
    else:
        load("utils").swap_tensors(t, torch.zeros(3))
    gc.collect()
    reuse = [torch.full((n,), -1.0) for _ in range(8)]
    assert (view == 7).all(), "the array points into freed memory"
    view[:] = 3
    assert all(r.max().item() == -1 for r in reuse)
