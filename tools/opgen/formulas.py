"""Compiles a `d` or `is` formula, which has Python's syntax, to straight-line C."""

import ast

from .declarations import Declaration
from .parameters import Parameter, c_number
from .project import Project
from .source import c_string, declare
from .values import (
    BOOL,
    CONSTANT,
    FLOAT,
    INT,
    NONE,
    NUMBERS,
    SCALAR,
    TENSOR,
    TENSORS,
    TUPLE,
    Value,
    as_number,
    convert,
    is_present,
    plain_type,
    widest,
)

# For each operator symbol: the tensor operator, and the C operator for plain numbers.
_SYMBOLS: dict[type[ast.AST], tuple[str, str]] = {
    ast.Add: ("add", "+"),
    ast.Sub: ("sub", "-"),
    ast.Mult: ("mul", "*"),
    ast.Div: ("div", "/"),
    ast.Pow: ("pow", ""),
    ast.MatMult: ("matmul", ""),
    ast.BitAnd: ("bitwise_and", "&"),
    ast.BitOr: ("bitwise_or", "|"),
    ast.Eq: ("eq", "=="),
    ast.NotEq: ("ne", "!="),
    ast.Lt: ("lt", "<"),
    ast.LtE: ("le", "<="),
    ast.Gt: ("gt", ">"),
    ast.GtE: ("ge", ">="),
}
# These need only a tensor's outline, so naming one does not keep its data alive.
_ATTRIBUTES = {
    "shape": ("IntList", "shape_of({})"),
    "strides": ("IntList", "strides_of({})"),
    "dtype": ("DType", "{}->dtype"),
    "device": ("Device", "home_of({})"),
    "ndim": (INT, "{}->ndim"),
    "numel": (INT, "{}->numel"),
    "offset": (INT, "{}->offset"),
}


