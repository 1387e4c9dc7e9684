"""PyTorch has no second derivative of these to compare with."""

import pytest

import mytorch
from mytorch.autograd import gradcheck, gradgradcheck


@pytest.mark.parametrize("p", [1, 2, 2.5, mytorch.inf])
def test_distances_have_second_derivatives(p):
    def distances(a, b):
        by_product = mytorch.cdist(a, b, p, "use_mm_for_euclid_dist")
        return mytorch.cdist(a, b, p), by_product, mytorch.pdist(a, p)

    mytorch.manual_seed(0)
    points = [mytorch.rand(n, 2, dtype=mytorch.float64, requires_grad=True) for n in (3, 2)]
    assert gradcheck(distances, points)
    assert gradgradcheck(distances, points)
