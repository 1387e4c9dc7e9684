"""The opt_einsum package, which `einsum` does not use."""

import sys
from types import ModuleType

from . import _properties

enabled: bool
strategy: str | None


class _OptEinsum(ModuleType):
    enabled = _properties.fixed("opt_einsum.enabled", False)
    strategy = _properties.fixed("opt_einsum.strategy", None)


sys.modules[__name__].__class__ = _OptEinsum


def is_available() -> bool:
    """False: `einsum` does not use that package."""
    return False


def get_opt_einsum() -> None:
    """None: `einsum` does not use that package."""
    return None
