"""The format from before PyTorch 1.6: five pickles in a row, and then the storages' bytes."""

import io
import os
import pickle
import struct
from typing import IO, Any

from mytorch.storage import UntypedStorage

from ._files import Appender, Damaged, Window, read_chunks
from ._pickling import Loading, Saving, StorageId
from ._survey import Survey

_MAGIC_NUMBER = 0x1950A86A20F9469CFC6C
_VERSION = 1001
_SYSTEM = {
    "protocol_version": _VERSION,
    "little_endian": True,
    "type_sizes": {"short": 2, "int": 4, "long": 4},
}
_COUNT = struct.Struct("<q")


def write(file: IO[bytes], saving: Saving) -> None:
    output = Appender(file)
    for header in (_MAGIC_NUMBER, _VERSION, _SYSTEM):
        output.write(pickle.dumps(header, 2))
    output.write(saving.pickle)
    output.write(pickle.dumps([key for key, _, _ in saving.storages.values()], 2))
    for _, storage, dtype in saving.storages.values():
        output.write(_COUNT.pack(storage.nbytes() // dtype.itemsize))
        output.write(storage.cpu())
    output.flush()


def survey(file: Window) -> tuple[int, Survey]:
    """Where the object's pickle starts, and what it refers to. `file` is left at its end."""
    if not file.size:
        raise EOFError("Ran out of input: the checkpoint is empty")
    try:
        recognised = Survey(file).value == _MAGIC_NUMBER and Survey(file).value == _VERSION
    except (Damaged, NotImplementedError):
        recognised = False
    if not recognised:
        raise Damaged("Invalid magic number: it is neither a zip archive nor in the older format")
    Survey(file)
    return file.tell(), Survey(file)


def _locate(file: Window, storages: dict[str, StorageId]) -> dict[str, int]:
    """Where each storage's bytes start. `file` is left at the end of the last."""
    keys, offsets = Survey(file).value, {}
    if not isinstance(keys, list) or sorted(map(repr, keys)) != sorted(map(repr, storages)):
        raise Damaged("its list of storages does not match its tensors")
    for key in keys:
        count = storages[key].count
        if file.tell() + _COUNT.size + storages[key].nbytes > file.size:
            raise Damaged(f"it ends within storage {key}, of {count} elements")
        if file.read(_COUNT.size) != _COUNT.pack(count):
            raise Damaged(f"storage {key} does not have the {count} elements that it needs")
        offsets[key] = file.tell()
        file.seek(storages[key].nbytes, os.SEEK_CUR)
    return offsets


def read(file: Window, loading: Loading) -> Any:
    """Finds the storages first, since a Generator or the like reads its tensors as it is built."""
    start, found = survey(file)
    length = file.tell() - start
    offsets, end = _locate(file, found.storages), file.tell()

    def fetch(wanted: StorageId) -> UntypedStorage:
        storage = UntypedStorage(wanted.nbytes)
        file.seek(offsets[wanted.key])
        for _ in read_chunks(file, memoryview(storage)):
            pass
        return storage

    file.seek(start)
    result = loading.unpickle(io.BytesIO(file.read(length)), fetch)
    file.finish(end)
    return result
