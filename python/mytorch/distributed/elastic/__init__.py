"""What scripts use of the launcher, `mytorch.distributed.run`."""

from typing import Any

from mytorch import _not_yet


def __getattr__(name: str) -> Any:
    return _not_yet.find(__name__, name)
