"""The ways to form a group, and how its processes end."""

import contextlib
import os
import shutil
import signal
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

from distributed.launching import free_port
from distributed.ranks import TIMEOUT, environment
from mytorch.distributed import _groups
from mytorch.distributed._mpi import pmi

PRELUDE = """
import os, sys, time
from datetime import timedelta
import mytorch as torch, mytorch.distributed as dist

def total(group=None):
    dist.all_reduce(x := torch.tensor([dist.get_rank() + 1]), group=group)
    return x.item()
"""
MPIEXEC = shutil.which("mpiexec", path=f"{Path(sys.executable).parent}:{os.environ['PATH']}")


@contextlib.contextmanager
def started(folder, program, variables, launcher=()):
    """A process for each dictionary of variables."""
    command = [*launcher, sys.executable, "-u", "-c", PRELUDE + textwrap.dedent(program)]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "stdin": subprocess.DEVNULL}
    processes = [
        subprocess.Popen(command, cwd=folder, env=environment(**each), text=True, **pipes)
        for each in variables
    ]
    try:
        yield processes
    finally:
        for process in processes:
            process.terminate()
            process.communicate()


def run(*arguments, **options):
    """The exit code, words printed and errors of each process."""
    with started(*arguments, **options) as processes:
        texts = [process.communicate(timeout=TIMEOUT) for process in processes]
        return [(p.returncode, out.split(), err) for p, (out, err) in zip(processes, texts)]


