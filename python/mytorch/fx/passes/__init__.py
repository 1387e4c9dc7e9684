# mypy: implicit-reexport
"""Analyses of graphs."""

from . import shape_prop
