"""Makes the deprecated `cpu.amp` and `cuda.amp` spellings from the device-agnostic ones."""

import warnings
from typing import Any

from mytorch import _C, amp


def warn_deprecated(device_type: str, name: str) -> None:
    message = (
        f"`torch.{device_type}.amp.{name}(args...)` is deprecated. "
        f"Please use `torch.amp.{name}` with the device type '{device_type}' instead."
    )
    warnings.warn(message, FutureWarning, 3)


def classes_for(device_type: str, default_dtype: _C.dtype) -> tuple[Any, Any]:
    class autocast(amp.autocast):
        def __init__(
            self, enabled: bool = True, dtype: _C.dtype = default_dtype, cache_enabled: bool = True
        ) -> None:
            warn_deprecated(device_type, "autocast")
            super().__init__(device_type, dtype, enabled, cache_enabled)

    class GradScaler(amp.GradScaler):
        def __init__(self, *args: Any, **kwargs: Any) -> None:
            warn_deprecated(device_type, "GradScaler")
            super().__init__(device_type, *args, **kwargs)

    for cls in (autocast, GradScaler):
        cls.__module__, cls.__qualname__ = f"mytorch.{device_type}.amp", cls.__name__
        cls.__doc__ = f'Deprecated: `amp.{cls.__name__}("{device_type}")`.'
    return autocast, GradScaler
