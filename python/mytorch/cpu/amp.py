"""Deprecated spellings of `mytorch.amp` for the CPU."""

import mytorch
from mytorch.amp._device_specific import classes_for

autocast, GradScaler = classes_for("cpu", mytorch.bfloat16)
