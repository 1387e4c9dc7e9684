"""Compiled functions and modules."""

import dataclasses
import functools
from collections.abc import Callable
from typing import Any

from mytorch import _not_yet
from mytorch.nn import Module

from .backends import registry

_MODES = ("default", "lite", "reduce-overhead", "max-autotune", "max-autotune-no-cudagraphs")
# They tune generated code, or ask for eager's rounding and random numbers, which always hold here.
_OPTIONS = """
    epilogue_fusion prologue_fusion shape_padding permute_fusion aggressive_fusion pattern_matcher
    freezing layout_optimization conv_1x1_as_mm force_fuse_int_mm_with_mul split_reductions
    combo_kernels benchmark_combo_kernel benchmark_kernel memory_planning cpp_wrapper size_asserts
    fx_graph_cache force_disable_caches compile_threads fallback_random emulate_precision_casts
"""
_OPTION_FAMILIES = ("triton.", "cpp.", "cuda.", "max_autotune", "coordinate_descent_")


@dataclasses.dataclass
class Settings:
    """The arguments of `compile`."""

    backend: Any = None
    mode: str | None = None
    options: dict[str, Any] | None = None
    fullgraph: bool = False
    dynamic: bool | None = None
    recompile_limit: int | None = None

    def resolve_backend(self) -> registry.Backend | None:
        """None for the default one, which has nothing to tune: modes and options are only hints."""
        backend = registry.lookup_backend("inductor" if self.backend is None else self.backend)
        if backend is registry.inductor:
            if self.mode not in (None, *_MODES):
                raise RuntimeError(
                    f"Unrecognized mode={self.mode}, should be one of: {', '.join(_MODES)}"
                )
            for key in self.options or ():
                name = key.replace("-", "_")
                if name not in _OPTIONS.split() and not name.startswith(_OPTION_FAMILIES):
                    raise RuntimeError(
                        f"Unexpected optimization option {key}: the default backend has nothing "
                        "to tune, and accepts only PyTorch's common hints about generated code"
                    )
            return None
        hints = {"mode": None if self.mode == "default" else self.mode, "options": self.options}
        if not any(hints.values()):
            return backend
        bound = functools.partial(backend, **{key: hint for key, hint in hints.items() if hint})
        return functools.update_wrapper(bound, backend, updated=())

    def session(self) -> Any:
        from mytorch.compiler._session import Session

        return Session(self.resolve_backend(), self.fullgraph, self.dynamic, self.recompile_limit)

    def wrap(self, function: Callable[..., Any]) -> Callable[..., Any]:
        from mytorch.compiler._session import wrap

        return wrap(self.session(), function)

    def apply(self, model: Any) -> Any:
        if isinstance(model, Module):
            return OptimizedModule(model, self)
        if isinstance(model, type) and issubclass(model, Module):
            model.__call__ = self.wrap(model.__call__)  # type: ignore[method-assign]
            return model
        if not callable(model):
            raise RuntimeError(f"compile expects a callable, but got {type(model).__name__}")
        return self.wrap(model)


class OptimizedModule(Module):
    """A compiled module. It holds the original as `_orig_mod`, and shows its attributes."""

    _OWN_NAMES = frozenset(("_orig_mod", "dynamo_ctx", "forward", "__dict__", "__class__"))

    def __init__(self, mod: Module, dynamo_ctx: Settings | None) -> None:
        """Without settings it runs eagerly, also when compiled code calls it."""
        super().__init__()
        del vars(self)["training"]
        self._orig_mod = mod
        self.dynamo_ctx = dynamo_ctx
        self._bind()

    def _bind(self) -> None:
        from mytorch.compiler import disable

        modules = self._modules  # so that `forward` does not keep its owner in a cycle

        @functools.wraps(self._orig_mod.forward, updated=())
        def forward(*args: Any, **kwargs: Any) -> Any:
            return modules["_orig_mod"](*args, **kwargs)

        self.forward = self.dynamo_ctx.wrap(forward) if self.dynamo_ctx else disable(forward)

    def _is_own(self, name: str) -> bool:
        fields = vars(self)
        if name in self._OWN_NAMES or "_orig_mod" not in fields.get("_modules", ()):
            return True
        return name in fields or hasattr(type(self), name)

    def __getattr__(self, name: str) -> Any:
        original = vars(self).get("_modules", {}).get("_orig_mod")
        if original is None or name in ("__deepcopy__", "__copy__"):
            raise AttributeError(f"'OptimizedModule' object has no attribute '{name}'")
        return original if name == "_orig_mod" else getattr(original, name)

    def __setattr__(self, name: str, value: Any) -> None:
        if self._is_own(name):
            super().__setattr__(name, value)
        else:
            setattr(self._orig_mod, name, value)

    def __delattr__(self, name: str) -> None:
        if self._is_own(name):
            super().__delattr__(name)
        else:
            delattr(self._orig_mod, name)

    def __dir__(self) -> list[str]:
        return sorted({*super().__dir__(), *dir(self._orig_mod)})

    def __len__(self) -> int:
        return len(self._orig_mod)

    def __bool__(self) -> bool:
        return bool(self._orig_mod)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "forward"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._bind()


def optimize(
    backend: Any = "inductor",
    *,
    nopython: bool = False,
    disable: bool = False,
    dynamic: bool | None = None,
) -> Any:
    """The older spelling of `compile` as a decorator."""
    from mytorch.compiler import compile

    return compile(backend=backend, fullgraph=nopython, disable=disable, dynamic=dynamic)


def optimize_assert(backend: Any, *, dynamic: bool | None = None) -> Any:
    return optimize(backend, nopython=True, dynamic=dynamic)


def is_dynamo_supported() -> bool:
    return True


@dataclasses.dataclass
class ExplainOutput:
    graphs: list[Any]
    graph_count: int
    graph_break_count: int
    break_reasons: list[Any]
    op_count: int
    ops_per_graph: list[list[Any]]

    def __str__(self) -> str:
        counts = (
            f"Graph Count: {self.graph_count}\nGraph Break Count: {self.graph_break_count}\n"
            f"Op Count: {self.op_count}\nBreak Reasons:\n"
        )
        return counts + "".join(
            f"  {frame.filename}:{frame.lineno}: {each.reason}\n"
            for each in self.break_reasons
            for frame in each.user_stack
        )


def explain(f: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    """`explain(f)(x)` runs `f(x)`, and tells which graphs a backend would get, and why."""

    def explained(*args: Any, **kwargs: Any) -> ExplainOutput:
        graphs: list[Any] = []

        def keep(gm: Any, example_inputs: list[Any]) -> Any:
            graphs.append(gm)
            return gm.forward

        session = Settings(keep).session()
        session.breaks = []
        session.call(f, args, kwargs)
        ops = [[n.target for n in gm.graph.nodes if n.op.startswith("call")] for gm in graphs]
        count = len(graphs)
        return ExplainOutput(
            graphs, count, max(count - 1, 0), session.breaks, sum(map(len, ops)), ops
        )

    return explained(*args, **kwargs) if args or kwargs else explained


def __getattr__(name: str) -> Any:
    return _not_yet.find(__name__, name)
