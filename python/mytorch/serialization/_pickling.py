"""The pickle inside a checkpoint. It refers to storages by key, and to our classes as torch's."""

import functools
import io
import pickle
import types
from collections import OrderedDict
from collections.abc import Callable, Mapping
from typing import IO, Any, NamedTuple

import mytorch
from mytorch import _C
from mytorch._alias.naming import dereference
from mytorch._utils import _rebuild_tensor_v2
from mytorch.storage import STORAGE_CLASSES, TypedStorage, UntypedStorage

from . import _names
from ._files import Damaged
from ._restricted import RestrictedUnpickler


def _pickler_base(pickle_module: Any, protocol: int) -> Any:
    """Only picklers written in Python let a subclass rename a global."""
    base = getattr(pickle_module, "_Pickler", None) or pickle_module.Pickler
    if issubclass(base, pickle._Pickler):
        return base
    # One built on the C pickler, as cloudpickle's is, lends the two things that it can customise.
    lender = base(io.BytesIO(), protocol)
    names = [name for name in ("reducer_override", "dispatch_table") if hasattr(lender, name)]
    return type("Pickler", (pickle._Pickler,), {name: getattr(lender, name) for name in names})


class Saving:
    """An object's pickle, and by their ids the (key, storage, dtype) of what it refers to."""

    def __init__(self, obj: object, pickle_module: Any, protocol: int, legacy: bool) -> None:
        self.storages: dict[int, tuple[str, UntypedStorage, _C.dtype]] = {}
        self._legacy = legacy
        base = _pickler_base(pickle_module, protocol)

        class Pickler(base):  # type: ignore[misc,valid-type]
            def save(self, obj: Any, save_persistent_id: bool = True) -> None:
                if id(obj) in self.memo or not _write_as_torch_global(self, obj):
                    super().save(obj, save_persistent_id)

            def save_reduce(self, function: Any, args: Any, *rest: Any, **named: Any) -> None:
                function, args = dereference(function), tuple(map(dereference, args))
                if not (
                    function is _rebuild_tensor_v2 and _write_tensor(self, args, *rest, **named)
                ):
                    super().save_reduce(function, args, *rest, **named)

            def save_pers(self, fields: Any) -> None:
                self.save(fields, save_persistent_id=False)  # protocol 0 would write its str()
                self.write(pickle.BINPERSID)

        output = io.BytesIO()
        pickler: Any = Pickler(output, protocol)
        pickler.persistent_id = self._storage_id
        try:
            pickler.dump(obj)
        finally:
            vars(pickler).clear()  # it is in a cycle, and its memo holds the tensors
        self.pickle = output.getvalue()

    def _storage_id(self, obj: object) -> tuple[Any, ...] | None:
        if not isinstance(obj, (TypedStorage, UntypedStorage)):
            return None
        storage = obj.untyped()
        dtype = obj.dtype if isinstance(obj, TypedStorage) else mytorch.uint8
        cls = STORAGE_CLASSES[dtype] if isinstance(obj, TypedStorage) else UntypedStorage
        key, _, first = self.storages.setdefault(
            id(storage), (str(len(self.storages)), storage, dtype)
        )
        if first is not dtype and storage.nbytes():
            raise RuntimeError(
                "Cannot save multiple tensors or storages that view the same data as "
                f"different types: {first} and {dtype}"
            )
        count = storage.nbytes() // dtype.itemsize
        return ("storage", cls, key, str(storage.device), count, *[None] * self._legacy)


def _write_as_torch_global(pickler: Any, obj: Any) -> bool:
    """Writes the name itself: the standard code would import torch to check it."""
    if not isinstance(obj, _names.NAMED + _names.CONSTANTS):
        return False
    module = obj.__module__
    if not isinstance(module, str) or not _names.is_ours(module):
        return False
    name: Any = (
        obj.__qualname__
        if isinstance(obj, (type, types.FunctionType))
        else getattr(obj, "__name__", None) or obj.__reduce__()
    )
    if "<locals>" in name:
        raise pickle.PicklingError(f"Can't pickle local object {obj!r}")
    if "." in name and pickler.proto < 4:
        return False  # the standard code fetches it from its class, which comes back here
    pickler.write(pickle.GLOBAL + f"{_names.stored_module(module, name)}\n{name}\n".encode())
    pickler.memoize(obj)
    return True


def _opcodes(*values: object) -> bytes:
    """What pushes three or more plain values, from the C pickler and without the memo."""
    pickler = pickle.Pickler(output := io.BytesIO(), 2)
    pickler.fast = True
    pickler.dump((*values, None))  # with four or more items, a tuple is MARK, items, TUPLE
    return output.getvalue()[3:-3]


_geometry = functools.lru_cache(256, typed=True)(_opcodes)


def _write_shared(pickler: Any, obj: object) -> None:
    """For what every tensor names, which is in the memo from the second on."""
    if known := pickler.memo.get(id(obj)):
        pickler.write(pickler.get(known[0]))
    else:
        pickler.save(obj, False)


