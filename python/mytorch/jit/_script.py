"""`script`, and the modules that it makes."""

import contextlib
import copy
import functools
import inspect
import textwrap
from types import FunctionType, MethodType
from typing import Any, NoReturn

import mytorch
from mytorch import nn

from ._function import Definition, ScriptFunction
from ._marks import Attribute, is_enabled, state
from ._source import is_library


class script_method:
    """Marks a method of a subclass of `ScriptModule` to be scripted."""

    def __init__(self, fn: FunctionType) -> None:
        self.function, self.name = fn, fn.__name__

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    def __get__(self, instance: Any, owner: Any = None) -> Any:
        if instance is None:
            return self.function
        if "_scripted_class" not in vars(instance):  # during `__init__`, or under PYTORCH_JIT=0
            return MethodType(self.function, instance)
        return getattr(instance._as_scripted(), self.name)


class ScriptModule(nn.Module):
    """A scripted or traced module. An instance of a subclass is scripted as `__init__` ends."""

    _jit_constants: frozenset[str] = frozenset()

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        if cls.__module__ == "__torch__" or cls.__module__.startswith("mytorch."):
            return
        initialize = cls.__init__

        @functools.wraps(initialize)
        def __init__(self: ScriptModule, *args: Any, **kwargs: Any) -> None:
            initialize(self, *args, **kwargs)
            if type(self) is cls and is_enabled():
                twin = _compile(self)
                vars(self).update(vars(twin), _scripted_class=type(twin))

        cls.__init__ = __init__  # type: ignore[method-assign,assignment]

    def _as_scripted(self) -> Any:
        """The same state, seen through the scripted class."""
        if "_scripted_class" not in vars(self):
            return self
        twin = object.__new__(vars(self)["_scripted_class"])
        object.__setattr__(twin, "__dict__", vars(self))
        return twin

    def __setattr__(self, name: str, value: Any) -> None:
        if name in self._jit_constants:
            raise AttributeError(f"Cannot mutate TorchScript constant value: '{name}'")
        super().__setattr__(name, value.value if isinstance(value, Attribute) else value)

    @property
    def original_name(self) -> str:
        """The name of the class that was scripted or traced."""
        return type(self).__name__

    @property
    def code(self) -> str:
        """The source of `forward`, as it was rewritten."""
        forward = self.forward
        return getattr(forward, "code", None) or textwrap.dedent(inspect.getsource(forward))

    @property
    def graph(self) -> Any:
        """The `fx.Graph` of a traced module."""
        return self.forward.graph  # type: ignore[attr-defined]

    inlined_graph = graph

    def save(self, f: Any, _extra_files: dict[str, Any] | None = None) -> None:
        """The same as `jit.save(self, f)`."""
        mytorch.jit.save(self, f, _extra_files)

    def save_to_buffer(self, _extra_files: dict[str, Any] | None = None) -> bytes:
        """The bytes that `save` would write."""
        return mytorch.jit._serialization.to_bytes(self, _extra_files)

    def __copy__(self) -> Any:
        twin = object.__new__(type(self))
        vars(twin).update(vars(self))
        return twin

    def __deepcopy__(self, memo: dict[int, Any]) -> Any:
        twin = memo[id(self)] = self.__copy__()
        shared = vars(self).get("_python_only", ())
        for name, value in vars(self).items():
            is_computed = isinstance(value, mytorch.Tensor) and not value.is_leaf
            if name not in shared and not is_computed:
                vars(twin)[name] = copy.deepcopy(value, memo)
        return twin

    def __reduce_ex__(self, protocol: Any) -> NoReturn:
        raise RuntimeError(
            f"Tried to serialize the scripted module {self.original_name} with pickle or save: "
            "use jit.save, or save its state_dict()"
        )


class RecursiveScriptModule(ScriptModule):
    """What `script` makes of a module and of each submodule, and what `load` returns."""

    def _get_name(self) -> str:
        return "RecursiveScriptModule"

    def extra_repr(self) -> str:
        """Names the original class."""
        return f"original_name={self.original_name}"


def new_class(name: str, bases: tuple[type, ...]) -> Any:
    """An empty class of a scripted program. Archives name this function."""
    made: Any = type(name, bases, {"__module__": "__torch__"})
    made._jit_twin = made
    return made


def is_layer(cls: type) -> bool:
    """Whether it is a module class of the library with code of its own to run."""
    if not issubclass(cls, nn.Module) or cls is nn.Module or not is_library(cls):
        return False
    return not issubclass(cls, ScriptModule) and cls.__name__ != "GraphModule"


@functools.cache
def layer_class(cls: type) -> Any:
    """The scripted class of one of the library's, whose code it runs. Archives name this."""
    if not is_layer(cls):
        return RecursiveScriptModule
    made = new_class(cls.__name__, (cls, RecursiveScriptModule))
    made._jit_layer = cls
    for name in (
        "_get_name",
        "extra_repr",
        "__repr__",
        "__copy__",
        "__deepcopy__",
        "__reduce_ex__",
    ):
        setattr(made, name, getattr(RecursiveScriptModule, name))
    return made


@contextlib.contextmanager
def untraced() -> Any:
    outer, state.tracer = state.tracer, None
    try:
        yield
    finally:
        state.tracer = outer


def _compile(obj: Any) -> Any:
    from ._program import Program  # which needs the classes above

    program = Program(obj)
    with untraced():
        if isinstance(obj, FunctionType):
            made = program.function(obj, is_entry=True)
        elif isinstance(obj, type):
            made = program.twin_class(obj)
            for name in vars(obj):
                program.class_members(obj, name, required=True)
            program.named_class(obj)
        else:
            made = program.adopt(obj)
        program.complete()
    return made


def script(
    obj: Any,
    optimize: None = None,
    _frames_up: int = 0,
    _rcb: Any = None,
    example_inputs: Any = None,
) -> Any:
    """Makes of a function, a module or a class a program that `save` can store with its code.

    Globals and closures are read now. Parameters and buffers are shared with `obj`.
    """
    from ._program import is_record

    if not is_enabled() or isinstance(obj, (ScriptModule, ScriptFunction)):
        return obj
    if example_inputs is not None:
        raise NotImplementedError("script cannot infer types from example_inputs: annotate them")
    if isinstance(obj, type):
        if issubclass(obj, nn.Module):
            raise RuntimeError(
                f"Type '{obj}' cannot be compiled since it inherits from nn.Module, pass an "
                "instance instead"
            )
        if not is_record(obj) and not is_library(obj):
            obj._jit_twin = _compile(obj)  # type: ignore[attr-defined]
        return obj
    if obj is None or isinstance(obj, (int, float, str, mytorch.Tensor)):
        raise TypeError(f"script takes a function, a module or a class, not {type(obj).__name__}")
    made = _compile(obj)
    is_function = inspect.isroutine(made) or isinstance(made, functools.partial)
    return _calling(made, getattr(obj, "__name__", "function")) if is_function else made


def _calling(function: Any, name: str) -> ScriptFunction:
    source = "def call(*args, **kwargs):\n    return function(*args, **kwargs)\n"
    return ScriptFunction(Definition(name, source, {"function": function}, origin=name))
