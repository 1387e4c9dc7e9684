"""From the nodes of a graph to the kernel calls that they come down to.

Each node is run on meta tensors while the runtime logs its kernels. So promotion, layout and an
operator's special cases are eager's own, and nothing here knows one operator from another.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import mytorch
from mytorch import _C, Tensor
from mytorch.fx import Graph, Node
from mytorch.fx.node import map_aggregate

# Besides the pointwise ones: the primitives whose bodies call only kernels that are logged.
OPERATORS = frozenset("pow clone _to_copy sum mean amax amin var std".split())

SUM, PRODUCT, MAX, MIN, SQUARES = range(5)  # as ReduceKind

_NUMBER_DTYPES = {
    bool: mytorch.bool,
    int: mytorch.int64,
    float: mytorch.float64,
    complex: mytorch.complex128,
}


@dataclass(eq=False)
class Buffer:
    """Memory that is written once, or a number."""

    example: Any  # a meta tensor or a number; anything, if only opaque steps touch it
    device: Any = None
    writer: "Step | None" = None
    constant: bool = False

    @property
    def dtype(self) -> mytorch.dtype:
        return _NUMBER_DTYPES.get(type(self.example)) or self.example.dtype


class Window(NamedTuple):
    """Where in a buffer each point of a grid lies, in elements."""

    buffer: Buffer
    offset: int
    strides: tuple[int, ...]


class Pointwise(NamedTuple):
    kernel: Any
    program: str
    fault: str | None
    masks: int
    gives_bool: bool
    common: mytorch.dtype
    takes_bits: bool  # the CPU has a loop for `common` itself
    scalars: tuple[Buffer, ...]
    has_dims: tuple[bool, ...]  # for each input


class Reduce(NamedTuple):
    kind: int
    divisor: float
    root: bool


@dataclass(eq=False)
class Step:
    """One kernel call. With no `sizes` it is opaque, and its node runs as it is."""

    node: Node
    position: int
    result: Buffer
    reads: list[Buffer]
    sizes: tuple[int, ...] | None = None
    windows: list[Window] = field(default_factory=list)  # the result's, and then the inputs'
    work: Pointwise | Reduce | None = None  # None for a copy


class _Unfusible(Exception):
    pass


class _Shown(NamedTuple):
    """A tensor as a part of a buffer."""

    buffer: Buffer
    offset: int
    tensor: Tensor


def _window(shown: _Shown, sizes: tuple[int, ...]) -> Window:
    own = [step * (size > 1) for size, step in zip(shown.tensor.shape, shown.tensor.stride())]
    return Window(shown.buffer, shown.offset, (*[0] * (len(sizes) - len(own)), *own))


def _is_plain(value: Any) -> bool:
    return (
        isinstance(value, Tensor)
        and value.is_meta
        and value.numel() > 0
        and not (value.is_conj() or value.is_neg())
    )


def _same_geometry(a: Any, b: Tensor) -> bool:
    if not _is_plain(a) or (a.dtype, a.shape) != (b.dtype, b.shape):
        return False
    return all(n == 1 or x == y for n, x, y in zip(a.shape, a.stride(), b.stride()))


class Lowering:
    """`steps` computes the graph. A view is no step, and has the buffer that it shows."""

    def __init__(self, graph: Graph, can_run: Callable[[Step], Any]) -> None:
        self._can_run = can_run
        self.steps: list[Step] = []
        self.buffers: dict[Node, Buffer] = {}
        self.views: dict[Node, int] = {}  # with their offsets
        self._constants: dict[str, Buffer] = {}
        live = {graph.output_node()}
        for node in reversed(graph.nodes):
            if node in live:
                live.update(node.all_input_nodes)
        for node in graph.nodes:
            if node.op == "placeholder":
                self.buffers[node] = Buffer(node.meta.get("val"), node.meta.get("device"))
            elif node in live:
                self._add(node)

    def _add(self, node: Node) -> None:
        count = len(self.steps)
        try:
            _NodeLowering(self, node).run()
            if not all(map(self._can_run, self.steps[count:])):
                raise _Unfusible
        except _Unfusible:
            del self.steps[count:]
            result = self.buffers[node] = Buffer(node.meta.get("val"), node.meta.get("device"))
            reads = [self.buffers[source] for source in node.all_input_nodes]
            result.writer = Step(node, count, result, reads)
            self.steps.append(result.writer)

    def constant(self, number: Any) -> Buffer:
        return self._constants.setdefault(repr(number), Buffer(number, constant=True))


class _NodeLowering:
    def __init__(self, lowering: Lowering, node: Node) -> None:
        self.lowering, self.node, self.device = lowering, node, node.meta.get("device")
        self.shown: dict[int, _Shown] = {}  # by the tensor's id
        self.numbers: dict[str, Buffer] = {}  # those that vary, by their stand-ins
        self.found: set[str] = set()  # the stand-ins that reached a kernel

    def run(self) -> None:
        node, expected = self.node, self.node.meta.get("val")
        if node.op not in ("call_function", "call_method") or not _is_plain(expected):
            raise _Unfusible
        if self.device is None or self.device.type not in ("cpu", "cuda"):
            raise _Unfusible
        assert expected is not None
        args, kwargs = map_aggregate((node.args, node.kwargs), self._stand_in)
        if not self.shown:
            raise _Unfusible
        function: Any = getattr(Tensor, node.target) if node.op == "call_method" else node.target
        result = self._lower(lambda: function(*args, **kwargs))
        if not _same_geometry(result, expected):
            raise _Unfusible
        if self.lowering.steps and self.lowering.steps[-1].node is node:
            if id(result) not in self.shown or self.numbers.keys() - self.found:
                raise _Unfusible
            self.lowering.buffers[node] = self.shown[id(result)].buffer
        else:
            self._add_view(result)

    def _stand_in(self, argument: Any) -> Any:
        if isinstance(argument, mytorch.device):
            return mytorch.device("meta") if argument == self.device else argument
        if isinstance(argument, Tensor):
            raise _Unfusible
        if not isinstance(argument, Node):
            return argument
        value, buffer = argument.meta.get("val"), self.lowering.buffers[argument]
        if type(value) in (int, float):
            # A number that no literal equals shows where this one goes.
            literals: list[Any] = []
            map_aggregate((self.node.args, self.node.kwargs), literals.append)
            number = 101 if type(value) is int else 0.3671875
            while number in literals or repr(number) in self.numbers:
                number += 1
            self.numbers[repr(number)] = buffer
            return number
        if not _is_plain(value):
            raise _Unfusible
        assert value is not None
        tensor: Tensor = value.detach()
        self.shown[id(tensor)] = _Shown(buffer, self.lowering.views.get(argument, 0), tensor)
        return tensor

    def _add_view(self, result: Tensor) -> None:
        base, *others = self.shown.values()
        # The offset that as_strided takes counts from a storage's start, which is known only here.
        placed = base.buffer.writer and base.buffer.writer.sizes is not None
        if (
            others
            or self.numbers
            or result.untyped_storage() is not base.tensor.untyped_storage()
            or result.dtype != base.tensor.dtype
            or self.device != base.buffer.device
            or not (placed and base.tensor.storage_offset() == base.offset)
        ):
            raise _Unfusible
        self.lowering.buffers[self.node] = base.buffer
        self.lowering.views[self.node] = result.storage_offset()

    def _lower(self, call: Callable[[], Any]) -> Any:
        try:
            result, log = _C._log_kernels(call)
        except (RuntimeError, TypeError, ValueError, IndexError):
            raise _Unfusible from None  # it reads a value, or will raise again when it runs
        for kind, primitive, out, inputs, details in log:
            plain = kind == "pointwise" and details[1].startswith(f"pointwise/{primitive}")
            if id(out) in self.shown or not (plain or primitive in OPERATORS):
                raise _Unfusible
            if self.numbers and not plain:  # the body may have looked at the stand-in
                raise _Unfusible
            getattr(self, f"_add_{kind}")(out, inputs, *details)
        return result

    def _number(self, number: Any) -> Buffer:
        if repr(number) not in self.numbers:
            return self.lowering.constant(number)
        self.found.add(repr(number))
        return self.numbers[repr(number)]

    def _source(self, tensor: Tensor, sizes: tuple[int, ...]) -> Window:
        if id(tensor) in self.shown:
            shown = self.shown[id(tensor)]
            if shown.buffer.device != self.device and not (
                tensor.ndim == 0 and getattr(shown.buffer.device, "type", None) == "cpu"
            ):
                raise _Unfusible
            return _window(shown, sizes)
        if tensor.is_meta or tensor.ndim or _NUMBER_DTYPES[type(tensor.item())] != tensor.dtype:
            raise _Unfusible
        return Window(self._number(tensor.item()), 0, (0,) * len(sizes))

    def _add_step(
        self, out: Tensor, strides: tuple[int, ...] | None, inputs: Any, work: Any
    ) -> None:
        """A reduction gives its result's `strides` along the dimensions of its input."""
        sizes = tuple(out.shape if strides is None else inputs[0].shape)
        result, steps = Buffer(out, self.device), self.lowering.steps
        sources = [self._source(tensor, sizes) for tensor in inputs]
        shown = self.shown[id(out)] = _Shown(result, 0, out)
        target = _window(shown, sizes) if strides is None else Window(result, 0, strides)
        reads = [source.buffer for source in sources] + [*getattr(work, "scalars", ())]
        result.writer = Step(self.node, len(steps), result, reads, sizes, [target, *sources], work)
        steps.append(result.writer)

    def _add_pointwise(self, out: Tensor, inputs: tuple[Tensor, ...], *details: Any) -> None:
        *table, common, takes_bits, scalars = details
        rest = getattr(mytorch, common), takes_bits, tuple(map(self._number, scalars))
        work = Pointwise._make([*table, *rest, tuple(tensor.ndim > 0 for tensor in inputs)])
        self._add_step(out, None, inputs, work)

    def _add_copy(self, out: Tensor, inputs: tuple[Tensor]) -> None:
        loses_imaginary_part = inputs[0].is_complex() and not out.is_complex()  # which warns
        if loses_imaginary_part or self._source(inputs[0], ()).buffer.device != self.device:
            raise _Unfusible
        self._add_step(out, None, inputs, None)

    def _add_reduce(
        self, out: Tensor, inputs: Any, kind: int, dims: int, divisor: float, root: bool
    ) -> None:
        source = inputs[0]
        repeats = any(size > 1 and not step for size, step in zip(source.shape, source.stride()))
        if repeats or not divisor or source.is_complex() or out.is_complex():
            raise _Unfusible
        if out.dtype == mytorch.bool or kind == PRODUCT:
            raise _Unfusible
        if kind == SQUARES:
            offsets = self._lower(lambda: source - inputs[1])
            source, kind = self._lower(lambda: offsets * offsets), SUM
        strides, step = [], 1
        for dim, size in reversed([*enumerate(source.shape)]):
            kept = size > 1 and not dims >> dim & 1
            strides.append(step * kept)
            step *= size if kept else 1
        if step == source.numel():
            raise _Unfusible
        self._add_step(out, tuple(reversed(strides)), [source], Reduce(kind, divisor, bool(root)))
