"""The settings of `compile`, which are those of `_dynamo.config`."""

import sys

from mytorch._dynamo import config

sys.modules[__name__] = config
