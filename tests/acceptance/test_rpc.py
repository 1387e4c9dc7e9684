"""RPC between two processes on this machine. Each `on_*` function runs in both."""

import threading

import pytest

from framework import load, torch
from workers import Pair


@pytest.fixture(scope="module")
def rpc_pair(tmp_path_factory):
    pair = Pair("rpc", tmp_path_factory.mktemp("rpc"))
    yield pair
    pair.stop()


def name_and_double(x):
    return load("distributed.rpc").get_worker_info().name, x * 2


def on_calls(rank):
    rpc, peer, x = load("distributed.rpc"), f"worker{1 - rank}", torch.tensor([rank + 1.0])
    name, doubled = rpc.rpc_sync(peer, name_and_double, args=(x,))
    later = rpc.rpc_async(peer, torch.add, args=(x, 10)).then(lambda done: done.value().item())
    return name, doubled.item(), later.wait()


def test_rpc_runs_on_the_named_worker(rpc_pair):
    assert rpc_pair.run(on_calls) == [["worker1", 2, 11], ["worker0", 4, 12]]


def refuse(reason):
    raise ValueError(reason)


def on_remote_exception(rank):
    rpc = load("distributed.rpc")
    if rank == 0:
        with pytest.raises(ValueError, match="shelf is empty"):
            rpc.rpc_sync("worker1", refuse, args=("shelf is empty",))
        return rpc.rpc_sync("worker1", name_and_double, args=(4,))


def test_remote_exception_reaches_the_caller_and_is_logged_by_the_callee(rpc_pair):
    assert rpc_pair.run(on_remote_exception) == [["worker1", 8], None]
    assert "shelf is empty" in rpc_pair.log(1)


def fetch(reference):
    return reference.is_owner(), reference.owner().name, reference.to_here().tolist()


def on_local_rref(rank):
    rpc, tensor, thing = load("distributed.rpc"), torch.tensor([rank, 9]), threading.Event()
    assert rpc.RRef(thing).local_value() is thing
    assert rpc.RRef({"n": [1, 2]}).local_value() == {"n": [1, 2]}
    reference = rpc.RRef(tensor)
    assert reference.is_owner() and reference.local_value() is tensor
    return rpc.rpc_sync(f"worker{1 - rank}", fetch, args=(reference,))


def test_local_rref_holds_any_object_and_can_be_fetched_by_a_peer(rpc_pair):
    expected = [[False, "worker0", [0, 9]], [False, "worker1", [1, 9]]]
    assert rpc_pair.run(on_local_rref) == expected


class Server:
    """Waits for two gradients, applies their mean, then answers both senders."""

    def __init__(self):
        self.weight = torch.zeros(1, requires_grad=True)
        self.optimizer = torch.optim.SGD([self.weight], lr=0.5)
        self.lock, self.pending, self.answer = threading.Lock(), [], torch.futures.Future()

    def submit(self, gradient):
        with self.lock:
            answer = self.answer
            self.pending.append(gradient)
            if len(self.pending) == 2:
                self.weight.grad = torch.stack(self.pending).mean(0)
                self.optimizer.step()
                self.pending, self.answer = [], torch.futures.Future()
                answer.set_result(self.weight.detach().clone())
        return answer


def submit(server, gradient):
    return server.local_value().submit(gradient)


def trainer(server, goal):
    rpc, weight, history = load("distributed.rpc"), torch.zeros(1), []
    for _ in range(3):
        weight = rpc.rpc_sync(server.owner(), submit, args=(server, weight - goal))
        history.append(weight.item())
    return history


def on_marking_submit_asynchronous(rank):
    globals()["submit"] = load("distributed.rpc").functions.async_execution(submit)


def on_parameter_server(rank):
    rpc = load("distributed.rpc")
    if rank == 0:
        server = rpc.RRef(Server())
        jobs = [rpc.rpc_async("worker1", trainer, args=(server, goal)) for goal in (6.0, 10.0)]
        return torch.futures.wait_all(jobs)


def test_parameter_server_updates_once_per_batch_of_trainers(rpc_pair):
    rpc_pair.run(on_marking_submit_asynchronous)
    assert rpc_pair.run(on_parameter_server)[0] == [[4, 6, 7], [4, 6, 7]]


def test_rpc_shuts_down_cleanly(rpc_pair):
    rpc_pair.run(on_calls)
    assert rpc_pair.stop() == [0, 0]
