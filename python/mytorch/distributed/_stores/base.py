"""What every store can do, and the stores that need neither a file nor a socket."""

import operator
import threading
import time
from collections.abc import Iterable, Sequence
from datetime import timedelta
from typing import Any, NoReturn

from .._errors import DistStoreError, QueueEmptyError
from .table import READING_VERBS, Table

DEFAULT_TIMEOUT = timedelta(minutes=5)
_FOREVER = 1e9  # seconds; small enough for every system call

Text = str | bytes


def seconds_of(timeout: timedelta) -> float:
    """A timeout of zero means none, as in PyTorch."""
    if not isinstance(timeout, timedelta):
        raise TypeError(f"a timeout must be a datetime.timedelta, not {timeout!r}")
    if timeout < timedelta(0):
        raise ValueError(f"a timeout cannot be negative, got {timeout.total_seconds()} seconds")
    return min(timeout.total_seconds() or _FOREVER, _FOREVER)


def as_bytes(text: Text) -> bytes:
    if isinstance(text, str):
        return text.encode()
    if isinstance(text, bytes | bytearray):
        return bytes(text)
    raise TypeError(f"a store's keys and values are str or bytes, not {type(text).__name__}")


def _all_as_bytes(texts: Iterable[Text]) -> list[bytes]:
    if isinstance(texts, str | bytes):
        raise TypeError(f"expected a list of keys or values, not the single {texts!r}")
    return [as_bytes(text) for text in texts]


def _as_str(key: bytes) -> str:
    return key.decode(errors="backslashreplace")


def timeout_error(seconds: float, missing: Sequence[bytes]) -> DistStoreError:
    names = ", ".join(map(_as_str, missing[:20])) + (", ..." if len(missing) > 20 else "")
    return DistStoreError(f"wait timeout after {seconds * 1000:.0f}ms, keys: {names}")


class Store:
    """Maps keys to bytes for all the processes of a job. Any thread may use it.

    A store of your own overrides `set`, `get`, `add`, `compare_set`, `check`, `wait`, `delete_key`
    and `num_keys`.
    """

    _timeout = DEFAULT_TIMEOUT

    @property
    def timeout(self) -> timedelta:
        """How long a request that waits may block."""
        return self._timeout

    def set_timeout(self, timeout: timedelta) -> None:
        """How long `get`, `wait` and `queue_pop` block before they raise DistStoreError."""
        seconds_of(timeout)
        self._timeout = timeout

    def _lacks(self, method: str) -> NoReturn:
        raise NotImplementedError(f"{type(self).__name__} does not implement {method}()")

    def set(self, key: Text, value: Text) -> None:
        """Gives the key a value, in place of any that it has."""
        self._lacks("set")

    def get(self, key: Text) -> bytes:
        """The key's value, once it has one."""
        self._lacks("get")

    def add(self, key: Text, amount: int) -> int:
        """Adds to a counter that starts at 0, and returns the sum."""
        self._lacks("add")

    def compare_set(self, key: Text, expected_value: Text, desired_value: Text) -> bytes:
        """Sets the key if it holds `expected_value` (empty if new). Returns what it holds."""
        self._lacks("compare_set")

    def check(self, keys: Sequence[Text]) -> bool:
        """Whether all the keys are there now."""
        self._lacks("check")

    def wait(self, keys: Sequence[Text], timeout: timedelta | None = None) -> None:
        """Blocks until all the keys are there."""
        self._lacks("wait")

    def delete_key(self, key: Text) -> bool:
        """Removes the key, and says whether it was there."""
        self._lacks("delete_key")

    def num_keys(self) -> int:
        """The number of keys. A TCPStore has one of its own."""
        self._lacks("num_keys")

    def list_keys(self) -> list[str]:
        """The keys that have values."""
        self._lacks("list_keys")

    def queue_push(self, key: Text, value: Text) -> None:
        """Puts a value at the end of the queue of that name."""
        self._lacks("queue_push")

    def queue_pop(self, key: Text, block: bool = True) -> bytes:
        """Takes the first value of the queue, waiting for one if `block`."""
        self._lacks("queue_pop")

    def queue_len(self, key: Text) -> int:
        """The number of values in the queue."""
        self._lacks("queue_len")

    def clone(self) -> "Store":
        """Another handle on the same keys, with a timeout of its own."""
        self._lacks("clone")

    def has_extended_api(self) -> bool:
        """Whether `append`, `multi_get` and `multi_set` take a single step."""
        return False

    def append(self, key: Text, value: Text) -> None:
        """Adds bytes to the end of the key's value, which starts empty."""
        held, tail = self.compare_set(key, b"", b""), as_bytes(value)
        while (now := self.compare_set(key, held, held + tail)) != held + tail:
            held = now

    def multi_get(self, keys: Sequence[Text]) -> list[bytes]:
        """The values of all the keys, once they have them."""
        return [self.get(key) for key in keys]

    def multi_set(self, keys: Sequence[Text], values: Sequence[Text]) -> None:
        """Gives each key its value."""
        for key, value in list(zip(keys, values, strict=True)):
            self.set(key, value)

    def barrier(self, key: str, world_size: int, timeout: timedelta | None = None) -> None:
        """Blocks until `world_size` callers have come with this key."""
        if self.add(key, 1) >= world_size:
            self.set(f"{key}/complete", b"")
        try:
            self.wait([f"{key}/complete"], self.timeout if timeout is None else timeout)
        except DistStoreError as error:
            came = f"{self.add(key, 0)} of {world_size} came to the barrier {key!r}"
            raise DistStoreError(f"barrier timeout: {came}") from error

    def __reduce__(self) -> Any:
        raise TypeError(f"cannot pickle a {type(self).__name__}: open it again in each process")


