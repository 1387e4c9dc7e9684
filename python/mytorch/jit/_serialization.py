"""`save` and `load`. An archive is laid out as a checkpoint is; docs/jit.md has the format."""

import dataclasses
import enum
import functools
import importlib
import io
import os
import pickle
import threading
from collections import namedtuple
from types import FunctionType, MethodType, ModuleType, SimpleNamespace
from typing import Any

from mytorch._alias.naming import own_name
from mytorch.nn.modules.module import _blank_fields
from mytorch.serialization import _archive, _options
from mytorch.serialization._files import Damaged, Window, opened_for_reading, opened_for_writing
from mytorch.serialization._pickling import Loading, Saving
from mytorch.serialization._zip_writer import ZipWriter

from . import _types
from ._function import Definition, PythonCall, ScriptFunction, ScriptMethod
from ._program import Program, is_record
from ._script import RecursiveScriptModule, ScriptModule, layer_class, new_class
from ._source import is_library

VERSION = 1

# Archives name the functions from here to the pickler.


def _function(name: str, is_method: bool) -> ScriptFunction:
    return (ScriptMethod if is_method else ScriptFunction)(Definition(name))


def _define(function: ScriptFunction, fields: dict[str, Any]) -> None:
    vars(function.definition).update(fields)


def _failing(name: str, reason: str) -> PythonCall:
    return PythonCall(name, None, reason)


def _same(value: Any) -> Any:
    return value


def _bound(function: Any, holder: Any) -> MethodType:
    return MethodType(function, holder)


def _set_members(cls: type, members: dict[str, Any]) -> None:
    for name, value in members.items():
        setattr(cls, name, value)


def _blank(cls: type) -> Any:
    return object.__new__(cls)


def _set_fields(instance: Any, fields: dict[str, Any]) -> None:
    vars(instance).update(fields)


def _restore_module(module: Any, state: tuple[Any, ...]) -> None:
    fields, *exported = state
    vars(module).update(_blank_fields())
    module.__setstate__(fields)
    if exported:
        module._jit__setstate__.run(module, *exported)


def _named_tuple(name: str, fields: tuple[str, ...], defaults: tuple[Any, ...]) -> type:
    return namedtuple(name, fields, defaults=defaults, module="__torch__")


def _enumeration(name: str, bases: tuple[type, ...], members: list[tuple[str, Any]]) -> Any:
    *mixed, base = bases
    made: Any = base(name, members, module="__torch__", type=mixed[0] if mixed else None)

    def equals(self: Any, other: Any) -> bool:
        """A member equals that of the class which it was saved from."""
        if isinstance(other, enum.Enum) and type(other).__name__ == name:
            return bool(self.name == other.name)
        return issubclass(made, (int, str)) and self.value == other

    made.__eq__, made.__ne__ = equals, lambda self, other: not equals(self, other)
    return made


def _data_class(name: str, fields: list[Any], options: dict[str, Any], post_init: bool) -> type:
    listed = [(key, Any, dataclasses.field(**settings)) for key, settings in fields]
    namespace = {"__post_init__": None} if post_init else {}  # the members come later
    made = dataclasses.make_dataclass(name, listed, namespace=namespace, **options)
    made.__module__ = "__torch__"
    return made


def _record_recipe(cls: Any) -> tuple[Any, ...]:
    if issubclass(cls, enum.Enum):
        bases = [base for base in cls.__mro__[:-1] if is_library(base)]
        base = next(base for base in bases if issubclass(base, enum.Enum))
        mixed = [each for each in bases if each in (int, float, str) and not issubclass(base, each)]
        members = [(name, member.value) for name, member in cls.__members__.items()]
        return _enumeration, (cls.__name__, (*mixed, base), members)
    if _types.is_named_tuple(cls):
        return _named_tuple, (cls.__name__, cls._fields, tuple(cls._field_defaults.values()))
    fields = []
    for each in dataclasses.fields(cls):
        keys = ("default", "default_factory", "init", "compare", "kw_only")
        settings = {
            k: getattr(each, k) for k in keys if getattr(each, k) is not dataclasses.MISSING
        }
        fields.append((each.name, settings))
    options = {key: getattr(cls.__dataclass_params__, key) for key in ("eq", "order", "frozen")}
    return _data_class, (cls.__name__, fields, options, hasattr(cls, "__post_init__"))


