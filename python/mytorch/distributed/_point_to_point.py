"""Messages from one rank to another. Those with the same ends and tag arrive in order."""

import operator
from collections.abc import Callable
from typing import Any

from mytorch import Tensor

from ._checks import one
from ._exchange import Exchange
from ._process_group import ProcessGroup
from ._registry import get_global_rank, membership, peer_in, resolve
from ._signatures import Signature, sign
from ._work import Work


def _add_message(
    exchange: Exchange, name: str, group: ProcessGroup, tensor: Tensor, peer: int | None, tag: int
) -> Signature:
    tag, whom = operator.index(tag), "any" if peer is None else get_global_rank(group, peer)
    if name == "send" and peer is not None:
        exchange.send(exchange.source(tensor), peer, tag)
    else:
        exchange.receive(exchange.target(tensor), peer, tag)
    detail = f"{'dst' if name == 'send' else 'src'}={whom}, tag={tag}"
    return sign(name, [tensor], detail, role="message")


def start_message(name: str, group: ProcessGroup, tensor: Any, peer: int | None, tag: int) -> Work:
    exchange = group._exchange(one(name, "tensor", tensor).device, peer)
    return exchange.start(_add_message(exchange, name, group, tensor, peer, tag), [tensor])


def isend(
    tensor: Tensor,
    dst: int | None = None,
    group: Any = None,
    tag: int = 0,
    group_dst: int | None = None,
) -> Any:
    """Starts a `send`, and returns its `Work`."""
    group = membership("isend", group)
    return group and start_message(
        "send", group, tensor, peer_in(group, "dst", dst, group_dst), tag
    )


def irecv(
    tensor: Tensor,
    src: int | None = None,
    group: Any = None,
    tag: int = 0,
    group_src: int | None = None,
) -> Any:
    """Without a source it takes a message from any rank."""
    if not (group := membership("irecv", group)):
        return None
    peer = None if src is None and group_src is None else peer_in(group, "src", src, group_src)
    return start_message("recv", group, tensor, peer, tag)


def send(
    tensor: Tensor,
    dst: int | None = None,
    group: Any = None,
    tag: int = 0,
    group_dst: int | None = None,
) -> None:
    """Returns when the tensor may be changed, which can be before it has been received."""
    if not (group := membership("send", group)):
        return
    peer = peer_in(group, "dst", dst, group_dst)
    if peer == group.rank():
        raise ValueError(
            "Invalid destination rank: destination rank should not be the same as the rank of the "
            f"current process ({group._ranks[peer]})."
        )
    start_message("send", group, tensor, peer, tag).wait()


def recv(
    tensor: Tensor,
    src: int | None = None,
    group: Any = None,
    tag: int = 0,
    group_src: int | None = None,
) -> int:
    """Returns the sender's global rank, or -1 outside the group."""
    work = irecv(tensor, src, group, tag, group_src)
    return -1 if work is None else get_global_rank(group, work.source_rank())


class P2POp:
    """An `isend` or `irecv` for `batch_isend_irecv`."""

    def __init__(
        self,
        op: Callable[..., Any],
        tensor: Tensor,
        peer: int | None = None,
        group: Any = None,
        tag: int = 0,
        group_peer: int | None = None,
    ) -> None:
        if op not in (isend, irecv):
            raise ValueError(f"Invalid ``op``. Expected isend or irecv, not {op!r}")
        self.op, self.tensor, self.tag = op, one("P2POp", "tensor", tensor), tag
        self.group = resolve(group)
        self.group_peer = peer_in(self.group, "peer", peer, group_peer)
        self.peer = get_global_rank(self.group, self.group_peer)

    def __repr__(self) -> str:
        shape, dtype = list(self.tensor.shape), self.tensor.dtype
        return f"P2POp({self.op.__name__}, {dtype} {shape}, peer={self.peer}, tag={self.tag})"


def batch_isend_irecv(p2p_op_list: list[P2POp]) -> list[Work]:
    """Starts all the messages together, so that their order cannot deadlock.

    There is a work for each, or with NCCL one for all.
    """
    ops = p2p_op_list
    if not isinstance(ops, list) or not ops or not all(isinstance(op, P2POp) for op in ops):
        raise ValueError("Invalid ``p2p_op_list``. It must be a list of one or more P2POp")
    group = ops[0].group
    if any(op.group is not group for op in ops):
        raise ValueError("All ops need to use the same group.")
    named = [("send" if op.op is isend else "recv", op) for op in ops]
    exchange = group._exchange(ops[0].tensor.device)
    if not exchange.batches_messages:
        return [start_message(name, group, op.tensor, op.group_peer, op.tag) for name, op in named]
    for name, op in named:
        _add_message(exchange, name, group, op.tensor, op.group_peer, op.tag)
    tensors = [op.tensor for op in ops]
    return [exchange.start(sign("batch_isend_irecv", tensors), tensors)]
