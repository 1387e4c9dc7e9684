"""Deep graphs and errors inside backward."""

import threading

import pytest

from framework import load, torch
from isolation import attempt, doubling_function, isolated, on_threads, refused, still_works


@isolated(seconds=120)
def test_million_node_graph_backward_and_destruction():
    x, one = torch.ones(1, requires_grad=True), torch.ones(1)
    y = x
    for _ in range(500_000):
        y = y * one + one
    y.backward(retain_graph=True)  # retained, so the whole chain is still there to destroy
    assert y.item() == 500_001 and x.grad.item() == 1
    del y
    still_works()


@pytest.mark.parametrize("link", ["saved_input", "saved_output", "view", "python_function"])
@isolated(seconds=60)
def test_long_chain_is_destroyed_on_a_small_stack(link):
    step = {"saved_input": torch.sin, "saved_output": torch.tanh, "view": lambda t: t.view(1)}.get(
        link
    )
    step = step or doubling_function(lambda ctx, y: ctx.save_for_backward(y)).apply

    def build_and_drop():
        y = torch.zeros(1, requires_grad=True)
        for _ in range(50_000):
            y = step(y)
        del y

    threading.stack_size(512 * 1024)
    on_threads(build_and_drop)


@isolated()
def test_mistakes_inside_backward_raise_and_leave_the_engine_usable():
    class Returns(load("autograd").Function):
        @staticmethod
        def forward(ctx, x, answer):
            ctx.answer = answer
            return x.clone()

        @staticmethod
        def backward(ctx, grad):
            return ctx.answer(grad)

    x = torch.ones(3, requires_grad=True)
    Returns.apply(x, lambda g: (g, None)).sum().backward()
    refused(Returns.apply(x, lambda g: 1 / 0).sum().backward, ZeroDivisionError)
    for what, answer in {
        "too few": lambda g: g,
        "too many": lambda g: (g, None, g),
        "wrong shape": lambda g: (torch.ones(7), None),
        "not a tensor": lambda g: ("text", None),
    }.items():
        refused(
            Returns.apply(x, answer).sum().backward, (RuntimeError, TypeError, ValueError), what
        )
    y = x * 2
    y.register_hook(lambda g: torch.ones(7))
    refused(y.sum().backward, RuntimeError, "a hook that changes the shape")
    loss = x.exp().sum()
    loss.backward()
    refused(loss.backward, RuntimeError, "a second backward")
    y = x.exp()
    y.add_(1)
    refused(y.sum().backward, RuntimeError, "backward through an overwritten value")
    assert torch.is_grad_enabled()
    still_works()


@pytest.mark.parametrize("change", ["data", "set_", "swap_tensors"])
@isolated()
def test_saved_tensor_replaced_before_backward_is_not_read_out_of_bounds(change):
    n = 1 << 20
    x, saved = torch.ones(n, requires_grad=True), torch.full((n,), 3.0)
    loss = (x * saved).sum()
    if change == "data":
        saved.data = torch.full((2,), 3.0)
    elif change == "set_":
        saved.set_(torch.full((2,), 3.0))
    else:
        attempt(lambda: load("utils").swap_tensors(saved, torch.full((2,), 3.0)))
    if attempt(loss.backward)[1] is None:
        assert x.grad.min().item() == x.grad.max().item() == 3
    still_works()
