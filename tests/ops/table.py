"""The vocabulary of the operator table. Each file in rows/ calls `row` once per operator."""

import sys
import traceback
import zlib
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

FLOATS = ("float32", "float64", "bfloat16", "float16")
COMPLEX = ("complex64", "complex128")
INTEGERS = ("int64", "int32", "uint8", "int8")
INEXACT = FLOATS + COMPLEX
REAL = FLOATS + INTEGERS + ("bool",)
ALL = REAL + COMPLEX


class T:
    """A tensor argument. Without `dtype` it takes the dtype under test."""

    def __init__(self, *shape, low=-4, high=4, dtype=None, values=None, grad=True):
        self.shape, self.low, self.high = shape, low, high
        self.dtype, self.values, self.grad = dtype, values, grad

    def draw(self, rng, dtype):
        """Its values as an array. Integers lie in [low, high)."""
        if self.values is not None:
            return np.array(self.values)
        if dtype == "bool":
            return np.array(rng.random(self.shape) < 0.5)
        if "int" in dtype:
            low = int(np.ceil(max(self.low, 0) if dtype.startswith("u") else self.low))
            return np.array(rng.integers(low, max(int(self.high), low + 1), self.shape))
        real, imag = rng.uniform(self.low, self.high, (2, *self.shape))
        return np.array(real + 1j * imag if "complex" in dtype else real)

    def __repr__(self):
        return f"T{self.shape}" if self.values is None else f"T({self.values})"


def index(*shape, high, low=0):
    return T(*shape, low=low, high=high, dtype="int64")


def mask(*shape):
    return T(*shape, dtype="bool")


@dataclass(frozen=True)
class Named:
    """An attribute of the library under test, such as Named("float64")."""

    name: str


@dataclass(frozen=True)
class Case:
    args: tuple
    kwargs: dict

    def rng(self):
        return np.random.default_rng(zlib.crc32(repr(self).encode()))


def case(*args, **kwargs):
    return Case(args, kwargs)


@dataclass(frozen=True)
class Row:
    """
    name:      a function of the library or of nn.functional ("F.relu"), or a method or property
    call:      `lambda lib, *args: ...`, where the name alone does not say how to call it
    covers:    other declared operators that the row exercises
    dtypes:    PyTorch must accept every case in the first; in the others both may refuse alike
    errors:    cases that must raise the same exception type as in PyTorch
    gradients: the highest order that PyTorch offers
    meta:      False if the result's shape depends on the values
    slack:     multiplies the tolerances, for long sums that are ordered differently
    """

    name: str
    cases: tuple
    call: Callable | None = None
    covers: tuple = ()
    dtypes: tuple = ALL
    errors: list = field(default_factory=list)
    gradients: int = 2
    meta: bool = True
    slack: float = 1
    family: str = ""  # the name of its file


ROWS = []


def row(name, *cases, **options):
    frames = (frame for frame, _ in traceback.walk_stack(sys._getframe()))
    module = next(frame for frame in frames if frame.f_code.co_name == "<module>")
    ROWS.append(Row(name, cases, family=Path(module.f_code.co_filename).stem, **options))
