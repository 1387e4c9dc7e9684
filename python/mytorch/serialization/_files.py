"""Opening the targets of `save` and `load`."""

import errno
import io
import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import IO, Any

CHUNK = 1 << 22


class Damaged(RuntimeError):
    """The file is not a whole checkpoint."""

    def __init__(self, detail: object) -> None:
        super().__init__(f"the checkpoint is damaged, or is not a checkpoint: {detail}")


def _is_path(target: object) -> bool:
    return isinstance(target, (str, bytes, os.PathLike))


@contextmanager
def opened_for_reading(source: Any) -> Iterator[IO[bytes]]:
    """A file that can seek. A pipe is read into memory first."""
    if _is_path(source):
        with open(source, "rb") as file:
            yield file if file.seekable() else io.BytesIO(file.read())
    elif isinstance(source, io.TextIOBase) or not hasattr(source, "read"):
        raise TypeError(f"load needs a path or a binary file, but got {type(source).__name__}")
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


@contextmanager
def _replacing(path: str, mode: int | None) -> Iterator[IO[bytes]]:
    """Writes beside `path` and renames, so that `path` is always one whole file or the other."""
    folder, name = os.path.split(path)
    if not os.path.isdir(folder):
        raise RuntimeError(f"Parent directory {folder} does not exist.")
    if mode is not None and not os.access(path, os.W_OK):
        raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), path)
    partial = os.path.join(folder, f".{name[:48]}.{os.urandom(6).hex()}.partial")
    try:
        with open(partial, "xb") as file:
            if mode is not None:
                os.fchmod(file.fileno(), stat.S_IMODE(mode))
            yield file
            file.flush()
            os.fsync(file.fileno())  # or a power cut could leave the new name without its data
        os.replace(partial, path)
    except BaseException:
        with suppress(OSError):
            os.unlink(partial)
        raise


def read_chunks(file: Any, target: memoryview) -> Iterator[memoryview]:
    """Fills `target` with no copy of its size, and yields each piece as it arrives."""
    while target:
        piece = target[:CHUNK]
        if hasattr(file, "readinto"):
            count = file.readinto(piece)
        else:
            data = file.read(len(piece))
            piece[: (count := len(data))] = data
        if not count:
            raise Damaged(f"it ends {len(target)} bytes too soon")
        yield piece[:count]
        target = target[count:]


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
