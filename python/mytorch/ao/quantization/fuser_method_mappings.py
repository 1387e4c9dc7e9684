"""How each known sequence of layers is fused. A method is called as `method(is_qat, *layers)`."""

from typing import Any

from mytorch import nn
from mytorch.ao.nn import intrinsic
from mytorch.ao.nn._family import RANKS
from mytorch.nn.utils.fusion import fuse_conv_bn_eval, fuse_linear_bn_eval

__all__ = [
    "fuse_conv_bn",
    "fuse_conv_bn_relu",
    "fuse_convtranspose_bn",
    "fuse_linear_bn",
    "get_fuser_method",
]


def _check_norm(is_qat: bool, layer: Any, bn: Any, *others: Any) -> None:
    if any(other.training != layer.training for other in (bn, *others)):
        raise AssertionError("the layers to fuse must be in the same mode (train or eval)")
    outputs = layer.out_features if isinstance(layer, nn.Linear) else layer.out_channels
    if bn.num_features != outputs:
        raise AssertionError(
            f"a batch norm of {bn.num_features} features follows {outputs} outputs"
        )
    if is_qat and not (bn.affine and bn.track_running_stats):
        raise AssertionError("training fuses only a batch norm with affine and track_running_stats")


def fuse_conv_bn(is_qat: bool, conv: Any, bn: Any) -> Any:
    """Folds the batch norm in, or for training keeps the two together."""
    _check_norm(is_qat, conv, bn)
    if is_qat:
        return getattr(intrinsic, f"ConvBn{conv._rank}d")(conv, bn)
    return fuse_conv_bn_eval(conv, bn)


def fuse_conv_bn_relu(is_qat: bool, conv: Any, bn: Any, relu: Any) -> Any:
    """As `fuse_conv_bn`, with the ReLU joined on."""
    _check_norm(is_qat, conv, bn, relu)
    if is_qat:
        return getattr(intrinsic, f"ConvBnReLU{conv._rank}d")(conv, bn, relu)
    return getattr(intrinsic, f"ConvReLU{conv._rank}d")(fuse_conv_bn_eval(conv, bn), relu)


def fuse_linear_bn(is_qat: bool, linear: Any, bn: Any) -> Any:
    """Folds the batch norm in, or for training keeps the two together."""
    _check_norm(is_qat, linear, bn)
    return intrinsic.LinearBn1d(linear, bn) if is_qat else fuse_linear_bn_eval(linear, bn)


def fuse_convtranspose_bn(is_qat: bool, convt: Any, bn: Any) -> Any:
    """Folds the batch norm into a transposed convolution."""
    if is_qat:
        raise NotImplementedError("a transposed convolution and a batch norm fuse only for eval")
    _check_norm(is_qat, convt, bn)
    return fuse_conv_bn_eval(convt, bn, transpose=True)


def _into(name: str) -> Any:
    return lambda is_qat, *layers: getattr(intrinsic, name)(*layers)


_METHODS: dict[tuple[type, ...], Any] = {
    (nn.Linear, nn.BatchNorm1d): fuse_linear_bn,
    (nn.Linear, nn.ReLU): _into("LinearReLU"),
    (nn.BatchNorm2d, nn.ReLU): _into("BNReLU2d"),
    (nn.BatchNorm3d, nn.ReLU): _into("BNReLU3d"),
}
for _rank in RANKS:
    _conv, _bn = getattr(nn, f"Conv{_rank}d"), getattr(nn, f"BatchNorm{_rank}d")
    _METHODS[_conv, _bn] = fuse_conv_bn
    _METHODS[_conv, _bn, nn.ReLU] = fuse_conv_bn_relu
    _METHODS[_conv, nn.ReLU] = _into(f"ConvReLU{_rank}d")
    _METHODS[getattr(nn, f"ConvTranspose{_rank}d"), _bn] = fuse_convtranspose_bn


def get_fuser_method(op_list: tuple[type, ...], additional_fuser_method_mapping: Any = None) -> Any:
    """The method for this sequence of classes."""
    method = (_METHODS | (additional_fuser_method_mapping or {})).get(op_list)
    if method is None:
        raise AssertionError(f"did not find fuser method for: {op_list}")
    return method
