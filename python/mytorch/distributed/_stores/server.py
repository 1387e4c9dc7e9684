"""The thread that serves a TCPStore.

A client opens with HELLO, and is answered with the server's identity. Each later message is the
seconds that it will wait, then a request. A reply starts with `ok`, `timeout` or `refused`.
"""

import contextlib
import errno
import math
import os
import selectors
import socket
import threading
import time
import weakref
from dataclasses import dataclass, field

from .._errors import DistNetworkError
from .table import LARGEST_MESSAGE, LENGTH, READING_VERBS, Table, encode, take_message

HELLO = encode([b"mytorch store 1"])
_SECONDS_TO_GREET = 60.0

# A forked child, such as a DataLoader's worker, would keep these open after its parent's death.
sockets: "weakref.WeakSet[socket.socket]" = weakref.WeakSet()


def _close_in_child() -> None:
    for each in list(sockets):
        each.close()


os.register_at_fork(after_in_child=_close_in_child)


def prepare(connection: socket.socket) -> None:
    """No delay for short messages, and probes that notice a vanished host in about a minute."""
    sockets.add(connection)
    connection.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
    for option, value in (
        (socket.TCP_NODELAY, 1),
        (socket.TCP_KEEPIDLE, 20),
        (socket.TCP_KEEPINTVL, 10),
        (socket.TCP_KEEPCNT, 4),
    ):
        connection.setsockopt(socket.IPPROTO_TCP, option, value)


def listen(host: str, port: int) -> socket.socket:
    """A socket on the first address of `host` that this machine has, and on no other."""
    try:
        errors = []
        addresses = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)
        for family, *_, address in sorted(addresses, key=lambda each: each[0] != socket.AF_INET):
            try:
                return socket.create_server(address, family=family, backlog=4096)
            except OSError as error:
                errors.append(error)
                if error.errno == errno.EADDRINUSE:  # clients would reach the other server
                    break
        raise errors[0]
    except OSError as error:
        reason = f"{errno.errorcode.get(error.errno or 0, 'error')}: {error.strerror}"
        raise DistNetworkError(
            f"The server socket has failed to listen on {host}:{port} ({reason})"
        ) from error


@dataclass(eq=False)
class _Client:
    connection: socket.socket
    greeted: bool = False
    received: bytearray = field(default_factory=bytearray)
    unsent: bytearray = field(default_factory=bytearray)
    request: list[bytes] | None = None  # the one that waits


class Server:
    def __init__(self, listener: socket.socket) -> None:
        self.port: int = listener.getsockname()[1]
        self._pid, self._identity = os.getpid(), os.urandom(16)
        self._listener, self._table = listener, Table()
        self._deadlines: dict[_Client, float] = {}
        self._waiting: dict[bytes, dict[_Client, None]] = {}  # by key, in order of arrival
        self._stop, self._stopped = socket.socketpair()
        self._selector = selectors.PollSelector()
        listener.setblocking(False)
        sockets.update((listener, self._stop, self._stopped))
        for each in (listener, self._stopped):
            self._selector.register(each, selectors.EVENT_READ)
        self._thread = threading.Thread(target=self._serve, name="mytorch-store", daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._stop.close()
        if self._pid == os.getpid() and threading.current_thread() is not self._thread:
            self._thread.join(5)

    def _serve(self) -> None:
        try:
            serving = True
            while serving:
                soonest = min(self._deadlines.values(), default=math.inf) - time.monotonic()
                for key, events in self._selector.select(min(soonest, 3600.0)):
                    if key.fileobj is self._stopped:
                        serving = False
                    elif key.fileobj is self._listener:
                        self._accept()
                    elif key.data.connection.fileno() >= 0:
                        self._attend(key.data, events)
                self._expire()
        finally:
            for key in list(self._selector.get_map().values()):
                key.fileobj.close()  # type: ignore[union-attr]

    def _accept(self) -> None:
        try:
            connection = self._listener.accept()[0]
        except OSError:
            time.sleep(0.01)  # out of descriptors, or the client has given up
            return
        connection.setblocking(False)
        with contextlib.suppress(OSError):
            prepare(connection)
        client = _Client(connection)
        self._selector.register(connection, selectors.EVENT_READ, client)
        self._deadlines[client] = time.monotonic() + _SECONDS_TO_GREET

    def _attend(self, client: _Client, events: int) -> None:
        if events & selectors.EVENT_WRITE:
            return self._flush(client)
        try:
            data = client.connection.recv(1 << 18)
            client.received += data
            if not data or client.request or len(client.received) > LARGEST_MESSAGE + LENGTH.size:
                raise ValueError("gone, or out of turn")
            if not client.greeted:
                self._greet(client)
            elif message := take_message(client.received):
                self._begin(client, message)
        except BlockingIOError:
            pass
        except (OSError, ValueError):
            self._drop(client)

    def _greet(self, client: _Client) -> None:
        if not HELLO.startswith(client.received):
            raise ValueError("not a client of this store")
        if client.received == HELLO:
            client.greeted = True
            client.received.clear()
            self._reply(client, [b"ok", self._identity])

    def _begin(self, client: _Client, message: list[bytes]) -> None:
        seconds, request = float(message[0]), message[1:]
        if not (request and seconds >= 0):
            raise ValueError("not a request")
        if not self._try(client, request):
            client.request = request
            self._deadlines[client] = time.monotonic() + seconds
            for key in request[1:]:
                self._waiting.setdefault(key, {})[client] = None
        elif request[0] not in READING_VERBS:
            for key in request[1::2] if request[0] == b"set" else request[1:2]:
                for waiter in list(self._waiting.get(key, ())):
                    self._try(waiter, waiter.request or [])

    def _try(self, client: _Client, request: list[bytes]) -> bool:
        try:
            reply = self._table.apply(request)
            if reply is None:
                return False
            self._reply(client, [b"ok", *reply])
        except ValueError as error:
            self._reply(client, [b"refused", str(error)[:1000].encode()])
        return True

    def _expire(self) -> None:
        now = time.monotonic()
        for client in [each for each, deadline in self._deadlines.items() if deadline <= now]:
            if client.request:
                self._reply(client, [b"timeout", *self._table.missing(client.request[1:])])
            else:
                self._drop(client)

    def _end_wait(self, client: _Client) -> None:
        self._deadlines.pop(client, None)
        for key in set((client.request or [])[1:]):
            del self._waiting[key][client]
            if not self._waiting[key]:
                del self._waiting[key]
        client.request = None

    def _reply(self, client: _Client, fields: list[bytes]) -> None:
        client.unsent += encode(fields)
        self._end_wait(client)
        self._flush(client)

    def _flush(self, client: _Client) -> None:
        """A client that does not read its reply is not heard until it has, and holds up nobody."""
        try:
            del client.unsent[: client.connection.send(client.unsent, socket.MSG_NOSIGNAL)]
        except BlockingIOError:
            pass
        except OSError:
            return self._drop(client)
        events = selectors.EVENT_WRITE if client.unsent else selectors.EVENT_READ
        self._selector.modify(client.connection, events, client)

    def _drop(self, client: _Client) -> None:
        self._end_wait(client)
        self._selector.unregister(client.connection)
        client.connection.close()
