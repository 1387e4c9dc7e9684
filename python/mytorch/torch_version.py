"""A version string that compares as a version."""

import operator
import re
from collections.abc import Callable
from typing import Any

import mytorch

__all__ = ["TorchVersion"]

_PATTERN = re.compile(
    r"v?(?P<release>\d+(\.\d+)*)(\.?(?P<stage>a|b|rc)(?P<number>\d*))?"
    r"(\.?post(?P<post>\d+))?(\.?dev(?P<dev>\d*))?(\+(?P<local>[\w.-]+))?"
)


def _sort_key(version: Any) -> tuple[Any, ...] | None:
    """Orders as PEP 440 does. None for what is not a version."""
    text = ".".join(map(str, version)) if isinstance(version, tuple | list) else str(version)
    is_version = isinstance(version, str | tuple | list) or hasattr(version, "release")
    parts = _PATTERN.fullmatch(text.strip()) if is_version else None
    if parts is None:
        return None
    release = [int(number) for number in parts["release"].split(".")]
    while release and release[-1] == 0:
        release.pop()
    is_dev = parts["dev"] is not None
    return (
        release,
        parts["stage"] or ("" if is_dev and not parts["post"] else "z"),
        int(parts["number"] or 0),
        int(parts["post"] or -1),
        int(parts["dev"] or 0) if is_dev else float("inf"),
        parts["local"] or "",
    )


def _comparison(compare: Callable[[Any, Any], bool]) -> Callable[[str, Any], bool]:
    def method(self: str, other: Any) -> bool:
        left, right = _sort_key(self), _sort_key(other)
        return compare(left, right) if left and right else compare(str(self), other)

    return method


class TorchVersion(str):
    """TorchVersion(text)

    Compares with strings, tuples and `packaging` versions, so that "2.13.0" is above "2.8".
    """

    __slots__ = ()
    __hash__ = str.__hash__
    __eq__, __ne__ = _comparison(operator.eq), _comparison(operator.ne)
    __lt__, __le__ = _comparison(operator.lt), _comparison(operator.le)
    __gt__, __ge__ = _comparison(operator.gt), _comparison(operator.ge)


def __getattr__(name: str) -> str:
    if name == "__version__":
        return mytorch.__version__
    raise AttributeError(f"module '{__name__}' has no attribute '{name}'")
