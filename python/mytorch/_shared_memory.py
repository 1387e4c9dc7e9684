"""Storages in shared memory, and how `multiprocessing` passes them on without copying.

The memory is a file without a name, so the kernel frees it when its last user ends, even by a
crash. A pickle holds a ticket, for which the receiver gets the descriptor from a keeper: a thread
of the sender, or under the "file_system" strategy of the ancestor that chose it.
"""

import contextlib
import errno
import os
import resource
import socket
import struct
import threading
from collections.abc import Iterator
from multiprocessing import current_process
from multiprocessing.reduction import ForkingPickler
from typing import Any

from mytorch import _C
from mytorch.storage import UntypedStorage

_TICKET_BYTES = 16
_PATIENCE = 10.0  # seconds, after which a keeper turns from a silent caller to the next
_COMMON_KEEPER = "mytorch_keeper"

_lock = threading.Lock()
_listener: socket.socket | None = None
_kept: dict[bytes, int] = {}


def _make_room(descriptor: int) -> int:
    """Lifts the soft limit on open files in good time: a model has thousands of storages."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if 0 < soft < 2 * descriptor and soft != hard:
        with contextlib.suppress(OSError, ValueError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (hard, hard))
    return descriptor


@contextlib.contextmanager
def _closed_on_error(descriptor: int) -> Iterator[None]:
    try:
        yield
    except Exception:
        os.close(descriptor)
        raise


def _nameless_file() -> int:
    if hasattr(os, "memfd_create"):
        return os.memfd_create("mytorch-storage")
    return os.open("/dev/shm", os.O_TMPFILE | os.O_RDWR, 0o600)


def move(storage: UntypedStorage) -> bool:
    """Moves it to shared memory, unless an array or a running operator relies on its address."""
    if not storage.is_shared():
        descriptor = _make_room(_nameless_file())
        with _closed_on_error(descriptor):
            os.ftruncate(descriptor, storage.nbytes())
            moved = _C._move_to_file(storage._elements(), descriptor)
        if not moved:
            os.close(descriptor)
    return storage.is_shared()


def map_file(descriptor: int, nbytes: int, reuse: bool = False) -> UntypedStorage:
    """Takes the descriptor over."""
    with _closed_on_error(descriptor):
        mapped = _C._map_shared_file(_make_room(descriptor), nbytes, reuse)
    with _C.DisableTorchFunction():
        return mapped.untyped_storage()


def _inherited_settings() -> dict[str, Any]:
    """What `multiprocessing` hands to every child, however it is started."""
    return current_process()._config  # type: ignore[attr-defined]


def _check_peer(connection: socket.socket) -> None:
    """An abstract address leaves no file behind, but has no permissions either."""
    found = connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, struct.calcsize("iII"))
    if struct.unpack("iII", found)[1] not in (os.geteuid(), 0):
        raise ConnectionRefusedError("the other process belongs to another user")


def _receive(connection: socket.socket) -> tuple[bytes, int | None]:
    ticket, descriptors, flags, _ = socket.recv_fds(connection, _TICKET_BYTES, 1)
    if flags & socket.MSG_CTRUNC:
        raise OSError(errno.EMFILE, "Too many open files for a shared tensor; raise ulimit -n")
    if not descriptors:
        return ticket, None
    os.set_inheritable(descriptors[0], False)
    return ticket, _make_room(descriptors[0])


def _answer(caller: socket.socket) -> None:
    """A ticket with a descriptor leaves that here, and a ticket alone collects it."""
    _check_peer(caller)
    caller.settimeout(_PATIENCE)
    ticket, descriptor = _receive(caller)
    if descriptor is not None:
        _kept[ticket] = descriptor
    elif ticket in _kept:
        descriptor = _kept.pop(ticket)
        try:
            socket.send_fds(caller, [ticket], [descriptor])
        finally:
            os.close(descriptor)
        return
    caller.send(ticket, socket.MSG_NOSIGNAL)


def _serve(listener: socket.socket) -> None:
    while True:
        try:
            with listener.accept()[0] as caller:
                _answer(caller)
        except OSError:  # the caller has gone, or reports it. Descriptors may be short for a while
            threading.Event().wait(0.01)


def _own_keeper() -> bytes:
    global _listener
    with _lock:
        if _listener is None:
            listener = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
            listener.setblocking(True)
            listener.bind(f"\0mytorch-{os.urandom(8).hex()}")
            listener.listen()
            threading.Thread(None, _serve, "mytorch-keeper", (listener,), daemon=True).start()
            _listener = listener
        return _listener.getsockname()


def _forget_keeper() -> None:
    """A forked child has no such thread, and must not hold its parent's memory or address."""
    global _lock, _listener
    if _listener is not None:
        _listener.close()
    _lock, _listener = threading.Lock(), None
    while _kept:
        os.close(_kept.popitem()[1])


def keep_for_descendants(wanted: bool) -> None:
    """Whether children that start from now on leave what they send with this process."""
    if not wanted:
        _inherited_settings().pop(_COMMON_KEEPER, None)
    elif not has_common_keeper():
        _inherited_settings()[_COMMON_KEEPER] = _own_keeper()


def has_common_keeper() -> bool:
    return _COMMON_KEEPER in _inherited_settings()


def _call(keeper: bytes, ticket: bytes, *descriptors: int) -> int | None:
    with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as connection:
        connection.setblocking(True)
        connection.connect(keeper)
        _check_peer(connection)
        if descriptors:
            socket.send_fds(connection, [ticket], descriptors)
        else:
            connection.send(ticket, socket.MSG_NOSIGNAL)
        answer, descriptor = _receive(connection)
    if answer != ticket:
        raise ConnectionResetError("the keeper of shared tensors did not answer")
    return descriptor


def _deposit(descriptor: int) -> tuple[bytes, bytes]:
    ticket = os.urandom(_TICKET_BYTES)
    if keeper := _inherited_settings().get(_COMMON_KEEPER):
        with contextlib.suppress(ConnectionError):  # the ancestor has ended
            _call(keeper, ticket, descriptor)
            return keeper, ticket
    keeper = _own_keeper()
    _kept[ticket] = _make_room(os.dup(descriptor))
    return keeper, ticket


def _collect(keeper: bytes, ticket: bytes, nbytes: int) -> UntypedStorage:
    try:
        descriptor = _call(keeper, ticket)
    except ConnectionError as error:
        raise type(error)(
            "A shared tensor cannot be received, because its sender has ended. Keep the sender "
            "alive until then, or call multiprocessing.set_sharing_strategy('file_system') before "
            "starting it."
        ) from error
    if descriptor is None:
        raise RuntimeError("A message that holds a shared tensor can be unpickled only once")
    return map_file(descriptor, nbytes, reuse=True)


def reduce_if_shared(storage: UntypedStorage) -> tuple[Any, ...]:
    """For `multiprocessing`'s pickler: shared memory goes by reference, and the rest by value."""
    descriptor = storage._descriptor()
    if descriptor < 0:
        return storage.__reduce__()
    return _collect, (*_deposit(descriptor), storage.nbytes())


os.register_at_fork(after_in_child=_forget_keeper)
ForkingPickler.register(UntypedStorage, reduce_if_shared)
