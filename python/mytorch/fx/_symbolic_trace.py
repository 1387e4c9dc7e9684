"""Capturing a function or a module by running it once on proxies."""

import contextlib
import functools
import inspect
import itertools
import math
import threading
import types
import warnings
from collections.abc import Callable, Iterator
from typing import Any

import mytorch
from mytorch import Tensor, nn
from mytorch.utils import _pytree

from ._codegen import PyTreeCodeGen
from ._leaves import LeafPatches, wrap
from .graph import Graph
from .graph_module import GraphModule
from .node import Argument, has_side_effect
from .proxy import Proxy, TracerBase

__all__ = ["PH", "Tracer", "is_fx_symbolic_tracing", "is_fx_tracing", "symbolic_trace", "wrap"]

_LIBRARY_LAYERS = ("mytorch.nn", "mytorch.ao.nn", "torch.nn", "torch.ao.nn")
_STARS: dict[Any, str] = {
    inspect.Parameter.VAR_POSITIONAL: "*",
    inspect.Parameter.VAR_KEYWORD: "**",
}

_patching = threading.RLock()  # the patches are global, so traces take turns
_thread = threading.local()  # `tracer` is the innermost one running


class PHBase:
    """The type of `PH`, which marks the parts of a concrete argument that stay inputs."""

    def __repr__(self) -> str:
        return "PH"


PH = PHBase()


def is_fx_tracing() -> bool:
    return getattr(_thread, "tracer", None) is not None


is_fx_symbolic_tracing = is_fx_tracing


@has_side_effect
def _assert_is_none(value: Any, message: str) -> None:
    mytorch._assert(value is None, message)


class _KnownShapeProxy(Proxy):
    """A parameter, under `param_shapes_constant`."""

    def __init__(self, node: Any, tracer: TracerBase, parameter: Tensor) -> None:
        super().__init__(node, tracer)
        for name in ("shape", "size", "dim", "ndim", "numel", "nelement"):
            setattr(self, name, getattr(parameter, name))


