"""Storages: the bytes behind tensors."""

import os
from collections.abc import Iterator
from typing import Any

import mytorch
from mytorch import _C
from mytorch._tensor import Tensor
from mytorch._type_names import LEGACY_NAMES


class UntypedStorage(_C.StorageBase):
    """A block of bytes on a device. On the CPU it supports the buffer protocol."""

    def __new__(cls, contents: Any = 0, *, device: Any = None) -> "UntypedStorage":
        if isinstance(contents, int):
            return super().__new__(cls, contents, device)
        values = mytorch.tensor(list(contents), dtype=mytorch.uint8, device="cpu")
        storage = super().__new__(cls, values.numel(), device)
        storage._elements().copy_(values)
        return storage

    @staticmethod
    def from_file(filename: Any, shared: bool = False, nbytes: int = 0) -> "UntypedStorage":
        """Maps the file. Writes reach it only if `shared`, which also creates or extends it."""
        import mmap

        descriptor = os.open(filename, os.O_RDWR | os.O_CREAT if shared else os.O_RDONLY, 0o666)
        try:
            size = os.fstat(descriptor).st_size
            if size < nbytes and not shared:
                raise RuntimeError(f"file {filename} has {size} bytes, but {nbytes} are required")
            if size < nbytes:
                os.ftruncate(descriptor, nbytes)
            if nbytes == 0:
                return UntypedStorage()
            if shared:
                return mytorch._shared_memory.map_file(os.dup(descriptor), nbytes)
            return _over_buffer(mmap.mmap(descriptor, nbytes, access=mmap.ACCESS_COPY))
        finally:
            os.close(descriptor)

    def share_memory_(self) -> "UntypedStorage":
        """Moves the bytes to memory that other processes can share, if they are on the CPU."""
        if self.device.type == "cpu" and not mytorch._shared_memory.move(self):
            raise RuntimeError(
                "share_memory_: cannot move a storage while an array or a running operator uses it"
            )
        return self

    def is_shared(self) -> bool:
        """Whether another process can be given this memory without a copy."""
        return self.is_cuda or self._descriptor() >= 0

    def _descriptor(self) -> int:
        """That of the shared file which it maps, or -1."""
        with _C.DisableTorchFunction():
            return _C._shared_descriptor(self._elements())

    @property
    def filename(self) -> str | None:
        """The path of the file that `from_file` mapped with `shared`."""
        descriptor = self._descriptor()
        if descriptor < 0 or not os.fstat(descriptor).st_nlink:
            return None
        return os.readlink(f"/proc/self/fd/{descriptor}")

    def _elements(self, dtype: _C.dtype = _C._dtypes["uint8"]) -> Tensor:
        return _C._tensor_on_storage(self, dtype, 0, (self.nbytes() // dtype.itemsize,))

    def size(self) -> int:
        """The length in bytes."""
        return self.nbytes()

    def element_size(self) -> int:
        """Always 1, since the elements are bytes."""
        return 1

    def untyped(self) -> "UntypedStorage":
        """This storage itself."""
        return self

    @property
    def is_cuda(self) -> bool:
        """Whether the bytes are on a GPU."""
        return self.device.type == "cuda"

    def tolist(self) -> list[int]:
        """The elements as Python numbers."""
        return self._elements().tolist()

    def fill_(self, value: int) -> "UntypedStorage":
        """Sets every element to one value, and returns this storage."""
        self._elements().fill_(value)
        return self

    def copy_(self, source: Any, non_blocking: bool = False) -> "UntypedStorage":
        """Overwrites the contents with those of another storage, and returns this one."""
        if source.nbytes() != self.nbytes():
            raise RuntimeError(f"size does not match: {self.nbytes()} and {source.nbytes()} bytes")
        self._elements().copy_(source.untyped()._elements(), non_blocking)
        return self

    def clone(self) -> "UntypedStorage":
        """A storage of the same contents, on the same device."""
        return UntypedStorage(self.nbytes(), device=self.device).copy_(self)

    def to(self, *, device: Any, non_blocking: bool = False) -> "UntypedStorage":
        """A copy on that device, or this storage if it is there."""
        return self._elements().to(device, non_blocking=non_blocking).untyped_storage()

    def cpu(self) -> "UntypedStorage":
        """A copy in the host's memory, or this storage if it is there."""
        return self.to(device="cpu")

    def cuda(self, device: Any = None, non_blocking: bool = False) -> "UntypedStorage":
        """A copy on a GPU, or this storage if it is there."""
        return self._elements().cuda(device, non_blocking).untyped_storage()

    def is_pinned(self) -> bool:
        """Whether the bytes are page-locked, for fast copies to a GPU."""
        return self._elements().is_pinned()

    def pin_memory(self) -> "UntypedStorage":
        """The same bytes in page-locked memory."""
        return self._elements().pin_memory().untyped_storage()

    def __len__(self) -> int:
        return self.nbytes()

    def __iter__(self) -> Iterator[int]:
        return iter(self.tolist())

    def __getitem__(self, index: int | slice) -> Any:
        if not isinstance(index, slice):
            return self._elements()[index].item()
        if index.step not in (None, 1):
            raise RuntimeError(f"a storage can be sliced only with a step of 1, not {index.step}")
        if self.is_cuda:
            raise NotImplementedError("a storage on a GPU cannot be sliced: slice a tensor on it")
        return _over_buffer(memoryview(self)[index])

    def __setitem__(self, index: int | slice, value: int) -> None:
        self._elements()[index] = value

    def __repr__(self) -> str:
        return _describe(self, f"torch.storage.UntypedStorage(device={self.device})")

    def __copy__(self) -> "UntypedStorage":
        return self.clone()

    def __deepcopy__(self, memo: dict[int, Any]) -> "UntypedStorage":
        return self.clone()

    def __reduce__(self) -> tuple[Any, ...]:
        return _storage_from_bytes, (bytes(memoryview(self.cpu())), str(self.device))


def _over_buffer(buffer: Any) -> UntypedStorage:
    if len(buffer) == 0:
        return UntypedStorage()
    return mytorch.frombuffer(buffer, dtype=mytorch.uint8).untyped_storage()


def _describe(storage: Any, title: str) -> str:
    values = ["..."] if storage.device.type == "meta" else storage.tolist()
    return "".join(f" {value}\n" for value in values) + f"[{title} of size {len(storage)}]"


class TypedStorage:
    """A storage with a dtype. PyTorch's file format and older programs use these."""

    dtype: _C.dtype

    def __init__(
        self,
        contents: Any = 0,
        *,
        wrap_storage: UntypedStorage | None = None,
        dtype: _C.dtype | None = None,
        device: Any = None,
    ) -> None:
        self.dtype = dtype or getattr(self, "dtype", None) or mytorch.get_default_dtype()
        if wrap_storage is None:
            make: Any = mytorch.empty if isinstance(contents, int) else mytorch.tensor
            wrap_storage = make(contents, dtype=self.dtype, device=device).untyped_storage()
        if not isinstance(wrap_storage, UntypedStorage):
            raise TypeError(f"wrap_storage must be an UntypedStorage, not {type(wrap_storage)}")
        self._untyped_storage = wrap_storage

    def untyped(self) -> UntypedStorage:
        """The same memory, as bytes."""
        return self._untyped_storage

    def _elements(self) -> Tensor:
        quantized = self.dtype in QUANTIZED_NAMES
        codes = mytorch._quantized.tensor.CODE_DTYPES[self.dtype] if quantized else self.dtype
        return self._untyped_storage._elements(codes)

    @property
    def device(self) -> _C.device:
        """Where the bytes are."""
        return self._untyped_storage.device

    def nbytes(self) -> int:
        """The length in bytes."""
        return self._untyped_storage.nbytes()

    def data_ptr(self) -> int:
        """The address of the first byte."""
        return self._untyped_storage.data_ptr()

    def element_size(self) -> int:
        """The bytes in one element of its dtype."""
        return self.dtype.itemsize

    def size(self) -> int:
        """The length in elements."""
        return self.nbytes() // self.element_size()

    def tolist(self) -> list[Any]:
        """The elements as Python numbers."""
        return self._elements().tolist()

    def fill_(self, value: Any) -> "TypedStorage":
        """Sets every element to one value, and returns this storage."""
        self._elements().fill_(value)
        return self

    def clone(self) -> "TypedStorage":
        """A storage of the same contents, on the same device."""
        return _with_dtype(self._untyped_storage.clone(), self.dtype)

    def cpu(self) -> "TypedStorage":
        """A copy in the host's memory, or this storage if it is there."""
        return _with_dtype(self._untyped_storage.cpu(), self.dtype)

    def cuda(self, device: Any = None, non_blocking: bool = False) -> "TypedStorage":
        """A copy on a GPU, or this storage if it is there."""
        return _with_dtype(self._untyped_storage.cuda(device, non_blocking), self.dtype)

    @property
    def is_cuda(self) -> bool:
        """Whether the bytes are on a GPU."""
        return self._untyped_storage.is_cuda

    def copy_(self, source: Any, non_blocking: bool = False) -> "TypedStorage":
        """Overwrites the contents with those of another storage, and returns this one."""
        self._untyped_storage.copy_(source, non_blocking)
        return self

    def is_shared(self) -> bool:
        """Whether another process can be given this memory without a copy."""
        return self._untyped_storage.is_shared()

    def share_memory_(self) -> "TypedStorage":
        """Moves the bytes to memory that other processes can share."""
        self._untyped_storage.share_memory_()
        return self

    def resize_(self, size: int) -> "TypedStorage":
        """Sets the number of elements, and keeps the leading ones."""
        self._untyped_storage.resize_(size * self.element_size())
        return self

    def __len__(self) -> int:
        return self.size()

    def __getitem__(self, index: int) -> Any:
        return self._elements().select(0, index).item()

    def __setitem__(self, index: int | slice, value: Any) -> None:
        self._elements()[index] = value

    def __repr__(self) -> str:
        return _describe(
            self, f"torch.storage.TypedStorage(dtype={self.dtype}, device={self.device})"
        )

    def __reduce__(self) -> tuple[Any, ...]:
        return _with_dtype, (self._untyped_storage, self.dtype)


QUANTIZED_NAMES = {_C.qint8: "QInt8", _C.quint8: "QUInt8", _C.qint32: "QInt32"}

# FloatStorage and its kin, by dtype. They are attributes of the mytorch module.
STORAGE_CLASSES: dict[_C.dtype, type[TypedStorage]] = {
    dtype: type(
        f"{name}Storage",
        (TypedStorage,),
        {"dtype": dtype, "__module__": "mytorch", "__doc__": f"A storage of {dtype}."},
    )
    for dtype, name in (LEGACY_NAMES | QUANTIZED_NAMES).items()
}
globals().update({cls.__name__: cls for cls in STORAGE_CLASSES.values()})


# Pickles name the three functions below, so their names and parameters are fixed.


def _storage_from_bytes(data: bytes, device: str) -> UntypedStorage:
    storage = UntypedStorage(len(data))
    memoryview(storage)[:] = data
    return storage.to(device=device)


def _with_dtype(storage: UntypedStorage, dtype: _C.dtype) -> TypedStorage:
    return TypedStorage(wrap_storage=storage, dtype=dtype)


def _load_from_bytes(data: bytes) -> Any:
    """How PyTorch's plain pickles hold a storage."""
    import io

    return mytorch.load(io.BytesIO(data))
