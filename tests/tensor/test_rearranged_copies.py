"""What the operator table cannot compare: aliasing, and gradients that PyTorch gets wrong."""

import itertools

import pytest

import mytorch
from mytorch.autograd import gradcheck, gradgradcheck


@pytest.mark.parametrize("start", [0, 2])
def test_as_strided_scatter_has_the_gradient_of_its_values(start):
    def scatter(x, src):
        return x[start:].as_strided_scatter(src, (2, 2), (4, 1), 3)

    inputs = [mytorch.rand(shape, dtype=mytorch.float64).requires_grad_() for shape in (10, (2, 2))]
    assert gradcheck(scatter, inputs)
    assert gradgradcheck(scatter, inputs)


def test_view_copies_are_contiguous_and_own_their_memory():
    x = mytorch.ones(2, 3)
    for copy in (mytorch.t_copy(x), mytorch.alias_copy(x), *mytorch.unbind_copy(x, 1)):
        assert copy.is_contiguous()
        copy.zero_()
    assert x.sum().item() == 6


def test_unsafe_chunks_share_memory_and_may_be_written_under_autograd():
    x = mytorch.tensor([1.0, 2.0], requires_grad=True)
    gates = x * 1
    first, second = gates.unsafe_chunk(2)
    (first.exp_() + second.mul_(3)).backward()
    assert gates.tolist() == x.grad.mul(x).tolist() == [pytest.approx(mytorch.e), 6]


def test_combinations_cost_only_what_they_return():
    chosen = mytorch.combinations(mytorch.arange(40), 38)
    assert chosen.tolist() == [list(each) for each in itertools.combinations(range(40), 38)]
