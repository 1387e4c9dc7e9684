"""Three workers, which have a process group too."""

import gc
import pickle
import threading
import weakref
from pathlib import Path

import pytest

import mytorch as torch
import mytorch.distributed as dist
from distributed.launching import until
from distributed.ranks import Ranks
from distributed.replicas import batch, mean_grads, mlp, square
from mytorch.distributed import autograd, rpc
from mytorch.distributed.optim import DistributedOptimizer


def start(rank):
    url = Path("rpc").resolve().as_uri()
    options = rpc.TensorPipeRpcBackendOptions(init_method=url, num_worker_threads=2)
    rpc.init_rpc(f"w{rank}", rank=rank, world_size=3, rpc_backend_options=options)


def on_rank_zero(rank, name):
    if rpc._agent.active is None:
        start(rank)
    if rank == 0:
        globals()[name]()


@pytest.fixture(scope="module")
def trio(tmp_path_factory):
    ranks = Ranks(3, tmp_path_factory.mktemp("rpc"))
    yield ranks
    ranks.stop()


def echo(*values):
    return values


def storage_size(tensor):
    return tensor.untyped_storage().nbytes()


def check_tensors_arrive_as_they_left():
    x = torch.arange(12.0).view(3, 4)
    sent = [x.t(), x[1], x.bfloat16(), x > 3, torch.empty(0, 2), torch.tensor(1j).conj()]
    sent += [torch.nn.Parameter(x + 1), torch.ones(2, requires_grad=True) * 2, torch.rand(1 << 20)]
    got = rpc.rpc_sync("w1", echo, sent)
    for a, b in zip(sent, got, strict=True):
        assert (type(a), a.dtype, a.stride()) == (type(b), b.dtype, b.stride())
        assert torch.equal(a, b) and a.requires_grad == b.requires_grad
    got[1].zero_()
    assert got[0][:, 1].sum() == 0 and x[1].sum() == 22
    assert rpc.rpc_sync(2, storage_size, (sent[-1][:3],)) == 12
    layer = torch.nn.Linear(4, 2)
    assert torch.equal(rpc.rpc_sync(rpc.get_worker_info(), layer, (x,)), layer(x))


def relay(route):
    rest = rpc.rpc_sync(route[0], relay, (route[1:],)) if route else []
    return [rpc.get_worker_info().name, *rest]


@rpc.functions.async_execution
def add_elsewhere(x):
    return rpc.rpc_async("w2", torch.add, (x, 1)).then(lambda done: done.value() * 2)


def check_calls_nest():
    assert rpc.rpc_sync("w1", relay, ([2, 0, 1, 2],)) == ["w1", "w2", "w0", "w1", "w2"]
    futures = [rpc.rpc_async("w1", add_elsewhere, (torch.tensor(i),)) for i in range(50)]
    assert torch.futures.wait_all(futures) == [2 * i + 2 for i in range(50)]
    blocking = futures[0].then(lambda _: rpc.rpc_sync("w1", relay, ([],)))
    assert blocking.wait() == ["w1"]


class Picky(Exception):
    def __init__(self, code, why):
        super().__init__(why)
        self.code = code


def fail(how):
    class Local(KeyError):
        pass

    raise {"picky": Picky(7, "no"), "local": Local("no"), "exit": SystemExit(3)}[how]


def check_exceptions():
    with pytest.raises(Picky, match=r"On WorkerInfo\(id=1, name=w1\)") as caught:
        rpc.rpc_sync("w1", fail, ("picky",))
    assert caught.value.code == 7 and "in fail" in str(caught.value)
    broken = rpc.remote("w1", fail, ("local",))
    for error, message, action in [
        (KeyError, "Local", broken.to_here),
        (KeyError, "Local", broken.rpc_sync().anything),
        (KeyError, "Local", lambda: rpc.rpc_sync("w2", read, (broken,))),
        (UnicodeDecodeError, "byte 0xff", lambda: rpc.rpc_sync("w1", bytes.decode, (b"\xff",))),
        (RuntimeError, "SystemExit", lambda: rpc.rpc_sync("w1", fail, ("exit",))),
        (TypeError, "cannot pickle", lambda: rpc.rpc_sync("w1", threading.Lock)),
        (TypeError, "cannot pickle", lambda: rpc.rpc_sync("w1", echo, (threading.Lock(),))),
        (TypeError, "callable", lambda: rpc.remote("w1", 3)),
        (RuntimeError, "Unknown destination worker w9", lambda: rpc.rpc_sync("w9", echo)),
        (RuntimeError, "Call it on owner", broken.local_value),
        (RuntimeError, "only in RPC", lambda: pickle.dumps(broken)),
        (RuntimeError, "already initialized", lambda: start(0)),
    ]:
        with pytest.raises(error, match=message):
            action()


