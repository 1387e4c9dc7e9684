"""Custom operators in Python, which appear under `mytorch.ops`."""

from ._custom_op import CustomOpDef, custom_op
from ._registration import (
    Library,
    define,
    impl,
    register_autocast,
    register_autograd,
    register_fake,
    register_kernel,
)
from ._schema import infer_schema

impl_abstract = register_fake  # its older name

__all__ = [
    "CustomOpDef",
    "Library",
    "custom_op",
    "define",
    "impl",
    "impl_abstract",
    "infer_schema",
    "register_autocast",
    "register_autograd",
    "register_fake",
    "register_kernel",
]
