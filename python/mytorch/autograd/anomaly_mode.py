"""Anomaly mode: finds the forward call behind a failing or NaN gradient. It is slow."""

import warnings
from typing import Any

from mytorch import _C, Tensor

__all__ = ["detect_anomaly", "set_detect_anomaly"]

_enabled, _check_nan = False, True


class _Observer:
    """The engine calls these for every node while the mode is on."""

    def created(self, node: _C.Node) -> None:
        import traceback  # slow to import

        node.metadata["traceback_"] = traceback.format_stack()[:-1]
        parent = _C._current_autograd_node()
        if parent is not None:
            node.metadata["parent_"] = parent

    def returned(self, node: _C.Node, grads: tuple[Tensor | None, ...]) -> None:
        for i, grad in enumerate(grads if _check_nan else ()):
            if grad is not None and grad.device.type != "meta" and (grad != grad).any():
                raise RuntimeError(
                    f"Function '{node.name()}' returned nan values in its {i}th output."
                )

    def failed(self, node: _C.Node) -> None:
        lines = [f"Error detected in {node.name()}. "]
        lines += ["Traceback of forward call that caused the error:\n", *_origin(node)]
        while "parent_" in node.metadata:
            node = node.metadata["parent_"]
            lines += [f"\nPrevious calculation was induced by {node.name()}, made at:\n"]
            lines += _origin(node)
        warnings.warn("".join(lines), stacklevel=2)


def _origin(node: _C.Node) -> list[str]:
    return node.metadata.get("traceback_", ["  unknown: anomaly mode was off in the forward pass"])


def is_anomaly_enabled() -> bool:
    """Whether anomaly mode is on. It belongs to the process, not to a thread."""
    return _enabled


def is_anomaly_check_nan_enabled() -> bool:
    """Whether anomaly mode, when on, raises for a NaN gradient."""
    return _check_nan


def set_anomaly_enabled(enabled: bool, check_nan: bool = True) -> None:
    """Switches anomaly mode on or off."""
    global _enabled, _check_nan
    if not isinstance(enabled, bool) or not isinstance(check_nan, bool):
        raise TypeError(f"enabled and check_nan must be bool, but got {enabled!r}, {check_nan!r}")
    _enabled, _check_nan = enabled, check_nan
    _C._set_anomaly_observer(_Observer() if enabled else None)


class set_detect_anomaly:
    """Switches anomaly mode at once. As a context, it switches back afterwards."""

    def __init__(self, mode: bool, check_nan: bool = True) -> None:
        self.prev, self.prev_check_nan = _enabled, _check_nan
        set_anomaly_enabled(mode, check_nan)

    def __enter__(self) -> None:
        pass

    def __exit__(self, *details: Any) -> None:
        set_anomaly_enabled(self.prev, self.prev_check_nan)


class detect_anomaly:
    """A context with anomaly mode on. Run both the forward and the backward pass inside it."""

    def __init__(self, check_nan: bool = True) -> None:
        self.check_nan = check_nan
        warnings.warn("Anomaly Detection has been enabled. It slows the program.", stacklevel=2)

    def __enter__(self) -> None:
        self._switch = set_detect_anomaly(True, self.check_nan)

    def __exit__(self, *details: Any) -> None:
        self._switch.__exit__(*details)
