"""What a distributed autograd context knows on one worker: the tensors that left and arrived."""

import contextlib
import threading
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from mytorch import Tensor

from ._owned import Key


class Origin(NamedTuple):
    """A leaf here stands for the tensor at `position` in a message of another worker."""

    leaf: Tensor
    message: Key
    position: int


@dataclass
class Context:
    id: int
    peers: set[int] = field(default_factory=set)  # the ranks that it has gone to
    sent: dict[Key, list[Tensor]] = field(default_factory=dict)
    received: dict[int, Origin] = field(default_factory=dict)  # by the leaf's id
    gradients: dict[Tensor, Tensor] = field(default_factory=dict)
    passed: dict[Key, list[Tensor]] = field(default_factory=dict)  # each running backward's roots
    reducers: dict[Any, None] = field(default_factory=dict)  # of DistributedDataParallel, in order
    lock: threading.Lock = field(default_factory=threading.Lock)

    def receive(self, message: Key, tensors: list[Tensor]) -> None:
        for position, tensor in enumerate(tensors):
            (leaf,) = leaves([tensor])
            self.received[id(leaf)] = Origin(leaf, message, position)


def nodes_behind(roots: list[Tensor]) -> list[Any]:
    nodes: list[Any] = list(dict.fromkeys(root.grad_fn for root in roots if not root.is_leaf))
    seen = {None, *nodes}
    for node in nodes:
        for each, _ in node.next_functions:
            if each not in seen:
                seen.add(each)
                nodes.append(each)
    return nodes


def leaves(roots: list[Tensor]) -> list[Tensor]:
    found = {id(root): root for root in roots if root.grad_fn is None}
    for node in nodes_behind(roots):
        if (leaf := getattr(node, "variable", None)) is not None and not node.next_functions:
            found[id(leaf)] = leaf
    return list(found.values())


class _Thread(threading.local):
    context: Context | None = None


thread = _Thread()


@contextlib.contextmanager
def entered(context: Context | None) -> Iterator[None]:
    outer, thread.context = thread.context, context
    try:
        yield
    finally:
        thread.context = outer
