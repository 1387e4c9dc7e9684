import gc
import os
import random
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest

import mytorch.distributed as dist
from mytorch.distributed._stores.server import HELLO
from mytorch.distributed._stores.table import LARGEST_MESSAGE, encode

BRIEF = timedelta(milliseconds=20)


def serve(**options):
    return dist.TCPStore("127.0.0.1", 0, is_master=True, **options)


@pytest.fixture(params=["hash", "file", "tcp", "prefix"])
def pair(request, tmp_path):
    """Two handles on one store."""
    if request.param == "file":
        return [dist.FileStore(str(tmp_path / "store"), 2) for _ in range(2)]
    if request.param == "tcp":
        master = serve()
        return master, dist.TCPStore("127.0.0.1", master.port)
    store = dist.HashStore() if request.param == "hash" else dist.PrefixStore("p", serve())
    return store, store.clone()


def test_values_counters_and_queues(pair):
    a, b = pair
    before = b.num_keys()
    a.set("text", "é")
    a.multi_set(["x", "y"], [b"\0\xff", ""])
    a.append("x", "!")
    assert b.multi_get(["text", "x", "y"]) == ["é".encode(), b"\0\xff!", b""]
    assert (a.add("n", 3), b.add("n", -5), a.get("n")) == (3, -2, b"-2")
    assert b.num_keys() == before + 4 and {"text", "x", "y", "n"} <= set(b.list_keys())
    assert a.compare_set("c", "old", "new") == b"old" and not b.check(["c", "x"])
    assert a.compare_set("c", "", "1") == b.compare_set("c", "0", "2") == b"1"
    assert b.compare_set("c", "1", "2") == b"2" and a.check(["c", "x"])
    assert (a.delete_key("c"), b.delete_key("c")) == (True, False)
    a.queue_push("q", "1")
    a.queue_push("q", "2")
    assert (b.queue_len("q"), b.queue_pop("q"), a.queue_pop("q", False)) == (2, b"1", b"2")
    with pytest.raises(dist.QueueEmptyError):
        b.queue_pop("q", block=False)
    large = os.urandom(3 << 20)
    a.set("large", large)
    assert b.get("large") == large


def test_a_waiting_thread_holds_up_no_other(pair):
    a, b = pair
    with ThreadPoolExecutor(8) as pool:
        waits = [pool.submit(a.get, "late"), pool.submit(a.queue_pop, "q")]
        counts = list(pool.map(lambda i: pair[i % 2].add("n", 1), range(200)))
        a.set("late", "here")
        b.queue_push("q", "too")
        assert [each.result() for each in waits] == [b"here", b"too"]
        list(pool.map(lambda store: store.barrier("gate", 2), pair))
    assert sorted(counts) == list(range(1, 201))


def test_a_timeout_names_the_missing_keys_and_bad_input_changes_nothing(pair):
    a, b = pair
    a.set("there", "word")
    with pytest.raises(dist.DistStoreError, match=r"20ms, keys: (p/)?one, (p/)?two$"):
        b.wait(["one", "there", "two"], BRIEF)
    with pytest.raises(dist.DistStoreError, match="1 of 2 came"):
        b.barrier("gate", 2, BRIEF)
    with pytest.raises(dist.DistStoreError, match="no integer"):
        b.add("there", 1)
    for bad in (lambda: a.set("there", 1), lambda: a.wait("there"), lambda: a.set_timeout(3)):
        with pytest.raises(TypeError):
            bad()
    with pytest.raises(ValueError, match="1 keys and 0 values"):
        a.multi_set(["there"], [])
    assert b.get("there") == b"word"


def test_the_server_listens_only_on_its_address():
    master = serve()
    with pytest.raises(dist.DistNetworkError, match="EADDRINUSE"):
        dist.TCPStore("127.0.0.1", master.port, is_master=True)
    other = dist.TCPStore("127.0.0.2", master.port, is_master=True)  # a wildcard would clash
    other.set("key", "")
    assert not master.check(["key"])


