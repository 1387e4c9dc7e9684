"""Runs a function in several processes, and ends them all when one fails."""

import contextlib
import ctypes
import multiprocessing
import signal
import sys
import time
import traceback
import warnings
from collections.abc import Callable, Sequence
from multiprocessing.connection import Connection, wait
from typing import Any, NoReturn

__all__ = [
    "ProcessContext",
    "ProcessException",
    "ProcessExitedException",
    "ProcessRaisedException",
    "SpawnContext",
    "spawn",
    "start_processes",
]

_PR_SET_PDEATHSIG = 1
_SECONDS_TO_TERMINATE = 30.0


class ProcessException(Exception):
    """The process with the number `error_index` failed."""

    def __init__(self, msg: str, error_index: int, error_pid: int) -> None:
        super().__init__(msg)
        self.msg, self.error_index, self.error_pid = msg, error_index, error_pid
        self.pid = error_pid

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.msg, self.error_index, self.error_pid)


class ProcessRaisedException(ProcessException):
    """It raised an exception, whose traceback is in the message."""


class ProcessExitedException(ProcessException):
    """It exited with a code other than 0, or a signal ended it."""

    def __init__(
        self,
        msg: str,
        error_index: int,
        error_pid: int,
        exit_code: int,
        signal_name: str | None = None,
    ) -> None:
        super().__init__(msg, error_index, error_pid)
        self.exit_code, self.signal_name = exit_code, signal_name

    def __reduce__(self) -> tuple[Any, ...]:
        kind, arguments = super().__reduce__()
        return kind, (*arguments, self.exit_code, self.signal_name)


def _run(fn: Callable[..., Any], index: int, args: Sequence[Any], report: Connection) -> None:
    # No orphans: the end of the parent interrupts this process, which then leaves quietly.
    # A shell's background job ignores SIGINT, and the parent may have gone during the imports.
    is_deaf = signal.getsignal(signal.SIGINT) == signal.SIG_IGN
    ending = signal.SIGKILL if is_deaf else signal.SIGINT
    ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, ctypes.c_ulong(ending))
    if (parent := multiprocessing.parent_process()) and not parent.is_alive():
        return
    try:
        fn(index, *args)
    except KeyboardInterrupt:
        pass
    except Exception:
        report.send(traceback.format_exc())
        sys.exit(1)


def _deadline(seconds: float | None) -> Callable[[], float | None]:
    """A function that gives the time left."""
    start = time.monotonic()
    return lambda: None if seconds is None else max(0.0, start + seconds - time.monotonic())


def _end(processes: Sequence[Any], grace_period: float | None) -> None:
    """Waits, then asks, then insists."""
    to_terminate = _SECONDS_TO_TERMINATE if grace_period is None else grace_period
    for seconds, step in ((grace_period or 0.0, "terminate"), (to_terminate, "kill")):
        left = _deadline(seconds)
        for process in processes:
            process.join(left())
        for process in processes:
            getattr(process, step)()
    for process in processes:
        process.join()


class ProcessContext:
    """The processes that `start_processes` started. Each has a pipe for its traceback."""

    def __init__(self, processes: list[Any], error_files: Sequence[Connection]) -> None:
        self.processes = processes
        self.sentinels = {process.sentinel: index for index, process in enumerate(processes)}
        self._pipes = {pipe: index for index, pipe in enumerate(error_files)}
        self._tracebacks: dict[int, str] = {}

    def pids(self) -> list[int]:
        """The process ids of the workers, by rank."""
        return [process.pid for process in self.processes]

    def join(self, timeout: float | None = None, grace_period: float | None = None) -> bool:
        """Waits for at least one process to end, and says whether all have.

        If one has failed, the others get `grace_period` seconds to finish and are then ended, and
        the failure is raised.
        """
        left = _deadline(timeout)
        while self.sentinels:
            # A long traceback fills its pipe, so it is read while the process is still alive.
            ready = wait([*self.sentinels, *self._pipes], left())
            self._read_tracebacks()
            ended = [self.sentinels.pop(each) for each in ready if each in self.sentinels]
            for index in ended:
                self.processes[index].join()
            failed = [index for index in ended if self.processes[index].exitcode]
            if failed:
                _end(self.processes, grace_period)
                self._finish()
                self._raise_failure(failed[0])
            if self.sentinels and (ended or not ready):
                return False
        self._finish()
        return True

    def _read_tracebacks(self) -> None:
        for pipe in [pipe for pipe in self._pipes if pipe.poll()]:
            index = self._pipes.pop(pipe)
            with pipe, contextlib.suppress(EOFError, OSError):
                self._tracebacks[index] = pipe.recv()

    def _finish(self) -> None:
        self.sentinels.clear()
        while self._pipes:
            self._pipes.popitem()[0].close()

    def _raise_failure(self, index: int) -> NoReturn:
        if index in self._tracebacks:
            # Its error may be only the loss of a process that failed sooner, but is slow to exit.
            index = next(iter(self._tracebacks))
        pid, code = self.processes[index].pid, self.processes[index].exitcode
        if index in self._tracebacks:
            heading = f"\n\n-- Process {index} terminated with the following error:\n"
            raise ProcessRaisedException(heading + self._tracebacks[index], index, pid)
        name = None
        if code < 0:
            name = next((each.name for each in signal.Signals if each == -code), str(-code))
        cause = f"signal {name}" if name else f"exit code {code}"
        raise ProcessExitedException(
            f"process {index} terminated with {cause}", index, pid, code, name
        )


class SpawnContext(ProcessContext):
    """The older name of ProcessContext."""


def start_processes(
    fn: Callable[..., Any],
    args: Sequence[Any] = (),
    nprocs: int = 1,
    join: bool = True,
    daemon: bool = False,
    start_method: str = "spawn",
) -> ProcessContext | None:
    """Calls `fn(index, *args)` in each of `nprocs` processes.

    With `join` it waits for them and raises the first failure. Otherwise it returns their context.
    """
    method: Any = multiprocessing.get_context(start_method)
    processes, pipes = [], []
    try:
        for index in range(nprocs):
            reader, writer = method.Pipe(duplex=False)
            pipes.append(reader)
            with writer:
                process = method.Process(target=_run, args=(fn, index, args, writer), daemon=daemon)
                process.start()
            processes.append(process)
    except BaseException:
        _end(processes, None)  # they would wait for the missing one for ever
        for pipe in pipes:
            pipe.close()
        raise
    context = ProcessContext(processes, pipes)
    if not join:
        return context
    while not context.join():
        pass
    return None


def spawn(
    fn: Callable[..., Any],
    args: Sequence[Any] = (),
    nprocs: int = 1,
    join: bool = True,
    daemon: bool = False,
    start_method: str = "spawn",
) -> ProcessContext | None:
    """`start_processes` with new interpreters."""
    if start_method != "spawn":
        warnings.warn(
            f"spawn() always starts new interpreters: use start_processes() for {start_method!r}",
            FutureWarning,
            2,
        )
    return start_processes(fn, args, nprocs, join, daemon, "spawn")
