# mypy: implicit-reexport
"""Automatic differentiation."""

import importlib as _importlib
from typing import TYPE_CHECKING
from typing import Any as _Any

from mytorch._C._autograd import backward, grad

from .grad_mode import enable_grad, inference_mode, no_grad, set_grad_enabled
from .gradcheck import gradcheck, gradgradcheck  # at once: the function must hide its module

if TYPE_CHECKING:
    from . import anomaly_mode, forward_ad, function, functional, graph, profiler
    from .anomaly_mode import detect_anomaly, set_detect_anomaly
    from .function import Function
    from .variable import Variable

# Imported at first use, as submodules are. Each name maps to the module that defines it.
_LAZY_NAMES = {
    "Function": "function",
    "Variable": "variable",
    "_disable_profiler": "profiler",
    "_profiler_enabled": "profiler",
    "detect_anomaly": "anomaly_mode",
    "set_detect_anomaly": "anomaly_mode",
}
_SUBMODULES = ("anomaly_mode", "forward_ad", "function", "functional", "graph", "profiler")

__all__ = ["backward", "enable_grad", "grad", "inference_mode", "no_grad", "set_grad_enabled"]
__all__ += ["gradcheck", "gradgradcheck", *(name for name in _LAZY_NAMES if name[0] != "_")]


if not TYPE_CHECKING:  # a type checker would accept any name

    def __getattr__(name: str) -> _Any:
        if name in _SUBMODULES:
            return _importlib.import_module(f"{__name__}.{name}")
        if name not in _LAZY_NAMES:
            raise _importlib.import_module("mytorch._not_yet").attribute_error(__name__, name)
        module = _importlib.import_module(f"{__name__}.{_LAZY_NAMES[name]}")
        value = globals()[name] = getattr(module, name)
        return value


def __dir__() -> list[str]:
    return sorted({*globals(), *_LAZY_NAMES, *_SUBMODULES})
