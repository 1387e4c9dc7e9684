"""Builds in place, for use with `PYTHONPATH=python` or an editable install."""

from pathlib import Path

from . import build

build(Path("python/mytorch"))
