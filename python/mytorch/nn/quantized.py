"""The older path of `ao.nn.quantized`."""

from mytorch.ao._paths import forward as _forward

_forward(__name__, "mytorch.ao.nn.quantized", "dynamic functional")
