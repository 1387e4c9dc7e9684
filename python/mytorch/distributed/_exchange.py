"""One operation, while it is put together: what MPI and NCCL have in common."""

import abc
import contextlib
from collections.abc import Callable, Sequence
from typing import Any

import mytorch
from mytorch import Tensor

from ._reduce_op import kind_of, supports_complex
from ._signatures import Signature
from ._work import Work

_BITWISE = ("BAND", "BOR", "BXOR")
_FOR_BOOL = {"SUM": "MAX", "BOR": "MAX", "PRODUCT": "MIN", "BAND": "MIN"}


class Exchange(abc.ABC):
    """Turns users' tensors into buffers, which are contiguous and on the transport's device.

    A tensor that is one already is used where it lies. `finishers` run, in order, after the data
    has moved. A subclass has the transport's calls, which take buffers and ranks of the group.
    """

    batches_messages = False  # whether it may hold several

    def __init__(self, device: mytorch.device, timeout: float) -> None:
        self.device, self.timeout = device, timeout
        self.read: list[Tensor] = []
        self.written: list[Tensor] = []
        self.copied_to: list[Tensor] = []
        self.finishers: list[Callable[[], object]] = []

    def _is_buffer(self, tensor: Tensor) -> bool:
        plain = tensor.is_contiguous() and not tensor.is_conj() and not tensor.is_neg()
        return plain and tensor.device == self.device

    def _overlaps_result(self, tensor: Tensor) -> bool:
        start = tensor.data_ptr()
        return any(-tensor.nbytes < start - t.data_ptr() < t.nbytes for t in self.written)

    def _stage(self, tensors: Sequence[Tensor], fill: bool, dtype: Any) -> tuple[Tensor, list]:
        counts = [tensor.numel() for tensor in tensors]
        with mytorch.inference_mode():
            buffer = mytorch.empty(sum(counts), dtype=dtype or tensors[0].dtype, device=self.device)
            pairs = [(part.view(t.shape), t) for part, t in zip(buffer.split(counts), tensors)]
            for part, tensor in pairs if fill else ():
                part.copy_(tensor)
        return buffer, pairs

    def source(self, *tensors: Tensor, dtype: Any = None) -> Tensor:
        """A buffer with the tensors' values, one after another. Ask for the targets first."""
        buffer = tensors[0]
        if (
            len(tensors) > 1
            or dtype
            or not self._is_buffer(buffer)
            or self._overlaps_result(buffer)
        ):
            buffer = self._stage(tensors, True, dtype)[0]
        self.read.append(buffer)
        return buffer

    def target(self, *tensors: Tensor, fill: bool = False, dtype: Any = None) -> Tensor:
        """A buffer whose values the tensors will take. With `fill` it starts with theirs."""
        buffer = tensors[0]
        if len(tensors) > 1 or dtype or not self._is_buffer(buffer):
            buffer, pairs = self._stage(tensors, fill, dtype)
            self._copy_back(pairs)
        self.written.append(buffer)
        return buffer

    def _copy_back(self, pairs: list[tuple[Tensor, Tensor]]) -> None:
        device = pairs[0][1].device
        leaves_host = device.type == "cuda" and self.device.type == "cpu"
        stream = mytorch.cuda.current_stream(device) if leaves_host else None
        # A collective does not count as a write for autograd, hence `.data`.
        pairs = [(part, tensor.data) for part, tensor in pairs]
        self.copied_to += [tensor for _, tensor in pairs]

        def copy() -> None:
            with contextlib.nullcontext() if stream is None else mytorch.cuda.stream(stream):
                for part, tensor in pairs:
                    tensor.copy_(part)
            if stream is not None:
                stream.synchronize()  # whoever waits may be on another stream

        self.finishers.append(copy)

    @abc.abstractmethod
    def all_reduce(self, tensor: Tensor, op: str) -> None: ...
    @abc.abstractmethod
    def reduce(self, tensor: Tensor, op: str, root: int) -> None: ...
    @abc.abstractmethod
    def broadcast(self, tensor: Tensor, root: int) -> None: ...
    @abc.abstractmethod
    def all_gather(self, whole: Tensor, part: Tensor, counts: list[int]) -> None: ...
    @abc.abstractmethod
    def gather(self, whole: Tensor | None, part: Tensor, root: int) -> None: ...
    @abc.abstractmethod
    def scatter(self, part: Tensor, whole: Tensor | None, root: int) -> None: ...
    @abc.abstractmethod
    def reduce_scatter(self, part: Tensor, whole: Tensor, op: str, counts: list[int]) -> None: ...
    @abc.abstractmethod
    def all_to_all(
        self, output: Tensor, input: Tensor, output_counts: list[int], input_counts: list[int]
    ) -> None: ...
    @abc.abstractmethod
    def send(self, tensor: Tensor, peer: int, tag: int) -> None: ...
    @abc.abstractmethod
    def receive(self, tensor: Tensor, peer: int | None, tag: int) -> None: ...
    @abc.abstractmethod
    def start(self, signature: Signature, results: Sequence[Tensor], balance: int = 0) -> Work:
        """With no call before it, this is a barrier."""

    def can_reduce(self, dtype: mytorch.dtype, op: str) -> bool:
        return True


