"""Ways to fill parameters. Each works in place, outside the graph, and returns its tensor."""

from __future__ import annotations

import functools
import math
import warnings
from collections.abc import Callable
from typing import Any, TypeVar, cast

import mytorch
from mytorch import Generator, Tensor, no_grad
from mytorch.overrides import handle_torch_function, has_torch_function

_Function = TypeVar("_Function", bound=Callable[..., Tensor])

_CONVOLUTIONS = [f"conv{kind}{rank}d" for kind in ("", "_transpose") for rank in (1, 2, 3)]
_GAINS: dict[str, float] = {
    **dict.fromkeys(["linear", "sigmoid", *_CONVOLUTIONS], 1),
    "tanh": 5 / 3,
    "relu": math.sqrt(2),
    "selu": 0.75,
}


def calculate_gain(nonlinearity: str, param: float | None = None) -> float:
    """The scale that keeps the variance through a function. `param` is leaky_relu's slope."""
    if nonlinearity == "leaky_relu":
        if isinstance(param, bool) or not isinstance(param, int | float | None):
            raise ValueError(f"negative_slope {param} not a valid number")
        return math.sqrt(2 / (1 + (0.01 if param is None else param) ** 2))
    if nonlinearity not in _GAINS:
        known = ", ".join([*_GAINS, "leaky_relu"])
        raise ValueError(f"Unsupported nonlinearity {nonlinearity}; the known ones are {known}")
    return _GAINS[nonlinearity]


def _calculate_fan_in_and_fan_out(tensor: Tensor) -> tuple[int, int]:
    """How many inputs feed one output, and the reverse, for a weight of shape (out, in, ...)."""
    if tensor.ndim < 2:
        raise ValueError(
            "Fan in and fan out can not be computed for tensor with fewer than 2 dimensions, "
            f"but its shape is {list(tensor.shape)}"
        )
    outputs, inputs, *window = tensor.shape
    return inputs * math.prod(window), outputs * math.prod(window)


def _calculate_correct_fan(tensor: Tensor, mode: str) -> int:
    modes = ["fan_in", "fan_out"]
    if mode.lower() not in modes:
        raise ValueError(f"Mode {mode} not supported, please use one of {modes}")
    return _calculate_fan_in_and_fan_out(tensor)[modes.index(mode.lower())]


def _check_rank(tensor: Tensor, ranks: tuple[int, ...], words: str) -> None:
    if tensor.ndim not in ranks:
        raise ValueError(
            f"Only tensors with {words} dimensions are supported, got shape {list(tensor.shape)}"
        )


def _overridable(function: _Function) -> _Function:
    """Lets `__torch_function__` take the call. Modes that skip initialisation expect keywords."""
    names = function.__code__.co_varnames[: function.__code__.co_argcount]
    defaults = dict(zip(reversed(names), reversed(function.__defaults__ or ())))

    @functools.wraps(function)
    def offer(tensor: Tensor, *args: Any, **kwargs: Any) -> Any:
        if not has_torch_function((tensor,)) or len(args) >= len(names):
            return function(tensor, *args, **kwargs)
        given = defaults | dict(zip(names, (tensor, *args)))
        return handle_torch_function(offer, (tensor,), **given | kwargs)

    return cast(_Function, offer)


# The public functions share these instead of calling each other, since libraries replace them.
def _no_grad_uniform_(
    tensor: Tensor, a: float, b: float, generator: Generator | None = None
) -> Tensor:
    with no_grad():
        return tensor.uniform_(a, b, generator=generator)


def _no_grad_normal_(
    tensor: Tensor, mean: float, std: float, generator: Generator | None = None
) -> Tensor:
    with no_grad():
        return tensor.normal_(mean, std, generator=generator)


def _no_grad_fill_(tensor: Tensor, val: float) -> Tensor:
    with no_grad():
        return tensor.fill_(val)


@_overridable
def uniform_(
    tensor: Tensor, a: float = 0.0, b: float = 1.0, generator: Generator | None = None
) -> Tensor:
    """Uniform numbers from [a, b)."""
    return _no_grad_uniform_(tensor, a, b, generator)


