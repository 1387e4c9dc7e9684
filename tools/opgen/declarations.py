"""The `/* op`, `/* def` and `/* property` comments. docs/architecture.md gives their syntax."""

import re
from dataclasses import dataclass, field

from .parameters import Parameter, parse_parameter
from .source import CFunction, CParameter, Source, SourceError, c_parameters, split_outside_brackets

FORMS = {"function", "method", "inplace", "inplace_function", "out", "factory", "property", "none"}
KEYS = {
    *("forms", "module", "alias", "slot", "autocast", "view", "bits", "node", "constant"),
    *("is", "set", "dtypes", "promote", "result", "check", "fault", "vector"),
}
_COMMENT = re.compile(r"^/\* (op|def|property) (.*?)\*/\s*", re.M | re.S)
_KEY_LINE = re.compile(r"(d(?: \w+(?:, \w+)*)?|let \w+|[a-z]+):(?:\s+(.*))?")
_HEADER = re.compile(r"(\w+)(?:\.(\w+))?(?:\((.*)\))? -> (.+)")
_POINTWISE = re.compile(r"(?://.*\s*)*POINTWISE\((\w+),([^)]*)\)\s*(?=\{)")


@dataclass(frozen=True)
class ScalarBody:
    parameters: tuple[CParameter, ...]
    text: str
    line: int


@dataclass
class Declaration:
    kind: str
    source: Source
    where: str
    name: str
    overload: str
    parameters: list[Parameter]
    returns: str
    doc: str = ""
    keys: dict[str, str] = field(default_factory=dict)
    lets: dict[str, str] = field(default_factory=dict)
    rules: dict[tuple[str, ...], str] = field(default_factory=dict)
    primitive: bool = False
    body: CFunction | None = None
    scalar_bodies: list[ScalarBody] = field(default_factory=list)

    def error(self, message: str) -> SourceError:
        return SourceError(f"{self.where}: {self.name}: {message}")

    def words(self, key: str, default: str = "") -> list[str]:
        return self.keys.get(key, default).replace(",", " ").split()

    @property
    def c_name(self) -> str:
        if not self.overload:
            return self.name
        stem = self.name.removesuffix("_")
        return f"{stem}_{self.overload}{self.name[len(stem) :]}"

    @property
    def forms(self) -> list[str]:
        if self.self_index < 0 or "module" in self.keys:
            default = "function"
        elif self.name.endswith("_") or self.kind == "def":
            default = "method"
        else:
            default = "function method" + " inplace out" * bool(self.scalar_bodies)
            default += " inplace_function" * (
                bool(self.scalar_bodies) and len(self.parameters) == 1
            )
        return self.words("forms", default)

    @property
    def self_index(self) -> int:
        return next((i for i, p in enumerate(self.parameters) if p.name == "self"), -1)

    @property
    def result_names(self) -> list[str]:
        """The fields of a `(Tensor values, Tensor indices)` result."""
        return re.findall(r"Tensor\?? (\w+)", self.returns) if self.returns[0] == "(" else []

    @property
    def c_returns(self) -> str:
        if self.returns == "Tensor":
            return "Tensor *"
        return "Tensors *" if self.returns[0] == "(" or self.returns == "Tensor[]" else "PyObject *"

    @property
    def takes_into(self) -> bool:
        if self.body is None:
            return bool(self.scalar_bodies)
        return bool(self.body.parameters) and self.body.parameters[-1].type == "Into"

    @property
    def signature(self) -> str:
        items: list[str] = []
        for p in self.parameters:
            if p.keyword_only and "*" not in items:
                items.append("*")
            spelling = p.spelling.replace("!", "").replace("Operand", "Tensor|Number")
            items.append(f"{spelling} {p.name}" + (f"={p.default}" if p.default else ""))
        return f"({', '.join(items)})"


