"""Turns the scalar bodies in csrc/math into CPU loops, device programs and operator bodies."""

import re
from dataclasses import dataclass

from .declarations import Declaration, ScalarBody
from .source import Source, c_string
from .values import SCALAR, Value, convert

ISAS = ("baseline", "avx2", "avx512")


@dataclass(frozen=True)
class Arithmetic:
    dtype: str
    kind: str
    c_type: str
    real: str
    prefers: tuple[str, ...]  # the parameter types of the bodies that serve it, best first


ARITHMETIC = (
    Arithmetic("bool", "bool", "uint8_t", "uint8_t", ("bool", "integer", "real")),
    Arithmetic("int32", "integer", "int32_t", "int32_t", ("integer", "real")),
    Arithmetic("int64", "integer", "int64_t", "int64_t", ("integer", "real")),
    Arithmetic("float32", "floating", "float", "float", ("real",)),
    Arithmetic("float64", "floating", "double", "double", ("real",)),
    Arithmetic("complex64", "complex", "complex64", "float", ("cplx",)),
    Arithmetic("complex128", "complex", "complex128", "double", ("cplx",)),
)
# On the CPU, a body in uint16_t serves these in place of the float32 one.
_AS_BITS = tuple(
    Arithmetic(dtype, "floating", "uint16_t", "uint16_t", ("uint16_t",))
    for dtype in ("float16", "bfloat16")
)
_KINDS = ("bool", "integer", "floating", "complex")
_SHORTCUT_LOOP = """\
    for (int64_t begin = 0; begin < count; begin += SHORTCUT_BLOCK) {{
        int64_t end = min_int(begin + SHORTCUT_BLOCK, count);
        int unusual = 0;
        for (int64_t i = begin; i < end; i++)
            unusual |= (int){call}, PASS_TEST);
        if (unusual)
            {simd}for (int64_t i = begin; i < end; i++)
                {out} = {call}, PASS_MIXED);
        else
            SIMD for (int64_t i = begin; i < end; i++)
                {out} = {call}, PASS_USUAL);
    }}
"""


def _kinds(d: Declaration) -> list[str]:
    words = d.words("dtypes")
    if not words or set(words) - {*_KINDS, "all", "any"}:
        raise d.error(f"'dtypes:' must list some of {_KINDS}, or be 'all' or 'any'")
    return list(_KINDS) if {"all", "any"} & set(words) else words


def _body_type(body: ScalarBody) -> str:
    return next((p.type for p in body.parameters if p.type != "bool"), "bool")


def _body_for(d: Declaration, arithmetic: Arithmetic) -> ScalarBody:
    bodies = {_body_type(body): body for body in d.scalar_bodies}
    for c_type in arithmetic.prefers:
        if c_type in bodies:
            return bodies[c_type]
    raise d.error(f"no POINTWISE body serves {arithmetic.kind} dtypes")


def _counts(d: Declaration) -> tuple[int, int]:
    """A body takes the operator's tensors in order, and then its numbers."""
    inputs = sum(p.is_tensor for p in d.parameters)
    if any(len(body.parameters) != len(d.parameters) for body in d.scalar_bodies):
        raise d.error("each body must take all of the operator's parameters")
    return inputs, len(d.parameters) - inputs


def _masks(d: Declaration) -> list[bool]:
    body = next((b for b in d.scalar_bodies if _body_type(b) != "bool"), None)
    return [body is not None and body.parameters[i].type == "bool" for i in range(_counts(d)[0])]


def _stored(d: Declaration, arithmetic: Arithmetic) -> str:
    stored = {"bool": "uint8_t", "real": "real", "complex": "cplx"}
    return stored.get(d.keys.get("result", ""), arithmetic.c_type)