class Formula:
    """One formula. After `compile`, `named` and `outlined` say which names it reads."""

    def __init__(self, project: Project, owner: Declaration, names: dict[str, Value]) -> None:
        self.project, self.owner, self.names = project, owner, names
        self.lines: list[str] = []
        self.named: set[str] = set()
        self.outlined: set[str] = set()
        self.headers: set[str] = set()
        self._lets: dict[str, Value] = {}
        self._count = 0

    def compile(self, text: str) -> str:
        """The statements of a function that returns the formula's value."""
        result = self._parse(text)
        if result.type not in (TENSOR, TUPLE):
            raise self.owner.error(f"'{text}' is a {result.type}, not a tensor")
        return "".join(
            f"    {line}\n" for line in [*self.lines, f"return Py_NewRef({result.code});"]
        )

    def _parse(self, text: str) -> Value:
        try:
            return self._value(ast.parse(text, mode="eval").body)
        except SyntaxError as error:
            raise self.owner.error(f"{error.msg} in '{text}'") from None

    def _value(self, node: ast.expr) -> Value:
        method = getattr(self, f"_visit_{type(node).__name__.lower()}", None)
        if method is None:
            raise self.owner.error(f"formulas cannot express '{ast.unparse(node)}'")
        value: Value = method(node)
        return value

    def _outline(self, node: ast.expr) -> Value:
        if isinstance(node, ast.Name) and node.id in self.names:
            self.outlined.add(node.id)
            return self.names[node.id]
        return self._value(node)

    def _temporary(self, c_type: str, code: str) -> Value:
        self._count += 1
        name = f"t{self._count}"
        self.lines.append(f"OWNED {declare(c_type, name)} = {code};")
        return Value(c_type, name)

    def _as(self, value: Value, c_type: str) -> str:
        if c_type == TENSOR and as_number(value).type in NUMBERS:
            number = self._as(as_number(value), SCALAR)
            return self._temporary(TENSOR, f"TRY(wrap_number({number}))").code
        code = convert(value, c_type)
        if code is None:
            raise self.owner.error(f"'{value.code}' is a {value.type}, but a {c_type} is needed")
        return code

    def _visit_constant(self, node: ast.Constant) -> Value:
        value = node.value
        if isinstance(value, str):
            return Value("const char *", c_string(value))
        if isinstance(value, complex):
            return Value(SCALAR, f"scalar_complex(0, {value.imag})")
        if isinstance(value, (int, float)):
            return Value({bool: BOOL, int: INT, float: FLOAT}[type(value)], c_number(value))
        return Value(NONE, "None")

    def _visit_name(self, node: ast.Name) -> Value:
        name = node.id
        if name in self.owner.lets:
            if name not in self._lets:
                self._lets[name] = self._parse(self.owner.lets[name])
            return self._lets[name]
        if name in self.names:
            self.named.add(name)
            return self.names[name]
        if name == "recording":
            return Value(BOOL, "is_recording()")
        if name.startswith(("DTYPE_", "FORMAT_")):
            return Value("DType" if name[0] == "D" else "MemoryFormat", name)
        if name.isupper():
            return Value(
                FLOAT if name.startswith("M_") or name in ("INFINITY", "NAN") else CONSTANT, name
            )
        raise self.owner.error(f"unknown name '{name}' in a formula")

    def _visit_attribute(self, node: ast.Attribute) -> Value:
        if node.attr not in _ATTRIBUTES:
            return self._call_operator(node.attr, [self._value(node.value)], {})
        c_type, template = _ATTRIBUTES[node.attr]
        return Value(c_type, template.format(self._as(self._outline(node.value), TENSOR)))

    def _visit_subscript(self, node: ast.Subscript) -> Value:
        index = self._as(self._value(node.slice), INT)
        if isinstance(node.value, ast.Attribute) and node.value.attr == "shape":
            tensor = self._as(self._outline(node.value.value), TENSOR)
            return Value(INT, f"size_at({tensor}, TRY_INT(wrap_dim({index}, {tensor}->ndim)))")
        whole = self._value(node.value)
        if whole.type == TUPLE:
            return Value(TENSOR, f"tensors_at({whole.code}, {index})")
        return Value(TENSOR if whole.type == TENSORS else INT, f"{whole.code}.items[{index}]")

    def _visit_list(self, node: ast.List) -> Value:
        items = [self._value(item) for item in node.elts]
        if not items:
            return Value("IntList", "EMPTY_INTS")
        if items[0].type == TENSOR:
            return Value(TENSORS, f"TENSORS({', '.join(self._as(i, TENSOR) for i in items)})")
        return Value("IntList", f"INTS({', '.join(self._as(i, INT) for i in items)})")

    def _visit_tuple(self, node: ast.Tuple) -> Value:
        items = [self._as(self._value(item), TENSOR) for item in node.elts]
        return self._temporary(TUPLE, f"TRY(PACK({', '.join(items)}))")

    def _visit_unaryop(self, node: ast.UnaryOp) -> Value:
        value = as_number(self._value(node.operand))
        if value.type == TENSOR:
            name = "neg" if isinstance(node.op, ast.USub) else "bitwise_not"
            return self._call_operator(name, [value], {})
        if isinstance(node.op, ast.Not):
            return Value(BOOL, f"(!{value.code})")
        code = f"scalar_neg({value.code})" if value.type == SCALAR else f"(-{value.code})"
        return Value(value.type, code)

    def _visit_boolop(self, node: ast.BoolOp) -> Value:
        symbol = " && " if isinstance(node.op, ast.And) else " || "
        return Value(BOOL, f"({symbol.join(self._as(self._value(v), BOOL) for v in node.values)})")

    def _visit_binop(self, node: ast.BinOp) -> Value:
        a, b = as_number(self._value(node.left)), as_number(self._value(node.right))
        name, symbol = _SYMBOLS[type(node.op)]
        if TENSOR in (a.type, b.type):
            return self._call_operator(name, [a, b], {})
        if not symbol:
            return Value(FLOAT, f"pow({self._as(a, FLOAT)}, {self._as(b, FLOAT)})")
        c_type = max(widest(a, b), FLOAT if symbol == "/" else INT, key=NUMBERS.index)
        x, y = self._as(a, c_type), self._as(b, c_type)
        return Value(
            c_type, f"scalar_{name}({x}, {y})" if c_type == SCALAR else f"({x} {symbol} {y})"
        )

    def _visit_compare(self, node: ast.Compare) -> Value:
        (operator,), (right,) = node.ops, node.comparators
        if isinstance(operator, (ast.Is, ast.IsNot)):
            present = is_present(self._outline(node.left))
            return Value(
                BOOL, f"(!{present})" if isinstance(operator, ast.Is) else f"(!!{present})"
            )
        a, b = as_number(self._value(node.left)), as_number(self._value(right))
        name, symbol = _SYMBOLS[type(operator)]
        if TENSOR in (a.type, b.type):
            return self._call_operator(name, [a, b], {})
        if a.type == "const char *":
            return Value(BOOL, f"(strcmp({a.code}, {b.code}) {symbol} 0)")
        if a.type == SCALAR and symbol in ("==", "!="):
            return Value(BOOL, f"(scalar_equals({a.code}, {self._as(b, FLOAT)}) {symbol} true)")
        x, y = (self._as(v, FLOAT) if v.type == SCALAR else v.code for v in (a, b))
        return Value(BOOL, f"({x} {symbol} {y})")

    def _branch(self, node: ast.expr) -> tuple[Value, list[str]]:
        outer, lets, self.lines = self.lines, dict(self._lets), []
        value = self._value(node)
        lines, self.lines, self._lets = self.lines, outer, lets
        return value, lines

    def _visit_ifexp(self, node: ast.IfExp) -> Value:
        test = self._as(self._value(node.test), BOOL)
        branches = [self._branch(node.body), self._branch(node.orelse)]
        (a, _), (b, _) = branches
        c_type = widest(a, b)
        if c_type not in (TENSOR, TUPLE):
            self.lines += branches[0][1] + branches[1][1]
            return Value(c_type, f"({test} ? {self._as(a, c_type)} : {self._as(b, c_type)})")
        result, outer = self._temporary(c_type, "NULL"), self.lines
        for opening, (value, self.lines) in zip((f"if ({test} != false) {{", "} else {"), branches):
            if value.type != NONE:
                self.lines.append(f"{result.code} = RETAIN({self._as(value, c_type)});")
            outer += [opening, *(f"    {line}" for line in self.lines)]
        self.lines = [*outer, "}"]
        return result

    def _visit_call(self, node: ast.Call) -> Value:
        if isinstance(node.func, ast.Attribute):
            name, arguments = node.func.attr, [node.func.value, *node.args]
        else:
            name, arguments = ast.unparse(node.func), node.args
        if name == "outline":
            return self._outline(arguments[0])
        values = [self._value(argument) for argument in arguments]
        if name == "conj" and values[0].type in NUMBERS:
            return Value(SCALAR, f"scalar_conj({self._as(values[0], SCALAR)})")
        if name in self.project.overloads:
            keywords = {str(k.arg): self._value(k.value) for k in node.keywords}
            return self._call_operator(name, values, keywords)
        return self._call_helper(name, values)

    def _call_helper(self, name: str, values: list[Value]) -> Value:
        helper = self.project.helper(self.owner.source, name)
        if helper is None or len(helper.parameters) != len(values):
            raise self.owner.error(
                f"no operator or C function '{name}' takes {len(values)} arguments"
            )
        if helper.path != self.owner.source.path:
            self.headers.add(helper.path)
        codes = [self._as(v, plain_type(p.type)) for v, p in zip(values, helper.parameters)]
        call = f"{name}({', '.join(codes)})"
        if helper.returns in (TENSOR, TUPLE):
            return self._temporary(helper.returns, f"TRY({call})")
        if helper.parameters and helper.parameters[0].name == "name":  # it names itself in errors
            call = f"TRY_INT({call})" if helper.returns in ("int", INT) else f"TRY({call})"
        return Value(plain_type(helper.returns), call)

    def _call_operator(self, name: str, values: list[Value], keywords: dict[str, Value]) -> Value:
        for overload in self.project.overloads.get(name, []):
            given = _bind(overload, values, keywords)
            if given is not None:
                codes = [self._argument(p, given.get(p.name)) for p in overload.parameters]
                call = f"TRY(mt_{overload.c_name}({', '.join(codes)}))"
                return self._temporary(overload.c_returns, call)
        types = ", ".join([v.type for v in values] + [f"{k}={v.type}" for k, v in keywords.items()])
        raise self.owner.error(f"no overload of '{name}' takes ({types})")

    def _argument(self, parameter: Parameter, value: Value | None) -> str:
        if value is not None:
            return self._as(value, parameter.type.c_type)
        initializer = parameter.default_initializer()
        return f"({parameter.type.c_type}){initializer}" if initializer[0] == "{" else initializer


def _accepts(parameter: Parameter, value: Value) -> bool:
    if value.type == NONE:
        return parameter.optional
    if parameter.type.tag == "OPERAND" and as_number(value).type in NUMBERS:
        return True
    if parameter.is_tensor and value.type == CONSTANT:
        return False
    if parameter.type.field == "ints" and value.type != "IntList" and parameter.repeat > 1:
        return False
    return convert(value, parameter.type.c_type) is not None


def _bind(
    overload: Declaration, values: list[Value], keywords: dict[str, Value]
) -> dict[str, Value] | None:
    positional = [p.name for p in overload.parameters if not p.keyword_only]
    given = {**dict(zip(positional, values)), **keywords}
    if len(given) != len(values) + len(keywords) or set(given) - {
        p.name for p in overload.parameters
    }:
        return None
    for p in overload.parameters:
        if not (_accepts(p, given[p.name]) if p.name in given else p.default is not None):
            return None
    return given
