"""The old names of dtypes, as in FloatTensor and FloatStorage."""

from mytorch._C import _dtypes, dtype

LEGACY_NAMES: dict[dtype, str] = {
    _dtypes["bool"]: "Bool",
    _dtypes["uint8"]: "Byte",
    _dtypes["int8"]: "Char",
    _dtypes["int16"]: "Short",
    _dtypes["int32"]: "Int",
    _dtypes["int64"]: "Long",
    _dtypes["float16"]: "Half",
    _dtypes["bfloat16"]: "BFloat16",
    _dtypes["float32"]: "Float",
    _dtypes["float64"]: "Double",
    _dtypes["complex64"]: "ComplexFloat",
    _dtypes["complex128"]: "ComplexDouble",
}
