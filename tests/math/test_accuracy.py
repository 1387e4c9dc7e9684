"""The error bounds that csrc/math/scalar states, in every build of the loops."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch

import mytorch

ULPS = {
    0.6: "sin cos tan pow hypot",
    1.5: "exp log",
    2: "exp2 expm1 log1p cosh erf",
    2.5: "log2 log10 atan atan2",
    3: "sinh tanh asinh acosh atanh",
    4: "asin acos erfinv",
    7: "erfc",
}


@pytest.mark.parametrize("capability", ["default", "avx2", "avx512"])
def test_float32_functions_keep_their_bounds(capability):
    done = subprocess.run(
        [sys.executable, Path(__file__).with_name("measure_error.py")],
        env={**os.environ, "MYTORCH_CPU_CAPABILITY": capability},
        capture_output=True,
        text=True,
    )
    if "this processor can run only" in done.stderr:
        pytest.skip(f"this processor has no {capability}")
    assert done.returncode == 0, done.stderr
    bounds = {name: bound for bound, names in ULPS.items() for name in names.split()}
    found = json.loads(done.stdout)
    assert {name: worst for name, worst in found.items() if worst[0] > bounds[name]} == {}


def test_round_arguments_give_exact_results():
    powers = mytorch.arange(-149.0, 128.0)
    assert powers.exp2().tolist() == [2.0**n for n in range(-149, 128)]
    assert powers.exp2().log2().tolist() == powers.tolist()
    tens = mytorch.tensor([10.0**n for n in range(11)])
    assert tens.log10().tolist() == list(range(11))
    assert (10 ** mytorch.arange(11.0)).tolist() == tens.tolist()
    zero = mytorch.zeros(1)
    values = [f(zero).item() for f in (mytorch.exp, mytorch.cos, mytorch.erfc, mytorch.sigmoid)]
    assert values == [1, 1, 1, 0.5]
    assert mytorch.tensor([-20.0, 20.0]).tanh().tolist() == [-1, 1]


def test_gelu_and_its_slope_are_within_a_few_roundings():
    values = np.linspace(-15, 15, 200_001, dtype=np.float32)
    x = mytorch.tensor(values, requires_grad=True)
    exact_x = torch.tensor(values, dtype=torch.float64, requires_grad=True)
    y, exact = mytorch.nn.functional.gelu(x), torch.nn.functional.gelu(exact_x)
    y.sum().backward()
    exact.sum().backward()
    assert (np.abs(y.detach().numpy() - exact.detach().numpy()) <= 2e-7 * np.abs(values)).all()
    assert np.abs(x.grad.numpy() - exact_x.grad.numpy()).max() < 3e-7


@pytest.mark.parametrize("name", ["exp", "log", "tanh", "sin", "erf", "sigmoid"])
def test_a_value_does_not_depend_on_its_place_in_the_tensor(name):
    x = mytorch.linspace(0.01, 9, 40_003)
    together = getattr(x, name)().tolist()
    assert getattr(x[3:], name)().tolist() == together[3:]
    assert [getattr(value, name)().item() for value in x[::997]] == together[::997]
