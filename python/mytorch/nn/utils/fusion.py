"""Folding a batch norm in evaluation mode into the layer before it."""

import copy
from typing import Any

import mytorch
from mytorch import Tensor
from mytorch.nn.parameter import Parameter

__all__ = [
    "fuse_conv_bn_eval",
    "fuse_conv_bn_weights",
    "fuse_linear_bn_eval",
    "fuse_linear_bn_weights",
]


def fuse_conv_bn_weights(
    conv_w: Tensor,
    conv_b: Tensor | None,
    bn_rm: Tensor,
    bn_rv: Tensor,
    bn_eps: float,
    bn_w: Tensor | None,
    bn_b: Tensor | None,
    transpose: bool = False,
) -> tuple[Parameter, Parameter]:
    """The weight and bias that do the work of both layers."""
    with mytorch.no_grad():
        gain = (bn_rv + bn_eps).rsqrt() * (1 if bn_w is None else bn_w)
        shift = gain * (-bn_rm if conv_b is None else conv_b - bn_rm) + (
            0 if bn_b is None else bn_b
        )
        if transpose:  # the weight is (groups * inputs per group, outputs per group, ...)
            gains = gain.view(-1, 1, conv_w.size(1), *[1] * (conv_w.ndim - 2))
            weight = (conv_w.unflatten(0, (len(gains), -1)) * gains).flatten(0, 1)
        else:
            weight = conv_w * gain.view(-1, *[1] * (conv_w.ndim - 1))
    bias_dtype = (conv_w if conv_b is None else conv_b).dtype
    return (
        Parameter(weight.to(conv_w.dtype), conv_w.requires_grad),
        Parameter(shift.to(bias_dtype), conv_b is not None and conv_b.requires_grad),
    )


def fuse_linear_bn_weights(
    linear_w: Tensor,
    linear_b: Tensor | None,
    bn_rm: Tensor,
    bn_rv: Tensor,
    bn_eps: float,
    bn_w: Tensor,
    bn_b: Tensor,
) -> tuple[Parameter, Parameter]:
    """The weight and bias that do the work of both layers."""
    return fuse_conv_bn_weights(linear_w, linear_b, bn_rm, bn_rv, bn_eps, bn_w, bn_b)


def fuse_conv_bn_eval(conv: Any, bn: Any, transpose: bool = False) -> Any:
    """A copy of `conv` that also does the work of `bn`."""
    if conv.training or bn.training:
        raise AssertionError("Fusion only for eval!")
    if bn.running_mean is None or bn.running_var is None:
        raise AssertionError("fusion needs a batch norm that tracks running statistics")
    norm = (bn.running_mean, bn.running_var, bn.eps, bn.weight, bn.bias)
    fused = copy.deepcopy(conv)
    fused.weight, fused.bias = fuse_conv_bn_weights(conv.weight, conv.bias, *norm, transpose)
    return fused


def fuse_linear_bn_eval(linear: Any, bn: Any) -> Any:
    """A copy of `linear` that also does the work of `bn`."""
    if bn.num_features not in (1, linear.out_features):
        raise AssertionError(
            f"cannot fuse {linear.out_features} output features with a norm of {bn.num_features}"
        )
    return fuse_conv_bn_eval(linear, bn)
