"""Layers, containers and parameters."""

from . import functional, init, parameter
from .modules import *
from .parameter import Buffer, Parameter, UninitializedBuffer, UninitializedParameter
