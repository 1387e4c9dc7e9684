"""Windows of `M` samples. With `sym=False` they are periodic, as spectral analysis wants."""

import math
import operator
from collections.abc import Callable, Iterable

import mytorch
from mytorch import Tensor

__all__ = [
    "bartlett",
    "blackman",
    "cosine",
    "exponential",
    "gaussian",
    "general_cosine",
    "general_hamming",
    "hamming",
    "hann",
    "kaiser",
    "nuttall",
]

_DType = mytorch.dtype | None
_Device = mytorch.device | str | int | None


def _window(
    name: str,
    shape: Callable[[Tensor, float], Tensor],
    M: int,
    sym: bool,
    dtype: _DType,
    layout: mytorch.layout,
    device: _Device,
    requires_grad: bool,
) -> Tensor:
    """`shape` gets each sample's distance from the middle, and the first sample's."""
    dtype = dtype or mytorch.get_default_dtype()
    if operator.index(M) < 0:
        raise ValueError(f"{name} requires non-negative window length, got M={M}")
    if layout is not mytorch.strided:
        raise ValueError(f"{name} is implemented for strided tensors only, got: {layout}")
    if dtype not in (mytorch.float32, mytorch.float64):
        raise ValueError(f"{name} expects float32 or float64 dtypes, got: {dtype}")
    middle = (M - 1 if sym or M == 1 else M) / 2
    offsets = mytorch.arange(M, dtype=mytorch.float64, device=device) - middle
    return shape(offsets, middle).to(dtype).requires_grad_(requires_grad)


def _cosine_sum(weights: Iterable[float]) -> Callable[[Tensor, float], Tensor]:
    def shape(offsets: Tensor, middle: float) -> Tensor:
        if len(offsets) <= 1:
            return mytorch.ones_like(offsets)
        if not isinstance(weights, Iterable):
            raise TypeError(f"Coefficients must be a list/tuple, got: {weights!r}")
        factors = offsets.new_tensor(list(weights))
        if not len(factors):
            raise ValueError("Coefficients cannot be empty")
        orders = mytorch.arange(len(factors), dtype=offsets.dtype, device=offsets.device)
        return mytorch.outer(offsets * (math.pi / middle), orders).cos() @ factors

    return shape


def general_cosine(
    M: int,
    *,
    a: Iterable[float],
    sym: bool = True,
    dtype: _DType = None,
    layout: mytorch.layout = mytorch.strided,
    device: _Device = None,
    requires_grad: bool = False,
) -> Tensor:
    """The sum of `a[k] * cos(k * x)`, for x from -pi to pi."""
    return _window("general_cosine", _cosine_sum(a), M, sym, dtype, layout, device, requires_grad)


def general_hamming(
    M: int,
    *,
    alpha: float = 0.54,
    sym: bool = True,
    dtype: _DType = None,
    layout: mytorch.layout = mytorch.strided,
    device: _Device = None,
    requires_grad: bool = False,
) -> Tensor:
    """`alpha + (1 - alpha) * cos(x)`, for x from -pi to pi."""
    shape = _cosine_sum([alpha, 1 - alpha])
    return _window("general_hamming", shape, M, sym, dtype, layout, device, requires_grad)


def hamming(
    M: int,
    *,
    sym: bool = True,
    dtype: _DType = None,
    layout: mytorch.layout = mytorch.strided,
    device: _Device = None,
    requires_grad: bool = False,
) -> Tensor:
    """A raised cosine that cancels the first side lobe."""
    return _window(
        "hamming", _cosine_sum([0.54, 0.46]), M, sym, dtype, layout, device, requires_grad
    )


def hann(
    M: int,
    *,
    sym: bool = True,
    dtype: _DType = None,
    layout: mytorch.layout = mytorch.strided,
    device: _Device = None,
    requires_grad: bool = False,
) -> Tensor:
    """A raised cosine that ends at 0."""
    return _window("hann", _cosine_sum([0.5, 0.5]), M, sym, dtype, layout, device, requires_grad)


