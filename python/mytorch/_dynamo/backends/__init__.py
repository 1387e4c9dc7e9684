"""Backends of `compile`, by name."""
