"""The names that Python sees, and how each reads there: for `help()` and for the stubs."""

import keyword
from collections import defaultdict
from dataclasses import dataclass

from .declarations import Declaration
from .parameters import Parameter
from .project import Project

METHODS = "TensorBase"
_INTERNAL_SPACES = ("_C", "compile", "cuda", "mpi")  # reached through wrappers in Python


@dataclass(frozen=True)
class Overload:
    declaration: Declaration
    in_place: bool
    takes_out: bool


@dataclass(frozen=True)
class Argument:
    name: str
    annotation: str = ""
    default: str | None = None

    def __str__(self) -> str:
        text = f"{self.name}: {self.annotation}" if self.annotation else self.name
        equals = " = " if self.annotation else "="
        return text if self.default is None else text + equals + self.default


_FACTORY = (
    Argument("layout", "layout | None", "None"),
    Argument("requires_grad", "bool", "False"),
    Argument("pin_memory", "bool | None", "False"),
)


def public_names(project: Project) -> dict[str, dict[str, list[Overload]]]:
    """For each namespace, and for the methods, each name's overloads in the order they are tried."""
    spaces: dict[str, dict[str, list[Overload]]] = defaultdict(lambda: defaultdict(list))
    for d in project.operators.values():
        forms = d.forms
        for name in [d.name, *d.words("alias")]:
            for module in d.words("module", "mytorch"):
                if "function" in forms:
                    spaces[module][name].append(Overload(d, False, "out" in forms))
                if "inplace_function" in forms:
                    spaces[module][f"{name}_"].append(Overload(d, True, False))
            if "method" in forms:
                spaces[METHODS][name].append(Overload(d, False, False))
            if "inplace" in forms:
                spaces[METHODS][f"{name}_"].append(Overload(d, True, False))
    return spaces


def properties(project: Project) -> list[Declaration]:
    return [d for d in project.declarations if d.kind == "property" or "property" in d.forms]


def require_descriptions(project: Project) -> None:
    groups = [(d.name, [d]) for d in properties(project)]
    for space, names in public_names(project).items():
        if space not in _INTERNAL_SPACES:
            groups += [(name, [o.declaration for o in group]) for name, group in names.items()]
    for name, declarations in groups:
        if name[0] != "_" and not any(d.doc for d in declarations):
            raise declarations[0].error(f"'{name}' is public: describe it under its signature")


def description(overloads: list[Overload]) -> str:
    texts = dict.fromkeys(o.declaration.doc for o in overloads if o.declaration.doc)
    note = ["This form writes the result over its input."] * overloads[0].in_place
    return "\n".join([*texts, *note])


def result(d: Declaration) -> str:
    if d.result_names:
        return f"return_types.{d.name}"
    if d.returns[0] == "(":
        return f"tuple[{d.returns[1:-1]}]"
    return d.returns.replace("Tensor[]", "tuple[Tensor, ...]").replace("object", "Any")


def _argument(p: Parameter) -> Argument:
    item = "float" if p.type.field == "floats" else "int"
    annotation = p.type.python + f" | {item}" * bool(p.repeat) + " | None" * p.optional
    name = "input" if p.name == "self" else p.name + "_" * keyword.iskeyword(p.name)
    return Argument(name, annotation, p.default)


def argument_lists(overload: Overload, method: bool) -> list[list[Argument]]:
    """The declared list, without a method's object. Another follows if items may come one by one."""
    d = overload.declaration
    parameters = [p for p in d.parameters if not (method and p.name == "self")]
    positional = [p for p in parameters if not p.keyword_only]
    keywords = [_argument(p) for p in parameters if p.keyword_only]
    if overload.takes_out:
        out = "Tensor" if d.returns == "Tensor" else "Sequence[Tensor]"
        keywords.append(Argument("out", f"{out} | None", "None"))
    keywords += _FACTORY * ("factory" in d.forms)
    lists = [[*map(_argument, positional), *[Argument("*")] * bool(keywords), *keywords]]
    if len(positional) == 1:
        (only,) = positional
        if only.type.field == "ints" or (only.is_list and not overload.takes_out):
            spread = Argument(f"*{only.name}", "Tensor" if only.is_list else "int")
            lists.append([spread, *keywords])
    return lists


def _text_signature(name: str, arguments: list[Argument], method: bool) -> str:
    """The header that CPython gives to `inspect.signature`, whose defaults must be literals."""
    if any(a.default in ("contiguous_format", "preserve_format", "inf", "-inf") for a in arguments):
        return ""
    bare = [str(Argument(a.name, "", a.default)) for a in arguments]
    return f"{name}({', '.join(['$self' if method else '$module', '/', *bare])})\n--\n\n"


def docstring(name: str, overloads: list[Overload], method: bool) -> str:
    forms = [(o, arguments) for o in overloads for arguments in argument_lists(o, method)]
    lines = dict.fromkeys(
        f"{name}({', '.join(map(str, arguments))}) -> {result(o.declaration)}"
        for o, arguments in forms
    )
    header = _text_signature(name, forms[0][1], method) if len(lines) == 1 else ""
    return header + "\n".join(lines) + "\n\n" + description(overloads)
