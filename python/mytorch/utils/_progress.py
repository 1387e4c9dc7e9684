"""What shows the progress of a download where tqdm is not installed."""

import sys
from collections.abc import Iterable, Iterator
from typing import Any


class Progress:
    """A percentage or a count on stderr, with the part of tqdm's interface that downloads use."""

    def __init__(
        self,
        iterable: Iterable[Any] = (),
        *,
        total: float | None = None,
        disable: bool = False,
        unit: str = "it",
        desc: str = "",
        **appearance: Any,
    ) -> None:
        self.iterable, self.total, self.disable = iterable, total, disable
        self.unit, self.desc = unit, desc
        self.n: float = 0
        self._shown = ""

    def update(self, n: float = 1) -> None:
        """Counts this much more as done."""
        self.n += n
        text = f"{self.n / self.total:.0%}" if self.total else f"{self.n:.0f} {self.unit}"
        if not self.disable and text != self._shown:
            print(f"\r{self.desc} {text}", end="", file=sys.stderr, flush=True)
            self._shown = text

    def set_description(self, desc: str = "", refresh: bool = True) -> None:
        """Accepts a label, as tqdm's bars do."""
        self.desc = desc

    @staticmethod
    def write(s: str) -> None:
        """Prints a message on a line of its own."""
        print(s, file=sys.stderr)

    def close(self) -> None:
        """Ends the line of progress."""
        if self._shown:
            print(file=sys.stderr)
        self.disable, self._shown = True, ""

    def __iter__(self) -> Iterator[Any]:
        with self:
            for item in self.iterable:
                yield item
                self.update()

    def __enter__(self) -> "Progress":
        return self

    def __exit__(self, *details: object) -> None:
        self.close()
