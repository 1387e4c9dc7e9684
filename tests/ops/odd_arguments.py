"""Calls every operator with seeded, unreasonable or ill-typed arguments, and differentiates.

Usage: odd_arguments.py CALLS_PER_SIGNATURE [NAME ...]. Each call is printed before it runs.
"""

import math
import random
import re
import signal
import sys
import warnings

import numpy as np

import mytorch
from mytorch._registry import OPERATORS

CLEAN = (
    AssertionError,
    RuntimeError,
    TypeError,
    ValueError,
    IndexError,
    OverflowError,
    MemoryError,
)
DTYPES = [mytorch.float32] * 8 + [mytorch.int64] * 3 + list(mytorch._C._dtypes.values())
SMALL, HUGE = [0, 1, 1, 1, 2, 2, 3, -1, -1, -2, 5], [2**62, -(2**62), 2**63 - 1, -(2**63)]
FLOATS = [0.0, 0.5, 1.0, 2.0, -1.5, 1e-5, 1e300, math.inf, -math.inf, math.nan]
WORDS = (
    "none mean sum prod amax floor trunc tanh same valid reflect circular constant ij fro".split()
)
WRONG = [
    *(
        None,
        "",
        "\0\udc80",
        b"x",
        object(),
        int,
        ...,
        slice(1),
        {},
        {1: 2},
        (),
        2**70,
        1j,
        0.5,
        True,
    ),
    *([None], ["a"], [[1]], [2**70], [0.5, 1], [mytorch.ones(2), 1], np.ones(2), np.float32(2)),
    *(
        mytorch.int8,
        mytorch.device("cpu"),
        mytorch.Generator(),
        mytorch.ones(2, 2).untyped_storage(),
    ),
]


class Arguments:
    """The arguments of one call mostly agree, so that they get past the first checks."""

    def __init__(self, rng):
        self.rng = rng
        self.dtype, self.shape = rng.choice(DTYPES), self.any_shape()

    def any_shape(self):
        return [self.rng.choice([0, 1, 2, 2, 3, 3, 3]) for _ in range(self.rng.randint(0, 5))]

    def integer(self):
        return self.rng.choice(HUGE if self.rng.random() < 0.08 else SMALL)

    def tensor(self, name=""):
        rng = self.rng
        shape = rng.choice(
            [self.shape, self.shape, self.shape[1:2], self.shape[-1:], self.any_shape()]
        )
        indexing = re.search("ind|target", name) and rng.random() < 0.7
        dtype = (
            mytorch.int64
            if indexing
            else mytorch.bool
            if re.search("mask|cond", name)
            else self.dtype
        )
        dtype = rng.choice(DTYPES) if rng.random() < 0.1 else dtype
        values = (
            mytorch.arange(math.prod(shape))
            % rng.choice([1, 2, 7])
            * rng.choice([1, 1, 1, -1, 2**61])
        )
        tensor = (
            values.to(dtype)
            .view(shape[::-1])
            .permute(*range(len(shape))[::-1], *[()] * (not shape))
        )
        tensor = tensor.contiguous() if rng.random() < 0.6 else tensor
        if rng.random() < 0.02:  # huge with no elements, or of the highest rank
            tensor = tensor.new_empty(rng.choice([[0, 2**40, 3], [2**40, 0], [2**62, 0], [1] * 64]))
        tensor = tensor.to("meta") if rng.random() < 0.03 else tensor
        inexact = dtype.is_floating_point or dtype.is_complex
        return tensor.requires_grad_().clone() if inexact and rng.random() < 0.6 else tensor

    def value(self, kind, name):
        rng = self.rng
        if kind.endswith("?") and rng.random() < 0.3:
            return None
        if rng.random() < 0.03:
            return rng.choice(WRONG)
        base = re.match(r"\w+", kind)[0]
        make = {
            "Tensor": lambda: self.tensor(name),
            "int": (lambda: rng.choice(SMALL)) if name == "niter" else self.integer,
            "float": lambda: rng.choice(FLOATS),
            "bool": lambda: rng.random() < 0.5,
            "Scalar": lambda: rng.choice([self.integer(), rng.choice(FLOATS), 1j, True]),
            "DType": lambda: rng.choice(DTYPES),
            "Device": lambda: rng.choice(["cpu", "cpu", "meta"]),
            "MemoryFormat": lambda: rng.choice([mytorch.channels_last, mytorch.contiguous_format]),
            "Generator": mytorch.Generator,
            "str": lambda: rng.choice(WORDS),
            "object": lambda: rng.choice([None, self.integer(), rng.choice(WORDS), self.tensor()]),
        }[base]
        return (
            [make() for _ in range(rng.choice([0, 1, 1, 2, 2, 3, 4, 70]))]
            if "[" in kind
            else make()
        )


def callables(name):
    spaces = [getattr(mytorch._C, f"_{each}") for each in "functions nn linalg fft special".split()]
    functions = [getattr(space, name) for space in spaces if hasattr(space, name)]
    methods = [
        getattr(mytorch.Tensor, each)
        for each in (name, f"{name}_")
        if hasattr(mytorch.Tensor, each)
    ]
    return [function for function in functions + methods if callable(function)]


def describe(value):
    if isinstance(value, list):
        return [describe(item) for item in value[:5]]
    return f"{value.dtype}{list(value.shape)}{value.device}" if mytorch.is_tensor(value) else value


def differentiate(result, create_graph):
    for output in result if isinstance(result, tuple) else [result]:
        if mytorch.is_tensor(output) and output.requires_grad and output.numel() < 10**6:
            output.backward(mytorch.ones_like(output), True, create_graph)


def exercise(name, signature, calls):
    parameters = re.findall(r"(?:\(|, )(\w[\w|?\[\]]*) (\w+)(=?)", signature.split(" -> ")[0])
    rng, functions = random.Random(name + signature), callables(name)
    for _ in range(calls if functions else 0):
        arguments, function = Arguments(rng), rng.choice(functions)
        chosen = [p for p in parameters if not p[2] or rng.random() < 0.4]
        kwargs = {parameter: arguments.value(kind, parameter) for kind, parameter, _ in chosen}
        if "out" in OPERATORS[name]["forms"] and rng.random() < 0.1:
            kwargs["out"] = arguments.value(rng.choice(["Tensor", "Tensor", "Tensor[]"]), "out")
        print(
            function.__name__,
            {key: ascii(describe(value)) for key, value in kwargs.items()},
            flush=True,
        )
        first = [kwargs.pop("self")] if "self" in kwargs and "method" in repr(function) else []
        try:
            differentiate(function(*first, **kwargs), rng.random() < 0.3)
        except CLEAN:
            continue


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    for name in sys.argv[2:] or OPERATORS:
        signal.setitimer(signal.ITIMER_PROF, 120)  # a call that never ends kills the process
        for signature in OPERATORS[name]["signatures"]:
            exercise(name, signature, int(sys.argv[1]))
