"""utils.checkpoint."""

import contextlib
import gc
import weakref

import pytest
import torch.utils.checkpoint  # noqa: F401

import mytorch as mt
from autograd.support import leaf, same_as_pytorch

both_kinds = pytest.mark.parametrize("reentrant", [False, True])


@both_kinds
@same_as_pytorch
def test_gradients_and_random_stream_are_those_of_the_plain_call(t, reentrant):
    def block(x, k, nothing):
        return (x * w * t.rand(3)).tanh() * k, "text", x.long()

    found = []
    for wrapped in (False, True):
        t.manual_seed(1)
        x, w = leaf(t, 3), leaf(t, 3)
        call = t.utils.checkpoint.checkpoint
        y, *rest = (
            call(block, x, 2, None, use_reentrant=reentrant) if wrapped else block(x, 2, None)
        )
        (y * t.rand(3)).sum().backward()
        found.append([x.grad.tolist(), w.grad.tolist(), t.rand(1).item()])
    assert found[0] == found[1]
    return rest, x.grad, w.grad


@pytest.mark.filterwarnings("ignore:None of the inputs")
@both_kinds
@same_as_pytorch
def test_nested_checkpoints_run_as_often_as_in_pytorch(t, reentrant):
    calls = []

    def nest(x, depth):
        calls.append(depth)
        inner = x.sin()
        if depth:
            inner = t.utils.checkpoint.checkpoint(nest, inner, depth - 1, use_reentrant=reentrant)
        return inner.exp()

    x = leaf(t, 2)
    nest(x, 3).sum().backward()
    return calls, x.grad


@pytest.mark.parametrize("early_stop", [False, True])
@same_as_pytorch
def test_early_stop_contexts_keywords_and_second_order(t, early_stop):
    log = []

    @contextlib.contextmanager
    def note(name):
        log.append(name)
        yield

    def block(x, *, scale):
        y = x.sin() * scale
        log.append("end")
        return {"y": y + 1}

    x, w = leaf(t, 2), leaf(t, 2)
    call = t.utils.checkpoint.checkpoint
    contexts = {"context_fn": lambda: (note("first"), note("second"))}
    y = call(block, x, scale=w, use_reentrant=False, early_stop=early_stop, **contexts)["y"]
    once = t.autograd.grad(y.sum(), w)
    with t.utils.checkpoint.set_checkpoint_early_stop(early_stop):
        y = call(block, x, scale=w, use_reentrant=False)["y"]
    (first,) = t.autograd.grad((y * y).sum(), x, create_graph=True)
    return once, first, t.autograd.grad(first.sum(), (x, w)), log


@same_as_pytorch
def test_backward_inside_the_function(t):
    def block(x):
        (slope,) = t.autograd.grad(x.sin().exp().sum(), x, create_graph=True)
        return slope.cos()

    x = leaf(t, 2)
    t.utils.checkpoint.checkpoint(block, x, use_reentrant=False).sum().backward()
    return x.grad


@same_as_pytorch
def test_refusals(t):
    module, x = t.utils.checkpoint, leaf(t, 3)
    for second_run, phrase in [(lambda x: x[1:].sin(), "metadata"), (t.neg, "different number")]:
        runs = [second_run, t.sin]
        y = module.checkpoint(lambda x, runs=runs: runs.pop()(x), x, use_reentrant=False)
        with pytest.raises(module.CheckpointError, match=phrase):
            y.sum().backward()
    with pytest.raises(RuntimeError, match="use_reentrant"):
        t.autograd.grad(module.checkpoint(t.sin, x, use_reentrant=True).sum(), x)
    with pytest.raises(ValueError, match="Unexpected keyword"):
        module.checkpoint(t.sum, x, dim=0, use_reentrant=True)
    with pytest.warns(UserWarning, match="None of the inputs"):
        module.checkpoint(t.sin, t.ones(1), use_reentrant=True)
    with pytest.warns(UserWarning, match="use_reentrant"):
        return module.checkpoint(t.sin, x)


@both_kinds
@same_as_pytorch
def test_sequential(t, reentrant):
    x, calls = leaf(t, 2), []
    steps = [lambda x, i=i: (calls.append(i), x.sin())[1] for i in range(7)]
    t.utils.checkpoint.checkpoint_sequential(steps, 3, x, reentrant).sum().backward()
    return calls, x.grad


def test_activations_are_not_kept_and_the_region_needs_no_collector():
    made = []

    def block(x):
        hidden = x * 2
        made.append(weakref.ref(hidden))
        return hidden.sin().sin()

    gc.disable()
    try:
        x = leaf(mt, 2) * 1
        y = mt.utils.checkpoint.checkpoint(block, x, use_reentrant=False)
        made.append(weakref.ref(x))
        del x
        assert made[0]() is None and made[1]() is not None
        y.sum().backward()
        assert [reference() for reference in made] == [None] * 3
    finally:
        gc.enable()


def test_overwritten_activation_is_noticed():
    y = mt.utils.checkpoint.checkpoint(
        lambda x: x.exp().add_(1).sin(), leaf(mt, 2), use_reentrant=False
    )
    with pytest.raises(RuntimeError, match="modified by an inplace"):
        y.sum().backward()
