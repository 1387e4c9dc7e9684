"""Operators by name: `ops.aten.add`, or `ops.namespace.name` for those that `library` defines."""

from pathlib import Path as _Path

import mytorch as _mytorch
from mytorch._ops import _OpNamespace


def load_library(path: str | _Path) -> None:
    """Never loads one, which would bring PyTorch in. torchvision's have stand-ins."""
    file = _Path(path)
    if file.parent.name != "torchvision" or not _mytorch._vision.define_for(file.name):
        raise OSError(
            f"Could not load this library: {path}. Compiled extensions of PyTorch link its C++ "
            "libraries, so they cannot run on mytorch."
        )


def __getattr__(name: str) -> _OpNamespace:
    if name.startswith("__"):
        raise AttributeError(f"module '{__name__}' has no attribute '{name}'")
    namespace = globals()[name] = _OpNamespace(name)
    return namespace
