"""The handle of an operation that may still be running."""

from datetime import timedelta

from mytorch import Tensor
from mytorch.futures import Future


def seconds_of(timeout: timedelta) -> float:
    if not isinstance(timeout, timedelta):
        raise TypeError(
            f"Expected timeout argument to be of type datetime.timedelta, got {timeout!r}"
        )
    if timeout < timedelta(0):
        raise ValueError(f"a timeout cannot be negative, but is {timeout.total_seconds():g} s")
    return timeout.total_seconds()


class Work:
    """Leave an operation's tensors alone until `wait` returns."""

    def _wait(self, seconds: float | None) -> None:
        raise NotImplementedError

    def wait(self, timeout: timedelta | None = None) -> bool:
        """Blocks, or with NCCL makes the current stream wait. Raises what the operation did."""
        self._wait(None if timeout is None else seconds_of(timeout) or None)
        return True

    def synchronize(self) -> None:
        """The same as `wait`."""
        self.wait()

    def block_current_stream(self) -> None:
        """The same as `wait`."""
        self.wait()

    def is_completed(self) -> bool:
        """Whether it has ended, well or badly. It does not block."""
        raise NotImplementedError

    def is_success(self) -> bool:
        """Whether it has not failed so far."""
        return self.exception() is None

    def exception(self) -> BaseException | None:
        """What it failed with, or None."""
        raise NotImplementedError

    def result(self) -> list[Tensor]:
        """Waits, and lists the tensors that it wrote."""
        raise NotImplementedError

    def get_future(self) -> Future:
        """A future of the list of tensors that the operation writes."""
        raise NotImplementedError

    def source_rank(self) -> int:
        """The sender of what was received, as a rank of the group."""
        raise RuntimeError("source_rank() may only be called on the work of a receive")

    def _source_rank(self) -> int:
        return self.source_rank()
