"""What only cuFFT's path has: its plan cache, its alignment rule, and half precision."""

import numpy as np
import pytest

import mytorch
from mytorch import fft

pytestmark = pytest.mark.cuda


def test_old_plans_make_room_for_new_ones():
    x = mytorch.ones(1100, 2, dtype=mytorch.complex64, device="cuda")
    for batch in (*range(1, len(x)), 1):  # more than the stand-in lets live at once
        result = fft.fft(x[:batch])
    np.testing.assert_allclose(result.cpu(), [[2, 0]], atol=1e-6)


def test_each_device_has_its_own_plans():
    for index in range(mytorch.cuda.device_count()):
        result = fft.rfft(mytorch.ones(4, device=f"cuda:{index}"))
        np.testing.assert_allclose(result.cpu(), [4, 0, 0], atol=1e-6)


def test_real_input_may_start_at_an_odd_element():
    x = mytorch.arange(7.0, device="cuda")[1:]
    np.testing.assert_allclose(fft.rfft(x).cpu(), np.fft.rfft(np.arange(1, 7)), atol=1e-5)


def test_the_inverse_real_transform_spares_its_input():
    half = mytorch.tensor([1 + 1j, 2 - 1j, 3 + 2j], device="cuda")
    np.testing.assert_allclose(fft.irfft(half).cpu(), [2, 0, 0, -1], atol=1e-6)
    assert half.tolist() == [1 + 1j, 2 - 1j, 3 + 2j]


def test_half_precision_stays_half():
    x = mytorch.tensor([1, 2, 3, 4], dtype=mytorch.float16, device="cuda")
    spectrum = fft.rfft(x)
    assert spectrum.dtype == mytorch.complex32
    assert spectrum.cfloat().tolist() == [10, -2 + 2j, -2]
    mytorch.testing.assert_close(fft.irfft(spectrum), x)


def test_transforms_do_not_wait(standin):
    x, window = mytorch.ones(2, 40, device="cuda"), mytorch.hann_window(8, device="cuda")
    x.requires_grad_()
    before = standin.count("waits")
    x.stft(8, window=window, return_complex=True).abs().sum().backward()
    assert standin.count("waits") == before
