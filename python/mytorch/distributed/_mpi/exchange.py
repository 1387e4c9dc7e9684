"""An operation of a process group, as MPI calls on tensors in host memory."""

import ctypes
import itertools
from collections.abc import Iterator, Sequence

import mytorch
from mytorch import Tensor

from .._exchange import Exchange
from .._signatures import Signature
from .._work import Work
from .channel import Channel
from .work import Kind, pending

_HOST = mytorch.device("cpu")
_TYPES = {"float16": "UINT16_T", "bfloat16": "UINT16_T", "float32": "FLOAT", "float64": "DOUBLE"}

# A large reduction goes in pieces: MPI's temporary buffers then stay in the cache.
REDUCTION_PIECE = 1 << 19
BROADCAST_PIECE = 1 << 30


def _pieces(tensor: Tensor, most_bytes: int) -> Iterator[tuple[int, int]]:
    """The address and the elements of each."""
    start, count, size = tensor.data_ptr(), tensor.numel(), tensor.element_size()
    step = most_bytes // size
    for at in range(0, count, step):
        yield start + at * size, min(step, count - at)


class MpiExchange(Exchange):
    def __init__(self, channel: Channel, timeout: float) -> None:
        super().__init__(_HOST, timeout)
        self.channel, self.library = channel, channel.library
        self.kind, self.peer = Kind.COLLECTIVE, None
        self.words: list[int] = []
        self.arrays: list[object] = []

    def _call(self, function: int, *arguments: int) -> None:
        self.words += (function, len(arguments) + 1, *arguments, self.channel.handle)

    def _reduction(self, tensor: Tensor, op: str) -> tuple[int, int]:
        dtype = str(tensor.dtype).partition(".")[2]
        datatype = self.library.handle(_TYPES.get(dtype) or f"{dtype.upper()}_T")
        return datatype, self.channel.world.operation(op, dtype)

    def _array(self, values: list[int]) -> int:
        self.arrays.append(self.library.counts(values))
        return ctypes.addressof(self.arrays[-1])  # type: ignore[arg-type]

    def _whole(self, tensor: Tensor | None, parts: int = 1) -> tuple[int, int, int]:
        address, nbytes = (0, 0) if tensor is None else (tensor.data_ptr(), tensor.nbytes)
        return address, nbytes // parts, self.library.handle("BYTE")

    def _split(self, tensor: Tensor, counts: list[int]) -> tuple[int, int, int, int]:
        sizes = [count * tensor.element_size() for count in counts]
        offsets = [0, *itertools.accumulate(sizes[:-1])]
        byte = self.library.handle("BYTE")
        return tensor.data_ptr(), self._array(sizes), self._array(offsets), byte

    def all_reduce(self, tensor: Tensor, op: str) -> None:
        function, how = self.library.function("Iallreduce"), self._reduction(tensor, op)
        for address, count in _pieces(tensor, REDUCTION_PIECE):
            self._call(function, self.library.in_place, address, count, *how)

    def reduce(self, tensor: Tensor, op: str, root: int) -> None:
        function, how = self.library.function("Ireduce"), self._reduction(tensor, op)
        for address, count in _pieces(tensor, REDUCTION_PIECE):
            ends = (self.library.in_place, address) if root == self.channel.rank else (address, 0)
            self._call(function, *ends, count, *how, root)

    def broadcast(self, tensor: Tensor, root: int) -> None:
        function, byte = self.library.function("Ibcast"), self.library.handle("BYTE")
        for address, count in _pieces(tensor, BROADCAST_PIECE):
            self._call(function, address, count * tensor.element_size(), byte, root)

    def all_gather(self, whole: Tensor, part: Tensor, counts: list[int]) -> None:
        if len(set(counts)) == 1:
            function = self.library.counted("Iallgather", part.nbytes)
            self._call(function, *self._whole(part), *self._whole(whole, len(counts)))
        else:
            function = self.library.counted("Iallgatherv", whole.nbytes)
            self._call(function, *self._whole(part), *self._split(whole, counts))

    def gather(self, whole: Tensor | None, part: Tensor, root: int) -> None:
        function = self.library.counted("Igather", part.nbytes)
        self._call(function, *self._whole(part), *self._whole(whole, self.channel.size), root)

    def scatter(self, part: Tensor, whole: Tensor | None, root: int) -> None:
        function = self.library.counted("Iscatter", part.nbytes)
        self._call(function, *self._whole(whole, self.channel.size), *self._whole(part), root)

    def reduce_scatter(self, part: Tensor, whole: Tensor, op: str, counts: list[int]) -> None:
        function = self.library.counted("Ireduce_scatter", whole.numel())
        how = self._reduction(part, op)
        if whole.numel():
            self._call(function, whole.data_ptr(), part.data_ptr(), self._array(counts), *how)

    def all_to_all(
        self, output: Tensor, input: Tensor, output_counts: list[int], input_counts: list[int]
    ) -> None:
        function = self.library.counted("Ialltoallv", max(output.nbytes, input.nbytes))
        self._call(function, *self._split(input, input_counts), *self._split(output, output_counts))

    def send(self, tensor: Tensor, peer: int, tag: int) -> None:
        self._message(Kind.SEND, tensor, peer, tag)

    def receive(self, tensor: Tensor, peer: int | None, tag: int) -> None:
        self._message(Kind.RECEIVE, tensor, peer, tag)

    def _message(self, kind: int, tensor: Tensor, peer: int | None, tag: int) -> None:
        if not 0 <= tag < self.channel.tags:
            raise ValueError(f"a tag must be from 0 to {self.channel.tags - 1}, not {tag}")
        self.library.counted("Isend", tensor.nbytes)
        self.kind, self.peer = kind, peer  # type: ignore[assignment]
        self.words = [tensor.data_ptr(), self.library.any_source if peer is None else peer, tag]

    def start(self, signature: Signature, results: Sequence[Tensor], balance: int = 0) -> Work:
        nbytes = max([tensor.nbytes for tensor in self.written + self.read], default=0)
        work = self.channel.submit(
            *(self.kind, signature, self.words, self.timeout, self.written, self.read),
            *(self.arrays, nbytes, balance),
        )
        work.peer, work.finishers, work.tensors = self.peer, self.finishers, results
        pending[work] = None
        return work
