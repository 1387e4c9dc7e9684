"""Layers, containers and parameters."""

from . import functional, init
from .modules import *
