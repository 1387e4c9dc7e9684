"""Programs as data: compile."""

import os

import pytest

from framework import NAME, load, nn, torch
from support import close, same, wave

# PyTorch's default backend runs a C++ compiler for many seconds; mytorch uses its default.
BACKEND = os.environ.get("COMPILE_BACKEND", "eager" if NAME == "torch" else "")
COMPILE = {"backend": BACKEND} if BACKEND else {}


def test_compile_captures_numpy_calls_without_a_graph_break():
    np = pytest.importorskip("numpy")

    def table(x, y):
        columns, rows = np.meshgrid(x.numpy(), y.numpy())
        return torch.from_numpy(np.add(columns, rows * 10))

    compiled = torch.compile(table, fullgraph=True, **COMPILE)
    result = compiled(torch.tensor([1.0, 2.0, 3.0]), torch.tensor([1.0, 2.0]))
    same(result, torch.tensor([[11.0, 12.0, 13.0], [21.0, 22.0, 23.0]]))


def test_compiled_code_reads_array_attributes_and_returns_arrays():
    np = pytest.importorskip("numpy")

    def describe(x):
        array = x.numpy()
        return array.itemsize, array.strides, array.shape, array.sum(axis=0)

    *facts, total = torch.compile(describe, fullgraph=True, **COMPILE)(torch.ones(2, 3))
    assert facts == [4, (12, 4), (2, 3)]
    assert isinstance(total, np.ndarray) and total.tolist() == [2, 2, 2]


def test_custom_backend_receives_one_graph_and_is_reused():
    graphs = []

    def backend(graph_module, example_inputs):
        graphs.append(graph_module)
        return graph_module.forward

    compiled = torch.compile(lambda x: x.sin() * 2, backend=backend)
    for phase in (0.0, 1.0):
        close(compiled(wave(3, phase=phase)), wave(3, phase=phase).sin() * 2)
    assert len(graphs) == 1 and isinstance(graphs[0], load("fx").GraphModule)


def test_disallow_in_graph_splits_the_graph_around_an_operator():
    dynamo, graphs = load("_dynamo"), []

    def backend(graph_module, example_inputs):
        graphs.append([node.target for node in graph_module.graph.nodes])
        return graph_module.forward

    dynamo.disallow_in_graph(torch.erf)
    try:
        result = torch.compile(lambda x: torch.erf(x + 1) * 2, backend=backend)(wave(3))
    finally:
        dynamo.allow_in_graph(torch.erf)
    close(result, torch.erf(wave(3) + 1) * 2)
    assert len(graphs) == 2 and all(torch.erf not in targets for targets in graphs)


def test_compiled_module_follows_the_surrounding_autocast():
    layer, x = nn.Linear(3, 2), wave(4, 3)
    compiled = torch.compile(layer, **COMPILE)
    with torch.autocast("cpu"):
        assert compiled(x).dtype == torch.bfloat16
    compiled(x).sum().backward()
    close(compiled(x), layer(x))
    same(layer.bias.grad, [4, 4])
