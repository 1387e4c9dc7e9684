"""How the launchers of a job agree, through a store that the first of them serves.

A job goes in rounds. Each node announces itself; the first decides who takes part; and the round
lasts until some node writes its outcome. All of it is JSON.
"""

import contextlib
import errno
import ipaddress
import json
import socket
import time
import uuid
from dataclasses import asdict, dataclass
from datetime import timedelta
from typing import Any

from .._errors import DistError, DistNetworkError, DistStoreError
from .._stores import PrefixStore, TCPStore
from .job import Job, LaunchError, Meeting, say

_SECONDS_FOR_FAREWELLS = 5.0


@dataclass(frozen=True)
class Node:
    id: str
    name: str
    ranks: int
    role: str
    node_rank: int | None


@dataclass(frozen=True)
class Outcome:
    """`kind` is "done", "grow" (a node has arrived), "failed" (to be tried again) or "fatal"."""

    kind: str
    cause: str = ""


def _warn_of_a_loopback_name(host: str) -> None:
    with contextlib.suppress(OSError):
        address = socket.gethostbyname(host)
        if host not in ("localhost", address) and ipaddress.ip_address(address).is_loopback:
            say(f"{host} is {address} here, which other machines cannot reach: give an IP address")


def _open_store(meeting: Meeting) -> tuple[TCPStore, bool]:
    """The store, and whether this node serves it."""
    patience = timedelta(seconds=meeting.join_seconds)
    if meeting.is_host is not False:
        try:
            store = TCPStore(meeting.host, meeting.port, is_master=True, timeout=patience)
        except DistNetworkError as error:
            is_elsewhere = getattr(error.__cause__, "errno", 0) != errno.EACCES
            if meeting.is_host or meeting.max_nodes == 1 or not is_elsewhere:
                raise
        else:
            if meeting.max_nodes > 1:
                _warn_of_a_loopback_name(meeting.host)
            return store, True
    return TCPStore(meeting.host, meeting.port, timeout=patience), False


