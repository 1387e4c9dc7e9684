"""Turns the ITEMWISE bodies in csrc/math/itemwise into CPU loops, device programs and launchers."""

import re
from dataclasses import dataclass, field

from .pointwise import ARITHMETIC, ISAS, Arithmetic, only_baseline, type_macros
from .source import CParameter, Source, SourceError, c_parameters, c_string, declare

_DEFINITION = re.compile(r"((?:^//.*\n)*)^ITEMWISE\((\w+),([^,]+),([^)]*)\)\s*(?=\{)", re.M)
_FAULT = re.compile(r"fault: (Index|Value|Runtime)Error:? (.*)", re.S)
_GENERIC = ("real", "cplx")
_FIXED = {
    "bool": "BOOL",
    "float": "FLOAT32",
    "double": "FLOAT64",
    **{f"{name}_t": name.upper() for name in ("uint8", "int8", "int16", "int32", "int64")},
}


@dataclass(frozen=True)
class Body:
    kinds: tuple[str, ...]
    parameters: tuple[CParameter, ...]
    text: str
    line: int


def _pointee(parameter: CParameter) -> str | None:
    if "*" not in parameter.type:
        return None
    return re.sub(r"\bconst\b|\*", "", parameter.type).strip()


@dataclass
class Itemwise:
    name: str
    source: Source
    fault: tuple[str, str] | None = None
    bodies: list[Body] = field(default_factory=list)

    @property
    def parameters(self) -> tuple[CParameter, ...]:
        """Those of the complex body if there is one, since they tell `real` from `cplx`."""
        return max(self.bodies, key=lambda body: "complex" in body.kinds).parameters

    @property
    def pointers(self) -> list[int]:
        """The positions of the pointer parameters, the written ones first."""
        found = [i for i, p in enumerate(self.parameters) if _pointee(p)]
        return sorted(found, key=lambda i: "const" in self.parameters[i].type)

    @property
    def is_generic(self) -> bool:
        return any(_pointee(p) in _GENERIC for p in self.parameters)

    @property
    def builds(self) -> list[tuple[Arithmetic, Body]]:
        if not self.is_generic:
            return [(a, self.bodies[0]) for a in ARITHMETIC if a.dtype == "float32"]
        return [(a, body) for a in ARITHMETIC for body in self.bodies if a.kind in body.kinds]

    @property
    def launcher_prototype(self) -> str:
        items = [
            declare("Tensor *" if _pointee(p) else _by_value(p), p.name) for p in self.parameters
        ]
        return f"bool run_{self.name}(int64_t rows, int64_t columns, {', '.join(items)})"


def _by_value(parameter: CParameter) -> str:
    return "double" if parameter.type == "real" else parameter.type


def find_itemwise(source: Source) -> list[Itemwise]:
    found: dict[str, Itemwise] = {}
    for match in _DEFINITION.finditer(source.text):
        comment, name, kinds, parameters = match.groups()
        item = found.setdefault(name, Itemwise(name, source))
        text = source.block_at(match.end())
        words = tuple(word.strip() for word in kinds.split("|"))
        item.bodies.append(Body(words, c_parameters(parameters), text, source.line_of(match.end())))
        if fault := _FAULT.search(comment):
            item.fault = fault[1].upper(), " ".join(fault[2].replace("//", " ").split())
        where = f"{source.where(match.end())}: {name}"
        if "FAULT_IF" in text and not item.fault:
            raise SourceError(f"{where}: end its comment with 'fault: IndexError <message>'")
        if set(words) - {a.kind for a in ARITHMETIC}:
            raise SourceError(f"{where}: unknown kinds '{kinds}'")
        if any(_pointee(p) not in (None, *_GENERIC, *_FIXED) for p in item.bodies[-1].parameters):
            raise SourceError(f"{where}: a pointer is to one of {[*_GENERIC, *_FIXED]}")
    return list(found.values())


def _includes(source: Source) -> list[str]:
    return re.findall(r"^#include .*", source.text, re.M)


def _arguments_struct(item: Itemwise) -> str:
    others = "".join(f" {_by_value(p)} {p.name};" for p in item.parameters if not _pointee(p))
    return (
        f"typedef struct {{ ItemGrid grid_; void *arrays_[{len(item.pointers)}];{others} }}"
        f" {item.name}_Arguments;\n"
    )


