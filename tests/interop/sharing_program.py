"""What test_multiprocessing.py runs: `sharing_program.py FUNCTION START_METHOD`."""

import gc
import importlib
import os
import resource
import signal
import sys
import time

import mytorch
from mytorch import nn


def load_package():
    return importlib.import_module("mytorch.multiprocessing")


def shared_files():
    gc.collect()
    paths = [f"/proc/self/fd/{name}" for name in os.listdir("/proc/self/fd")]
    return sum("memfd" in os.path.realpath(path) for path in paths)


def raised(kind, function, *arguments, **options):
    try:
        function(*arguments, **options)
    except kind as error:
        return error
    raise AssertionError(f"no {kind.__name__}")


class Tagged(mytorch.Tensor):
    pass


def echo(given, inbox, outbox):
    load_package()
    given["view"].fill_(1)
    given["storage"][0] = 9
    assert given["view"].data_ptr() == given["whole"][1].data_ptr()
    while (message := inbox.get()) is not None:
        outbox.put(message)


def queues(method):
    context = load_package().get_context(method)
    whole, storage = mytorch.zeros(3, 4).share_memory_(), mytorch.UntypedStorage(4).share_memory_()
    inbox, outbox = context.Queue(), context.SimpleQueue()
    given = {"whole": whole, "view": whole[1], "storage": storage}
    child = context.Process(target=echo, args=(given, inbox, outbox), daemon=True)
    child.start()

    def round_trip(message):
        inbox.put(message)
        return outbox.get()

    back = round_trip(whole.T[2:])
    assert (back.data_ptr(), back.stride()) == (whole[0, 2].data_ptr(), (1, 4))
    assert whole.sum(1).tolist() == [0, 4, 0] and storage[0] == 9
    model = nn.Sequential(nn.Linear(2, 2), nn.BatchNorm1d(2))
    twin = round_trip(model)
    assert type(twin[0].weight) is nn.Parameter and twin[0].weight.requires_grad
    for ours, theirs in zip(model.state_dict().values(), twin.state_dict().values()):
        assert ours.is_shared() and ours.data_ptr() == theirs.data_ptr()
    tagged = mytorch.tensor([1j]).conj().as_subclass(Tagged)
    tagged.note = "kept"
    back = round_trip(tagged)
    assert (type(back), back.note, back.tolist()) == (Tagged, "kept", [-1j])
    assert round_trip(mytorch.empty(0, 2)).shape == (0, 2)
    assert round_trip(mytorch.empty(2, device="meta")).is_meta
    array = (lent := mytorch.arange(100)).numpy()
    assert round_trip(lent).equal(lent) and array.ctypes.data == lent.data_ptr()
    before = shared_files()
    for number in range(30):
        assert round_trip(mytorch.full((100,), number))[-1] == number
    round_trip(0)
    assert shared_files() <= before
    inbox.put(None)
    child.join()
    assert child.exitcode == 0


def train(rank, model):
    mytorch.manual_seed(rank)
    mytorch.set_num_threads(1)
    optimizer = mytorch.optim.SGD(model.parameters(), lr=0.05)
    for _ in range(150):
        x = mytorch.randn(16, 2)
        optimizer.zero_grad()
        nn.functional.mse_loss(model(x), x @ mytorch.tensor([[2.0], [-3.0]]) + 1).backward()
        optimizer.step()


def hogwild(method):
    model = nn.Linear(2, 1).share_memory()
    load_package().start_processes(train, (model,), nprocs=2, start_method=method)
    mytorch.testing.assert_close(model.weight, mytorch.tensor([[2.0, -3.0]]), atol=1e-3, rtol=0)
    assert model.weight.grad is None
    del model
    assert shared_files() == 0


def increment(tensors):
    for tensor in tensors:
        tensor += 1


def standard_library(method):
    """Without the package, only what was shared by hand is shared."""
    import multiprocessing

    resource.setrlimit(resource.RLIMIT_NOFILE, (128, resource.getrlimit(resource.RLIMIT_NOFILE)[1]))
    tensors = [mytorch.zeros(1).share_memory_() for _ in range(300)] + [mytorch.zeros(1)]
    child = multiprocessing.get_context(method).Process(target=increment, args=(tensors,))
    child.start()
    child.join()
    assert mytorch.cat(tensors).tolist() == [1] * 300 + [0]


def send_and_crash(queue):
    load_package()
    queue.put(mytorch.arange(3))
    os.kill(os.getpid(), signal.SIGKILL)


def dead_sender(method):
    package = load_package()
    context = package.get_context(method)

    def receive():
        queue = context.SimpleQueue()
        child = context.Process(target=send_and_crash, args=(queue,))
        child.start()
        child.join()
        return queue.get()

    assert "sender has ended" in str(raised(ConnectionError, receive))
    raised(AssertionError, package.set_sharing_strategy, "post")
    package.set_sharing_strategy("file_system")
    assert package.get_sharing_strategy() == "file_system"
    assert receive().tolist() == [0, 1, 2]
    dumps = package.reductions.ForkingPickler.dumps
    assert "non-leaf" in str(raised(RuntimeError, dumps, mytorch.ones(1, requires_grad=True) * 2))
    assert shared_files() == 0


def fail(rank, how):
    if rank == 0:
        time.sleep(60)
    elif how == "raise":
        raise ValueError("long " * 50_000)
    elif how == "exit":
        sys.exit(3)
    os.kill(os.getpid(), signal.SIGKILL)


def failures(method):
    import pickle

    package = load_package()

    def failure(kind, how):
        context = package.start_processes(fail, (how,), 2, join=False, start_method=method)
        error = pickle.loads(pickle.dumps(raised(kind, context.join)))
        assert (error.error_index, error.pid) == (1, context.pids()[1])
        assert context.processes[0].exitcode == -signal.SIGTERM
        return error

    text = str(failure(package.ProcessRaisedException, "raise"))
    assert "-- Process 1 terminated with the following error" in text and "ValueError: long" in text
    error = failure(package.ProcessExitedException, "exit")
    assert (str(error), error.exit_code) == ("process 1 terminated with exit code 3", 3)
    assert failure(package.ProcessExitedException, "kill").signal_name == "SIGKILL"
    context = package.start_processes(fail, ("",), join=False, start_method=method)
    assert context.join(0.01) is False
    context.processes[0].kill()
    raised(package.ProcessExitedException, context.join)


def loader(method):
    load_package()
    data = mytorch.utils.data
    dataset = data.TensorDataset(mytorch.arange(8))
    batches = data.DataLoader(dataset, 4, num_workers=1, multiprocessing_context=method)
    assert [batch.tolist() for (batch,) in batches] == [[0, 1, 2, 3], [4, 5, 6, 7]]


if __name__ == "__main__":
    globals()[sys.argv[1]](sys.argv[2])
