"""assert_close: compares tensors, numbers, and sequences and mappings of them."""

import cmath
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

import mytorch
from mytorch import Tensor

# (rtol, atol) by the dtype of the real part. Other dtypes must be equal.
_TOLERANCES = {
    mytorch.float16: (1e-3, 1e-5),
    mytorch.bfloat16: (1.6e-2, 1e-5),
    mytorch.float32: (1.3e-6, 1e-5),
    mytorch.float64: (1e-7, 1e-7),
}
_NUMBER_DTYPES = {
    bool: mytorch.bool,
    int: mytorch.int64,
    float: mytorch.float64,
    complex: mytorch.complex128,
}


def _as_number(value: Any) -> Any:
    """The plain Python number that `value` is, or None."""
    value = value.item() if isinstance(value, np.generic) else value
    return next((kind(value) for kind in _NUMBER_DTYPES if isinstance(value, kind)), None)


def _is_sequence(value: Any) -> bool:
    return isinstance(value, Sequence) and not isinstance(value, str)


def _allowed(tolerance: float, exact: bool) -> str:
    return "" if exact else f" (up to {tolerance} allowed)"


def _describe_mismatch(a: Tensor, b: Tensor, close: Tensor, rtol: float, atol: float) -> str:
    wide = mytorch.promote_types(a.dtype, mytorch.float64)
    bad = ~close.cpu().numpy()
    first, second = (t.to("cpu", wide).numpy(force=True) for t in (a, b))
    with np.errstate(all="ignore"):
        gaps = np.where(bad, np.abs(first - second), 0)
        ratios = np.where(bad, gaps / np.abs(second), 0)
    exact = rtol == atol == 0
    lines = [
        f"Tensor-likes are not {'equal' if exact else 'close'}!\n",
        f"Mismatched elements: {bad.sum()} / {bad.size} ({bad.mean():.1%})",
    ]
    for kind, values, tolerance in (("absolute", gaps, atol), ("relative", ratios, rtol)):
        at = tuple(map(int, np.unravel_index(values.argmax(), values.shape)))
        lines.append(
            f"Greatest {kind} difference: {values[at]} at index {at}{_allowed(tolerance, exact)}"
        )
    return "\n".join(lines)


def _describe_numbers(a: Any, b: Any, rtol: float, atol: float) -> str:
    exact, gap = rtol == atol == 0, abs(a - b)
    return (
        f"Scalars are not {'equal' if exact else 'close'}!\n\nExpected {b} but got {a}.\n"
        f"Absolute difference: {gap}{_allowed(atol, exact)}\n"
        f"Relative difference: {gap / abs(b) if b else cmath.inf}{_allowed(rtol, exact)}"
    )