class TableStore(Store):
    """A store that turns each method into one request to a `Table`, wherever that lives."""

    def _exchange(self, request: list[bytes], seconds: float) -> list[bytes]:
        raise NotImplementedError

    def _ask(self, verb: bytes, *arguments: Text) -> list[bytes]:
        return self._exchange([verb, *map(as_bytes, arguments)], seconds_of(self._timeout))

    def set(self, key: Text, value: Text) -> None:
        self._ask(b"set", key, value)

    def get(self, key: Text) -> bytes:
        return self._ask(b"get", key)[0]

    def add(self, key: Text, amount: int) -> int:
        return int(self._ask(b"add", key, b"%d" % operator.index(amount))[0])

    def compare_set(self, key: Text, expected_value: Text, desired_value: Text) -> bytes:
        return self._ask(b"swap", key, expected_value, desired_value)[0]

    def check(self, keys: Sequence[Text]) -> bool:
        return not self._ask(b"missing", *_all_as_bytes(keys))

    def wait(self, keys: Sequence[Text], timeout: timedelta | None = None) -> None:
        seconds = seconds_of(self._timeout if timeout is None else timeout)
        self._exchange([b"wait", *_all_as_bytes(keys)], seconds)

    def delete_key(self, key: Text) -> bool:
        return bool(self._ask(b"delete", key)[0])

    def num_keys(self) -> int:
        return len(self._ask(b"keys"))

    def list_keys(self) -> list[str]:
        return [_as_str(key) for key in self._ask(b"keys")]

    def queue_push(self, key: Text, value: Text) -> None:
        self._ask(b"push", key, value)

    def queue_pop(self, key: Text, block: bool = True) -> bytes:
        popped = self._ask(b"pop" if block else b"pop now", key)
        if not popped:
            raise QueueEmptyError(f"queue is empty: {key!r}")
        return popped[0]

    def queue_len(self, key: Text) -> int:
        return int(self._ask(b"length", key)[0])

    def clone(self) -> Store:
        twin = object.__new__(type(self))
        vars(twin).update(vars(self))
        return twin

    def has_extended_api(self) -> bool:
        return True

    def append(self, key: Text, value: Text) -> None:
        self._ask(b"append", key, value)

    def multi_get(self, keys: Sequence[Text]) -> list[bytes]:
        return self._ask(b"get", *_all_as_bytes(keys))

    def multi_set(self, keys: Sequence[Text], values: Sequence[Text]) -> None:
        if len(keys) != len(values):
            raise ValueError(f"multi_set() got {len(keys)} keys and {len(values)} values")
        pairs = zip(_all_as_bytes(keys), _all_as_bytes(values), strict=True)
        self._ask(b"set", *(part for pair in pairs for part in pair))


