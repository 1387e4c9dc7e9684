"""Builds in place, or into the copy of the package that the argument names."""

import sys
from pathlib import Path

from . import build

build(Path(sys.argv[1] if sys.argv[1:] else "python/mytorch"))
