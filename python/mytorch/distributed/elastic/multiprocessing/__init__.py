"""How a rank reports its failure to the launcher."""

from . import errors

__all__ = ["errors"]
