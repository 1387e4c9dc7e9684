"""The parameter types of a declaration, and what each is in C and in Python."""

import ast
import math
import re
from dataclasses import dataclass

from .source import c_string


@dataclass(frozen=True)
class Type:
    c_type: str
    field: str  # of the Value union
    tag: str  # of the ParamType enum
    python: str
    absent: str  # the C value of None


TYPES = {
    "Tensor": Type("Tensor *", "tensor", "TENSOR", "Tensor", "NULL"),
    "Operand": Type("Tensor *", "tensor", "OPERAND", "Tensor | Number", "NULL"),
    "Tensor[]": Type("TensorList", "tensors", "TENSORS", "Sequence[Tensor]", "NO_TENSORS"),
    "Tensor?[]": Type(
        "TensorList", "tensors", "OPTIONAL_TENSORS", "Sequence[Tensor | None]", "NO_TENSORS"
    ),
    "int": Type("int64_t", "integer", "INT", "int", ""),
    "int?": Type("OptionalInt", "optional_int", "INT", "int", "NO_INT"),
    "bool": Type("bool", "integer", "BOOL", "bool", ""),
    "bool?": Type("OptionalInt", "optional_int", "BOOL", "bool", "NO_INT"),
    "float": Type("double", "real", "FLOAT", "float", ""),
    "float?": Type("OptionalFloat", "optional_float", "FLOAT", "float", "NO_FLOAT"),
    "int[]": Type("IntList", "ints", "INTS", "Sequence[int]", "NO_INTS"),
    "float[]": Type("FloatList", "floats", "FLOATS", "Sequence[float]", "NO_FLOATS"),
    "Scalar": Type("Scalar", "scalar", "SCALAR", "Number | Tensor", "NO_SCALAR"),
    "DType": Type("DType", "dtype", "DTYPE", "dtype", "DTYPE_NONE"),
    "Device": Type("Device", "device", "DEVICE", "device | str | int", "NO_DEVICE"),
    "MemoryFormat": Type("MemoryFormat", "format", "FORMAT", "memory_format", "FORMAT_NONE"),
    "Generator": Type("Generator *", "generator", "GENERATOR", "Generator", "NULL"),
    "str": Type("const char *", "string", "STRING", "str", "NULL"),
    "object": Type("PyObject *", "object", "OBJECT", "Any", "Py_None"),
}
_SYNTAX = re.compile(r"(\w+)(\??)(!?)(?:\[(\d*)\](\??))? (\w+)(?:=(.+))?")
_CONSTANTS = {
    "contiguous_format": "FORMAT_CONTIGUOUS",
    "preserve_format": "FORMAT_PRESERVE",
    "inf": "INFINITY",
    "-inf": "-INFINITY",
}


@dataclass(frozen=True)
class Parameter:
    name: str
    type: Type
    spelling: str  # of the type, as declared
    optional: bool
    written: bool
    repeat: int  # `int[2]` also takes one number, which stands for two
    default: str | None
    keyword_only: bool

    @property
    def is_tensor(self) -> bool:
        return self.type.field in ("tensor", "tensors")

    @property
    def is_list(self) -> bool:
        return self.type.field == "tensors"

    @property
    def c_name(self) -> str:
        return f"{self.name}_" if self.name in ("signed", "default", "real") else self.name

    def default_initializer(self) -> str:
        """The default as a constant initializer of its Value field."""
        field, text = self.type.field, self.default
        assert text is not None
        if text == "None":
            lists = dict.fromkeys(("ints", "floats", "tensors"), "{NULL, -1}")
            braced = dict.fromkeys(("optional_int", "optional_float", "scalar"), "{0}")
            return {**lists, **braced, "device": "{DEVICE_NONE, -1}"}.get(field, self.type.absent)
        if field == "dtype":
            return f"DTYPE_{text.upper()}"
        if text in _CONSTANTS:
            constant = _CONSTANTS[text]
            return f"{{KIND_FLOATING, .real = {constant}}}" if field == "scalar" else constant
        value = ast.literal_eval(text)
        if field == "string":
            return c_string(value)
        if field == "object":
            return f"Py_{text}"
        if field in ("ints", "floats"):
            items = value if isinstance(value, list) else [value] * self.repeat
            element = "int64_t" if field == "ints" else "double"
            array = f"(const {element}[]){{{', '.join(map(c_number, items))}}}" if items else "NULL"
            return f"{{{array}, {len(items)}}}"
        if field == "scalar":
            kind = {bool: "BOOL", int: "INTEGER", float: "FLOATING"}[type(value)]
            member = "real" if kind == "FLOATING" else "integer"
            return f"{{KIND_{kind}, .{member} = {c_number(value)}}}"
        return f"{{{c_number(value)}, true}}" if field.startswith("optional") else c_number(value)


def c_number(value: float) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    return "INFINITY" if value == math.inf else repr(value)


def parse_parameter(text: str, keyword_only: bool) -> Parameter:
    match = _SYNTAX.fullmatch(text)
    if not match:
        raise ValueError(f"cannot read the parameter '{text}'")
    base, item_optional, written, length, list_optional, name, default = match.groups()
    if length is not None:
        key, optional = f"{base}{item_optional}[]", bool(list_optional)
    else:
        optional = bool(item_optional)
        key = f"{base}?" if optional and f"{base}?" in TYPES else base
    if key not in TYPES:
        raise ValueError(f"unknown type in '{text}'")
    if default == "None" and not optional and key != "object":
        raise ValueError(f"'{text}' defaults to None, so its type needs a '?'")
    spelling = text.split()[0]
    repeat = int(length or 0)
    return Parameter(
        name, TYPES[key], spelling, optional, bool(written), repeat, default, keyword_only
    )
