"""Attributes that stand for the switches, which live in C and in `mytorch._switches`."""

from collections.abc import Callable

from mytorch import _C, _switches


def switch(name: str, kind: Callable[[int], int] = bool) -> property:
    return property(
        lambda _: kind(_C._get_switch(name)),
        lambda _, value: _C._set_switch(name, int(kind(value))),
    )


def precision(level: str) -> property:
    return property(
        lambda _: _switches.get_fp32_precision(level),
        lambda _, value: _switches.set_fp32_precision(level, value),
    )


def allows_tf32(*levels: str) -> property:
    """The older, boolean form of the precisions."""

    def allow(_: object, allowed: bool) -> None:
        for level in levels:
            _switches.set_fp32_precision(level, "tf32" if allowed else "ieee")

    return property(
        lambda _: all(_switches.get_fp32_precision(level) == "tf32" for level in levels), allow
    )


def fixed(name: str, value: object) -> property:
    """A setting of which only one value is served."""

    def check(_: object, wanted: object) -> None:
        if wanted != value:
            raise NotImplementedError(f"backends.{name} can only be {value!r}, not {wanted!r}")

    return property(lambda _: value, check)
