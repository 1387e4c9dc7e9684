"""Functions and modules whose forward and backward passes are replayed as graphs."""

from collections.abc import Callable, Iterator
from typing import Any

import mytorch
from mytorch import Tensor
from mytorch.autograd.function import Function, once_differentiable

from .graphs import CUDAGraph, Pool, graph, graph_pool_handle
from .streams import Stream, current_stream


def _leaves(tree: Any) -> Iterator[Any]:
    if isinstance(tree, (tuple, list, dict)):
        for branch in tree.values() if isinstance(tree, dict) else tree:
            yield from _leaves(branch)
    else:
        yield tree


def _refilled(tree: Any, tensors: Iterator[Tensor]) -> Any:
    """The same containers, with each tensor replaced by the next of `tensors`."""
    if isinstance(tree, dict):
        return type(tree)(**{key: _refilled(value, tensors) for key, value in tree.items()})
    if isinstance(tree, (tuple, list)):
        return getattr(tree, "_make", type(tree))([_refilled(item, tensors) for item in tree])
    return next(tensors) if isinstance(tree, Tensor) else tree


class _Recording:
    """One callable's two graphs, and the tensors at whose addresses they read and write."""

    def __init__(self, function: Any, sample: tuple[Any, ...], allow_unused: bool) -> None:
        self.function, self.sample, self.allow_unused = function, sample, allow_unused
        self.arguments = list(_leaves(sample))
        if not all(isinstance(argument, Tensor) for argument in self.arguments):
            raise TypeError("make_graphed_callables: sample_args must contain only Tensors")
        self.parameters: list[Tensor] = []
        if isinstance(function, mytorch.nn.Module):
            if function._forward_hooks or function._forward_pre_hooks or function._backward_hooks:
                raise RuntimeError(
                    "make_graphed_callables: a module must not have hooks yet; register them after"
                )
            self.parameters = list(function.parameters())
        self.forward_graph, self.backward_graph = CUDAGraph(), CUDAGraph()

    def forward(self) -> None:
        self.result = self.function(*self.sample)
        self.outputs = [leaf for leaf in _leaves(self.result) if isinstance(leaf, Tensor)]
        self.differentiable = [output.requires_grad for output in self.outputs]

    def make_room_for_grads(self) -> None:
        self.incoming = [mytorch.zeros_like(out) for out in self.outputs if out.requires_grad]

    def backward(self) -> None:
        inputs = self.arguments + self.parameters
        found: Any = ()
        if self.incoming:
            found = mytorch.autograd.grad(
                [output for output in self.outputs if output.requires_grad],
                [tensor for tensor in inputs if tensor.requires_grad],
                self.incoming,
                allow_unused=self.allow_unused,
            )
        grads = iter(found)
        self.outgoing = [next(grads, None) if tensor.requires_grad else None for tensor in inputs]
        self.outputs = [output.detach() for output in self.outputs]
        self.result = _refilled(self.result, iter(self.outputs))

    def __call__(self, *args: Any) -> Any:
        given = list(_leaves(args))
        shapes = [[getattr(x, "shape", None) for x in group] for group in (self.arguments, given)]
        if shapes[0] != shapes[1]:
            raise RuntimeError(
                f"a callable graphed for arguments of shapes {shapes[0]} was given {shapes[1]}"
            )
        return _refilled(self.result, iter(_Replay.apply(self, *given, *self.parameters)))


def _load(places: list[Tensor], values: Any) -> None:
    for place, value in zip(places, values):
        if place.data_ptr() != value.data_ptr():
            place.copy_(value)


class _Replay(Function):
    @staticmethod
    def forward(ctx: Any, recording: _Recording, *tensors: Tensor) -> Any:
        ctx.recording = recording
        _load(recording.arguments, tensors)
        recording.forward_graph.replay()
        outputs = tuple(output.detach() for output in recording.outputs)
        constant = [out for out, varies in zip(outputs, recording.differentiable) if not varies]
        ctx.mark_non_differentiable(*constant)
        return outputs

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, *grads: Tensor) -> Any:
        recording = ctx.recording
        _load(recording.incoming, [g for g, ok in zip(grads, recording.differentiable) if ok])
        recording.backward_graph.replay()
        return None, *(None if grad is None else grad.detach() for grad in recording.outgoing)


def _installed(recording: _Recording) -> Callable[..., Any]:
    module = recording.function
    if not isinstance(module, mytorch.nn.Module):
        return recording
    eager, training = module.forward, module.training

    def forward(*args: Any) -> Any:
        return (recording if module.training == training else eager)(*args)

    vars(module)["forward"] = forward
    return module


def make_graphed_callables(
    callables: Any,
    sample_args: Any,
    num_warmup_iters: int = 3,
    allow_unused_input: bool = False,
    pool: Pool | None = None,
) -> Any:
    """Graphs a function or module, or a tuple of them that always run in that order.

    The results take tensors like those of `sample_args`, and work with autograd. Each call
    overwrites the outputs of the one before.
    """
    if mytorch.is_autocast_enabled("cuda") and mytorch.is_autocast_cache_enabled():
        raise RuntimeError(
            "make_graphed_callables does not support the autocast caching. Please set "
            "`cache_enabled=False`."
        )
    several = isinstance(callables, tuple)
    pairs = zip(callables, sample_args, strict=True) if several else [(callables, sample_args)]
    recordings = [_Recording(function, sample, allow_unused_input) for function, sample in pairs]

    warming = Stream()
    warming.wait_stream(current_stream())
    with warming:
        for recording in recordings * num_warmup_iters:
            recording.forward()
            recording.make_room_for_grads()
            recording.backward()

    # They share memory, so they are captured in the order in which they will run.
    pool = graph_pool_handle() if pool is None else pool
    for recording in recordings:
        with graph(recording.forward_graph, pool):
            recording.forward()
    for recording in reversed(recordings):
        recording.make_room_for_grads()
        if recording.incoming:
            with graph(recording.backward_graph, pool):
                recording.backward()
    results = tuple(map(_installed, recordings))
    return results if several else results[0]
