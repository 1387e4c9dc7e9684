"""Autograd's Python-facing paths, failing ones too, release all that they take."""

import contextlib
import gc
import sys

import pytest

import mytorch as mt
from autograd.support import function, leaf


def fail(*args):
    raise KeyError


def saving(ctx, x, k):
    y = x * k
    ctx.save_for_backward(x, y, None)
    return y, x, "text"


GOOD = function(mt, saving, lambda ctx, g, *rest: (g * ctx.saved_tensors[1], None))
BAD = [
    function(mt, saving, backward)
    for backward in (fail, lambda *args: 1, lambda *args: (1, None), lambda *args: (args[1],) * 2)
]


def hooked(x, hook):
    y = x.sin()
    y.retain_grad()
    y.register_hook(hook)
    y.grad_fn.register_prehook(hook)
    y.grad_fn.register_hook(lambda ins, outs: hook(ins))
    y.mul_(2).sum().backward()


def packed(x, pack, unpack):
    with mt.autograd.graph.saved_tensors_hooks(pack, unpack):
        y = (x * x).exp().sum()
    mt.autograd.grad(y, x, create_graph=True)


def same(value):
    return value


def overridden(x):
    with mt.overrides.BaseTorchFunctionMode():
        mt.autograd.grad(x.sum(), {"x": x})
        mt.autograd.backward([x.sum()], inputs=[x])


CALLS = {
    "function": lambda x: GOOD.apply(x, 2)[0].sum().backward(),
    "forward fails": function(mt, fail).apply,
    **{
        f"backward {i}": lambda x, f=f: f.apply(x, 2)[0].sum().backward() for i, f in enumerate(BAD)
    },
    "hooks": lambda x: hooked(x, same),
    "hook fails": lambda x: hooked(x, fail),
    "hook answers badly": lambda x: hooked(x, lambda grad: x[0]),
    "packed": lambda x: packed(x, same, same),
    "pack fails": lambda x: packed(x, fail, same),
    "unpack answers badly": lambda x: packed(x, same, str),
    "unused": lambda x: mt.autograd.grad(x.sum(), [x] * 9 + [x * 2]),
    "bad root": lambda x: mt.autograd.grad([x.sum(), x], [x]),
    "batched": lambda x: mt.autograd.grad(x * 2, x, mt.ones(2, 3), is_grads_batched=True),
    "overridden": overridden,
    "checkpoint": lambda x: mt.utils.checkpoint.checkpoint(
        mt.sin, x[0], use_reentrant=False
    ).backward(),
}


@pytest.mark.parametrize("name", CALLS)
def test_nothing_is_left_behind(name):
    x = leaf(mt, 3)

    def after(rounds):
        for _ in range(rounds):
            with contextlib.suppress(KeyError, TypeError, RuntimeError):
                CALLS[name](x)
        gc.collect(1)
        return sys.getallocatedblocks(), sys.getrefcount(x)

    blocks, references = after(2500)  # fills the interpreter's free lists
    blocks_later, references_later = after(1000)
    assert blocks_later - blocks < 500 and references_later == references
