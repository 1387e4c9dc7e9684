"""CRC-32 at the speed of memory, which zlib's alone is far from."""

import os
import zlib
from functools import cache

from mytorch import _C, get_num_threads

from ._files import Damaged

_ONES = 0xFFFFFFFF
_POLYNOMIAL = 0xEDB88320  # the highest bit stands for x^0, here and below
_PIECE = 1 << 18  # is checked while it is still in the cache
_PART_BITS = 25
PART = 1 << _PART_BITS - 3  # the bytes that a thread takes at a time


def crc32(data: memoryview, checksum: int = 0) -> int:
    whole = len(data) & -64
    if whole > 1024 and (folded := _C._fold_for_crc32(data[:whole], checksum ^ _ONES)):
        data, checksum = data[whole:], zlib.crc32(folded, _ONES)
    return zlib.crc32(data, checksum)


def _multiply(a: int, b: int) -> int:
    product = 0
    for bit in range(31, -1, -1):
        product ^= b * (a >> bit & 1)
        b = b >> 1 ^ _POLYNOMIAL * (b & 1)
    return product


@cache
def _power(bits: int) -> int:
    """x to the power of 2 ** bits."""
    return _multiply(_power(bits - 1), _power(bits - 1)) if bits else 1 << 30


def read_in_parallel(descriptor: int, offset: int, target: memoryview) -> int:
    """Fills `target` from a file, and returns its checksum."""
    from concurrent.futures import ThreadPoolExecutor

    def read_part(end: int) -> int:
        at, checksum = max(end - PART, 0), 0
        while at < end:
            count = os.preadv(descriptor, [target[at : min(at + _PIECE, end)]], offset + at)
            if not count:
                raise Damaged(f"it ends {len(target) - at} bytes too soon")
            at, checksum = at + count, crc32(target[at : at + count], checksum)
        return checksum

    total = 0
    with ThreadPoolExecutor(min(get_num_threads(), 8)) as pool:
        # The short part comes first, so that each later one shifts the total equally.
        for checksum in pool.map(read_part, reversed(range(len(target), 0, -PART))):
            total = _multiply(total, _power(_PART_BITS)) ^ checksum
    return total
