"""The forward hook that feeds an observer, and the user's hooks when a layer is replaced."""

from typing import Any

from mytorch import nn


def observe_output(module: Any, input: Any, output: Any) -> Any:
    """Pickles of prepared models name this."""
    return module.activation_post_process(output)


def copy_hooks(to: nn.Module, first: nn.Module, last: nn.Module) -> None:
    """Gives `to` the hooks that run before `first` and after `last`."""
    for key, hook in first._forward_pre_hooks.items():
        to.register_forward_pre_hook(hook, with_kwargs=key in first._forward_pre_hooks_with_kwargs)
    for key, hook in last._forward_hooks.items():
        if hook is not observe_output:
            to.register_forward_hook(
                hook,
                with_kwargs=key in last._forward_hooks_with_kwargs,
                always_call=key in last._forward_hooks_always_called,
            )
