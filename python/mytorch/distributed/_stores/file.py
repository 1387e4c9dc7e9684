"""A store in a file that all processes can reach: a log of requests, which each one replays.

Two bytes of the file are locked. The first is held during a request. The second is shared by all
who have the store open, and the kernel drops it when they die, so a stale file can be recognised.
"""

import contextlib
import fcntl
import operator
import os
import struct
import threading
import time
import weakref
from collections.abc import Iterator

from .._errors import DistStoreError
from .base import DEFAULT_TIMEOUT, TableStore, seconds_of, timeout_error
from .table import READING_VERBS, Table, encode, take_message

_HEADER = b"mytorch store 1\n"
_TURN, _PRESENCE = 0, 1
_FLOCK = struct.Struct("hhqqi4x")


def _lock(descriptor: int, kind: int, byte: int) -> bool:
    # Locks of the open file, not of the process, so that two stores in one process take turns too.
    try:
        fcntl.fcntl(descriptor, fcntl.F_OFD_SETLK, _FLOCK.pack(kind, os.SEEK_SET, byte, 1, 0))
    except (BlockingIOError, PermissionError):
        return False
    return True


def _pauses(seconds: float) -> Iterator[None]:
    """Yields at once, then after ever longer sleeps until the time is up."""
    deadline, pause = time.monotonic() + seconds, 0.0002
    yield
    while time.monotonic() < deadline:
        time.sleep(pause)
        pause = min(2 * pause, 0.01)
        yield


class _Log:
    def __init__(self, path: str, world_size: int, afresh: bool) -> None:
        self.path, self.world_size, self.pid = path, world_size, os.getpid()
        self.table, self.offset, self.opened = Table(), 0, 0
        self.guard = threading.Lock()
        with self._turn(seconds_of(DEFAULT_TIMEOUT), os.O_CREAT) as file:
            self._catch_up(file)
            self.presence = os.open(path, os.O_RDWR)
            if self._alone() and (afresh or 0 < world_size <= self.opened):
                os.ftruncate(file, 0)
                self.table, self.offset, self.opened = Table(), 0, 0
                self._catch_up(file)
            _lock(self.presence, fcntl.F_RDLCK, _PRESENCE)
            self._write(file, encode([b"open"]))
            self.opened += 1

    def _alone(self) -> bool:
        return _lock(self.presence, fcntl.F_WRLCK, _PRESENCE)

    @contextlib.contextmanager
    def _turn(self, seconds: float, flags: int = 0) -> Iterator[int]:
        for _ in _pauses(seconds):
            try:
                file = os.open(self.path, os.O_RDWR | flags, 0o644)
            except OSError as error:
                raise DistStoreError(f"cannot open the store {self.path}: {error}") from None
            try:
                # The last user may have removed the file while this one waited.
                if _lock(file, fcntl.F_WRLCK, _TURN) and os.fstat(file).st_nlink:
                    yield file
                    return
            finally:
                _lock(file, fcntl.F_UNLCK, _TURN)  # a forked child may have the file open too
                os.close(file)
        raise DistStoreError(f"timeout: another process kept {self.path} locked for {seconds} s")

    def _write(self, file: int, data: bytes) -> None:
        written = 0
        while written < len(data):
            written += os.pwrite(file, data[written:], self.offset + written)
        self.offset += written

    def _catch_up(self, file: int) -> None:
        size = os.fstat(file).st_size
        try:
            if self.offset == size == 0:
                return self._write(file, _HEADER)
            if size < self.offset or os.pread(file, len(_HEADER), 0) != _HEADER:
                raise ValueError("it has other contents")
            self.offset = max(self.offset, len(_HEADER))
            unread = bytearray(os.pread(file, size - self.offset, self.offset))
            while request := take_message(unread):
                if request == [b"open"]:
                    self.opened += 1
                else:
                    self.table.apply(request)
        except ValueError as error:
            raise DistStoreError(
                f"{self.path} is not a mytorch store ({error}): remove it, or choose another file"
            ) from None
        self.offset = size - len(unread)
        if unread:  # its writer was killed halfway
            os.ftruncate(file, self.offset)

    def apply(self, request: list[bytes], seconds: float) -> list[bytes] | None:
        record = encode(request)
        with self.guard, self._turn(max(seconds, 10.0)) as file:
            self._catch_up(file)
            try:
                reply = self.table.apply(request)
            except ValueError as error:
                raise DistStoreError(str(error)) from None
            if reply is not None and request[0] not in READING_VERBS:
                self._write(file, record)
            return reply

    def close(self) -> None:
        """The last to leave removes the file, unless some have yet to come."""
        try:
            if self.pid == os.getpid():
                with contextlib.suppress(DistStoreError, OSError), self._turn(2.0) as file:
                    if os.path.sameopenfile(file, self.presence) and self._alone():
                        self._catch_up(file)
                        if 0 < self.world_size <= self.opened:
                            os.unlink(self.path)
                    _lock(self.presence, fcntl.F_UNLCK, _PRESENCE)
        finally:
            os.close(self.presence)


class _Handle:
    """Shared by a store and its clones. The log is closed when they are all gone."""

    def __init__(self, log: _Log) -> None:
        self.log = log
        weakref.finalize(self, log.close)


class FileStore(TableStore):
    """A store in a file. Given `world_size`, the last of so many users removes it."""

    # Whether to discard what the file holds if nobody has it open.
    _afresh = False

    def __init__(self, file_name: str | os.PathLike[str], world_size: int = -1) -> None:
        self._path = os.fspath(file_name)
        log = _Log(os.path.abspath(self._path), operator.index(world_size), self._afresh)
        self._handle = _Handle(log)

    @property
    def path(self) -> str:
        """The file's name."""
        return self._path

    def _exchange(self, request: list[bytes], seconds: float) -> list[bytes]:
        log = self._handle.log
        for _ in _pauses(seconds):
            if (reply := log.apply(request, seconds)) is not None:
                return reply
        raise timeout_error(seconds, log.table.missing(request[1:]))


def meeting_file(path: str, world_size: int) -> FileStore:
    """For ranks that wait for each other, to whom a file that nobody has open is a leftover."""
    store = FileStore.__new__(FileStore)
    store._afresh = True
    FileStore.__init__(store, path, world_size)
    return store
