"""Writes what Python sees: functions, methods, properties, number slots and the registry."""

import re
from collections import defaultdict

from .declarations import Declaration
from .project import Project
from .signatures import METHODS, Overload, docstring, properties, public_names
from .source import c_string

_COMPARISONS = ("lt", "le", "eq", "ne", "gt", "ge")
_UNARY_SLOTS = ("negative", "positive", "absolute", "invert")
_DUNDERS = {
    "subtract": "sub",
    "multiply": "mul",
    "true_divide": "truediv",
    "floor_divide": "floordiv",
    "remainder": "mod",
    "power": "pow",
    "matrix_multiply": "matmul",
    "negative": "neg",
    "positive": "pos",
    "absolute": "abs",
}


def _named_result(d: Declaration) -> str:
    """Overloads with the same fields share a class."""
    return "_".join([d.name, *d.result_names, "result"])


def dunder(slot: str) -> str:
    return _DUNDERS.get(slot, slot)


def is_unary(slot: str) -> bool:
    return slot in _UNARY_SLOTS


def is_comparison(slot: str) -> bool:
    return slot in _COMPARISONS


def _overload_row(overload: Overload) -> str:
    d = overload.declaration
    flags = (overload.in_place, overload.takes_out, "factory" in d.forms)
    named = f"&{_named_result(d)}" if d.result_names else "NULL"
    return f"{{&operator_{d.c_name}, {', '.join(str(flag).lower() for flag in flags)}, {named}}}"


def _namespace(space: str, names: dict[str, list[Overload]]) -> str:
    parts, rows = [], []
    caller = (
        "call_method(&{}_binding, self, " if space == METHODS else "call_function(&{}_binding, "
    )
    for name, overloads in names.items():
        symbol, table = f"{space}_{name}", ", ".join(map(_overload_row, overloads))
        parts.append(
            f"static const Overload {symbol}_overloads[] = {{{table}}};\n"
            f'static const Binding {symbol}_binding = {{"{name}", "{space}", {len(overloads)}, {symbol}_overloads}};\n'
            f"static PyObject *{symbol}_call(PyObject *self UNUSED, PyObject *const *args, "
            f"Py_ssize_t count, PyObject *names) {{\n"
            f"    return {caller.format(symbol)}args, count, names);\n}}"
        )
        rows.append(
            f'    FAST_CALL("{name}", {symbol}_call, {c_string(docstring(name, overloads, space == METHODS))}),\n'
        )
    return (
        "\n".join(parts)
        + f"\n\nstatic PyMethodDef {space}_table[] = {{\n{''.join(rows)}    {{0}},\n}};\n"
    )


def _slots(project: Project) -> str:
    parts, assignments, comparisons = [], [], []
    for d in project.operators.values():
        for slot in d.words("slot"):
            operator = f"&operator_{d.c_name}"
            if is_comparison(slot):
                comparisons.append(f"[Py_{slot.upper()}] = {operator}")
            elif is_unary(slot):
                parts.append(
                    f"static PyObject *slot_{slot}(PyObject *a) "
                    f"{{ return unary_slot({operator}, a); }}"
                )
                assignments.append(f"slots->nb_{slot} = slot_{slot};")
            else:
                third, guard = "", ""
                if slot == "power":
                    third, guard = (
                        ", PyObject *modulus",
                        "modulus != Py_None ? Py_NewRef(Py_NotImplemented) : ",
                    )
                calls = {slot: f'binary_slot({operator}, a, b, "__r{dunder(slot)}__")'}
                if "inplace" in d.forms:
                    calls[f"inplace_{slot}"] = f"in_place_slot({operator}, a, b)"
                for name, call in calls.items():
                    parts.append(
                        f"static PyObject *slot_{name}(PyObject *a, PyObject *b{third}) "
                        f"{{ return {guard}{call}; }}"
                    )
                    assignments.append(f"slots->nb_{name} = slot_{name};")
    return "\n".join(
        [
            *parts,
            "\nvoid fill_number_slots(PyNumberMethods *slots) {",
            *(f"    {line}" for line in assignments),
            "}\n",
            f"const Operator *const comparison_operators[6] = {{{', '.join(comparisons)}}};\n",
        ]
    )


def bindings_file(project: Project) -> str:
    spaces = public_names(project)
    bound = {
        o.declaration.c_name for names in spaces.values() for group in names.values() for o in group
    }
    setups = [
        name
        for s in project.sources
        for name in re.findall(r"^MODULE_SETUP\((\w+)\)", s.text, re.M)
    ]
    parts, named = ['#include "bindings/binding.h"\n'], ""
    for d in project.operators.values():
        parts.append(f"extern const Operator operator_{d.c_name};")
        if d.result_names and d.c_name in bound and f"&{_named_result(d)}," not in named:
            named += f"&{_named_result(d)}, "
            fields = "".join(f'{{"{name}", NULL}}, ' for name in d.result_names)
            doc = c_string(f"The result of `{d.name}`: a tuple ({', '.join(d.result_names)}).")
            parts.append(
                f'static NamedResult {_named_result(d)} = {{{{"mytorch.return_types.{d.name}", {doc}, '
                f"(PyStructSequence_Field[]){{{fields}{{0}}}}, {len(d.result_names)}}}, NULL}};"
            )
    parts.append(f"NamedResult *const named_results[] = {{{named}NULL}};")
    parts += [_namespace(space, names) for space, names in spaces.items()]
    parts.append(f"PyMethodDef *const tensor_methods = {METHODS}_table;")
    rows = "".join(f'{{"{space}", {space}_table}}, ' for space in spaces if space != METHODS)
    parts.append(f"const Namespace namespaces[] = {{{rows}{{0}}}};\n")
    parts += [f"extern const Property property_{d.name};" for d in properties(project)]
    parts.append("PyGetSetDef tensor_properties[] = {")
    for d in properties(project):
        setter = "set_property" if "set" in d.keys else "NULL"
        parts.append(
            f'    {{"{d.name}", get_property, {setter}, {c_string(d.doc)}, (void *)&property_{d.name}}},'
        )
    parts.append(
        '    {"__dict__", PyObject_GenericGetDict, PyObject_GenericSetDict, NULL, NULL},\n    {0},\n};\n'
    )
    parts.append(_slots(project))
    parts += [f"MODULE_SETUP({name});" for name in setups]
    parts.append(
        "const ModuleSetup module_setups[] = "
        f"{{{''.join(f'setup_{name}, ' for name in setups)}NULL}};\n"
    )
    return "\n".join(parts)


def registry_file(project: Project) -> str:
    """A Python table of the public operators: where each name lives, and its forms."""
    rows: dict[str, dict[str, set[str]]] = defaultdict(lambda: defaultdict(set))
    for d in project.operators.values():
        if d.kind == "op" and "none" not in d.forms and d.words("module") != ["_C"]:
            rows[d.name]["forms"].update(d.forms)
            rows[d.name]["modules"].update(d.words("module", "mytorch"))
            rows[d.name]["aliases"].update(d.words("alias"))
            rows[d.name]["signatures"].add(f"{d.signature} -> {d.returns}")
    lines = [
        f"    {name!r}: { ({key: sorted(items) for key, items in row.items()})!r},\n"
        for name, row in sorted(rows.items())
    ]
    return (
        '"""The declared operators. Generated at build time."""\n\n'
        f"OPERATORS: dict[str, dict[str, list[str]]] = {{\n{''.join(lines)}}}\n"
    )
