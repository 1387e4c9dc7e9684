"""`trace`: runs a program once, and keeps the operators that it called."""

import difflib
import inspect
import operator
import warnings
from types import MethodType
from typing import Any

import mytorch
from mytorch import Tensor, fx, nn
from mytorch.nn.modules.module import _blank_fields

from . import _types
from ._function import Definition, ScriptFunction, ScriptMethod
from ._marks import is_enabled, mark_of
from ._program import Program
from ._recorder import _CONTAINERS, Recorder, Span, is_leaf, is_opaque, leaves, map_leaves
from ._script import RecursiveScriptModule, ScriptModule, layer_class, new_class, script
from ._symbols import Symbol
from .frontend import TracerWarning, TracingCheckError

Inputs = tuple[tuple[Any, ...], dict[str, Any]]


class TracedModule(RecursiveScriptModule):
    """A module whose methods are traces. It computes in the mode in which it was traced."""

    def train(self, mode: bool = True) -> Any:
        """Sets the flag, which does not change what the trace computes."""
        # The library's layers run their own code, which must go on seeing the mode of the trace.
        self.training = mode
        for child in self.children():
            if isinstance(child, TracedModule) or "_is_pinned" not in vars(child):
                child.train(mode)
        return self

    def _get_name(self) -> str:
        return self.original_name


class TopLevelTracedModule(TracedModule):
    """What `trace` returns for a module."""


class _Signature(fx.CodeGen):
    def __init__(self, name: str, is_method: bool) -> None:
        self.name, self.is_method = name, is_method

    def gen_fn_def(self, free_vars: list[str], maybe_return_annotation: str) -> str:
        return f"def {self.name}({', '.join(['self'] * self.is_method + free_vars)}):"


def _parameter_names(function: Any, count: int) -> list[str]:
    try:
        listed = inspect.signature(function).parameters.values()
        names = [p.name for p in listed if p.kind in (p.POSITIONAL_ONLY, p.POSITIONAL_OR_KEYWORD)]
    except (TypeError, ValueError):
        names = []
    names = ["input" if name == "self" else name for name in names]
    return names[:count] + [f"argument_{i}" for i in range(len(names), count)]


def _finished(graph: fx.Graph, name: str, types: Any, is_method: bool) -> ScriptFunction:
    for node in reversed(graph.nodes):
        if node.meta.get("pure") and not node.users:
            graph.erase_node(node)
    name = name if name.isidentifier() else "function"
    code = _Signature(name, is_method).generate(list(graph.nodes), "self", verbose=False)
    held = Definition(name, code.src, code.globals, types=types, graph=graph)
    return (ScriptMethod if is_method else ScriptFunction)(held)


def _check_output(result: Any, strict: bool) -> None:
    if result is None:
        raise RuntimeError("The traced function didn't return any values! Side effects are lost.")
    for leaf in leaves(result):
        if not (leaf is None or isinstance(leaf, Tensor) or type(leaf) is Symbol):
            raise RuntimeError(
                "Only tensors, lists, tuples of tensors, or dictionary of tensors can be output "
                f"from traced functions, but got {type(leaf).__name__}"
            )
    pending = [result] * strict
    while pending:
        value = pending.pop()
        pending += value if isinstance(value, (list, tuple)) else []
        problem = (
            f"Encountering a {'dict' if isinstance(value, dict) else 'list'} at the output of the "
            "tracer might cause the trace to be incorrect, since its keys or length are fixed by "
            "the trace. Return a tuple, or pass strict=False to allow it."
        )
        if isinstance(value, dict):
            raise RuntimeError(problem)
        if isinstance(value, list):
            warnings.warn(problem, TracerWarning, stacklevel=5)


def _record(
    function: Any, root: Any, name: str, inputs: Inputs, strict: bool
) -> tuple[ScriptFunction, dict[int, ScriptFunction | None]]:
    """The trace, and by their ids the `forward` of the submodules that it went through."""
    seen: set[int] = set()

    def distinct(leaf: Any) -> Any:
        """An example that is given twice must not make two parameters one."""
        if not isinstance(leaf, Tensor):
            raise RuntimeError(
                f"Type '{type(leaf).__name__}' cannot be traced. Only Tensors and (possibly "
                "nested) Lists, Dicts, and Tuples of Tensors can be traced"
            )
        is_new = id(leaf) not in seen
        seen.add(id(leaf))
        return leaf if is_new else leaf[...]

    args, kwargs = map_leaves(inputs, distinct)
    declared = root.forward if function is root else function
    given = dict(zip(_parameter_names(declared, len(args)), args))
    order = _parameter_names(declared, 64)
    given |= sorted(kwargs.items(), key=lambda p: order.index(p[0]) if p[0] in order else 64)
    recorder = Recorder(root)
    for value, node in zip(given.values(), [*map(recorder.graph.placeholder, given)]):
        recorder.track(value, node)
    with recorder.recording():
        result = function(*args, **kwargs)
        _check_output(result, strict)
        result = map_leaves(result, lambda v: v.as_tensor() if type(v) is Symbol else v)
    recorder.graph.output(map_leaves(result, recorder.argument))
    # Before dead nodes go, since a span may start or end at one.
    methods = {
        id(module): _extracted(module, recorder.spans[id(module)], path)
        for path, module in recorder.members
        if id(module) in recorder.spans and path == recorder.paths[id(module)][0]
    }
    types = {key: _types.of_example(value) for key, value in given.items()}
    return _finished(recorder.graph, name, types, root is not None), methods