class _Pickler(pickle._Pickler):
    """Stores the program's classes and functions whole, and the library's by name."""

    @functools.cached_property
    def program(self) -> Program:
        """For what was not scripted yet: the methods of records, and hooks that came later."""
        return Program()

    def reducer_override(self, obj: Any) -> Any:
        if isinstance(obj, ScriptFunction):
            args = obj.name, isinstance(obj, ScriptMethod)
            return _function, args, vars(obj.definition), None, None, _define
        if isinstance(obj, PythonCall):
            if obj.function is not None and obj.is_called:
                raise _cannot_export(obj.name, obj.reason)
            reason = f"{obj.name} was left to Python, so the archive does not have it"
            return _failing, (obj.name, obj.reason if obj.function is None else reason)
        if isinstance(obj, ScriptModule):
            return self.reduce_module(obj._as_scripted())
        if isinstance(obj, type):
            return NotImplemented if is_library(obj) else self.reduce_class(obj)
        if isinstance(obj, FunctionType) and not is_library(obj):
            made = self.program.adopt(obj)
            self.program.complete()
            return _same, (made,)
        if isinstance(obj, ModuleType):
            return importlib.import_module, (obj.__name__,)
        if isinstance(obj, threading.local):  # the library's state, such as parametrize's cache
            home = importlib.import_module(own_name(type(obj).__module__))
            for name in (name for name, value in vars(home).items() if value is obj):
                return getattr, (home, name)
        if isinstance(obj, MethodType) and isinstance(obj.__func__, (ScriptFunction, PythonCall)):
            return _bound, (obj.__func__, obj.__self__)
        if isinstance(obj, (staticmethod, classmethod)):
            return type(obj), (obj.__func__,)
        if isinstance(obj, property):
            return property, (obj.fget, obj.fset)
        if "_jit_twin" in vars(type(obj)) and type(obj).__new__ is object.__new__:
            return _blank, (type(obj),), vars(obj), None, None, _set_fields
        return NotImplemented

    def reduce_module(self, module: Any) -> Any:
        omitted = {*vars(module).get("_python_only", ()), "_python_only", "_scripted_class"}
        fields = module.__getstate__()
        if isinstance(fields, dict):
            fields = {name: value for name, value in fields.items() if name not in omitted}
        exported = [module._jit__getstate__()] if hasattr(module, "_jit__getstate__") else []
        return _blank, (type(module),), (fields, *exported), None, None, _restore_module

    def reduce_class(self, cls: Any) -> Any:
        if "_jit_layer" in vars(cls):
            return layer_class, (cls._jit_layer,)
        if is_record(cls):
            return *_record_recipe(cls), self.written_members(cls), None, None, _set_members
        if "_jit_twin" not in vars(cls):
            raise _cannot_export(cls.__name__, "it is a class that was not scripted")
        if cls._jit_twin is not cls:
            return _same, (cls._jit_twin,)
        omitted = ("__module__", "__dict__", "__weakref__", "__doc__", "__abstractmethods__")
        omitted += ("_abc_impl", "_jit_twin", "_jit_original", "__slotnames__")  # type: ignore[assignment]
        members = {name: value for name, value in vars(cls).items() if name not in omitted}
        return new_class, (cls.__name__, cls.__bases__), members, None, None, _set_members

    def written_members(self, cls: Any) -> dict[str, Any]:
        """The methods of a record that its author wrote, as opposed to Python."""
        members = {}
        for base in reversed(cls.__mro__):
            for name, value in {} if is_library(base) else vars(base).items():
                inner = getattr(value, "__func__", None) or getattr(value, "fget", None) or value
                is_written = isinstance(inner, ScriptFunction) or (
                    isinstance(inner, FunctionType)
                    and inner.__globals__.get("__name__") == base.__module__
                    and inner.__code__.co_filename != "<string>"
                )
                if is_written:
                    members[name] = self.program.member(value, base)
        self.program.complete()
        return members


