"""Long-lived local ranks that run test functions on request, over loopback only."""

import contextlib
import datetime
import importlib.util
import os
import subprocess
import sys
import tempfile
import time
import traceback
from multiprocessing import connection
from pathlib import Path

TIMEOUT = 90
TESTS = Path(__file__).parents[1]


def environment(**more):
    """For a child that imports this mytorch and the tests' helpers, with one thread."""
    import mytorch

    paths = [Path(mytorch.__file__).parents[1], TESTS, TESTS / "acceptance"]
    inherited = os.environ.get("PYTHONPATH", "").split(os.pathsep)
    path = os.pathsep.join(filter(None, [*map(str, paths), *inherited]))
    return (
        os.environ | {"PYTHONPATH": path, "OMP_NUM_THREADS": "1", "NCCL_SOCKET_IFNAME": "lo"} | more
    )


class Ranks:
    """They start at first use with a default group, and are replaced after any failure."""

    def __init__(self, size, folder, backend="gloo"):
        self.size, self.root, self.backend = size, folder, backend
        self.processes, self.lines = [], []

    def _start(self):
        self.folder = Path(tempfile.mkdtemp(dir=self.root))
        for rank in range(self.size):
            ours, theirs = connection.Pipe()
            arguments = map(str, (rank, self.size, theirs.fileno(), self.backend))
            with theirs, open(self.folder / f"{rank}.log", "w") as log:
                process = subprocess.Popen(
                    [sys.executable, "-u", __file__, *arguments],
                    cwd=self.folder,
                    env=environment(),
                    pass_fds=[theirs.fileno()],
                    stdin=subprocess.DEVNULL,
                    stdout=log,
                    stderr=log,
                )
            self.processes.append(process)
            self.lines.append(ours)

    def log(self, rank):
        return (self.folder / f"{rank}.log").read_text()

    def run(self, function, *args):
        """Calls the module-level `function(rank, *args)` on every rank, and lists the results."""
        if not self.processes:
            self._start()
        results, deadline = {}, time.monotonic() + TIMEOUT
        try:
            for line in self.lines:
                line.send((function.__code__.co_filename, function.__name__, args))
            waiting = {line: rank for rank, line in enumerate(self.lines)}
            while waiting:
                ready = connection.wait(waiting, max(deadline - time.monotonic(), 0))
                assert ready, f"no answer from {[*waiting.values()]}\n{self.log(0)}"
                rank = waiting.pop(ready[0])
                try:
                    error, results[rank] = ready[0].recv()
                except (EOFError, OSError):
                    error = f"it exited\n{self.log(rank)}"
                assert error is None, f"rank {rank}: {error}"
        except BaseException:
            self.stop(patience=0)
            raise
        return [results[rank] for rank in range(self.size)]

    def stop(self, patience=20):
        """Ends the ranks, and lists their exit codes."""
        processes, lines, self.processes, self.lines = self.processes, self.lines, [], []
        for line in lines:
            line.close()
        for process in processes:
            with contextlib.suppress(subprocess.TimeoutExpired):
                process.wait(patience)
            process.kill()
        return [process.wait() for process in processes]


def _module(file):
    name = Path(file).stem
    if name not in sys.modules:
        spec = importlib.util.spec_from_file_location(name, file)
        sys.modules[name] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(sys.modules[name])
    return sys.modules[name]


def _serve(rank, size, line, backend):
    import mytorch.distributed as dist

    meeting, timeout = Path("meeting").resolve().as_uri(), datetime.timedelta(seconds=TIMEOUT - 15)
    dist.init_process_group(backend, meeting, timeout, size, rank)
    while True:
        try:
            file, name, args = line.recv()
        except EOFError:
            return dist.destroy_process_group()
        try:
            line.send((None, getattr(_module(file), name)(rank, *args)))
        except BaseException:  # pytest's failures are not Exceptions
            line.send((traceback.format_exc(), None))


if __name__ == "__main__":
    _serve(int(sys.argv[1]), int(sys.argv[2]), connection.Connection(int(sys.argv[3])), sys.argv[4])
