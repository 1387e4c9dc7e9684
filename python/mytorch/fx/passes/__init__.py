"""Analyses of graphs."""

from . import shape_prop
