"""Activation checkpointing: keep a function's inputs, and run it again in the backward pass."""

import contextlib
import functools
import warnings
import weakref
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import mytorch
from mytorch import _C, Tensor
from mytorch.autograd import Function
from mytorch.autograd.graph import saved_tensors_hooks

__all__ = [
    "CheckpointError",
    "CheckpointFunction",
    "checkpoint",
    "checkpoint_sequential",
    "detach_variable",
    "noop_context_fn",
    "set_checkpoint_early_stop",
]

_forced_early_stop: bool | None = None


class CheckpointError(RuntimeError):
    """The second run of a checkpointed function did not repeat the first."""


@contextlib.contextmanager
def set_checkpoint_early_stop(enable: bool) -> Iterator[None]:
    """Overrides the `early_stop` argument of the checkpoints that are made inside it."""
    global _forced_early_stop
    outer, _forced_early_stop = _forced_early_stop, enable
    try:
        yield
    finally:
        _forced_early_stop = outer


def noop_context_fn() -> tuple[Any, Any]:
    """The default `context_fn`: contexts for the two runs that do nothing."""
    return contextlib.nullcontext(), contextlib.nullcontext()


def detach_variable(inputs: Sequence[Any]) -> tuple[Any, ...]:
    """The values, with each tensor replaced by a leaf that requires grad if it did."""
    return tuple(
        x.detach().requires_grad_(x.requires_grad) if isinstance(x, Tensor) else x for x in inputs
    )


def _autocast_state(device_type: str) -> tuple[Any, bool]:
    return mytorch.get_autocast_dtype(device_type), mytorch.is_autocast_enabled(device_type)


class _Conditions:
    """The default device, and the autocast and random state, in which a function first ran."""

    def __init__(self, preserve_rng_state: bool) -> None:
        self.autocast = {kind: _autocast_state(kind) for kind in ("cpu", "cuda")}
        self.cache_enabled = mytorch.is_autocast_cache_enabled()
        self.device = mytorch.get_default_device()
        self.rng_state = mytorch.get_rng_state() if preserve_rng_state else None
        on_gpus = preserve_rng_state and mytorch.cuda.is_initialized()
        self.gpu_rng_states = mytorch.cuda.get_rng_state_all() if on_gpus else None

    @contextlib.contextmanager
    def restored(self) -> Iterator[None]:
        with contextlib.ExitStack() as stack:
            if self.rng_state is not None:
                stack.callback(mytorch.set_rng_state, mytorch.get_rng_state())
                mytorch.set_rng_state(self.rng_state)
            if self.gpu_rng_states is not None:
                stack.callback(mytorch.cuda.set_rng_state_all, mytorch.cuda.get_rng_state_all())
                mytorch.cuda.set_rng_state_all(self.gpu_rng_states)
            for kind, state in self.autocast.items():
                if state != _autocast_state(kind):
                    stack.enter_context(mytorch.amp.autocast(kind, *state, self.cache_enabled))
            with self.device, mytorch.enable_grad():
                yield


def _save_arguments(ctx: Any, args: Sequence[Any]) -> None:
    # Tensors go through the graph, where an enclosing checkpoint or hook can take them over.
    ctx.save_for_backward(*(x if isinstance(x, Tensor) else None for x in args))
    ctx.others = [None if isinstance(x, Tensor) else x for x in args]


def _saved_arguments(ctx: Any) -> list[Any]:
    return [other if x is None else x for x, other in zip(ctx.saved_tensors, ctx.others)]


class CheckpointFunction(Function):
    """The reentrant kind: one node, whose backward records the function and differentiates it."""

    @staticmethod
    def forward(ctx: Any, function: Any, preserve_rng_state: bool, *args: Any) -> Any:
        if not any(ctx.needs_input_grad):
            warnings.warn(
                "None of the inputs have requires_grad=True. Gradients will be None", stacklevel=4
            )
        ctx.function, ctx.conditions = function, _Conditions(preserve_rng_state)
        _save_arguments(ctx, args)
        return function(*args)

    @staticmethod
    def backward(ctx: Any, *grads: Any) -> Any:
        if not _C._is_checkpoint_valid():
            raise RuntimeError(
                "When use_reentrant=True, checkpoint is incompatible with .grad() or passing an "
                "`inputs` parameter to .backward(). Pass use_reentrant=False."
            )
        args = detach_variable(_saved_arguments(ctx))
        with ctx.conditions.restored():
            output = ctx.function(*args)
        outputs = output if isinstance(output, tuple) else (output,)
        live = [(y, g) for y, g in zip(outputs, grads) if isinstance(y, Tensor) and y.requires_grad]
        if not live:
            raise RuntimeError("none of the outputs of this checkpoint() has requires_grad=True")
        mytorch.autograd.backward([y for y, _ in live], [g for _, g in live])
        return None, None, *(x.grad if isinstance(x, Tensor) else None for x in args)


class _Arguments(Function):
    """A node that is never run. It keeps the arguments of a checkpoint."""

    @staticmethod
    def forward(ctx: Any, anchor: Tensor, args: Sequence[Any]) -> Tensor:
        _save_arguments(ctx, args)
        return anchor


class _Complete(Exception):
    """Ends a recomputation that has produced every saved tensor."""


def _describe(tensor: Tensor) -> dict[str, Any]:
    return {"shape": tensor.shape, "dtype": tensor.dtype, "device": tensor.device}


class _Slot:
    """What the graph keeps in place of a saved tensor."""

    def __init__(self) -> None:
        self.recomputed: dict[int, tuple[Tensor, int]] = {}  # with its version, by backward pass


