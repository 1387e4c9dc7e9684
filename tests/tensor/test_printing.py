import math

import numpy as np
import pytest
import torch

import mytorch

VALUES = [
    3,
    2.5,
    True,
    [],
    [[]],
    [1.0, 20.0, -300.0],
    [1.5, 1e-5],
    [1e9, 1.0],
    [0.0, -0.0, 123.456],
    [1.0, math.nan, -math.inf],
    [math.nan],
    [1 + 2.5j, -3j],
    [[True, False], [False, False]],
    np.arange(2000.0).reshape(40, 50),
    np.arange(60).reshape(2, 1, 30),
    np.arange(3000).reshape(10, 3, 100),
    np.sin(np.arange(30, dtype=np.float32)),
    np.sin(np.arange(1500, dtype=np.float32)) * 50,
    np.zeros((0, 3), np.int64),
    np.arange(5, dtype=np.uint8),
]
OPTIONS = [
    {},
    {"precision": 2, "linewidth": 40},
    {"profile": "short"},
    {"threshold": 5, "edgeitems": 1},
    {"sci_mode": True},
    {"sci_mode": False},
]


@pytest.mark.parametrize("options", OPTIONS, ids=str)
def test_values_print_as_in_pytorch(options):
    try:
        for lib in (torch, mytorch):
            lib.set_printoptions(**options)
        for values in VALUES:
            assert repr(mytorch.tensor(values)) == repr(torch.tensor(values))
    finally:
        for lib in (torch, mytorch):
            lib.set_printoptions(profile="default")


@pytest.mark.parametrize(
    "make",
    [
        lambda lib: lib.ones(2, device="meta", dtype=lib.half),
        lambda lib: lib.ones(23, requires_grad=True),
        lambda lib: lib.full((7,), 0.3, requires_grad=True, dtype=lib.float64) * 2,
        lambda lib: lib.ones(2, dtype=lib.bfloat16),
        lambda lib: lib.nn.Parameter(lib.ones(2, 2)),
        lambda lib: lib.ones(2).as_subclass(type("Tagged", (lib.Tensor,), {})),
        lambda lib: lib.tensor([1j]).conj(),
        lambda lib: (lib.ones(2).shape, lib.float16, lib.device("cuda:1"), lib.channels_last),
        lambda lib: (
            lib.finfo(lib.bfloat16),
            lib.finfo(lib.float16),
            lib.finfo(),
            lib.iinfo(lib.int8),
        ),
        lambda lib: (
            lib.finfo(lib.float64).tiny,
            lib.iinfo(lib.uint8).max,
            lib.finfo(lib.complex64),
        ),
        lambda lib: lib.ones(1).untyped_storage(),
        lambda lib: (f"{lib.tensor(2.345):.1f}", f"{lib.ones(2)}", lib.ones(1).long().type()),
    ],
)
def test_details_print_as_in_pytorch(make):
    assert repr(make(mytorch)) == repr(make(torch))
