"""Python's operators on tensors, and integer edge cases that would trap in C."""

import operator

import pytest
import torch

import mytorch
from ops.compare import assert_match


@pytest.mark.parametrize("name", "pow floordiv mod and or xor lshift rshift".split())
def test_binary_operator_in_each_position(name):
    apply, in_place = getattr(operator, f"__{name}__"), getattr(operator, f"__i{name}__")
    outcomes = []
    for lib in (mytorch, torch):
        a, b = lib.tensor([-7, 0, 9]), lib.tensor([2, 3, 1])
        results = [apply(a, b), apply(a, 3), apply(5, b)]
        assert in_place(a, b) is a
        outcomes.append([*results, a])
    assert_match(*outcomes)


def test_unary_operators():
    x = mytorch.tensor([-3, 4])
    assert (abs(x).tolist(), (~x).tolist()) == ([3, 4], [2, -5])
    assert +x is x
    assert mytorch.abs_(x) is x
    assert x.tolist() == [3, 4]


@pytest.mark.parametrize("dtype", [mytorch.int8, mytorch.int32, mytorch.int64])
def test_the_lowest_integer_over_minus_one_wraps(dtype):
    lowest = -(2 ** (8 * dtype.itemsize - 1))
    x = mytorch.tensor([lowest], dtype=dtype)
    assert (x // -1).item() == x.div(-1, rounding_mode="trunc").item() == lowest
    assert (x % -1).item() == x.fmod(-1).item() == 0


@pytest.mark.parametrize("name", ["floor_divide_", "remainder_", "fmod_"])
def test_integer_division_by_zero_changes_nothing(name):
    x = mytorch.tensor([7, 8])
    with pytest.raises(RuntimeError, match="ZeroDivisionError"):
        getattr(x, name)(mytorch.tensor([2, 0]))
    assert x.tolist() == [7, 8]


@pytest.mark.parametrize("count", [1, 1023, 1025, 40_001])
def test_long_runs_with_single_values_among_the_operands(count):
    outcomes = []
    for lib in (mytorch, torch):
        x = lib.arange(count, dtype=lib.float32)
        half = lib.tensor([0.5], dtype=lib.float16)
        outcomes.append([x.clamp(3, 30_000), x * half, x > 1000, x.clone().add_(x), 2 - x.double()])
    assert_match(*outcomes)
