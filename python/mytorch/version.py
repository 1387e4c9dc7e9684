"""The version of mytorch, and of the GPU toolkits that it drives."""

import mytorch
from mytorch import __version__

__all__ = ["__version__", "cuda", "debug", "hip", "rocm", "xpu"]

debug = False
cuda: str | None
hip: str | None = None
rocm: str | None = None
xpu: str | None = None


def __getattr__(name: str) -> str | None:
    """One build serves all machines, so `cuda` is None where there is no GPU to drive."""
    if name == "cuda":
        return "13.0" if mytorch.cuda.device_count() else None
    raise AttributeError(f"module '{__name__}' has no attribute '{name}'")
