# mypy: implicit-reexport
"""Scripted and traced programs, which can be saved and run without their source. docs/jit.md."""

import importlib as _importlib
from typing import TYPE_CHECKING, Final
from typing import Any as _Any

from mytorch import _not_yet

from ._marks import (
    Attribute,
    _overload,
    _overload_method,
    _script_if_tracing,
    _unwrap_optional,
    annotate,
    export,
    fork,
    ignore,
    interface,
    is_scripting,
    is_tracing,
    optimized_execution,
    script_if_tracing,
    unused,
    wait,
)
from .frontend import Error, TracerWarning, TracingCheckError

if TYPE_CHECKING:
    from mytorch.futures import Future

    from . import annotations
    from ._freeze import freeze, optimize_for_inference
    from ._function import ScriptFunction
    from ._script import RecursiveScriptModule, ScriptModule, script, script_method
    from ._serialization import load, save
    from ._trace import TopLevelTracedModule, TracedModule, trace, trace_module
    from ._types import isinstance

_fork, _wait = fork, wait

# Most libraries need only the marks above, so the rest is imported at first use.
_LAZY_NAMES = {
    name: module
    for module, names in {
        "._freeze": "freeze optimize_for_inference",
        "._function": "ScriptFunction",
        "._script": "RecursiveScriptModule ScriptModule script script_method",
        "._serialization": "load save",
        "._trace": "TopLevelTracedModule TracedModule trace trace_module",
        "._types": "isinstance",
        "..futures": "Future",
    }.items()
    for name in names.split()
}


if not TYPE_CHECKING:  # a type checker would accept any name

    def __getattr__(name: str) -> _Any:
        if name not in _LAZY_NAMES:
            return _not_yet.find(__name__, name)
        value = globals()[name] = getattr(
            _importlib.import_module(_LAZY_NAMES[name], __name__), name
        )
        return value


def __dir__() -> list[str]:
    return sorted({*globals(), *_LAZY_NAMES})
