"""Calling a module: `forward` between its hooks, and the note on an error that says where."""

from __future__ import annotations

import warnings
from types import TracebackType
from typing import TYPE_CHECKING, Any

from . import hooks

if TYPE_CHECKING:
    from ..module import Module

_NOTE_OPENING = "Raised inside the submodule "


def _call_impl(self: Module, *args: Any, **kwargs: Any) -> Any:
    call = _HookedCall(self, args, kwargs)
    try:
        call.run()
    except Exception:
        call.run_always_called_hooks()
        raise
    return call.output


class _HookedCall:
    """One call, whose arguments and output the hooks may replace as it goes."""

    def __init__(self, module: Module, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
        self.module, self.args, self.kwargs = module, args, kwargs
        self.output: Any = None
        self.started_hooks: set[int] = set()

    def run(self) -> None:
        module = self.module
        forward = module.forward
        for key, hook in (
            *hooks._global_forward_pre_hooks.items(),
            *module._forward_pre_hooks.items(),
        ):
            self.run_pre_hook(key, hook)
        watcher = _gradient_watcher(module)
        if watcher:
            self.args = watcher.watch_inputs(self.args)
        self.output = forward(*self.args, **self.kwargs)
        for key, hook in self.post_hooks():
            self.run_post_hook(key, hook)
        if watcher:
            self.output = watcher.watch_output(self.output, self.args)

    def run_pre_hook(self, key: int, hook: hooks.Hook) -> None:
        if key not in self.module._forward_pre_hooks_with_kwargs:
            if (args := hook(self.module, self.args)) is not None:
                self.args = args if isinstance(args, tuple) else (args,)
        elif (both := hook(self.module, self.args, self.kwargs)) is not None:
            if not isinstance(both, tuple) or len(both) != 2:
                raise RuntimeError(
                    "forward pre-hook must return None or a tuple of (new_args, new_kwargs), "
                    f"but got {both}."
                )
            self.args, self.kwargs = both

    def post_hooks(self) -> list[tuple[int, hooks.Hook]]:
        return [*hooks._global_forward_hooks.items(), *self.module._forward_hooks.items()]

    def run_post_hook(self, key: int, hook: hooks.Hook) -> None:
        self.started_hooks.add(key)
        if (
            key in self.module._forward_hooks_with_kwargs
            or key in hooks._global_forward_hooks_with_kwargs
        ):
            output = hook(self.module, self.args, self.kwargs, self.output)
        else:
            output = hook(self.module, self.args, self.output)
        if output is not None:
            self.output = output

    def run_always_called_hooks(self) -> None:
        due = {
            *hooks._global_forward_hooks_always_called,
            *self.module._forward_hooks_always_called,
        }
        for key, hook in self.post_hooks():
            if key in due and key not in self.started_hooks:
                try:
                    self.run_post_hook(key, hook)
                except Exception as error:
                    warnings.warn(
                        "module forward hook with ``always_call=True`` raised an exception that "
                        f"was silenced as another error was raised in forward: {error}",
                        stacklevel=3,
                    )


def _gradient_watcher(module: Module) -> Any:
    if not (
        module._backward_hooks
        or module._backward_pre_hooks
        or hooks._global_backward_hooks
        or hooks._global_backward_pre_hooks
    ):
        return None
    from .backward_hooks import GradientWatcher  # most programs never need autograd's Function

    return GradientWatcher(module)


def note_failing_submodule(root: Module, error: Any, link: TracebackType | None) -> None:
    """Notes on `error` the path from `root` to the innermost submodule in its traceback.

    Each enclosing call replaces the note of the one inside it, so the whole path remains.
    """
    paths = {id(module): (path, module) for path, module in root.named_modules()}
    path, culprit = "", root
    while link:
        frame = link.tb_frame
        if frame.f_code.co_argcount:
            receiver = frame.f_locals.get(frame.f_code.co_varnames[0])
            if receiver is not root:
                path, culprit = paths.get(id(receiver), (path, culprit))
        link = link.tb_next
    if path:
        others = [n for n in getattr(error, "__notes__", ()) if not n.startswith(_NOTE_OPENING)]
        where = f"'{path}' ({type(culprit).__name__}) of {type(root).__name__}"
        error.__notes__ = [*others, _NOTE_OPENING + where]
