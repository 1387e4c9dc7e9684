"""The format from before PyTorch 1.6: five pickles in a row, and then the storages' bytes."""

import pickle
import struct
from typing import IO, Any

from mytorch.storage import UntypedStorage

from ._files import Appender, Damaged, read_chunks
from ._pickling import Loading, Saving, StorageId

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


def _plain_value(file: IO[bytes]) -> Any:
    try:
        return Loading(None, pickle, True, {}).unpickle(file, None)
    except EOFError:
        raise
    except Exception as error:
        raise Damaged("it is neither a zip archive nor in PyTorch's older format") from error


def read(file: IO[bytes], loading: Loading) -> Any:
    if _plain_value(file) != _MAGIC_NUMBER or _plain_value(file) != _VERSION:
        raise Damaged("Invalid magic number or version")
    _plain_value(file)
    waiting: dict[str, tuple[UntypedStorage, StorageId]] = {}

    def allocate(wanted: StorageId) -> UntypedStorage:
        waiting[wanted.key] = UntypedStorage(wanted.nbytes), wanted
        return waiting[wanted.key][0]

    result = loading.unpickle(file, allocate, reads_later=True)
    keys = _plain_value(file)
    if not isinstance(keys, list) or sorted(map(str, keys)) != sorted(waiting):
        raise Damaged("its list of storages does not match its tensors")
    for key in keys:
        storage, wanted = waiting[key]
        if file.read(_COUNT.size) != _COUNT.pack(wanted.count):
            raise Damaged(f"storage {key} does not have the {wanted.count} elements that it needs")
        for _ in read_chunks(file, memoryview(storage)):
            pass
        if loading.restored[key] is not storage:
            loading.restored[key].copy_(storage)
    return result