def _function(item: Itemwise, body: Body, name: str) -> str:
    """The body, and a function that calls it with the members of the struct of arguments."""
    grid = [f"int64_t {word} UNUSED" for word in ("row", "column", "rows", "columns")]
    parameters = [*grid, "bool *fault UNUSED", "bool by_row_ UNUSED"]
    parameters += [
        f"{p.type} {'__restrict ' * ('*' in p.type)}{p.name} UNUSED" for p in body.parameters
    ]
    members = [
        f"({p.type})a->arrays_[{item.pointers.index(i)}]"
        if _pointee(p)
        else "(real)" * (p.type == "real") + f"a->{item.parameters[i].name}"
        for i, p in enumerate(body.parameters)
    ]
    return (
        f'#line {body.line} "csrc/{item.source.path}"\n'
        f"INLINE void {name}_body({', '.join(parameters)}) {body.text}\n"
        f"INLINE void {name}(const {item.name}_Arguments *a, int64_t row, int64_t column, bool *fault) {{\n"
        f"    {name}_body(row, column, a->grid_.rows, a->grid_.columns, fault, a->grid_.by_row, {', '.join(members)});\n}}\n"
    )


def loops_file(source: Source, items: list[Itemwise]) -> str:
    """Only float32 is built for each instruction set."""
    parts = ['#include "cpu/item_loops.h"', *_includes(source), ""]
    for item in items:
        parts.append(_arguments_struct(item))
        rows = ""
        for arithmetic, body in item.builds:
            name, once = f"{item.name}_{arithmetic.dtype}", arithmetic.dtype != "float32"
            hint = "" if re.search("ACCUMULATE|FAULT_IF", body.text) else "INDEPENDENT"
            loop = (
                f"{_function(item, body, name)}ITEM_LOOP({name}, {item.name}_Arguments, {hint})\n"
            )
            parts.append(only_baseline(once, type_macros(arithmetic, loop)))
            rows += only_baseline(once, f"    [DTYPE_{arithmetic.dtype.upper()}] = {name}_loop,\n")
        parts.append(
            f"const ItemLoop PASTE({item.name}_items, ISA_SUFFIX)[DTYPE_COUNT] = {{\n    NULL,\n{rows}}};"
        )
    return "\n".join(parts) + "\n"


def device_program(item: Itemwise) -> str:
    parts = ['#include "cuda/kernels/item_body.cuh"', *_includes(item.source)]
    parts += [_arguments_struct(item), f"typedef {item.name}_Arguments ItemArguments;"]
    for arithmetic, body in item.builds:
        function = type_macros(arithmetic, _function(item, body, "compute_item"))
        parts.append(f"#ifdef T0_IS_{arithmetic.dtype}\n{function}#endif")
    return "\n".join([*parts, '#include "cuda/kernels/itemwise.cuh"\n'])


def _launcher(item: Itemwise) -> str:
    pointers = [item.parameters[i] for i in item.pointers]
    leading = "cplx" if any(_pointee(p) == "cplx" for p in pointers) else "real"
    roles = {name: f"DTYPE_{dtype}" for name, dtype in _FIXED.items()}
    roles |= {"real": "ITEM_REAL_PART", leading: "ITEM_ARITHMETIC"}
    types = [roles[str(_pointee(p))] for p in pointers]
    written = sum("const" not in p.type for p in pointers)
    accumulates = str(any("ACCUMULATE" in body.text for body in item.bodies)).lower()
    status, message = (
        (item.fault[0], c_string(item.fault[1])) if item.fault else ("RUNTIME", "NULL")
    )
    loops = [f"{item.name}_items_{isa}" for isa in ISAS]
    kinds = sorted({f"KIND_{kind.upper()}" for body in item.bodies for kind in body.kinds})
    others = "".join(f", {p.name}" for p in item.parameters if not _pointee(p))
    return (
        f"{_arguments_struct(item)}"
        f"extern const ItemLoop {', '.join(f'{name}[]' for name in loops)};\n"
        f"{item.launcher_prototype} {{\n"
        f"    static const Itemwise op_ = {{\n"
        f'        {{"{item.name}", "itemwise/{item.name}", {written}, {len(pointers) - written}, {accumulates},\n'
        f"         STATUS_{status}_ERROR, {message}, {{FOR_EACH_ISA({', '.join(loops)})}}}},\n"
        f"        {' | '.join(kinds)}, {str(item.is_generic).lower()}, {{{', '.join(types)}}}}};\n"
        f"    {item.name}_Arguments arguments_ = {{{{.rows = rows, .columns = columns}}, {{NULL}}{others}}};\n"
        f"    return apply_itemwise(&op_, (Tensor *const[]){{{', '.join(p.name for p in pointers)}}}, &arguments_.grid_);\n}}\n"
    )


def launchers_file(source: Source, items: list[Itemwise]) -> str:
    headers = ['#include "ops/dispatch/itemwise.h"', '#include "cpu/isa.h"', *_includes(source)]
    return "\n".join([*headers, "", *map(_launcher, items)])
