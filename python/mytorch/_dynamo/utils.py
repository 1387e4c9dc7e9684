"""What libraries ask before they compile."""

from typing import Any

import mytorch
from mytorch import _not_yet


def is_compile_supported(device_type: Any) -> bool:
    return mytorch.device(device_type).type in ("cpu", "cuda")


def __getattr__(name: str) -> Any:
    return _not_yet.find(__name__, name)
