"""Runs a job on this node, attempt after attempt."""

import contextlib
import os
import re
import shutil
import signal
import tempfile
import threading
from collections.abc import Callable, Iterator
from pathlib import Path

from .._errors import DistError
from ..elastic.multiprocessing.errors import ChildFailedError, ProcessFailure
from .job import Job, LaunchError, say
from .nodes import Nodes, Outcome
from .workers import Workers


class Signalled(BaseException):
    """The launcher got a signal, and has passed it on."""

    def __init__(self, number: int) -> None:
        self.signal = signal.Signals(number)
        super().__init__(f"stopped by {self.signal.name}")


def _raise(number: int) -> None:
    raise Signalled(number)


@contextlib.contextmanager
def _handling(signals: list[signal.Signals], react: Callable[[int], None]) -> Iterator[None]:
    def handle(number: int, frame: object) -> None:
        react(number)

    is_main = threading.current_thread() is threading.main_thread()
    # `nohup` has SIGHUP ignored, and means it.
    spared = {signal.SIGHUP} if signal.getsignal(signal.SIGHUP) == signal.SIG_IGN else set()
    before = {each: signal.signal(each, handle) for each in set(signals) - spared if is_main}
    try:
        yield
    finally:
        for each, handler in before.items():
            signal.signal(each, handler)


@contextlib.contextmanager
def _log_folder(job: Job) -> Iterator[Path]:
    logs = job.logs
    try:
        if logs.folder:
            os.makedirs(logs.folder, exist_ok=True)
        prefix = re.sub(r"[^\w.-]", "_", job.meeting.run_id)[:100] + "_"
        folder = Path(tempfile.mkdtemp(prefix=prefix, dir=logs.folder or None)).absolute()
    except OSError as error:
        raise LaunchError(f"cannot make a folder for the logs: {error}") from None
    is_kept = logs.folder or any(logs.redirects) or any(logs.tee)
    if is_kept:
        say(f"logs are in {folder}")
    try:
        yield folder
    finally:
        if not is_kept:
            shutil.rmtree(folder, ignore_errors=True)


def _environment(job: Job, nodes: Nodes, local_rank: int) -> dict[str, str]:
    members, ranks = nodes.members, len(job.commands)
    before = members[: members.index(nodes.own)]
    host, port = nodes.master
    variables = {
        "LOCAL_RANK": local_rank,
        "RANK": sum(node.ranks for node in before) + local_rank,
        "GROUP_RANK": len(before),
        "ROLE_RANK": sum(node.ranks for node in before if node.role == job.role) + local_rank,
        "ROLE_NAME": job.role,
        "LOCAL_WORLD_SIZE": ranks,
        "WORLD_SIZE": sum(node.ranks for node in members),
        "GROUP_WORLD_SIZE": len(members),
        "ROLE_WORLD_SIZE": sum(node.ranks for node in members if node.role == job.role),
        "MASTER_ADDR": host,
        "MASTER_PORT": port,
        "TORCHELASTIC_RESTART_COUNT": nodes.restarts,
        "TORCHELASTIC_MAX_RESTARTS": job.max_restarts,
        "TORCHELASTIC_RUN_ID": job.meeting.run_id,
        "TORCHELASTIC_USE_AGENT_STORE": True,
        "TORCHELASTIC_SIGNALS_TO_HANDLE": ",".join(each.name for each in job.signals),
        "MYTORCH_LAUNCHER_STORE": f"{host} {port} round_{nodes.round}",
    }
    if ranks > 1 and not os.environ.get("OMP_NUM_THREADS"):
        variables["OMP_NUM_THREADS"] = max(1, len(os.sched_getaffinity(0)) // ranks)
    return {**os.environ, **{name: str(value) for name, value in variables.items()}}


def _watch(job: Job, nodes: Nodes, workers: Workers) -> Outcome:
    has_finished = False
    while True:
        have_ended = workers.have_ended()  # first, so that no failure slips between the two
        if failures := workers.failures():
            rank, failure = min(failures.items(), key=lambda item: item[1].timestamp)
            where = f"on {nodes.describe(nodes.own)}, " if len(nodes.members) > 1 else ""
            return nodes.fail(f"{where}rank {rank} {failure}")
        if have_ended and not has_finished:
            has_finished = True
            nodes.finish()
        if outcome := nodes.outcome():
            return outcome
        workers.pause(job.monitor_seconds)


def _attempt(job: Job, nodes: Nodes, folder: Path) -> tuple[Outcome, dict[int, ProcessFailure]]:
    workers, ending = Workers(job, folder / f"attempt_{nodes.round}"), signal.SIGTERM
    try:
        # Signals wait, since a rank that runs but is not listed yet would never be ended.
        held: list[int] = []
        with _handling(job.signals, held.append):
            for local_rank in range(len(job.commands)):
                workers.start(local_rank, _environment(job, nodes, local_rank))
        if held:
            raise Signalled(held[0])
        return _watch(job, nodes, workers), workers.failures()
    except DistError as error:
        cause = f"node 0 is gone, or out of reach: {error}"
        return Outcome("fatal", cause), workers.failures()
    except (Signalled, LaunchError) as error:
        ending = error.signal if isinstance(error, Signalled) else ending
        with contextlib.suppress(DistError):
            nodes.fail(f"{nodes.describe(nodes.own)}: {error}", is_leaving=True)
        raise
    finally:
        workers.end(ending)


def launch(job: Job) -> None:
    """Returns when all ranks of all nodes have succeeded. No rank outlives it."""
    with _handling(job.signals, _raise), _log_folder(job) as folder:
        nodes = Nodes(job)
        try:
            while nodes.meet():
                outcome, failures = _attempt(job, nodes, folder)
                if outcome.kind == "done":
                    break
                if outcome.kind == "fatal":
                    raise ChildFailedError(job.name, failures, outcome.cause)
                if outcome.kind == "failed":
                    nodes.restarts += 1
                    say(f"restart {nodes.restarts} of {job.max_restarts}: {outcome.cause}")
                else:
                    say(f"starting again: {outcome.cause}")
        finally:
            nodes.leave()
