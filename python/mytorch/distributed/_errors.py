"""What goes wrong between processes."""


class DistError(RuntimeError):
    """The base of the errors of `distributed`."""


class DistBackendError(DistError):
    """MPI or NCCL failed, or a peer did."""


class DistNetworkError(DistError):
    """A connection could not be made, or broke."""


class DistStoreError(DistError):
    """A store timed out or refused a request."""


class QueueEmptyError(DistStoreError):
    """`queue_pop(block=False)` found nothing."""
