"""The functions behind the layers of `nn`."""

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
