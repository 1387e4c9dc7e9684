"""Turns a URL into a store that all ranks share, a rank and a world size."""

import operator
import os
from collections.abc import Callable, Iterator
from datetime import timedelta
from typing import Any, NoReturn
from urllib.parse import parse_qsl, unquote, urlencode, urlsplit

from ._stores import PrefixStore, Store, TCPStore
from ._stores.file import meeting_file

__all__ = ["register_rendezvous_handler", "rendezvous"]

Meetings = Iterator[tuple[Store, int, int]]

_DEFAULT_TIMEOUT = timedelta(minutes=30)
_handlers: dict[str, Callable[..., Meetings]] = {}


def register_rendezvous_handler(scheme: str, handler: Callable[..., Meetings]) -> None:
    """Has `handler(url, **kwargs)`, a generator of (store, rank, world size), serve a scheme."""
    if scheme in _handlers:
        raise RuntimeError(f"Rendezvous handler for {scheme}:// already registered")
    _handlers[scheme] = handler


def rendezvous(url: str, rank: int = -1, world_size: int = -1, **kwargs: Any) -> Meetings:
    """Yields (store, rank, world size). A rank or size of -1 comes from the URL or environment."""
    if not isinstance(url, str):
        raise RuntimeError(f"`url` must be a string. {type(url)}: {url}")
    given = {}
    for name, value in (("rank", rank), ("world_size", world_size)):
        if not hasattr(value, "__index__"):
            raise RuntimeError(f"`{name}` must be an integer. {value!r}")
        if value != -1:
            given[name] = operator.index(value)
    parts = urlsplit(url)
    if parts.scheme not in _handlers:
        known = ", ".join(f"{scheme}://" for scheme in _handlers)
        raise RuntimeError(f"No rendezvous handler for {parts.scheme}:// (there are {known})")
    if twice := given.keys() & dict(parse_qsl(parts.query)).keys():
        raise ValueError(f"{' and '.join(sorted(twice))} given both in {url} and as an argument")
    if given:
        url += ("&" if parts.query else "?") + urlencode(given)
    return _handlers[parts.scheme](url, **kwargs)


class _Address:
    def __init__(self, url: str) -> None:
        self.parts = urlsplit(url)
        self.query = dict(parse_qsl(self.parts.query))

    def refuse(self, reason: str) -> NoReturn:
        scheme = self.parts.scheme
        raise ValueError(
            f"Error initializing torch.distributed using {scheme}:// rendezvous: {reason}"
        )

    def variable(self, name: str) -> str:
        return os.environ.get(name) or self.refuse(
            f"environment variable {name} expected, but not set"
        )

    def integer(self, name: str, text: str) -> int:
        try:
            return int(text)
        except ValueError:
            self.refuse(f"{name} must be an integer, not {text!r}")

    def _number(self, name: str) -> int:
        if name in self.query:
            return self.integer(name, self.query[name])
        if self.parts.scheme == "env":
            return self.integer(name.upper(), self.variable(name.upper()))
        self.refuse(f"{name.replace('_', ' ')} parameter missing")

    def place(self) -> tuple[int, int]:
        rank, world_size = self._number("rank"), self._number("world_size")
        if not 0 <= rank < world_size:
            self.refuse(f"a world of size {world_size} has no rank {rank}")
        return rank, world_size


def _launcher_prefix(host: str, port: int) -> str | None:
    """If `distributed.run` serves a store there, the prefix that keeps this attempt's keys apart.

    A script may set MASTER_PORT itself, so the launcher's address has a variable of its own.
    """
    match os.environ.get("MYTORCH_LAUNCHER_STORE", "").split():
        case [theirs, their_port, prefix] if their_port == str(port):
            if host == theirs or {host, theirs} == {"localhost", "127.0.0.1"}:
                return prefix
    return None


def _tcp_store(host: str, port: int, rank: int, world_size: int, timeout: timedelta) -> Store:
    if prefix := _launcher_prefix(host, port):
        return PrefixStore(prefix, TCPStore(host, port, world_size, False, timeout))
    return TCPStore(host, port, world_size, rank == 0, timeout, multi_tenant=True)


def _by_file(url: str, timeout: timedelta = _DEFAULT_TIMEOUT) -> Meetings:
    address = _Address(url)
    path = unquote(address.parts.path) or address.refuse("path missing")
    rank, world_size = address.place()
    store = meeting_file(path, world_size)
    store.set_timeout(timeout)
    yield store, rank, world_size
    raise RuntimeError("Unable to perform re-rendezvous using file:// method")


def _by_tcp(url: str, timeout: timedelta = _DEFAULT_TIMEOUT) -> Meetings:
    address = _Address(url)
    port = address.parts.port
    if port is None:
        address.refuse("port number missing")
    host = address.parts.hostname or address.refuse("host missing")
    rank, world_size = address.place()
    yield _tcp_store(host, port, rank, world_size, timeout), rank, world_size
    raise RuntimeError("Unable to perform re-rendezvous using tcp:// method")


def _by_environment(url: str, timeout: timedelta = _DEFAULT_TIMEOUT) -> Meetings:
    address = _Address(url)
    rank, world_size = address.place()
    host = address.variable("MASTER_ADDR")
    port = address.integer("MASTER_PORT", address.variable("MASTER_PORT"))
    yield _tcp_store(host, port, rank, world_size, timeout), rank, world_size
    raise RuntimeError("Unable to perform re-rendezvous using env:// method")


_handlers.update(file=_by_file, tcp=_by_tcp, env=_by_environment)
