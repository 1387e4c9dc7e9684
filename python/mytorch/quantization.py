"""The older path of `ao.quantization`."""

from mytorch.ao._paths import forward as _forward

_forward(
    __name__,
    "mytorch.ao.quantization",
    """
    fake_quantize fuse_modules fuser_method_mappings observer qconfig quantization_mappings
    quantize stubs
    """,
)
