"""Counts the floating-point operations of products, convolutions and attention, by module."""

from __future__ import annotations

import bisect
from collections import Counter, defaultdict
from typing import Any

from mytorch import _C
from mytorch.nn.modules import module as modules
from mytorch.profiler._events import text_table
from mytorch.profiler._observer import Listener

__all__ = ["FlopCounterMode"]

_GLOBAL = ("Global",)


def _with_suffix(count: float) -> str:
    power = min((len(str(int(count))) - 2) // 3, 4) if count >= 10 else 0
    return f"{count / 1000**power:.3f}{['', 'K', 'M', 'B', 'T'][power]}"


class FlopCounterMode(Listener):
    """Counts inside a `with` block, forward and backward, on any device. `meta` computes nothing.

    The table that `display` prints at the end shows modules down to `depth`. Modules are found as
    they are called, so `mods` only gives their names in advance.
    """

    def __init__(
        self,
        mods: modules.Module | list[modules.Module] | None = None,
        depth: int = 2,
        display: bool = True,
        custom_mapping: dict[Any, Any] | None = None,
    ) -> None:
        if custom_mapping:
            raise NotImplementedError(
                "FlopCounterMode: mytorch counts kernels, and takes no custom_mapping"
            )
        self.depth, self.display = depth, display
        self.flop_counts: dict[str, Counter[str]] = defaultdict(Counter)
        self._names: dict[modules.Module, str] = {}
        for root in [mods] if isinstance(mods, modules.Module) else mods or ():
            self._name(root)

    def _name(self, module: modules.Module) -> str:
        if module not in self._names:
            for name, part in module.named_modules(prefix=type(module).__name__):
                self._names.setdefault(part, name)
        return self._names[module]

    def __enter__(self) -> FlopCounterMode:
        self.flop_counts.clear()
        self._owners: list[tuple[str, ...]] = [_GLOBAL]  # of each open span or module call
        # A backward node belongs to the modules that were running when it got its number.
        self._numbers: list[int] = [0]
        self._history: list[tuple[str, ...]] = [_GLOBAL]
        self._hooks = [
            modules.register_module_forward_pre_hook(self._enter_module),
            modules.register_module_forward_hook(self._leave_module, always_call=True),
        ]
        self.listen()
        return self

    def __exit__(self, *exception: object) -> None:
        self.stop_listening()
        for hook in self._hooks:
            hook.remove()
        if self.display:
            print(self.get_table())

    def _note_owners(self) -> None:
        self._numbers.append(_C._last_sequence_nr() + 1)
        self._history.append(self._owners[-1])

    def _enter_module(self, module: modules.Module, *_: Any) -> None:
        self._owners.append((*self._owners[-1], self._name(module)))
        self._note_owners()

    def _leave_module(self, *_: Any) -> None:
        if len(self._owners) > 1:
            self._owners.pop()
        self._note_owners()

    def begin(self, name: str, inputs: tuple[Any, ...], node: Any, annotation: bool) -> None:
        if node is None:
            self._owners.append(self._owners[-1])
        else:
            self._owners.append(
                self._history[bisect.bisect(self._numbers, node._sequence_nr()) - 1]
            )

    def end(self, result: Any) -> None:
        self._owners.pop()

    def count(self, kernel: str, flops: int) -> None:
        for owner in dict.fromkeys(self._owners[-1]):
            self.flop_counts[owner][kernel] += flops

    def get_total_flops(self) -> int:
        """The operations counted in all. A multiply-add is two."""
        return sum(self.flop_counts.get("Global", {}).values())

    def get_flop_counts(self) -> dict[str, dict[str, int]]:
        """For "Global" and each module, the count of each kernel, such as "matmul"."""
        return {owner: dict(counts) for owner, counts in self.flop_counts.items()}

    def get_table(self, depth: int | None = None) -> str:
        """The counts by module and operator, as text."""
        depth, total = self.depth if depth is None else depth, self.get_total_flops() or 1
        rows = [["Module", "FLOP", "% Total"]]
        for owner in sorted(self.flop_counts, key=lambda name: (name != "Global", name)):
            level, counts = (owner != "Global") + owner.count("."), self.flop_counts[owner]
            parts = [(owner, counts.total()), *((f" - {k}", n) for k, n in counts.items())]
            if level <= depth:
                rows += [
                    [" " * level + name, _with_suffix(n), f"{n / total:.2%}"] for name, n in parts
                ]
        return "\n".join(text_table(rows, lambda i, text, w: text.rjust(w) if i else text.ljust(w)))
