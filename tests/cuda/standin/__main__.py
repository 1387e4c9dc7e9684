"""Usage: python -m tests.cuda.standin COMMAND [ARGUMENT...]"""

import subprocess
import sys

from . import environment

if len(sys.argv) < 2:
    sys.exit(__doc__)
with environment() as variables:
    status = subprocess.call(sys.argv[1:], env=variables)
sys.exit(status if status >= 0 else f"{sys.argv[1]} was ended by signal {-status}")
