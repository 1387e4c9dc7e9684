"""Tracing gives PyTorch's graphs, and the generated code gives the program's results."""

import collections
import functools
import math
import threading
from math import sqrt

import pytest
import torch

import mytorch
from mytorch import fx, nn
from mytorch.nn import functional as F
from ops.compare import assert_match

Pair = collections.namedtuple("Pair", "first second")


def branching(x):
    return x if x.sum() > 0 else -x


fx.wrap("branching")
fx.wrap("len")


def residual(t):
    class Residual(t.nn.Module):
        def __init__(self):
            super().__init__()
            layers = t.nn.Conv2d(2, 2, 3, padding=1), t.nn.BatchNorm2d(2)
            self.body, self.Act = t.nn.Sequential(*layers), t.nn.ReLU()
            self.gain = t.nn.Parameter(t.rand(1))
            self.register_buffer("shift", t.rand(1))
            self.plain = t.rand(1)

        def forward(self, input: t.Tensor, power=2):
            y = self.Act(self.body(self.Act(input))) * self.gain + self.gain
            y += self.shift * 2 + input
            y = t.nn.functional.max_pool2d(y - self.shift - self.plain, 2)
            return {"flat": t.flatten(y, 1) ** power, "pair": Pair(abs(y), -y.sum())}

    return Residual()


def attention(t):
    class Attention(t.nn.Module):
        def __init__(self):
            super().__init__()
            self.qkv, self.norm = t.nn.Linear(4, 12), t.nn.LayerNorm(4)

        def forward(self, x):
            batch, heads, _, width = x.shape
            t._assert(heads == 2, "two heads")
            q, k, v = self.qkv(x).chunk(3, dim=-1)
            scores = (q @ k.transpose(-1, -2) / math.sqrt(width)).clamp(min=-math.inf)
            mixed = t.einsum("bhij,bhjd->bhid", scores.softmax(-1), v)
            y = t.cat([self.norm(mixed), 1 - t.nn.functional.gelu(x)], dim=1)
            return y[..., None, 1:width].to(t.float32).reshape(batch, -1) * sqrt(heads)

    return Attention()


def outline(traced):
    return [
        (n.name, n.op, getattr(n.target, "__name__", n.target), list(map(str, n.all_input_nodes)))
        for n in traced.graph.nodes
    ]


@pytest.mark.parametrize("make", [residual, attention])
def test_graph_state_and_results_are_pytorchs(make):
    seen = []
    for t in (mytorch, torch):
        t.manual_seed(0)
        traced, x = t.fx.symbolic_trace(make(t)), t.randn(3, 2, 4, 4)
        results = t.utils._pytree.tree_leaves(traced(x))
        sum(result.sum() for result in results).backward()
        grads = [p.grad for p in traced.parameters()]
        seen.append((outline(traced), list(traced.state_dict()), results, grads[-1]))
    assert seen[0][:2] == seen[1][:2]
    assert_match(seen[0][2:], seen[1][2:])


TABLE = mytorch.arange(16.0).view(4, 4)


def write(x):
    y = x.clone()
    y[0, : x.size(0)] += 1
    return y


PROGRAMS = {
    "first size": lambda x: mytorch.zeros(x.size(0), 2),
    "later size": lambda x: mytorch.ones((2, x.size(0))),
    "method size": lambda x: TABLE.view(x.size(0), -1),
    "number": lambda x: mytorch.full((2,), x.size(0)) + mytorch.arange(x.size(0)),
    "dtype": lambda x: TABLE.long().to(x.dtype) + mytorch.eye(4, device=x.device),
    "slice": lambda x: TABLE[: x.size(0)],
    "slices": lambda x: TABLE[1:, : x.size(0)],
    "index": lambda x: TABLE[x.size(0)],
    "data": lambda x: mytorch.tensor([[1, x.size(0)]]) + mytorch.as_tensor(x.size(1)),
    "object": lambda x: F.adaptive_avg_pool2d(TABLE[None], (x.size(0), None)),
    "resize": lambda x: F.interpolate(TABLE[None, None], size=x.shape),
    "keyword": lambda x: mytorch.stack(tensors=[TABLE[:2, :3], x]),
    "left constant": lambda x: TABLE[0, :3] - x,
    "negative base": lambda x: (-2) ** x.long(),
    "constants": lambda x: (x * 1j).to(mytorch.device("cpu")).real.nan_to_num(math.nan),
    "linalg": lambda x: mytorch.linalg.norm(x) + mytorch.special.erf(x) + mytorch.fft.fft(x).real,
    "aten": lambda x: mytorch.ops.aten.add.Tensor(x, mytorch.ops.aten.relu(x)),
    "python function": lambda x: F.lp_pool1d(F.dropout(x, 0.5, False), 2, x.size(0)),
    "attention": lambda x: F.multi_head_attention_forward(
        x, x, x, 3, 1, x.T.repeat(3, 2)[:, :3], None, None, None, False, 0.0, TABLE[:3, :3], None
    ),
    "shapes": lambda x: x.expand(mytorch.broadcast_shapes(x.shape, (2, 1, 1))),
    "wrapped": lambda x: branching(x) * len(x),
    "write": write,
    "shadowing": lambda torch, slice=1: mytorch.relu(torch[slice:]),
    "decorated": mytorch.no_grad()(lambda x, *, by=2: x * by),
    "partial": functools.partial(lambda scale, x: x * scale, 3),
}


