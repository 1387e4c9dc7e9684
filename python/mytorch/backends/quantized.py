"""The engine of quantized operators. Every name selects the same exact kernels."""

import platform
import sys
from types import ModuleType

engine: str
supported_engines = ["qnnpack", "onednn", "x86", "fbgemm"]


class _Quantized(ModuleType):
    _engine = "x86" if platform.machine() == "x86_64" else "qnnpack"

    @property
    def engine(self) -> str:
        """The name that was last chosen."""
        return self._engine

    @engine.setter
    def engine(self, name: str) -> None:
        if name not in (*supported_engines, "none"):
            raise RuntimeError(
                f"{name!r} is not a quantized engine: use one of {supported_engines}"
            )
        self._engine = name


sys.modules[__name__].__class__ = _Quantized
