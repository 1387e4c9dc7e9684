"""A function as its source and the values of its free names, and the border to plain Python."""

import ast
import builtins
import functools
import inspect
import linecache
import traceback
import types
import zlib
from dataclasses import dataclass, field
from typing import Any, NoReturn

import mytorch
from mytorch import Tensor

from . import _runtime, _types
from ._marks import state
from .frontend import Error

RUNTIME = "_jit"  # what source calls the module `_runtime`


@dataclass
class Definition:
    """All that an archive holds of a function. Annotations and defaults in `source` are not run."""

    name: str
    source: str = ""
    names: dict[str, Any] = field(default_factory=dict)
    defaults: dict[str, Any] = field(default_factory=dict)
    types: dict[str, _types.Type] | None = None  # by parameter, and "return". None checks nothing.
    origin: str = "trace"
    graph: Any = None


class ScriptFunction:
    """ScriptFunction(definition)

    A scripted or traced function. It checks its arguments and its result.
    """

    def __init__(self, definition: Definition) -> None:
        self.definition = definition
        self.tree: ast.Module | None = None  # with the lines of `filename`, until it is saved
        self.filename = ""
        self.__name__ = self.name = definition.name
        self.__qualname__ = self.qualified_name = f"__torch__.{definition.name}"

    @property
    def code(self) -> str:
        """The source, as it was rewritten or generated."""
        return self.definition.source

    @property
    def graph(self) -> Any:
        """The `fx.Graph` of a trace."""
        if self.definition.graph is None:
            raise mytorch._not_yet.NotYetError(
                f"{self.name} was scripted, so it has `code` but no graph: only traces have one"
            )
        return self.definition.graph

    inlined_graph = graph

    @functools.cached_property
    def run(self) -> types.FunctionType:
        """The bare function."""
        held, filename = self.definition, self.filename
        if self.tree is None:
            filename = f"<jit {zlib.crc32(held.source.encode()):08x} of {held.origin}>"
            linecache.cache[filename] = (0, None, held.source.splitlines(True), filename)
        outer = compile(self.tree or held.source, filename, "exec", dont_inherit=True)
        code = [each for each in outer.co_consts if isinstance(each, types.CodeType)][-1]
        positional = code.co_varnames[: code.co_argcount]
        defaults = tuple(held.defaults[name] for name in positional if name in held.defaults)
        names = {**held.names, RUNTIME: _runtime, "__builtins__": builtins, "__name__": "__torch__"}
        function = types.FunctionType(code, names, held.name, defaults)
        function.__kwdefaults__ = {k: v for k, v in held.defaults.items() if k not in positional}
        return function

    @functools.cached_property
    def declared(self) -> dict[str, _types.Type]:
        """The types that calls within scripted code are held to."""
        unsaid = _types.ANY, _types.INFERRED
        return {k: each for k, each in (self.definition.types or {}).items() if each not in unsaid}

    @property
    def __signature__(self) -> inspect.Signature:
        return inspect.signature(self.run)

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        if state.inside:
            if not self.declared:
                return self.run(*args, **kwargs)
            args, kwargs = self._arguments(args, kwargs, self.declared, _types.passed)
            return self._result(self.run(*args, **kwargs))
        if state.tracer is not None:
            return state.tracer.call(self, args, kwargs)
        if self.definition.types is not None:
            self._check_binding(args, kwargs)
            args, kwargs = self._arguments(args, kwargs, self.definition.types, _types.convert)
        state.inside = True
        try:
            result = self.run(*args, **kwargs)
        except Exception as error:
            raise _as_jit_error(error) from None
        finally:
            state.inside = False
        return _for_python(self._result(result))

    def _check_binding(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
        code = self.run.__code__
        if len(args) > code.co_argcount and not code.co_flags & inspect.CO_VARARGS:
            self._refuse(
                f"expected at most {code.co_argcount} argument(s) but received {len(args)}"
            )
        given = min(len(args), code.co_argcount)
        rest = code.co_varnames[given : code.co_argcount + code.co_kwonlyargcount]
        for name in kwargs:
            if name in code.co_varnames[:given]:
                self._refuse(f"got the argument '{name}' twice")
            if name not in rest and not code.co_flags & inspect.CO_VARKEYWORDS:
                self._refuse(f"got an Unknown keyword argument '{name}'")
        for name in rest:
            if name not in kwargs and name not in self.definition.defaults:
                self._refuse(f"is missing value for argument '{name}'")

    def _arguments(self, args: Any, kwargs: Any, wanted: Any, convert: Any) -> tuple[Any, Any]:
        def one(name: str, value: Any) -> Any:
            return self._argument(name, value, wanted[name], convert) if name in wanted else value

        names = self.run.__code__.co_varnames[: self.run.__code__.co_argcount]
        args = (*map(one, names, args), *args[len(names) :])
        return args, {name: one(name, value) for name, value in kwargs.items()}

    def _argument(self, name: str, value: Any, wanted: _types.Type, convert: Any) -> Any:
        if wanted[0].startswith("Tensor") and isinstance(value, Tensor):
            return value
        if value is None and self.definition.defaults.get(name, ...) is None:
            return None
        try:
            return convert(value, wanted)
        except _types.Mismatch:
            pass
        why = f". Inferred '{name}' to be of type 'Tensor' because it has no annotation"
        self._refuse(
            f"Expected a value of type '{_types.text(wanted)}' for argument '{name}' but instead "
            f"found type '{type(value).__name__}': {value!r:.100}"
            + why
            * (wanted == _types.INFERRED)
        )

    def _result(self, value: Any) -> Any:
        if (wanted := self.declared.get("return")) is None:
            return value
        try:
            return _types.fit(value, wanted)
        except _types.Mismatch:
            pass
        self._refuse(
            f"Return value was annotated as having type {_types.text(wanted)} but is actually of "
            f"type {type(value).__name__}"
        )

    def _refuse(self, problem: str) -> NoReturn:
        raise RuntimeError(f"{self.name}() {problem}.\nDeclaration: {self.schema}")

    @property
    def schema(self) -> str:
        """The name with the types of the parameters and the result."""
        wanted = dict(self.definition.types or {})
        result = _types.text(wanted.pop("return", _types.ANY))
        listed = ", ".join(f"{name}: {_types.text(each)}" for name, each in wanted.items())
        return f"{self.name}({listed}) -> {result}"

    def save(self, f: Any, _extra_files: dict[str, Any] | None = None) -> None:
        """The same as `jit.save(self, f)`."""
        mytorch.jit.save(self, f, _extra_files)

    def save_to_buffer(self, _extra_files: dict[str, Any] | None = None) -> bytes:
        """The bytes that `save` would write."""
        return mytorch.jit._serialization.to_bytes(self, _extra_files)

    def __deepcopy__(self, memo: object) -> "ScriptFunction":
        return self

    def __copy__(self) -> "ScriptFunction":
        return self

    def __reduce__(self) -> NoReturn:
        raise RuntimeError(f"the scripted function {self.name} cannot be pickled: use jit.save")

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.schema}>"


