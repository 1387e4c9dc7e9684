"""The names under which PyTorch's users steer `compile`. The mechanism is in `mytorch.compiler`."""

import importlib
from typing import Any

from mytorch import _not_yet
from mytorch.compiler import (
    allow_in_graph,
    assume_constant_result,
    disable,
    is_compiling,
    list_backends,
    reset,
    set_stance,
    substitute_in_graph,
)

__all__ = [
    "allow_in_graph",
    "assume_constant_result",
    "disable",
    "is_compiling",
    "list_backends",
    "reset",
    "set_stance",
    "substitute_in_graph",
]

_LAZY_NAMES = {
    **dict.fromkeys(
        "OptimizedModule explain is_dynamo_supported optimize optimize_assert".split(), "eval_frame"
    ),
    **dict.fromkeys(("lookup_backend", "register_backend"), "backends.registry"),
    **dict.fromkeys(
        """disallow_in_graph dont_skip_tracing forbid_in_graph graph_break mark_dynamic mark_static
        mark_static_address maybe_mark_dynamic nonstrict_trace""".split(),
        "decorators",
    ),
}


def __getattr__(name: str) -> Any:
    if name in _LAZY_NAMES:
        return getattr(importlib.import_module(f"{__name__}.{_LAZY_NAMES[name]}"), name)
    return _not_yet.find(__name__, name)
