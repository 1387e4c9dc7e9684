"""Hooks on tensors and nodes, retained gradients, saved-tensor hooks and anomaly mode."""

import gc
import weakref

import pytest

import mytorch as mt
from autograd.support import function, leaf, same_as_pytorch


@same_as_pytorch
def test_hooks_run_in_order_and_replace_gradients(t):
    x, seen = leaf(t, 3), []
    y = x * 2
    y.retain_grad()
    y.register_hook(lambda g: g + 1)
    y.register_hook(lambda g: g * 3)
    y.register_hook(lambda g: g * 100).remove()
    y.grad_fn.register_prehook(lambda gs: (seen.append(("pre", gs)), (gs[0] * 5,))[1])
    y.grad_fn.register_hook(
        lambda ins, outs: (seen.append(("post", ins, outs)), (-ins[0], None))[1]
    )
    x.register_hook(lambda g: seen.append(("leaf", g.clone(), x.grad is None)))
    x.register_post_accumulate_grad_hook(lambda p: seen.append(("done", p is x, p.grad.clone())))
    for _ in range(2):
        (y * y).sum().backward(retain_graph=True)
    return seen, x.grad, y.grad, y.retains_grad, x.retains_grad


@same_as_pytorch
def test_a_hook_stays_with_the_old_value_and_retain_grad_follows_the_new(t):
    x, seen = leaf(t, 4), []
    y = x * 1
    view = y[1:]
    for tensor in (y, view):
        tensor.retain_grad()
        tensor.register_hook(lambda g: seen.append(("old", g)))
    y.mul_(2)
    view.mul_(3)
    y.register_hook(lambda g: seen.append(("new", g)))
    (y.sum() + view.sum() * 10).backward()
    return sorted(seen, key=lambda item: item[0]), x.grad, y.grad, view.grad


@same_as_pytorch
def test_hooks_of_one_output_among_several(t):
    x, seen = leaf(t, 3), []
    a, b, c = x.unbind()
    b.retain_grad()
    b.register_hook(lambda g: g * 7)
    c.register_hook(seen.append)
    (a + b).backward()
    return x.grad, b.grad, seen, b.output_nr


@same_as_pytorch
def test_hooks_under_grad_and_inputs(t):
    x, w, seen = leaf(t, 2), leaf(t, 2), []
    y = x * w
    y.register_hook(lambda g: g * 5)
    w.register_hook(lambda g: seen.append("w"))
    y.grad_fn.register_prehook(lambda gs: seen.append("node"))
    x.register_post_accumulate_grad_hook(lambda p: seen.append("accumulated"))
    found = [t.autograd.grad(y.sum(), inputs, retain_graph=True) for inputs in ([y], [y, x], [w])]
    y.sum().backward(inputs=[y, x, x])
    return found, seen, x.grad, y.grad, w.grad


@same_as_pytorch
def test_accumulator_is_one_node_that_takes_hooks(t):
    x, seen = leaf(t, 2), []
    node = x.view(2).grad_fn.next_functions[0][0]
    node.register_hook(lambda ins, outs: seen.append((ins, outs, x.grad.clone())))
    node.metadata["note"] = 1
    again = t.autograd.graph.get_gradient_edge(x).node
    (x * 2).sum().backward()
    return seen, node.variable is x, again.metadata, type(node).__name__


@same_as_pytorch
def test_a_hook_may_remove_itself(t):
    x = leaf(t, 2)
    handle = x.register_hook(lambda g: (handle.remove(), g * 9)[1])
    x.sum().backward()
    x.sum().backward()
    return x.grad, len(x._backward_hooks)


@same_as_pytorch
def test_bad_hooks_are_refused(t):
    for hook, kind, phrase in [
        (lambda g: g[:1], RuntimeError, "changed the size"),
        (lambda g: g.float(), RuntimeError, "changed the type"),
        (lambda g: 1, TypeError, "int"),
    ]:
        y = leaf(t, 2) * 2
        y.register_hook(hook)
        with pytest.raises(kind, match=phrase):
            y.sum().backward()
    y = leaf(t, 2).sin()
    y.grad_fn.register_prehook(lambda gs: gs * 2)
    with pytest.raises(RuntimeError, match="incorrect number of values"):
        y.sum().backward()
    with pytest.raises(RuntimeError, match="doesn't require gradient"):
        t.ones(1).register_hook(print)
    with pytest.raises(RuntimeError, match="non-leaf"):
        y.register_post_accumulate_grad_hook(print)
    with pytest.raises(RuntimeError, match="requires_grad=False"):
        t.ones(1).retain_grad()
    with pytest.warns(UserWarning, match="not a leaf"):
        return y.grad


