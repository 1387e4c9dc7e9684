"""Queues of work on a GPU, and marks in them."""

from typing import Any, TypeVar

from mytorch import _C
from mytorch._C import _cuda

from ._devices import _get_device_index, _resolve

__all__ = [
    "Event",
    "ExternalStream",
    "Stream",
    "StreamContext",
    "current_stream",
    "default_stream",
    "get_stream_from_external",
    "set_stream",
    "stream",
]

_S = TypeVar("_S", bound="Stream")


class Stream:
    """Work on one stream runs in order, and may overlap with that of other streams.

    A lower `priority` is more urgent. There are 32 streams of each, handed out in turn.
    """

    device_type = 1  # PyTorch's number for CUDA

    def __init__(self, device: Any = None, priority: int = 0, **fields: int) -> None:
        if fields and set(fields) != {"stream_id", "device_index", "device_type"}:
            raise TypeError(f"Stream() got unexpected keyword arguments {sorted(fields)}")
        index = _get_device_index(device)
        self._adopt(fields["stream_id"] if fields else _cuda.side_stream(index, priority))

    def _adopt(self: _S, stream_id: int) -> _S:
        self.stream_id = stream_id
        self.device_index, self.cuda_stream, self.priority = _cuda.describe_stream(stream_id)
        self._contexts: list[StreamContext] = []
        return self

    @property
    def device(self) -> _C.device:
        """The GPU that runs its work."""
        return _C.device("cuda", self.device_index)

    @property
    def native_handle(self) -> int:
        """The driver's handle, as an integer."""
        return self.cuda_stream

    @staticmethod
    def priority_range() -> tuple[int, int]:
        """The least and the most urgent priority."""
        return _cuda.priority_range()

    def query(self) -> bool:
        """Whether all its work is done."""
        return _cuda.query_stream(self.stream_id)

    def synchronize(self) -> None:
        """Blocks this thread until the work queued so far has finished."""
        _cuda.wait_for_stream(self.stream_id)

    def is_capturing(self) -> bool:
        """Whether its work is going into a CUDA graph instead of running."""
        return _cuda.is_capturing(self.stream_id)

    def wait_event(self, event: "Event") -> None:
        """Makes its later work wait for the event. The host does not wait."""
        event.wait(self)

    def wait_stream(self, stream: "Stream") -> None:
        """Makes its later work wait for what `stream` has been given so far."""
        _cuda.order_streams(self.stream_id, _id_of(stream))

    def record_event(self, event: "Event | None" = None) -> "Event":
        """Marks its present end with an event, a new one by default, and returns that."""
        event = Event() if event is None else event
        event.record(self)
        return event

    def __enter__(self: _S) -> _S:
        context = StreamContext(self)
        context.__enter__()
        self._contexts.append(context)
        return self

    def __exit__(self, *exception: object) -> None:
        self._contexts.pop().__exit__()

    def __cuda_stream__(self) -> tuple[int, int]:
        return 0, self.cuda_stream

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Stream) and other.stream_id == self.stream_id

    def __hash__(self) -> int:
        return self.stream_id

    def __reduce__(self) -> Any:
        raise TypeError("cannot pickle a Stream: it belongs to this process")

    def __repr__(self) -> str:
        return f"<torch.cuda.Stream device={self.device} cuda_stream={self.cuda_stream:#x}>"


class ExternalStream(Stream):
    """A stream that another library has made, and must keep alive."""

    def __init__(self, stream_ptr: int, device: Any = None) -> None:
        self._adopt(_cuda.foreign_stream(_get_device_index(device), stream_ptr))


def get_stream_from_external(data_ptr: int, device: Any = None) -> Stream:
    """Wraps the handle of a stream that another library made and still owns."""
    return ExternalStream(data_ptr, device)


def _id_of(stream: Stream) -> int:
    if not isinstance(stream, Stream):
        raise TypeError(f"expected a Stream, not {type(stream).__name__}")
    return stream.stream_id


