"""The messages between two neighbouring stages.

A header goes ahead of each microbatch's activations, so their shapes are never guessed by a trial
run and may change at any time. Gradients need none, since they have the activations' shapes.
"""

from __future__ import annotations

import json
from collections.abc import Sequence
from typing import Any

import mytorch
from mytorch import Tensor
from mytorch import distributed as dist

_HEADER_BYTES = 2048


class Link:
    """Sends return at once. Those of a call that also receives go in one batch with it, as NCCL
    needs when both ends send first."""

    def __init__(self, group: Any, peer: int, device: mytorch.device) -> None:
        self.group, self.peer, self.device = group, peer, device
        self._sending: list[tuple[Any, Any]] = []  # each Work, with what it reads

    def exchange(self, outgoing: Sequence[Tensor], incoming: Sequence[Tensor] = ()) -> None:
        """Returns when `incoming` is filled."""
        sent = [tensor.detach().contiguous() for tensor in outgoing]
        operations = [
            dist.P2POp(operation, tensor, group=self.group, group_peer=self.peer)
            for operation, tensors in ((dist.isend, sent), (dist.irecv, incoming))
            for tensor in tensors
        ]
        works = dist.batch_isend_irecv(operations) if operations else []
        if incoming:
            for work in works:
                work.wait()
        else:
            self._sending += ((work, sent) for work in works)
        while self._sending and self._sending[0][0].is_completed():
            self._sending.pop(0)[0].wait()

    def flush(self) -> None:
        while self._sending:
            self._sending.pop(0)[0].wait()

    def announce(self, plan: str, tensors: Sequence[Tensor]) -> None:
        """Sends the header. `plan` says what kind of step this is, on which both must agree."""
        entries = [(str(x.dtype).split(".")[1], x.requires_grad, *x.shape) for x in tensors]
        text = json.dumps([plan, entries], separators=(",", ":")).encode()
        if len(text) > _HEADER_BYTES:
            raise ValueError(f"a stage returned {len(tensors)} tensors, too many to send on")
        header = mytorch.frombuffer(bytearray(text.ljust(_HEADER_BYTES)), dtype=mytorch.uint8)
        self.exchange([header.to(self.device)])

    def expect(self, plan: str) -> list[tuple[Tensor, bool]]:
        """Receives a header. Returns room for each tensor, and whether it wants a gradient."""
        header = mytorch.empty(_HEADER_BYTES, dtype=mytorch.uint8, device=self.device)
        self.exchange((), [header])
        theirs, entries = json.loads(bytes(header.tolist()))
        if theirs != plan:
            raise RuntimeError(
                f"stage {self.peer} runs {theirs}, but stage {self.peer + 1} runs {plan}: give "
                "every rank the same schedule, n_microbatches and loss_fn"
            )
        return [
            (mytorch.empty(shape, dtype=getattr(mytorch, dtype), device=self.device), wants_grad)
            for dtype, wants_grad, *shape in entries
        ]
