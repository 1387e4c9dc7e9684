"""What `compile` raises. An operator's own errors keep their types."""

from typing import Any


class TorchDynamoException(RuntimeError):
    pass


class Unsupported(TorchDynamoException):
    """A graph break under `fullgraph=True`."""


class UserError(Unsupported):
    pass


class TorchRuntimeError(TorchDynamoException):
    pass


class FailOnRecompileLimitHit(Exception):
    pass


class InvalidBackend(TorchDynamoException):
    def __init__(self, name: str) -> None:
        super().__init__(f"Invalid backend: {name!r}, see compiler.list_backends() for the names.")


class BackendCompilerFailed(TorchDynamoException):
    def __init__(self, backend_fn: Any, inner_exception: Exception) -> None:
        self.backend_name = getattr(backend_fn, "__name__", type(backend_fn).__name__)
        self.inner_exception = inner_exception
        cause = f"{type(inner_exception).__name__}: {inner_exception}"
        super().__init__(f"backend={self.backend_name!r} raised:\n{cause}")
