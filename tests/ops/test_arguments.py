"""The argument parser, and that no argument of any operator can crash the interpreter."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import mytorch


def test_keywords_synonyms_and_foreign_numbers():
    x = mytorch.ones(2, 3)
    assert mytorch.sum(input=x, axis=np.int64(1), keepdims=True).tolist() == [[3], [3]]
    assert x.view(mytorch.tensor(3), np.int32(2)).shape == (3, 2)
    assert x.add(np.float32(1), alpha=mytorch.tensor(2)).sum().item() == 18


@pytest.mark.parametrize(
    ("call", "phrase"),
    [
        (lambda x: x.unsqueeze("one"), "argument 'dim' must be int, not str"),
        (lambda x: x.unsqueeze(), "missing a required argument: 'dim'"),
        (lambda x: x.unsqueeze(0, 1), "takes 1 positional argument but 2"),
        (lambda x: x.unsqueeze(0, dim=0), "multiple values for argument 'dim'"),
        (lambda x: x.unsqueeze(0, side=1), "unexpected keyword argument 'side'"),
        (lambda x: x.add([1]), r"got \(list\), but expected one of"),
        (lambda x: mytorch.neg(x, out=3), "'out' must be Tensor"),
    ],
)
def test_mismatch_says_what_is_wrong(call, phrase):
    with pytest.raises(TypeError, match=phrase):
        call(mytorch.ones(2))


def test_odd_arguments_never_crash_an_operator():
    script = Path(__file__).with_name("odd_arguments.py")
    calls = os.environ.get("ODD_ARGUMENT_CALLS", "150")
    result = subprocess.run(
        [sys.executable, script, calls], capture_output=True, text=True, check=False
    )
    assert result.returncode == 0, result.stdout[-600:] + result.stderr[-3000:]


@pytest.mark.parametrize("name", ["laguerre_polynomial_l", "legendre_polynomial_p"])
def test_degree_that_would_take_years_is_refused(name):
    with pytest.raises(RuntimeError, match="at most 16777216"):
        getattr(mytorch.special, name)(mytorch.tensor(0.5), 2**61)
