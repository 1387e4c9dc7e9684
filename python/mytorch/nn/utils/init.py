"""Building a module without filling its parameters."""

from typing import Any

from ..modules import Module


def skip_init(module_cls: type, *args: Any, **kwargs: Any) -> Any:
    """An instance whose tensors hold whatever was in memory. The class must take `device`."""
    import inspect  # slow to import, and seldom needed

    if not issubclass(module_cls, Module):
        raise RuntimeError(f"Expected a Module; got {module_cls}")
    if "device" not in inspect.signature(module_cls).parameters:
        raise RuntimeError(
            f"Module must support a 'device' arg to skip initialization, and {module_cls} does not"
        )
    outline = module_cls(*args, **kwargs | {"device": "meta"})
    return outline.to_empty(device=kwargs.get("device", "cpu"))