@pytest.mark.parametrize("when", ["before", "after"])
def test_a_hook_that_reshapes_a_gradient_in_place_is_refused(when):
    y = leaf(mt, 4).tanh().tanh()
    if when == "before":
        y.register_hook(lambda g: setattr(g, "data", mt.ones(1)))
    else:
        y.grad_fn.register_hook(lambda ins, outs: setattr(ins[0], "data", mt.ones(1)))
    with pytest.raises(RuntimeError, match=r"instead of float64 \[4\]"):
        (y * 2).sum().backward()


@pytest.mark.parametrize("mode", ["all", "any"])
@same_as_pytorch
def test_multi_grad_hook(t, mode):
    a, b, seen = leaf(t, 2), leaf(t, 2), []
    c, d = a * b, a.sin()
    handle = t.autograd.graph.register_multi_grad_hook((a, b, c, d), seen.append, mode=mode)
    c.sum().backward(retain_graph=True)
    c.sum().backward(inputs=(a,), retain_graph=True)
    handle.remove()
    c.sum().backward()
    return seen


@same_as_pytorch
def test_queued_callbacks_run_after_the_pass(t):
    x, seen = leaf(t, 2), []
    queue = t.autograd.Variable._execution_engine.queue_callback
    y = x * 2
    y.register_hook(lambda g: queue(lambda: (seen.append(x.grad), queue(lambda: seen.append(2)))))
    y.sum().backward()
    with pytest.raises(RuntimeError, match="during backward"):
        queue(print)
    return seen


@same_as_pytorch
def test_saved_tensor_hooks_supply_both_orders_of_gradient(t):
    x, stored = leaf(t, 3), []
    hooks = t.autograd.graph.saved_tensors_hooks

    def pack(tensor):
        stored.append(tensor.tolist())
        return len(stored) - 1

    with hooks(lambda _: 1 / 0, print), hooks(pack, lambda i: t.tensor(stored[i], dtype=x.dtype)):
        y = ((x * 2).exp() * x).sum()
    (first,) = t.autograd.grad(y, x, create_graph=True)
    with t.autograd.graph.save_on_cpu():
        z = (first * first).sum()
    return len(stored), first, t.autograd.grad(z, x)


@same_as_pytorch
def test_bad_saved_tensor_hooks_are_refused(t):
    graph = t.autograd.graph
    with graph.saved_tensors_hooks(lambda x: x, lambda x: "text"):
        y = leaf(t, 2).sin()
    with pytest.raises(TypeError, match="expected to be a Tensor"):
        y.sum().backward()
    with graph.saved_tensors_hooks(lambda x: x.add_(1), print), pytest.raises(RuntimeError):
        (leaf(t, 2) * 1).sin()
    disabled = graph.disable_saved_tensors_hooks("not here")
    with disabled, pytest.raises(RuntimeError, match="not here"), graph.save_on_cpu():
        pass
    return leaf(t, 2).sin()


def test_unpacked_tensor_of_another_shape_or_a_failed_pack_never_reaches_a_formula():
    with mt.autograd.graph.saved_tensors_hooks(lambda x: x, lambda x: x[:1]):
        y = leaf(mt, 4).tanh()
    with pytest.raises(RuntimeError, match="changed by the unpack hook"):
        y.sum().backward()
    y = leaf(mt, 4) * 2
    failing = mt.autograd.graph.saved_tensors_hooks(lambda x: 1 / 0, print)
    with failing, pytest.raises(ZeroDivisionError):
        y.exp_()
    with pytest.raises(RuntimeError):
        y.sum().backward()


def test_cycle_through_a_packed_value_is_collected():
    box = []
    with mt.autograd.graph.saved_tensors_hooks(lambda x, box=box: box, print):
        box.append(leaf(mt, 2).sin())
    alive = weakref.ref(box[0])
    del box
    gc.collect()
    assert alive() is None


@same_as_pytorch
def test_anomaly_mode_names_the_node_and_the_forward_line(t):
    poison = function(t, lambda ctx, x: x.clone(), lambda ctx, g: g * float("nan"))
    with t.autograd.set_detect_anomaly(True):
        y = poison.apply(leaf(t, 2)).sum()
        with (
            pytest.warns(UserWarning, match=r"(?s)Error detected in CustomBackward.*poison\.apply"),
            pytest.raises(RuntimeError, match="'CustomBackward' returned nan values in its 0th"),
        ):
            y.backward()
        with pytest.warns(UserWarning), t.autograd.detect_anomaly(check_nan=False):
            y.backward()
        inside = t.is_anomaly_enabled(), t.is_anomaly_check_nan_enabled()
    return inside, t.is_anomaly_enabled()
