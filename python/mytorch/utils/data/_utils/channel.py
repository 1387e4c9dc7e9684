"""Messages between a loader and a worker.

A message is one packet on a socket pair, so it arrives whole or not at all. A large one lies in a
nameless shared-memory file, whose descriptor the packet carries. The receiver copies tensors out
and closes it, so batches hold no descriptor or mapping, and a killed process leaves nothing behind.
"""

from __future__ import annotations

import array
import contextlib
import ctypes
import io
import os
import pickle
import socket
import tempfile
from typing import IO, Any

import mytorch
from mytorch import Tensor

_PACKET_BYTES = 32 * 1024


def socket_pair() -> tuple[socket.socket, socket.socket]:
    return socket.socketpair(socket.AF_UNIX, socket.SOCK_SEQPACKET)


def _shared_file() -> IO[bytes]:
    if hasattr(os, "memfd_create"):
        return open(os.memfd_create("mytorch-batch"), "r+b")
    return tempfile.TemporaryFile(dir="/dev/shm")


def _memory_of(dense: Tensor) -> Any:
    return (ctypes.c_char * (dense.numel() * dense.element_size())).from_address(dense.data_ptr())


def _carried_tensor(position: int) -> Tensor:
    """Stands in a pickle for a tensor that travels beside it."""
    raise pickle.UnpicklingError(f"tensor {position} of this message can only be read by a Channel")


class _Packer(pickle.Pickler):
    """Sets plain tensors aside. A view brings only its own elements."""

    def __init__(self, file: IO[bytes]) -> None:
        super().__init__(file, pickle.HIGHEST_PROTOCOL)
        self.tensors: list[Tensor] = []

    def reducer_override(self, value: Any) -> Any:
        if type(value) is not Tensor or not value.is_cpu or value.requires_grad or vars(value):
            return NotImplemented
        ready = value.is_contiguous() and not (value.is_conj() or value.is_neg())
        self.tensors.append(value if ready else value.clone())
        return _carried_tensor, (len(self.tensors) - 1,)


class _Unpacker(pickle.Unpickler):
    tensors: list[Tensor]

    def find_class(self, module: str, name: str) -> Any:
        if (module, name) == (__name__, _carried_tensor.__name__):
            return self.tensors.__getitem__
        return super().find_class(module, name)


class Channel:
    """One end of a socket pair.

    With `files`, large messages take turns in that many files, whose pages stay allocated. The
    sender must then never be more than that many messages ahead of the reader.
    """

    def __init__(self, end: socket.socket, files: int = 0) -> None:
        end.setblocking(True)
        self._socket, self._files, self._sent = end, files, 0
        self._kept: dict[int, IO[bytes]] = {}

    def fileno(self) -> int:
        return self._socket.fileno()

    def send(self, message: Any) -> None:
        """Raises ConnectionError if the other end has gone. After any error nothing was sent."""
        packer = _Packer(body := io.BytesIO())
        packer.dump(message)
        layouts = [(tuple(t.shape), t.stride(), t.dtype) for t in packer.tensors]
        parts = [pickle.dumps(layouts), *map(_memory_of, packer.tensors), body.getbuffer()]
        if sum(map(len, parts)) <= _PACKET_BYTES:
            self._socket.send(b"".join(parts), socket.MSG_NOSIGNAL)
        elif self._files:
            turn = self._sent % self._files
            if turn not in self._kept:
                self._kept[turn] = _shared_file()
            self._send_through(self._kept[turn], parts)
        else:
            with _shared_file() as file:
                self._send_through(file, parts)
        self._sent += 1

    def _send_through(self, file: IO[bytes], parts: list[Any]) -> None:
        # The reader moves the shared position, so the buffered object's idea of it is stale.
        with open(file.fileno(), "wb", closefd=False) as writer:
            writer.seek(0)
            writer.writelines(parts)
        rights = (socket.SOL_SOCKET, socket.SCM_RIGHTS, array.array("i", [file.fileno()]))
        self._socket.sendmsg([b"\0"], [rights], socket.MSG_NOSIGNAL)

    def receive(self) -> IO[bytes]:
        """The next message, to `unpack` or close. Raises EOFError if the other end has gone."""
        try:
            packet, descriptors, flags, _ = socket.recv_fds(self._socket, _PACKET_BYTES, 1)
        except ConnectionError as error:
            raise EOFError from error
        if not packet:
            raise EOFError
        if flags & socket.MSG_CTRUNC:
            raise OSError("Too many open files to receive a batch; raise the limit with ulimit -n")
        return open(descriptors[0], "rb") if descriptors else io.BytesIO(packet)

    def close(self) -> None:
        """Ends the conversation, even where forked processes hold copies of the socket."""
        with contextlib.suppress(OSError):
            self._socket.shutdown(socket.SHUT_RDWR)
        self._socket.close()


def unpack(source: Any, pinned: bool = False) -> Any:
    """Reads and closes what `Channel.receive` returned."""
    with source:
        source.seek(0)
        tensors = [
            mytorch.empty_strided(shape, strides, dtype=dtype, device="cpu", pin_memory=pinned)
            for shape, strides, dtype in pickle.load(source)
        ]
        for tensor in tensors:
            source.readinto(_memory_of(tensor))
        unpacker = _Unpacker(source)
        unpacker.tensors = tensors
        return unpacker.load()
