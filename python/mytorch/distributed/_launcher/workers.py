"""The ranks of one node for one attempt: their processes and their output."""

import contextlib
import ctypes
import os
import signal
import subprocess
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import IO, Any

from ..elastic.multiprocessing.errors import ProcessFailure
from .job import STREAMS, Job, LaunchError, say

_PR_SET_PDEATHSIG = 1
# Outlives a launcher that is killed, and then ends the process groups whose ids it has been sent.
_GUARD = 'while read -r id; do ids="$ids $id"; done; for id in $ids; do kill -s KILL -- -$id; done'
_console = threading.Lock()


def _tee(source: IO[bytes], log: IO[bytes], descriptor: int, prefix: bytes) -> None:
    with source, log:
        for line in iter(lambda: source.readline(1 << 16), b""):
            # A full disk or a closed console must not block the rank.
            with contextlib.suppress(OSError):
                log.write(line)
            with (
                _console,
                contextlib.suppress(OSError),
                open(descriptor, "wb", closefd=False) as to,
            ):
                to.write(prefix + line)


def _within(seconds: float, condition: Callable[[], bool]) -> bool:
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() >= deadline:
            return False
        time.sleep(0.005)
    return True


class _Worker:
    """A rank, which leads a process group. It is reaped last, so that the id stays its own."""

    def __init__(
        self, process: subprocess.Popen[bytes], environment: dict[str, str], ended: threading.Event
    ) -> None:
        self.process, self.environment = process, environment
        self.has_ended = False
        self.failure: ProcessFailure | None = None
        threading.Thread(target=self._watch, args=(ended,), daemon=True).start()

    def _watch(self, ended: threading.Event) -> None:
        with contextlib.suppress(ChildProcessError):
            status: Any = os.waitid(os.P_PID, self.process.pid, os.WEXITED | os.WNOWAIT)
            if code := status.si_status * (1 if status.si_code == os.CLD_EXITED else -1):
                local_rank = int(self.environment["LOCAL_RANK"])
                error_file = self.environment["TORCHELASTIC_ERROR_FILE"]
                self.failure = ProcessFailure(local_rank, self.process.pid, code, error_file)
        self.has_ended = True
        ended.set()

    def send(self, number: int) -> bool:
        """Signals its group, and says whether anybody was in it."""
        try:
            os.killpg(self.process.pid, number)
        except (ProcessLookupError, PermissionError):
            return False
        return True


class Workers:
    def __init__(self, job: Job, folder: Path) -> None:
        self._job, self._folder = job, folder
        self._workers: list[_Worker] = []
        self._tees: list[threading.Thread] = []
        self._ended = threading.Event()
        self._guard = subprocess.Popen(
            ["/bin/sh", "-c", _GUARD],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )

    def start(self, local_rank: int, variables: dict[str, str]) -> None:
        job, folder = self._job, self._folder / str(local_rank)
        folder.mkdir(parents=True)
        environment = {**variables, "TORCHELASTIC_ERROR_FILE": str(folder / "error.json")}
        prctl, to_guard = ctypes.CDLL(None).prctl, self._guard.stdin.fileno()  # type: ignore[union-attr]

        def in_child() -> None:
            os.write(to_guard, b"%d\n" % os.getpid())
            prctl(_PR_SET_PDEATHSIG, ctypes.c_ulong(signal.SIGKILL))

        with contextlib.ExitStack() as files:
            streams: Any = {
                name: files.enter_context(self._sink(local_rank, name)) for name in STREAMS
            }
            try:
                process = subprocess.Popen(
                    job.commands[local_rank],
                    env=environment,
                    start_new_session=True,
                    preexec_fn=in_child,
                    **streams,
                )
            except OSError as error:
                program = job.commands[local_rank][0]
                raise LaunchError(f"cannot start {program}: {error.strerror}") from None
        self._workers.append(_Worker(process, environment, self._ended))

    def _sink(self, local_rank: int, name: str) -> contextlib.AbstractContextManager[Any]:
        """Where a rank's stdout or stderr goes. None is the console."""
        logs, stream = self._job.logs, STREAMS[name]
        path = self._folder / str(local_rank) / f"{name}.log"
        shown, is_teed = logs.shown[local_rank], logs.tee[local_rank] & stream
        if is_teed and shown:
            source, sink = os.pipe()
            prefix = f"[{self._job.role}{local_rank}]:".encode()
            arguments = (os.fdopen(source, "rb"), path.open("wb", 0), stream, prefix)
            self._tees.append(threading.Thread(target=_tee, args=arguments, daemon=True))
            self._tees[-1].start()
            return open(sink, "wb")
        if is_teed or logs.redirects[local_rank] & stream or (logs.folder and not shown):
            return open(path, "wb")
        return contextlib.nullcontext(None if shown else subprocess.DEVNULL)

    def pause(self, seconds: float) -> None:
        """Sleeps until a rank ends, at most so long."""
        self._ended.wait(seconds)
        self._ended.clear()

    def have_ended(self) -> bool:
        return all(worker.has_ended for worker in self._workers)

    def failures(self) -> dict[int, ProcessFailure]:
        return {
            int(each.environment["RANK"]): each.failure for each in self._workers if each.failure
        }

    def end(self, number: int) -> None:
        """Signals the ranks and all that they started, waits a while, and kills what is left."""
        try:
            for worker in self._workers:
                worker.send(number)
                worker.send(signal.SIGCONT)
            if not _within(self._job.shutdown_seconds, self.have_ended):
                say(f"killing the ranks that are left after {self._job.shutdown_seconds:g} s")
            else:
                # Helpers such as multiprocessing's resource tracker tidy up after their rank.
                for worker in self._workers:
                    worker.process.wait()
                _within(0.5, lambda: not any(worker.send(0) for worker in self._workers))
        finally:
            for worker in self._workers:
                worker.send(signal.SIGKILL)
            self._guard.kill()
            self._guard.communicate()
            for worker in self._workers:
                worker.process.wait()
            for thread in self._tees:
                thread.join(2)