def by_variables(size):
    shared = {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": str(free_port()), "WORLD_SIZE": str(size)}
    return [shared | {"RANK": str(rank)} for rank in range(size)]


def test_groups_follow_one_another_in_the_same_processes(tmp_path):
    program = """
        rank, address = int(os.environ["RANK"]), "tcp://127.0.0.1:" + os.environ["MASTER_PORT"]
        for backend, options in [
            ("gloo", dict(store=dist.HashStore(), rank=0, world_size=1)),
            (None, {}),
            ("mpi", {}),
            ("cpu:gloo", dict(init_method=address, rank=1 - rank, world_size=2)),
        ]:
            dist.init_process_group(backend, **options)
            print(dist.get_backend(), dist.get_rank(), total())
            time.sleep(0.2 * (rank == 0))  # so the other rank finds this one's store still there
            dist.destroy_process_group()
            assert not dist.is_initialized()
    """
    assert run(tmp_path, program, by_variables(2)) == [
        (0, "gloo 0 1 gloo 0 3 mpi 0 3 cpu:gloo 1 3".split(), ""),
        (0, "gloo 0 1 gloo 1 3 mpi 1 3 cpu:gloo 0 3".split(), ""),
    ]


def test_under_slurm(tmp_path):
    job = {"SLURM_NTASKS": "2", "SLURM_STEP_NODELIST": "127.0.0.[1-2]"}
    job["MASTER_PORT"] = str(free_port())
    tasks = [job | {"SLURM_PROCID": rank} for rank in "01"]
    assert run(tmp_path, "dist.init_process_group(); print(total())", tasks) == [(0, ["3"], "")] * 2


def test_slurm_node_lists():
    lists = "gpu[07-09,12],big3", "a,b[1-2]", "r[1-2]n[03,05].x"
    assert [*map(_groups._first_slurm_host, lists)] == ["gpu07", "a", "r1n03.x"]


def test_process_mapping():
    assert pmi._process_mapping([*"aabbca"]) == "(vector,(0,2,2),(2,1,1),(0,1,1))"


def under_mpiexec(folder, program):
    return run(folder, program, [{}], launcher=[MPIEXEC, "-iface", "lo", "-n", "2"])[0]


def test_under_mpiexec(tmp_path):
    program = """
        dist.init_process_group("mpi")
        assert total() == total(dist.new_group()) == 3
        dist.destroy_process_group()
        dist.init_process_group("gloo", f"file://{os.getcwd()}/meeting")
        from mpi4py import MPI
        assert MPI.COMM_WORLD.allreduce(dist.get_rank() + 1) == total() == 3
    """
    assert under_mpiexec(tmp_path, program) == (0, [], "")


@pytest.mark.slow
def test_a_program_may_start_mpi_itself(tmp_path):
    program = "from mpi4py import MPI; dist.init_process_group(); assert total() == 3"
    assert under_mpiexec(tmp_path, program) == (0, [], "")
    assert run(tmp_path, program, by_variables(2)) == [(0, [], "")] * 2


@pytest.mark.slow
@pytest.mark.parametrize("ending", ["sys.exit(0)", "1 / 0"])
def test_a_rank_that_leaves_early_under_mpiexec(tmp_path, ending):
    program = f"dist.init_process_group(); dist.get_rank() and {ending}; total()"
    code, _, errors = under_mpiexec(tmp_path, program)
    assert code and ("ZeroDivisionError" if "/" in ending else "rank 1 exited") in errors


@pytest.mark.slow
def test_a_rank_that_never_arrives_under_mpiexec_leaves_no_file(tmp_path):
    program = """
        import threading
        if os.environ["PMI_RANK"] == "1":
            threading.Event().wait()
        try:
            dist.init_process_group(timeout=timedelta(seconds=3))
        finally:
            print(*(line.split()[-1] for line in open("/proc/self/maps") if "/dev/shm" in line))
    """
    code, names, errors = under_mpiexec(tmp_path, program)
    assert code and "Has every process of the launcher called" in errors
    assert not any(name.startswith("/dev/shm") for name in names)


@pytest.mark.parametrize(
    "ending, message",
    [
        ("os.kill(os.getpid(), 9)", ") died"),
        pytest.param("sys.exit(0)", "rank 1 exited", marks=pytest.mark.slow),
        pytest.param("1 / 0", "rank 1 failed and exited", marks=pytest.mark.slow),
    ],
)
def test_a_lost_rank_is_named_long_before_the_timeout(tmp_path, ending, message):
    program = f"dist.init_process_group(); total(); dist.get_rank() and {ending}; total()"
    code, _, errors = run(tmp_path, program, by_variables(2))[0]
    assert code == 1 and "all_reduce(int64 [1], SUM) on rank 0 failed" in errors
    assert message in errors


def test_a_rank_that_never_starts_is_named(tmp_path):
    program = """
        store = dist.HashStore()
        dist.init_process_group(store=store, rank=1, world_size=3, timeout=timedelta(seconds=0.1))
    """
    [(code, _, errors)] = run(tmp_path, program, [{}])
    assert code == 1 and "ranks 0, 2 did not arrive" in errors


@pytest.mark.slow
def test_running_out_of_communicators_is_an_exception(tmp_path):
    program = """
        dist.init_process_group()
        try:
            for _ in range(1 << 16):
                last = dist.new_group()
        except dist.DistBackendError as error:
            assert "Too many communicators" in str(error)
            dist.destroy_process_group(last)
            print(total(dist.new_group()))
    """
    assert run(tmp_path, program, by_variables(1)) == [(0, ["1"], "")]


def test_ctrl_c_ends_a_wait(tmp_path):
    program = """
        import signal
        signal.signal(signal.SIGINT, signal.default_int_handler)
        dist.init_process_group()
        work = dist.irecv(torch.ones(1))
        print("waiting")
        work.wait()
    """
    with started(tmp_path, program, by_variables(1)) as [process]:
        assert process.stdout.readline() == "waiting\n"
        process.send_signal(signal.SIGINT)
        assert "KeyboardInterrupt" in process.communicate(timeout=TIMEOUT)[1]


def test_without_the_extra_the_error_says_what_to_install(tmp_path):
    program = """
        sys.modules["mpi4py"] = None
        print(dist.is_available(), dist.is_gloo_available())
        dist.init_process_group("gloo")
    """
    [(code, printed, errors)] = run(tmp_path, program, by_variables(2)[:1])
    assert code == 1 and printed == ["True", "False"] and 'pip install ".[distributed]"' in errors


@pytest.mark.slow
def test_ranks_on_different_machines_use_tcp(tmp_path):
    program = """
        from mytorch.distributed._mpi import joining, world
        joining.machine = world.machine = lambda: os.environ["RANK"]
        dist.init_process_group()
        dist.all_reduce(x := torch.ones(1 << 20))
        print(total(), int(x.sum()) >> 20)
        if dist.get_rank():
            dist.send(x, 0)
        else:
            dist.recv(x, 1)
            time.sleep(1.5)
    """
    assert run(tmp_path, program, by_variables(2)) == [(0, ["3", "2"], "")] * 2
