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


@pytest.mark.parametrize("dtype", ["complex64", "complex128"])
def test_complex_products_round_each_term_at_every_position(dtype):
    a, b = mytorch.randn(2, 1003, dtype=getattr(mytorch, dtype))
    assert mytorch.equal((a * b).real, a.real * b.real - a.imag * b.imag)
    assert mytorch.equal((a * b).imag, a.real * b.imag + a.imag * b.real)
    assert not (a * a.conj()).imag.any()


@pytest.mark.parametrize("dtype", [mytorch.float16, mytorch.bfloat16])
def test_neg_and_abs_of_16_bit_floats_change_only_the_sign_bit(dtype):
    bits = mytorch.arange(-(2**15), 2**15).short()
    for view in (bits, bits[::3], bits.view(256, 256).T):
        assert mytorch.equal(view.view(dtype).neg().view(mytorch.int16), view ^ -(2**15))
        assert mytorch.equal(view.view(dtype).abs().view(mytorch.int16), view & 0x7FFF)
