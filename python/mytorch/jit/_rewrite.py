"""Checks one function, and rewrites it to need nothing but the values of its free names."""

import ast
import builtins
import dis
import itertools
import re
from collections.abc import Callable, Iterator
from types import CodeType, FunctionType, ModuleType
from typing import Any, NoReturn

import mytorch

from . import _evident, _marks, _signatures, _source, _types
from ._function import RUNTIME, ScriptFunction
from .frontend import FrontendError, NotSupportedError, UnsupportedNodeError

_UNKNOWN: Any = object()
_ELEMENTS = ("int", "float", "complex", "bool")
# TorchScript gives lists where these give tuples or views.
_LISTING = frozenset(
    """chunk split split_with_sizes tensor_split hsplit vsplit dsplit unbind meshgrid
    broadcast_tensors stride keys values items""".split()
)


class Rewriter(ast.NodeTransformer):
    """`adopt` gives what stands for a value in the scripted program. `owner` is a method's class.

    It notes the attributes that the function reads, since they say which methods to script.
    Only an entry's parameters with no annotation are sure to be tensors.
    """

    def __init__(
        self,
        function: FunctionType,
        tree: Any,
        adopt: Callable[[Any], Any],
        owner: type | None,
        is_entry: bool,
    ) -> None:
        self.function, self.tree, self.adopt = function, tree, adopt
        self.is_entry = is_entry or (owner is not None and function.__name__ == "forward")
        self.outer = _signatures.outer_names(function)
        parameters = [*tree.args.posonlyargs, *tree.args.args]
        self.receiver = parameters[0].arg if owner and parameters else None
        self.constants = _signatures.constants_of(owner) if owner else frozenset()
        self.assigned = {name for statement in tree.body for name in _bound_in(statement)}
        self.locals = self.assigned | set(_bound_in(tree.args))
        self.types = _signatures.declared_types(function, tree, bool(self.receiver), self.parse)
        self.names: dict[str, Any] = {}
        self.required: dict[str, ast.AST] = {}  # attributes of `self` that must exist
        self.own: set[str] = set()  # all attributes of `self`
        self.written: set[str] = set()
        self.foreign: set[str] = set()  # attributes of other objects
        self.guards = self.depth = 0

    def rewritten(self) -> ast.Module:
        tree = self.tree
        wanted = self.types.get("return", _types.ANY)
        if not _types.matches(None, wanted) and _evident.can_end(tree.body, self.is_free):
            opening = f"{tree.name} is annotated to return {_types.text(wanted)}"
            self.refuse(f"{opening}, but does not return along all paths", tree)
        has_docstring = ast.get_docstring(tree) is not None
        tree.body = self.block(tree.body[has_docstring:]) or [ast.Pass()]
        tree.decorator_list, tree.type_comment = [], None
        for parameter in ast.walk(tree.args):
            if isinstance(parameter, ast.arg):
                parameter.type_comment = None
        if getattr(tree, "type_params", None):
            tree.type_params = []
        return ast.fix_missing_locations(ast.Module([tree], []))

    def refuse(self, message: str, node: Any, kind: type = FrontendError) -> NoReturn:
        raise kind(_source.showing(message, self.function, node))

    def parse(self, annotation: Any) -> _types.Type:
        def adopt(cls: type) -> Any:
            try:
                return self.adopt(cls)
            except FrontendError:
                return object

        return _types.parse(_signatures.evaluate(annotation, self.outer), adopt)

    # Names

    def is_outer(self, name: str) -> bool:
        if name not in self.locals or name in self.function.__code__.co_freevars:
            return True
        # A variable of a comprehension may have the name of a global that is read elsewhere.
        return name in self.outer and name in _globals_read(self.function.__code__)

    def static(self, node: Any) -> Any:
        """The value of an outer name, or of a dotted path through modules."""
        if isinstance(node, ast.Name) and self.is_outer(node.id):
            return self.outer.get(node.id, vars(builtins).get(node.id, _UNKNOWN))
        if isinstance(node, ast.Attribute):
            module = self.static(node.value)
            if isinstance(module, ModuleType):
                try:
                    return getattr(module, node.attr)
                except AttributeError as error:
                    self.refuse(str(error), node)
        return _UNKNOWN

    def bind(self, name: str, value: Any, node: Any) -> None:
        try:
            self.names[name] = self.adopt(value)
        except FrontendError as error:
            problem = f"{error}\n'{ast.unparse(node)}' is used here"
            self.refuse(problem, node, type(error))

    def fresh(self, wish: str) -> str:
        name = re.sub(r"\W+", "_", wish).rstrip("_")
        while name in self.locals or name in self.outer or name in vars(builtins):
            name += "_"
        return name

    def visit_Name(self, node: ast.Name) -> Any:
        if node.id in self.outer and self.is_outer(node.id):
            self.bind(node.id, self.outer[node.id], node)
        elif self.is_outer(node.id) and node.id not in vars(builtins):
            self.refuse(f"undefined value {node.id}", node)
        return node

    def visit_Attribute(self, node: ast.Attribute) -> Any:
        module, is_read = self.static(node.value), isinstance(node.ctx, ast.Load)
        if isinstance(module, ModuleType):
            if not is_read:
                self.refuse("scripted code cannot assign to a global", node, NotSupportedError)
            value = self.static(node)
            if self.starts_in_library(node):
                return self.generic_visit(node)
            name = self.fresh(ast.unparse(node))
            self.bind(name, value, node)
            return ast.copy_location(ast.Name(name, ast.Load()), node)
        node.attr = self.mangled(node.attr)
        is_absent = is_read and not self.guards and not hasattr(mytorch.Tensor, node.attr)
        if is_absent and self.type_of(node.value) == _types.TENSOR:
            self.refuse(f"'Tensor' object has no attribute or method '{node.attr}'", node)
        self.note(node.value, node.attr, node if is_read else None)
        if not is_read and self.is_self(node.value):
            if node.attr in self.constants and self.function.__name__ != "__init__":
                self.refuse(f"Tried to set the constant attribute {node.attr}", node)
            self.written.add(node.attr)
        self.generic_visit(node)
        return _helper("sizes", node, node) if is_read and node.attr == "shape" else node

    def starts_in_library(self, node: Any) -> bool:
        while isinstance(node, ast.Attribute):
            node = node.value
        return _source.is_library(self.static(node))

    def mangled(self, name: str) -> str:
        scopes = self.function.__qualname__.split(".")[:-1]
        if name.startswith("__") and not name.endswith("__") and scopes and "<" not in scopes[-1]:
            return f"_{scopes[-1].lstrip('_')}{name}"
        return name

    def is_self(self, node: Any) -> bool:
        return isinstance(node, ast.Name) and node.id == self.receiver

    def note(self, holder: Any, name: str, needed_at: ast.AST | None = None) -> None:
        is_super = isinstance(holder, ast.Call) and self.static(holder.func) is super
        if not (self.is_self(holder) or is_super):
            self.foreign.add(name)
            return
        self.own.add(name)
        if needed_at and not self.guards:
            self.required.setdefault(name, needed_at)

    # Statements

    def block(self, statements: list[ast.stmt]) -> list[ast.stmt]:
        kept: list[ast.stmt] = []
        for statement in statements:
            made = self.visit(statement)
            kept += made if isinstance(made, list) else [made]
            if kept and isinstance(kept[-1], (ast.Return, ast.Raise)):
                break
        return kept

    def visit_Import(self, node: Any) -> NoReturn:
        kind = "global" if isinstance(node, ast.Global) else "import"
        self.refuse(f"{kind} statements aren't supported", node, UnsupportedNodeError)

    visit_ImportFrom = visit_Global = visit_Import

    def visit_ClassDef(self, node: Any) -> NoReturn:
        self.refuse("class definitions aren't supported", node, UnsupportedNodeError)

    def visit_Nonlocal(self, node: ast.Nonlocal) -> Any:
        if set(node.names) & set(self.function.__code__.co_freevars):
            self.refuse("scripted code cannot assign to a closure", node, UnsupportedNodeError)
        return node

    def visit_FunctionDef(self, node: ast.FunctionDef) -> Any:
        self.depth += 1
        self.generic_visit(node)
        self.depth -= 1
        return node

    def truth(self, test: Any) -> bool | None:
        """The value of a condition, if `is_scripting()` and its like decide it."""
        if isinstance(test, ast.Call):
            called = self.static(test.func)
            known = called is _marks.is_scripting or called is _marks.is_tracing
            return called is _marks.is_scripting if known else None
        if isinstance(test, ast.UnaryOp) and isinstance(test.op, ast.Not):
            inner = self.truth(test.operand)
            return None if inner is None else not inner
        if isinstance(test, ast.BoolOp):
            decisive, parts = isinstance(test.op, ast.Or), [*map(self.truth, test.values)]
            return decisive if decisive in parts else None if None in parts else not decisive
        return None

    def may_be_fixed(self, test: ast.expr) -> bool:
        """Whether TorchScript may decide this condition as it compiles, and skip a branch."""
        return any(
            isinstance(node, (ast.Is, ast.IsNot))
            or (isinstance(node, ast.Attribute) and node.attr in self.constants)
            or isinstance(value := self.static(node), bool)
            or any(value is test for test in (hasattr, isinstance, _types.isinstance))
            for node in ast.walk(test)
        )

    def is_free(self, test: ast.expr) -> bool:
        return self.truth(test) is None and not self.may_be_fixed(test)

    def guarded(self, branch: Any) -> Any:
        """A branch whose faults count only if it is taken."""
        self.guards += 1
        try:
            return self.block(branch) if isinstance(branch, list) else self.visit(branch)
        except FrontendError as error:
            place = branch[0] if isinstance(branch, list) else branch
            failure = _helper("fail", place, ast.Constant(str(error)))
            is_block = isinstance(branch, list)
            return [ast.copy_location(ast.Expr(failure), place)] if is_block else failure
        finally:
            self.guards -= 1

    def visit_If(self, node: Any) -> Any:
        is_statement, known = isinstance(node, ast.If), self.truth(node.test)
        visit: Any = self.block if is_statement else self.visit
        if known is not None:
            taken = visit(node.body if known else node.orelse)
            return taken or ast.copy_location(ast.Pass(), node)
        visit = self.guarded if self.may_be_fixed(node.test) else visit
        node.test = self.visit(node.test)
        node.body, node.orelse = visit(node.body), visit(node.orelse)
        return node

    visit_IfExp = visit_If

    def visit_BoolOp(self, node: ast.BoolOp) -> Any:
        """Drops the operands that are never reached, and guards those that may never be."""
        kept, visit = [], self.visit
        for value in node.values:
            decides, fixed = (
                self.truth(value) == isinstance(node.op, ast.Or),
                self.may_be_fixed(value),
            )
            kept.append(visit(value))
            visit = self.guarded if fixed else visit  # type: ignore[assignment]
            if decides:
                break
        node.values = kept
        return node if len(kept) > 1 else kept[0]

    # Types

    def visit_Return(self, node: ast.Return) -> Any:
        wanted = None if self.depth else self.types.get("return")
        if node.value and wanted:
            self.check_evident(
                node.value, wanted, "Return value was annotated as having type", True
            )
            node.value = self.hinted(node.value, wanted)
            return node
        return self.generic_visit(node)

    def visit_AnnAssign(self, node: ast.AnnAssign) -> Any:
        if node.value is None:
            return ast.copy_location(ast.Pass(), node)
        value = self.annotated(node.value, self.parse(node.annotation))
        return ast.copy_location(ast.Assign([self.visit(node.target)], value), node)

    def annotated(self, value: ast.expr, wanted: _types.Type) -> Any:
        self.check_evident(value, wanted, "Variable is annotated with type", False)
        is_empty = isinstance(value, (ast.List, ast.Dict)) and ast.unparse(value) in ("[]", "{}")
        if is_empty or wanted == _types.ANY or _is_tolist(value):
            return self.hinted(value, wanted)
        name = self.fresh(f"_{_types.text(wanted)}")
        self.names[name] = wanted
        return _helper("check", value, self.visit(value), ast.Name(name, ast.Load()))

    def type_of(self, value: ast.expr) -> _types.Type:
        def known(name: str) -> _types.Type | None:
            if name not in self.locals and name not in self.outer:
                return None
            declared = _types.ANY if name in self.assigned else self.types.get(name, _types.ANY)
            if declared == _types.INFERRED:
                return _types.TENSOR if self.is_entry else _types.ANY
            return declared

        return _evident.type_of(value, known)

    def check_evident(
        self, value: ast.expr, wanted: _types.Type, opening: str, unwraps: bool
    ) -> None:
        found = self.type_of(value)
        if not self.guards and not _evident.may_fit(found, wanted, unwraps):
            problem = f"{_types.text(wanted)} but is actually of type {_types.text(found)}"
            self.refuse(f"{opening} {problem}", value)

    def check_arguments(self, node: ast.Call, called: Any) -> None:
        """Of a call of a function of the program, whose annotations are known by now."""
        if not isinstance(called, ScriptFunction) or not called.definition.types:
            return
        names = (name for name in called.definition.types if name != "return")
        plain = itertools.takewhile(lambda each: not isinstance(each, ast.Starred), node.args)
        given = [*zip(names, plain), *((each.arg, each.value) for each in node.keywords)]
        for name, value in given:
            opening = f"Argument '{name}' of {called.name}() is annotated with type"
            if name in called.declared and self.type_of(value) != _types.NONE:
                self.check_evident(value, called.declared[name], opening, True)

    def hinted(self, value: Any, wanted: _types.Type) -> Any:
        """An expression whose type is known, as that of `tolist()` must be."""
        if not _is_tolist(value):
            return self.visit(value)
        rank = 0
        while wanted[0] == "List":
            rank, wanted = rank + 1, wanted[1]
        if wanted[0] not in _ELEMENTS:
            problem = "is not one of the supported element types for tolist"
            self.refuse(f"{_types.text(wanted)} {problem}: {', '.join(_ELEMENTS)}", value)
        tensor = self.visit(value.func.value)
        return _helper("tolist", value, tensor, ast.Constant(rank), ast.Constant(wanted[0]))

    # Calls

    def visit_Call(self, node: ast.Call) -> Any:
        called, args = self.static(node.func), node.args
        if (known := self.truth(node)) is not None:
            return ast.copy_location(ast.Constant(known), node)
        if _is_tolist(node) and not self.is_self(getattr(node.func, "value", None)):
            self.refuse("Expected type hint for result of tolist()", node)
        if called is _marks.annotate and len(args) == 2:
            return self.annotated(args[1], self.parse(args[0]))
        if called is isinstance and any(isinstance(n, ast.Subscript) for n in ast.walk(args[-1])):
            return _helper("is_instance", node, *map(self.visit, args))
        if called is super and not args and "__class__" in self.outer:
            first = self.function.__code__.co_varnames[0]
            self.bind(name := self.fresh("_class"), self.outer["__class__"], node)
            node.args = [ast.Name(name, ast.Load()), ast.Name(first, ast.Load())]
            return node
        if any(called is each for each in (getattr, hasattr)) and len(args) > 1:
            for part in ast.walk(args[1]):
                if isinstance(part, ast.Constant) and isinstance(part.value, str):
                    self.note(args[0], part.value)
        is_module_class = isinstance(called, type) and issubclass(called, mytorch.nn.Module)
        if is_module_class and not _source.is_library(called):
            problem = f"Cannot instantiate the module {called.__name__} in scripted code"
            self.refuse(problem, node, NotSupportedError)
        if isinstance(called, (FunctionType, ScriptFunction)) and isinstance(node.func, ast.Name):
            self.visit(node.func)
            self.check_arguments(node, self.names.get(node.func.id))
        method = getattr(node.func, "attr", "")
        asks_size = method == "size" and not (args or node.keywords)
        self.generic_visit(node)
        if method in _LISTING:
            listing = _helper("listed", node, node.func, *node.args)
            listing.keywords, vars(listing)["unlisted"] = node.keywords, node
            return listing
        return _helper("sizes", node, node) if asks_size else node

    def visit_Subscript(self, node: ast.Subscript) -> Any:
        self.generic_visit(node)
        node.slice = vars(node.slice).get("unlisted", node.slice)  # a tuple indexes many axes
        is_one_size = isinstance(node.slice, (ast.Constant, ast.UnaryOp))
        if is_one_size and isinstance(node.value, ast.Call):  # it needs no list
            node.value = vars(node.value).get("size", node.value)
        return node


def _helper(name: str, place: ast.AST, *args: ast.expr) -> Any:
    """A call of a function of `_runtime`."""
    function = ast.Attribute(ast.Name(RUNTIME, ast.Load()), name, ast.Load())
    call = ast.copy_location(ast.Call(function, list(args), []), place)
    if name == "sizes":
        vars(call)["size"] = args[0]
    return call


def _is_tolist(node: Any) -> bool:
    return isinstance(node, ast.Call) and getattr(node.func, "attr", "") == "tolist"


def _bound_in(tree: ast.AST) -> Iterator[str]:
    for node in ast.walk(tree):
        if isinstance(node, ast.Name) and not isinstance(node.ctx, ast.Load):
            yield node.id
        elif isinstance(node, ast.arg):
            yield node.arg
        elif isinstance(name := getattr(node, "name", None), str):  # def, except, match
            yield name


def _globals_read(code: CodeType) -> set[str]:
    read = {each.argval for each in dis.get_instructions(code) if each.opname == "LOAD_GLOBAL"}
    inner = (each for each in code.co_consts if isinstance(each, CodeType))
    return read.union(*map(_globals_read, inner))
