"""Copies a function or a module, and all that it reaches, into objects that an archive can hold.

Functions are rewritten. Each class of the program gets a twin class, which has only the members
that the code names. Tensors are shared, and what belongs to the library stays as it is.
"""

import argparse
import ast
import collections
import contextlib
import copy
import dataclasses
import enum
import functools
import itertools
import numbers
import typing
import warnings
from types import BuiltinFunctionType, FunctionType, MethodType, ModuleType, SimpleNamespace
from typing import Any

import mytorch
from mytorch import Tensor, nn
from mytorch.nn.modules.module import _blank_fields

from . import _script, _signatures, _source, _types
from ._function import Definition, PythonCall, ScriptFunction, ScriptMethod
from ._marks import Attribute, mark_of
from ._rewrite import Rewriter
from ._source import is_library
from .frontend import FrontendError, NotSupportedError

_ATOMS = (type(None), bool, int, float, complex, str, bytes, range, slice, type(...), mytorch.Size)
_SHARED = (Tensor, mytorch.dtype, mytorch.device, ScriptFunction, PythonCall)
_MODULE_FIELDS = frozenset(_blank_fields())
_CONTAINER_METHODS = ("__len__", "__iter__", "__getitem__", "__contains__", "__call__")
_NEVER = frozenset(
    """__dict__ __weakref__ __module__ __class__ __slots__ __init_subclass__ __class_getitem__
    __getstate__ __setstate__ __reduce__ __reduce_ex__ __copy__ __deepcopy__ __del__""".split()
)


def is_record(cls: type) -> bool:
    """Whether it is a class of values, which scripted code and Python share as it is."""
    return issubclass(cls, enum.Enum) or _types.is_named_tuple(cls) or dataclasses.is_dataclass(cls)


def _is_plain(value: Any) -> bool:
    if type(value) in (list, tuple, set, Attribute):
        return type(value) is Attribute or all(map(_is_plain, value))
    if isinstance(value, dict):
        return is_library(type(value)) and all(map(_is_plain, [*value, *value.values()]))
    return type(value) in _ATOMS or isinstance(value, (*_SHARED, enum.Enum))


@dataclasses.dataclass(eq=False)
class _Instance:
    original: Any
    twin: Any
    seen: set[str] = dataclasses.field(default_factory=set)


