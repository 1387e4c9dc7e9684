"""The switches of matrix products on a GPU, and of attention."""

import contextlib
import enum
import warnings
from collections.abc import Iterator
from typing import NamedTuple

import mytorch
from mytorch import _C

from . import _properties

_UNSPLIT, _IN_FLOAT32, _IN_ANY_TYPE = range(3)  # how a 16-bit product may split its sums


def _reduced_precision(name: str) -> property:
    """It is set to a bool, or to that and whether sums may be split at all."""

    def allow(_: object, value: bool | tuple[bool, bool]) -> None:
        reduced, split = value if isinstance(value, tuple | list) else (value, True)
        if reduced and not split:
            raise RuntimeError(
                "allow_splitk=False is not supported when reduced precision reductions are enabled"
            )
        _C._set_switch(name, _IN_ANY_TYPE if reduced else _IN_FLOAT32 if split else _UNSPLIT)

    return property(lambda _: _C._get_switch(name) == _IN_ANY_TYPE, allow)


def _may_split(name: str) -> property:
    return property(lambda _: _C._get_switch(name) != _UNSPLIT)


class _Matmul:
    allow_tf32 = _properties.allows_tf32("matmul")
    fp32_precision = _properties.precision("matmul")
    allow_fp16_reduced_precision_reduction = _reduced_precision("float16_sums")
    allow_bf16_reduced_precision_reduction = _reduced_precision("bfloat16_sums")
    allow_fp16_reduced_precision_reduction_split_k = _may_split("float16_sums")
    allow_bf16_reduced_precision_reduction_split_k = _may_split("bfloat16_sums")
    allow_fp16_accumulation = False  # a permission that is never used: sums are float32


matmul = _Matmul()


def is_built() -> bool:
    """Every build has the CUDA back end, whether or not this machine can use it."""
    return True


class SDPBackend(enum.Enum):
    """The ways to compute attention. `mytorch.nn.attention.sdpa_kernel` says what each means."""

    ERROR = -1
    MATH = 0
    FLASH_ATTENTION = 1
    EFFICIENT_ATTENTION = 2
    CUDNN_ATTENTION = 3
    OVERRIDEABLE = 4

    def __int__(self) -> int:
        return self.value


def enable_math_sdp(enabled: bool) -> None:
    """Allows or forbids the MATH back end, in the whole process."""
    _C._set_switch("math_attention", int(bool(enabled)))


def enable_flash_sdp(enabled: bool) -> None:
    """Allows or forbids the FLASH_ATTENTION back end, in the whole process."""
    _C._set_switch("flash_attention", int(bool(enabled)))


def enable_mem_efficient_sdp(enabled: bool) -> None:
    """Allows or forbids the EFFICIENT_ATTENTION back end, in the whole process."""
    _C._set_switch("efficient_attention", int(bool(enabled)))


def enable_cudnn_sdp(enabled: bool) -> None:
    """Allows or forbids the CUDNN_ATTENTION back end, in the whole process."""
    _C._set_switch("cudnn_attention", int(bool(enabled)))


def math_sdp_enabled() -> bool:
    """Whether attention may be composed from other operators."""
    return bool(_C._get_switch("math_attention"))


def flash_sdp_enabled() -> bool:
    """Whether attention may use the FLASH_ATTENTION back end."""
    return bool(_C._get_switch("flash_attention"))


def mem_efficient_sdp_enabled() -> bool:
    """Whether attention may use the kernel that works on blocks of queries."""
    return bool(_C._get_switch("efficient_attention"))


def cudnn_sdp_enabled() -> bool:
    """Whether attention may use the CUDNN_ATTENTION back end."""
    return bool(_C._get_switch("cudnn_attention"))


def is_flash_attention_available() -> bool:
    """Whether there is a GPU with cuDNN, whose fused attention takes that place."""
    return mytorch.backends.cudnn.is_available()


class SDPAParams(NamedTuple):
    """The arguments of an attention call, for the `can_use_*` questions."""

    query: mytorch.Tensor
    key: mytorch.Tensor
    value: mytorch.Tensor
    attn_mask: mytorch.Tensor | None
    dropout: float
    is_causal: bool
    enable_gqa: bool


def _meets(needs: dict[str, bool], params: SDPAParams, debug: bool) -> bool:
    inputs, mask = params[:3], params.attn_mask
    needs["inputs on a GPU"] = all(each.is_cuda for each in inputs)
    needs["four dimensions and some elements"] = all(x.ndim == 4 and x.numel() for x in inputs)
    needs["no gradient for the mask"] = mask is None or not mask.requires_grad
    unmet = [need for need, is_met in needs.items() if not is_met]
    if unmet and debug:
        warnings.warn(f"This kind of attention needs {', '.join(unmet)}.", stacklevel=3)
    return not unmet


def _cudnn_needs(params: SDPAParams, enabled: bool) -> dict[str, bool]:
    return {
        "to be enabled": enabled,
        "cuDNN": is_flash_attention_available(),
        "a 16-bit dtype": params.query.dtype in (mytorch.float16, mytorch.bfloat16),
        "no dropout": not params.dropout,
    }


def can_use_efficient_attention(params: SDPAParams, debug: bool = False) -> bool:
    """Whether mytorch's own fused kernel suits the call. With `debug`, a warning says why not."""
    needs = {
        "to be enabled": mem_efficient_sdp_enabled(),
        "float32 or narrower": params.query.is_floating_point() and params.query.itemsize <= 4,
    }
    return _meets(needs, params, debug)


def can_use_flash_attention(params: SDPAParams, debug: bool = False) -> bool:
    """Whether cuDNN may be offered the call. What it declines goes to mytorch's own kernel."""
    return _meets(_cudnn_needs(params, flash_sdp_enabled()), params, debug)


def can_use_cudnn_attention(params: SDPAParams, debug: bool = False) -> bool:
    """Whether cuDNN could take this call of attention."""
    return _meets(_cudnn_needs(params, cudnn_sdp_enabled()), params, debug)


_math_may_reduce = False


def allow_fp16_bf16_reduction_math_sdp(enabled: bool) -> None:
    """A permission that is never used: composed attention always computes in float32."""
    global _math_may_reduce
    _math_may_reduce = bool(enabled)


def fp16_bf16_reduction_math_sdp_allowed() -> bool:
    """The value last given to `allow_fp16_bf16_reduction_math_sdp`."""
    return _math_may_reduce


@contextlib.contextmanager
def sdp_kernel(
    enable_flash: bool = True,
    enable_math: bool = True,
    enable_mem_efficient: bool = True,
    enable_cudnn: bool = True,
) -> Iterator[None]:
    """The older form of `mytorch.nn.attention.sdpa_kernel`."""
    wanted = {
        "flash_attention": int(bool(enable_flash)),
        "math_attention": int(bool(enable_math)),
        "efficient_attention": int(bool(enable_mem_efficient)),
        "cudnn_attention": int(bool(enable_cudnn)),
    }
    before = {name: _C._get_switch(name) for name in wanted}
    try:
        for name, value in wanted.items():
            _C._set_switch(name, value)
        yield
    finally:
        for name, value in before.items():
            _C._set_switch(name, value)
