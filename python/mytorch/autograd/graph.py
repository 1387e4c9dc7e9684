"""Tools for the recorded graph: its edges, its saved tensors, and hooks on several tensors."""

import contextlib
import functools
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from mytorch import _C, Tensor
from mytorch._C import Node
from mytorch.utils.hooks import RemovableHandle

__all__ = [
    "GradientEdge",
    "Node",
    "disable_saved_tensors_hooks",
    "get_gradient_edge",
    "increment_version",
    "register_multi_grad_hook",
    "save_on_cpu",
    "saved_tensors_hooks",
]


class GradientEdge(NamedTuple):
    """One output of a node. `grad` and `backward` take it in place of a tensor."""

    node: Node
    output_nr: int
    ownership_token: Any = None


def get_gradient_edge(tensor: Tensor) -> GradientEdge:
    """Where the gradient of the tensor's present value goes. It does not keep the data alive."""
    return GradientEdge(*_C._gradient_edge(tensor))


def increment_version(tensor: Tensor | Iterable[Tensor]) -> None:
    """Tells autograd of a write that it could not see, such as one through NumPy."""
    for written in [tensor] if isinstance(tensor, Tensor) else tensor:
        _C._increment_version(written)


class _HookStack(threading.local):
    def __init__(self) -> None:
        self.pairs: list[Any] = [None]
        self.refusal: str | None = None


_stack = _HookStack()


class saved_tensors_hooks:
    """Inside it, the graph keeps `pack_hook(tensor)`, and `unpack_hook` restores the tensor."""

    def __init__(
        self, pack_hook: Callable[[Tensor], Any], unpack_hook: Callable[[Any], Tensor]
    ) -> None:
        self.pack_hook = pack_hook
        self.unpack_hook = unpack_hook

    def __enter__(self) -> None:
        if _stack.refusal is not None:
            raise RuntimeError(_stack.refusal)
        _stack.pairs.append((self.pack_hook, self.unpack_hook))
        _C._set_saved_tensors_hooks(_stack.pairs[-1])

    def __exit__(self, *details: object) -> None:
        _stack.pairs.pop()
        _C._set_saved_tensors_hooks(_stack.pairs[-1])


class save_on_cpu(saved_tensors_hooks):
    """Inside it, the graph keeps its tensors on the CPU, and moves them back when they are used."""

    def __init__(self, pin_memory: bool = False, device_type: str = "cuda") -> None:
        def park(tensor: Any) -> Any:
            parked = tensor.cpu()
            pinned = pin_memory and tensor.device.type == device_type != "cpu"
            return parked.pin_memory() if pinned else parked, tensor.device

        super().__init__(park, lambda pair: pair[0].to(pair[1], non_blocking=pin_memory))


@contextlib.contextmanager
def disable_saved_tensors_hooks(error_message: str) -> Iterator[None]:
    """Inside it, any use of `saved_tensors_hooks` raises RuntimeError with this message."""
    if _stack.pairs[-1] is not None:
        raise RuntimeError(error_message)
    outer, _stack.refusal = _stack.refusal, error_message
    try:
        yield
    finally:
        _stack.refusal = outer


class _MultiHandle(RemovableHandle):
    def __init__(self, handles: Iterable[RemovableHandle]) -> None:
        self.handles = tuple(handles)

    def remove(self) -> None:
        for handle in self.handles:
            handle.remove()


def register_multi_grad_hook(
    tensors: Sequence[Tensor], fn: Callable[[Any], Any], *, mode: str = "all"
) -> RemovableHandle:
    """Calls `fn` once in each backward pass that reaches any of `tensors`.

    With "all" it gets a list of their gradients, with None for those that the pass leaves out.
    With "any" it gets the first gradient that is known.
    """
    if mode not in ("all", "any"):
        raise ValueError(f"Expects mode to be one of ('all', 'any') but got {mode}")
    if mode == "any":
        tensors = [tensor for tensor in tensors if tensor.requires_grad]
    nodes = [get_gradient_edge(tensor).node for tensor in tensors]
    passes: dict[int, dict[int, Tensor]] = {}

    def arrive(position: int, grad: Tensor) -> None:
        key = _C._current_graph_task_id()
        first = key not in passes
        if first:
            _C._queue_callback(lambda: passes.pop(key))
        known = passes.setdefault(key, {})
        if mode == "any":
            if first:
                fn(grad)
            return
        known[position] = grad
        if len(known) == sum(map(_C._will_engine_execute_node, nodes)):
            fn([known.pop(i, None) for i in range(len(nodes))])

    return _MultiHandle(
        tensor.register_hook(functools.partial(arrive, i)) for i, tensor in enumerate(tensors)
    )
