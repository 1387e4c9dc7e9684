"""What `import torch` finds in a child process, which has this folder on its PYTHONPATH."""

import os
import sys

# The parent may have found mytorch by a path that the child did not inherit.
_root = os.path.normpath(os.path.join(__file__, *[os.pardir] * 4))
sys.path.append(_root)
try:
    import mytorch
finally:
    sys.path.pop()

del sys.modules[__name__]  # the import hands back whatever takes this place
mytorch.install_as_torch()