@pytest.mark.parametrize("name", PROGRAMS)
def test_traced_program_serves_other_inputs_and_traces_again(name):
    program = PROGRAMS[name]
    traced, x = fx.symbolic_trace(program), mytorch.linspace(-3, 2, 6).view(2, 3)
    again = fx.symbolic_trace(traced), fx.Transformer(traced).transform()
    for run in (traced, *again, fx.Interpreter(traced).run):
        mytorch.testing.assert_close(run(x), program(x), rtol=0, atol=0)


def test_every_kind_of_parameter_keeps_its_kind():
    traced = fx.symbolic_trace(lambda a, b=2, *rest, c, **more: (a + b, rest[0], c, more["d"]))
    assert traced(1, 5, 7, c=8, d=9) == (6, 7, 8, 9)
    assert fx.symbolic_trace(lambda a=1, *, b: a - b)(b=3) == -2


def test_concrete_arguments_are_checked():
    def choose(x, flag, extra):
        return x * 2 if flag and extra is None else x

    traced = fx.symbolic_trace(choose, concrete_args={"flag": True, "extra": None})
    traced.graph.eliminate_dead_code()
    traced.recompile()
    assert traced(3, True, None) == 6
    for wrong in ((False, None), (True, 1)):
        with pytest.raises(AssertionError, match="specialized"):
            traced(3, *wrong)
    with pytest.raises(ValueError, match="flog"):
        fx.symbolic_trace(choose, concrete_args={"flog": True})


def test_placeholders_inside_a_concrete_container():
    def total(table, scale):
        return {"sum": sum(table.values()) * scale}

    traced = fx.symbolic_trace(total, concrete_args={"table": {"a": fx.PH, "b": fx.PH}})
    for run in (traced, fx.Interpreter(traced).run, fx.Transformer(traced).transform()):
        assert run({"b": 1, "a": 2}, 10) == {"sum": 30}


def test_subclass_chooses_the_leaves():
    class Opaque(fx.Tracer):
        def is_leaf_module(self, m, name):
            return name == "0"

    model = nn.Sequential(nn.Sequential(nn.ReLU()), nn.Linear(2, 2))
    nodes = list(Opaque().trace(model).nodes)[1:-1]
    assert [node.target for node in nodes] == ["0", "1.weight", "1.bias", F.linear]


def test_tracer_options():
    class Scaled(nn.Linear):
        def forward(self, x):
            return helper(x) if self.weight.shape[0] == 2 else x

    tracer = fx.Tracer(autowrap_functions=(helper,), param_shapes_constant=True)
    tracer.record_stack_traces = True
    (node,) = tracer.trace(Scaled(1, 2)).find_nodes(op="call_function")
    assert node.target is helper and "return helper(x)" in node.stack_trace


def helper(x):
    return x if x else 0


@pytest.mark.parametrize(
    "program, error, text",
    [
        (lambda x: list(iter(x)), fx.proxy.TraceError, "cannot be iterated"),
        (lambda x: nn.ReLU()(x), NameError, "not installed as a submodule"),
        (lambda x: x + nn.Parameter(TABLE), NameError, "not a member"),
        (lambda x: x + object(), NotImplementedError, "argument of type"),
    ],
)
def test_failed_trace_says_why_and_undoes_its_patches(program, error, text):
    before = nn.Module.__call__, nn.Module.__getattr__, math.sqrt, branching
    with pytest.raises(error, match=text):
        fx.symbolic_trace(program)
    assert before == (nn.Module.__call__, nn.Module.__getattr__, math.sqrt, branching)
    assert "len" not in globals()


def test_other_threads_compute_during_a_trace():
    layer, results = nn.Linear(4, 1), []

    def program(x):
        thread = threading.Thread(target=lambda: results.append(layer(TABLE)))
        thread.start()
        thread.join()
        return x

    fx.symbolic_trace(program)
    assert results[0].equal(layer(TABLE))
