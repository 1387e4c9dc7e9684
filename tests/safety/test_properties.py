"""Random shapes, strides, dtypes, indices and chains of views and writes, against PyTorch.

The examples are the same in every run. PROPERTY_EXAMPLES sets how many each test gets.
"""

import math
import os

import pytest
import torch
from hypothesis import HealthCheck, assume, given, settings
from hypothesis import strategies as st

import mytorch
from ops.compare import assert_match
from safety.strategies import broadcastable, build_index, indices, layouts, shapes

seeded = settings(
    max_examples=int(os.environ.get("PROPERTY_EXAMPLES", "100")),
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
pytestmark = pytest.mark.filterwarnings("ignore")
DIFFERENTIABLE = ["float64", "float32", "complex64"]


def agree(program):
    """What PyTorch computes, we compute. We accept more, so its refusals prove nothing."""
    try:
        expected = program(torch)
    except (RuntimeError, IndexError, TypeError, ValueError):
        assume(False)
    assert_match(program(mytorch), expected)


def weighted_gradients(lib, outputs, leaves):
    """The weights differ by position, so that a gradient in the wrong place shows."""
    outputs = [output for output in outputs if output.requires_grad]
    weights = [(lib.arange(y.numel()) % 5 - 1).view(y.shape).to(y.dtype) for y in outputs]
    return (
        list(lib.autograd.grad(outputs, leaves, weights, materialize_grads=True)) if outputs else []
    )


def with_gradients(lib, function, *operands):
    inputs = [each.build(lib) for each in operands]
    leaves = [
        x.requires_grad_() for x, each in zip(inputs, operands) if each.dtype in DIFFERENTIABLE
    ]
    result = function(*inputs)
    return [result, *weighted_gradients(lib, [result], leaves)]


BINARY = "add sub mul maximum minimum eq lt logical_and bitwise_xor copysign".split()
NUMBERS = st.sampled_from([2, -1, 0.5, True, 1j])


@seeded
@given(st.data(), layouts(), st.sampled_from(BINARY))
def test_pointwise_operators_broadcast_and_promote(data, first, name):
    second = data.draw(broadcastable(first.shape).flatmap(layouts))
    operands = data.draw(st.permutations([first, second]))
    agree(lambda lib: with_gradients(lib, getattr(lib, name), *operands))


@seeded
@given(
    layouts(), NUMBERS, st.sampled_from(["__add__", "__rsub__", "__mul__", "__truediv__", "__ge__"])
)
def test_numbers_promote_and_results_keep_the_order_of_strides(operand, number, name):
    def program(lib):
        result = with_gradients(lib, lambda x: getattr(x, name)(number), operand)
        telling = result[0].numel() and 0 not in operand.steps
        return result, [s for s, n in zip(result[0].stride(), operand.shape) if telling and n > 1]

    agree(program)


@seeded
@given(st.data(), layouts(), st.sampled_from("sum amax amin any all count_nonzero".split()))
def test_reductions_over_any_dimensions(data, operand, name):
    rank = max(len(operand.shape), 1)
    dims = data.draw(
        st.lists(st.integers(-rank, rank - 1), min_size=1, unique_by=lambda d: d % rank)
    )
    keep = {} if name == "count_nonzero" else {"keepdim": data.draw(st.booleans())}
    agree(lambda lib: with_gradients(lib, lambda x: getattr(x, name)(dims, **keep), operand))


ALONG = {
    "cumsum": lambda lib, x, dim: x.cumsum(dim),
    "argmax": lambda lib, x, dim: x.argmax(dim),
    "max": lambda lib, x, dim: x.max(dim).values,
    "sort": lambda lib, x, dim: x.sort(dim=dim, stable=True).values,
    "softmax": lambda lib, x, dim: x.softmax(dim),
    "flip": lambda lib, x, dim: x.flip(dim),
    "roll": lambda lib, x, dim: x.roll(2, dim),
    "cat": lambda lib, x, dim: lib.cat([x, x.int(), x], dim),
    "stack": lambda lib, x, dim: lib.stack([x, x], dim),
    "repeat_interleave": lambda lib, x, dim: x.repeat_interleave(2, dim),
    "matmul": lambda lib, x, dim: x.movedim(dim, -1) @ x.movedim(dim, -1).mT,
}


@seeded
@given(st.data(), layouts(), st.sampled_from(list(ALONG)))
def test_operators_along_one_dimension(data, operand, name):
    rank = max(len(operand.shape), 1)
    dim = data.draw(st.integers(-rank, rank - 1))
    assume((name, operand.dtype) != ("matmul", "bool"))  # PyTorch refuses all but the empty ones
    agree(lambda lib: with_gradients(lib, lambda x: ALONG[name](lib, x, dim), operand))


@seeded
@given(st.data(), layouts())
def test_reading_by_any_index(data, operand):
    index = data.draw(indices(operand.shape))
    agree(lambda lib: with_gradients(lib, lambda x: x[build_index(lib, index)], operand))


@seeded
@given(st.data(), layouts())
def test_writing_by_any_index(data, target):
    index = data.draw(indices(target.shape))
    try:
        places = torch.arange(math.prod(target.shape)).view(target.shape)[build_index(torch, index)]
    except IndexError:
        assume(False)
    assume(places.unique().numel() == places.numel())  # or the last writer is anyone's guess
    values = data.draw(layouts(data.draw(broadcastable(tuple(places.shape))), [target.dtype]))

    def assign(lib, x, value):
        x = x.clone()
        x[build_index(lib, index)] = value
        return x

    agree(lambda lib: with_gradients(lib, lambda *xs: assign(lib, *xs), target, values))


@st.composite
def views(draw, shape):
    """A method's name and its arguments."""
    dim = st.integers(0, max(len(shape) - 1, 0))
    d = draw(dim)
    side = shape[d] if shape else 1
    choices = [
        ("__getitem__", draw(indices(shape, advanced=False))),
        ("transpose", d, draw(dim)),
        ("permute", draw(st.permutations(range(len(shape))))),
        ("unsqueeze", d),
        ("squeeze",),
        ("reshape", -1),
        ("flatten", d),
        ("unflatten", d, (2, -1) if side % 2 == 0 else (-1, 1)),
        ("narrow", d, side // 3, side // 2),
        ("unfold", d, min(side, 2), 2),
        ("diagonal", draw(st.integers(-1, 1))),
        ("conj",),
        ("contiguous",),
        ("detach",),
        ("clone",),
    ]
    return draw(st.sampled_from(choices[:1] * 3 + choices))


WRITES = {
    "mul_": lambda x, value: x.mul_(value),
    "add_": lambda x, value: x.add_(value, alpha=2),
    "copy_": lambda x, value: x.copy_(value),
    "zero_": lambda x, value: x.zero_(),
    "neg_": lambda x, value: x.neg_(),
    "masked_fill_": lambda x, value: x.masked_fill_(value == 0, 3),
    "from itself": lambda x, value: x.add_(x.sum()),
}


@seeded
@given(st.data(), shapes(1, 1), st.sampled_from(DIFFERENTIABLE), st.booleans())
def test_chains_of_views_and_writes(data, shape, dtype, tracked):
    """Every tensor of the chain must see each write, in its values and in its history."""
    start = data.draw(layouts(shape, [dtype], steps=[1]))
    libs = (torch, mytorch)
    leaves = {lib: [start.build(lib).requires_grad_(tracked)] for lib in libs}
    pools = {lib: [leaves[lib][0].clone()] for lib in libs}
    for _ in range(data.draw(st.integers(1, 8))):
        which = -1 - data.draw(st.integers(0, len(pools[torch]) - 1))
        shape = tuple(pools[torch][which].shape)
        if data.draw(st.integers(0, 2)):
            name, *arguments = data.draw(views(shape))
            try:
                pools[torch].append(getattr(pools[torch][which], name)(*arguments))
            except (RuntimeError, IndexError):
                continue
            pools[mytorch].append(getattr(pools[mytorch][which], name)(*arguments))
            continue
        name = data.draw(st.sampled_from(list(WRITES)))
        value = data.draw(layouts(data.draw(broadcastable(shape)), [dtype]))

        def write(lib):
            leaves[lib].append(value.build(lib).requires_grad_())
            return WRITES[name](pools[lib][which], leaves[lib][-1])

        agree(write)

    def outcome(lib):
        wanted = [leaf for leaf in leaves[lib] if leaf.requires_grad]
        facts = [
            (x.requires_grad, x._version, x.storage_offset() * bool(x.numel())) for x in pools[lib]
        ]
        return pools[lib], facts, weighted_gradients(lib, pools[lib], wanted)

    agree(outcome)