@_overridable
def normal_(
    tensor: Tensor, mean: float = 0.0, std: float = 1.0, generator: Generator | None = None
) -> Tensor:
    """Normal samples."""
    return _no_grad_normal_(tensor, mean, std, generator)


@_overridable
def constant_(tensor: Tensor, val: float) -> Tensor:
    """One value everywhere."""
    return _no_grad_fill_(tensor, val)


def ones_(tensor: Tensor) -> Tensor:
    """Ones everywhere."""
    return _no_grad_fill_(tensor, 1)


def zeros_(tensor: Tensor) -> Tensor:
    """Zeros everywhere."""
    return _no_grad_fill_(tensor, 0)


def _redraw_rejected(tensor: Tensor, propose: Callable[[Tensor], Tensor]) -> None:
    """`propose` fills a tensor and returns which of its elements will not do."""
    rejected = propose(tensor)
    while rejected.any():
        fresh = mytorch.empty_like(tensor)
        also_rejected = propose(fresh)
        tensor.copy_(mytorch.where(rejected, fresh, tensor))
        rejected &= also_rejected


def trunc_normal_(
    tensor: Tensor,
    mean: float = 0.0,
    std: float = 1.0,
    a: float = -2.0,
    b: float = 2.0,
    generator: Generator | None = None,
) -> Tensor:
    """Normal samples that lie in [a, b]. The bounds are values, not multiples of `std`."""
    if tensor.is_meta:
        return tensor
    if not a - 2 * std <= mean <= b + 2 * std:
        warnings.warn(
            f"nn.init.trunc_normal_: mean is more than 2 std from [a, b] (mean={mean}, std={std}, "
            f"a={a}, b={b}). The distribution of values may be incorrect.",
            stacklevel=2,
        )
    mass = (
        math.erf((b - mean) / std / math.sqrt(2)) - math.erf((a - mean) / std / math.sqrt(2))
    ) / 2
    log_peak = -0.5 * ((min(max(mean, a), b) - mean) / std) ** 2
    if not (std > 0 and math.isfinite(log_peak + mass)):
        raise RuntimeError(f"trunc_normal_ cannot sample mean={mean}, std={std}, a={a}, b={b}")

    def from_normal(samples: Tensor) -> Tensor:
        samples.normal_(mean, std, generator=generator)
        return (samples < a) | (samples > b)

    def from_uniform(samples: Tensor) -> Tensor:
        samples.uniform_(a, b, generator=generator)
        log_density = ((samples - mean) / std) ** 2 * -0.5 - log_peak
        return mytorch.rand_like(samples, generator=generator).log() > log_density

    with no_grad():
        # Where few normal samples would fall inside, uniform proposals are accepted more often.
        _redraw_rejected(tensor, from_normal if mass > 0.3 else from_uniform)
    return tensor


def eye_(tensor: Tensor) -> Tensor:
    """The identity matrix, so that a linear layer passes its inputs on."""
    _check_rank(tensor, (2,), "2")
    with no_grad():
        tensor.zero_().diagonal().fill_(1)
    return tensor