class Nodes:
    def __init__(self, job: Job) -> None:
        self._job, self._meeting = job, job.meeting
        meeting = job.meeting
        name = meeting.local_addr or socket.gethostname()
        self.own = Node(uuid.uuid4().hex, name, len(job.commands), job.role, meeting.node_rank)
        store, self._leads = _open_store(meeting)
        store.set_timeout(timedelta(seconds=meeting.read_seconds))
        self._store = PrefixStore("launcher", store)
        self._ranks_store = store
        if self._leads and meeting.node_rank is None and meeting.local_addr:
            self._ranks_store = TCPStore(meeting.local_addr, 0, is_master=True)
        self.members: list[Node] = []
        self.round, self.restarts = -1, 0
        self.master: tuple[str, int] = (self._ranks_store.host, self._ranks_store.port)
        self._beats: dict[str, tuple[int, float]] = {}  # a node's count, and when it last changed
        self._next_beat = 0.0
        self._agree_on_terms()

    def _agree_on_terms(self) -> None:
        meeting = self._meeting
        terms = (
            f"--rdzv-id={meeting.run_id} --nnodes={meeting.min_nodes}:{meeting.max_nodes} "
            f"--max-restarts={self._job.max_restarts} "
            f"--rdzv-backend={'c10d' if meeting.node_rank is None else 'static'}"
        )
        if self._leads:
            self._store.multi_set(["terms", "round"], [terms, "0"])
        elif (theirs := self._store.get("terms").decode()) != terms:
            raise LaunchError(
                f"the job at {meeting.host}:{meeting.port} has {theirs}, and this node has {terms}"
            )

    def _key(self, name: str) -> str:
        return f"{self.round}/{name}"

    def _read(self, name: str) -> Any:
        key = self._key(name)
        return json.loads(self._store.get(key)) if self._store.check([key]) else None

    def meet(self) -> bool:
        """Joins the next round, or stands by if that is full. False if it is never needed."""
        while True:
            self.round = max(self.round + 1, self._store.add("round", 0))
            if self._leads:
                self._store.set("round", str(self.round))
            self._store.append(self._key("arrivals"), json.dumps(asdict(self.own)) + "\n")
            decision = self._decide() if self._leads else self._await_decision()
            if "error" in decision:
                raise LaunchError(decision["error"])
            self.members = [Node(**each) for each in decision["members"]]
            self.restarts, self.master = decision["restarts"], tuple(decision["master"])
            self._beats.clear()
            if self.own in self.members:
                return True
            if self.own.node_rank is not None:
                say(f"the job has a node {self.own.node_rank}: standing by to take its place")
            if len(self.members) < self._meeting.max_nodes:
                self.propose(Outcome("grow", f"a node has joined, {self.own.name}"))
            while (outcome := self._written_outcome()) is None:
                time.sleep(min(self._job.monitor_seconds, 1.0))
            if outcome.kind == "fatal":
                raise LaunchError(f"the job failed while this node stood by: {outcome.cause}")
            if outcome.kind == "done":
                return False

    def _arrivals(self) -> list[Node]:
        lines = self._store.get(self._key("arrivals")).splitlines()
        others = [node for line in lines if (node := Node(**json.loads(line))) != self.own]
        others = [node for node in others if not self._store.check([f"left/{node.id}"])]
        # Former members come before newcomers.
        others.sort(key=lambda node: (node.node_rank or 0, node not in self.members))
        return [self.own, *others]

    def _decide(self) -> dict[str, Any]:
        meeting, start, last_call = self._meeting, time.monotonic(), None
        while len(nodes := self._arrivals()) < meeting.max_nodes:
            now = time.monotonic()
            if len(nodes) >= meeting.min_nodes:
                last_call = now + meeting.last_call_seconds if last_call is None else last_call
                if now >= last_call:
                    break
            elif now - start > meeting.join_seconds:
                break
            time.sleep(0.02)
        nodes = nodes[: meeting.max_nodes]
        decision: dict[str, Any] = {"restarts": self.restarts, "master": self.master}
        decision["members"] = list(map(asdict, nodes))
        numbers = [node.node_rank for node in nodes]
        if len(nodes) < meeting.min_nodes:
            decision["error"] = (
                f"only {len(nodes)} of {meeting.min_nodes} nodes came to {meeting.host}:"
                f"{meeting.port} within the join_timeout of {meeting.join_seconds:g} s"
            )
            if meeting.node_rank is not None:
                absent = [each for each in range(meeting.min_nodes) if each not in numbers]
                decision["error"] += f". Missing node ranks: {absent}"
        elif meeting.node_rank is not None and numbers != list(range(len(nodes))):
            decision["error"] = f"each node needs a --node-rank of its own, and they have {numbers}"
        self.members = nodes
        self._store.set(self._key("decision"), json.dumps(decision))
        return decision

    def _await_decision(self) -> Any:
        seconds = self._meeting.join_seconds + self._meeting.last_call_seconds
        seconds += self._job.shutdown_seconds  # the first node may still be ending its ranks
        try:
            self._store.wait([self._key("decision")], timedelta(seconds=seconds))
        except DistStoreError:
            raise LaunchError(f"the nodes did not all come within {seconds:g} s") from None
        return self._read("decision")

    def _written_outcome(self) -> Outcome | None:
        written = self._read("outcome")
        return None if written is None else Outcome(**written)

    def propose(self, outcome: Outcome) -> Outcome:
        """Ends the round, and returns the outcome of the node that did so first."""
        written = self._store.compare_set(self._key("outcome"), "", json.dumps(asdict(outcome)))
        return Outcome(**json.loads(written))

    def fail(self, cause: str, is_leaving: bool = False) -> Outcome:
        is_last = self.restarts >= self._job.max_restarts or (is_leaving and self._leads)
        return self.propose(Outcome("fatal" if is_last else "failed", cause))

    def describe(self, node: Node) -> str:
        return f"node {self.members.index(node)} ({node.name})"

    def finish(self) -> None:
        """Says that all ranks of this node have succeeded."""
        if self._store.add(self._key("finished"), 1) == len(self.members):
            self.propose(Outcome("done"))

    def outcome(self) -> Outcome | None:
        """How the round has ended, if it has. A node that stops asking is taken for dead."""
        meeting, now = self._meeting, time.monotonic()
        if now >= self._next_beat:
            self._next_beat = now + min(meeting.beat_seconds, 1.0)
            self._store.add(self.own.id, 1)
            for node in self.members[1:] if self._leads else ():
                count = self._store.add(node.id, 0)
                if self._beats.get(node.id, (None,))[0] != count:
                    self._beats[node.id] = count, now
                silence = now - self._beats[node.id][1]
                if (
                    silence
                    > meeting.beat_seconds * meeting.silent_beats + self._job.monitor_seconds
                ):
                    self._store.set(f"left/{node.id}", "")
                    return self.fail(f"{self.describe(node)} has been silent for {silence:.0f} s")
        return self._written_outcome()

    def leave(self) -> None:
        """The store stays a little longer, for the others to read how it all ended."""
        with contextlib.suppress(DistError):
            self._store.set(f"left/{self.own.id}", "")
            if self._leads and self.round >= 0:
                seconds = _SECONDS_FOR_FAREWELLS + self._job.monitor_seconds
                everyone = [f"left/{node.id}" for node in self._arrivals()]
                self._store.wait(everyone, timedelta(seconds=seconds))
