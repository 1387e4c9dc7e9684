"""Layers, containers and parameters."""

from . import functional
from .modules import *
