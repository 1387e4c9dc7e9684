"""Writes an operator's tables for the dispatcher, and its entries for other C code."""

from collections.abc import Iterable

from .declarations import Declaration
from .formulas import Formula
from .pointwise import pointwise_body
from .project import Project
from .source import c_string, declare
from .values import INT, TENSOR, TENSORS, Value


def _mask(declaration: Declaration, names: Iterable[str]) -> str:
    chosen = set(names)
    return hex(sum(1 << i for i, p in enumerate(declaration.parameters) if p.name in chosen))


def _arguments(declaration: Declaration, array: str) -> dict[str, Value]:
    return {
        p.name: Value(p.type.c_type, f"{array}[{i}].{p.type.field}")
        for i, p in enumerate(declaration.parameters)
    }


def entry_names(declaration: Declaration) -> dict[str, str]:
    """Each C entry's name, with the form that it calls."""
    name = f"mt_{declaration.c_name}"
    names = {name: "new"}
    if declaration.kind == "op" and not declaration.name.endswith("_"):
        names[f"{name}_into"] = "into"
        if declaration.self_index >= 0:
            names[f"{name}_"] = "in place"
    return names


def entry(declaration: Declaration, name: str, form: str) -> str:
    parameters = [declare(p.type.c_type, p.c_name) for p in declaration.parameters]
    values = ", ".join(f"{{.{p.type.field} = {p.c_name}}}" for p in declaration.parameters)
    into = {"new": "INTO_NEW", "into": "into", "in place": "(Into){FORM_IN_PLACE, self}"}[form]
    parameters += ["Into into"] * (form == "into")
    operator, returns = f"operator_{declaration.c_name}", declaration.c_returns
    call = f"{operator}.body(" if declaration.kind == "def" else f"call_operator(&{operator}, "
    return (
        f"extern const Operator {operator};\n"
        f"static inline {declare(returns, name)}({', '.join(parameters) or 'void'}) {{\n"
        f"    const Value values_[] = {{{values or '{0}'}}};\n"
        f"    return ({returns}){call}values_, {into});\n}}\n"
    )


