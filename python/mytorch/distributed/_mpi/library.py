"""Finds an MPI through mpi4py, and reads its functions, handles and constants as plain numbers."""

import contextlib
import ctypes
import functools
import importlib.util
import os
import re
import shutil
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from mytorch._C import _mpi

from .._errors import DistBackendError
from .work import DONE, Kind

_INSTALL = (
    'Install the distributed extra: pip install "mytorch[distributed]", or from a clone of '
    'mytorch, pip install ".[distributed]"'
)


def is_installed() -> bool:
    try:
        return importlib.util.find_spec("mpi4py") is not None
    except ImportError:
        return False


@contextlib.contextmanager
def environment(changes: Mapping[str, str | None]) -> Iterator[None]:
    """MPI takes its settings from variables, which our child processes must not inherit."""

    def apply(values: Mapping[str, str | None]) -> None:
        for name, value in values.items():
            if value is None:
                os.environ.pop(name, None)
            else:
                os.environ[name] = value

    before = {name: os.environ.get(name) for name in changes}
    apply(changes)
    try:
        yield
    finally:
        apply(before)


def unless_set(**defaults: str) -> dict[str, str | None]:
    return {name: value for name, value in defaults.items() if name not in os.environ}


@functools.cache
def load() -> Any:
    """The module `mpi4py.MPI`, which is left for us to start and to end."""
    try:
        import mpi4py

        if "mpi4py.MPI" not in sys.modules:
            mpi4py.rc.initialize = mpi4py.rc.finalize = False
        # UCX would take over SIGHUP and the signals of crashes as it loads.
        with environment(unless_set(UCX_ERROR_SIGNALS="", UCX_DEBUG_SIGNO="0")):
            module = importlib.import_module("mpi4py.MPI")
    except (ImportError, RuntimeError) as error:
        reason = str(error).partition("\n")[0]
        raise DistBackendError(
            f"mytorch.distributed needs mpi4py and an MPI ({reason}). {_INSTALL}"
        ) from error
    if not hasattr(module.COMM_WORLD, "handle"):
        raise DistBackendError(f"mytorch.distributed needs mpi4py 4 or later. {_INSTALL}")
    return module


def unname_shared_memory() -> None:
    """MPICH leaves that to MPI_Finalize, which a job that fails never reaches."""
    for path in re.findall(r"/dev/shm/mpich_\w+$", Path("/proc/self/maps").read_text(), re.M):
        Path(path).unlink(missing_ok=True)


def word(number: int) -> int:
    return ctypes.c_int64(number).value


class _SymbolInfo(ctypes.Structure):
    _fields_ = [("file", ctypes.c_char_p), ("rest", ctypes.c_void_p * 3)]


class Library:
    """One loaded MPI, which can be started once."""

    def __init__(self, code: ctypes.CDLL | None = None) -> None:
        self.module = load()
        self.code = code or ctypes.CDLL(self.module.__file__)
        self.name = " ".join(self.module.Get_library_version().split("\n")[0].split()).strip("\0")
        self.in_place = word(int(self.module.IN_PLACE))
        self.any_source: int = self.module.ANY_SOURCE
        self.has_large_counts = hasattr(self.code, "MPI_Isend_c")
        self._numbers: dict[str, int] = {}

    @property
    def speaks_pmi(self) -> bool:
        return "open mpi" not in self.name.lower()

    def copy(self) -> "Library":
        """Loads MPICH again, for other processes than those that it was started with.

        Its handles are constants, so mpi4py's serve the copy too.
        """
        found = _SymbolInfo()
        ctypes.CDLL(None).dladdr(self.code.MPI_Init_thread, ctypes.byref(found))
        # The descriptor stays open, because the loader knows a library by its path.
        descriptor = os.memfd_create("libmpi")
        with open(found.file, "rb") as source, open(descriptor, "wb", closefd=False) as target:
            shutil.copyfileobj(source, target)
        # Sanitizers forbid this flag, which is needed only if the first MPI's symbols are global.
        mode = os.RTLD_DEEPBIND if hasattr(ctypes.CDLL(None), "PMPI_Init") else os.RTLD_LOCAL
        return Library(ctypes.CDLL(f"/proc/self/fd/{descriptor}", mode))

    def function(self, name: str) -> int:
        if name not in self._numbers:
            pointer = ctypes.cast(getattr(self.code, f"MPI_{name}"), ctypes.c_void_p)
            self._numbers[name] = pointer.value or 0
        return self._numbers[name]

    def counted(self, name: str, largest_count: int) -> int:
        """The function's form with 64-bit counts, where this MPI has those."""
        if self.has_large_counts:
            return self.function(f"{name}_c")
        if largest_count >= 2**31:
            raise DistBackendError(
                f"{self.name} cannot count to {largest_count} in MPI_{name}: that needs MPI 4"
            )
        return self.function(name)

    def counts(self, values: list[int]) -> Any:
        kind = ctypes.c_int64 if self.has_large_counts else ctypes.c_int32
        return (kind * len(values))(*values)

    def handle(self, name: str) -> int:
        if name not in self._numbers:
            self._numbers[name] = word(getattr(self.module, name).handle)
        return self._numbers[name]

    def start_call(self, name: str, *arguments: Any, after: Any = None) -> Any:
        """Has the communication thread make a blocking call. ctypes objects go by address."""
        words = [x if isinstance(x, int) else ctypes.addressof(x) for x in arguments]
        words = [self.function(name), len(words), *words]
        return _mpi.submit(Kind.BLOCKING, after, words, (), (), arguments, 0, 0, 0, "", 0, False)

    def call(self, name: str, *arguments: Any, seconds: float = 600) -> None:
        self.finish_call(name, self.start_call(name, *arguments), seconds)

    def finish_call(self, name: str, job: Any, seconds: float) -> None:
        outcome = _mpi.wait(job, seconds)
        if not outcome:
            raise DistBackendError(f"MPI_{name} timed out after {seconds:g} s")
        if outcome != DONE:
            raise DistBackendError(f"MPI_{name} failed: {self.explain(_mpi.report(job)[0])}")

    def make(self, name: str, *arguments: Any, seconds: float = 600) -> int:
        """Calls a function whose last argument receives a handle."""
        made = ctypes.c_int64()
        self.call(name, *arguments, made, seconds=seconds)
        return made.value

    def explain(self, code: int) -> str:
        text = ctypes.create_string_buffer(4096)
        job = self.start_call("Error_string", code, text, ctypes.c_int())
        known = _mpi.wait(job, 1) == DONE
        return text.value.decode(errors="replace") if known else f"error code {code}"
