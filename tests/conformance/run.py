"""Compares a framework with PyTorch on PyTorch's own sample databases. See README.md."""

import modules
import optimizers
from runner import Mode, main

import ops

MODES = {
    "ops": Mode(ops.entries),
    "modules": Mode(modules.entries),
    "optimizers": Mode(optimizers.entries),
}

if __name__ == "__main__":
    raise SystemExit(main(MODES, __doc__))