def current_stream(device: Any = None) -> Stream:
    """Where this thread's operators on that GPU are queued."""
    return Stream.__new__(Stream)._adopt(_cuda.current_stream(_get_device_index(device)))


def default_stream(device: Any = None) -> Stream:
    """The stream that a GPU uses until another is selected."""
    return Stream.__new__(Stream)._adopt(_resolve(device))


def set_stream(stream: Stream | None) -> None:
    """Makes the stream, and its GPU, current on this thread."""
    if stream is not None:
        _cuda.select_stream(_id_of(stream))


class StreamContext:
    """Inside it, the stream and its GPU are current. None changes nothing."""

    def __init__(self, stream: Stream | None) -> None:
        self.stream = stream
        self._outer: list[tuple[int, int]] = []

    def __enter__(self) -> None:
        if self.stream is not None:
            inner = _id_of(self.stream)
            self._outer.append((_cuda.current_stream(self.stream.device_index), _cuda.resolve(-1)))
            _cuda.select_stream(inner)

    def __exit__(self, *exception: object) -> None:
        if self.stream is not None:
            stream_id, index = self._outer.pop()
            _cuda.select_stream(stream_id)
            _cuda.select_device(index)


def stream(stream: Stream | None) -> StreamContext:
    """A context that queues operators on this stream. None changes nothing."""
    return StreamContext(stream)


class Event:
    """A point in a stream, to wait for or to time. It belongs to the GPU of its first record."""

    def __init__(
        self,
        enable_timing: bool = False,
        blocking: bool = False,
        interprocess: bool = False,
        external: bool = False,
    ) -> None:
        if interprocess:
            raise NotImplementedError("mytorch cannot share a CUDA event between processes")
        self._timing, self._blocking, self._external = enable_timing, blocking, external
        self._event: Any = None
        self.cuda_event = 0
        self.device: _C.device | None = None

    @property
    def event_id(self) -> int:
        """The driver's handle, as an integer."""
        return self.cuda_event

    def record(self, stream: Stream | None = None) -> None:
        """Marks the present end of a stream, by default the current one."""
        stream = current_stream() if stream is None else stream
        stream_id = _id_of(stream)
        if self._event is None:
            self._event, self.cuda_event = _cuda.new_event(
                stream.device_index, bool(self._timing), bool(self._blocking)
            )
            self.device = stream.device
        _cuda.record_event(self._event, stream_id, bool(self._external))

    def wait(self, stream: Stream | None = None) -> None:
        """Makes the stream's later work wait for this event."""
        stream_id = _cuda.current_stream(-1) if stream is None else _id_of(stream)
        if self._event is not None:
            _cuda.order_after_event(self._event, stream_id, bool(self._external))

    def query(self) -> bool:
        """Whether the recorded work has finished. It does not wait."""
        return self._event is None or _cuda.query_event(self._event)

    def synchronize(self) -> None:
        """Blocks this thread until the recorded work has finished."""
        if self._event is not None:
            _cuda.wait_for_event(self._event)

    def elapsed_time(self, end_event: "Event") -> float:
        """The milliseconds from this event to the other."""
        if not (self._timing and end_event._timing):
            raise ValueError("Both events must be created with argument 'enable_timing=True'.")
        if self._event is None or end_event._event is None:
            raise ValueError("Both events must be recorded before calculating elapsed time.")
        if not (self.query() and end_event.query()):
            raise RuntimeError(
                "Both events must be completed before calculating elapsed time: call "
                "synchronize() first."
            )
        return _cuda.elapsed_time(self._event, end_event._event)

    def __reduce__(self) -> Any:
        raise TypeError("cannot pickle an Event: it belongs to this process")

    def __repr__(self) -> str:
        handle = f"{self.cuda_event:#x}" if self.cuda_event else "uninitialized"
        return f"<torch.cuda.Event {handle}>"
