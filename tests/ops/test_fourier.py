"""What the operator table leaves out: large and empty transforms, and the layout of results."""

import numpy as np
import pytest

import mytorch
from mytorch import fft


@pytest.mark.parametrize("name", ["fft", "rfft", "irfft", "fft2", "rfft2", "hfft"])
def test_large_float32_transforms_are_scaled_right(name):
    x = mytorch.randn(90, 100)
    expected = getattr(np.fft, name)(x.double().numpy())
    np.testing.assert_allclose(getattr(fft, name)(x).numpy(), expected, atol=2e-4)


def test_an_empty_batch_gives_an_empty_result():
    assert fft.rfft(mytorch.ones(0, 6)).shape == (0, 4)
    assert fft.irfft2(mytorch.ones(0, 2, 3)).shape == (0, 2, 4)


def test_the_transformed_dimension_is_innermost():
    assert fft.rfft(mytorch.ones(4, 5, 6), dim=1).stride() == (18, 1, 3)
    spectra = mytorch.stft(mytorch.ones(2, 20), 8, window=mytorch.ones(8), return_complex=True)
    assert spectra.stride() == (55, 1, 5)


@pytest.mark.filterwarnings("error")
def test_infinities_do_not_warn():
    assert not fft.fft(mytorch.tensor([float("inf"), -float("inf"), 1])).isfinite().all()


def test_a_length_that_cannot_be_allocated_is_an_error():
    for function in (fft.fft, fft.irfft):
        with pytest.raises(RuntimeError):
            function(mytorch.ones(4, 4), 2**62)


def test_istft_undoes_stft():
    x, window = mytorch.randn(2, 1000), mytorch.hann_window(64)
    spectra = x.stft(64, window=window, return_complex=True)
    mytorch.testing.assert_close(spectra.istft(64, window=window, length=1000), x)


def test_a_kaiser_window_survives_a_large_beta():
    assert mytorch.kaiser_window(3, False, 800.0).tolist() == [0, 1, 0]


# Batches with a prime radix or of real lines, and lines that are folded into grids.
@pytest.mark.parametrize(
    "shape", [(9, 2), (9, 7), (11, 154), (9, 1022), (8, 127), (1, 9000), (3, 8505), (2, 127 * 128)]
)
@pytest.mark.parametrize("name", ["fft", "ifft", "rfft", "ihfft", "irfft", "hfft"])
@pytest.mark.parametrize("dtype, tolerance", [("float32", 3e-6), ("float64", 8e-15)])
def test_transforms_agree_with_numpy(shape, name, dtype, tolerance):
    kind = getattr(mytorch, dtype)
    x = mytorch.randn(shape[::-1], dtype=kind if name in ("rfft", "ihfft") else kind.to_complex()).T
    wide = x.numpy().astype(np.promote_types(x.numpy().dtype, np.float64))
    expected = getattr(np.fft, name)(wide, shape[1], norm="ortho")
    for given in (x, x.contiguous()):
        result = getattr(fft, name)(given, shape[1], norm="ortho").resolve_conj()
        np.testing.assert_allclose(result.numpy(), expected, rtol=0, atol=tolerance)
        np.testing.assert_array_equal(given.numpy(), wide)