class Program:
    def __init__(self, root: Any = None) -> None:
        self.root = root
        self.made: dict[int, tuple[Any, Any]] = {}  # by id, with the original to keep the id taken
        self.classes: dict[type, type] = {}
        self.whole: set[type] = set()
        self.instances: list[_Instance] = []
        self.rewriters: dict[int, Rewriter] = {}  # by the id of a ScriptFunction
        self.read: set[str] = set()  # attributes of objects whose class is not known

    def complete(self) -> None:
        """Gives every object those of the attributes that are read anywhere which it has."""
        done = None
        while done != (sizes := (len(self.read), len(self.instances), len(self.classes))):
            done = sizes
            for each in list(self.instances):
                for name in self.read - each.seen:
                    # Only its own methods reach the root, so `x.log()` does not mean its `log`.
                    if each.original is not self.root or not hasattr(Tensor, name):
                        self.offer(each, name)
        for cls in {type(each.original) for each in self.instances}:
            self.python_helpers(cls)

    def python_helpers(self, cls: type) -> None:
        """Leaves to Python the methods that only those which were left to it call."""
        bases = [base for base in cls.__mro__ if base in self.classes]
        pending = [member for base in bases for member in vars(self.classes[base]).values()]
        while pending:
            member = pending.pop()
            if not (isinstance(member, PythonCall) and isinstance(member.function, FunctionType)):
                continue
            for name, base in itertools.product(member.function.__code__.co_names, bases):
                helper, twin = vars(base).get(name), self.classes[base]
                if isinstance(helper, FunctionType) and not hasattr(twin, name):
                    pending.append(PythonCall(name, helper, "only Python calls it", False))
                    setattr(twin, name, pending[-1])

    def remember(self, original: Any, made: Any) -> Any:
        self.made[id(original)] = original, made
        return made

    def adopt(self, value: Any) -> Any:
        """What stands for a value in the program."""
        cls = type(value)
        if id(value) in self.made:
            return self.made[id(value)][1]
        if cls in _ATOMS or isinstance(value, (*_SHARED, enum.Enum)):
            return value
        if isinstance(value, FunctionType):
            return self.function(value)
        if isinstance(value, type):
            return self.named_class(value)
        if isinstance(value, MethodType):
            holder = self.adopt(value.__self__)
            self.read.add(value.__name__)
            is_class = isinstance(value.__self__, type)
            if holder is value.__self__ and (is_class or is_library(type(holder))):
                return value
            owner: Any = value.__self__ if is_class else type(value.__self__)
            for each in self.instances:
                if each.twin is holder:
                    self.offer(each, value.__name__)
            return MethodType(self.member(value.__func__, owner), holder)
        if isinstance(value, _script.ScriptModule) and value is not self.root:
            return value
        if isinstance(value, nn.Module):
            return self.module(value)
        return self.data(value)

    def data(self, value: Any) -> Any:
        cls: Any = type(value)
        if cls is Attribute:
            return self.adopt(value.value)
        if cls in (tuple, set, frozenset) or _types.is_named_tuple(cls):
            return getattr(cls, "_make", cls)(map(self.adopt, value))
        if cls in (list, collections.deque):
            copied = self.remember(value, copy.copy(value))
            for index, item in enumerate(value):
                copied[index] = self.adopt(item)
            return copied
        if isinstance(value, dict) and is_library(cls):
            copied = self.remember(value, copy.copy(value))
            for key, item in value.items():
                copied[key] = self.adopt(item)
            return copied
        if cls is functools.partial:
            parts = self.adopt((value.func, *value.args))
            return functools.partial(*parts, **self.adopt(value.keywords))
        if hasattr(value, "cache_info") and hasattr(value, "__wrapped__"):  # functools.cache
            return self.adopt(value.__wrapped__)
        if cls in (SimpleNamespace, argparse.Namespace) or is_record(cls):
            copied = self.remember(value, copy.copy(value))
            for name, item in getattr(value, "__dict__", {}).items():
                vars(copied)[name] = self.adopt(item)
            return copied
        if isinstance(value, (ModuleType, BuiltinFunctionType)):
            is_method = getattr(value, "__module__", "") is None
            if is_method or is_library(value):
                return value
        elif is_library(cls):
            return value
        elif isinstance(value, numbers.Number) and hasattr(value, "item"):  # NumPy's scalars
            return value.item()
        elif hasattr(value, "__dict__") and cls.__new__ is object.__new__:
            return self.instance(value)
        raise NotSupportedError(
            f"Python value {value!r:.80} of type '{cls.__name__}' cannot be used in scripted code. "
            "Use it in a function that is marked with jit.ignore"
        )

    # Functions

    def function(self, function: Any, owner: type | None = None, is_entry: bool = False) -> Any:
        """`owner` is the class of a method. Only methods and entries infer tensors."""
        wrapper, wrapped = vars(function).get("_jit_stands_for", (None, None))
        function = wrapped if wrapper is function else function
        name, mark = function.__name__.strip("<>"), mark_of(function)
        if id(function) in self.made:
            return self.made[id(function)][1]
        if is_library(function):
            return function
        if mark == "unused":
            reason = f"This Python function is annotated to be ignored and cannot be run: {name}"
            return PythonCall(name, None, reason)
        if mark == "ignore":
            return self.remember(function, PythonCall(name, function, "it is marked jit.ignore"))
        if (tree := _source.tree_of(function)) is None:
            warnings.warn(f"the source of {name} cannot be found: it runs as Python", stacklevel=2)
            return self.remember(function, PythonCall(name, function, "its source was not found"))
        code = function.__code__
        origin = f"{code.co_filename.rpartition('/')[2]}:{code.co_firstlineno}"
        held = Definition(name, origin=origin)
        made = self.remember(function, (ScriptMethod if owner else ScriptFunction)(held))
        made.__doc__ = function.__doc__
        try:
            rewriter = Rewriter(function, tree, self.adopt, owner, is_entry)
            made.tree, made.filename = rewriter.rewritten(), code.co_filename
            held.defaults = self.adopt(_signatures.defaults_of(function))
        except FrontendError as error:
            # Functions that it calls may already refer to it.
            held.source = f"def failed(*args, **kwargs):\n    _jit.fail({str(error)!r})\n"
            made.tree = None
            del self.made[id(function)]
            raise
        held.source, held.names = f"{ast.unparse(made.tree)}\n", rewriter.names
        held.types = {
            key: _types.ANY if each == _types.INFERRED and not (owner or is_entry) else each
            for key, each in rewriter.types.items()
        }
        for key, default in held.defaults.items():
            with contextlib.suppress(_types.Mismatch):
                held.defaults[key] = _types.convert(default, rewriter.types.get(key, _types.ANY))
        self.rewriters[id(made)] = rewriter
        self.read |= rewriter.foreign
        return made

    def member(self, value: Any, owner: type) -> Any:
        """What stands for an attribute of a class."""
        if isinstance(value, _script.script_method):
            value = value.function
        if isinstance(value, FunctionType):
            return self.function(value, owner)
        if isinstance(value, staticmethod):
            return staticmethod(self.adopt(value.__func__))
        if isinstance(value, classmethod):
            return classmethod(self.member(value.__func__, owner))
        if isinstance(value, functools.cached_property):
            return property(self.member(value.func, owner))
        if isinstance(value, property):
            return property(*(f and self.member(f, owner) for f in (value.fget, value.fset)))
        return self.adopt(value)

    # Classes

    def named_class(self, cls: type) -> type:
        """A class that the code names, and so may instantiate: it gets all its members."""
        if (
            is_library(cls)
            or is_record(cls)
            or issubclass(cls, (Tensor, mytorch.autograd.Function))
        ):
            return cls
        twin = self.twin_class(cls)
        if cls not in self.whole and not issubclass(cls, nn.Module):
            self.whole.add(cls)
            for name in dir(cls):
                self.class_members(cls, name, required=False)
        return twin

    def twin_class(self, cls: Any) -> type:
        if cls in self.classes or "_jit_twin" in vars(cls):
            return self.classes.get(cls) or cls._jit_twin
        if is_library(cls):
            return _script.layer_class(cls) if issubclass(cls, nn.Module) else cls
        if cls.__flags__ & (1 << 8):
            raise NotSupportedError(f"the compiled class {cls.__name__} cannot be scripted")
        kept = [base for base in cls.__bases__ if base not in (typing.Generic, typing.Protocol)]
        twin = _script.new_class(cls.__name__, tuple(dict.fromkeys(map(self.twin_class, kept))))
        if issubclass(cls, nn.Module):
            twin._jit_constants = _signatures.constants_of(cls)
        else:
            twin._jit_original = cls
        self.classes[cls] = twin
        return typing.cast(type, twin)

    def class_members(self, cls: type, name: str, required: bool) -> list[Any]:
        """Gives the twins each definition of `name` in the bases, since `super()` may reach it."""
        made: list[Any] = []
        for base in cls.__mro__:
            if base not in self.classes or name not in vars(base) or name in _NEVER:
                continue
            twin, value = self.classes[base], vars(base)[name]
            is_special = name.startswith(("__", "_abc_", "_jit_")) and not callable(value)
            if is_special and not isinstance(value, (staticmethod, classmethod)):
                continue
            if name not in vars(twin):
                try:
                    setattr(twin, name, self.member(value, base))
                except FrontendError as error:
                    if required and not made:
                        raise
                    failing = PythonCall(name, None, f"{name} could not be scripted: {error}")
                    setattr(twin, name, failing if callable(value) else property(failing))
            made.append(vars(twin)[name])
        return made

    # Objects

    def instance(self, original: Any) -> Any:
        cls = type(original)
        twin = self.remember(original, object.__new__(self.twin_class(cls)))
        self.instances.append(each := _Instance(original, twin))
        vars(twin).update({k: self.adopt(v) for k, v in vars(original).items() if _is_plain(v)})
        for name in dir(cls):
            if name.startswith("__") and name not in ("__init__", "__new__", "__repr__", "__str__"):
                self.offer(each, name)
        return twin

    def module(self, original: Any) -> Any:
        given = original
        if hasattr(type(original), "__prepare_scriptable__"):
            original = original.__prepare_scriptable__()
        cls, fields = type(original), vars(original)
        if "_parameters" not in fields:
            raise RuntimeError(
                f"'{cls.__name__}' has not been initialized: call super().__init__()"
            )
        if any(
            isinstance(p, nn.parameter.UninitializedTensorMixin) for p in original.parameters(False)
        ):
            raise RuntimeError(f"'{cls.__name__}' has uninitialized parameters: run it once first")
        twin = self.remember(given, object.__new__(self.twin_class(cls)))
        self.instances.append(each := _Instance(original, twin))
        vars(twin).update(_blank_fields(), _python_only=set())
        # The code of a library's layer is not read, so it may use any attribute.
        keeps_all = any(_script.is_layer(base) for base in cls.__mro__)
        for name, value in fields.items():
            if name in _MODULE_FIELDS:
                if not name.startswith(("_state_dict", "_load_state_dict")):
                    vars(twin)[name] = self.adopt(value)
            elif _is_plain(value):
                vars(twin)[name] = self.adopt(value)
            else:
                vars(twin)[name] = value
                twin._python_only.add(name)
                if keeps_all:
                    self.offer(each, name)
        for base in cls.__mro__:
            if base in self.classes:
                self.declared_members(each, base, keeps_all)
        return twin

    def graft(self, original: nn.Module, traced: Any, names: list[str]) -> None:
        """Scripts methods of a module onto its traced copy, whose other methods stay traces."""
        self.classes |= {cls: type(traced) for cls in type(original).__mro__ if not is_library(cls)}
        self.instances.append(each := _Instance(original, self.remember(original, traced)))
        for name in names:
            self.require(each, name)
        self.complete()

    def declared_members(self, each: _Instance, base: type, overrides_layer: bool) -> None:
        """The members of a module that are kept whether or not its code names them."""
        layers = [cls for cls in base.__mro__ if _script.is_layer(cls)] if overrides_layer else []
        for name, value in list(vars(base).items()):
            mark = mark_of(value)
            if name in ("__getstate__", "__setstate__") and mark == "export":
                alias = f"_jit{name}"
                if not hasattr(each.twin, alias):
                    setattr(self.classes[base], alias, made := self.member(value, base))
                    self.follow(each, [made], required=True)
            elif name == "forward" or mark == "export" or isinstance(value, _script.script_method):
                self.require(each, name)
            elif mark == "ignore" and name not in vars(self.classes[base]):
                for made in self.class_members(base, name, required=False):
                    if isinstance(made, PythonCall):
                        made.is_called = False
            elif (
                name in _CONTAINER_METHODS
                or name in each.twin._jit_constants
                or (overrides_layer and isinstance(value, property))  # a parametrized weight
                or (not name.startswith("__") and any(hasattr(cls, name) for cls in layers))
            ) and name not in ("reset_parameters", "_jit_constants"):
                self.offer(each, name)

    def offer(self, each: _Instance, name: str) -> None:
        """Gives an object an attribute that the code may read."""
        is_inherited = isinstance(each.twin, nn.Module) and hasattr(nn.Module, name)
        if is_inherited and name not in ("forward", "__call__"):
            each.seen.add(name)  # `to` and `train` stay the library's
        elif name not in each.seen:
            with contextlib.suppress(FrontendError):
                self.require(each, name, required=False)

    def require(self, each: _Instance, name: str, required: bool = True) -> None:
        if name in each.seen:
            return
        each.seen.add(name)
        try:
            if name in vars(each.original) and name not in _MODULE_FIELDS:
                vars(each.twin)[name] = self.adopt(vars(each.original)[name])
                vars(each.twin).get("_python_only", set()).discard(name)
            self.follow(each, self.class_members(type(each.original), name, required), required)
        except FrontendError:
            each.seen -= {name} if required else set()
            raise

    def follow(self, each: _Instance, members: list[Any], required: bool) -> None:
        """Gives an object the attributes that these members of its class read."""
        for made in members:
            parts = [getattr(made, part, None) for part in ("fget", "fset", "__func__")]
            if isinstance(made, PythonCall):
                made.is_called = True
            for rewriter in filter(None, map(self.rewriters.get, map(id, [made, *parts]))):
                for name, node in rewriter.required.items() if required else ():
                    self.require_at(each, name, rewriter, node)
                for name in rewriter.own:
                    self.offer(each, name)
            required = False  # the rest are overridden

    def require_at(self, each: _Instance, name: str, rewriter: Rewriter, node: ast.AST) -> None:
        holder = each.original
        is_there = hasattr(type(holder), name) or hasattr(holder, name)
        if not is_there and name not in rewriter.written:
            rewriter.refuse(f"Module '{type(holder).__name__}' has no attribute '{name}'", node)
        try:
            self.require(each, name)
        except FrontendError as error:
            rewriter.refuse(f"{error}\n'{name}' is used here", node, type(error))
