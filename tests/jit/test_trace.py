"""Traces hold at other sizes, and say when they may not."""

import warnings
from typing import NamedTuple

import numpy as np
import pytest

import mytorch as torch
from mytorch import Tensor, jit, nn
from mytorch.nn import functional as F
from mytorch.testing import assert_close

pytestmark = pytest.mark.filterwarnings("error")

SMALL, LARGE = torch.arange(24.0).reshape(2, 3, 4).sin(), torch.arange(210.0).reshape(5, 7, 6).cos()


def writes(x):
    y = torch.zeros(x.shape)
    y[:, 1] = x[:, 0]
    y += 1
    y[0].mul_(2)
    return y


def counts_from_zero(x):
    total = torch.tensor([0.0])
    total += x.sum()
    return total


def lowered(x):
    with torch.autocast("cpu"):
        inside = x @ x.mT
    return inside, x @ x.mT


PROGRAMS = {
    "view": lambda x: x.view(x.size(0), -1),
    "arithmetic": lambda x: x.reshape(x.shape[0] * x.shape[1], x.numel() // x[..., 0].numel()),
    "floats": lambda x: 0.5 * x.size(1) * x / x.shape[-1] ** 0.5,
    "joined": lambda x: x.view(x.shape[:-1] + (2, -1)).flatten(1),  # noqa: RUF005
    "slices": lambda x: x[:, : x.size(1) // 2, x.size(2) - 1],
    "factories": lambda x: torch.arange(x.size(2)) + x.new_ones(x.size()[1:]),
    "as tensors": lambda x: x / torch.sqrt(x.size(0)) + x.size(1).float() + torch.tensor(x.size(2)),
    "results": lambda x: (x.max(1).values, x.chunk(2, 2)[1], x.mT, torch.linalg.norm(x)),
    "functional": lambda x: F.interpolate(F.layer_norm(x, x.shape[-1:]), size=x.size(2) * 2),
    "converted": lambda x: torch.as_tensor(x, dtype=torch.float64) + torch.tensor(np.ones(1)),
    "einsum": lambda x: torch.einsum("abc,abd->acd", x, 1 - x),
    "writes": writes,
    "fresh": counts_from_zero,
    "autocast": lowered,
}


@pytest.mark.parametrize("name", PROGRAMS)
def test_holds_at_another_size(name, reloaded):
    traced = jit.trace(PROGRAMS[name], SMALL, check_trace=name != "as tensors")
    expected = (
        LARGE / 5**0.5 + 13 if name == "as tensors" else PROGRAMS[name](LARGE)  # not eager code
    )
    for program in (traced, traced, reloaded(traced)):
        assert_close(program(LARGE), expected)
    traced.graph.lint()


@pytest.mark.parametrize(
    "program",
    [
        lambda x: x if x.sum() > 0 else -x,
        lambda x: x if x.size(0) > 1 else -x,
        lambda x: x * x.sum().item(),
        lambda x: x * int(x.size(0)),
        lambda x: x * float(x.sum()),
        lambda x: x * len(x),
        lambda x: torch.stack(list(x)),
        lambda x: torch.from_numpy(x.numpy()),
    ],
)
def test_warns_at_the_line_that_makes_a_constant(program):
    with pytest.warns(jit.TracerWarning, match="trace to be incorrect") as caught:
        jit.trace(program, SMALL)
    assert caught[0].filename == __file__
    assert "__bool__" not in vars(Tensor) and not jit.is_tracing()


def test_check_trace():
    with warnings.catch_warnings(), pytest.raises(jit.TracingCheckError, match="Graphs differed"):
        warnings.simplefilter("ignore")
        jit.trace(lambda x: x * 2 if x.sum() > 0 else x, SMALL.abs(), check_inputs=[-SMALL.abs()])
    with pytest.warns(jit.TracerWarning, match="does not match"):
        noisy = jit.trace(lambda x: x + torch.rand(x.shape), SMALL)
    assert not torch.equal(noisy(LARGE), noisy(LARGE))


class Pair(NamedTuple):
    first: Tensor
    second: Tensor


def test_nested_inputs_and_outputs(reloaded):
    def nested(pair, named):
        return {"sum": pair[0] + pair[1][0], "pair": Pair(named["a"], named["a"] * 2)}

    example = ((SMALL, [SMALL]), {"a": SMALL})
    with pytest.raises(RuntimeError, match="strict=False"):
        jit.trace(nested, example)
    given = ((LARGE, [LARGE * 3]), {"a": -LARGE})
    result = reloaded(jit.trace(nested, example, strict=False))(*given)
    assert_close((result["sum"], result["pair"].second), (LARGE * 4, LARGE * -2))


def test_keyword_examples():
    traced = jit.trace(lambda a, b: a - b, example_kwarg_inputs={"b": SMALL, "a": SMALL})
    assert_close(traced(LARGE, b=LARGE * 3), LARGE * -2)


def test_what_cannot_be_traced_is_refused():
    layer = nn.Linear(4, 4)
    for function, example, phrase in (
        (lambda x, n: x * n, (SMALL, 2), "cannot be traced"),
        (lambda x: 1, SMALL, "Only tensors"),
        (lambda x: None, SMALL, "didn't return any values"),
        (lambda x: layer(x), SMALL, "requires grad as a constant"),
    ):
        with pytest.raises(RuntimeError, match=phrase):
            jit.trace(function, example)
    with pytest.raises(RuntimeError, match="Expected a value of type 'Tensor'"):
        jit.trace(torch.sin, SMALL)(1)


class Block(nn.Module):
    def __init__(self):
        super().__init__()
        self.body = nn.Sequential(nn.Linear(4, 4), nn.Dropout())
        self.gain = nn.Parameter(torch.ones(4))

    def forward(self, x):
        return (self.body(x) * self.gain).view(x.size(0), -1, 4)


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.blocks = nn.ModuleList([Block(), Block()])
        self.blocks[1].gain = self.blocks[0].gain
        self.rnn, self.spare = nn.GRU(4, 4), nn.Linear(1, 1)
        self.register_buffer("shift", torch.ones(4))

    def forward(self, x):
        for block in self.blocks:
            x = block(x)
        return self.rnn(x + self.shift)[0]

    def total(self, x):
        return self.blocks[0](x).sum()

    @jit.export
    def repeated(self, x, n: int):
        return self.blocks[1](x) * n


def test_a_module_keeps_its_hierarchy_its_tensors_and_its_mode(reloaded):
    model, x = Net().eval(), LARGE[..., :4]
    model.blocks[0].register_forward_hook(lambda module, args, output: output + 1)
    traced = jit.trace_module(model, {"forward": SMALL, "total": SMALL})
    traced(x).sum().backward()
    assert model.blocks[0].gain.grad is not None and traced.original_name == "Net"
    for program in (traced, reloaded(traced)):
        assert [*program.state_dict()] == [*model.state_dict()]
        assert_close(program.train()(x), model(x))
        assert_close(program.total(x), model.total(x))
        assert_close(program.blocks[1](x), model.blocks[1](x))
        assert_close(program.repeated(x, 3), model.repeated(x, 3))
    assert reloaded(traced).double()(x.double()).dtype == torch.float64


@pytest.mark.parametrize(
    ("make", "count"),
    [
        (lambda: nn.LSTM(4, 3, 2, bidirectional=True), 1),
        (lambda: nn.Transformer(4, 2, 1, 1, 8, batch_first=True), 2),
        (lambda: nn.MultiheadAttention(4, 2), 3),
        (lambda: nn.utils.parametrizations.weight_norm(nn.Linear(4, 2)), 1),
    ],
)
def test_layers_of_the_library(make, count, reloaded):
    model, x = make().eval(), LARGE[..., :4]
    assert_close(reloaded(jit.trace(model, [SMALL] * count))(*[x] * count), model(*[x] * count))


def test_scripted_code_keeps_its_control_flow(reloaded):
    @jit.script_if_tracing
    def absolute(x, n: int):
        return x * n if x.sum() > 0 else -x

    class Gate(nn.Module):
        def forward(self, x):
            return x if x.size(0) > 2 else x * 0

    class Outer(nn.Module):
        def __init__(self):
            super().__init__()
            self.gate = jit.script(Gate())

        def forward(self, x):
            return absolute(self.gate(x), x.size(0))

    traced = reloaded(jit.trace(Outer(), SMALL))
    assert_close((traced(LARGE.abs()), traced(-LARGE.abs())), (LARGE.abs() * 5, LARGE.abs()))


def test_a_trace_inside_a_script(reloaded):
    double = jit.trace(lambda x: x * 2, SMALL)
    assert_close(reloaded(jit.script(lambda x: double(double(x))))(LARGE), LARGE * 4)


def test_a_custom_function_keeps_its_backward_and_is_not_saved():
    class Reversed(torch.autograd.Function):
        forward = staticmethod(lambda ctx, x: x.clone())
        backward = staticmethod(lambda ctx, grad: -grad)

    traced, x = jit.trace(lambda x: Reversed.apply(x) * 2, SMALL), torch.ones(1, requires_grad=True)
    traced(x).backward()
    assert x.grad == -2
    with pytest.raises(RuntimeError, match=r"Could not export .* 'Reversed'"):
        traced.save_to_buffer()


def test_packed_sequences_follow_their_lengths(reloaded):
    class Packs(nn.Module):
        def __init__(self):
            super().__init__()
            self.rnn = nn.LSTM(4, 2)

        def forward(self, x, lengths):
            packed = nn.utils.rnn.pack_padded_sequence(x, lengths, enforce_sorted=False)
            return nn.utils.rnn.pad_packed_sequence(self.rnn(packed)[0])[0]

    model, args = Packs(), (LARGE[:, :2, :4], torch.tensor([3, 5]))
    assert_close(reloaded(jit.trace(model, (SMALL, torch.tensor([2, 1, 2]))))(*args), model(*args))


def test_a_size_made_of_sizes_is_followed(reloaded):
    def reshaped(x):
        return x.reshape(torch.Size([x.size(2)]) + x.shape[:2]).view(torch.Size([-1]) + x.shape[:1])

    assert_close(reloaded(jit.trace(reshaped, SMALL))(LARGE), reshaped(LARGE))

    def draw(x):
        return torch.distributions.Normal(x, torch.ones_like(x)).rsample()

    drawn = jit.trace(draw, torch.zeros(1, 3), check_trace=False)(torch.zeros(2, 3))
    assert not torch.equal(*drawn)


def test_each_run_gets_its_own_copy_of_an_array():
    traced = jit.trace(lambda x: torch.from_numpy(np.zeros(2, "f")).add_(x), torch.ones(2))
    assert [traced(torch.ones(2)).tolist() for _ in range(2)] == [[1, 1]] * 2


def test_a_list_keeps_the_length_of_its_example():
    traced = jit.trace(lambda parts: torch.cat(parts), ([SMALL, SMALL],))
    assert len(traced([LARGE, LARGE])) == 10
    with pytest.raises(RuntimeError, match=r"Tuple\[Tensor, Tensor\]"):
        traced([LARGE] * 3)
