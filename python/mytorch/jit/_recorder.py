"""Records the calls of a running program as an `fx` graph."""

import contextlib
import dataclasses
import operator
import sys
import threading
import warnings
import weakref
from collections.abc import Callable, Iterator
from types import FunctionType
from typing import Any

import mytorch
from mytorch import _C, Tensor, fx, nn
from mytorch.overrides import TorchFunctionMode
from mytorch.serialization._names import is_ours

from . import _runtime
from ._function import ScriptFunction
from ._marks import state
from ._script import ScriptModule, is_layer, untraced
from ._source import is_library
from ._symbols import Symbol, SymbolicSize, plain
from .frontend import TracerWarning

_SIZES = {"shape", "size", "numel", "nelement", "stride", "storage_offset"}
_READS = {
    "item": "Python number",
    "tolist": "Python list",
    "numpy": "NumPy array",
    **dict.fromkeys(("equal", "allclose", "is_nonzero"), "Python boolean"),
}
_FROM_ARRAYS = "tensor", "as_tensor", "from_numpy"  # each run gets a copy, which it may write to
_OPERATORS = {"__getitem__": operator.getitem, "__setitem__": operator.setitem}
_CONTAINERS = (nn.Sequential, nn.ModuleList, nn.ModuleDict, nn.ParameterList, nn.ParameterDict)


def map_leaves(value: Any, function: Callable[[Any], Any]) -> Any:
    """Like fx's `map_aggregate`, but lists and dicts stay writable."""
    cls: Any = type(value)
    if cls is SymbolicSize:
        items = tuple(map(function, value))
        return mytorch.Size(items) if all(type(item) is int for item in items) else items
    if isinstance(value, (tuple, list)) and cls is not mytorch.Size:
        mapped = [map_leaves(item, function) for item in value]
        if hasattr(cls, "_fields"):
            return cls(*mapped)
        return tuple(mapped) if isinstance(value, tuple) else mapped
    if isinstance(value, dict):
        return {plain(key): map_leaves(item, function) for key, item in value.items()}
    if cls is slice:
        return slice(*map(function, (value.start, value.stop, value.step)))
    return function(value)


def leaves(value: Any) -> list[Any]:
    found: list[Any] = []
    map_leaves(value, lambda leaf: found.append(leaf) or leaf)  # type: ignore[func-returns-value]
    return found


def is_opaque(module: Any) -> bool:
    """Whether it is a quantized layer, whose kernels `__torch_function__` does not see."""
    home = type(module).__module__
    return is_layer(type(module)) and ".ao.nn." in home and ".quantized" in home


def is_leaf(module: nn.Module) -> bool:
    """Whether a call of it is one node: it is the library's through and through, or scripted."""
    if isinstance(module, ScriptModule) or is_opaque(module):
        return True
    return not isinstance(module, _CONTAINERS) and all(
        is_layer(type(each))
        and not (each._forward_hooks or each._forward_pre_hooks)
        and all(is_library(v) for v in vars(each).values() if isinstance(v, FunctionType))
        and "forward" not in vars(each)
        for each in module.modules()
    )


@dataclasses.dataclass
class Span:
    """The nodes of a submodule's first call, with its arguments and result in terms of nodes."""

    args: Any
    kwargs: Any
    after: fx.Node
    last: Any = None
    result: Any = None


