"""Threads, fork and signals."""

import copy
import functools
import os
import signal
import sys
import threading
import time

import pytest

from framework import load, torch
from isolation import (
    ON_PYTORCH,
    TIME_FACTOR,
    close,
    exit_status_of_fork,
    isolated,
    on_threads,
    pytorch_fails,
    still_works,
    values,
)


@isolated(seconds=60)
def test_four_threads_train_to_the_same_result_as_one():
    nn, optim = load("nn"), load("optim")
    torch.manual_seed(0)
    x, target = torch.randn(128, 64), torch.randn(128, 8)
    models = [nn.Sequential(nn.Linear(64, 128), nn.Tanh(), nn.Linear(128, 8)) for _ in range(4)]

    def train(model):
        optimizer = optim.SGD(model.parameters(), lr=0.05, momentum=0.5)
        for _ in range(100):
            optimizer.zero_grad()
            (model(x) - target).pow(2).mean().backward()
            optimizer.step()
        return model(x)

    alone = [train(copy.deepcopy(model)) for model in models]
    sys.setswitchinterval(1e-5)
    for got, expected in zip(on_threads(*[functools.partial(train, m) for m in models]), alone):
        close(got, values(expected), rtol=1e-3, atol=1e-4)


@isolated(seconds=60)
def test_four_threads_lose_no_gradient_on_a_shared_leaf():
    w = torch.zeros(100_000, requires_grad=True)

    def accumulate():
        for _ in range(100):
            (w * 2).sum().backward()

    sys.setswitchinterval(1e-5)
    on_threads(*[accumulate] * 4)
    assert w.grad.min().item() == w.grad.max().item() == 800


@isolated()
def test_grad_mode_and_autocast_are_per_thread():
    w = torch.ones(4, 4, requires_grad=True)
    with torch.no_grad(), load("amp").autocast("cpu", dtype=torch.bfloat16):
        here, (there,) = w @ w, on_threads(lambda: w @ w)
    assert (here.dtype, here.requires_grad) == (torch.bfloat16, False)
    assert (there.dtype, there.requires_grad) == (torch.float32, True)


def _work_for_every_core():
    a = torch.ones(512, 512, requires_grad=True)
    (a @ a).relu().sum().backward()
    assert a.grad.min().item() == a.grad.max().item() == 1024
    assert (torch.rand(1 << 20) + 1).min().item() >= 1


@pytest.mark.parametrize(
    "threads",
    [
        "kernel_pool",
        "python_finished",
        pytest.param(
            "python_running",
            marks=pytorch_fails("the child usually hangs if another thread was computing"),
        ),
    ],
)
@isolated(seconds=60)
def test_fork_after_threads_were_used(threads):
    torch.set_num_threads(2)
    stop = threading.Event()
    patience = 2 if ON_PYTORCH and threads == "python_running" else 10

    def keep_busy():
        while not stop.is_set():
            _work_for_every_core()

    if threads == "kernel_pool":
        _work_for_every_core()
    elif threads == "python_finished":
        on_threads(*[_work_for_every_core] * 2)
    else:
        threading.Thread(target=keep_busy, daemon=True).start()
    for _ in range(10 if threads == "python_running" else 2):
        time.sleep(0.013)
        assert exit_status_of_fork(_work_for_every_core, seconds=patience) == 0
    stop.set()
    _work_for_every_core()


@isolated()
def test_ctrl_c_stops_a_training_loop():
    if signal.getsignal(signal.SIGINT) == signal.SIG_IGN:  # as under a shell's background job
        signal.signal(signal.SIGINT, signal.default_int_handler)
    w = torch.ones(128, 128, requires_grad=True)
    (w @ w).tanh().sum().backward()
    for delay in (0.05, 0.11, 0.17):
        deadline = time.monotonic() + 3 * TIME_FACTOR
        try:
            threading.Timer(delay, os.kill, (os.getpid(), signal.SIGINT)).start()
            while time.monotonic() < deadline:
                (w @ w).tanh().sum().backward()
        except KeyboardInterrupt:
            assert torch.is_grad_enabled()
            still_works()
        else:
            raise AssertionError("the interrupt was swallowed")


@pytorch_fails("signals are not looked at until backward has finished")
@isolated(seconds=60)
def test_ctrl_c_stops_one_long_backward():
    x, eye = torch.ones(384, 384, requires_grad=True), torch.eye(384)
    (x @ eye).sum().backward()
    x.grad = None
    y, nodes, started = x, 0, time.monotonic()
    while nodes < 200 or time.monotonic() - started < 0.8:
        y, nodes = y @ eye, nodes + 1
    loss = y.sum()
    signal.signal(signal.SIGALRM, signal.default_int_handler)  # Ctrl-C's handler, on a timer
    with pytest.raises(KeyboardInterrupt):
        signal.setitimer(signal.ITIMER_REAL, 0.05)
        loss.backward()
        time.sleep(1)
    assert x.grad is None, "backward ran to its end before the interrupt was noticed"
    still_works()
