"""Worker processes: what they carry, how they fail, and that they end."""

import os
import select
import signal
import subprocess
import sys
import threading
import time

import pytest

import mytorch
from mytorch.utils.data import DataLoader, TensorDataset, get_worker_info

pytestmark = pytest.mark.filterwarnings("ignore")


def loader_of(make, count=4, **options):
    """Batch i is make(i), made in a worker."""
    return DataLoader(range(count), None, collate_fn=make, **{"num_workers": 2, **options})


def assert_ended(iterator_workers):
    assert not any(process.is_alive() for process in iterator_workers)


@pytest.mark.parametrize("method", ["fork", "spawn", "forkserver"])
def test_start_methods(method):
    rows = mytorch.rand(6, 9000)
    loader = DataLoader(TensorDataset(rows), 2, num_workers=2, multiprocessing_context=method)
    assert mytorch.equal(mytorch.cat([batch for (batch,) in loader]), rows)


@pytest.mark.parametrize("width", [2, 5000])
def test_tensors_arrive_as_they_were(width):
    def make(index):
        mytorch.manual_seed(index)
        values = mytorch.randn(2, 3, 2, width + 7 * (index % 3))
        return {
            "plain": values,
            "again": values,
            "channels_last": values.contiguous(memory_format=mytorch.channels_last),
            "gaps": values[:, 1, :, ::2],
            "expanded": values[0, 0, 0, :1].expand(4),
            "conjugate": mytorch.complex(values, values).conj(),
            "bfloat16": values.bfloat16(),
            "empty": values[:0],
            "scalar": mytorch.tensor(index),
            "leaf": mytorch.ones(2, requires_grad=True),
        }

    for index, batch in enumerate(list(loader_of(make, 9))):
        for name, expected in make(index).items():
            assert batch[name].dtype == expected.dtype and mytorch.equal(batch[name], expected)
        assert batch["again"] is batch["plain"] and batch["leaf"].requires_grad
        assert batch["channels_last"].is_contiguous(memory_format=mytorch.channels_last)


def test_long_requests_and_replies_do_not_block_each_other():
    loader = DataLoader(range(400_000), 100_000, num_workers=1, collate_fn=list)
    assert [batch[-1] for batch in loader] == [99_999, 199_999, 299_999, 399_999]


def test_kept_batches_hold_no_descriptors():
    list(loader_of(int))
    before = os.listdir("/proc/self/fd")
    batches = list(loader_of(lambda index: mytorch.full((20_000,), index), 60))
    assert [batch[-1].item() for batch in batches] == list(range(60))
    assert len(os.listdir("/proc/self/fd")) <= len(before)


def test_worker_knows_itself():
    def describe(_):
        info = get_worker_info()
        facts = info.id, info.num_workers, info.seed == mytorch.initial_seed()
        return *facts, mytorch.get_num_threads(), os.environ["TEST_WORKER"]

    def init(index):
        os.environ["TEST_WORKER"] = str(index)

    assert list(loader_of(describe, 2, worker_init_fn=init)) == [
        (0, 2, True, 1, "0"),
        (1, 2, True, 1, "1"),
    ]
    assert get_worker_info() is None


def test_persistent_workers_stay_and_forget_an_abandoned_epoch():
    loader = loader_of(lambda index: (index, os.getpid()), 9, persistent_workers=True)
    first = list(loader)
    next(iter(loader))
    assert list(loader) == first


def test_out_of_order_batches_overtake_a_waiting_worker():
    gate, opener = os.pipe()
    batches = iter(loader_of(lambda i: i or os.read(gate, 1), 8, in_order=False, prefetch_factor=1))
    assert [next(batches) for _ in range(7)] == list(range(1, 8))
    os.write(opener, b"!")
    assert list(batches) == [b"!"]
    os.close(gate)
    os.close(opener)


def test_exception_keeps_its_type_and_traceback_and_the_epoch_goes_on():
    batches = iter(loader_of(lambda index: {0: "a", 2: "c"}[index], 3))
    assert next(batches) == "a"
    with pytest.raises(KeyError, match=r"(?s)worker process 1.\nOriginal Traceback.*KeyError: 1"):
        next(batches)
    assert list(batches) == ["c"]


def test_exception_of_a_local_class_arrives_as_its_base():
    class Local(ValueError):
        pass

    def fail(_):
        raise Local("why")

    with pytest.raises(ValueError, match=r"(?s)Caught Local.*why"):
        list(loader_of(int, worker_init_fn=fail))


def test_unpicklable_batch_is_reported():
    with pytest.raises(TypeError, match=r"(?s)could not send its batch.*cannot pickle"):
        list(loader_of(lambda _: threading.Lock()))


@pytest.mark.parametrize(
    ("die", "cause"),
    [
        (lambda _: os._exit(3), "exit code 3"),
        (lambda _: os.kill(os.getpid(), signal.SIGKILL), "signal 9"),
    ],
)
def test_dead_worker_is_reported(die, cause):
    batches = iter(loader_of(die))
    with pytest.raises(RuntimeError, match=f"exited unexpectedly.*{cause}"):
        next(batches)
    assert_ended(batches._workers)


def test_timeout_and_dropping_an_iterator_whose_workers_are_stuck():
    batches = iter(loader_of(lambda _: time.sleep(600), timeout=0.05))
    with pytest.raises(RuntimeError, match=r"timed out after 0\.05 seconds"):
        next(batches)
    workers = batches._workers
    del batches
    assert_ended(workers)


def test_iterator_is_released_after_a_worker_exception():
    batches = iter(loader_of(lambda index: 1 / index))
    with pytest.raises(ZeroDivisionError):
        next(batches)
    workers = batches._workers
    del batches
    assert_ended(workers)


@pytest.mark.parametrize("ending", ["pass", "os.kill(os.getpid(), 9)"])
def test_workers_end_with_their_parent(ending):
    script = f"""
import os
from mytorch.utils.data import DataLoader
batches = iter(DataLoader(range(99), num_workers=2, persistent_workers=True))
next(batches)
{ending}
"""
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE) as parent:
        # The pipe closes when the last worker that inherited it has gone.
        assert select.select([parent.stdout], [], [], 60)[0]
    assert parent.returncode == (0 if ending == "pass" else -9)
