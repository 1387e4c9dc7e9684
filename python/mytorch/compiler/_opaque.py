"""Calls in which a program may look at values, although `fullgraph=True` forbids breaks."""

import inspect
import os
from types import CodeType, FrameType
from typing import Any

import mytorch

_CUSTOM_OPERATORS = os.path.join(os.path.dirname(mytorch.__file__), "library", "_dispatch.py")

_marked: set[CodeType] = set()


def set_opaque(function: Any, opaque: bool) -> bool:
    """Says whether it was so before."""
    code = getattr(inspect.unwrap(function), "__code__", None)
    before = code in _marked
    if code:
        (_marked.add if opaque else _marked.discard)(code)
    return before


def is_in_opaque_call(frame: FrameType | None, entry: CodeType) -> bool:
    """Whether a custom operator or a marked function has been called since `entry` was."""
    while frame and frame.f_code is not entry:
        if frame.f_code.co_filename == _CUSTOM_OPERATORS or frame.f_code in _marked:
            return True
        frame = frame.f_back
    return False
