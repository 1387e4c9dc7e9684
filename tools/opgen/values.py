"""Typed C expressions inside a formula, and the conversions between their types."""

from dataclasses import dataclass

TENSOR, TENSORS, TUPLE = "Tensor *", "TensorList", "Tensors *"
BOOL, INT, FLOAT, SCALAR = "bool", "int64_t", "double", "Scalar"
NONE = "None"
CONSTANT = "constant"  # an upper-case C name, whose type only the compiler knows
NUMBERS = (BOOL, INT, FLOAT, SCALAR)  # each converts to the later ones

_ABSENT = {
    TENSOR: "NULL",
    TENSORS: "NO_TENSORS",
    SCALAR: "NO_SCALAR",
    "OptionalInt": "NO_INT",
    "OptionalFloat": "NO_FLOAT",
    "IntList": "NO_INTS",
    "FloatList": "NO_FLOATS",
    "DType": "DTYPE_NONE",
    "Device": "NO_DEVICE",
    "MemoryFormat": "FORMAT_NONE",
    "Generator *": "NULL",
    "const char *": "NULL",
}
_PRESENCE = {
    SCALAR: "{}.kind",
    "Device": "{}.type",
    **dict.fromkeys(("OptionalInt", "OptionalFloat"), "{}.given"),
    **dict.fromkeys(("IntList", "FloatList", TENSORS), "({}.count >= 0)"),
}
_CONVERSIONS = {
    (BOOL, INT): "{}",
    (BOOL, FLOAT): "{}",
    (INT, FLOAT): "(double){}",
    (BOOL, SCALAR): "scalar_bool({})",
    (INT, SCALAR): "scalar_int({})",
    (FLOAT, SCALAR): "scalar_float({})",
    (SCALAR, FLOAT): "scalar_as_double({})",
    (INT, "IntList"): "INTS({})",
    (INT, "OptionalInt"): "SOME_INT({})",
    (BOOL, "OptionalInt"): "SOME_INT({})",
    (INT, "OptionalFloat"): "SOME_FLOAT({})",
    (FLOAT, "OptionalFloat"): "SOME_FLOAT({})",
    ("OptionalInt", INT): "{}.value",
    ("OptionalFloat", FLOAT): "{}.value",
    ("OptionalInt", "IntList"): "({0}.given ? INTS({0}.value) : NO_INTS)",
    (TUPLE, TENSORS): "tensors_list({})",
}


@dataclass(frozen=True)
class Value:
    type: str
    code: str


def plain_type(c_type: str) -> str:
    """The formula type of a C parameter or result."""
    return {"const Tensor *": TENSOR, "int": INT, "uint32_t": INT}.get(c_type, c_type)


def convert(value: Value, c_type: str) -> str | None:
    """The value as a `c_type`, or None if it cannot be one."""
    if value.type in (c_type, CONSTANT):
        return value.code
    if value.type == NONE:
        return _ABSENT.get(c_type)
    template = _CONVERSIONS.get((value.type, c_type))
    return template.format(value.code) if template else None


def is_present(value: Value) -> str:
    return _PRESENCE.get(value.type, "{}").format(value.code)


def as_number(value: Value) -> Value:
    if value.type in ("OptionalInt", "OptionalFloat"):
        return Value(INT if value.type == "OptionalInt" else FLOAT, f"{value.code}.value")
    return Value(FLOAT, value.code) if value.type == CONSTANT else value


def widest(a: Value, b: Value) -> str:
    if a.type in NUMBERS and b.type in NUMBERS:
        return max(a.type, b.type, key=NUMBERS.index)
    return b.type if a.type in (NONE, CONSTANT) else a.type
