"""Backends that count or keep the graphs which they are given."""

from collections.abc import Callable
from typing import Any

from .backends.registry import lookup_backend


class CompileCounter:
    def __init__(self) -> None:
        self.clear()

    def clear(self) -> None:
        self.frame_count = self.op_count = 0

    def __call__(self, gm: Any, example_inputs: list[Any]) -> Callable[..., Any]:
        self.frame_count += 1
        self.op_count += sum(node.op.startswith("call") for node in gm.graph.nodes)
        return gm.forward


class CompileCounterWithBackend(CompileCounter):
    def __init__(self, backend: str | Callable[..., Any]) -> None:
        self.backend = backend
        super().__init__()

    def clear(self) -> None:
        super().clear()
        self.graphs: list[Any] = []

    def __call__(self, gm: Any, example_inputs: list[Any]) -> Callable[..., Any]:
        super().__call__(gm, example_inputs)
        self.graphs.append(gm)
        return lookup_backend(self.backend)(gm, example_inputs)


class EagerAndRecordGraphs(CompileCounterWithBackend):
    def __init__(self) -> None:
        super().__init__("eager")
