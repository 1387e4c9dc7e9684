"""An operation of a process group, as one group of NCCL's calls."""

import itertools
from collections.abc import Iterator, Sequence

import mytorch
from mytorch import Tensor, cuda
from mytorch._C import _cuda

from .._errors import DistBackendError
from .._exchange import Exchange
from .._signatures import Signature
from .._work import Work
from .communicator import Communicators, NcclWork


def _parts(tensor: Tensor, counts: list[int]) -> Iterator[tuple[int, int, int]]:
    """The rank, address and elements of each that is not empty."""
    for rank, (count, end) in enumerate(zip(counts, itertools.accumulate(counts))):
        if count:
            yield rank, tensor.data_ptr() + (end - count) * tensor.element_size(), count


class NcclExchange(Exchange):
    """Buffers are filled on the caller's stream. All the rest happens on the communicator's."""

    batches_messages = True

    def __init__(
        self, group: Communicators, device: mytorch.device, timeout: float, peer: int | None
    ) -> None:
        super().__init__(device, timeout)
        self.group, self.peer = group, peer
        self.rank, self.size = group.rank, len(group.labels)
        self.calls: list[tuple] = []
        self.is_message, self.sender = False, None

    def can_reduce(self, dtype: mytorch.dtype, op: str) -> bool:
        if op in ("BAND", "BOR", "BXOR"):
            raise ValueError(f"Cannot use ReduceOp.{op} with NCCL")
        return dtype not in (mytorch.int16, mytorch.uint16)

    def _move(self, name: str, source: int, target: int, nbytes: int, peer: int = 0) -> None:
        if nbytes:
            self.calls.append((name, source, target, nbytes, mytorch.uint8, "", peer))

    def all_reduce(self, tensor: Tensor, op: str) -> None:
        at = tensor.data_ptr()
        self.calls.append(("all_reduce", at, at, tensor.numel(), tensor.dtype, op, 0))

    def reduce(self, tensor: Tensor, op: str, root: int) -> None:
        at = tensor.data_ptr()
        self.calls.append(("reduce", at, at, tensor.numel(), tensor.dtype, op, root))

    def broadcast(self, tensor: Tensor, root: int) -> None:
        self._move("broadcast", tensor.data_ptr(), tensor.data_ptr(), tensor.nbytes, root)

    def all_gather(self, whole: Tensor, part: Tensor, counts: list[int]) -> None:
        if len(set(counts)) == 1:
            return self._move("all_gather", part.data_ptr(), whole.data_ptr(), part.nbytes)
        for rank, at, count in _parts(whole, counts):
            source = part.data_ptr() if rank == self.rank else at
            self._move("broadcast", source, at, count * whole.element_size(), rank)

    def _spread(self, name: str, whole: Tensor, counts: list[int]) -> None:
        for rank, at, count in _parts(whole, counts):
            self._move(name, at, at, count * whole.element_size(), rank)

    def gather(self, whole: Tensor | None, part: Tensor, root: int) -> None:
        self._move("send", part.data_ptr(), 0, part.nbytes, root)
        if whole is not None:
            self._spread("receive", whole, [part.numel()] * self.size)

    def scatter(self, part: Tensor, whole: Tensor | None, root: int) -> None:
        if whole is not None:
            self._spread("send", whole, [part.numel()] * self.size)
        self._move("receive", 0, part.data_ptr(), part.nbytes, root)

    def reduce_scatter(self, part: Tensor, whole: Tensor, op: str, counts: list[int]) -> None:
        target, dtype = part.data_ptr(), part.dtype
        if len(set(counts)) == 1:
            self.calls.append(("reduce_scatter", whole.data_ptr(), target, counts[0], dtype, op, 0))
            return
        for rank, at, count in _parts(whole, counts):
            to = target if rank == self.rank else at
            self.calls.append(("reduce", at, to, count, dtype, op, rank))

    def all_to_all(
        self, output: Tensor, input: Tensor, output_counts: list[int], input_counts: list[int]
    ) -> None:
        self._spread("send", input, input_counts)
        self._spread("receive", output, output_counts)

    def _message(self, name: str, tensor: Tensor, peer: int | None, tag: int) -> None:
        if peer is None or tag:
            raise ValueError(
                f"NCCL has neither tags nor receiving from any rank: got tag {tag} and peer {peer}"
            )
        self.is_message = True
        peer = peer if self.peer is None else int(peer > self.rank)  # among the two
        self._move(name, tensor.data_ptr(), tensor.data_ptr(), tensor.nbytes, peer)

    def send(self, tensor: Tensor, peer: int, tag: int) -> None:
        self._message("send", tensor, peer, tag)

    def receive(self, tensor: Tensor, peer: int | None, tag: int) -> None:
        self._message("receive", tensor, peer, tag)
        self.sender = peer  # type: ignore[assignment]

    def start(self, signature: Signature, results: Sequence[Tensor], balance: int = 0) -> Work:
        is_barrier = not self.read and not self.written
        if is_barrier:
            self.all_reduce(self.target(mytorch.zeros(1, device=self.device)), "SUM")
        on = self.group.connect(self.device, self.timeout, self.peer)
        work = NcclWork(on, signature[1], self.timeout, results)
        work.blocks, work.sender = is_barrier, self.sender
        current = cuda.current_stream(self.device)
        with on.launching:
            if on.failure:
                raise DistBackendError(f"{signature[1]} cannot run: {on.failure}")
            on.stream.wait_stream(current)
            if not current.is_capturing():
                on.running.append(work)
                if (ledger := on.ledger) and not self.is_message:
                    work.number = ledger.add(signature)
            try:
                self._launch(on.handle, on.stream)
            except RuntimeError as error:
                on.fail(f"{signature[1]} failed: {error}")
                raise DistBackendError(on.failure) from error
            work.event = on.stream.record_event()
        return work

    def _launch(self, handle: int, stream: cuda.Stream) -> None:
        # The caller may drop a tensor at once, and the allocator must not hand out its memory.
        for tensor in (*self.read, *self.written, *self.copied_to):
            tensor.record_stream(stream)
        with cuda.stream(stream), mytorch.inference_mode():
            _cuda.nccl_begin(self.written)
            try:
                for call in self.calls:
                    _cuda.nccl_call(handle, stream.stream_id, *call)
            finally:
                _cuda.nccl_end()
            for finisher in self.finishers:
                finisher()
