"""The contents of a store, the requests that act on them, and how both look as bytes.

A request is a list of byte strings: a verb, then its arguments. A reply is another list.
"""

import struct
from collections import deque
from collections.abc import Sequence

LARGEST_MESSAGE = 64 << 20
MOST_FIELDS = 1 << 18
LENGTH = struct.Struct("!I")
READING_VERBS = frozenset((b"get", b"wait", b"missing", b"keys", b"length"))


def encode(fields: Sequence[bytes]) -> bytes:
    """The length of the whole, then each field after its own length."""
    size = sum(map(len, fields)) + LENGTH.size * len(fields)
    if size > LARGEST_MESSAGE or len(fields) > MOST_FIELDS:
        raise ValueError(
            f"a store's message holds at most {LARGEST_MESSAGE} bytes in {MOST_FIELDS} parts, "
            f"and this one has {size} in {len(fields)}"
        )
    parts = [LENGTH.pack(size)]
    for field in fields:
        parts += (LENGTH.pack(len(field)), field)
    return b"".join(parts)


def take_message(received: bytearray) -> list[bytes] | None:
    """Removes the first message, if all of it is there. Garbage raises ValueError."""
    if len(received) < LENGTH.size:
        return None
    (size,) = LENGTH.unpack_from(received)
    if not 0 < size <= LARGEST_MESSAGE:
        raise ValueError(f"a message cannot have {size} bytes")
    fields: list[bytes] = []
    start, end = LENGTH.size, LENGTH.size + size
    if len(received) < end:
        return None
    while start + LENGTH.size <= end and len(fields) < MOST_FIELDS:
        (length,) = LENGTH.unpack_from(received, start)
        start += LENGTH.size + length
        fields.append(bytes(received[start - length : start]))
    if start != end:
        raise ValueError("a message's fields do not add up to its length")
    del received[:end]
    return fields


def flag(truth: bool) -> bytes:
    return b"1" if truth else b""


class Table:
    def __init__(self) -> None:
        self.values: dict[bytes, bytes] = {}
        self.queues: dict[bytes, deque[bytes]] = {}

    def missing(self, keys: Sequence[bytes]) -> list[bytes]:
        return [key for key in keys if key not in self.values and key not in self.queues]

    def apply(self, request: Sequence[bytes]) -> list[bytes] | None:
        """The reply, or None if the request has to wait. A bad one raises ValueError."""
        values, queues = self.values, self.queues
        match request:
            case [b"set", *pairs] if len(pairs) % 2 == 0:
                values.update(zip(pairs[::2], pairs[1::2], strict=True))
                return []
            case [b"get", *keys]:
                found = all(key in values for key in keys)
                return [values[key] for key in keys] if found else None
            case [b"wait", *keys]:
                return None if self.missing(keys) else []
            case [b"missing", *keys]:
                return self.missing(keys)
            case [b"add", key, amount]:
                try:
                    total = int(values.get(key, b"0")) + int(amount)
                except ValueError:
                    held = values.get(key, amount)[:40]
                    raise ValueError(f"cannot add to {key!r}: {held!r} is no integer") from None
                values[key] = b"%d" % total
                return [values[key]]
            case [b"append", key, value]:
                joined = values.get(key, b"") + value
                if len(joined) > LARGEST_MESSAGE:
                    raise ValueError(f"{key!r} would grow past {LARGEST_MESSAGE} bytes")
                values[key] = joined
                return []
            case [b"swap", key, expected, desired]:
                if values.get(key, b"") == expected:
                    values[key] = desired
                return [values.get(key, expected)]
            case [b"delete", key]:
                return [flag(values.pop(key, None) is not None)]
            case [b"keys"]:
                return list(values)
            case [b"push", key, value]:
                queues.setdefault(key, deque()).append(value)
                return []
            case [b"pop", key] | [b"pop now", key] if key in queues:
                first = queues[key].popleft()
                if not queues[key]:
                    del queues[key]
                return [first]
            case [b"pop", _]:
                return None
            case [b"pop now", _]:
                return []
            case [b"length", key]:
                return [b"%d" % len(queues.get(key, ()))]
        raise ValueError("not a request that a store knows")
