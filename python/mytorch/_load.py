"""Loads the extension with an OpenMP wait policy that suits short parallel regions."""

import importlib
import os

# libgomp reads this once, when it loads. Its default spins for so long that a 10 us region takes
# milliseconds beside another busy process; not spinning at all costs a wake-up per operator.
# On 2 idle cores a step starts to slow down at about 1500, and gains little above 3000.
_SPIN_COUNT = "3000"


def _load_extension() -> None:
    chosen_by_user = "GOMP_SPINCOUNT" in os.environ or "OMP_WAIT_POLICY" in os.environ
    if not chosen_by_user:
        os.environ["GOMP_SPINCOUNT"] = _SPIN_COUNT
    try:
        importlib.import_module("mytorch._C")
    finally:
        if not chosen_by_user:
            del os.environ["GOMP_SPINCOUNT"]


_load_extension()
