"""Custom Functions."""

import gc
import weakref

import pytest

import mytorch as mt
from autograd.support import function, leaf, same_as_pytorch


@same_as_pytorch
def test_saved_inputs_and_outputs_give_two_orders_of_gradient(t):
    seen = []

    def forward(ctx, x, k, w):
        seen.append((ctx.needs_input_grad, t.is_grad_enabled()))
        y = (x * w * k).exp()
        ctx.save_for_backward(w, None, y)
        ctx.k = k
        return y

    def backward(ctx, grad):
        w, nothing, y = ctx.saved_tensors
        seen.append((nothing, y.grad_fn is ctx, t.is_grad_enabled()))
        return grad * y * w * ctx.k, None, None, None

    x = leaf(t, 3)
    y = function(t, forward, backward).apply(x, 2, t.ones(3))
    (first,) = t.autograd.grad(y.sum(), x, create_graph=True)
    first.sum().backward()
    return seen, y, first, x.grad, y.grad_fn.name(), len(y.grad_fn.next_functions)


@pytest.mark.parametrize("materialize", [True, False])
@same_as_pytorch
def test_unused_constant_and_foreign_outputs(t, materialize):
    seen = []

    def forward(ctx, x):
        ctx.set_materialize_grads(materialize)
        constant = x + 1
        ctx.mark_non_differentiable(constant)
        return x * 2, "text", constant, x.long(), x * 3, None

    def backward(ctx, *grads):
        seen.append(grads)
        return grads[4]

    x = leaf(t, 2)
    outputs = function(t, forward, backward).apply(x)
    outputs[4].sum().backward()
    return outputs, outputs[4].output_nr, seen, x.grad


@pytest.mark.parametrize("forward", [lambda ctx, x: x, lambda ctx, x: x[1:]])
@same_as_pytorch
def test_returned_input_or_view_runs_backward_and_refuses_writes(t, forward):
    custom = function(t, forward, lambda ctx, g: g.sum().expand(3) * 3)
    x = leaf(t, 3)
    y = custom.apply(x)
    y.sum().backward()
    with pytest.raises(RuntimeError, match="inside a custom Function"):
        custom.apply(x * 1).mul_(2)
    base = x * 1
    stale = custom.apply(base)
    base.mul_(2)
    with pytest.raises(RuntimeError, match="inside a custom Function"):
        stale.sum()
    with t.no_grad():
        assert custom.apply(x).grad_fn is None
    return y, y is x, x.is_leaf, x.grad


def test_view_of_a_temporary_may_be_written():
    x = leaf(mt, 4)
    y = function(mt, lambda ctx, x: (x * 3).view(4)).apply(x)
    y.mul_(2).sum().backward()
    assert x.grad.tolist() == [6] * 4


def test_returned_tensor_from_elsewhere_keeps_its_own_history():
    x, other = leaf(mt, 2), leaf(mt, 2)
    function(mt, lambda ctx, x: other).apply(x).sum().backward()
    assert other.is_leaf and other.grad is None and x.grad.tolist() == [3, 3]


@pytest.mark.parametrize("part", [lambda y: y, lambda y: y[1:]])
@same_as_pytorch
def test_mark_dirty_rebases_history(t, part):
    def forward(ctx, x):
        ctx.mark_dirty(x)
        ctx.save_for_backward(x.exp_())
        return x

    custom = function(t, forward, lambda ctx, g: g * ctx.saved_tensors[0])
    x = leaf(t, 3)
    y = x * 2
    target = part(y)
    same = custom.apply(target) is target
    (y * y).sum().backward()
    with pytest.raises(RuntimeError, match="leaf Variable"):
        custom.apply(part(leaf(t, 3)))
    with pytest.raises(RuntimeError, match="marked as dirty"):
        function(t, lambda ctx, x: (ctx.mark_dirty(x), x * 2)[1]).apply(x * 1)
    return same, x.grad