gate = torch.futures.Future()
made = weakref.WeakSet()
kept = []


class Account:
    def __init__(self, balance=0):
        self.balance = balance
        made.add(self)

    def add(self, amount):
        self.balance += amount
        return self.balance

    @rpc.functions.async_execution
    def doubled(self):
        return add_elsewhere(torch.tensor(self.balance - 1))


@rpc.functions.async_execution
def account_after_gate():
    return gate.then(lambda done: Account(done.value()))


def open_gate():
    gate.set_result(100)


def read(reference):
    return reference.to_here()


def check_timeouts_and_values_that_come_late():
    with pytest.raises(RuntimeError, match=r"more than set timeout \(10 ms\) on w2"):
        rpc.rpc_sync("w2", account_after_gate, timeout=0.01)
    late = rpc.remote("w2", account_after_gate)
    with pytest.raises(RuntimeError, match="more than set timeout"):
        late.to_here(0.01)
    sums = [late.rpc_async().add(0) for _ in range(5)]  # more than there are threads
    assert not late.confirmed_by_owner()
    rpc.rpc_sync("w2", open_gate)
    assert torch.futures.wait_all(sums) == [100] * 5


def keep(reference):
    kept.append(reference)


def spend_kept():
    return kept.pop().rpc_sync().add(1)


def count_accounts():
    gc.collect()
    return len(made)


def check_references_keep_a_value_alive_and_no_longer():
    account = rpc.remote("w1", Account, (5,))
    assert account.rpc_sync().add(1) == 6 and account.remote().add(amount=1).to_here() == 7
    assert account.rpc_async().doubled().wait() == 14 and account.to_here().balance == 7
    assert (account.owner_name(), account.is_owner()) == ("w1", False)
    rpc.rpc_sync("w2", keep, (account,))
    del account
    for _ in range(30):  # each is dropped here while it is still on its way
        rpc.rpc_async("w2", echo, (rpc.remote("w1", Account),))
    until(lambda: rpc.rpc_sync("w1", count_accounts) == 1)
    assert rpc.rpc_sync("w2", spend_kept) == 8
    until(lambda: rpc.rpc_sync("w1", count_accounts) == 0)


def make_layer(seed):
    torch.manual_seed(seed)
    return torch.nn.Linear(3, 3)


def parameters_of(layer):
    return [rpc.RRef(each) for each in layer.local_value().parameters()]


def count_contexts():
    return len(rpc._agent.current().contexts)


def check_training_across_workers_matches_one_process():
    layers = [rpc.remote(rank, make_layer, (rank,)) for rank in (1, 2)]
    own, twins = make_layer(0), torch.nn.ModuleList(map(make_layer, range(3)))
    references = [rpc.RRef(each) for each in own.parameters()]
    for layer in layers:
        references += rpc.rpc_sync(layer.owner(), parameters_of, (layer,))
    optimizer = DistributedOptimizer(torch.optim.Adam, references, lr=0.1)
    plain, x = torch.optim.Adam(twins.parameters(), lr=0.1), torch.randn(4, 3)
    for step in range(3):
        plain.zero_grad()
        hidden = twins[0](x)
        (twins[2](twins[1](hidden).relu() + hidden) * hidden).sum().backward()
        plain.step()
        with autograd.context() as context:
            hidden = own(x)
            middle = layers[0].remote().forward(hidden).to_here().relu_()
            out = layers[1].rpc_sync().forward(middle + hidden)
            loss = rpc.remote("w1", torch.dot, (out.flatten(), hidden.flatten()))
            loss.backward(context) if step else autograd.backward(context, [loss.to_here()])
            gradients = autograd.get_gradients(context)
            torch.testing.assert_close(gradients[own.weight], twins[0].weight.grad)
            assert len(gradients) == 2 and own.weight.grad is None
            optimizer.step(context)
    torch.testing.assert_close([each.to_here() for each in references], list(twins.parameters()))
    until(lambda: not any(rpc.rpc_sync(rank, count_contexts) for rank in range(3)))
    with pytest.raises(RuntimeError, match="Could not find autograd context"):
        optimizer.step(context)