def _function(d: Declaration, arithmetic: Arithmetic, name: str, *extra: str) -> str:
    body, stored = _body_for(d, arithmetic), _stored(d, arithmetic)
    returned = "bool" if stored == "uint8_t" or arithmetic.kind == "bool" else stored
    parameters = [f"{p} UNUSED" for p in body.parameters] + ["bool *fault UNUSED", *extra]
    return (
        f'#line {body.line} "csrc/{d.source.path}"\n'
        f"INLINE {returned} {name}({', '.join(parameters)}) {body.text}\n"
    )


def _numbers(d: Declaration, arithmetic: Arithmetic, spelling: str) -> list[str]:
    """The arguments for the body's numbers. A complex body may take a real one."""
    parameters = _body_for(d, arithmetic).parameters[_counts(d)[0] :]
    return [
        spelling.format(i) + ".re" * (arithmetic.kind == "complex" and p.type == "real")
        for i, p in enumerate(parameters)
    ]


def _loop(d: Declaration, arithmetic: Arithmetic) -> str:
    name, c_type = f"{d.c_name}_{arithmetic.dtype}", arithmetic.c_type
    setup, arguments = [], []
    for i, mask in enumerate(_masks(d)):
        setup.append(f"const {'uint8_t' if mask else c_type} *in{i} = inputs[{i}];")
        arguments.append(f"in{i}[i]" + " != 0" * (mask or c_type == "uint8_t"))
    for i in range(_counts(d)[1]):
        setup.append(f"{c_type} number{i} = ((const {c_type} *)scalars)[{i}];")
    arguments += [*_numbers(d, arithmetic, "number{}"), "&fault"]
    text = _body_for(d, arithmetic).text
    call, out = f"{name}({', '.join(arguments)}", f"(({_stored(d, arithmetic)} *)out)[i]"
    simd = "" if "FAULT_IF" in text or _is_scalar(d, arithmetic) else "SIMD "
    if "SHORTCUT" in text:
        function = _function(d, arithmetic, name, "Pass pass")
        loop = _SHORTCUT_LOOP.format(call=call, out=out, simd=simd)
    else:
        function = _function(d, arithmetic, name)
        loop = f"    {simd}for (int64_t i = 0; i < count; i++)\n        {out} = {call});\n"
    return (
        function
        + f"static bool {name}_loop(int64_t count, void *out, const void *const *inputs, const void *scalars UNUSED) {{\n"
        + "".join(f"    {line}\n" for line in setup)
        + f"    bool fault = false;\n{loop}    return fault;\n}}\n"
    )


def _is_scalar(d: Declaration, arithmetic: Arithmetic) -> bool:
    """Such loops gain little from wider vectors, so they are built once."""
    vector = d.keys.get("vector")
    return vector == "no" or (arithmetic.kind == "complex" and vector != "complex")


def only_baseline(once: bool, text: str) -> str:
    return f"#ifdef ISA_IS_BASELINE\n{text}#endif\n" if once else text


def type_macros(arithmetic: Arithmetic, text: str) -> str:
    """Gives `real`, `integer` and `cplx` their meaning in `text`."""
    paired = "complex128" if arithmetic.real == "double" else "complex64"
    names = {"real": arithmetic.real, "integer": arithmetic.real, "cplx": paired}
    defined = "".join(f"#define {name} {c_type}\n" for name, c_type in names.items())
    return defined + text + "".join(f"#undef {name}\n" for name in names)


def _served(d: Declaration) -> list[Arithmetic]:
    return [arithmetic for arithmetic in ARITHMETIC if arithmetic.kind in _kinds(d)]


def _served_on_cpu(d: Declaration) -> list[Arithmetic]:
    return [*_served(d), *_AS_BITS * ("uint16_t" in map(_body_type, d.scalar_bodies))]