class Recorder(TorchFunctionMode):
    def __init__(self, root: nn.Module | None) -> None:
        self.graph = fx.Graph()
        self.nodes: dict[int, tuple[weakref.ref[Tensor], fx.Node]] = {}  # by a tensor's id
        self.paths: dict[int, list[str]] = {}  # of the root's modules and tensors
        self.spans: dict[int, Span] = {}
        self.scope = ""
        self.grad_enabled = mytorch.is_grad_enabled()
        self.members: list[tuple[str, Any]] = []  # keeps the ids in `paths` taken
        if root is not None:
            for listing in (root.named_modules, root.named_parameters, root.named_buffers):
                self.members += list(listing(remove_duplicate=False))
        for path, member in self.members:
            if path:
                self.paths.setdefault(id(member), []).append(path)

    @contextlib.contextmanager
    def recording(self) -> Iterator[None]:
        outer = state.tracer, state.inside
        state.tracer, state.inside = self, False
        try:
            with _patched(), self:
                yield
        finally:
            state.tracer, state.inside = outer

    def warn_constant(self, what: str, kind: str = "") -> None:
        frame: Any = sys._getframe()
        level, in_library = 1, False
        while frame.f_back and is_ours(module := frame.f_globals.get("__name__", "")):
            in_library |= not module.startswith("mytorch.jit")
            frame, level = frame.f_back, level + 1
        if not (in_library and kind == "boolean"):  # the library only checks its arguments
            warnings.warn(
                f"{what} might cause the trace to be incorrect: the result is a constant in the "
                "trace, which may then not hold for other inputs",
                TracerWarning,
                stacklevel=level,
            )

    # Values

    def path_of(self, member: Any) -> str | None:
        paths = self.paths.get(id(member), [])
        return min(paths, key=lambda path: not path.startswith(self.scope), default=None)

    def known(self, value: Any) -> fx.Node | None:
        """The node that has computed a value, if one has."""
        if type(value) is Symbol:
            return value.node if value.recorder is self else None
        reference, node = self.nodes.get(id(value), (None, None))
        return node if reference and reference() is value else None

    def argument(self, value: Any) -> Any:
        """A leaf as the graph has it."""
        if (node := self.known(value)) is not None:
            return node
        if isinstance(value, (Tensor, nn.Module)) and (path := self.path_of(value)):
            return self.pure(self.graph.get_attr(path))
        if isinstance(value, Tensor) and value.requires_grad:
            raise RuntimeError(
                "Cannot insert a Tensor that requires grad as a constant. Consider making it a "
                f"parameter or input, or detaching the gradient. Its shape is {list(value.shape)}"
            )
        if type(value).__module__ == "numpy" and hasattr(value, "ndim"):
            return mytorch.tensor(value) if value.ndim else value.item()
        return plain(value)

    @staticmethod
    def pure(node: fx.Node) -> fx.Node:
        """Marks a node that is dropped if nothing uses it."""
        node.meta["pure"] = True
        return node

    def track(self, value: Any, node: fx.Node, numbers: bool = False) -> Any:
        """Notes that `node` computes `value`. With `numbers`, those in it become symbols."""
        if isinstance(value, Tensor):
            self.nodes[id(value)] = weakref.ref(value), node
        elif numbers and type(value) in (int, float, bool):
            return Symbol(self, value, node)
        elif isinstance(value, (tuple, list, dict)):
            keys = list(value) if isinstance(value, dict) else range(len(value))
            items = [self.track(value[key], self.item(node, key), numbers) for key in keys]
            if numbers and type(value) in (mytorch.Size, tuple, list):
                cls: Any = SymbolicSize if type(value) is mytorch.Size else type(value)
                return cls(items)
        return value

    def item(self, node: fx.Node, key: Any) -> fx.Node:
        return self.pure(self.graph.call_function(operator.getitem, (node, key)))

    def modes(self) -> dict[str, Any]:
        """The autocast that is on, and the grad mode if the program has changed it."""
        devices = filter(mytorch.is_autocast_enabled, ("cpu", "cuda"))
        found: dict[str, Any] = {device: mytorch.get_autocast_dtype(device) for device in devices}
        grad = mytorch.is_grad_enabled()
        return found | ({} if grad == self.grad_enabled else {"grad": grad})

    # Calls

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if state.tracer is not self:
            return func(*map_leaves(args, plain), **map_leaves(kwargs or {}, plain))
        return self.call(func, args, kwargs or {})

    def call(self, function: Any, args: Any, kwargs: dict[str, Any]) -> Any:
        """Runs a function, and records it as one node."""
        given = leaves((args, kwargs))
        has_symbols = any(type(leaf) is Symbol for leaf in given)
        values, named = map_leaves((args, kwargs), plain) if has_symbols else (args, kwargs)
        try:
            with untraced():
                result = function(*values, **named)
        except TypeError:
            if not has_symbols or isinstance(function, (ScriptFunction, nn.Module)):
                raise
            # PyTorch's sizes are tensors here, so `torch.sqrt(x.size(0))` works.
            args, kwargs = map_leaves(
                (args, kwargs), lambda leaf: leaf.as_tensor() if type(leaf) is Symbol else leaf
            )
            return self.call(function, args, kwargs)
        with untraced():
            return self.record(function, args, kwargs, result, has_symbols)

    def record(self, function: Any, args: Any, kwargs: Any, result: Any, symbolic: bool) -> Any:
        op, target, args, name = _describe(function, args)
        is_code = isinstance(function, (ScriptFunction, nn.Module))
        is_effect = result is None and target is not getattr and name != "_assert"
        is_size = name in _SIZES or (symbolic and isinstance(result, (int, float, tuple)))
        has_tensors = any(isinstance(leaf, Tensor) for leaf in leaves(result))
        if not (is_code or is_effect or is_size or has_tensors):
            if name in _READS:
                self.warn_constant(f"Converting a tensor to a {_READS[name]}")
            return result
        if name in _SIZES and self.known(args[0]) is None and id(args[0]) not in self.paths:
            return result
        if name in _FROM_ARRAYS and type(args[0] if args else 0).__module__ == "numpy":
            op, target, args, kwargs = "call_method", "clone", (result.detach().clone(),), {}
        args, kwargs = map_leaves((tuple(args), kwargs), self.argument)
        is_pure = not (is_code or is_effect or has_tensors) or target is getattr
        if isinstance(function, nn.Module) and (path := self.path_of(function)):
            op, target = "call_module", path
        if not is_pure and (modes := self.modes()):
            called = self.graph.get_attr(target) if op == "call_module" else target
            op, target, args = "call_function", _runtime.under, (modes, called, *args)
        node = self.graph.create_node(op, target, args, kwargs)
        node.meta["pure"] = is_pure
        return self.track(result, node, numbers=is_code or not has_tensors)

    def call_module(self, module: nn.Module, run: Any, args: Any, kwargs: Any) -> Any:
        path = self.path_of(module)
        if is_leaf(module) and (path or isinstance(module, ScriptModule) or is_opaque(module)):
            return self.call(module, args, kwargs)
        if path is None:
            return run(module, *args, **kwargs)

        def as_nodes(value: Any) -> Any:
            return map_leaves(value, lambda leaf: self.known(leaf) or plain(leaf))

        span = Span(as_nodes(args), as_nodes(kwargs), next(reversed(self.graph.nodes)))
        outer, self.scope = self.scope, f"{path}."
        try:
            result = run(module, *args, **kwargs)
        finally:
            self.scope = outer
        span.last, span.result = next(reversed(self.graph.nodes)), as_nodes(result)
        self.spans.setdefault(id(module), span)
        return result


