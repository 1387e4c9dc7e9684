"""Compiled graphs, by the tapes that they came from. csrc/ops/deferral/run.c calls `find`."""

import warnings
import weakref
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

from mytorch import Tensor
from mytorch._dynamo import config, exc

Backend = Callable[[Any, list[Any]], Callable[..., Any]]
Key = tuple[bytes, bytes]

_caches: "weakref.WeakSet[Cache]" = weakref.WeakSet()


class _Compiled:
    """A graph that has some of a tape's numbers as literals, and takes the others as inputs."""

    __slots__ = ("function", "lifted", "literal", "numbers")

    def __init__(
        self, function: Callable[..., Any], numbers: tuple[Any, ...], lifted: set[int]
    ) -> None:
        self.function, self.numbers, self.lifted = function, numbers, sorted(lifted)
        self.literal = [i for i in range(len(numbers)) if i not in lifted]

    def fits(self, numbers: tuple[Any, ...]) -> bool:
        own = self.numbers
        return numbers == own or all(numbers[i] == own[i] for i in self.literal)

    def __call__(self, inputs: list[Tensor], numbers: tuple[Any, ...]) -> list[Any]:
        if self.lifted:
            inputs += [numbers[i] for i in self.lifted]
        results = self.function(*inputs)
        return list(results) if isinstance(results, (tuple, list)) else [results]


class Cache:
    """Those of one compiled function and its own backend.

    Tapes with the same operators have the same `outline`. Past the limits they run as they are.
    """

    literal_ints = 0  # how many graphs may differ only in their integers

    def __init__(
        self, backend: Backend, dynamic: bool | None = None, limit: int | None = None
    ) -> None:
        self.backend, self.dynamic, self.limit = backend, dynamic, limit
        self.graphs: dict[Key, list[_Compiled]] = {}
        self.compilations: Counter[int] = Counter()
        _caches.add(self)

    def clear(self) -> None:
        self.graphs.clear()
        self.compilations.clear()

    def find(
        self,
        outline: int,
        program: bytes,
        dimensions: bytes,
        inputs: list[Tensor],
        numbers: tuple[Any, ...],
    ) -> _Compiled | None:
        """None has the tape run step by step."""
        key = program, b"" if self.dynamic else dimensions
        known = self.graphs.get(key, ())
        for compiled in known:
            if compiled.fits(numbers):
                return compiled
        if not self.admits(outline, key):
            return None
        self.compilations[outline] += 1
        lifted = self._changing(known, numbers)
        compiled = _Compiled(self.compile(inputs, numbers, lifted), numbers, lifted)
        self.graphs[key] = [compiled, *known]
        return compiled

    def _changing(self, known: Sequence[_Compiled], numbers: tuple[Any, ...]) -> set[int]:
        lifted = {i for i, number in enumerate(numbers) if number != number}
        if known:
            latest, lifts_ints = known[0], len(known) >= self.literal_ints
            lifted.update(latest.lifted)
            for i, number in enumerate(numbers):
                if number != latest.numbers[i] and (lifts_ints or not isinstance(number, int)):
                    lifted.add(i)
        return lifted

    def admits(self, outline: int, key: Key) -> bool:
        if stance.name == "fail_on_recompile":
            raise RuntimeError("Detected recompile when the stance is 'fail_on_recompile'")
        if stance.name == "eager_on_recompile":
            return False
        limit = config.recompile_limit if self.limit is None else self.limit
        if (
            self.compilations[outline] < limit
            and self.compilations.total() < config.accumulated_recompile_limit
        ):
            return True
        message = (
            f"compile has made {self.compilations.total()} graphs for this function and reached "
            f"config.recompile_limit ({limit}) or config.accumulated_recompile_limit"
        )
        if config.fail_on_recompile_limit_hit:
            raise exc.FailOnRecompileLimitHit(message)
        warnings.warn(f"{message}; other variants run uncompiled", stacklevel=1)
        return False

    def compile(
        self, inputs: list[Tensor], numbers: tuple[Any, ...], lifted: set[int]
    ) -> Callable[..., Any]:
        from ._graphs import capture

        module, written = capture(numbers, lifted)
        # A backend may try the graph out, which must not change the program's tensors.
        examples: list[Any] = [x.clone() if w else x for x, w in zip(inputs, written, strict=True)]
        try:
            function = self.backend(module, examples + [numbers[i] for i in sorted(lifted)])
            if not callable(function):
                raise TypeError(f"a backend must return a callable, not {type(function).__name__}")
        except Exception as error:
            failure = exc.BackendCompilerFailed(self.backend, error)
            if not self.forgives():
                raise failure from error
            warnings.warn(f"{failure}\nThis graph runs uncompiled.", stacklevel=1)
            return capture(numbers, lifted).module.forward
        return function

    def forgives(self) -> bool:
        return bool(config.suppress_errors)


class DefaultCache(Cache):
    """The default backend's, which all functions and backward passes share.

    It never stops compiling, since what is a variant of one layer may be another's only graph. But
    once an outline has had many, a tape must come back several times to be worth one.
    """

    literal_ints = 8
    EAGERLY, SIGHTINGS, CAPACITY = 32, 8, 1024

    def __init__(self) -> None:
        super().__init__(fuse)
        self.sightings: Counter[Key] = Counter()

    def clear(self) -> None:
        super().clear()
        self.sightings.clear()

    def admits(self, outline: int, key: Key) -> bool:
        if stance.name in ("fail_on_recompile", "eager_on_recompile"):
            return super().admits(outline, key)
        if len(self.sightings) > self.CAPACITY:
            self.sightings.clear()
        if len(self.compilations) > self.CAPACITY:
            self.compilations.clear()
        if self.compilations[outline] >= self.EAGERLY:
            self.sightings[key] += 1
            if self.sightings[key] < self.SIGHTINGS:
                return False
            self.sightings.pop(key, None)
        if len(self.graphs) >= self.CAPACITY:
            self.graphs.pop(next(iter(self.graphs)), None)
        return True

    def forgives(self) -> bool:
        return True


def fuse(module: Any, example_inputs: list[Any]) -> Callable[..., Any]:
    """The default backend."""
    from . import _fusion

    function: Callable[..., Any] = _fusion.fuse(module).forward
    return function


class _Stance:
    name = "default"
    backend: Any = None


stance = _Stance()
default_cache = DefaultCache()


def clear_all() -> None:
    for cache in list(_caches):
        cache.clear()