class ScriptMethod(ScriptFunction):
    """A scripted or traced function that binds to the instances of its class."""

    def __get__(self, instance: Any, owner: Any = None) -> Any:
        return self if instance is None else types.MethodType(self, instance)


@dataclass(eq=False)
class PythonCall:
    """A function that is left to Python, or with no `function`, one whose calls fail."""

    name: str
    function: Any
    reason: str
    is_called: bool = True  # False for a method that only Python calls, which an archive omits

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        if self.function is None:
            raise Error(self.reason)
        outer, state.inside = state.inside, False
        try:
            return self.function(*args, **kwargs)
        finally:
            state.inside = outer

    def __get__(self, instance: Any, owner: Any = None) -> Any:
        return self if instance is None else types.MethodType(self, instance)

    def __deepcopy__(self, memo: object) -> "PythonCall":
        return self


def _for_python(value: Any) -> Any:
    """A result with plain lists for sizes, and with objects in the classes that Python knows."""
    cls = type(value)
    if cls is _types.Shape or cls is list:
        return [_for_python(item) for item in value]
    if cls is tuple:
        return tuple(map(_for_python, value))
    if cls is dict:
        return {key: _for_python(item) for key, item in value.items()}
    original = vars(cls).get("_jit_original")
    return _types.recast(value, original) if original else value


@functools.cache
def _error_class(raised: type) -> Any:
    try:
        return type("Error", (Error, raised), {"__module__": "mytorch.jit"})
    except TypeError:  # the two cannot be combined
        return Error


def _as_jit_error(error: Exception) -> Exception:
    """The same failure as a `jit.Error` that shows the line of the program."""
    if isinstance(error, Error):
        return error
    message = f"{type(error).__name__}: {error}"
    scripted = [(f, n) for f, n in traceback.walk_tb(error.__traceback__) if RUNTIME in f.f_globals]
    for frame, number in scripted[-1:]:
        filename = frame.f_code.co_filename
        message += f'\n  File "{filename}", line {number}, in {frame.f_code.co_name}'
        message += f"\n    {linecache.getline(filename, number).strip()}"
    raised: Any = type(error)
    cls = _error_class(raised)
    translated: Exception = cls.__new__(cls)
    translated.args = (message,)
    vars(translated).update(vars(error))
    return translated.with_traceback(error.__traceback__)
