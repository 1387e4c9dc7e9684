"""Capturing a GPU's work once, to replay it with a single launch."""

import os
import warnings
from typing import Any

from mytorch._C import Generator, _cuda

from ._devices import current_device, synchronize
from .streams import Stream, StreamContext

__all__ = ["CUDAGraph", "graph", "graph_pool_handle", "is_current_stream_capturing"]

Pool = tuple[int, int]


def is_current_stream_capturing() -> bool:
    """Whether operators are now going into a CUDA graph instead of running."""
    started = _cuda.driver_state()[0]
    return started and _cuda.is_capturing(_cuda.current_stream(-1))


def graph_pool_handle() -> Pool:
    """A memory pool for graphs to share, if they are always replayed in the order of capture."""
    return 0, _cuda.new_pool()


class CUDAGraph:
    """Captured work. Each replay uses the same addresses, so inputs are updated in place.

    With `keep_graph` it is prepared for launching at `instantiate()` or the first replay, and not
    at the end of the capture.
    """

    def __init__(self, keep_graph: bool = False) -> None:
        self._keep_graph = keep_graph
        self.reset()

    def reset(self) -> None:
        """Deletes the captured work, and lets go of its memory."""
        self._graph: Any = None
        self._pool: Pool | None = None  # known once the capture has succeeded

    def capture_begin(self, pool: Pool | None = None, capture_error_mode: str = "global") -> None:
        """Starts to record the current stream's work instead of running it."""
        if self._graph is not None:
            raise RuntimeError(
                "This CUDAGraph instance already owns a captured graph. To capture a new graph, "
                "create a new instance or call reset()."
            )
        self._chosen_pool = graph_pool_handle() if pool is None else pool
        self._graph = _cuda.begin_capture(self._chosen_pool[1], capture_error_mode)

    def capture_end(self) -> None:
        """Stops recording, so that the graph can be replayed."""
        if self._graph is None or self._pool is not None:
            raise RuntimeError("capture_end() needs a preceding capture_begin()")
        try:
            node_count = _cuda.end_capture(self._graph)
        except RuntimeError:
            self.reset()
            raise
        self._pool = self._chosen_pool
        if not self._keep_graph:
            self.instantiate()
        if not node_count:
            warnings.warn(
                "The CUDA Graph is empty: was its work queued on another device or stream?",
                stacklevel=2,
            )

    def _captured(self, action: str) -> Any:
        if self._pool is None:
            raise RuntimeError(
                f"Called CUDAGraph.{action}() without a preceding successful capture."
            )
        return self._graph

    def instantiate(self) -> None:
        """Prepares the recorded graph for launching, ahead of the first replay."""
        _cuda.instantiate_graph(self._captured("instantiate"))

    def replay(self) -> None:
        """Queues the work on the current stream of its GPU."""
        _cuda.replay_graph(self._captured("replay"))

    def pool(self) -> Pool:
        """Its memory pool, which another capture may be given."""
        self._captured("pool")
        return self._chosen_pool

    def register_generator_state(self, generator: Generator) -> None:
        """Checks the generator. Any that a capture uses draws fresh numbers at each replay."""
        if generator.device.type != "cuda":
            raise RuntimeError(f"Expected a CUDA generator, but got one for {generator.device}")

    def enable_debug_mode(self) -> None:
        """Allows `debug_dump`, which here is always allowed."""

    def debug_dump(self, debug_path: str | os.PathLike[str]) -> None:
        """Writes the graph in Graphviz's language."""
        _cuda.dump_graph(self._captured("debug_dump"), os.fspath(debug_path))

    def raw_cuda_graph(self) -> int:
        """The driver's handle of the recorded graph, as an integer."""
        return _cuda.graph_handles(self._captured("raw_cuda_graph"))[0]

    def raw_cuda_graph_exec(self) -> int:
        """The driver's handle of the instantiated graph, as an integer."""
        if handle := _cuda.graph_handles(self._captured("raw_cuda_graph_exec"))[1]:
            return handle
        raise RuntimeError("raw_cuda_graph_exec() needs a preceding instantiate()")

    def __reduce__(self) -> Any:
        raise TypeError("cannot pickle a CUDAGraph: it belongs to this process")


# One for each GPU: cached memory belongs to a stream, so graphs that share a pool share this too.
_capture_streams: dict[int, Stream] = {}


class graph:
    """Inside it, the GPU's work is captured into `cuda_graph`, and does not run."""

    def __init__(
        self,
        cuda_graph: CUDAGraph,
        pool: Pool | None = None,
        stream: Stream | None = None,
        capture_error_mode: str = "global",
    ) -> None:
        if stream is None and (index := current_device()) not in _capture_streams:
            _capture_streams[index] = Stream(index)
        self.cuda_graph, self.pool, self.capture_error_mode = cuda_graph, pool, capture_error_mode
        self.capture_stream = _capture_streams[index] if stream is None else stream
        self._on_stream = StreamContext(self.capture_stream)

    def __enter__(self) -> None:
        synchronize(self.capture_stream.device_index)
        _cuda.empty_cache()  # it cannot be done during the capture
        self._on_stream.__enter__()
        try:
            self.cuda_graph.capture_begin(self.pool, self.capture_error_mode)
        except BaseException:
            self._on_stream.__exit__()
            raise

    def __exit__(self, kind: object, *details: object) -> None:
        try:
            if kind is None:
                self.cuda_graph.capture_end()
            else:
                self.cuda_graph.reset()  # half a step must not be replayed
        finally:
            self._on_stream.__exit__()
