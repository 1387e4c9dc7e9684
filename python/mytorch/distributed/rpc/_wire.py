"""Values as messages: a pickle, and after it the memory of its tensors."""

import contextlib
import io
import pickle
import struct
import traceback
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import mytorch
from mytorch.storage import UntypedStorage

_LENGTH = struct.Struct("!Q")
_SMALL_STORAGE = 8 << 10


class Reference:
    """The base of RRef: it travels in a message's header, to be counted by its owner."""


@dataclass
class Packed:
    parts: list[Any] = field(default_factory=list)  # the pickle, then the storages
    devices: list[str] = field(default_factory=list)  # where each storage arrives
    references: list[Any] = field(default_factory=list)
    tracked: list[mytorch.Tensor] = field(default_factory=list)  # those that gradients come back to
    name: tuple[int, int] = (-1, -1)  # on arrival, the sender's name for the message


def _behind_a_leaf(values: mytorch.Tensor) -> mytorch.Tensor:
    """Unlike a leaf, it may be changed in place."""
    with mytorch.enable_grad():
        return values.requires_grad_().clone()


class _Pickler(pickle.Pickler):
    def __init__(self, file: io.BytesIO, device_map: Mapping[str, str], tracks: bool) -> None:
        super().__init__(file, pickle.HIGHEST_PROTOCOL)
        self.packed, self._device_map, self._tracks = Packed(), device_map, tracks
        self._seen: dict[Any, tuple[int, UntypedStorage]] = {}

    def persistent_id(self, value: Any) -> tuple[str, int] | None:
        kind = type(value)
        if issubclass(kind, Reference):
            self.packed.references.append(value)
            return "reference", len(self.packed.references) - 1
        if kind is not UntypedStorage or value.device.type == "meta":
            return None
        device = str(value.device)
        if device != "cpu" and device not in self._device_map:
            raise RuntimeError(
                f"RPC only supports CPU tensors by default, and this one is on {device}: move it "
                "to the CPU, or call `set_device_map` on `TensorPipeRpcBackendOptions`"
            )
        key = (device, value.data_ptr() or id(value), value.nbytes())
        if key not in self._seen:
            self._seen[key] = len(self.packed.parts), value
            self.packed.parts.append(memoryview(value.cpu()) if value.nbytes() else b"")
            self.packed.devices.append(self._device_map.get(device, device))
        return "storage", self._seen[key][0]

    def reducer_override(self, value: Any) -> Any:
        if self._tracks and isinstance(value, mytorch.Tensor) and value.requires_grad:
            self.packed.tracked.append(value)
            if type(value) is mytorch.Tensor and not value.is_leaf:
                return _behind_a_leaf, (value.detach(),)
        # A small view of a large tensor goes without the rest.
        if type(value) is mytorch.Tensor and not vars(value):
            size = value.untyped_storage().nbytes()
            if size > max(_SMALL_STORAGE, 2 * value.numel() * value.element_size()):
                copy = value.detach().clone().requires_grad_(value.requires_grad)
                return copy.__reduce_ex__(pickle.HIGHEST_PROTOCOL)
        return NotImplemented


def pack(value: Any, device_map: Mapping[str, str], tracks: bool = False) -> Packed:
    pickler = _Pickler(file := io.BytesIO(), device_map, tracks)
    pickler.dump((value, pickler.packed.tracked))  # the list is full by the time its turn comes
    pickler.packed.parts.insert(0, file.getvalue())
    return pickler.packed


def _storage(memory: memoryview, device: str) -> UntypedStorage:
    # A copy, which is aligned, can be resized, and does not keep the whole message alive.
    storage = UntypedStorage(len(memory))
    if len(memory):
        memoryview(storage)[:] = memory
    return storage if device == "cpu" else storage.to(device=mytorch.device(device))


class _Unpickler(pickle.Unpickler):
    known: dict[str, Sequence[Any]]

    def persistent_load(self, name: Any) -> Any:
        return self.known[name[0]][name[1]]


def unpack(packed: Packed) -> Any:
    unpickler = _Unpickler(io.BytesIO(packed.parts[0]))
    storages = list(map(_storage, packed.parts[1:], packed.devices))
    unpickler.known = {"storage": storages, "reference": packed.references}
    value, packed.tracked = unpickler.load()
    return value


def join(header: tuple[Any, ...], parts: Sequence[Any]) -> list[Any]:
    first = pickle.dumps((header, list(map(len, parts))))
    return [_LENGTH.pack(len(first)), first, *parts]


def split(message: memoryview) -> tuple[tuple[Any, ...], list[memoryview]]:
    start = _LENGTH.size + _LENGTH.unpack_from(message)[0]
    header, sizes = pickle.loads(message[_LENGTH.size : start])
    parts = []
    for size in sizes:
        parts.append(message[start : start + size])
        start += size
    return header, parts


@dataclass
class Failure:
    """An exception in a form that always arrives, even where its class does not."""

    text: str
    classes: list[bytes]
    attributes: bytes = b""
    arguments: bytes = b""

    @classmethod
    def of(cls, error: BaseException, worker: object) -> "Failure":
        trace = "".join(traceback.format_exception(error))
        failure = cls(f"On {worker}:\n{error!r}\n{trace}", [])
        for kind in type(error).__mro__:
            with contextlib.suppress(Exception):
                if kind is not Exception or kind is type(error):  # else RuntimeError is better
                    failure.classes.append(pickle.dumps(kind))
        with contextlib.suppress(Exception):
            failure.attributes = pickle.dumps(vars(error))
        with contextlib.suppress(Exception):
            failure.arguments = pickle.dumps(error.args)
        return failure

    def exception(self) -> Exception:
        """Of the nearest class that exists here, with the callee's traceback as its message."""
        for pickled in self.classes:
            with contextlib.suppress(Exception):
                kind = pickle.loads(pickled)
                if issubclass(kind, Exception):  # a callee's SystemExit must not end its caller
                    error: Exception = kind.__new__(kind)  # its constructor may want anything
                    error.args = (self.text,)
                    with contextlib.suppress(Exception):
                        vars(error).update(pickle.loads(self.attributes))
                    if "Traceback" not in str(error):  # it words its own message
                        with contextlib.suppress(Exception):
                            error = kind(*pickle.loads(self.arguments))
                        error.__cause__ = RuntimeError(self.text)
                    return error
        return RuntimeError(self.text)
