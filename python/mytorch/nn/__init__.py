# mypy: implicit-reexport
"""Layers, containers and parameters."""

import importlib as _importlib
from typing import TYPE_CHECKING
from typing import Any as _Any

from mytorch import _not_yet

from . import functional, init, parameter
from .modules import *
from .parameter import Buffer, Parameter, UninitializedBuffer, UninitializedParameter

if TYPE_CHECKING:
    from . import attention, common_types, grad, intrinsic, modules, parallel, qat, quantized, utils
    from .modules.linear_cross_entropy_options import LinearCrossEntropyOptions
    from .parallel import DataParallel


globals().pop("utils", None)  # the star import brought `modules.utils`, which would hide `nn.utils`


def factory_kwargs(kwargs: dict[str, _Any] | None) -> dict[str, _Any]:
    """The arguments for a tensor factory, given directly or in a `factory_kwargs` entry."""
    direct = dict(kwargs or {})
    nested = direct.pop("factory_kwargs", {})
    if unknown := direct.keys() - {"device", "dtype", "memory_format"}:
        raise TypeError(f"unexpected kwargs {unknown}")
    if twice := direct.keys() & nested.keys():
        raise TypeError(f"{min(twice)} specified twice, in **kwargs and in factory_kwargs")
    return {**nested, **direct}


# Imported at first use, to keep start-up short. Each name maps to the module that defines it.
_LAZY_NAMES = {
    "DataParallel": ".parallel",
    "LinearCrossEntropyOptions": ".modules.linear_cross_entropy_options",
}


if not TYPE_CHECKING:  # a type checker would accept any name

    def __getattr__(name: str) -> _Any:
        """Imports a submodule, or a name of `_LAZY_NAMES`, when it is first used."""
        if name in _LAZY_NAMES:
            return getattr(_importlib.import_module(_LAZY_NAMES[name], __name__), name)
        return _not_yet.find(__name__, name)


def __dir__() -> list[str]:
    return sorted({*globals(), *_LAZY_NAMES})
