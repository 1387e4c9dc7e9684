"""Programs as data: fx."""

import copy
import operator

import pytest

from framework import load, nn, torch
from support import same, wave


def test_symbolic_trace_records_each_kind_of_node():
    class Block(nn.Module):
        def __init__(self):
            super().__init__()
            self.layer = nn.Linear(3, 2)
            self.shift = nn.Parameter(wave(2))

        def forward(self, x):
            return (self.layer(x) + self.shift).tanh()

    block = Block()
    traced = load("fx").symbolic_trace(block)
    assert [(node.op, node.target) for node in traced.graph.nodes] == [
        ("placeholder", "x"),
        ("call_module", "layer"),
        ("get_attr", "shift"),
        ("call_function", operator.add),
        ("call_method", "tanh"),
        ("output", "output"),
    ]
    same(traced(wave(4, 3)), block(wave(4, 3)))


def test_editing_a_copied_graph_module_leaves_the_original_alone():
    traced = load("fx").symbolic_trace(lambda x, y: x + y)
    edited = copy.deepcopy(traced)
    for node in edited.graph.nodes:
        if node.target is operator.add:
            node.target = operator.mul
    edited.recompile()
    x, y = torch.tensor(3.0), torch.tensor(5.0)
    assert (traced(x, y).item(), edited(x, y).item()) == (8, 15)


def test_deepcopy_of_a_graph_far_deeper_than_the_recursion_limit():
    fx = load("fx")
    graph = fx.Graph()
    value = graph.placeholder("x")
    for _ in range(6000):
        value = graph.call_function(operator.add, (value, 1))
    graph.output(value)
    twin = copy.deepcopy(graph)
    twin.lint()
    assert len(twin.nodes) == 6002 and not set(twin.nodes) & set(graph.nodes)
    assert fx.GraphModule(nn.Module(), twin)(torch.zeros(1)).item() == 6000


def test_tracing_a_branch_on_tensor_values_is_an_error():
    with pytest.raises(load("fx.proxy").TraceError, match="control flow"):
        load("fx").symbolic_trace(lambda x: x if x.sum() > 0 else -x)
