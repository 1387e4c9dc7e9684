"""The values that RRefs refer to, and how long they live.

Every RRef object, in any process, is a claim with a name of its own. Whoever sends an RRef tells
the owner of the new claim, and whoever drops one tells it of the release. A worker's messages
arrive in order, so a claim is never released before those that were made from it are known. A
release may overtake its own claim, and then counts as -1 until that comes.
"""

import threading
from typing import Any

from mytorch.futures import Future

Key = tuple[int, int]  # the rank that made it, and a serial number
Claim = tuple[int, Key]  # the rank that holds it, and its name


class Owned:
    def __init__(self, devices: list[Any]) -> None:
        self._devices, self._lock = devices, threading.Lock()
        self._entries: dict[Key, tuple[Future[Any], dict[Claim, int]]] = {}

    def _entry(self, key: Key) -> tuple[Future[Any], dict[Claim, int]]:
        if key not in self._entries:
            self._entries[key] = Future(devices=self._devices), {}
        return self._entries[key]

    def value(self, key: Key) -> Future[Any]:
        """The call that makes it may not have arrived yet."""
        with self._lock:
            return self._entry(key)[0]

    def count(self, key: Key, claim: Claim, change: int) -> None:
        with self._lock:
            entry = self._entry(key)  # named, so that the value's destructor runs outside the lock
            claims = entry[1]
            claims[claim] = claims.get(claim, 0) + change
            if not claims[claim]:
                del claims[claim]
            if not claims:
                del self._entries[key]

    def release_all_of(self, rank: int) -> None:
        with self._lock:
            held = [
                (key, claim)
                for key, (_, claims) in self._entries.items()
                for claim, count in claims.items()
                if claim[0] == rank and count > 0
            ]
        for key, claim in held:
            self.count(key, claim, -1)

    def clear(self) -> None:
        with self._lock:
            entries, self._entries = self._entries, {}
        entries.clear()
