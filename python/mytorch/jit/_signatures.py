"""The types and defaults that a function declares."""

import ast
import builtins
import contextlib
import sys
import typing
from collections.abc import Callable
from types import FunctionType
from typing import Any

import mytorch

from . import _marks, _types, annotations


def outer_names(function: FunctionType) -> dict[str, Any]:
    """What a function can see beyond its own variables, apart from the builtins."""
    names = dict(function.__globals__)
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or ()):
        with contextlib.suppress(ValueError):  # not assigned yet
            names[name] = cell.cell_contents
    return names


def evaluate(annotation: Any, names: dict[str, Any]) -> Any:
    """An annotation that is text or syntax, as an object. One with unknown names is Any."""
    if isinstance(annotation, ast.expr):
        annotation = ast.unparse(annotation)
    usual = {**vars(typing), **vars(annotations), "torch": mytorch, "Device": mytorch.device}
    while isinstance(annotation, str):
        try:
            annotation = eval(annotation, {"__builtins__": builtins, **usual}, names)
        except (NameError, AttributeError, TypeError, SyntaxError):
            return Any
    return annotation


def declared_types(
    function: FunctionType, tree: ast.FunctionDef, is_method: bool, parse: Callable[[Any], Any]
) -> dict[str, _types.Type]:
    """By parameter and "return": from annotations, type comments or defaults. Else Tensor."""
    parameters = [*tree.args.posonlyargs, *tree.args.args, *tree.args.kwonlyargs][is_method:]
    declared: dict[str, Any] = {p.arg: p.type_comment for p in parameters if p.type_comment}
    if tree.type_comment:
        with contextlib.suppress(SyntaxError):
            comment = ast.parse(tree.type_comment, mode="func_type")
            listed = [each for each in comment.argtypes if ast.unparse(each) != "..."]
            declared |= zip((p.arg for p in reversed(parameters)), reversed(listed))
            declared["return"] = comment.returns
    declared |= function.__annotations__
    given = defaults_of(function)
    is_overloaded = (function.__module__, function.__qualname__) in _marks.overloaded
    found = {}
    for name in [p.arg for p in parameters]:
        if name in declared:
            found[name] = parse(declared[name])
        elif is_overloaded or not isinstance(given.get(name), (mytorch.Tensor, type(None))):
            found[name] = _types.ANY
        else:
            found[name] = _types.INFERRED
    return found | ({"return": parse(declared["return"])} if "return" in declared else {})


def defaults_of(function: FunctionType) -> dict[str, Any]:
    positional = function.__code__.co_varnames[: function.__code__.co_argcount]
    pairs = zip(reversed(positional), reversed(function.__defaults__ or ()))
    return dict(pairs) | (function.__kwdefaults__ or {})


def constants_of(cls: type) -> frozenset[str]:
    """The attributes that a class of the program lists in `__constants__` or declares Final."""
    found: set[str] = set()
    for base in cls.__mro__:
        if not str(base.__module__).startswith(("mytorch.", "torch.", "builtins")):
            found |= {*vars(base).get("__constants__", ())}
            names = vars(sys.modules[base.__module__]) if base.__module__ in sys.modules else {}
            for name, annotation in vars(base).get("__annotations__", {}).items():
                annotation = evaluate(annotation, names)
                if typing.Final in (annotation, typing.get_origin(annotation)):
                    found.add(name)
    return frozenset(found)