def _extracted(module: nn.Module, span: Span, path: str) -> ScriptFunction | None:
    """A submodule's part of the trace as its `forward`, unless it reads from outside."""
    graph, copies = fx.Graph(), dict[fx.Node, Any]()

    def unpack(value: Any, node: fx.Node) -> None:
        if isinstance(value, fx.Node):
            copies.setdefault(value, node)
        elif isinstance(value, (tuple, list, dict)):
            for key in value if isinstance(value, dict) else range(len(value)):
                unpack(
                    value[key], Recorder.pure(graph.call_function(operator.getitem, (node, key)))
                )

    given = dict(zip(_parameter_names(module.forward, len(span.args)), span.args)) | span.kwargs
    used = {k: v for k, v in given.items() if any(isinstance(e, fx.Node) for e in leaves(v))}
    for value, node in zip(used.values(), [*map(graph.placeholder, used)]):
        unpack(value, node)
    node = span.after
    try:
        while node is not span.last:
            node = node.next
            twin = copies[node] = graph.node_copy(node, copies.__getitem__)
            if node.op in ("get_attr", "call_module"):
                if not node.target.startswith(f"{path}."):
                    return None
                twin.target = node.target.removeprefix(f"{path}.")
        _check_output(fx.map_arg(span.result, lambda _: None) or (), strict=False)
        graph.output(fx.map_arg(span.result, copies.__getitem__))
    except (KeyError, RuntimeError):
        return None
    return _finished(graph, "forward", None, is_method=True)


