"""Deprecated spellings of `mytorch.amp` for CUDA."""

import sys
from typing import Any

import mytorch
from mytorch import amp
from mytorch.amp._device_specific import classes_for, warn_deprecated

autocast, GradScaler = classes_for("cuda", mytorch.float16)

# Programs also import these names from PyTorch's submodules.
__path__: list[str] = []
autocast_mode = sys.modules[f"{__name__}.autocast_mode"] = sys.modules[__name__]
grad_scaler = sys.modules[f"{__name__}.grad_scaler"] = sys.modules[__name__]


def custom_fwd(fwd: Any = None, *, cast_inputs: mytorch.dtype | None = None) -> Any:
    """The older spelling of `amp.custom_fwd(device_type="cuda")`."""
    warn_deprecated("cuda", "custom_fwd")
    return amp.custom_fwd(fwd, device_type="cuda", cast_inputs=cast_inputs)


def custom_bwd(bwd: Any) -> Any:
    """The older spelling of `amp.custom_bwd(device_type="cuda")`."""
    warn_deprecated("cuda", "custom_bwd")
    return amp.custom_bwd(bwd, device_type="cuda")
