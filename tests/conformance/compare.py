"""Decides whether two results, both read back as PyTorch CPU values, agree."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import torch
from bridge import describe

# (rtol, atol) by the dtype of the result. Integers and booleans must be equal.
ELEMENTWISE = {
    torch.float64: (1e-7, 1e-7),
    torch.float32: (1e-5, 1e-5),
    torch.float16: (2e-3, 1e-4),
    torch.bfloat16: (1.6e-2, 1e-3),
}
# Everything else may add up in another order. Here rtol also applies to the median magnitude.
GENERAL = ELEMENTWISE | {torch.float32: (1e-4, 1e-4), torch.float16: (4e-3, 1e-3)}
# Overrides that the databases make for other suites (compilers, vmap, MPS) do not apply.
EAGER_SUITES = ("TestCommon", "TestUnary", "TestBinary", "TestReductions", "TestFFT", "TestModule")


@dataclass(frozen=True)
class Tolerance:
    elementwise: bool = False
    exact: bool = False
    overrides: dict[torch.dtype, tuple[float, float]] = field(default_factory=dict)

    def limit(self, expected: torch.Tensor, dtype: torch.dtype) -> torch.Tensor:
        size = expected.abs()
        if self.exact:
            return torch.zeros_like(size)
        default = (ELEMENTWISE if self.elementwise else GENERAL)[dtype.to_real()]
        rtol, atol = map(max, default, self.overrides.get(dtype, default))
        if not self.elementwise and (usable := size[size.isfinite() & (size > 0)]).numel():
            size = size + usable.median()
        return atol + rtol * size


def database_overrides(info: Any, device: str) -> dict[torch.dtype, tuple[float, float]]:
    """The loosest (rtol, atol) per dtype that a database entry asks for in eager tests."""
    found: dict[torch.dtype, tuple[float, float]] = {}
    for rule in info.decorators:
        suite = getattr(rule, "cls_name", None)
        if suite and not suite.startswith(EAGER_SUITES):
            continue
        if getattr(rule, "device_type", None) not in (None, "cpu", device) or not getattr(
            rule, "active_if", True
        ):
            continue
        for decorator in getattr(rule, "decorators", [rule]):
            if type(decorator).__name__ in ("toleranceOverride", "precisionOverride"):
                for dtype, tol in decorator.d.items():
                    old = found.get(dtype, (0.0, 0.0))
                    rtol, atol = (tol.rtol, tol.atol) if isinstance(tol, tuple) else (0.0, tol)
                    found[dtype] = (max(old[0], rtol), max(old[1], atol))
    return found


def without_values(tree: Any) -> Any:
    """The same structure, shapes and dtypes; `differences` compares nothing else of it."""
    if isinstance(tree, torch.Tensor):
        return torch.empty(tree.shape, dtype=tree.dtype, device="meta")
    if isinstance(tree, dict):
        return {key: without_values(item) for key, item in tree.items()}
    return type(tree)(map(without_values, tree)) if isinstance(tree, (list, tuple)) else tree


def differences(
    got: Any, expected: Any, tol: Tolerance, precise: Any = None, path: str = ""
) -> Iterator[str]:
    """One line per disagreement. `precise` is PyTorch's result in double precision, if known."""
    if type(precise) is not type(expected):
        precise = None
    if type(got) is not type(expected):
        yield f"{path}: got {describe(got)}, expected {describe(expected)}"
    elif isinstance(expected, dict):
        for key in expected:
            if key in got:
                inner = f"{path}.{key}".lstrip(".")
                yield from differences(
                    got[key], expected[key], tol, precise and precise.get(key), inner
                )
        if got.keys() != expected.keys():
            yield f"{path}: got keys {list(got)}, expected {list(expected)}"
    elif isinstance(expected, (list, tuple)) and len(got) == len(expected):
        for i, item in enumerate(expected):
            hint = precise[i] if precise and i < len(precise) else None
            yield from differences(got[i], item, tol, hint, f"{path}[{i}]")
    elif isinstance(expected, torch.Tensor):
        if (got.dtype, got.shape) != (expected.dtype, expected.shape):
            yield f"{path}: got {describe(got)}, expected {describe(expected)}"
        elif (
            not expected.is_meta
            and (bad := _bad_elements(got, expected, tol, precise)) is not None
            and bad.any()
        ):
            at = tuple(bad.nonzero()[0].tolist())
            yield (
                f"{path} at {list(at)}: got {got[at].item()}, expected {expected[at].item()}"
                f" ({int(bad.sum())} of {bad.numel()} differ)"
            )
    elif isinstance(expected, (float, complex)):
        yield from differences(_widen(got), _widen(expected), tol, None, path)
    elif isinstance(expected, (list, tuple)) or got != expected:
        yield f"{path}: got {describe(got)}, expected {describe(expected)}"


def _widen(value: torch.Tensor | complex) -> torch.Tensor:
    is_complex = (
        value.is_complex() if isinstance(value, torch.Tensor) else isinstance(value, complex)
    )
    return torch.as_tensor(value, dtype=torch.complex128 if is_complex else torch.float64)


def _bad_elements(
    got: torch.Tensor, expected: torch.Tensor, tol: Tolerance, precise: Any
) -> torch.Tensor | None:
    dtype = expected.dtype
    if not (dtype.is_floating_point or dtype.is_complex):
        return got != expected
    got, expected = _widen(got), _widen(expected)
    if torch.equal(got, expected):
        return None
    if (
        dtype.is_complex
    ):  # which part is infinite and which NaN varies between PyTorch's own kernels
        special = ~got.isfinite()
    else:
        special = (got == expected) | (got.isnan() & expected.isnan())
    good = torch.where(
        expected.isfinite(), (got - expected).abs() <= tol.limit(expected, dtype), special
    )
    if precise is not None and precise.shape == expected.shape and not tol.exact:
        # Being about as close to the double-precision result as PyTorch itself is, is good too.
        precise = _widen(precise)
        own_error = (expected - precise).abs().nan_to_num(0.0, 0.0)
        own_error = own_error if tol.elementwise else 4 * own_error.max()
        close = (got - precise).abs() <= tol.limit(precise, dtype) + own_error
        rounded = _widen(precise.to(dtype))
        good |= torch.where(rounded.isfinite(), close, expected.isnan() & (got == rounded))
    return ~good
