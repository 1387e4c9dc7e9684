"""The types that an expression shows at a glance, so that a wrong annotation fails early."""

import ast
from collections.abc import Callable

from ._types import ANY, TENSOR, Type, of_example

_BUILTINS = {"len": "int", "int": "int", "float": "float", "bool": "bool", "str": "str"}
_NUMBERS = ("bool", "int", "float", "complex")
_SEQUENCES = ("List", "Tuple", "Tuple...", "BroadcastingList")


def type_of(node: ast.expr, known: Callable[[str], Type | None]) -> Type:
    """Any unless it is certain. `known` gives a name's type, or None for a builtin."""
    match node:
        case ast.Constant(value):
            return of_example(value)
        case ast.JoinedStr():
            return ("str",)
        case ast.Name(name):
            return known(name) or ANY
        case ast.Tuple(items) if not any(isinstance(item, ast.Starred) for item in items):
            return ("Tuple", *(type_of(item, known) for item in items))
        case ast.List(items):
            return ("List", type_of(items[0], known) if items else ANY)
        case ast.Dict() | ast.DictComp():
            return ("Dict", ANY, ANY)
        case ast.ListComp():
            return ("List", ANY)
        case ast.Call(ast.Name(name)) if name in _BUILTINS and known(name) is None:
            return (_BUILTINS[name],)
        case ast.Attribute(tensor, "shape") | ast.Call(ast.Attribute(tensor, "size"), [], []):
            return ("List", ("int",)) if type_of(tensor, known) == TENSOR else ANY
        case ast.BinOp(left, ast.Add() | ast.Sub() | ast.Mult() | ast.Div() as operator, right):
            kinds = {type_of(left, known)[0], type_of(right, known)[0]}
            if kinds <= {"int", "float"}:
                return ("float",) if "float" in kinds or type(operator) is ast.Div else ("int",)
            return TENSOR if kinds <= {"Tensor", "int", "float"} else ANY
    return ANY


def may_fit(found: Type, wanted: Type, unwraps: bool) -> bool:
    """False if no value of one type converts to the other. `unwraps` lets a tensor be a number."""
    kind, *items = found
    if kind in ("Any", "Union", "class", "BroadcastingList") or wanted[0] in ("Any", "class"):
        return True
    if wanted[0] == "Union":
        return any(may_fit(found, option, unwraps) for option in wanted[1:])
    if kind == wanted[0] == "Tuple":
        pairs = zip(items, wanted[1:])
        return len(found) == len(wanted) and all(may_fit(*pair, unwraps) for pair in pairs)
    if kind in _SEQUENCES and wanted[0] in _SEQUENCES:
        return wanted[0] == "Tuple" or all(may_fit(item, wanted[1], unwraps) for item in items)
    if wanted[0] == "BroadcastingList":
        return may_fit(found, wanted[1], unwraps)
    if wanted[0] in _NUMBERS and kind in _NUMBERS:
        return _NUMBERS.index(kind) <= max(_NUMBERS.index(wanted[0]), 1)
    if kind == "Tensor" and wanted[0] in _NUMBERS:
        return unwraps
    # TorchScript has dtypes as integers.
    return kind == wanted[0] or {kind, wanted[0]} in ({"str", "Device"}, {"dtype", "int"})


def can_end(statements: list[ast.stmt], is_free: Callable[[ast.expr], bool]) -> bool:
    """Whether they surely have a path with no return. `is_free`: a test can go both ways."""

    def passes(statement: ast.stmt) -> bool:
        if isinstance(statement, ast.If) and is_free(statement.test):
            return can_end(statement.body, is_free) or can_end(statement.orelse, is_free)
        exits = ast.Return, ast.Raise, ast.Assert, ast.Yield, ast.YieldFrom
        return not any(isinstance(node, exits) for node in ast.walk(statement))

    return all(map(passes, statements))