class Tracer(TracerBase):
    """Follows Python code down to leaves: the layers of `nn`, operators, and wrapped functions.

    The functions of `autowrap_modules`, and `autowrap_functions`, are leaves too.
    """

    proxy_buffer_attributes = False  # otherwise arithmetic on buffers alone is done while tracing
    traced_func_name = "forward"
    root: nn.Module

    def __init__(
        self,
        autowrap_modules: tuple[types.ModuleType, ...] = (math,),
        autowrap_functions: tuple[Callable[..., Any], ...] = (),
        param_shapes_constant: bool = False,
    ) -> None:
        self._autowrap_search = list(autowrap_modules)
        self._autowrap_function_ids = set(map(id, autowrap_functions)) | {
            id(inspect.unwrap(value) if hasattr(value, "_records_calls") else value)
            for module in autowrap_modules
            for name, value in vars(module).items()
            if callable(value) and not isinstance(value, type) and not name.startswith("_")
        }
        self.param_shapes_constant = param_shapes_constant
        self._paths: dict[int, str] = {}  # of the root's modules and tensors, by id

    def trace(self, root: Any, concrete_args: dict[str, Any] | None = None) -> Graph:
        """The graph of a module's `forward` or of a function. `self.root` has what it reads."""
        is_module = isinstance(root, nn.Module)
        self._adopt(root if is_module else nn.Module())
        function = getattr(type(root), self.traced_func_name) if is_module else root
        self.graph = Graph(tracer_cls=type(self))
        call, args = self.create_args_for_root(function, is_module, concrete_args)
        with self._intercepting(function):
            result = call(*args)
        returns = getattr(function, "__annotations__", {}).get("return")
        self.create_node("output", "output", (self.create_arg(result),), {}, type_expr=returns)
        return self.graph

    def is_leaf_module(self, m: nn.Module, module_qualified_name: str) -> bool:
        """Whether a call of this module is one node."""
        return type(m).__module__.startswith(_LIBRARY_LAYERS) and not isinstance(m, nn.Sequential)

    def path_of_module(self, mod: nn.Module) -> str:
        """The dotted name of a submodule within the root."""
        if id(mod) not in self._paths:
            raise NameError(f"module is not installed as a submodule: {type(mod).__name__}")
        return self._paths[id(mod)]

    def call_module(
        self, m: nn.Module, forward: Callable[..., Any], args: Any, kwargs: dict[str, Any]
    ) -> Any:
        """Gets every call of a module."""
        path = self.path_of_module(m)
        if self.is_leaf_module(m, path):
            return self.create_proxy("call_module", path, args, kwargs)
        return forward(*args, **kwargs)

    def getattr(self, attr: str, attr_val: Any, parameter_proxy_cache: dict[str, Proxy]) -> Any:
        """Gets every read of a parameter, buffer or submodule."""
        wanted = Tensor if self.proxy_buffer_attributes else nn.Parameter
        path = self._paths.get(id(attr_val)) if isinstance(attr_val, wanted) else None
        if path is None:
            return attr_val
        if path not in parameter_proxy_cache:
            proxy = self.create_proxy("get_attr", path, (), {})
            if self.param_shapes_constant:
                proxy = _KnownShapeProxy(proxy.node, self, attr_val)
            parameter_proxy_cache[path] = proxy
        return parameter_proxy_cache[path]

    def create_arg(self, a: Any) -> Argument:
        """A tensor that the root lacks becomes an attribute of it."""
        if not isinstance(a, (Tensor, nn.Module)):
            return super().create_arg(a)
        if id(a) not in self._paths:
            if isinstance(a, (nn.Parameter, nn.Module)):
                kind = "parameter" if isinstance(a, Tensor) else "module"
                raise NameError(f"{kind} is not a member of this module")
            self._paths[id(a)] = self.get_fresh_qualname("_tensor_constant")
            setattr(self.root, self._paths[id(a)], a)
        return self.create_node("get_attr", self._paths[id(a)], (), {})

    def get_fresh_qualname(self, prefix: str) -> str:
        """A name with this prefix that the root module does not have yet."""
        names = (f"{prefix}{i}" for i in itertools.count())
        return next(name for name in names if not hasattr(self.root, name))

    def create_args_for_root(
        self, root_fn: Any, is_module: bool, concrete_args: dict[str, Any] | None = None
    ) -> tuple[Callable[..., Any], list[Any]]:
        """Adds the placeholders, and returns a function and the arguments to call it with."""
        fixed = concrete_args or {}
        parameters = list(inspect.signature(root_fn).parameters.values())[is_module:]
        if not isinstance(root_fn, types.FunctionType) or hasattr(root_fn, "__wrapped__"):
            parameters = [p for p in parameters if p.kind not in _STARS]  # they stay empty
        names = [_STARS.get(p.kind, "") + p.name for p in parameters]
        if unknown := [name for name in fixed if name not in names]:
            raise ValueError(f"concrete_args names {unknown}, but the parameters are {names}")
        call = _taking_all_by_position(root_fn, parameters, [self.root] * is_module)
        if any(not _pytree.tree_is_leaf(value) for value in fixed.values()):
            return self._flattened_inputs(call, names, fixed)
        values = []
        for name, p in zip(names, parameters):
            default = () if p.default is p.empty else (p.default,)
            annotation = None if p.annotation is p.empty else p.annotation
            node_name = f"{p.name}_1" if name in fixed else None
            proxy = self.create_proxy("placeholder", name, default, {}, node_name, annotation)
            values.append(self._specialised(proxy, name, fixed.get(name, PH)))
        return call, values

    def _flattened_inputs(
        self, call: Callable[..., Any], names: list[str], fixed: dict[str, Any]
    ) -> tuple[Callable[..., Any], list[Any]]:
        """A placeholder for each leaf of the arguments. The output is a list of leaves too."""
        if any(name.startswith("*") for name in names):
            raise NotImplementedError("containers in concrete_args do not mix with * parameters")
        values = []
        for name in names:
            leaves, spec = _pytree.tree_flatten(fixed.get(name, PH))
            for i, leaf in enumerate(leaves):
                target = f"{name}_{i + 1}" if name in fixed else name
                proxy = self.create_proxy("placeholder", target, (), {})
                leaves[i] = self._specialised(proxy, name, leaf)
            values.append(spec.unflatten(leaves))
        codegen = PyTreeCodeGen(names, _pytree.tree_structure(values))
        self.graph.set_codegen(codegen)

        def flattening(*args: Any) -> list[Any]:
            leaves, codegen.out_spec = _pytree.tree_flatten(call(*args))
            return leaves

        return flattening, values

    def _specialised(self, proxy: Any, name: str, value: Any) -> Any:
        """The value to trace with. The graph will check that it is given the same one."""
        if isinstance(value, PHBase):
            return proxy
        message = f"{name} has been specialized to have value {value} but got another value"
        if value is None:
            self.create_proxy("call_function", _assert_is_none, (proxy, message), {})
        elif isinstance(value, (int, float, str, mytorch.dtype, mytorch.device)):
            self.create_proxy("call_function", mytorch._assert, (proxy == value, message), {})
        else:
            warnings.warn(
                f"the traced code will use this {name} whatever it is given", stacklevel=4
            )
        return value

    def _adopt(self, root: nn.Module) -> None:
        self.root = root
        modules = list(root.named_modules())
        plain = [
            (f"{path}.{name}".lstrip("."), value)
            for path, module in modules
            for name, value in vars(module).items()
            if isinstance(value, Tensor)
        ]
        self._members = [*plain, *root.named_buffers(), *root.named_parameters(), *modules]
        self._paths = {id(member): path for path, member in self._members}  # which keeps ids valid

    @contextlib.contextmanager
    def _intercepting(self, function: Any) -> Iterator[None]:
        with _patching, LeafPatches(self._autowrap_function_ids) as patches:
            outer = getattr(_thread, "tracer", None)
            if outer is None:
                for name, method in (("__call__", _call), ("__getattr__", _read)):
                    original = getattr(nn.Module, name)
                    patches.callback(setattr, nn.Module, name, original)
                    setattr(nn.Module, name, functools.partialmethod(method, original))
            patches.callback(setattr, _thread, "tracer", outer)
            _thread.tracer = self
            self._parameter_proxies: dict[str, Proxy] = {}
            self._patches = patches
            patches.swap_wrapped()
            for namespace in (_globals_of(function), *map(vars, self._autowrap_search)):
                patches.search(namespace)
            yield


