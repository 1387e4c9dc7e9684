"""Infinite complex arguments, and the phrases of refusals that programs match."""

from math import inf, nan

import numpy as np
import pytest
import torch

import mytorch
import mytorch.nn.functional as F

PARTS = (inf, -inf, nan, 0.0, 0.5)


@pytest.mark.parametrize("name", ["tanh", "tan", "atanh", "atan"])
def test_finite_limits_at_complex_infinities(name):
    values = [complex(re, im) for re in PARTS for im in PARTS]
    expected = getattr(torch, name)(torch.tensor(values)).numpy()
    got = getattr(mytorch, name)(mytorch.tensor(values)).numpy()
    finite = np.isfinite(expected)
    np.testing.assert_array_equal(np.isfinite(got), finite)
    np.testing.assert_allclose(got[finite], expected[finite], atol=1e-6)


def test_complex_sigmoid_underflows_to_zero():
    assert mytorch.tensor(-100 + 1j).sigmoid() == 0


@pytest.mark.parametrize(
    ("call", "phrase"),
    [
        (lambda x: -x.bool(), "Negation, the `-` operator, on a bool tensor is not supported"),
        (lambda x: F.gelu(x, approximate="no"), "approximate argument must be either"),
        (lambda x: F.prelu(x, x[None]), "to be a scalar or 1D tensor, but got: ndim = 2"),
        (lambda x: x.masked_fill(x > 0, mytorch.tensor(1j)), "without overflow"),
    ],
)
def test_refusals(call, phrase):
    with pytest.raises(RuntimeError, match=phrase):
        call(mytorch.ones(2))