class _Region:
    """The non-reentrant kind: the graph is recorded as usual, without its saved tensors."""

    def __init__(
        self, rerun: Callable[..., Any], args: Sequence[Any], early_stop: bool, checked: bool
    ) -> None:
        self.rerun, self.early_stop, self.checked = rerun, early_stop, checked
        self.arguments = _Arguments.apply(mytorch.empty(0, requires_grad=True), args).grad_fn
        self.slots: list[tuple[weakref.ref[_Slot], dict[str, Any]]] = []
        self.recording = True

    def pack(self, tensor: Tensor) -> _Slot:
        slot = _Slot()
        self.slots.append((weakref.ref(slot), _describe(tensor)))
        return slot

    def unpack(self, slot: _Slot) -> Tensor:
        key = _C._current_graph_task_id()
        if key not in slot.recomputed:
            self.recompute(key)
        tensor, version = slot.recomputed.pop(key)
        if key < 0:
            self.discard(key)
        if tensor._version != version:
            raise RuntimeError(
                "one of the variables needed for gradient computation has been modified by an "
                f"inplace operation inside a checkpoint: {_describe(tensor)}"
            )
        return tensor

    def discard(self, key: int) -> None:
        for reference, _ in self.slots:
            if slot := reference():
                slot.recomputed.pop(key, None)

    def recompute(self, key: int) -> None:
        count = 0

        def refill(tensor: Tensor) -> Tensor:
            nonlocal count
            data = tensor.detach()
            if count < len(self.slots):
                self.fill(count, key, data)
            count += 1
            if self.early_stop and count == len(self.slots):
                raise _Complete
            return data

        if key >= 0:  # the pass may not need them all
            _C._queue_callback(functools.partial(self.discard, key))
        args = _saved_arguments(self.arguments)
        with contextlib.suppress(_Complete), saved_tensors_hooks(refill, lambda data: data):
            self.rerun(*args)
        if count < len(self.slots) or (count > len(self.slots) and not self.recording):
            raise CheckpointError(
                "A different number of tensors was saved during the original forward and "
                f"recomputation: {len(self.slots)}, and then {count}."
            )

    def fill(self, position: int, key: int, data: Tensor) -> None:
        reference, original = self.slots[position]
        if self.checked and _describe(data) != original:
            raise CheckpointError(
                "Recomputed values have different metadata than during the forward pass: the "
                f"tensor at position {position} was {original}, and is now {_describe(data)}."
            )
        if slot := reference():
            slot.recomputed[key] = data, data._version


def _choose_kind(use_reentrant: bool | None) -> bool:
    if use_reentrant is None:
        warnings.warn(
            "checkpoint: the use_reentrant parameter should be passed explicitly. It defaults to "
            "True, but use_reentrant=False is recommended.",
            stacklevel=3,
        )
    return use_reentrant is None or use_reentrant


def checkpoint(
    function: Callable[..., Any],
    *args: Any,
    use_reentrant: bool | None = None,
    preserve_rng_state: bool = True,
    context_fn: Callable[[], tuple[Any, Any]] = noop_context_fn,
    determinism_check: str = "default",
    debug: bool = False,
    early_stop: bool = True,
    **kwargs: Any,
) -> Any:
    """Returns `function(*args, **kwargs)`, trading its saved tensors for a second run.

    That run has the first one's autocast state and, if `preserve_rng_state`, its random numbers.
    `use_reentrant=False` also works with `autograd.grad`, keyword arguments and nested values. It
    stops at the last saved tensor if `early_stop`, and puts the two runs inside the two contexts
    that `context_fn` returns.
    """
    if _choose_kind(use_reentrant):
        if kwargs:
            raise ValueError(f"Unexpected keyword arguments: {','.join(kwargs)}")
        if context_fn is not noop_context_fn or debug:
            raise ValueError(
                "`context_fn` and `debug` are only supported when use_reentrant=False."
            )
        return CheckpointFunction.apply(function, preserve_rng_state, *args)
    if debug:
        raise NotImplementedError("checkpoint: debug=True is not supported")
    if determinism_check not in ("default", "none"):
        raise ValueError(
            f"determinism_check should be one of ['default', 'none'], but got {determinism_check}"
        )
    first_context, second_context = context_fn()
    if not mytorch.is_grad_enabled() or mytorch.is_inference_mode_enabled():
        with first_context:
            return function(*args, **kwargs)
    conditions = _Conditions(preserve_rng_state)

    def rerun(*same_args: Any) -> None:
        with conditions.restored(), second_context:
            function(*same_args, **kwargs)

    stops = early_stop if _forced_early_stop is None else _forced_early_stop
    region = _Region(rerun, args, stops, determinism_check == "default")
    with saved_tensors_hooks(region.pack, region.unpack), first_context:
        result = function(*args, **kwargs)
    region.recording = False
    return result


def _run_in_order(functions: Sequence[Callable[[Any], Any]], value: Any) -> Any:
    for function in functions:
        value = function(value)
    return value


def checkpoint_sequential(
    functions: Any,
    segments: int,
    input: Any,
    use_reentrant: bool | None = None,
    *,
    preserve_rng_state: bool = True,
) -> Any:
    """Runs a `Sequential` or a list in `segments` parts, and checkpoints all but the last."""
    reentrant, steps = _choose_kind(use_reentrant), list(functions)
    if not 1 <= segments <= len(steps):
        raise ValueError(f"segments must be between 1 and {len(steps)}, but got {segments}")
    length = len(steps) // segments
    for part in range(segments - 1):
        run = functools.partial(_run_in_order, steps[part * length : (part + 1) * length])
        input = checkpoint(
            run, input, use_reentrant=reentrant, preserve_rng_state=preserve_rng_state
        )
    return _run_in_order(steps[(segments - 1) * length :], input)
