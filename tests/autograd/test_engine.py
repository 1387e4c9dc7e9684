"""backward and grad: their options, their refusals, threads, and swapped leaves."""

import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

import mytorch as mt
from autograd.support import function, leaf, same_as_pytorch


@same_as_pytorch
def test_several_roots_and_inputs(t):
    xs = [leaf(t, 2) for _ in range(12)]
    ys = [x * xs[0] for x in xs]
    weights = [t.full((2,), float(i)) for i in range(13)]
    return t.autograd.grad([*ys, ys[1]], (x for x in [*xs, xs[0]]), weights), weights


@same_as_pytorch
def test_unused_inputs(t):
    x, unused = leaf(t, 2), leaf(t, 3)
    with pytest.raises(RuntimeError, match="not have been used"):
        t.autograd.grad(x.sum(), [x, unused])
    return (
        t.autograd.grad(x.sum(), [x, unused], allow_unused=True),
        t.autograd.grad(x.sum(), [unused], materialize_grads=True, create_graph=True),
    )


@same_as_pytorch
def test_dicts_and_edges_stand_for_tensors(t):
    x, w = leaf(t, 2), leaf(t, 2)
    y = x * w
    edge = t.autograd.graph.get_gradient_edge(y)
    y.mul_(3)
    by_name = t.autograd.grad(y.sum(), {"x": x, "w": w}, retain_graph=True)
    to_edge = t.autograd.grad(y.sum(), edge, retain_graph=True)
    t.autograd.backward([edge], [t.ones(2, dtype=x.dtype)], inputs={"x": x})
    return by_name, to_edge, x.grad, w.grad


def test_an_edge_to_no_output_is_refused():
    x = leaf(mt, 2)
    with pytest.raises(RuntimeError, match="no differentiable output 1"):
        mt.autograd.grad(x.sum(), mt.autograd.graph.GradientEdge(x.sin().grad_fn, 1))


@same_as_pytorch
def test_batched_gradients(t):
    x, unused = leaf(t, 3), leaf(t, 1)
    weights = leaf(t, 4, 3).detach()
    return t.autograd.grad(x.sin(), [x, unused], weights, allow_unused=True, is_grads_batched=True)


@same_as_pytorch
def test_given_and_shared_gradients_are_never_overwritten(t):
    a, b, weight = leaf(t, 3), leaf(t, 3), t.ones(3, dtype=t.float64)
    for _ in range(2):
        (a + b + a).backward(weight)
    b.grad.mul_(10)
    return a.grad, b.grad, weight


@same_as_pytorch
def test_refusals(t):
    x = leaf(t, 2)
    for call, phrase in [
        (lambda: x.sin().backward(), "only for scalar outputs"),
        (lambda: (x * 1j).sum().backward(), "only for real scalar outputs"),
        (lambda: x.sin().backward(t.ones(3)), "Mismatch in shape"),
        (lambda: t.ones(1).backward(), "does not require grad"),
        (lambda: t.autograd.grad(x.sum(), t.ones(1)), "does not require grad"),
        (lambda: x.sum().backward(inputs=[]), "cannot be empty"),
        (lambda: x.add_(1), "a leaf Variable"),
        (lambda: x[0].add_(1), "a view of a leaf Variable"),
        (lambda: (x * 1).unbind()[0].add_(1), "multiple views"),
    ]:
        with pytest.raises(RuntimeError, match=phrase):
            call()
    return x.grad


@pytest.mark.parametrize("write", ["view", "detach", "increment_version"])
@same_as_pytorch
def test_every_alias_shares_the_version_but_data(t, write):
    x = leaf(t, 2)
    y = x.exp()
    y.data.mul_(2)
    y.sum().backward(retain_graph=True)
    with t.no_grad():
        if write == "increment_version":
            t.autograd.graph.increment_version(y)
        else:
            (y[0] if write == "view" else y.detach()).zero_()
    with pytest.raises(RuntimeError, match="is at version 1; expected version 0"):
        y.sum().backward()
    return x.grad


@same_as_pytorch
def test_leaf_with_new_data_gets_a_new_accumulator(t):
    x = leaf(t, 2)
    old = x * 2
    x.data = t.ones(3, dtype=t.float32)
    (x * 2).sum().backward()
    return old, x.grad


def test_reshaping_in_place_under_no_grad_keeps_the_history_right():
    x = leaf(mt, 2, 3)
    y = x * 1
    with mt.no_grad():
        y.t_()
    y[0].sum().backward()
    assert x.grad.tolist() == [[1, 0, 0]] * 2


@same_as_pytorch
def test_variable_is_a_detached_tensor(t):
    made = t.autograd.Variable(leaf(t, 2) * 2, requires_grad=True)
    return made, made.is_leaf, type(made) is t.Tensor, isinstance(t.ones(1), t.autograd.Variable)


def test_threads_share_one_graph_with_python_nodes():
    x = mt.ones(5, requires_grad=True)
    hidden = function(mt, lambda ctx, x: x * 3).apply(x)
    hidden.retain_grad()
    loss = (hidden * hidden).sum()
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    try:
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(lambda _: loss.backward(retain_graph=True), range(400)))
    finally:
        sys.setswitchinterval(interval)
    assert x.grad.tolist() == [400 * 18] * 5 and hidden.grad.tolist() == [400 * 6] * 5


@same_as_pytorch
def test_swap_moves_long_shapes_histories_and_views(t):
    x = leaf(t, 2)
    a, b = (x * 2)[1:], t.ones(1, 1, 1, 1, 1, 2, 3).transpose(-1, -2).clone()
    t.utils.swap_tensors(a, b)
    t.utils.swap_tensors(a, a)
    b.mul_(3).sum().backward()
    return a, a.stride(), b, b._base, x.grad


@same_as_pytorch
def test_nodes_show_what_they_saved(t):
    x = leaf(t, 2)
    y = x.sin().exp()
    sine = y.grad_fn.next_functions[0][0]
    found = [y.grad_fn._saved_result, sine._saved_self is x, hasattr(sine, "_saved_result")]
    y.sum().backward()
    with pytest.raises(RuntimeError, match="already been freed"):
        _ = sine._saved_self
    return found, y._is_view(), y[0]._is_view()


def test_backward_in_inference_mode_leaves_normal_gradients():
    x = leaf(mt)
    y = x + 1
    with mt.inference_mode():
        y.backward()
    assert x.grad.item() == 1 and not x.grad.is_inference()
