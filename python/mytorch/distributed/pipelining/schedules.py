"""The orders in which a stage takes its microbatches forward and backward."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import mytorch
from mytorch import Tensor
from mytorch.nn.parallel import DistributedDataParallel

from ._link import Link
from .microbatch import _split, merge_chunks, split_args_kwargs_into_chunks
from .stage import PipelineStage

__all__ = ["PipelineScheduleSingle", "Schedule1F1B", "ScheduleGPipe", "get_schedule_class"]


class _Flow:
    """One stage's traffic in one step. What it has to send waits to see what it receives next."""

    def __init__(self, stage: PipelineStage, plan: str) -> None:
        self.stage, self.plan = stage, plan
        self.before = Link(stage.group, stage.stage_index - 1, stage.device)
        self.after = Link(stage.group, stage.stage_index + 1, stage.device)
        self._outbox: tuple[Link, Sequence[Tensor]] = self.after, ()

    def _take_outbox(self, link: Link | None) -> Sequence[Tensor]:
        """What is waiting to go on this link. Anything for another goes now."""
        (way, tensors), self._outbox = self._outbox, (self.after, ())
        if way is link:
            return tensors
        way.exchange(tensors)
        return ()

    def send_waiting(self) -> None:
        self._take_outbox(None)

    def send_outputs(self, outputs: Sequence[Tensor]) -> None:
        self.after.announce(self.plan, outputs)
        self._outbox = self.after, outputs

    def send_grads(self, grads: Sequence[Tensor]) -> None:
        self._outbox = self.before, grads

    def receive_inputs(self) -> list[Tensor]:
        outgoing, expected = self._take_outbox(self.before), self.before.expect(self.plan)
        self.before.exchange(outgoing, [tensor for tensor, _ in expected])
        return [tensor.requires_grad_(wants_grad) for tensor, wants_grad in expected]

    def receive_grads(self, outputs: Sequence[Tensor]) -> list[Any]:
        grads = [x.new_empty(x.shape) if x.requires_grad else None for x in outputs]
        self.after.exchange(self._take_outbox(self.after), [g for g in grads if g is not None])
        return grads

    def finish(self) -> None:
        self.send_waiting()
        self.before.flush()
        self.after.flush()


