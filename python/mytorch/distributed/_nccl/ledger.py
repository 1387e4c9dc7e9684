"""NCCL compares nothing between ranks, so each lists its latest collectives in the store."""

import collections
import contextlib
import json
import time

from .._errors import DistError
from .._signatures import Signature, describe_mismatch, name_ranks
from .._stores import Store

_INTERVAL = 0.5  # seconds between looks, and for the others to catch up after a timeout


class Ledger:
    """Only the watchdog touches the store, so the check costs a step nothing and comes late."""

    def __init__(self, store: Store, rank: int, labels: list[int]) -> None:
        self.store, self.rank, self.labels = store, rank, labels
        self.entries: collections.deque[tuple[int, int, str]] = collections.deque(maxlen=64)
        self.count = self._published = self._compared = 0
        self._due = 0.0

    def add(self, signature: Signature) -> int:
        self.count += 1
        self.entries.append((self.count, *signature))
        return self.count

    def _read(self, rank: int) -> dict[int, tuple[int, str]]:
        key = f"ledger/{rank}"
        entries = json.loads(self.store.get(key)) if self.store.check([key]) else []
        return {number: (digest, text) for number, digest, text in entries}

    def find_mismatch(self) -> str:
        """With the next rank, or nothing."""
        if self._compared == self.count or time.monotonic() < self._due:
            return ""
        self._due, ours = time.monotonic() + _INTERVAL, list(self.entries)
        peer = (self.rank + 1) % len(self.labels)
        with contextlib.suppress(DistError):
            if self._published < ours[-1][0]:
                self.store.set(f"ledger/{self.rank}", json.dumps(ours))
                self._published = ours[-1][0]
            theirs = self._read(peer)
            for number, digest, text in ours:
                if number in theirs and theirs[number][0] != digest:
                    calls = {self.labels[self.rank]: text, self.labels[peer]: theirs[number][1]}
                    return describe_mismatch(number, calls)
            self._compared = min(max(theirs, default=0), ours[-1][0])
        return ""

    def blame(self, number: int) -> str:
        with contextlib.suppress(DistError):
            others = [rank for rank in range(len(self.labels)) if rank != self.rank]
            late = [self.labels[r] for r in others if max(self._read(r), default=0) < number]
            return f": {name_ranks(late)} did not arrive" if late else ""
        return ""
