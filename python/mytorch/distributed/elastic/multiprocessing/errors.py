"""Carries the exception of a rank to its launcher's summary."""

import contextlib
import faulthandler
import functools
import json
import os
import signal
import time
import traceback
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ParamSpec, TypeVar

__all__ = ["ChildFailedError", "ErrorHandler", "ProcessFailure", "get_error_handler", "record"]

P = ParamSpec("P")
R = TypeVar("R")


class ErrorHandler:
    """Writes an exception, as JSON, to the file that TORCHELASTIC_ERROR_FILE names."""

    def initialize(self) -> None:
        """Has a crash print its Python stack."""
        with contextlib.suppress(AttributeError, OSError, RuntimeError, ValueError):
            faulthandler.enable()  # fails if stderr has no descriptor

    def record_exception(self, e: BaseException) -> None:
        """Writes the file, if a launcher has named one."""
        if path := os.environ.get("TORCHELASTIC_ERROR_FILE"):
            details = {"py_callstack": "".join(traceback.format_exception(e))}
            details["timestamp"] = str(int(time.time()))
            report = {"message": f"{type(e).__name__}: {e}", "extraInfo": details}
            with contextlib.suppress(OSError), open(path, "w", encoding="utf-8") as file:
                json.dump({"message": report}, file)


def get_error_handler() -> ErrorHandler:
    """The handler that `record` uses by default."""
    return ErrorHandler()


def record(fn: Callable[P, R], error_handler: ErrorHandler | None = None) -> Callable[P, R | None]:
    """Decorates a script's main function, so that the launcher's summary shows its traceback."""
    handler = error_handler or get_error_handler()

    @functools.wraps(fn)
    def recording(*args: P.args, **kwargs: P.kwargs) -> R | None:
        handler.initialize()
        try:
            return fn(*args, **kwargs)
        except SystemExit as leaving:
            if leaving.code == 0:
                return None
            raise
        except Exception as error:
            handler.record_exception(error)
            raise

    return recording


@dataclass
class ProcessFailure:
    """How a rank ended. A negative `exitcode` is a signal."""

    local_rank: int
    pid: int
    exitcode: int
    error_file: str

    def __post_init__(self) -> None:
        self.timestamp = time.time()
        self.message: Any = ""
        with contextlib.suppress(OSError, ValueError, LookupError, TypeError):
            with open(self.error_file, encoding="utf-8") as file:
                self.message = json.load(file)["message"]
            self.timestamp = os.path.getmtime(self.error_file)

    def signal_name(self) -> str:
        """The name of the signal that ended it, or `<N/A>`."""
        return next((each.name for each in signal.Signals if each == -self.exitcode), "<N/A>")

    def __str__(self) -> str:
        ending = f"exited with exitcode {self.exitcode}"
        if self.exitcode < 0:
            ending = f"was ended by {self.signal_name()} (exitcode {self.exitcode})"
        text = f"(local_rank {self.local_rank}, pid {self.pid}) {ending}"
        details = self.message
        with contextlib.suppress(LookupError, TypeError):
            details = details["extraInfo"]["py_callstack"]
        return "\n    ".join([text, *str(details).splitlines()])


class ChildFailedError(Exception):
    """A job has failed. `failures` has this node's ranks that did, by global rank."""

    def __init__(self, name: str, failures: dict[int, ProcessFailure], cause: str = "") -> None:
        super().__init__(name, failures, cause)
        self.name, self.failures, self.cause = name, failures, cause

    def get_first_failure(self) -> tuple[int, ProcessFailure]:
        """The rank of this node that failed first, and how."""
        return min(self.failures.items(), key=lambda item: item[1].timestamp)

    def format_msg(self) -> str:
        """The summary that the launcher prints."""
        ordered = sorted(self.failures.items(), key=lambda item: item[1].timestamp)
        own = [f"rank {rank} {failure}" for rank, failure in ordered]
        cause = self.cause or "".join(own[:1])
        lines = [f"{self.name} FAILED", "Root Cause (first observed failure):", f"  {cause}"]
        if others := [f"  {text}" for text in own if text not in cause]:
            lines += ["Other failures on this node:", *others]
        return "\n".join(lines)

    __str__ = format_msg