class Reduction:
    """Recasts a reduction as one that the transport has: real, and a sum if it is an average."""

    def __init__(self, name: str, exchange: Exchange, op: Any, dtype: Any, ranks: int) -> None:
        self.exchange, self.ranks = exchange, ranks
        self.name = self.op = kind_of(op).name
        self.factor = getattr(op, "factor", None)
        inexact = dtype.is_floating_point or dtype.is_complex
        if dtype.is_complex and not supports_complex(op):
            raise ValueError(f"{name} does not support {self.name} on complex tensors")
        scales = self.name in ("AVG", "PREMUL_SUM")
        if inexact if self.name in _BITWISE else scales and not inexact:
            raise RuntimeError(f"{name}: Cannot use ReduceOp.{self.name} with dtype {dtype}")
        if self.name == "PREMUL_SUM" and self.factor is None:
            raise ValueError(f"{name}: PREMUL_SUM needs a factor, as in ReduceOp.PREMUL_SUM(0.5)")
        self.op = "SUM" if scales else self.op
        if dtype is mytorch.bool:
            self.op = _FOR_BOOL.get(self.op, self.op)
        self.dtype = None  # of the buffers, if it is not the tensors'
        if inexact and (dtype.itemsize == 1 or (scales and dtype is mytorch.float16)):
            self.dtype = mytorch.float32  # a sum of float16 can overflow where its mean does not
        elif dtype is mytorch.complex32:
            self.dtype = mytorch.complex64
        elif not exchange.can_reduce(dtype, self.op):
            self.dtype = mytorch.int32
        elif self.factor is not None:
            self.dtype = dtype  # scale a copy

    def _real(self, buffer: Tensor) -> Tensor:
        if buffer.dtype is mytorch.bool:
            return buffer.view(mytorch.uint8)
        return mytorch.view_as_real(buffer.data) if buffer.is_complex() else buffer

    def _scaled(self, buffer: Tensor) -> Tensor:
        if self.factor is not None:
            with mytorch.inference_mode():
                buffer.mul_(mytorch.as_tensor(self.factor, device=buffer.device).reshape(()))
        return buffer

    def source(self, *tensors: Tensor) -> Tensor:
        return self._real(self._scaled(self.exchange.source(*tensors, dtype=self.dtype)))

    def target(self, *tensors: Tensor, fill: bool = False) -> Tensor:
        first = len(self.exchange.finishers)
        buffer = self.exchange.target(*tensors, fill=fill, dtype=self.dtype)
        if self.name == "AVG":
            data, ranks = buffer.data, self.ranks
            self.exchange.finishers.insert(first, lambda: data.div_(ranks))
        return self._real(self._scaled(buffer) if fill else buffer)