def _globals_of(function: Any) -> dict[str, Any]:
    return getattr(inspect.unwrap(function), "__globals__", vars(types))


def _call(module: nn.Module, original: Any, /, *args: Any, **kwargs: Any) -> Any:
    if not is_fx_tracing():
        return original(module, *args, **kwargs)
    _thread.tracer._patches.search(_globals_of(module.forward))
    return _thread.tracer.call_module(module, functools.partial(original, module), args, kwargs)


def _read(module: nn.Module, original: Any, name: str) -> Any:
    value = original(module, name)
    if not is_fx_tracing():
        return value
    return _thread.tracer.getattr(name, value, _thread.tracer._parameter_proxies)


def _taking_all_by_position(
    function: Any, parameters: list[inspect.Parameter], leading: list[Any]
) -> Callable[..., Any]:
    """A function of one value per parameter, in which `*args` and `**kwargs` are one value each."""
    by_name = {p.name for p in parameters if p.kind >= p.VAR_POSITIONAL}
    if any(p.kind in _STARS for p in parameters):
        code = function.__code__
        code = code.replace(
            co_kwonlyargcount=len(by_name),  # their variables already follow the positional ones
            co_flags=code.co_flags & ~(inspect.CO_VARARGS | inspect.CO_VARKEYWORDS),
        )
        function = types.FunctionType(code, function.__globals__, closure=function.__closure__)

    def call(*values: Any) -> Any:
        named = {p.name: value for p, value in zip(parameters, values) if p.name in by_name}
        return function(*leading, *values[: len(values) - len(named)], **named)

    return call


def symbolic_trace(root: Any, concrete_args: dict[str, Any] | None = None) -> GraphModule:
    """Captures a module or a function. `concrete_args` fixes the inputs that it branches on."""
    tracer = Tracer()
    graph = tracer.trace(root, concrete_args)
    return GraphModule(tracer.root, graph, getattr(root, "__name__", type(root).__name__))
