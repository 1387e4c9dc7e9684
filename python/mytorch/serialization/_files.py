"""Opening the targets of `save` and `load`."""

import errno
import io
import os
import pickle
import stat
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import IO, Any

from mytorch import _C

CHUNK = 1 << 22


class Damaged(RuntimeError, pickle.UnpicklingError):
    """The file is not a whole checkpoint. PyTorch raises one or the other base."""

    def __init__(self, detail: object) -> None:
        super().__init__(f"the checkpoint is damaged, or is not a checkpoint: {detail}")


class Unwritable(OSError, RuntimeError):
    """No file can have this path. PyTorch raises one or the other base, by the format."""


def _is_path(target: object) -> bool:
    return isinstance(target, (str, bytes, os.PathLike))


@contextmanager
def opened_for_reading(source: Any, mode: str = "rb") -> Iterator[IO[bytes]]:
    """A file that can seek. A pipe is read into memory first."""
    if _is_path(source):
        with open(source, mode) as file:
            yield file if file.seekable() else io.BytesIO(file.read())
    elif isinstance(source, io.TextIOBase) or not hasattr(source, "read"):
        kind = TypeError if hasattr(source, "read") else AttributeError
        raise kind(f"load needs a path or a binary file, but got {type(source).__name__}")
    else:
        seekable = source.seekable() if hasattr(source, "seekable") else hasattr(source, "seek")
        yield source if seekable else io.BytesIO(source.read())


@contextmanager
def opened_for_writing(target: Any) -> Iterator[IO[bytes]]:
    if not _is_path(target):
        if not hasattr(target, "write"):
            raise AttributeError(
                "expected 'f' to be a path or have a 'write' attribute, but got "
                f"{type(target).__name__}"
            )
        yield target
        return
    if os.path.isdir(target) or not os.path.basename(target):
        raise Unwritable(f"save needs the name of a file, but got {os.fspath(target)!r}")
    try:
        mode = os.stat(target).st_mode
    except FileNotFoundError:
        mode = None
    if mode is None or stat.S_ISREG(mode):
        with _replacing(os.path.realpath(os.fsdecode(target)), mode) as file:
            yield file
    else:  # a pipe or a device, which a rename would destroy
        with open(target, "wb") as file:
            yield file


class _EagerFile(io.FileIO):
    """Keeps the disk busy from the start, so that a final sync has less to wait for."""

    _unsent = 0

    def write(self, data: Any) -> int:
        count = super().write(data)
        self._unsent += count
        if self._unsent >= CHUNK // 2:
            _C._start_writeback(self.fileno())
            self._unsent = 0
        return count


@contextmanager
def _freed_in_background(path: str) -> Iterator[None]:
    """Freeing a large file's space takes longer than writing it, and falls to its last user."""
    old = None
    with suppress(OSError):
        if os.path.getsize(path) >= CHUNK:
            old = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
    try:
        yield
    finally:
        if old is not None:
            try:
                threading.Thread(target=os.close, args=(old,)).start()
            except RuntimeError:  # no thread can start while Python exits
                os.close(old)


@contextmanager
def _replacing(path: str, mode: int | None) -> Iterator[IO[bytes]]:
    """Writes beside `path` and renames, so that `path` is always one whole file or the other."""
    folder, name = os.path.split(path)
    if not os.path.isdir(folder):
        raise Unwritable(f"Parent directory {folder} does not exist.")
    if mode is not None and not os.access(path, os.W_OK):
        raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), path)
    partial = os.path.join(folder, f".{name[:48]}.{os.urandom(6).hex()}.partial")
    try:
        raw = (io.FileIO if mode is None else _EagerFile)(partial, "x")
        with io.BufferedWriter(raw, 1 << 18) as file:
            if mode is not None:
                os.fchmod(file.fileno(), stat.S_IMODE(mode))
            yield file
            file.flush()
            # A power cut must not trade a file for nothing, even one that has come meanwhile.
            if mode is not None or os.path.lexists(path):
                os.fsync(file.fileno())
        with _freed_in_background(path):
            os.replace(partial, path)
    except BaseException:
        with suppress(OSError):
            os.unlink(partial)
        raise


def read_chunks(file: Any, target: memoryview) -> Iterator[memoryview]:
    """Fills `target` with no copy of its size, and yields each piece as it arrives."""
    while target:
        piece = target[:CHUNK]
        count = file.readinto(piece)
        if not count:
            raise Damaged(f"it ends {len(target)} bytes too soon")
        yield piece[:count]
        target = target[count:]


class Window:
    """A part of a file, as a file of its own. No read asks for more than it holds."""

    def __init__(self, file: IO[bytes], start: int, size: int) -> None:
        self.file, self.start, self.size, self._position = file, start, size, 0

    @classmethod
    def rest_of(cls, file: IO[bytes]) -> "Window":
        start = file.tell()
        file.seek(0, os.SEEK_END)
        return cls(file, start, max(file.tell() - start, 0))

    def seekable(self) -> bool:
        return True

    def tell(self) -> int:
        return self._position

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        position = offset + (0, self._position, self.size)[whence]
        if position < 0:
            raise OSError(errno.EINVAL, "seek before the start of the checkpoint")
        self._position = position
        return position

    def readinto(self, target: memoryview) -> int:
        target = target[: max(self.size - self._position, 0)]
        if not target:
            return 0
        if self.file.tell() != self.start + self._position:
            self.file.seek(self.start + self._position)
        if hasattr(self.file, "readinto"):
            count: int = self.file.readinto(target)
        else:
            data = self.file.read(len(target))
            target[: (count := len(data))] = data
        self._position += count
        return count

    def read(self, count: int = -1) -> bytes:
        left = max(self.size - self._position, 0)
        data = bytearray(left if count < 0 else min(count, left))
        for _ in read_chunks(self, memoryview(data)):
            pass
        return bytes(data)

    def readline(self) -> bytes:
        line = bytearray()
        while not line.endswith(b"\n") and (byte := self.read(1)):
            line += byte
        return bytes(line)

    def finish(self, end: int) -> None:
        """Leaves the file at what follows the checkpoint, which may be another."""
        self.file.seek(self.start + end)


class Appender:
    """Writes everything that it is given and never seeks, so any file object will do."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file, self._position = file, 0

    def write(self, data: Any) -> int:
        rest = memoryview(data)
        size = len(rest)
        while rest:
            written = self._file.write(rest[:CHUNK])  # an unbuffered file may take only a part
            rest = rest[CHUNK if written is None else written :]
        self._position += size
        return size

    def tell(self) -> int:
        return self._position

    def flush(self) -> None:
        if hasattr(self._file, "flush"):
            self._file.flush()
