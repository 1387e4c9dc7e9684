"""Switches that let a back end trade repeatability or precision for speed.

The CPU kernels are deterministic and keep float32's precision, so they satisfy every setting.
"""

import warnings

from mytorch import _C

__all__ = [
    "are_deterministic_algorithms_enabled",
    "get_deterministic_debug_mode",
    "get_float32_matmul_precision",
    "is_deterministic_algorithms_warn_only_enabled",
    "set_deterministic_debug_mode",
    "set_float32_matmul_precision",
    "use_deterministic_algorithms",
]

_DEBUG_MODES = ("default", "warn", "error")
_PRECISIONS = ("highest", "high", "medium")
_warn_only = False
_precision = "highest"

# "ieee" or "tf32" for each kind of float32 work on a GPU. One that is "none" follows "cuda", which
# follows "generic". "default" does too, but is "tf32" if they are both "none".
_fp32 = {"generic": "none", "cuda": "none", "matmul": "none", "conv": "default", "rnn": "default"}


def get_fp32_precision(level: str) -> str:
    if level == "generic":
        return _fp32[level]
    for value in (_fp32[level], _fp32["cuda"], _fp32["generic"]):
        if value in ("ieee", "tf32"):
            return value
    return "tf32" if _fp32[level] == "default" else "none"


def set_fp32_precision(level: str, value: str) -> None:
    if value not in ("none", "ieee", "tf32", "bf16"):
        raise RuntimeError(f"Unknown precision: {value}. It must be 'ieee', 'tf32' or 'none'")
    if value == "bf16" and level != "generic":
        raise RuntimeError("backend 'cuda' does not support precision 'bf16'")
    restore_fp32_precisions({level: value})


def fp32_precisions(*levels: str) -> dict[str, str]:
    """What was set, before any inheritance."""
    return {level: _fp32[level] for level in levels}


def restore_fp32_precisions(values: dict[str, str]) -> None:
    _fp32.update(values)
    _C._set_switch("matmul_tf32", int(get_fp32_precision("matmul") == "tf32"))
    _C._set_switch("convolution_tf32", int(get_fp32_precision("conv") == "tf32"))


def use_deterministic_algorithms(mode: bool, *, warn_only: bool = False) -> None:
    """Asks that the same input always give the same bits."""
    global _warn_only
    if not isinstance(mode, bool) or not isinstance(warn_only, bool):
        raise TypeError(f"use_deterministic_algorithms: {mode=} and {warn_only=} must be bool")
    _C._set_switch("deterministic", int(mode))
    _warn_only = warn_only


def are_deterministic_algorithms_enabled() -> bool:
    """The mode last given to `use_deterministic_algorithms`."""
    return bool(_C._get_switch("deterministic"))


def is_deterministic_algorithms_warn_only_enabled() -> bool:
    """The `warn_only` last given to `use_deterministic_algorithms`."""
    return _warn_only


def set_deterministic_debug_mode(debug_mode: int | str) -> None:
    """`use_deterministic_algorithms` as a level: 0 or "default", 1 or "warn", 2 or "error"."""
    if debug_mode not in (*_DEBUG_MODES, 0, 1, 2):
        raise RuntimeError(f"debug_mode must be 0, 1, 2 or in {_DEBUG_MODES}, not {debug_mode!r}")
    level = _DEBUG_MODES.index(debug_mode) if isinstance(debug_mode, str) else debug_mode
    use_deterministic_algorithms(level > 0, warn_only=level == 1)


def get_deterministic_debug_mode() -> int:
    """0 if determinism is not asked for, 1 to warn without it, and 2 to raise."""
    return (1 if _warn_only else 2) if are_deterministic_algorithms_enabled() else 0


def set_float32_matmul_precision(precision: str) -> None:
    """The least precision that float32 products may use: "highest", "high" or "medium"."""
    global _precision
    if not isinstance(precision, str):
        raise RuntimeError(f"set_float32_matmul_precision expects a str, but got {precision!r}")
    if precision in _PRECISIONS:
        _precision = precision
        set_fp32_precision("matmul", "ieee" if precision == "highest" else "tf32")
    else:
        warnings.warn(f"{precision!r} is not one of {_PRECISIONS}: nothing changes", stacklevel=2)


def get_float32_matmul_precision() -> str:
    """ "highest", "high" or "medium": how much a float32 product may round its inputs."""
    if get_fp32_precision("matmul") != "tf32":
        return "highest"
    return "medium" if _precision == "medium" else "high"