def _describe(function: Any, args: Any) -> tuple[str, Any, Any, str]:
    """The kind, target and arguments of a call's node, and the name of what it calls."""
    name = getattr(function, "__name__", "")
    if isinstance(function, (ScriptFunction, nn.Module)):
        return "call_function", function, args, ""
    if name in ("__get__", "__set__"):
        field = function.__self__.__name__
        access = getattr if name == "__get__" else setattr
        return "call_function", access, (args[0], field, *args[1:]), field
    if name in _OPERATORS:
        return "call_function", _OPERATORS[name], args, name
    if getattr(Tensor, name, None) is function or (args and is_opaque(args[0])):
        return "call_method", name, args, name
    return "call_function", function, args, name


# What `__torch_function__` does not see is wrapped for as long as any thread traces.


def _module_call(original: Any) -> Any:
    def call(self: nn.Module, *args: Any, **kwargs: Any) -> Any:
        if state.tracer is None:
            return original(self, *args, **kwargs)
        return state.tracer.call_module(self, original, args, kwargs)

    return call


def _warning(what: str, kind: str = "") -> Callable[[Any], Any]:
    def wrap(original: Any) -> Any:
        def convert(self: Tensor) -> Any:
            tracer = state.tracer
            if tracer is not None and (tracer.known(self) or id(self) in tracer.paths):
                tracer.warn_constant(what, kind)
            return original(self)

        return convert

    return wrap


def _recorded(original: Any) -> Any:
    def call(*args: Any, **kwargs: Any) -> Any:
        if state.tracer is None:
            return original(*args, **kwargs)
        return state.tracer.call(original, args, kwargs)

    return call


def _custom_function(original: Any) -> Any:
    def apply(node_class: Any, forward: Any, setup: Any, args: Any) -> Any:
        if state.tracer is None:
            return original(node_class, forward, setup, args)
        return state.tracer.call(node_class._forward_cls.apply, args, {})

    return apply


def _subclassing(original: Any) -> Any:
    def make(cls: type, data: Tensor, *args: Any, **kwargs: Any) -> Any:
        result, tracer = original(cls, data, *args, **kwargs), state.tracer
        if tracer is not None and (node := tracer.known(data)) is not None:
            tracer.track(result, tracer.graph.call_method("detach", (node,)))
        return result

    return make


_PATCHES: list[tuple[Any, str, Callable[[Any], Any]]] = [
    (nn.Module, "_call_impl", _module_call),
    (Tensor, "__bool__", _warning("Converting a tensor to a Python boolean", "boolean")),
    (Tensor, "__int__", _warning("Converting a tensor to a Python integer")),
    (Tensor, "__index__", _warning("Converting a tensor to a Python index")),
    (Tensor, "__float__", _warning("Converting a tensor to a Python float")),
    (Tensor, "__len__", _warning("Using len to get a tensor's size", "boolean")),
    (Tensor, "__iter__", _warning("Iterating over a tensor")),
    (mytorch, "as_tensor", _recorded),
    (mytorch, "from_numpy", _recorded),
    (_C, "_apply_function", _custom_function),
    (_C, "_make_subclass", _subclassing),
]
_lock, _undo, _traces = threading.Lock(), contextlib.ExitStack(), 0


def _quantized_patches() -> list[Any]:
    """`QFunctional` is opaque too, and is used through methods other than `forward`."""
    cls = getattr(sys.modules.get("mytorch.ao.nn.quantized"), "QFunctional", None)
    names = "add add_relu add_scalar mul mul_scalar cat matmul".split()
    return [(cls, name, _recorded) for name in names if hasattr(cls, name)]


@contextlib.contextmanager
def _patched() -> Iterator[None]:
    global _traces
    with _lock:
        _traces += 1
        for owner, name, wrap in _PATCHES + _quantized_patches() if _traces == 1 else ():
            if name in vars(owner):
                _undo.callback(setattr, owner, name, vars(owner)[name])
            else:
                _undo.callback(delattr, owner, name)
            setattr(owner, name, wrap(getattr(owner, name)))
    try:
        yield
    finally:
        with _lock:
            _traces -= 1
            if not _traces:
                _undo.close()
