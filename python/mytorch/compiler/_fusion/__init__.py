"""The default backend of `compile`: it replaces runs of operators in a graph by single kernels.

`lowering` finds the kernel calls behind the nodes, `partition` joins them into `groups` where
`layout` allows, `values` spells out what a group computes, and `cpu` or `cuda` plans its kernel.
"""

import operator
from collections import defaultdict
from typing import Any

import mytorch
from mytorch import _C, Tensor
from mytorch.fx import Graph, GraphModule, Node

from .cpu import plan_for_cpu
from .groups import Group
from .layout import layout_of
from .lowering import MAX, OPERATORS, SUM, Buffer, Lowering, Reduce
from .partition import Partition
from .values import Partials

__all__ = ["OPERATORS", "fuse"]


def fuse(module: GraphModule) -> GraphModule:
    """The same function with fewer passes over memory, for inputs like the graph's own.

    No node may have an effect. A tensor's node has `meta["val"]`, a meta tensor with its geometry,
    and `meta["device"]`. A placeholder whose `val` is a number stands for any number of that type.
    The result records no history.
    """
    return GraphModule(module, _Rewriter(module.graph).graph)


def combine(
    partials: Tensor, dims: list[int], work: tuple[int, float, bool], shape: Any, dtype: Any
) -> Tensor:
    """Finishes a reduction whose values were spread over threads."""
    kind, divisor, root = work
    total = (partials.sum if kind == SUM else partials.amax if kind == MAX else partials.amin)(dims)
    total = total if divisor == 1 else total / divisor
    return (total.sqrt() if root else total).view(shape).to(dtype)


class _Rewriter:
    def __init__(self, source: Graph) -> None:
        self.graph = Graph()
        self.lowering = Lowering(source, lambda step: layout_of(Group.of(step)))
        self.partition = Partition(self.lowering.steps)
        self.given: dict[Buffer, Node] = {}
        self.views: dict[Node, Node] = {}
        for node in source.find_nodes(op="placeholder"):
            self.given[self.lowering.buffers[node]] = self.graph.node_copy(node)

        # A node that shares no kernel with another runs as it is.
        groups: dict[Node, set[Group]] = defaultdict(set)
        for step, group in self.partition.group_of.items():
            groups[step.node].add(group)
        for group in self.partition.in_order():
            step = next(reversed(group.windows))
            own = groups[step.node]
            if any(other.node is not step.node for each in own for other in each.windows):
                self._add_kernel(group)
            elif step.result is self.lowering.buffers[step.node]:
                self.given[step.result] = self.graph.node_copy(step.node, self._node_for)

    def _node_for(self, node: Node) -> Node:
        if node not in self.lowering.views:
            return self.given[self.lowering.buffers[node]]
        if node not in self.views:
            self.views[node] = self.graph.node_copy(node, self._node_for)
        return self.views[node]

    def _add_kernel(self, group: Group) -> None:
        layout, readers = layout_of(group), self.partition.readers
        assert layout
        results = [
            step.result
            for step in group.windows
            if any(reader not in group.windows for reader in readers[step.result])
        ]
        device = results[0].device
        if device.type == "cuda":
            from .cuda import plan_for_cuda

            values, plan = plan_for_cuda(layout, results)
        else:
            values, plan = plan_for_cpu(layout, results)
        kernel = _C._FusedKernel(
            device,
            tuple(buffer.example for buffer in values.outputs),
            tuple(_example_beside(buffer, device) for buffer in values.inputs),
            tuple(buffer.example for buffer in values.constants),
            plan,
        )
        call = self.graph.call_function(kernel, tuple(self.given[b] for b in values.inputs))
        for i, buffer in enumerate(values.outputs):
            self.given[buffer] = self.graph.call_function(operator.getitem, (call, i))
        for buffer, partials in values.partials.items():
            self._add_combination(self.given[buffer], partials)

    def _add_combination(self, totals: Node, partials: Partials) -> None:
        result, work = partials.step.result, partials.step.work
        assert isinstance(work, Reduce)
        args = totals, partials.dims, tuple(work), tuple(result.example.shape), result.dtype
        self.given[result] = self.graph.call_function(combine, args)


def _example_beside(buffer: Buffer, device: mytorch.device) -> Any:
    """A kernel expects a meta example's tensor on its own device, and any other on the CPU."""
    if buffer.device == device or not isinstance(buffer.example, Tensor):
        return buffer.example
    return mytorch.empty((), dtype=buffer.dtype, device="cpu")
