"""Collectives that autograd can differentiate."""

from .functional import *
