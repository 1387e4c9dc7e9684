"""Writes an uncompressed zip file. `zipfile` is slow for many records, and for their checksums."""

import struct
from typing import IO

from mytorch import _C

from ._files import Appender

_ALIGNMENT = 64  # of each record's data, so that a mapped tensor is aligned
_ZIP64_FROM = 0xFFFFFFFF
_IN_ZIP64 = 0xFFFFFFFF  # stands for a number that is in a ZIP64 field
_FIRST_DAY = 33  # of 1980, so that equal contents give equal files

# The version needed, (flags, method, time,) date, checksum, two sizes, and the name's length.
_DESCRIPTION = struct.Struct("<H6xHIIIH")
_LOCAL_SIZE = 30


def _zip64_field(*numbers: int) -> bytes:
    return struct.pack(f"<HH{len(numbers)}Q", 1, 8 * len(numbers), *numbers)


class ZipWriter:
    def __init__(self, file: IO[bytes], checksums: bool) -> None:
        self._output, self._checksums = Appender(file), checksums
        self._directory: list[bytes] = []

    def add(self, name: bytes, data: memoryview) -> None:
        start, size = self._output.tell(), len(data)
        large = max(start, size) >= _ZIP64_FROM
        short_start, short_size = (_IN_ZIP64, _IN_ZIP64) if large else (start, size)
        checksum = _C._crc32(data) if self._checksums else 0
        description = _DESCRIPTION.pack(
            45 if large else 20, _FIRST_DAY, checksum, short_size, short_size, len(name)
        )
        extra = _zip64_field(size, size) if large else b""
        padding = -(start + _LOCAL_SIZE + len(name) + len(extra) + 4) % _ALIGNMENT
        extra += b"FB" + struct.pack("<H", padding) + b"Z" * padding
        self._output.write(b"PK\3\4" + description + struct.pack("<H", len(extra)) + name + extra)
        self._output.write(data)
        extra = _zip64_field(size, size, start) if large else b""
        place = struct.pack("<H10xI", len(extra), short_start)
        self._directory.append(b"PK\1\2\x2d\0" + description + place + name + extra)

    def finish(self) -> None:
        count, start = len(self._directory), self._output.tell()
        size = self._output.write(b"".join(self._directory))
        if count >= 0xFFFF or start + size >= _ZIP64_FROM:
            totals = struct.pack("<4sQHH8x4Q", b"PK\6\6", 44, 45, 45, count, count, size, start)
            self._output.write(totals + struct.pack("<4s4xQI", b"PK\6\7", start + size, 1))
        count, size, start = min(count, 0xFFFF), min(size, _IN_ZIP64), min(start, _IN_ZIP64)
        self._output.write(struct.pack("<4s4xHHII2x", b"PK\5\6", count, count, size, start))
        self._output.flush()