class PipelineScheduleSingle:
    """Runs the one stage that this rank holds. With no `loss_fn`, it only runs forward.

    With `scale_grads`, the gradient is that of the mean of the microbatches' losses, and otherwise
    that of their sum.
    """

    def __init__(
        self,
        stage: PipelineStage,
        n_microbatches: int,
        loss_fn: Callable[..., Tensor] | None = None,
        args_chunk_spec: Any = None,
        kwargs_chunk_spec: Any = None,
        output_merge_spec: Any = None,
        scale_grads: bool = True,
    ) -> None:
        if n_microbatches < 1:
            raise ValueError(f"Number of microbatches ({n_microbatches}) must be at least 1")
        if (stage.stage_index, stage.num_stages) != (stage.group_rank, stage.group_size):
            raise ValueError(
                f"{type(self).__name__} runs stage i on rank i of the group, but got stage "
                f"{stage.stage_index} of {stage.num_stages} on rank {stage.group_rank} of "
                f"{stage.group_size}"
            )
        self._stage, self._n_microbatches, self._loss_fn = stage, n_microbatches, loss_fn
        self._chunk_specs = args_chunk_spec, kwargs_chunk_spec
        self._output_merge_spec, self.scale_grads = output_merge_spec, scale_grads
        self._evaluating = False

    def _head_start(self) -> int:
        """How many microbatches go forward before the first goes back."""
        raise NotImplementedError(f"{type(self).__name__} must define the order of its steps")

    def _order(self, trains: bool) -> Iterator[tuple[bool, int]]:
        """Each turn: whether it goes forward, and its microbatch."""
        count = self._n_microbatches
        ahead = min(self._head_start(), count) if trains else count
        yield from ((True, number) for number in range(ahead))
        for number in range(count if trains else 0):
            yield False, number
            if number + ahead < count:
                yield True, number + ahead

    def step(
        self,
        *args: Any,
        target: Any = None,
        losses: list[Tensor] | None = None,
        return_outputs: bool = True,
        loss_kwargs: dict[str, Any] | None = None,
        **kwargs: Any,
    ) -> Any:
        """Runs a batch, and adds to the gradients. Every rank calls it.

        The first stage takes `args`, and each its own `kwargs`. The last takes `target`, fills
        `losses` and returns the batch's output.
        """
        stage, count, loss_fn = self._stage, self._n_microbatches, self._loss_fn
        trains = loss_fn is not None and not self._evaluating
        if trains and not mytorch.is_grad_enabled():
            raise RuntimeError("step() requires gradients to be enabled; use eval() without them")
        if trains and stage.is_last and target is None:
            raise RuntimeError(f"Stage {stage.stage_index}: target required for last stage")
        if losses is not None and not isinstance(losses, list):
            raise RuntimeError(f"losses must be a list, but got {type(losses).__name__}")
        chunks: list[Any]
        chunks, keywords = split_args_kwargs_into_chunks(
            args if stage.is_first else (), kwargs, count, *self._chunk_specs
        )
        targets = _split(target, None, count) if stage.is_last and target is not None else None
        kind = f"{type(self).__name__} training" if trains else "forward only"
        flow = _Flow(stage, f"{kind} on {count} microbatches")
        results, found = [], []
        open_graphs: dict[int, tuple[Any, Any]] = {}  # each microbatch's inputs, and its ends
        replicated = trains and isinstance(stage.submod, DistributedDataParallel)
        for forward, number in self._order(trains):
            if not forward:
                self._backward(flow, *open_graphs.pop(number), replicated and number == count - 1)
                continue
            inputs = chunks[number] if stage.is_first else flow.receive_inputs()
            flow.send_waiting()
            with stage.submod.no_sync() if replicated else contextlib.nullcontext():
                ends = stage._forward(inputs, keywords[number])
            if not stage.is_last:
                flow.send_outputs(ends)
            elif return_outputs:
                results.append(ends)
            if loss_fn is not None and targets is not None:
                ends = loss_fn(ends, targets[number], **(loss_kwargs or {}))
                found.append(ends)
            if trains:
                open_graphs[number] = inputs, ends
        flow.finish()
        if losses is not None and stage.is_last:
            losses[:] = found
        return merge_chunks(results, self._output_merge_spec) if results else None

    def _backward(self, flow: _Flow, inputs: Sequence[Any], ends: Any, reduces: bool) -> None:
        stage = self._stage
        if stage.is_last:
            flow.send_waiting()
            pairs = [(ends / self._n_microbatches if self.scale_grads else ends, None)]
        else:
            grads = flow.receive_grads(ends)
            stage._check("output gradients", grads)
            pairs = [(end, grad) for end, grad in zip(ends, grads) if grad is not None]
        if reduces and stage.submod.require_backward_grad_sync:
            stage.submod.require_forward_param_sync = True
            stage.submod.reducer.prepare_for_backward(())
        if pairs:
            # The batch may come from a graph of the caller's, which all microbatches share.
            shared = stage.is_first and any(getattr(x, "grad_fn", None) for x in inputs)
            roots, seeds = zip(*pairs)
            mytorch.autograd.backward(roots, seeds, retain_graph=shared)
        if not stage.is_first:
            stage._check("input gradients", [x.grad for x in inputs])
            wanted = [x for x in inputs if x.requires_grad]
            flow.send_grads([mytorch.zeros_like(x) if x.grad is None else x.grad for x in wanted])

    def eval(
        self, *args: Any, target: Any = None, losses: list[Tensor] | None = None, **kwargs: Any
    ) -> Any:
        """Like `step`, with no backward pass."""
        self._evaluating = True
        try:
            return self.step(*args, target=target, losses=losses, **kwargs)
        finally:
            self._evaluating = False


class ScheduleGPipe(PipelineScheduleSingle):
    """All microbatches go forward, then all go back."""

    def _head_start(self) -> int:
        return self._n_microbatches


class Schedule1F1B(PipelineScheduleSingle):
    """Once the pipeline is full, one goes back for each that goes forward.

    A stage so keeps the activations of at most as many microbatches as there are stages.
    """

    def _head_start(self) -> int:
        return self._stage.num_stages - self._stage.stage_index


def get_schedule_class(schedule_name: str) -> type[PipelineScheduleSingle]:
    """The schedule of this name, in any case."""
    known = {"gpipe": ScheduleGPipe, "1f1b": Schedule1F1B}
    if schedule_name.lower() not in known:
        raise ValueError(f"Unknown schedule name {schedule_name!r}: mytorch has GPipe and 1F1B")
    return known[schedule_name.lower()]