class Tables:
    """The generated C for the declarations of one source file."""

    def __init__(self, project: Project, declarations: list[Declaration]) -> None:
        self.project = project
        self.headers: set[str] = set()
        self.parts: list[str] = []
        for declaration in declarations:
            self.parts.append(f"// {declaration.name}, from csrc/{declaration.source.path}")
            if declaration.kind == "property":
                self._property(declaration)
            else:
                self._operator(declaration)

    def text(self) -> str:
        includes = "".join(f'#include "{header}"\n' for header in sorted(self.headers))
        return includes + "\n" + "\n".join(self.parts)

    def _property(self, d: Declaration) -> None:
        assert d.body is not None
        self.parts.append(
            f"static PyObject *{d.name}_getter(Tensor *self) {{ return (PyObject *){d.body.name}(self); }}\n"
            f'const Property property_{d.name} = {{"{d.name}", {d.name}_getter, {d.keys.get("set", "NULL")}}};\n'
        )

    def _body(self, d: Declaration) -> str:
        arguments = _arguments(d, "args")
        if d.scalar_bodies:
            table, statements = pointwise_body(d, arguments)
            if check := self.project.helper(d.source, d.keys.get("check", "")):
                self.headers.add(check.path)
            self.parts.append(table)
            return statements
        if d.body is None:
            formula = Formula(self.project, d, arguments)
            statements = formula.compile(d.keys["is"])
            self.headers |= formula.headers
            return statements
        wanted = [p.type.c_type for p in d.parameters] + ["Into"] * d.takes_into
        if [p.type for p in d.body.parameters] != wanted:
            raise d.error(f"{d.body.name} must take ({', '.join(wanted)})")
        codes = [value.code for value in arguments.values()] + ["into"] * d.takes_into
        call = f"{d.body.name}({', '.join(codes)})"
        if d.body.returns == "bool" and d.returns == "None":
            return f"    return {call} ? Py_NewRef(Py_None) : NULL;\n"
        if d.body.returns != d.c_returns and not (d.kind == "def" and d.body.returns[-1] == "*"):
            raise d.error(f"{d.body.name} must return {d.c_returns}")
        return f"    return (PyObject *){call};\n"

    def _rule(self, d: Declaration, index: int, inputs: tuple[str, ...], text: str) -> str:
        if list(inputs) != [p.name for p in d.parameters if p.name in inputs]:
            raise d.error(f"list {inputs} in the order of the parameters")
        results = d.result_names or ["result"]
        names = {
            **{f"grad_{n}": Value(TENSOR, f"b->grads.items[{i}]") for i, n in enumerate(results)},
            **{n: Value(TENSOR, f"b->results[{i}]") for i, n in enumerate(results)},
            "grad": Value(TENSOR, "b->grads.items[0]"),
            "grads": Value(TENSORS, "b->grads"),
            "needs": Value(INT, "b->needs"),
            **_arguments(d, "b->args"),
        }
        formula = Formula(self.project, d, names)
        function = f"{d.c_name}_rule_{index}"
        statements = formula.compile(text)
        self.parts.append(
            f"static PyObject *{function}(const Backward *b UNUSED) {{\n{statements}}}"
        )
        self.headers |= formula.headers
        read = (formula.named | formula.outlined) - {p.name for p in d.parameters}
        saved_results = sum(1 << i for i, name in enumerate(results) if name in read)
        masks = [_mask(d, group) for group in (inputs, formula.named, formula.outlined)]
        return f"{{{', '.join(masks)}, {saved_results:#x}, {function}}}"

    def _derivative(self, d: Declaration) -> None:
        rules = [self._rule(d, i, *rule) for i, rule in enumerate(d.rules.items())]
        camel = "".join(word.capitalize() for word in d.name.split("_"))
        constant = sum(1 << d.result_names.index(name) for name in d.words("constant"))
        self.parts.append(
            f"extern const Operator operator_{d.c_name};\n"
            f"static Derivative {d.c_name}_derivative = {{\n"
            f'    .node = {{.name = "{d.keys.get("node", camel + "Backward0")}", .backward = run_derivative}},\n'
            f"    .op = &operator_{d.c_name},\n"
            f"    .rules = (const Rule[]){{{', '.join(rules)}}},\n"
            f"    .n_rules = {len(rules)},\n"
            f"    .inputs = {_mask(d, (name for names in d.rules for name in names))},\n"
            f"    .constant_results = {constant:#x},\n}};"
        )

    def _operator(self, d: Declaration) -> None:
        body = self._body(d)
        self.parts.append(
            f"static PyObject *{d.c_name}_boxed(const Value *args UNUSED, Into into UNUSED) {{\n{body}}}"
        )
        if d.rules:
            self._derivative(d)
        fields = {
            "name": c_string(d.name),
            "signature": c_string(d.signature),
            "params": _parameter_table(d),
            "n_params": len(d.parameters),
            "n_positional": sum(not p.keyword_only for p in d.parameters),
            "self": d.self_index,
            "tensors": _mask(d, (p.name for p in d.parameters if p.is_tensor)),
            "lists": _mask(d, (p.name for p in d.parameters if p.is_list)),
            "written": _mask(d, (p.name for p in d.parameters if p.written)),
            "plain": d.kind == "def",
            "composite": not d.primitive,
            "view": "view" in d.keys,
            "keeps_bits": "view" in d.keys or "bits" in d.keys,
            "takes_into": d.takes_into,
            "autocast": _autocast(d),
            "body": f"{d.c_name}_boxed",
            "pointwise": f"&{d.c_name}_pointwise" if d.scalar_bodies else False,
            "derivative": f"&{d.c_name}_derivative" if d.rules else False,
        }
        lines = "".join(
            f"    .{key} = {'true' if value is True else value},\n"
            for key, value in fields.items()
            if value not in (False, "0x0")
        )
        self.parts.append(f"const Operator operator_{d.c_name} = {{\n{lines}}};\n")
        if "property" in d.forms:
            self.parts.append(
                f"static PyObject *{d.name}_getter(Tensor *self) {{ return (PyObject *)mt_{d.c_name}(self); }}\n"
                f'const Property property_{d.name} = {{"{d.name}", {d.name}_getter, NULL}};\n'
            )


def _parameter_table(d: Declaration) -> str | bool:
    rows = []
    for p in d.parameters:
        fallback = f"{{.{p.type.field} = {p.default_initializer()}}}" if p.default else "{0}"
        flags = f"{str(p.optional).lower()}, {str(bool(p.default)).lower()}"
        rows.append(
            f'        {{"{p.name}", PARAM_{p.type.tag}, {flags}, {p.repeat}, {fallback}}},\n'
        )
    return bool(rows) and f"(const Param[]){{\n{''.join(rows)}    }}"


def _autocast(d: Declaration) -> str | bool:
    """`lower` applies to both devices; `cuda=float32` to one."""
    policies = {}
    for word in d.words("autocast"):
        device, _, policy = word.rpartition("=")
        if policy not in ("lower", "float32", "promote") or device not in ("", "cpu", "cuda"):
            raise d.error(f"unknown autocast policy '{word}'")
        policies.update(dict.fromkeys([device] if device else ["cpu", "cuda"], policy))
    items = [f"[DEVICE_{device.upper()}] = CAST_{p.upper()}" for device, p in policies.items()]
    return bool(items) and f"{{{', '.join(items)}}}"
