"""The CPU's general Fourier transforms, NumPy's. csrc/ops/spectral/transforms.c calls this."""

from typing import Literal

import numpy as np

_NORMS: tuple[Literal["backward", "ortho", "forward"], ...] = ("backward", "ortho", "forward")


@np.errstate(all="ignore")
def transform(out: np.ndarray, source: np.ndarray, rank: int, inverse: bool, roots: int) -> None:
    """Transforms the last `rank` axes, and divides `roots` times by the root of their size."""
    norm = _NORMS[2 - roots if inverse else roots]
    if out.dtype.kind == "f":
        np.fft.irfft(source, out.shape[-1], norm=norm, out=out)
        return
    along = np.fft.ifft if inverse else np.fft.fft
    (np.fft.rfft if source.dtype.kind == "f" else along)(source, norm=norm, out=out)
    for axis in range(-rank, -1):
        along(out, axis=axis, norm=norm, out=out)
