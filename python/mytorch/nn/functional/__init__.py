"""The functions behind the layers of `nn`."""

from typing import TYPE_CHECKING
from typing import NoReturn as _NoReturn

from mytorch import _not_yet

from .activation import *
from .attention import *
from .batch_norm import *
from .convolution import *
from .dropout import *
from .embedding import *
from .linear import *
from .loss import *
from .normalization import *
from .padding import *
from .pooling import *
from .pooling_variants import *
from .softmax import *
from .upsampling import *

from ._multi_head import *  # isort: skip


if not TYPE_CHECKING:  # a type checker would accept any name

    def __getattr__(name: str) -> _NoReturn:
        raise _not_yet.attribute_error(__name__, name)


for _function in list(globals().values()):
    if callable(_function) and _function.__module__.startswith(f"{__name__}."):
        _function.__module__ = __name__  # the path that pickles use