@dataclass
class _Comparer:
    """Each method returns what differs, or None."""

    allow_subclasses: bool
    tolerances: tuple[float, float] | None
    equal_nan: bool
    attributes: list[str]
    check_stride: bool

    def tolerances_for(self, *dtypes: mytorch.dtype) -> tuple[float, float]:
        rtols, atols = zip(*(_TOLERANCES.get(dtype.to_real(), (0, 0)) for dtype in dtypes))
        return self.tolerances or (max(rtols), max(atols))

    def numbers(self, a: Any, b: Any) -> str | None:
        if "dtype" in self.attributes and type(a) is not type(b):
            return f"The (d)types do not match: {type(a)} != {type(b)}."
        if isinstance(a, bool) and isinstance(b, bool):
            return None if a is b else f"Booleans mismatch: {a} is not {b}"
        if a == b or (self.equal_nan and cmath.isnan(a) and cmath.isnan(b)):
            return None
        rtol, atol = self.tolerances_for(_NUMBER_DTYPES[type(a)], _NUMBER_DTYPES[type(b)])
        close = cmath.isfinite(a - b) and abs(a - b) <= atol + rtol * abs(b)
        return None if close else _describe_numbers(a, b, rtol, atol)

    def tensors(self, a: Tensor, b: Tensor) -> str | None:
        pairs = [(name, getattr(a, name), getattr(b, name)) for name in self.attributes]
        pairs += [("stride()", a.stride(), b.stride())] * self.check_stride
        for name, first, second in pairs:
            if first != second:
                return f"The values for attribute '{name}' do not match: {first} != {second}."
        if "meta" in (a.device.type, b.device.type):
            return None
        rtol, atol = self.tolerances_for(a.dtype, b.dtype)
        dtype = a.dtype if a.dtype == b.dtype else mytorch.promote_types(a.dtype, b.dtype)
        a, b = a.detach().to(dtype), b.detach().to(a.device, dtype)
        if rtol == atol == 0 and not self.equal_nan:
            close = a == b  # exact for integers that no float holds
        else:
            close = mytorch.isclose(a, b, rtol, atol, self.equal_nan)
        if close.all():
            return None
        if a.ndim == 0:
            return _describe_numbers(a.item(), b.item(), rtol, atol)
        return _describe_mismatch(a, b, close, rtol, atol)

    def leaves(self, a: Any, b: Any) -> str | None:
        if a is None or b is None:
            return None if a is b else f"None mismatch: {a} is not {b}"
        numbers = _as_number(a), _as_number(b)
        if None not in numbers:
            return self.numbers(*numbers)
        related = isinstance(a, type(b)) or isinstance(b, type(a))
        same_kind = related if self.allow_subclasses else type(a) is type(b)
        if not same_kind or not all(isinstance(x, Tensor | np.ndarray) for x in (a, b)):
            raise TypeError(
                f"No comparison pair was able to handle inputs of type {type(a)} and {type(b)}."
            )
        return self.tensors(*(x if isinstance(x, Tensor) else mytorch.tensor(x) for x in (a, b)))

    def values(self, a: Any, b: Any, path: str = "") -> str | None:
        keys: Any = ()
        fault = None
        if _is_sequence(a) and _is_sequence(b):
            keys = range(len(a))
            if len(a) != len(b):
                fault = f"The length of the sequences mismatch: {len(a)} != {len(b)}"
        elif isinstance(a, Mapping) and isinstance(b, Mapping):
            keys = a.keys()
            if set(a) != set(b):
                fault = (
                    "The keys of the mappings do not match:\n"
                    f"Missing keys in the actual mapping: {[k for k in b if k not in a]}\n"
                    f"Additional keys in the actual mapping: {[k for k in a if k not in b]}"
                )
        else:
            fault = self.leaves(a, b)
        if fault:
            return fault + f"\n\nThe failure occurred for item {path}" * bool(path)
        return next(filter(None, (self.values(a[k], b[k], f"{path}[{k!r}]") for k in keys)), None)


def assert_close(
    actual: Any,
    expected: Any,
    *,
    allow_subclasses: bool = True,
    rtol: float | None = None,
    atol: float | None = None,
    equal_nan: bool = False,
    check_device: bool = True,
    check_dtype: bool = True,
    check_layout: bool = True,
    check_stride: bool = False,
    msg: str | Callable[[str], str] | None = None,
) -> None:
    """Raises AssertionError unless `|actual - expected| <= atol + rtol * |expected|` throughout.

    The default tolerances depend on the dtype. `msg` replaces the message, or rewrites it.
    """
    __tracebackhide__ = True
    if (rtol is None) != (atol is None):
        raise ValueError(
            "Both 'rtol' and 'atol' must be either specified or omitted, but got no "
            f"{'rtol' if rtol is None else 'atol'}."
        )
    checks = {"shape": True, "layout": check_layout, "device": check_device, "dtype": check_dtype}
    tolerances = None if rtol is None or atol is None else (rtol, atol)
    attributes = [name for name, wanted in checks.items() if wanted]
    comparer = _Comparer(allow_subclasses, tolerances, equal_nan, attributes, check_stride)
    fault = comparer.values(actual, expected)
    if fault:
        raise AssertionError(msg(fault) if callable(msg) else msg or fault)
