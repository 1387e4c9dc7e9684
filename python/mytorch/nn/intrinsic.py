"""The older path of `ao.nn.intrinsic`."""

from mytorch.ao._paths import forward as _forward

_forward(__name__, "mytorch.ao.nn.intrinsic", "qat quantized quantized.dynamic")
