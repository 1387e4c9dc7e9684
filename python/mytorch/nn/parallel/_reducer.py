"""Averages gradients over ranks while the backward pass is still making the next ones.

A step is armed by `prepare_for_backward`. Each parameter then reports its gradient, and a bucket
starts its collective when it is full and all before it have started, so every rank starts the
same ones in the same order. The end of the pass waits for them and writes the results back.
"""

import functools
import weakref
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import mytorch
from mytorch import _C, Tensor
from mytorch import distributed as dist
from mytorch.distributed._grad_bucket import GradBucket

from ._buckets import Bucket, assign


def _report(reference: "weakref.ref[Reducer]", number: int, parameter: Tensor) -> None:
    if (reducer := reference()) is not None:
        reducer._arrive(number)


def _remove(handles: list[Any]) -> None:
    for handle in handles:
        handle.remove()


def _is_reached(parameter: Tensor) -> bool:
    """Whether the running backward pass leads to the parameter."""
    return parameter.requires_grad and _C._will_engine_execute_node(_C._gradient_edge(parameter)[0])


class Reducer:
    """The part of DistributedDataParallel that runs in the backward pass."""

    def __init__(
        self,
        named: dict[str, Any],
        group: Any,
        caps: Sequence[int],
        *,
        holds_grads: bool,
        find_unused: bool,
        static_graph: bool,
        skip_unused: bool,
    ) -> None:
        self.names, self.parameters = list(named), list(named.values())
        self.group, self.caps, self.holds_grads = group, caps, holds_grads
        self.find_unused, self.static_graph = find_unused, static_graph
        self.skip_unused = skip_unused
        self.divisor = dist.get_world_size(group)
        self.comm_hook: Callable[[GradBucket], Any] | None = None
        self.steps = 0
        count = len(self.parameters)
        self._device = self.parameters[0].device
        self._on_gpu = self._device.type == "cuda"
        self._used = [0] * count  # since the last reduction, so also under no_sync
        self._static_arrivals: list[int] | None = None
        self._static_used: list[int] | None = None
        self._agreed_order: list[int] | None = None
        self._armed = self._in_pass = False
        self._arrived: list[int] = []
        self._awaited: list[int] = []  # for each parameter, how many more gradients
        self._started = 0
        # Until a pass has shown the order, the last layers are taken to be done first.
        self._lay_out(map(sorted, assign(self.parameters, range(count)[::-1], caps)))
        self._handles = [
            parameter.register_post_accumulate_grad_hook(
                functools.partial(_report, weakref.ref(self), number)
            )
            for number, parameter in enumerate(self.parameters)
        ]
        self._hook_tables = [p._post_accumulate_grad_hooks for p in self.parameters]
        self._remove_autograd_hooks = weakref.finalize(self, _remove, self._handles)

    def _lay_out(self, groups: Iterable[list[int]]) -> None:
        self.buckets = [Bucket(numbers, self.parameters, self.holds_grads) for numbers in groups]
        self._bucket_of = {number: bucket for bucket in self.buckets for number in bucket.numbers}

    def _rebuild_buckets(self) -> bool:
        """Takes up the order in which rank 0 got its first gradients, once that is known."""
        order, self._agreed_order = self._agreed_order, None
        if order is not None:
            self._lay_out(assign(self.parameters, order, self.caps))
        return order is not None

    # Before the backward pass

    def prepare_for_forward(self) -> None:
        """Settles a step that an exception cut short, or raises if one is waiting for gradients."""
        if not self._arrived:
            return
        if self._in_pass and _C._current_graph_task_id() >= 0:
            self._end_pass()  # the module itself is being recomputed by a checkpoint
        elif self._in_pass:
            self._abandon()
        if self._arrived:
            missing = [name for name, count in zip(self.names, self._awaited) if count]
            self._abandon()
            advice = (
                "Your training graph has changed, which static_graph=True forbids."
                if self.static_graph
                else "If that is intended, pass find_unused_parameters=True to "
                "DistributedDataParallel."
            )
            raise RuntimeError(
                "Expected to have finished reduction in the prior iteration before starting a new "
                f"one. {len(missing)} parameters got no gradient on rank {dist.get_rank()}, so "
                f"the gradients were not averaged: {', '.join(missing[:20])}"
                f"{', ...' * (len(missing) > 20)}. {advice}"
            )

    def prepare_for_backward(self, outputs: Iterable[Tensor]) -> None:
        """Has the next backward pass reduce. Passing one of `outputs` does, with no parameter."""
        self.prepare_for_forward()
        self._rebuild_buckets()
        if sum(map(len, self._hook_tables)) > len(self._hook_tables):
            # The user's hooks may change a gradient, so they come first.
            for table, handle in zip(self._hook_tables, self._handles):
                if handle.id in table:
                    table.move_to_end(handle.id)
        self._awaited = list(self._static_arrivals or [1] * len(self.parameters))
        for bucket in self.buckets:
            counts = map(self._awaited.__getitem__, bucket.numbers)
            bucket.missing = sum(counts) if self._static_arrivals else len(bucket.numbers)
        self._armed = True
        for output in outputs:
            if output.grad_fn is not None:
                output.register_hook(self._pass_output)

    # During it

    def _pass_output(self, grad: Tensor) -> None:
        # `autograd.grad`, as for a gradient penalty, passes here and fills no `.grad`.
        if self._armed and not self._in_pass and _C._is_checkpoint_valid():
            self._begin_pass()

    def _begin_pass(self) -> None:
        self._in_pass = True
        _C._queue_callback(self._end_pass, True)
        if self.find_unused and not self.static_graph and not _C._is_backward_nested():
            for number, parameter in enumerate(self.parameters):
                if self._awaited[number] and not _is_reached(parameter):
                    self._give_up_on(number)

    def _give_up_on(self, number: int) -> None:
        self._bucket_of[number].missing -= self._awaited[number]
        self._awaited[number] = 0

    def _arrive(self, number: int) -> None:
        self._used[number] = 1
        if not self._armed:
            return
        if not self._in_pass:
            self._begin_pass()
        self._arrived.append(number)
        bucket = self._bucket_of[number]
        if self._on_gpu:
            bucket.streams.add(mytorch.cuda.current_stream(bucket.buffer.device))
        if self.static_graph and self._static_arrivals is None:
            return  # this pass only counts
        if not self._awaited[number]:
            raise RuntimeError(self._surplus_message(number))
        self._awaited[number] -= 1
        bucket.missing -= 1
        if not self.buckets[self._started].missing:
            self._start_full_buckets()

    def _surplus_message(self, number: int) -> str:
        name = self.names[number]
        if self.static_graph:
            return (
                f"Your training graph has changed, which static_graph=True forbids: {name} got "
                "more gradients than in the first step"
            )
        return (
            f"Expected to mark a variable ready only once, but {name} got a gradient after it had "
            "been counted as done. Reentrant checkpoints cause this, when they share a parameter "
            "or hide it from find_unused_parameters: pass use_reentrant=False to checkpoint, or "
            "static_graph=True to DistributedDataParallel."
        )

    def _start_full_buckets(self) -> None:
        with mytorch.no_grad():
            for bucket in self.buckets[self._started :]:
                if bucket.missing:
                    break
                if not self.skip_unused or any(self._used[number] for number in bucket.numbers):
                    bucket.reduction = self._start(bucket)
                self._started += 1

    def _start(self, bucket: Bucket) -> Any:
        if self.comm_hook is None:
            bucket.gather(1 / self.divisor)  # before the sum, which 16 bits might not hold
            return dist.all_reduce(bucket.buffer, group=self.group, async_op=True)
        bucket.gather(1)
        future = self.comm_hook(
            GradBucket(
                self._started, len(self.buckets), bucket.buffer, bucket.slots, bucket.parameters
            )
        )
        if not isinstance(future, mytorch.futures.Future):
            raise RuntimeError(
                "DDP communication hook's callback must return a torch.futures.Future object, but "
                f"got {type(future).__name__}"
            )
        return future

    # At its end

    def _end_pass(self) -> None:
        if not self._in_pass:
            return
        if self.static_graph and self._static_arrivals is None:
            self._delay_all_reduce()
        elif self._started == len(self.buckets):
            self._finish()
        else:
            # A node may have answered None for a parameter that the pass did reach.
            for number, parameter in enumerate(self.parameters):
                if self._awaited[number] and (self.find_unused or _is_reached(parameter)):
                    self._give_up_on(number)
            self._start_full_buckets()
            if self._started == len(self.buckets):
                self._finish()
        self._in_pass = False  # another pass may bring the rest

    def _delay_all_reduce(self) -> None:
        """Ends the first step of a static graph, which shows what the later ones must await."""
        if self._arrived and self._static_arrivals is None:
            self._static_arrivals = [0] * len(self.parameters)
            for number in self._arrived:
                self._static_arrivals[number] += 1
        if self._in_pass:
            self._reduce_the_rest()

    def _reduce_the_rest(self) -> None:
        for bucket in self.buckets:
            bucket.missing = 0
        self._start_full_buckets()
        self._finish()

    def shadow_step(self) -> None:
        """Takes part in the others' step with zeros, and is left with their gradients."""
        self.prepare_for_backward(())
        for parameter in self.parameters:
            parameter.grad = None
        self._reduce_the_rest()

    def average(self, gradients: dict[Tensor, Tensor]) -> None:
        """Ends an armed step whose gradients went to this table, and not to `.grad`."""
        if not self._armed or not any(parameter in gradients for parameter in self.parameters):
            return
        own = [parameter.grad for parameter in self.parameters]
        try:
            for number, parameter in enumerate(self.parameters):
                parameter.grad = gradients.get(parameter)
                self._used[number] = int(parameter in gradients)
            self._reduce_the_rest()
            for parameter in self.parameters:
                if (grad := parameter.grad) is not None:
                    gradients[parameter] = grad.clone() if self.holds_grads else grad
        finally:
            for parameter, grad in zip(self.parameters, own):
                parameter.grad = grad

    def _finish(self) -> None:
        used = self._used_anywhere()
        with mytorch.no_grad():
            for bucket in self.buckets:
                reduction, bucket.reduction = bucket.reduction, None
                if reduction is not None:
                    result = reduction.wait()
                    if self.comm_hook is not None:
                        bucket.take_result(result)
                    bucket.scatter(used)
        if not self.steps and (self.static_graph or not self.find_unused):
            self._agree_on_order()
        self.steps += 1
        self._reset()

    def _used_anywhere(self) -> list[int] | None:
        """Which parameters have a gradient on some rank, or None for all."""
        if self._static_used is not None or not (self.find_unused or self.static_graph):
            return self._static_used
        # A hook may start collectives from callbacks, and this one must follow them on all ranks.
        for bucket in self.buckets if self.comm_hook else ():
            if bucket.reduction is not None:
                bucket.reduction.wait()
        users = mytorch.tensor(self._used, dtype=mytorch.int32, device="cpu")
        users = users.to(self._device, non_blocking=True)
        dist.all_reduce(users, group=self.group)
        if self.static_graph:
            self._static_used = users.tolist()
        return None if all(self._used) else users.tolist()

    def _agree_on_order(self) -> None:
        last_arrivals = list(dict.fromkeys(reversed(self._arrived)))[::-1]
        numbers = list(dict.fromkeys([*last_arrivals, *range(len(self.parameters))[::-1]]))
        order = mytorch.tensor(numbers, device=self._device)
        dist.broadcast(order, group=self.group, group_src=0)
        self._agreed_order = order.tolist()

    def _abandon(self) -> None:
        self._reset()
        for bucket in self.buckets:
            reduction, bucket.reduction = bucket.reduction, None
            if reduction is not None:
                reduction.wait()  # it still writes to the bucket

    def _reset(self) -> None:
        self._armed = self._in_pass = False
        self._arrived, self._started = [], 0
        self._used = [0] * len(self.parameters)
