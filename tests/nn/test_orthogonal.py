import pickle

import pytest
import torch

import mytorch
from mytorch.nn.utils.parametrizations import orthogonal
from ops.compare import assert_match

SHAPES = [(4, 4), (5, 3), (2, 3, 5)]


@pytest.mark.parametrize("shape", [*SHAPES, (1, 3)])
def test_initialisation_matches_pytorch(shape):
    def fill(lib):
        weight = lib.empty(shape, dtype=lib.float64, requires_grad=True)
        assert lib.nn.init.orthogonal_(weight, 1.5, lib.Generator().manual_seed(1)) is weight
        return weight

    assert_match(fill(mytorch), fill(torch))


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize(
    ("chosen", "dtype"),
    [(name, "float64") for name in (None, "matrix_exp", "cayley", "householder")]
    + [(None, "complex128")],
)
@pytest.mark.parametrize("with_base", [True, False])
def test_parametrization_trains_as_in_pytorch(shape, chosen, dtype, with_base):
    def train(lib):
        lib.manual_seed(0)
        module, target = lib.nn.Module(), lib.randn(shape, dtype=getattr(lib, dtype))
        module.weight = lib.nn.Parameter(lib.randn_like(target))
        lib.nn.utils.parametrizations.orthogonal(
            module, orthogonal_map=chosen, use_trivialization=with_base
        )
        for _ in range(2):
            (module.weight - target).abs().square().sum().backward()
            original = module.parametrizations.weight.original
            original.data -= 0.05 * original.grad
        return module.weight, sorted(module.state_dict().items())

    assert_match(train(mytorch), train(torch), slack=10)


@pytest.mark.parametrize("with_base", [True, False])
def test_assigning_an_orthonormal_weight_keeps_it(with_base):
    layer = orthogonal(mytorch.nn.Linear(3, 5), use_trivialization=with_base)
    for weight in (mytorch.nn.init.orthogonal_(mytorch.empty(5, 3)), mytorch.eye(5, 3)):
        layer.weight = weight
        mytorch.testing.assert_close(layer.weight, weight)
    copy = pickle.loads(pickle.dumps(layer.parametrizations.weight[0]))
    mytorch.testing.assert_close(copy(layer.parametrizations.weight.original), layer.weight)


@pytest.mark.parametrize(
    ("options", "phrase"),
    [
        ({"name": "bias"}, "Expected a matrix"),
        ({"orthogonal_map": "qr"}, "has to be one of"),
        ({"orthogonal_map": "householder"}, "does not support complex"),
    ],
)
def test_bad_arguments(options, phrase):
    with pytest.raises(ValueError, match=phrase):
        orthogonal(mytorch.nn.Linear(2, 2, dtype=mytorch.cfloat), **options)
