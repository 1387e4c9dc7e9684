"""Signal processing, under SciPy's names."""

from . import windows

__all__ = ["windows"]