def dirac_(tensor: Tensor, groups: int = 1) -> Tensor:
    """A 1 at the centre of matching channels, so that a convolution passes its inputs on."""
    _check_rank(tensor, (3, 4, 5), "3, 4, or 5")
    outputs, _, *window = tensor.shape
    if outputs % groups:
        raise ValueError(f"dim 0 must be divisible by groups, but got {outputs} and {groups}")
    with no_grad():
        centres = tensor.zero_()
        if tensor.numel():
            for extent in window:
                centres = centres.select(2, extent // 2)
            centres.view(groups, outputs // groups, -1).diagonal(0, 1, 2).fill_(1)
    return tensor


def _xavier_std(tensor: Tensor, gain: float) -> float:
    return gain * math.sqrt(2 / sum(_calculate_fan_in_and_fan_out(tensor)))


def xavier_uniform_(
    tensor: Tensor, gain: float = 1.0, generator: Generator | None = None
) -> Tensor:
    """Uniform numbers of variance 2 * gain**2 / (fan_in + fan_out) (Glorot and Bengio, 2010)."""
    limit = math.sqrt(3) * _xavier_std(tensor, gain)
    return _no_grad_uniform_(tensor, -limit, limit, generator)


def xavier_normal_(tensor: Tensor, gain: float = 1.0, generator: Generator | None = None) -> Tensor:
    """Normal samples of variance 2 * gain**2 / (fan_in + fan_out) (Glorot and Bengio, 2010)."""
    return _no_grad_normal_(tensor, 0, _xavier_std(tensor, gain), generator)


def _kaiming_std(tensor: Tensor, slope: float, mode: str, nonlinearity: str) -> float:
    if tensor.numel() == 0:
        warnings.warn("Initializing zero-element tensors is a no-op", stacklevel=3)
        return 0
    fan = _calculate_correct_fan(tensor, mode)
    return calculate_gain(nonlinearity, slope) / math.sqrt(fan)


@_overridable
def kaiming_uniform_(
    tensor: Tensor,
    a: float = 0,
    mode: str = "fan_in",
    nonlinearity: str = "leaky_relu",
    generator: Generator | None = None,
) -> Tensor:
    """Uniform numbers of variance gain**2 / fan (He et al., 2015). `a` is leaky_relu's slope."""
    limit = math.sqrt(3) * _kaiming_std(tensor, a, mode, nonlinearity)
    return _no_grad_uniform_(tensor, -limit, limit, generator)


def kaiming_normal_(
    tensor: Tensor,
    a: float = 0,
    mode: str = "fan_in",
    nonlinearity: str = "leaky_relu",
    generator: Generator | None = None,
) -> Tensor:
    """Normal samples of variance gain**2 / fan (He et al., 2015). `a` is leaky_relu's slope."""
    return _no_grad_normal_(tensor, 0, _kaiming_std(tensor, a, mode, nonlinearity), generator)


def orthogonal_(tensor: Tensor, gain: float = 1, generator: Generator | None = None) -> Tensor:
    """A uniformly random matrix with orthonormal rows or columns (Saxe et al., 2013).

    The dimensions after the first count as one.
    """
    _check_rank(tensor, tuple(range(2, tensor.ndim + 1)), "2 or more")
    if tensor.is_meta or tensor.numel() == 0:
        return tensor
    noise = tensor.new_empty(len(tensor), tensor.numel() // len(tensor))
    noise.normal_(generator=generator)
    is_wide = noise.size(0) < noise.size(1)
    basis, triangle = mytorch.linalg.qr(noise.T if is_wide else noise)
    basis *= triangle.diagonal().sign()  # undoes the bias of QR's own signs (Mezzadri, 2007)
    with no_grad():
        return tensor.copy_((basis.T if is_wide else basis).reshape(tensor.shape)).mul_(gain)


def sparse_(
    tensor: Tensor, sparsity: float, std: float = 0.01, generator: Generator | None = None
) -> Tensor:
    """Normal samples, with the fraction `sparsity` of each column set to zero."""
    _check_rank(tensor, (2,), "2")
    if tensor.is_meta:
        return tensor
    height = len(tensor)
    with no_grad():
        for column in tensor.normal_(0, std, generator=generator).unbind(1):
            # PyTorch takes these from the default generator, whichever one is given.
            column[mytorch.randperm(height)[: math.ceil(sparsity * height)]] = 0
    return tensor


def _old_spelling(function: Any) -> Callable[..., Tensor]:
    name = function.__name__.removesuffix("_")

    @functools.wraps(function)
    def warn_and_call(*args: Any, **kwargs: Any) -> Tensor:
        message = f"`nn.init.{name}` is now deprecated in favor of `nn.init.{name}_`."
        warnings.warn(message, FutureWarning, stacklevel=2)
        return function(*args, **kwargs)

    warn_and_call.__name__ = warn_and_call.__qualname__ = name
    return warn_and_call


uniform, normal, constant = map(_old_spelling, (uniform_, normal_, constant_))
eye, dirac, orthogonal, sparse = map(_old_spelling, (eye_, dirac_, orthogonal_, sparse_))
xavier_uniform, xavier_normal = map(_old_spelling, (xavier_uniform_, xavier_normal_))
kaiming_uniform, kaiming_normal = map(_old_spelling, (kaiming_uniform_, kaiming_normal_))


_no_grad_trunc_normal_ = trunc_normal_