class HashStore(TableStore):
    """A store for the threads of one process."""

    def __init__(self) -> None:
        self._table, self._changed = Table(), threading.Condition()

    def _exchange(self, request: list[bytes], seconds: float) -> list[bytes]:
        deadline = time.monotonic() + seconds
        with self._changed:
            try:
                while (reply := self._table.apply(request)) is None:
                    if not self._changed.wait(deadline - time.monotonic()):
                        raise timeout_error(seconds, self._table.missing(request[1:]))
            except ValueError as error:
                raise DistStoreError(str(error)) from None
            if request[0] not in READING_VERBS:
                self._changed.notify_all()
            return reply


class PrefixStore(Store):
    """The keys of `store` that begin with `prefix/`."""

    def __init__(self, prefix: str, store: Store) -> None:
        if not isinstance(store, Store):
            error = ValueError if store is None else TypeError
            raise error(f"PrefixStore needs a Store to wrap, not {store!r}")
        self._prefix, self._store = _as_str(as_bytes(prefix)), store

    def _key(self, key: Text) -> Text:
        if isinstance(key, str):
            return f"{self._prefix}/{key}"
        return f"{self._prefix}/".encode() + as_bytes(key)

    def _keys(self, keys: Sequence[Text]) -> list[Text]:
        if isinstance(keys, str | bytes):
            raise TypeError(f"expected a list of keys, not the single {keys!r}")
        return [self._key(key) for key in keys]

    @property
    def underlying_store(self) -> Store:
        """The store that it wraps."""
        return self._store

    @property
    def _underlying_non_prefix_store(self) -> Store:
        return getattr(self._store, "_underlying_non_prefix_store", self._store)

    @property
    def timeout(self) -> timedelta:
        return self._store.timeout

    def set_timeout(self, timeout: timedelta) -> None:
        self._store.set_timeout(timeout)

    def set(self, key: Text, value: Text) -> None:
        self._store.set(self._key(key), as_bytes(value))

    def get(self, key: Text) -> bytes:
        return self._store.get(self._key(key))

    def add(self, key: Text, amount: int) -> int:
        return self._store.add(self._key(key), amount)

    def compare_set(self, key: Text, expected_value: Text, desired_value: Text) -> bytes:
        expected, desired = as_bytes(expected_value), as_bytes(desired_value)
        return self._store.compare_set(self._key(key), expected, desired)

    def check(self, keys: Sequence[Text]) -> bool:
        return self._store.check(self._keys(keys))

    def wait(self, keys: Sequence[Text], timeout: timedelta | None = None) -> None:
        self._store.wait(self._keys(keys), *(() if timeout is None else (timeout,)))

    def delete_key(self, key: Text) -> bool:
        return self._store.delete_key(self._key(key))

    def num_keys(self) -> int:
        return self._store.num_keys()

    def list_keys(self) -> list[str]:
        start = f"{self._prefix}/"
        return [key[len(start) :] for key in self._store.list_keys() if key.startswith(start)]

    def queue_push(self, key: Text, value: Text) -> None:
        self._store.queue_push(self._key(key), value)

    def queue_pop(self, key: Text, block: bool = True) -> bytes:
        return self._store.queue_pop(self._key(key), block)

    def queue_len(self, key: Text) -> int:
        return self._store.queue_len(self._key(key))

    def clone(self) -> Store:
        return PrefixStore(self._prefix, self._store.clone())

    def has_extended_api(self) -> bool:
        return self._store.has_extended_api()

    def append(self, key: Text, value: Text) -> None:
        self._store.append(self._key(key), value)

    def multi_get(self, keys: Sequence[Text]) -> list[bytes]:
        return self._store.multi_get(self._keys(keys))

    def multi_set(self, keys: Sequence[Text], values: Sequence[Text]) -> None:
        self._store.multi_set(self._keys(keys), values)