@same_as_pytorch
def test_setup_context_sees_defaults_and_keywords(t):
    seen = []
    custom = function(
        t,
        lambda x, j=1, k=2: x * j * k,
        lambda ctx, g: (g * ctx.factor, None, None),
        setup_context=lambda ctx, ins, out: (seen.append(ins), setattr(ctx, "factor", ins[2])),
    )
    x = leaf(t, 2)
    (custom.apply(x) + custom.apply(x, k=5)).sum().backward()
    return seen, x.grad, function(t, lambda ctx, x, k=2: x * k).apply(x, k=4)


@same_as_pytorch
def test_gradients_are_summed_and_cast_to_fit(t):
    x = leaf(t, 2, dtype="float32")
    custom = function(t, lambda ctx, x: x * 1, lambda ctx, g: t.ones(5, 2, dtype=t.float64))
    custom.apply(x).sum().backward()
    return x.grad


@same_as_pytorch
def test_mistakes_are_refused(t):
    for backward, kind, phrase in [
        (lambda ctx, g: g, RuntimeError, r"incorrect number of gradients \(expected 2, got 1\)"),
        (lambda ctx, g: (g, g), RuntimeError, "different than None at position 2"),
        (lambda ctx, g: (1, None), RuntimeError, r"expected Variable or None \(got int\)"),
        (lambda ctx, g: (g[:2], None), RuntimeError, r"got \[2\] but expected shape"),
    ]:
        with pytest.raises(kind, match=phrase):
            function(t, lambda ctx, x, k: x * k, backward).apply(leaf(t, 3), 2).sum().backward()
    with pytest.raises(TypeError, match="can only save variables"):
        function(t, lambda ctx, x: (ctx.save_for_backward(1), x * 1)[1]).apply(leaf(t, 1))
    saving = function(t, lambda ctx, x: (ctx.save_for_backward(x), x * 1)[1])
    x = leaf(t, 1) * 1
    y, z = saving.apply(x), saving.apply(x)
    z.backward()
    with pytest.raises(RuntimeError, match="already been freed"):
        _ = z.grad_fn.saved_tensors
    x.add_(1)
    with pytest.raises(RuntimeError, match="modified by an inplace"):
        _ = y.grad_fn.saved_tensors


@same_as_pytorch
def test_once_differentiable(t):
    backward = t.autograd.function.once_differentiable(lambda ctx, g: g * 3)
    x = leaf(t, 2)
    y = function(t, lambda ctx, x: x * 3, backward).apply(x)
    (first,) = t.autograd.grad((y * y).sum(), x, create_graph=True)
    with pytest.raises(RuntimeError, match="differentiate twice"):
        first.sum().backward()
    return first


@same_as_pytorch
def test_backward_inside_backward(t):
    def backward(ctx, grad):
        inner = leaf(t, 1)
        with t.enable_grad():
            y = custom.apply(inner, ctx.depth - 1) if ctx.depth else inner * 1
        y.backward(grad * 2)
        return inner.grad, None

    custom = function(t, lambda ctx, x, depth: (setattr(ctx, "depth", depth), x * 1)[1], backward)
    x = leaf(t, 1)
    custom.apply(x, 20).backward()
    return x.grad


@pytest.mark.parametrize("dirty", [False, True])
def test_saved_output_makes_no_cycle(dirty):
    def forward(ctx, x):
        y = x if dirty else x * 2
        ctx.mark_dirty(*[x] * dirty)
        ctx.save_for_backward(y)
        return y

    gc.disable()
    try:
        y = function(mt, forward).apply((leaf(mt, 2) * 1)[1:])
        alive = weakref.ref(y)
        del y
        assert alive() is None
    finally:
        gc.enable()


def test_nodes_cannot_be_made_by_hand():
    custom = function(mt, lambda ctx, x: x * 1)
    for cls in (custom._backward_cls, mt.autograd.graph.Node):
        with pytest.raises(TypeError):
            cls()
        with pytest.raises(TypeError):
            object.__new__(cls)