def loops_file(source: Source, declarations: list[Declaration]) -> str:
    pointwise = [d for d in declarations if d.scalar_bodies]
    parts = ['#include "cpu/loops.h"', *re.findall(r"^#include .*", source.text, re.M), ""]
    for a in (*ARITHMETIC, *_AS_BITS):
        served = [d for d in pointwise if a in _served_on_cpu(d)]
        loops = [only_baseline(_is_scalar(d, a), _loop(d, a)) for d in served]
        if loops or a in ARITHMETIC:
            parts.append(type_macros(a, "".join(loops)))
    for d in pointwise:
        rows = "".join(
            only_baseline(
                _is_scalar(d, a), f"    [DTYPE_{a.dtype.upper()}] = {d.c_name}_{a.dtype}_loop,\n"
            )
            for a in _served_on_cpu(d)
        )
        parts.append(
            f"const PointwiseLoop PASTE({d.c_name}_loops, ISA_SUFFIX)[DTYPE_COUNT] = {{\n    NULL,\n{rows}}};"
        )
    return "\n".join(parts) + "\n"


def device_program(d: Declaration) -> str:
    """Defines what cuda/kernels/pointwise.cuh asks for. T0 is the arithmetic type."""
    inputs = range(_counts(d)[0])
    parts = ['#include "cuda/kernels/pointwise_body.cuh"', "#define SHORTCUT(condition, value)"]
    parts += re.findall(r"^#include .*", d.source.text, re.M)
    parts.append(f"#define EACH_INPUT(X) {' '.join(f'X({i}, T{i + 3})' for i in inputs)}")
    parts.append(f"#define MASKS {sum(mask << i for i, mask in enumerate(_masks(d)))}")
    for a in _served(d):
        arguments = [f"INPUT({i})" for i in inputs] + _numbers(d, a, "NUMBER({})")
        parts.append(
            f"#ifdef T0_IS_{a.dtype}\n{type_macros(a, _function(d, a, 'body'))}"
            f"#define COMPUTE(fault) body({', '.join(arguments)}, fault)\n#endif"
        )
    return "\n".join([*parts, '#include "cuda/kernels/pointwise.cuh"\n'])


def pointwise_body(d: Declaration, arguments: dict[str, Value]) -> tuple[str, str]:
    """The operator's Pointwise table, and the statement that applies it."""
    n_inputs, n_scalars = _counts(d)
    loops = [f"{d.c_name}_loops_{isa}" for isa in ISAS]
    masks = sum(mask << i for i, mask in enumerate(_masks(d)))
    fault = c_string(d.keys["fault"]) if "fault" in d.keys else "NULL"
    table = (
        f"extern const PointwiseLoop {', '.join(f'{name}[]' for name in loops)};\n"
        f"static const Pointwise {d.c_name}_pointwise = {{\n"
        f'    .name = "{d.name.lstrip("_")}",\n'
        f"    .kernel = {{{n_inputs}, {n_scalars}, {masks:#x}, RESULT_{d.keys.get('result', 'same').upper()}, {fault},\n"
        f'               "pointwise/{d.c_name}",\n'
        f"               {{FOR_EACH_ISA({', '.join(loops)})}}}},\n"
        f"    .kinds = {' | '.join(f'KIND_{kind.upper()}' for kind in _kinds(d))},\n"
        f"    .any_dtype = {str('any' in d.words('dtypes')).lower()},\n"
        f"    .to_floating = {str(d.keys.get('promote') == 'floating').lower()},\n"
        f"    .check = {d.keys.get('check', 'NULL')},\n}};"
    )
    tensors = [arguments[p.name].code for p in d.parameters if p.is_tensor]
    numbers = [convert(arguments[p.name], SCALAR) for p in d.parameters if not p.is_tensor]
    if None in numbers or any(p.optional for p in d.parameters):
        raise d.error("a pointwise operator takes only tensors and numbers, none optional")
    scalars = f"(const Scalar[]){{{', '.join(map(str, numbers))}}}" if numbers else "NULL"
    inputs = f"(Tensor *const[]){{{', '.join(tensors)}}}"
    return (
        table,
        f"    return (PyObject *)apply_pointwise(&{d.c_name}_pointwise, {inputs}, {scalars}, into);\n",
    )
