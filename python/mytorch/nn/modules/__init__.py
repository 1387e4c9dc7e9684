# mypy: implicit-reexport
"""The layers."""

from typing import TYPE_CHECKING as _TYPE_CHECKING

from mytorch import _not_yet

from .activation import *
from .adaptive import *
from .batchnorm import *
from .channelshuffle import *
from .container import *
from .conv import *
from .distance import *
from .dropout import *
from .flatten import *
from .fold import *
from .instancenorm import *
from .linear import *
from .loss import *
from .module import Module
from .normalization import *
from .padding import *
from .pixelshuffle import *
from .pooling import *
from .rnn import *
from .sparse import *
from .transformer import *
from .upsampling import *

if not _TYPE_CHECKING:  # a type checker would accept any name

    def __getattr__(name: str) -> object:
        return _not_yet.find(__name__, name)
