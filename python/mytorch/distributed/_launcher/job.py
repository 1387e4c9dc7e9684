"""What the command line asks for."""

import signal
import sys
from dataclasses import dataclass

STREAMS = {"stdout": 1, "stderr": 2}


class LaunchError(RuntimeError):
    """The job cannot start or go on, through no fault of a rank."""


def say(text: str) -> None:
    sys.stderr.write(f"[mytorch.distributed.run] {text}\n")
    sys.stderr.flush()


@dataclass(frozen=True)
class Meeting:
    """Where and how the launchers of a job find each other."""

    run_id: str
    host: str
    port: int
    min_nodes: int
    max_nodes: int
    node_rank: int | None  # None: by order of arrival
    is_host: bool | None  # None: whoever can listen on the address
    local_addr: str | None
    join_seconds: float
    last_call_seconds: float
    read_seconds: float
    beat_seconds: float
    silent_beats: float


@dataclass(frozen=True)
class Logs:
    """The lists have an entry for each local rank. Their numbers are sums of `STREAMS`."""

    folder: str | None
    redirects: list[int]
    tee: list[int]
    shown: list[bool]


@dataclass(frozen=True)
class Job:
    name: str
    commands: list[list[str]]  # one for each local rank
    role: str
    max_restarts: int
    monitor_seconds: float
    shutdown_seconds: float
    signals: list[signal.Signals]
    meeting: Meeting
    logs: Logs
