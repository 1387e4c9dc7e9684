"""Finding a function's syntax tree, and telling the program's code from the library's."""

import ast
import inspect
import linecache
import os
import sys
from types import CodeType, FunctionType, ModuleType
from typing import Any

from mytorch.serialization._names import is_ours

_STANDARD_LIBRARY = os.path.dirname(os.__file__)


def is_library_module(name: Any) -> bool:
    """Whether every process that loads an archive has this module: mytorch's, or Python's."""
    if not isinstance(name, str):
        return False
    path = getattr(sys.modules.get(name), "__file__", None) or _STANDARD_LIBRARY
    standard = name.partition(".")[0] in sys.stdlib_module_names
    return is_ours(name) or (standard and path.startswith(_STANDARD_LIBRARY))


def is_library(thing: Any) -> bool:
    """Whether an archive can refer to a module, class or function by its name."""
    if isinstance(thing, ModuleType):
        return is_library_module(thing.__name__)
    if not is_library_module(thing.__module__) or "<" in thing.__qualname__:
        return False
    if not isinstance(thing, type) or thing.__flags__ & (1 << 8):  # the flag of types made in C
        return True
    found: Any = sys.modules.get(thing.__module__) or sys.modules.get(f"my{thing.__module__}")
    for step in thing.__qualname__.split("."):
        found = getattr(found, step, None)
    return found is thing  # unlike the class of a GraphModule, or of a parametrized layer


def tree_of(function: FunctionType) -> ast.FunctionDef | None:
    """The definition with its file's line numbers, or None if the source is not to be had."""
    code = function.__code__
    lines = linecache.getlines(code.co_filename, function.__globals__)
    if not 0 < code.co_firstlineno <= len(lines):
        return None
    if code.co_name == "<lambda>":
        return _lambda_tree(code, ast.parse("".join(lines)))
    block = "".join(inspect.getblock(lines[code.co_firstlineno - 1 :]))
    indented = block[0].isspace()  # dedenting would change strings, and the columns
    text = "if 1:\n" * indented + block
    try:
        module = ast.parse(text, type_comments=True)
    except SyntaxError:  # a comment that only looks like a type
        module = ast.parse(text)
    tree: Any = ast.increment_lineno(module, code.co_firstlineno - 1 - indented).body[0]
    tree = tree.body[0] if indented else tree
    return tree if isinstance(tree, ast.FunctionDef) and tree.name == code.co_name else None


def _lambda_tree(code: CodeType, module: ast.Module) -> ast.FunctionDef | None:
    found = [
        node
        for node in ast.walk(module)
        if isinstance(node, ast.Lambda) and node.lineno == code.co_firstlineno
    ]
    if len(found) > 1 and hasattr(code, "co_positions"):
        spots = [(at[0], at[2]) for at in code.co_positions() if at[2] is not None and at[3]]
        found = [node for node in found if all(_holds(node.body, spot) for spot in spots)][-1:]
    if len(found) != 1:
        return None
    tree: Any = ast.parse("def function(): return").body[0]
    tree.args, tree.body[0].value = found[0].args, found[0].body
    ast.copy_location(tree.body[0], found[0].body)
    return ast.copy_location(tree, found[0])


def _holds(node: Any, spot: tuple[Any, Any]) -> bool:
    return bool((node.lineno, node.col_offset) <= spot <= (node.end_lineno, node.end_col_offset))


def showing(message: str, function: FunctionType, node: Any) -> str:
    """The message, and the line that it is about."""
    filename = function.__code__.co_filename
    line = linecache.getline(filename, node.lineno).rstrip()
    end = node.end_col_offset if node.end_lineno == node.lineno else len(line)
    marks = " " * node.col_offset + "~" * (end - node.col_offset)
    return f'{message}:\n  File "{filename}", line {node.lineno}\n{line}\n{marks} <--- HERE'
