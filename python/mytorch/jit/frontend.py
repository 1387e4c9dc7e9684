"""What scripting and tracing raise."""


class FrontendError(RuntimeError):
    """A program cannot be scripted. The message shows the line."""


class NotSupportedError(FrontendError):
    """It uses something that would mean another thing, or nothing, once it is saved."""


class UnsupportedNodeError(NotSupportedError):
    """It has a statement of a kind that cannot be scripted."""


class Error(RuntimeError):
    """A scripted program failed. The exception is also of the class that the program raised."""

    __str__ = BaseException.__str__  # and not KeyError's, which adds quotes

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        return Error, self.args


class TracerWarning(Warning):
    """A trace may not hold for other inputs."""


class TracingCheckError(RuntimeError):
    """Tracing twice gave two programs."""
