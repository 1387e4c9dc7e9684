"""The zip format: `data.pkl`, and each storage's bytes in `data/<key>`."""

import errno
import io
import mmap
import struct
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any

from mytorch import _C
from mytorch.storage import UntypedStorage, _over_buffer

from . import _options
from ._files import Damaged, Window, read_chunks
from ._pickling import Loading, Saving, StorageId
from ._zip_writer import ZipWriter

_UNINTERRUPTED = 1 << 26  # bytes that are read before Ctrl-C is noticed
TORCHSCRIPT_REFUSAL = (
    "this is a TorchScript archive, which mytorch cannot load. Save the model's state_dict() with "
    "PyTorch, load that into the model's Python class, and script or trace it again"
)

_SIGNATURE = b"PK\x03\x04"
_HEADER = struct.Struct("<4s22xHH")  # the signature, and the lengths of the name and the extra
_MOST_DEFLATION = 1032  # the format's limit


def write(file: IO[bytes], saving: Saving, byteorder: bool) -> None:
    archive = ZipWriter(file, _options.get_crc32_options())
    archive.add(b"archive/data.pkl", memoryview(saving.pickle))
    if byteorder:
        archive.add(b"archive/byteorder", memoryview(b"little"))
    for key, storage, _ in saving.storages.values():
        archive.add(b"archive/data/" + key.encode(), memoryview(storage.cpu()))
    archive.add(b"archive/version", memoryview(b"3\n"))
    archive.finish()


def is_archive(file: Window) -> bool:
    signature = file.read(len(_SIGNATURE))
    file.seek(0)
    return signature == _SIGNATURE


@contextmanager
def _reporting_damage() -> Iterator[None]:
    try:
        yield
    except Damaged:
        raise
    except (
        zipfile.BadZipFile,
        zlib.error,
        struct.error,
        EOFError,
        RuntimeError,
        ValueError,
        OverflowError,
        OSError,
    ) as error:
        if isinstance(error, OSError) and error.errno not in (None, errno.EINVAL):
            raise  # the disk's fault, and not the file's
        raise Damaged(error) from error


def _first_archive(file: Window) -> zipfile.ZipFile:
    """Narrows `file` to the archive that starts it. zipfile finds the last, if there are more."""
    while True:
        with _reporting_damage():
            archive = zipfile.ZipFile(file)
            start = min(info.header_offset for info in archive.infolist())
        if not 0 < start < file.size:
            return archive
        file.size = start


class Records:
    def __init__(self, file: Window, mapped: bool = False) -> None:
        self._file, self._archive = file, _first_archive(file)
        self._size = file.size
        self.infos = {info.filename.partition("/")[2]: info for info in self._archive.infolist()}
        # The writer can be told to leave all the checksums zero.
        self._checked = any(info.CRC for info in self.infos.values())
        self._mapping = None
        if mapped:
            flags = _options.get_default_mmap_options()
            self._mapping = memoryview(mmap.mmap(file.file.fileno(), 0, flags=flags))

    def _info(self, name: str) -> zipfile.ZipInfo:
        if name not in self.infos:
            raise Damaged(f"it has no record {name}")
        return self.infos[name]

    def _data_offset(self, info: zipfile.ZipInfo) -> int:
        if not 0 <= info.header_offset <= self._size - _HEADER.size:
            raise Damaged(f"{info.filename} lies outside the file")
        self._file.seek(info.header_offset)
        signature, name_length, extra_length = _HEADER.unpack(self._file.read(_HEADER.size))
        offset: int = info.header_offset + _HEADER.size + name_length + extra_length
        if signature != _SIGNATURE or offset + info.compress_size > self._size:
            raise Damaged(f"the header of {info.filename} is wrong")
        if info.compress_type == zipfile.ZIP_STORED and info.compress_size != info.file_size:
            raise Damaged(f"{info.filename} has two sizes")
        if info.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise Damaged(f"{info.filename} is compressed by method {info.compress_type}")
        if info.file_size > _MOST_DEFLATION * info.compress_size:
            raise Damaged(f"{info.filename} claims {info.file_size} bytes in {info.compress_size}")
        return offset

    def _fill(self, info: zipfile.ZipInfo, offset: int, target: memoryview) -> None:
        checksum = 0
        with _reporting_damage():
            stored, source = info.compress_type == zipfile.ZIP_STORED, self._file.file
            # Other objects with a descriptor, such as a GzipFile, may change its bytes.
            plain = type(source) is io.BufferedReader and type(source.raw) is io.FileIO
            if stored and plain:
                for at in range(0, len(target), _UNINTERRUPTED):
                    place, part = self._file.start + offset + at, target[at : at + _UNINTERRUPTED]
                    checksum = _C._read_with_crc32(source.fileno(), place, part, checksum)
            else:
                self._file.seek(offset)
                for piece in read_chunks(
                    self._file if stored else self._archive.open(info), target
                ):
                    checksum = _C._crc32(piece, checksum)
        if self._checked and checksum != info.CRC:
            raise Damaged(f"the checksum of {info.filename} is {checksum:08x}, not {info.CRC:08x}")

    def read(self, name: str) -> bytes:
        return bytes(memoryview(self.storage(name, self._info(name).file_size, copied=True)))

    def storage(self, name: str, nbytes: int, copied: bool = False) -> UntypedStorage:
        info = self._info(name)
        offset = self._data_offset(info)
        if info.file_size != nbytes:
            raise Damaged(f"{name} has {info.file_size} bytes, but its tensors need {nbytes}")
        if self._mapping is not None and not copied and info.compress_type == zipfile.ZIP_STORED:
            return _over_buffer(self._mapping[offset : offset + nbytes])
        storage = UntypedStorage(nbytes)
        self._fill(info, offset, memoryview(storage))
        return storage


def read(file: Window, loading: Loading, mapped: bool) -> Any:
    records = Records(file, mapped)
    if "constants.pkl" in records.infos:
        raise RuntimeError(TORCHSCRIPT_REFUSAL)
    if "jit_version" in records.infos:
        raise RuntimeError("this is an archive from jit.save: call jit.load, which runs its code")
    if "byteorder" in records.infos and records.read("byteorder") != b"little":
        raise RuntimeError(
            "this checkpoint was written on a big-endian machine, and cannot be read"
        )

    def fetch(wanted: StorageId) -> UntypedStorage:
        return records.storage(f"data/{wanted.key}", wanted.nbytes)

    result = loading.unpickle(io.BytesIO(records.read("data.pkl")), fetch)
    file.finish(file.size)
    return result