def blackman(
    M: int,
    *,
    sym: bool = True,
    dtype: _DType = None,
    layout: mytorch.layout = mytorch.strided,
    device: _Device = None,
    requires_grad: bool = False,
) -> Tensor:
    """A sum of three cosines."""
    shape = _cosine_sum([0.42, 0.5, 0.08])
    return _window("blackman", shape, M, sym, dtype, layout, device, requires_grad)


def nuttall(
    M: int,
    *,
    sym: bool = True,
    dtype: _DType = None,
    layout: mytorch.layout = mytorch.strided,
    device: _Device = None,
    requires_grad: bool = False,
) -> Tensor:
    """The sum of four cosines that has the lowest side lobes."""
    shape = _cosine_sum([0.3635819, 0.4891775, 0.1365995, 0.0106411])
    return _window("nuttall", shape, M, sym, dtype, layout, device, requires_grad)


def bartlett(
    M: int,
    *,
    sym: bool = True,
    dtype: _DType = None,
    layout: mytorch.layout = mytorch.strided,
    device: _Device = None,
    requires_grad: bool = False,
) -> Tensor:
    """A triangle."""

    def shape(offsets: Tensor, middle: float) -> Tensor:
        return 1 - offsets.abs() / (middle or 1)

    return _window("bartlett", shape, M, sym, dtype, layout, device, requires_grad)


def cosine(
    M: int,
    *,
    sym: bool = True,
    dtype: _DType = None,
    layout: mytorch.layout = mytorch.strided,
    device: _Device = None,
    requires_grad: bool = False,
) -> Tensor:
    """Half a period of a sine."""

    def shape(offsets: Tensor, middle: float) -> Tensor:
        return (offsets * (math.pi / (2 * middle + 1 or 1))).cos()

    return _window("cosine", shape, M, sym, dtype, layout, device, requires_grad)


def exponential(
    M: int,
    *,
    center: float | None = None,
    tau: float = 1.0,
    sym: bool = True,
    dtype: _DType = None,
    layout: mytorch.layout = mytorch.strided,
    device: _Device = None,
    requires_grad: bool = False,
) -> Tensor:
    """`exp(-abs(n - center) / tau)`. The center defaults to the middle."""
    if tau <= 0:
        raise ValueError(f"Tau must be positive, got: {tau} instead.")
    if sym and center is not None:
        raise ValueError(f"Center must be None for symmetric windows, got: {center}")

    def shape(offsets: Tensor, middle: float) -> Tensor:
        return ((offsets if center is None else offsets + (middle - center)).abs() / -tau).exp()

    return _window("exponential", shape, M, sym, dtype, layout, device, requires_grad)


def gaussian(
    M: int,
    *,
    std: float = 1.0,
    sym: bool = True,
    dtype: _DType = None,
    layout: mytorch.layout = mytorch.strided,
    device: _Device = None,
    requires_grad: bool = False,
) -> Tensor:
    """A bell whose standard deviation is `std` samples."""
    if std <= 0:
        raise ValueError(f"Standard deviation must be positive, got: {std} instead.")

    def shape(offsets: Tensor, middle: float) -> Tensor:
        return ((offsets / std).square() / -2).exp()

    return _window("gaussian", shape, M, sym, dtype, layout, device, requires_grad)


def kaiser(
    M: int,
    *,
    beta: float = 12.0,
    sym: bool = True,
    dtype: _DType = None,
    layout: mytorch.layout = mytorch.strided,
    device: _Device = None,
    requires_grad: bool = False,
) -> Tensor:
    """`i0(beta * sqrt(1 - x ** 2)) / i0(beta)`, for x from -1 to 1."""
    if beta < 0:
        raise ValueError(f"beta must be non-negative, got: {beta} instead.")

    def shape(offsets: Tensor, middle: float) -> Tensor:
        return mytorch.kaiser_window(M, not sym, beta, dtype=offsets.dtype, device=offsets.device)

    return _window("kaiser", shape, M, sym, dtype, layout, device, requires_grad)
