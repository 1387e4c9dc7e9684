"""Noting on each node the shape and dtype that it has for an example input."""

from typing import Any, NamedTuple

import mytorch

from ..interpreter import Interpreter
from ..node import Node, map_aggregate

__all__ = ["ShapeProp", "TensorMetadata"]


class TensorMetadata(NamedTuple):
    """What `ShapeProp` notes about a tensor."""

    shape: mytorch.Size
    dtype: mytorch.dtype
    requires_grad: bool
    stride: tuple[int, ...]
    memory_format: mytorch.memory_format | None
    is_quantized: bool
    qparams: dict[str, Any]


def _extract_tensor_metadata(tensor: mytorch.Tensor) -> TensorMetadata:
    formats = (mytorch.contiguous_format, mytorch.channels_last, mytorch.channels_last_3d)
    fitting = next((each for each in formats if tensor.is_contiguous(memory_format=each)), None)
    return TensorMetadata(
        tensor.shape, tensor.dtype, tensor.requires_grad, tensor.stride(), fitting, False, {}
    )


class ShapeProp(Interpreter):
    """`propagate` sets each node's `meta["type"]`, and `meta["tensor_meta"]` if it has tensors."""

    def run_node(self, n: Node) -> Any:
        result = super().run_node(n)
        tensors = []

        def describe(value: Any) -> Any:
            if not isinstance(value, mytorch.Tensor):
                return value
            tensors.append(value)
            return _extract_tensor_metadata(value)

        description = map_aggregate(result, describe)
        n.meta["type"] = type(result)
        if tensors:
            n.meta["tensor_meta"] = description
        return result

    def propagate(self, *args: Any) -> Any:
        """Runs the graph, and notes each node's shape and dtype in its `meta`."""
        return self.run(*args)