def _check(traced: Any, function: Any, root: Any, inputs: Inputs, tolerance: float) -> None:
    """Traces again, and compares the two traces, and then the results of the trace and Python."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", TracerWarning)
        again, _ = _record(function, root, traced.name, _copied(inputs), strict=False)
    if again.code != traced.code:
        lines = difflib.unified_diff(traced.code.splitlines(), again.code.splitlines(), lineterm="")
        raise TracingCheckError(
            "Tracing failed sanity checks! Graphs differed across invocations:\n"
            + "\n".join(list(lines)[2:60])
        )
    with mytorch.no_grad():
        (args, kwargs), (same_args, same_kwargs) = _copied(inputs), _copied(inputs)
        results = leaves(traced(*args, **kwargs)), leaves(function(*same_args, **same_kwargs))
    for number, (got, wanted) in enumerate(zip(*results), 1):
        try:
            if isinstance(wanted, Tensor):
                limits: Any = {"rtol": tolerance, "atol": 1e-5, "equal_nan": True}
                pair = [t.dequantize() if t.is_quantized else t for t in (got, wanted)]
                mytorch.testing.assert_close(*pair, **limits)
        except AssertionError as error:
            warnings.warn(
                f"Output nr {number}. of the traced function does not match the corresponding "
                "output of the Python function. If it draws random numbers, call .eval() or pass "
                f"check_trace=False.\n{error}",
                TracerWarning,
                stacklevel=4,
            )


def _copied(inputs: Inputs) -> Any:
    """Inputs that a program may write to."""
    return map_leaves(inputs, lambda v: v.detach().clone() if isinstance(v, Tensor) else v)


def _as_inputs(example: Any, by_keyword: bool) -> Inputs:
    if by_keyword:
        if not isinstance(example, dict):
            raise RuntimeError(f"example_kwarg_inputs should be a dict, not {type(example)}")
        return (), example
    return (tuple(example) if isinstance(example, (tuple, list)) else (example,)), {}


class _Hierarchy:
    """Builds the traced module: the same submodules and tensors, under the same names."""

    def __init__(self, methods: dict[int, ScriptFunction | None]) -> None:
        self.methods, self.program, self.made = methods, Program(), dict[int, Any]()

    def copy(self, module: Any, base: type = TracedModule) -> Any:
        if id(module) in self.made:
            return self.made[id(module)]
        is_root = base is TopLevelTracedModule
        if not is_root and is_leaf(module):
            twin = self.program.adopt(module)
            self.program.complete()
            if twin is not module:
                vars(twin)["_is_pinned"] = True
            return twin
        containers = [layer_class(cls) for cls in _CONTAINERS if isinstance(module, cls)]
        cls = new_class(type(module).__name__, (base, *containers))
        if method := self.methods.get(id(module)):
            cls.forward = method
        twin = self.made[id(module)] = object.__new__(cls)
        fields = vars(twin)
        fields.update(_blank_fields(), training=module.training)
        for name in ("_parameters", "_buffers", "_non_persistent_buffers_set", "_size", "_keys"):
            if name in vars(module) and (containers or name in fields):
                fields[name] = self.program.adopt(vars(module)[name])
        fields["_modules"] = {
            k: v if v is None else self.copy(v) for k, v in module._modules.items()
        }
        return twin


def trace_module(
    mod: Any,
    inputs: dict[str, Any],
    optimize: None = None,
    check_trace: bool = True,
    check_inputs: list[dict[str, Any]] | None = None,
    check_tolerance: float = 1e-5,
    strict: bool = True,
    *,
    example_inputs_is_kwarg: bool = False,
    _store_inputs: bool = True,
) -> Any:
    """Traces several methods of a module. `inputs` has the example of each, by its name."""
    if not is_enabled():
        return mod
    if not isinstance(mod, nn.Module):
        raise AttributeError(f"expected torch.nn.Module as the first argument, not {type(mod)}")
    if not isinstance(inputs, dict):
        raise AttributeError(f"expected a dictionary of (method_name, input) pairs, not {inputs!r}")
    examples = {k: _as_inputs(v, example_inputs_is_kwarg) for k, v in inputs.items()}
    checks = [
        (name, _as_inputs(example, example_inputs_is_kwarg))
        for each in check_inputs or ()
        for name, example in each.items()
    ] or [(name, _copied(example)) for name, example in examples.items()]
    functions = {name: mod if name == "forward" else getattr(mod, name) for name in examples}
    traces, methods = {}, dict[int, Any]()
    for name, example in examples.items():
        traces[name], found = _record(functions[name], mod, name, example, strict)
        methods = found | methods
    traced = _Hierarchy(methods).copy(mod, TopLevelTracedModule)
    for name, method in traces.items():
        setattr(type(traced), name, method)
    _add_exported(mod, traced, set(traces))
    for name, example in checks if check_trace else ():
        _check(getattr(traced, name), functions[name], mod, example, check_tolerance)
    return traced


def _add_exported(module: nn.Module, traced: Any, taken: set[str]) -> None:
    """Scripts the methods that are marked with `export`, as PyTorch does."""
    cls = type(module)
    names = [n for n in dir(cls) if n not in taken and mark_of(getattr(cls, n, None)) == "export"]
    if names:
        Program(module).graft(module, traced, [n for n in names if not n.startswith("__")])


def trace(
    func: Any,
    example_inputs: Any = None,
    optimize: None = None,
    check_trace: bool = True,
    check_inputs: list[Any] | None = None,
    check_tolerance: float = 1e-5,
    strict: bool = True,
    *,
    example_kwarg_inputs: dict[str, Any] | None = None,
    _store_inputs: bool = True,
) -> Any:
    """Runs a function or module on the example, and returns a program of the operators it called.

    Sizes are followed, but branches and loops are fixed, except inside scripted code. With
    `check_trace` it runs three more times, on `check_inputs` or the example, to compare.
    """
    if not is_enabled() or isinstance(func, ScriptFunction):
        return func
    if isinstance(func, ScriptModule):
        warnings.warn("The input to trace is already a ScriptModule: it is returned", stacklevel=2)
        return func
    if not callable(func):
        raise TypeError(f"trace takes a function or a module, not {type(func).__name__}")
    by_keyword = example_kwarg_inputs is not None
    if by_keyword == (example_inputs is not None):
        raise RuntimeError("trace needs one of example_inputs and example_kwarg_inputs")
    example = example_kwarg_inputs if by_keyword else example_inputs
    if isinstance(func, MethodType) and isinstance(func.__self__, nn.Module):
        if func.__name__ != "forward":
            raise AttributeError(
                f"trace takes a module or its forward, not {func.__name__}. Please use trace_module"
            )
        func = func.__self__
    if is_opaque(func):
        return script(func)
    if isinstance(func, nn.Module):
        checks = [{"forward": each} for each in check_inputs or ()]
        options = check_trace, checks, check_tolerance, strict
        return trace_module(
            func, {"forward": example}, None, *options, example_inputs_is_kwarg=by_keyword
        )
    inputs = _as_inputs(example, by_keyword)
    checked = [_as_inputs(each, by_keyword) for each in check_inputs or ()] or [_copied(inputs)]
    traced, _ = _record(func, None, getattr(func, "__name__", "function"), inputs, strict)
    for each in checked if check_trace else ():
        _check(traced, func, None, each, check_tolerance)
    return traced
