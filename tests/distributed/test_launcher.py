"""The launcher alone. Most ranks here are shell commands, which start at once."""

import os
import signal
import sys

import pytest

from distributed.launching import free_port, is_running, until
from mytorch.distributed import launch, run
from mytorch.distributed.elastic.multiprocessing.errors import ChildFailedError

SHELL = ("--no-python", "sh", "-c")
# Leaves its own id and that of a child, and waits.
FAMILY = "sleep 600 & echo $$ $! > pids$RANK; wait"


@pytest.fixture
def launchers(launchers, monkeypatch):
    monkeypatch.chdir(launchers.folder)
    return launchers


def assert_families_end(launchers, ranks):
    pids = [pid for rank in ranks for pid in launchers.read(f"pids{rank}").split()]
    until(lambda: not any(map(is_running, pids)))


def test_environment_and_arguments(launchers, monkeypatch):
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    monkeypatch.setenv("PET_ROLE", "trainer")
    port = free_port()
    words = "$RANK $LOCAL_RANK $WORLD_SIZE $LOCAL_WORLD_SIZE $GROUP_RANK $ROLE_NAME $MASTER_ADDR"
    command = f'echo {words} $MASTER_PORT $OMP_NUM_THREADS "$@" > out$RANK'
    flags = ["--nproc_per_node", "2", f"--master-port={port}", "--nnode=1"]
    run.main([*flags, *SHELL, command, "sh", "--log", "--", "-m", "${local_rank}"])
    threads = max(1, len(os.sched_getaffinity(0)) // 2)
    expected = f"1 1 2 2 0 trainer 127.0.0.1 {port} {threads} --log -- -m 1"
    assert launchers.read("out1") == expected


@pytest.mark.parametrize(
    "main, arguments, expected",
    [
        (run.main, ["-m", "script", "x"], "__main__ x"),
        (run.main, ["--standalone", "--run_path", "script.py", "x"], "__main__ x"),
        (launch.main, ["script.py", "x"], "__main__ --local-rank=0 x"),
        (launch.main, ["--use_env", "script.py", "x"], "__main__ x"),
    ],
)
def test_ways_to_name_a_script(launchers, main, arguments, expected, capfd):
    launchers.script("import sys; print(__name__, *sys.argv[1:])")
    main(arguments)
    assert capfd.readouterr().out == expected + "\n"


def test_logs(launchers, capfd):
    flags = "--nproc-per-node=3 --log-dir=logs --tee=0:1,2:3 -r 1:2 --local-ranks-filter=0,1"
    run.main([*flags.split(), *SHELL, "echo out$RANK; echo err$RANK >&2"])
    out, err = capfd.readouterr()
    assert sorted(out.split()) == ["[default0]:out0", "out1"] and err.splitlines()[1:] == ["err0"]
    files = launchers.folder.glob("logs/none_*/attempt_0/*/*.log")
    assert sorted(file.read_text().strip() for file in files) == "err1 err2 out0 out2".split()


@pytest.mark.parametrize(
    "flags, message",
    [
        ("--nproc-per-node=0", "at least 1, not '0'"),
        ("--nnodes=3:2", "at least 3"),
        ("--nnodes=1:2", "needs --rdzv-backend=c10d"),
        ("--nnodes=2 --node-rank=2", "from 0 to 1"),
        ("--nnodes=2 --standalone", "one node"),
        ("--rdzv-backend=etcd", "static or c10d"),
        ("--rdzv-endpoint=localhost:port", "HOST:PORT"),
        ("--rdzv-conf=colour=red", "no 'colour'"),
        ("--monitor-interval=nan", "positive number"),
        ("--numa_binding=node", "does not have --numa-binding"),
        ("--tee=4", "from 0 to 3"),
        ("-m --no-python", "exclude each other"),
    ],
)
def test_bad_flags(flags, message, capsys):
    with pytest.raises(SystemExit, match="2"):
        run.main([*flags.split(), "script.py"])
    assert message in capsys.readouterr().err


def test_a_program_that_is_not_there(capsys):
    with pytest.raises(SystemExit, match="1"):
        run.main(["--no-python", "./no such program"])
    assert "cannot start ./no such program" in capsys.readouterr().err


def test_a_failure_ends_even_a_rank_that_ignores_sigterm_and_restarts_run_out(launchers):
    command = f"""
        if [ $RANK = 0 ]; then trap '' TERM; touch ready$TORCHELASTIC_RESTART_COUNT; {FAMILY}; fi
        until [ -e ready$TORCHELASTIC_RESTART_COUNT ] && [ -s pids0 ]; do sleep 0.01; done
        exit $((5 + TORCHELASTIC_RESTART_COUNT))"""
    flags = ["--nproc-per-node=2", "--max-restarts=2", "--shutdown-timeout=0.1"]
    with pytest.raises(ChildFailedError, match=r"rank 1 \(local_rank 1, .* exitcode 7") as caught:
        run.run(run.parse_args([*flags, *SHELL, command]))
    assert caught.value.get_first_failure()[0] == 1
    assert_families_end(launchers, [0])


def test_an_unchanged_torch_script_meets_and_its_traceback_is_in_the_summary(launchers):
    script = launchers.script("""
        import torch.distributed as dist
        from torch.distributed.elastic.multiprocessing.errors import record

        @record
        def main():
            store, rank, world_size = next(dist.rendezvous("env://"))
            raise KeyError(f"{dist.__name__} {store.add('fresh at each restart', 1)}")

        main()
    """)
    alias = (sys.executable, "-m", "mytorch", "-m", "torch.distributed.run")
    output = launchers.run("--max-restarts=1", script, command=alias, status=1)
    assert "KeyError: 'mytorch.distributed 1'" in output.partition("Root Cause")[2]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_no_rank_or_child_outlives_a_signalled_launcher(launchers, number):
    command = f"trap 'echo passed on > got$RANK; exit' INT; {FAMILY}"
    launcher = launchers.start("--nproc-per-node=2", *SHELL, command)
    launchers.read("pids0"), launchers.read("pids1")
    launcher.send_signal(number)
    launchers.finish(launcher, -9 if number == signal.SIGKILL else 130)
    assert_families_end(launchers, [0, 1])
    if number == signal.SIGINT:
        assert launchers.read("got1") == "passed on"


def test_a_signal_while_a_rank_is_being_started_leaves_no_orphan(launchers):
    script = launchers.script("""
        import os, signal, time
        from mytorch.distributed import run
        from mytorch.distributed._launcher import workers

        def interrupted(*arguments, adopt=workers._Worker):
            while not os.path.exists("pids0") or not os.path.getsize("pids0"):
                time.sleep(0.01)
            signal.raise_signal(signal.SIGTERM)
            return adopt(*arguments)

        workers._Worker = interrupted
        run.main()
    """)
    launchers.run(*SHELL, FAMILY, command=(sys.executable, script), status=143)
    assert_families_end(launchers, [0])


def static_nodes(*flags):
    shared = ["--nnodes=2", f"--master-port={free_port()}", *flags]
    return [[f"--node-rank={rank}", *shared] for rank in range(2)]


def test_a_failure_restarts_the_other_node_even_if_that_has_finished(launchers):
    command = """
        echo $WORLD_SIZE $GROUP_RANK $LOCAL_RANK > seen$TORCHELASTIC_RESTART_COUNT.$RANK
        until [ -s seen0.0 ]; do sleep 0.01; done
        [ $TORCHELASTIC_RESTART_COUNT.$RANK != 0.2 ]"""
    first, second = static_nodes("--max-restarts=1")
    nodes = [launchers.start("--nproc-per-node=2", *second, *SHELL, command)]
    nodes.append(launchers.start(*first, *SHELL, command))
    for node in nodes:
        assert "restart 1 of 1: on node 1" in launchers.finish(node)
    assert [launchers.read(f"seen1.{rank}") for rank in range(3)] == ["3 0 0", "3 1 0", "3 1 1"]


def test_a_node_that_never_comes(capsys):
    first, second = static_nodes("--rdzv-conf=join_timeout=0.05")
    for flags, message in ((first, "Missing node ranks: [1]"), (second, "trying to connect")):
        with pytest.raises(SystemExit, match="1"):
            run.main([*flags, "script.py"])
        assert message in capsys.readouterr().err


@pytest.mark.parametrize(
    "victim, message",
    [(0, "node 0 is gone"), pytest.param(1, "has been silent", marks=pytest.mark.slow)],
)
def test_a_killed_launcher_ends_the_job_on_the_other_node(launchers, victim, message):
    flags = static_nodes("--rdzv-conf=keep_alive_interval=1")
    nodes = [launchers.start(*each, *SHELL, FAMILY) for each in flags]
    launchers.read("pids0"), launchers.read("pids1")
    nodes.pop(victim).kill()
    assert message in launchers.finish(nodes[0], 1)
    assert_families_end(launchers, [0, 1])


def test_an_elastic_job_grows_and_shrinks(launchers):
    flags = ["--nnodes=1:2", "--rdzv-backend=c10d", f"--rdzv-endpoint=localhost:{free_port()}"]
    flags += ["--rdzv-conf=last_call_timeout=0.5", "--max-restarts=1", *SHELL]
    command = """
        echo $RANK > world$WORLD_SIZE.$RANK
        [ $TORCHELASTIC_RESTART_COUNT = 1 ] || exec sleep 600"""
    first = launchers.start(*flags, command)
    launchers.read("world1.0")
    assert "this node has --rdzv-id=b" in launchers.run("--rdzv-id=b", *flags, command, status=1)
    second = launchers.start(*flags, command)
    launchers.read("world2.1")
    second.terminate()
    launchers.finish(second, 143)
    output = launchers.finish(first)
    assert "a node has joined" in output and "stopped by SIGTERM" in output
