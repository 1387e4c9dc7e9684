"""The older path of `ao.nn.qat`."""

from mytorch.ao._paths import forward as _forward

_forward(__name__, "mytorch.ao.nn.qat")
