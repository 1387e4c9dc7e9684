"""The Tensor class: what is simpler in Python than on its C base."""

import warnings
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any

import mytorch
from mytorch import _C

if TYPE_CHECKING:
    import mytorch._rare_methods
    import mytorch.utils.dlpack


def _never(doc: str) -> Any:
    return property(lambda self: False, doc=doc)


class Tensor(_C.TensorBase):
    """An n-dimensional array that can record its history for autograd."""

    __module__ = "mytorch"
    __slots__ = ()

    _make_subclass = staticmethod(_C._make_subclass)

    # Devices and layouts that mytorch lacks. Libraries ask about them.
    is_mps = is_xpu = is_xla = is_ipu = is_mtia = is_maia = is_vulkan = _never(
        "False: mytorch has no such device."
    )
    is_sparse = is_sparse_csr = is_mkldnn = is_nested = is_quantized = _never(
        "False for a dense, plain tensor."
    )

    # Python 2's names, which some libraries still call.
    __div__, __rdiv__ = _C.TensorBase.__truediv__, _C.TensorBase.__rtruediv__
    __idiv__, __long__ = _C.TensorBase.__itruediv__, _C.TensorBase.__int__
    __nonzero__ = _C.TensorBase.__bool__

    def as_subclass(self, cls: type) -> Any:
        """A view of this tensor that is an instance of `cls` and stays in the graph."""
        return _C._as_subclass(self, cls)

    def __new__(cls, *args: Any, data: Any = None, size: Any = None, device: Any = None) -> Any:
        if data is not None or size is not None:
            if args or (data is not None and size is not None):
                raise TypeError("Tensor() takes either data or a size, and only once")
            args = (data if size is None else _C.Size(size),)
        dtype = args[0].dtype if args and isinstance(args[0], Tensor) else None
        dtype = dtype or mytorch.get_default_dtype()
        values = mytorch._legacy_tensors.construct(args, dtype, device)
        return (
            _C._as_subclass(values, cls) if values.requires_grad else _C._make_subclass(cls, values)
        )

    def new(self, *args: Any, device: Any = None) -> "Tensor":
        """Like `Tensor(...)`, with this tensor's dtype and device."""
        return mytorch._legacy_tensors.construct(args, self.dtype, device or self.device)

    @classmethod
    def __torch_function__(
        cls, func: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        """Runs the function, and gives the tensors that it returns this class."""
        if not all(issubclass(cls, other) for other in types):
            return NotImplemented
        with _C.DisableTorchFunctionSubclass():
            result = func(*args, **(kwargs or {}))
            return result if func in _IDENTITY_GETTERS else _in_class(result, cls)

    def __repr__(self, *, tensor_contents: str | None = None) -> str:
        with _C.DisableTorchFunction():
            return mytorch._printing.tensor_text(self, tensor_contents)

    def __format__(self, spec: str) -> str:
        if self.ndim == 0 and not self.is_meta and type(self) is Tensor:
            return format(self.item(), spec)
        return object.__format__(self, spec)

    def __complex__(self) -> complex:
        return complex(self.item())

    def __contains__(self, element: Any) -> bool:
        if not isinstance(element, (Tensor, int, float, complex)):
            raise RuntimeError(
                f"Tensor.__contains__ only supports Tensor or scalar, not {type(element)}"
            )
        return bool((self == element).any())

    def __iter__(self) -> Iterator["Tensor"]:
        if self.ndim == 0:
            raise TypeError("iteration over a 0-d tensor")
        return iter(self.unbind(0))

    def __reversed__(self) -> "Tensor":
        return self.flip(0) if self.ndim else self

    def __reduce_ex__(self, protocol: Any) -> Any:
        return mytorch._utils.reduce_tensor(self)

    def __deepcopy__(self, memo: dict[int, Any]) -> Any:
        return mytorch._utils.deepcopy_tensor(self, memo)

    # Makes `array + tensor` defer to the tensor, and `tensor + array` come back as one.
    __array_priority__ = 1000

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        wanted = () if dtype is None else (dtype,)  # NumPy 2.2 takes None for float64
        return self.numpy().__array__(*wanted, copy=copy)

    def __array_wrap__(
        self, array: Any, context: Any = None, return_scalar: bool = False
    ) -> "Tensor":
        return mytorch.from_numpy(array)

    def __bytes__(self) -> bytes:
        """As for a number or a list. The memory itself is `bytes(memoryview(tensor))`."""
        try:
            return bytes(self.__index__())
        except TypeError:
            return bytes(map(Tensor.__index__, self))

    def __dlpack__(
        self,
        *,
        stream: int | None = -1,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any:
        """A capsule that lends this memory. The consumer's `stream` waits for the current one."""
        return mytorch.utils.dlpack._export(self, stream, max_version, dl_device, copy)

    def __dlpack_device__(self) -> tuple[int, int]:
        return mytorch.utils.dlpack._device_of(self)

    @property
    def __cuda_array_interface__(self) -> dict[str, Any]:
        if not self.is_cuda:
            raise AttributeError(f"Can't get __cuda_array_interface__ on a {self.device} tensor")
        from mytorch.cuda import _exchange

        return _exchange.describe(self)

    def type(self, dtype: Any = None, non_blocking: bool = False, **options: Any) -> Any:
        """The name of this tensor's type, such as 'torch.FloatTensor', or a conversion to one."""
        if dtype is None:
            return mytorch._legacy_tensors.type_name(self)
        return mytorch._legacy_tensors.convert(self, dtype, non_blocking=non_blocking, **options)

    def storage(self) -> Any:
        """Deprecated: `untyped_storage`, seen with this tensor's dtype."""
        warnings.warn("TypedStorage is deprecated: use untyped_storage().", UserWarning, 2)
        return mytorch.TypedStorage(wrap_storage=self.untyped_storage(), dtype=self.dtype)

    def set_(
        self, source: Any = None, storage_offset: int = 0, size: Any = None, stride: Any = None
    ) -> "Tensor":
        """Makes this tensor show the memory of another tensor or of a storage, or none."""
        if source is None:
            source = self.new_empty(0)
        elif not isinstance(source, Tensor):
            if not mytorch.is_storage(source):
                raise TypeError(f"set_() takes a tensor or a storage, not {type(source).__name__}")
            if getattr(source, "dtype", self.dtype) != self.dtype:
                raise RuntimeError(f"set_: Expected a Storage of {self.dtype}, not {source.dtype}")
            source = source.untyped()._elements(self.dtype)
        if size is not None:
            geometry = (source.storage_offset() + storage_offset, size, stride or None)
            _grow_to_fit(source, *geometry)
            source = _C._tensor_on_storage(source.untyped_storage(), source.dtype, *geometry)
        elif storage_offset or stride:
            raise TypeError("set_() takes a storage_offset or a stride only together with a size")
        return _C._set_from_tensor(self, source)

    def fill_diagonal_(self, fill_value: Any, wrap: bool = False) -> "Tensor":
        """With `wrap`, the diagonal of a tall matrix starts again after one skipped row."""
        if self.ndim < 2 or (self.ndim > 2 and len(set(self.shape)) > 1):
            raise RuntimeError(
                "fill_diagonal_ needs a matrix, or more dimensions of equal length, "
                f"but the shape is {list(self.shape)}"
            )
        for start in range(0, len(self), self.size(1) + 1) if wrap else (0,):
            line = self[start:]
            while line.ndim > 1:
                line = line.diagonal()
            line.fill_(fill_value)
        return self

    def apply_(self, callable: Callable[[Any], Any]) -> "Tensor":
        """Replaces each element with `callable(element)`. It is slow, and for the CPU only."""
        return mytorch._rare_methods.map_in_place("apply_", callable, self)

    def map_(self, other: "Tensor", callable: Callable[[Any, Any], Any]) -> "Tensor":
        """As `apply_`, with the element of `other` as a second argument."""
        return mytorch._rare_methods.map_in_place("map_", callable, self, other)

    def map2_(self, x: "Tensor", y: "Tensor", callable: Callable[[Any, Any, Any], Any]) -> "Tensor":
        """As `apply_`, with the elements of `x` and `y` as further arguments."""
        return mytorch._rare_methods.map_in_place("map2_", callable, self, x, y)

    def dim_order(self, *, ambiguity_check: bool | list[Any] = False) -> tuple[int, ...]:
        """The dimensions from the outermost in memory to the innermost.

        `ambiguity_check` refuses a tensor that fits several orders, unless it is a list of memory
        formats and the tensor has exactly one of them.
        """
        return mytorch._rare_methods.dim_order(self, ambiguity_check)

    def resize(self, *sizes: int) -> "Tensor":
        """Deprecated: `reshape`."""
        return mytorch._rare_methods.resized(self, sizes)

    def resize_as(self, tensor: "Tensor") -> "Tensor":
        """Deprecated: `reshape_as`."""
        return mytorch._rare_methods.resized(self, tensor.shape)

    def storage_type(self) -> Any:
        """The legacy class of this tensor's storage, such as FloatStorage."""
        *_, name = self.type().split(".")
        return getattr(mytorch.cuda if self.is_cuda else mytorch, name.replace("Tensor", "Storage"))

    def dequantize(self) -> "Tensor":
        """The values in float32."""
        return self.float()

    def int_repr(self) -> Any:
        """Only a quantized tensor has codes, and a scale and zero point for them."""
        raise NotImplementedError(f"this needs a quantized tensor, but got one of {self.dtype}")

    qscheme = q_scale = q_zero_point = int_repr
    q_per_channel_scales = q_per_channel_zero_points = q_per_channel_axis = int_repr

    def dense_dim(self) -> int:
        """The number of dimensions, since all are dense."""
        return self.ndim

    def sparse_dim(self) -> int:
        """Always 0, since every tensor is dense."""
        return 0

    def to_dense(self) -> "Tensor":
        """This tensor: every tensor is dense."""
        return self

    def share_memory_(self) -> "Tensor":
        """Moves the data to memory that other processes can share."""
        self.untyped_storage().share_memory_()
        return self

    def module_load(self, other: "Tensor", assign: bool = False) -> "Tensor":
        """What a swapping `load_state_dict` swaps into this parameter. Subclasses override it."""
        if _C._has_torch_function((self, other)):
            handle = mytorch.overrides.handle_torch_function
            return handle(Tensor.module_load, (self, other), self, other, assign=assign)
        return (other if assign else self.copy_(other)).detach()

    def is_shared(self) -> bool:
        """Whether another process can be given this memory without a copy."""
        return self.untyped_storage().is_shared()


# These return a tensor that exists already, so its class must stay as it is.
_IDENTITY_GETTERS = {vars(_C.TensorBase)[name].__get__ for name in ("grad", "_base")}


def _grow_to_fit(source: Tensor, offset: int, size: Any, stride: Any) -> None:
    """Enlarges the storage of `source`, if this geometry reaches past its end."""
    outline = mytorch.empty(size, device="meta")
    if offset >= 0 and outline.numel():
        outline = mytorch.empty_strided(size, stride, device="meta") if stride else outline
        needed = (offset + outline.untyped_storage().nbytes() // outline.itemsize) * source.itemsize
        if needed > source.untyped_storage().nbytes():
            source.untyped_storage().resize_(needed)


def _in_class(value: Any, cls: type) -> Any:
    if isinstance(value, Tensor):
        return value if isinstance(value, cls) else _C._as_subclass(value, cls)
    if not isinstance(value, (tuple, list)):
        return value
    rebuild = getattr(value, "_make", type(value))
    return rebuild([_in_class(item, cls) for item in value])


def _rebuild_from_type_v2(func: Any, new_type: type, args: Any, state: Any) -> Any:
    """Pickles name this, for a tensor that has a subclass or attributes."""
    values = func(*args)
    return mytorch._utils._set_obj_state(
        _C._make_subclass(new_type, values, values.requires_grad), state
    )


_C._set_tensor_class(Tensor)
