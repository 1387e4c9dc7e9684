"""A store that one process serves over TCP."""

import operator
import os
import socket
import time
import weakref
from datetime import timedelta

from .._errors import DistNetworkError, DistStoreError
from .base import DEFAULT_TIMEOUT, TableStore, seconds_of, timeout_error
from .server import HELLO, Server, listen, prepare
from .table import encode, take_message

# The server keeps a request's time. This much longer, and it is the server that does not answer.
_GRACE_SECONDS = 10.0
_JOINED = "init/"


def _receive(connection: socket.socket) -> list[bytes]:
    received = bytearray()
    while (message := take_message(received)) is None:
        data = connection.recv(1 << 16)
        if not data:
            raise ConnectionResetError("the server closed the connection")
        received += data
    return message


def _close_all(connections: list[socket.socket]) -> None:
    while connections:
        connections.pop().close()


class _Connections:
    """One connection for each request under way, so that a thread that waits holds up no other."""

    def __init__(self, host: str, port: int, seconds: float) -> None:
        self.host, self.port = host, port
        self._identity: bytes | None = None
        self._idle: list[socket.socket] = []
        weakref.finalize(self, _close_all, self._idle).atexit = False
        deadline, pause = time.monotonic() + seconds, 0.005
        while not self._idle:
            try:
                self._idle.append(self._connect(max(deadline - time.monotonic(), 1.0)))
            except (OSError, ValueError) as error:
                if time.monotonic() >= deadline:
                    raise DistNetworkError(
                        f"The client socket has timed out after {seconds * 1000:.0f}ms while "
                        f"trying to connect to ({host}, {port}): {error}"
                    ) from None
                time.sleep(pause)
                pause = min(pause * 1.5, 0.2)

    def _connect(self, seconds: float) -> socket.socket:
        connection = socket.create_connection((self.host, self.port), seconds)
        try:
            prepare(connection)
            connection.sendall(HELLO, socket.MSG_NOSIGNAL)
            match _receive(connection):
                case [b"ok", identity] if self._identity in (None, identity):
                    self._identity = identity
                    return connection
            raise ValueError("another server has that port")
        except BaseException:
            connection.close()
            raise

    def _borrow(self, seconds: float) -> socket.socket:
        try:
            while (connection := self._idle.pop()).fileno() < 0:  # closed by a fork
                pass
        except IndexError:
            return self._connect(seconds)
        connection.settimeout(seconds)
        return connection

    def exchange(self, message: bytes, seconds: float) -> list[bytes]:
        try:
            connection = self._borrow(seconds)
            try:
                connection.sendall(message, socket.MSG_NOSIGNAL)
                reply = _receive(connection)
            except BaseException:
                connection.close()
                raise
        except (OSError, ValueError) as error:
            raise DistNetworkError(
                f"lost the store at {self.host}:{self.port} ({error}). Has the process that "
                "serves it, usually rank 0, ended?"
            ) from None
        self._idle.append(connection)
        return reply


class _Service:
    """Keeps a server running for as long as a store refers to it."""

    def __init__(self, listener: socket.socket) -> None:
        server = Server(listener)
        self.port, self.close = server.port, weakref.finalize(self, server.close)


_shared_services: "weakref.WeakValueDictionary[tuple[str, int], _Service]"
_shared_services = weakref.WeakValueDictionary()
os.register_at_fork(after_in_child=_shared_services.clear)


class TCPStore(TableStore):
    """A store that the process with `is_master` serves, on the address `host_name` alone.

    Port 0 picks a free one. With `world_size` and `wait_for_workers`, the master waits until so
    many stores have joined, itself included. With `multi_tenant`, masters in one process share a
    server. `master_listen_fd` is a bound socket to take over. Both values of `use_libuv` give the
    same server.
    """

    def __init__(
        self,
        host_name: str,
        port: int,
        world_size: int | None = None,
        is_master: bool = False,
        timeout: timedelta = DEFAULT_TIMEOUT,
        wait_for_workers: bool = True,
        multi_tenant: bool = False,
        master_listen_fd: int | None = None,
        use_libuv: bool = True,
    ) -> None:
        if not isinstance(host_name, str):
            raise TypeError(f"host_name must be a str, not {type(host_name).__name__}")
        if not host_name:
            raise ValueError("host_name is empty: give the address that the store is served on")
        if not 0 <= operator.index(port) <= 65535:
            raise ValueError(f"port must have value from 0 to 65535 but was {port}.")
        if world_size is not None and operator.index(world_size) == 0:
            raise ValueError("TCPStore world size cannot be 0")
        self.set_timeout(timeout)
        self._use_libuv, self._service = use_libuv, None
        if is_master:
            self._service = _shared_services.get((host_name, port)) if multi_tenant else None
            if self._service is None and master_listen_fd is None:
                self._service = _Service(listen(host_name, port))
            elif self._service is None:
                listener = socket.socket(fileno=master_listen_fd)
                listener.listen(4096)
                self._service = _Service(listener)
            port = self._service.port
            if multi_tenant:
                _shared_services[host_name, port] = self._service
        try:
            self._connections = _Connections(host_name, port, seconds_of(timeout))
            if wait_for_workers:
                self.add(_JOINED, 1)
                if is_master and world_size is not None:
                    self._wait_for_workers(world_size)
        except BaseException:
            self._service = None  # a traceback must not keep the port taken
            raise

    def _wait_for_workers(self, world_size: int) -> None:
        seconds = seconds_of(self.timeout)
        deadline = time.monotonic() + seconds
        while (joined := self.add(_JOINED, 0)) < world_size:
            if time.monotonic() > deadline:
                raise DistStoreError(
                    f"Timed out after {seconds:g} seconds waiting for clients. "
                    f"{joined}/{world_size} clients joined."
                )
            time.sleep(0.005)

    @property
    def host(self) -> str:
        """The server's address."""
        return self._connections.host

    @property
    def port(self) -> int:
        """The server's port, also where 0 was asked for."""
        return self._connections.port

    @property
    def libuvBackend(self) -> bool:
        """The `use_libuv` that it was given."""
        return self._use_libuv

    def list_keys(self) -> list[str]:
        return [key for key in super().list_keys() if key != _JOINED]

    def _exchange(self, request: list[bytes], seconds: float) -> list[bytes]:
        message = encode([b"%f" % seconds, *request])
        outcome, *reply = self._connections.exchange(message, seconds + _GRACE_SECONDS)
        if outcome == b"timeout":
            raise timeout_error(seconds, reply)
        if outcome != b"ok":
            raise DistStoreError(b"".join(reply).decode(errors="replace"))
        return reply

    def __repr__(self) -> str:
        return f"TCPStore(host={self.host!r}, port={self.port}, is_master={bool(self._service)})"
