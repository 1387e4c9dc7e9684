"""The settings of `compile`. Assign to them, or use `patch`."""

import contextlib
import sys
from collections.abc import Callable, Iterator
from types import ModuleType
from typing import Any

recompile_limit = 8  # graphs of one sequence of operators, for a backend other than the default
accumulated_recompile_limit = 256  # all graphs of a function, for such a backend
fail_on_recompile_limit_hit = False
suppress_errors = False  # a backend's failure is a warning, and its graph runs as it is
disable = False
trace_numpy = True
least_fused_elements = 16384  # on the CPU, the default backend leaves smaller work alone

# PyTorch's tracer needs these. What they would turn on always holds here, or does not apply.
capture_scalar_outputs = capture_dynamic_output_shape_ops = False
automatic_dynamic_shapes = assume_static_by_default = inline_inbuilt_nn_modules = True
optimize_ddp = dynamic_shapes = True
verbose = compiled_autograd = allow_unspec_int_on_nn_module = force_disable_caches = False

on_change: Callable[[], None] | None = None

_OLD_NAMES = {
    "cache_size_limit": "recompile_limit",
    "accumulated_cache_size_limit": "accumulated_recompile_limit",
    "fail_on_cache_limit_hit": "fail_on_recompile_limit_hit",
}


@contextlib.contextmanager
def patch(*args: Any, **changes: Any) -> Iterator[None]:
    """For a `with` block or a function. It takes a name and a value, a dictionary, or keywords."""
    changes = {**dict([args] if len(args) == 2 else args[0] if args else ()), **changes}
    module = sys.modules[__name__]
    before = {name: getattr(module, name) for name in changes}
    try:
        for name, value in changes.items():
            setattr(module, name, value)
        yield
    finally:
        for name, value in before.items():
            setattr(module, name, value)


class _Settings(ModuleType):
    def __getattr__(self, name: str) -> Any:
        if name not in _OLD_NAMES:
            raise AttributeError(f"{__name__}.{name} does not exist")
        return getattr(self, _OLD_NAMES[name])

    def __setattr__(self, name: str, value: Any) -> None:
        super().__setattr__(_OLD_NAMES.get(name, name), value)
        if on_change and name == "least_fused_elements":
            on_change()


sys.modules[__name__].__class__ = _Settings