def check_graphs_are_freed_on_every_worker_unless_retained():
    x = torch.tensor(3.0, requires_grad=True)
    with autograd.context() as context:
        far = rpc.rpc_sync("w1", torch.square, (x,))
        autograd.backward(context, [far], retain_graph=True)
        autograd.backward(context, [far])
        near = x * x
        autograd.backward(context, [near])
        assert autograd.get_gradients(context)[x] == 18
        for root in (far, near):
            with pytest.raises(RuntimeError, match="a second time"):
                autograd.backward(context, [root])


@pytest.mark.parametrize("name", [name for name in globals() if name.startswith("check_")])
def test_calls(trio, name):
    trio.run(on_rank_zero, name)


def on_replicas(rank):
    if rpc._agent.active is None:
        start(rank)
    for options in ({}, {"gradient_as_bucket_view": True, "find_unused_parameters": True}):
        model = torch.nn.parallel.DistributedDataParallel(mlp(), **options)
        for step in range(2):
            expected = mean_grads(model.module, lambda twin, r, step=step: square(twin, r, step))
            with autograd.context() as context:
                squares = rpc.rpc_sync((rank + 1) % 3, torch.square, (model(batch(rank, step)),))
                autograd.backward(context, [squares.mean()])
                gradients = autograd.get_gradients(context)
            torch.testing.assert_close([gradients[p] for p in model.parameters()], expected)
            assert all(p.grad is None for p in model.parameters())


def test_data_parallel_modules_average_the_gradients_of_a_context(trio):
    trio.run(on_replicas)


def hop(left):
    kept.append(left)
    if left:
        rpc.rpc_async((rpc.get_worker_info().id + 1) % 3, hop, (left - 1,))


def on_shutdown(rank):
    if rpc._agent.active is not None:
        rpc.shutdown()
    with pytest.raises(RuntimeError, match="has not been initialized"):
        rpc.get_worker_info()
    start(rank)
    if rank == 0:
        hop(29)
    rpc.shutdown()
    dist.all_reduce(hops := torch.tensor(len(kept)))
    return hops.item()


def test_rpc_starts_again_and_shutdown_waits_for_calls_that_nobody_awaits(trio):
    assert trio.run(on_shutdown) == [30] * 3


def test_a_dead_peer_fails_calls_and_shutdown(launchers):
    script = launchers.script("""
        import os
        from mytorch.distributed import rpc

        rpc.init_rpc("w" + os.environ["RANK"])
        steps = [lambda: rpc.rpc_sync("w1", os._exit, (0,), timeout=0)] * 2
        for step in steps * (os.environ["RANK"] == "0") + [rpc.shutdown]:
            try:
                step()
            except RuntimeError as error:
                print(error)
    """)
    output = launchers.run("--nproc-per-node=2", script)
    assert output.count("lost the worker w1") == 3


@pytest.mark.slow
def test_a_dead_peer_is_noticed_amid_other_mail_and_by_a_busy_shutdown(launchers):
    script = launchers.script("""
        import os, sys, threading, time
        from mytorch.distributed import rpc

        def leave():
            rpc.rpc_async("w0", time.sleep, (600,))
            rpc.rpc_async("w0", len, (bytes(1 << 27),))
            os._exit(0)

        rpc.init_rpc("w" + os.environ["RANK"])
        if os.environ["RANK"] == "1":
            threading.Event().wait()
        call = rpc.rpc_async("w1", leave, timeout=0)
        while not call.done():
            assert rpc.rpc_sync("w0", abs, (-1,), timeout=0) == 1
        for step in (call.wait, rpc.shutdown):
            try:
                step()
            except RuntimeError as error:
                print(error)
    """)
    output = launchers.run("--nproc-per-node=2", script)
    assert output.count("lost the worker w1") == 2