def test_the_server_survives_garbage_and_clients_that_vanish():
    master, chance = serve(), random.Random(0)
    master.set("large", bytes(4 << 20))
    requests = [[b"1", b"get", b"never"], [b"nan", b"get"], [b"1"], [b"1", b"add", b"n", b"x"]]
    requests += [[b"1", b"get", b"large"], [b"1", b"set", b"odd"], [b"inf", b"wait", b"k", b"k"]]
    payloads = [*map(encode, requests), b"\xff" * 9, b"\0\0\0\5\0\0\0\7x", b"\0\0\1\0half"]
    payloads += [chance.randbytes(40) for _ in range(10)]
    for greeting in (False, True):
        for payload in payloads:
            with socket.create_connection(("127.0.0.1", master.port)) as raw:
                if greeting:
                    raw.sendall(HELLO)
                    raw.recv(100)
                raw.sendall(payload)
                master.add("alive", 1)
    master.multi_set(["never", "k"], ["", ""])
    assert master.add("alive", 0) == 2 * len(payloads)
    with pytest.raises(ValueError, match="at most"):
        master.set("huge", bytes(LARGEST_MESSAGE))


def test_a_waiting_client_learns_that_the_server_is_gone():
    master = serve()
    client = dist.TCPStore("127.0.0.1", master.port)
    with ThreadPoolExecutor(1) as pool:
        waiting = pool.submit(client.get, "never")
        del master
        with pytest.raises(dist.DistNetworkError, match="lost the store"):
            waiting.result(60)
    successor = dist.TCPStore("127.0.0.1", client.port, is_master=True)
    with pytest.raises(dist.DistNetworkError, match="another server"):
        client.set("key", "")
    assert not successor.check(["key"])


def test_absent_peers_time_out():
    with pytest.raises(dist.DistStoreError, match="1/2 clients joined"):
        serve(world_size=2, timeout=BRIEF)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        with pytest.raises(dist.DistNetworkError, match="timed out"):
            dist.TCPStore(*deaf.getsockname(), timeout=BRIEF)


def test_a_file_waits_for_late_users_and_goes_with_the_last(tmp_path):
    path = tmp_path / "store"
    dist.FileStore(str(path), 2).set("left", "behind")
    assert dist.FileStore(str(path), 2).get("left") == b"behind"
    gc.collect()
    assert not path.exists()


def test_the_file_of_a_killed_job_is_started_afresh_and_other_files_are_spared(tmp_path):
    path = tmp_path / "a store"
    killed = "import os, sys, mytorch.distributed as d; s = d.FileStore(sys.argv[1], 2); "
    subprocess.run([sys.executable, "-c", killed + "s.set('old', ''); os._exit(0)", path])
    assert path.exists()
    first, second = (next(dist.rendezvous(path.as_uri(), rank, 2))[0] for rank in range(2))
    first.set("new", "")
    assert second.list_keys() == ["new"]
    (notes := tmp_path / "notes").write_text("mine")
    with pytest.raises(dist.DistStoreError, match="not a mytorch store"):
        next(dist.rendezvous(notes.as_uri(), 0, 1))
    assert notes.read_text() == "mine"


def test_rendezvous_by_environment_and_by_tcp(monkeypatch):
    variables = {"MASTER_ADDR": "localhost", "MASTER_PORT": 0, "RANK": 0, "WORLD_SIZE": 1}
    for name, value in variables.items():
        monkeypatch.setenv(name, str(value))
    master, *place = next(dist.rendezvous("env://", timeout=timedelta(seconds=77)))
    assert place == [0, 1] and master.timeout.seconds == 77
    client, *place = next(dist.rendezvous(f"tcp://localhost:{master.port}?world_size=3", 2))
    client.set("key", "value")
    assert place == [2, 3] and master.get("key") == b"value"


@pytest.mark.parametrize(
    "arguments, message",
    [
        (["env://"], "RANK expected, but not set"),
        (["tcp://127.0.0.1", 0, 1], "port number missing"),
        (["tcp://127.0.0.1:0"], "rank parameter missing"),
        (["tcp://127.0.0.1:0", 2, 2], "size 2 has no rank 2"),
        (["file://", 0, 1], "path missing"),
        (["pigeon://"], "No rendezvous handler for pigeon://"),
    ],
)
def test_bad_urls(arguments, message, monkeypatch):
    monkeypatch.delenv("RANK", raising=False)
    with pytest.raises((ValueError, RuntimeError), match=message):
        next(dist.rendezvous(*arguments))
