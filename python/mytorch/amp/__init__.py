# mypy: implicit-reexport
"""Mixed precision for any device: autocast regions and loss scaling."""

from .autocast_mode import autocast, custom_bwd, custom_fwd, is_autocast_available
from .grad_scaler import GradScaler
