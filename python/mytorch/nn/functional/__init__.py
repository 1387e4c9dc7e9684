"""The functions behind the layers of `nn`."""

import importlib as _importlib
from typing import TYPE_CHECKING
from typing import Any as _Any

from mytorch import Tensor, _not_yet

from .activation import *
from .attention import *
from .batch_norm import *
from .convolution import *
from .dropout import *
from .embedding import *
from .grouped_mm import *
from .linear import *
from .linear_cross_entropy import *
from .loss import *
from .normalization import *
from .padding import *
from .pooling import *
from .pooling_variants import *
from .softmax import *
from .upsampling import *

from ._multi_head import *  # isort: skip


if not TYPE_CHECKING:  # a type checker would accept any name

    def __getattr__(name: str) -> _Any:
        if name == "grad":
            return _importlib.import_module("mytorch.nn.grad")
        if name.startswith(("has_torch_function", "handle_torch_function")):
            return getattr(_importlib.import_module("mytorch.overrides"), name)
        raise _not_yet.attribute_error(__name__, name)


for _function in list(globals().values()):
    if callable(_function) and _function.__module__.startswith(f"{__name__}."):
        _function.__module__ = __name__  # the path that pickles use
