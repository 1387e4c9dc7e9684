"""The limits of each dtype."""

import math
from typing import Any

import mytorch
from mytorch import _C

# Fraction bits, the exponent of the smallest normal number, and the largest finite number.
_FLOATS = {
    "float8_e4m3fn": (3, -6, 448.0),
    "float8_e5m2": (2, -14, 57344.0),
    "float16": (10, -14, 65504.0),
    "bfloat16": (7, -126, float.fromhex("0x1.fep127")),
    "float32": (23, -126, float.fromhex("0x1.fffffep127")),
    "float64": (52, -1022, float.fromhex("0x1.fffffffffffffp1023")),
}


def _as_dtype(kind: Any, function: str) -> _C.dtype:
    builtin = {float: mytorch.float64, int: mytorch.int64, complex: mytorch.complex128}
    dtype = builtin.get(kind, kind) if isinstance(kind, type) else kind
    if not isinstance(dtype, _C.dtype):
        raise TypeError(f"{function}(): argument 'type' must be torch.dtype, not {kind!r}")
    return dtype


class _Limits:
    dtype: str
    bits: int

    def __init__(self, dtype: _C.dtype) -> None:
        self.dtype, self.bits = str(dtype).removeprefix("torch."), 8 * dtype.itemsize

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Limits) and other.dtype == self.dtype

    def __hash__(self) -> int:
        return hash(self.dtype)


class finfo(_Limits):
    """The limits of a floating dtype, or of the parts of a complex one."""

    __module__ = "mytorch"

    def __init__(self, type: Any = None) -> None:
        dtype = _as_dtype(mytorch.get_default_dtype() if type is None else type, "finfo").to_real()
        if not dtype.is_floating_point:
            raise TypeError(
                "torch.finfo() requires a floating point input type. Use torch.iinfo to "
                f"handle '{dtype}'"
            )
        super().__init__(dtype)
        fraction, exponent, self.max = _FLOATS[self.dtype]
        self.min = -self.max
        self.eps = 2.0**-fraction
        self.tiny = self.smallest_normal = 2.0**exponent
        self.resolution = 10.0 ** -int(fraction * math.log10(2))

    def __repr__(self) -> str:
        names = ("resolution", "min", "max", "eps", "smallest_normal", "tiny")
        return f"finfo({', '.join(f'{n}={getattr(self, n):g}' for n in names)}, dtype={self.dtype})"


class iinfo(_Limits):
    """The limits of an integer dtype."""

    __module__ = "mytorch"

    def __init__(self, type: Any) -> None:
        dtype = _as_dtype(type, "iinfo")
        if dtype.is_floating_point or dtype.is_complex or dtype is mytorch.bool:
            raise TypeError(f"torch.iinfo() requires an integer input type, but got '{dtype}'")
        super().__init__(dtype)
        self.max = 2 ** (self.bits - dtype.is_signed) - 1
        self.min = -self.max - 1 if dtype.is_signed else 0

    def __repr__(self) -> str:
        return f"iinfo(min={self.min}, max={self.max}, dtype={self.dtype})"