def _write_tensor(pickler: Any, args: Any, *rest: Any, obj: Any = None) -> bool:
    """Writes a call of _rebuild_tensor_v2 in a few steps, where the Python pickler takes twenty."""
    if rest or type(obj) is not mytorch.Tensor or len(args) != 6 or args[5] or pickler.proto < 2:
        return False
    kind, storage_class, *place = pickler.persistent_id(args[0])
    _write_shared(pickler, _rebuild_tensor_v2)
    pickler.write(pickle.MARK * 2)
    _write_shared(pickler, kind)
    _write_shared(pickler, storage_class)
    pickler.write(_opcodes(*place) + pickle.TUPLE + pickle.BINPERSID + _geometry(*args[1:5]))
    _write_shared(pickler, OrderedDict)
    pickler.write(pickle.EMPTY_TUPLE + pickle.REDUCE + pickle.TUPLE + pickle.REDUCE)
    pickler.memoize(obj)
    return True


class StorageId(NamedTuple):
    dtype: _C.dtype
    key: str
    location: str
    count: int  # type: ignore[assignment]

    @property
    def nbytes(self) -> int:
        return self.count * self.dtype.itemsize


def is_source_record(fields: Any) -> bool:
    """PyTorch's older format stores a module's class with its source: ("module", class, ...)."""
    return isinstance(fields, tuple) and len(fields) > 1 and fields[0] == "module"


def read_storage_id(fields: Any) -> StorageId:
    match fields:
        case ("storage", type() as cls, str(key), str(location), int(count), *view) if count >= 0:
            if any(view):
                raise NotImplementedError("storage views, from before PyTorch 0.4, cannot be read")
            return StorageId(getattr(cls, "dtype", mytorch.uint8), key, location, count)
    raise Damaged(f"{fields!r:.200} does not name a storage")


def default_restore_location(storage: UntypedStorage, location: Any) -> UntypedStorage:
    """The storage on the device that a location such as "cuda:1" names."""
    if mytorch.device(location).type == "cuda" and not mytorch.cuda.is_available():
        raise RuntimeError(
            f"Attempting to deserialize object on a CUDA device ({location}) but "
            "cuda.is_available() "
            "is False. Pass map_location='cpu' to load it on the CPU."
        )
    place = mytorch.device(location)
    if place.type == "cuda" and (place.index or 0) >= mytorch.cuda.device_count():
        raise RuntimeError(
            f"Attempting to deserialize object on CUDA device {place.index} but "
            f"cuda.device_count() is {mytorch.cuda.device_count()}. Pass map_location to choose "
            "a device that exists."
        )
    return storage.to(device=location)


class Loading:
    """The options of one `load`, and the storages that it has restored so far."""

    def __init__(
        self, map_location: Any, pickle_module: Any, restricted: bool, options: dict[str, Any]
    ) -> None:
        if not (
            map_location is None
            or callable(map_location)
            or isinstance(map_location, (str, _C.device, Mapping))
        ):
            raise TypeError(
                "map_location must be a device, a string, a dict or a function, not "
                f"{map_location!r}"
            )
        self._map_location, self._options = map_location, {"encoding": "utf-8", **options}
        self._unpickler: Any = (
            RestrictedUnpickler
            if restricted
            else _renaming(getattr(pickle_module, "Unpickler", pickle.Unpickler))
        )
        self._restored: dict[str, UntypedStorage] = {}

    def _destination(self, location: str) -> Any:
        if isinstance(self._map_location, Mapping):
            return self._map_location.get(location, location)
        return (
            location
            if self._map_location is None or callable(self._map_location)
            else self._map_location
        )

    def _restore(self, wanted: StorageId, fetch: Any) -> UntypedStorage:
        destination = self._destination(wanted.location)
        if str(destination) == "meta":
            return UntypedStorage(wanted.nbytes, device="meta")
        storage = fetch(wanted)
        if callable(self._map_location):
            chosen = self._map_location(storage, wanted.location)
            if chosen is not None:
                return chosen.untyped()
        return default_restore_location(storage, destination)

    def unpickle(self, file: IO[bytes], fetch: Callable[[StorageId], UntypedStorage]) -> Any:
        """`fetch` gives each storage on the CPU."""

        def persistent_load(fields: Any) -> Any:
            if is_source_record(fields):
                return fields[1]
            wanted = read_storage_id(fields)
            if wanted.key not in self._restored:
                self._restored[wanted.key] = self._restore(wanted, fetch)
            return TypedStorage(wrap_storage=self._restored[wanted.key], dtype=wanted.dtype)

        unpickler = self._unpickler(file, **self._options)
        unpickler.restore_storage = persistent_load
        return unpickler.load()


def _renaming(base: Any) -> Any:
    class Unpickler(base):
        restore_storage: Callable[[Any], Any]

        def persistent_load(self, fields: Any) -> Any:
            """The C unpickler looks this up as it is made, so it forwards to a field."""
            return self.restore_storage(fields)

        def find_class(self, module: str, name: str) -> Any:
            return (
                _names.find(module, name)
                if _names.is_pytorchs(module)
                else super().find_class(module, name)
            )

    return Unpickler