def _cannot_export(name: str, reason: str) -> RuntimeError:
    return RuntimeError(
        f"Could not export Python function call '{name}': {reason}. Remove its uses, put them "
        "under `if not jit.is_scripting()`, or mark the function that has them with jit.unused"
    )


def save(m: Any, f: Any, _extra_files: dict[str, Any] | None = None) -> None:
    """Writes a scripted or traced program, and `_extra_files` by name, to a path or a binary file.

    A path keeps its old contents if this fails.
    """
    if not isinstance(m, (ScriptModule, ScriptFunction)):
        raise _NotScripted(
            f"jit.save takes the result of jit.script or jit.trace, not a {type(m).__name__}"
        )
    extras = {}
    for name, data in (_extra_files or {}).items():
        if not isinstance(name, str) or not isinstance(data, (str, bytes)):
            raise TypeError(
                f"_extra_files maps names to text or bytes, not {name!r} to {type(data)}"
            )
        extras[f"extra/{name}"] = data.encode() if isinstance(data, str) else data
    saving = Saving(m, SimpleNamespace(Pickler=_Pickler), 4, legacy=False)
    records = {"jit_version": b"%d\n" % VERSION, "program.pkl": saving.pickle, **extras}
    with opened_for_writing(f) as file:
        archive = ZipWriter(file, _options.get_crc32_options())
        for name, data in records.items():
            archive.add(f"archive/{name}".encode(), memoryview(data))
        for key, storage, _ in saving.storages.values():
            archive.add(f"archive/data/{key}".encode(), memoryview(storage.cpu()))
        archive.finish()


class _NotScripted(TypeError, AttributeError):
    """PyTorch raises the second."""


class _NoSuchFile(FileNotFoundError, ValueError):
    """PyTorch raises the second."""


def to_bytes(program: Any, extra_files: dict[str, Any] | None) -> bytes:
    save(program, buffer := io.BytesIO(), extra_files)
    return buffer.getvalue()


def _checked_records(file: Window) -> _archive.Records:
    if not _archive.is_archive(file):
        raise RuntimeError("this is not an archive from jit.save. If it is a checkpoint, call load")
    records = _archive.Records(file)
    if "constants.pkl" in records.infos:
        raise RuntimeError(_archive.TORCHSCRIPT_REFUSAL)
    if "data.pkl" in records.infos:
        raise RuntimeError("this is a checkpoint, and not an archive from jit.save: call load")
    version = records.read("jit_version").strip()
    if not version.isdigit():
        raise Damaged(f"its version is {version[:20]!r}")
    if int(version) > VERSION:
        raise RuntimeError(
            f"this archive has format version {int(version)}, and this release of mytorch reads "
            f"up to version {VERSION}: upgrade mytorch"
        )
    return records


def load(f: Any, map_location: Any = None, _extra_files: dict[str, Any] | None = None) -> Any:
    """Reads what `save` wrote. **The archive can run any code**, so load only what you trust.

    Each key of `_extra_files` is given the bytes of that file, which are empty if there is none.
    """
    if isinstance(f, (str, os.PathLike)) and (os.path.isdir(f) or not os.path.exists(f)):
        fault = "is a directory" if os.path.isdir(f) else "does not exist"
        raise _NoSuchFile(f"The provided filename {f} {fault}")
    loading = Loading(map_location, pickle, False, {})
    with opened_for_reading(f) as opened:
        file = Window.rest_of(opened)
        records = _checked_records(file)
        paths = {name: f"extra/{name}".encode().decode("cp437") for name in _extra_files or ()}
        extras = {k: records.read(v) if v in records.infos else b"" for k, v in paths.items()}
        program = loading.unpickle(
            io.BytesIO(records.read("program.pkl")),
            lambda wanted: records.storage(f"data/{wanted.key}", wanted.nbytes),
        )
        file.finish(file.size)
    if _extra_files:
        _extra_files.update(extras)
    if isinstance(program, ScriptFunction):
        cls = new_class("PlaceholderModule", (RecursiveScriptModule,))
        cls.forward = program
        return cls()
    return program