def _logical_lines(comment: str) -> list[str]:
    """Joins a line that is indented further than its key, or inside brackets, to the one before."""
    lines: list[str] = []
    for raw in comment.splitlines():
        text = re.sub(r"^ \*(?= |$)", "", raw).rstrip()
        if not text:
            continue
        unfinished = len(lines) == 1 and (
            " -> " not in lines[0] or lines[0].count("(") > lines[0].count(")")
        )
        if lines and (unfinished or text.startswith("     ")):
            lines[-1] += " " + text.strip()
        else:
            lines.append(text.strip())
    return lines


def _parameters(text: str) -> list[Parameter]:
    items = split_outside_brackets(text)
    star = items.index("*") if "*" in items else len(items)
    return [parse_parameter(item, i > star) for i, item in enumerate(items) if i != star]


def _read_line(declaration: Declaration, line: str) -> None:
    match = _KEY_LINE.fullmatch(line)
    if not match:
        declaration.doc = f"{declaration.doc} {line}".strip()
        return
    key, value = match[1], match[2] or ""
    if key == "d" or key.startswith("d "):
        declaration.primitive = True
        names = tuple(key[2:].split(", ")) if key != "d" else ()
        if not names and value != "none":
            raise declaration.error("a formula needs the name of its input: 'd self: ...'")
        declaration.rules[names] = value
    elif key.startswith("let "):
        declaration.lets[key[4:]] = value
    elif key in KEYS:
        declaration.keys[key] = value
    else:
        raise declaration.error(f"unknown key '{key}'")


def _read_bodies(declaration: Declaration, position: int) -> None:
    source = declaration.source
    while match := _POINTWISE.match(source.text, position):
        if match[1] != declaration.c_name:
            raise declaration.error(f"its body must be POINTWISE({declaration.c_name}, ...)")
        text = source.block_at(match.end())
        body = ScalarBody(c_parameters(match[2]), text, source.line_of(match.end()))
        declaration.scalar_bodies.append(body)
        position = len(source.text) - len(source.text[match.end() + len(text) :].lstrip())
    if not declaration.scalar_bodies and "is" not in declaration.keys:
        declaration.body = source.function_at(position)
        if declaration.body is None:
            raise declaration.error("a body must follow the declaration, or an 'is:' line")


def _validate(declaration: Declaration) -> None:
    if unknown := set(declaration.forms) - FORMS:
        raise declaration.error(f"unknown forms {sorted(unknown)}")
    if declaration.scalar_bodies and not declaration.primitive:
        raise declaration.error("a pointwise operator needs 'd' lines, or 'd: none'")
    if declaration.self_index < 0 and {"method", "inplace", "property"} & set(declaration.forms):
        raise declaration.error("this form needs a parameter named 'self'")
    if declaration.primitive and () not in declaration.rules:
        named = sorted(name for names in declaration.rules for name in names)
        tensors = sorted(p.name for p in declaration.parameters if p.is_tensor)
        if named != tensors:
            raise declaration.error(f"each of {tensors} needs one 'd' line, if only 'd x: none'")
    declaration.rules = {k: text for k, text in declaration.rules.items() if text != "none"}


def read_declarations(source: Source) -> list[Declaration]:
    declarations = []
    for comment in _COMMENT.finditer(source.text):
        where = source.where(comment.start())
        first, *rest = _logical_lines(comment[2])
        header = _HEADER.fullmatch(first)
        if not header:
            raise SourceError(f"{where}: cannot read the signature '{first}'")
        try:
            parameters = _parameters(header[3] or "")
        except ValueError as error:
            raise SourceError(f"{where}: {error}") from None
        name, overload, returns = header[1], header[2] or "", header[4]
        declaration = Declaration(comment[1], source, where, name, overload, parameters, returns)
        for line in rest:
            _read_line(declaration, line)
        _read_bodies(declaration, comment.end())
        _validate(declaration)
        declarations.append(declaration)
    return declarations
