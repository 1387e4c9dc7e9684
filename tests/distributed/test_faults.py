"""Whole jobs under the launcher: ranks that die or never come, and nodes on a network."""

import shutil
import subprocess

import pytest

import mytorch as torch
from distributed.launching import RUN, is_running, until

TRAINING = """
    import os, signal, sys
    import mytorch as torch
    import mytorch.distributed as dist

    checkpoint, fatal_step = sys.argv[1], int(sys.argv[2])
    dist.init_process_group("gloo")
    rank, attempt = dist.get_rank(), os.environ["TORCHELASTIC_RESTART_COUNT"]
    print(os.getpid(), file=open(f"pid{rank}.{attempt}", "w"), flush=True)
    torch.manual_seed(0)
    model = torch.nn.Linear(512, 512)
    optimizer = torch.optim.SGD(model.parameters(), lr=0.1, momentum=0.9)
    start = 0
    if os.path.exists(checkpoint):
        saved = torch.load(checkpoint)
        model.load_state_dict(saved["model"])
        optimizer.load_state_dict(saved["optimizer"])
        start = saved["steps"]
    replica = torch.nn.parallel.DistributedDataParallel(model)
    print(f"rank {rank} starts at step {start}")
    for step in range(start, 6):
        x = torch.randn(4, 512, generator=torch.Generator().manual_seed(2 * step + rank))
        optimizer.zero_grad()
        loss = (replica(x) - x).square().mean()
        if (step, rank, attempt) == (fatal_step, 1, "0"):
            os.kill(os.getpid(), signal.SIGKILL)
        loss.backward()
        optimizer.step()
        if rank == 0:
            state = {"model": model.state_dict(), "optimizer": optimizer.state_dict()}
            torch.save({**state, "steps": step + 1}, checkpoint)
        dist.barrier()
    dist.destroy_process_group()
"""


def assert_weights_of_one_process(checkpoint):
    torch.manual_seed(0)
    model = torch.nn.Linear(512, 512)
    optimizer = torch.optim.SGD(model.parameters(), lr=0.1, momentum=0.9)
    for step in range(6):
        optimizer.zero_grad()
        for rank in range(2):
            x = torch.randn(4, 512, generator=torch.Generator().manual_seed(2 * step + rank))
            ((model(x) - x).square().mean() / 2).backward()
        optimizer.step()
    torch.testing.assert_close(torch.load(checkpoint)["model"], model.state_dict())


def test_a_job_survives_a_killed_rank_and_resumes_to_the_same_weights(launchers):
    script = launchers.script(TRAINING)
    output = launchers.run("--nproc-per-node=2", "--max-restarts=1", script, "saved.pt", 3)
    assert "restart 1 of 1: rank 1" in output and "SIGKILL" in output
    assert "rank 0 starts at step 3" in output and "rank 1 starts at step 3" in output
    assert_weights_of_one_process(launchers.folder / "saved.pt")
    assert not any(is_running(launchers.read(f"pid{rank}.0")) for rank in range(2))


def test_a_rank_that_never_arrives_is_named_and_ended(launchers):
    script = launchers.script("""
        import datetime, os, time
        if os.environ["RANK"] == "1":
            print(os.getpid(), file=open("pid", "w"), flush=True)
            time.sleep(600)
        import mytorch.distributed as dist
        while not os.path.exists("pid") or not os.path.getsize("pid"):
            time.sleep(0.01)
        dist.init_process_group("gloo", timeout=datetime.timedelta(seconds=0.5))
    """)
    output = launchers.run("--nproc-per-node=2", script, status=1)
    assert "rank 1 did not arrive" in output and "FAILED" in output
    assert not is_running(launchers.read("pid"))


def test_spawned_ranks_end_with_a_killed_parent_that_ignores_sigint(launchers):
    script = launchers.script("""
        import os, signal, time
        from mytorch.multiprocessing import spawn

        def sleep(rank):
            print(os.getpid(), file=open("pid", "w"), flush=True)
            time.sleep(150)

        if __name__ == "__main__":
            signal.signal(signal.SIGINT, signal.SIG_IGN)
            spawn(sleep)
    """)
    parent = launchers.start(script, command=RUN[:1])
    pid = launchers.read("pid")
    parent.kill()
    until(lambda: not is_running(pid))


@pytest.mark.slow
def test_spawn_reports_the_rank_that_failed_first_though_it_exits_last(launchers):
    script = launchers.script("""
        import os, threading, time
        from mytorch.multiprocessing import spawn

        def linger():
            threading.main_thread().join()
            open("failed", "w").close()
            time.sleep(150)

        def fail(rank):
            if rank == 0:
                threading.Thread(target=linger).start()
                raise ValueError("the cause")
            while not os.path.exists("failed"):
                time.sleep(0.01)
            raise ValueError("the effect")

        if __name__ == "__main__":
            spawn(fail, nprocs=2)
    """)
    assert "ValueError: the cause" in launchers.run(script, command=RUN[:1], status=1)


class Network:
    """Two network namespaces of its own, 10.9.0.1 and 10.9.0.2, with only a veth between them."""

    def __init__(self, launchers):
        self.holders = []
        for tool in ("unshare", "nsenter", "ip"):
            if not shutil.which(tool):
                pytest.skip(f"network namespaces need the program {tool}")
        probe = "unshare -rn ip link add name left type veth peer name right".split()
        if (made := subprocess.run(probe, capture_output=True, text=True)).returncode:
            pytest.skip(f"this machine allows no network namespace with a veth: {made.stderr}")
        for node in range(2):
            unshare = (*self.enter(0), "unshare", "-n") if node else ("unshare", "-rn")
            hold = ("sh", "-c", f"echo > made{node}; exec sleep 600")
            self.holders.append(launchers.start(*hold, command=unshare))
            launchers.read(f"made{node}")
        self.ip(0, f"link add name veth0 type veth peer name veth1 netns {self.holders[1].pid}")
        for node in range(2):
            self.ip(node, f"address add 10.9.0.{node + 1}/24 dev veth{node}")
            self.ip(node, f"link set veth{node} up")
            self.ip(node, "link set lo up")
        until(lambda: all("state UP" in self.ip(n, f"link show veth{n}") for n in range(2)))

    def enter(self, node):
        target = f"--target={self.holders[node].pid}"
        return "nsenter", target, "--user", "--net", "--preserve-credentials"

    def ip(self, node, command):
        return subprocess.check_output([*self.enter(node), "ip", *command.split()], text=True)

    def bytes_sent(self, node):
        with open(f"/proc/{self.holders[node].pid}/net/dev") as table:
            return next(int(line.split()[9]) for line in table if f"veth{node}:" in line)


@pytest.mark.parametrize("fatal_step", [-1, pytest.param(3, marks=pytest.mark.slow)])
def test_a_job_spans_two_network_namespaces(launchers, fatal_step):
    network, script = Network(launchers), launchers.script(TRAINING)
    flags = ["--nnodes=2", "--master-addr=10.9.0.1", f"--max-restarts={int(fatal_step > 0)}"]
    flags += [script, "saved.pt", fatal_step]
    nodes = [
        launchers.start(f"--node-rank={node}", *flags, command=(*network.enter(node), *RUN))
        for node in range(2)
    ]
    for rank, node in enumerate(nodes):
        assert f"rank {rank} starts at step {max(fatal_step, 0)}" in launchers.finish(node)
    assert_weights_of_one_process(launchers.folder / "saved.pt")
    # The gradients of six steps crossed the wire each way, and not shared memory.
    assert min(map(network.bytes_sent, range(2))) > 6 * 512 * 512 * 4
