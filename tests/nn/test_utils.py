"""nn.utils and weight averaging: each scenario runs on both libraries, from the same seed."""

import copy
import importlib
import pickle

import numpy as np
import pytest
import torch

import mytorch
from mytorch import nn
from mytorch.nn.utils import parametrize, prune

pytestmark = pytest.mark.filterwarnings("ignore::FutureWarning")


def assert_agree(scenario):
    """The scenario returns named tensors."""
    results = []
    for lib in (mytorch, torch):
        importlib.import_module(f"{lib.__name__}.nn.utils.prune")
        lib.manual_seed(3)
        results.append({key: value.detach().numpy() for key, value in scenario(lib).items()})
    ours, theirs = results
    assert list(ours) == list(theirs)
    for key, value in theirs.items():
        np.testing.assert_allclose(ours[key], value, 1e-4, 1e-6, err_msg=key, strict=True)


def trained(lib, layer):
    """The state and the gradients after two calls that share a backward pass."""
    x = lib.randn(2, 4, 5) if hasattr(layer, "kernel_size") else lib.randn(2, 4)
    (layer(x).sum() + layer(x).square().sum()).backward()
    grads = {f"{name}.grad": p.grad for name, p in layer.named_parameters()}
    return {**layer.state_dict(), **grads, "output": layer.eval()(x)}


REPARAMETRIZED = {
    "weight norm": lambda u, m: u.weight_norm(m),
    "whole weight norm": lambda u, m: u.weight_norm(m, dim=None),
    "weight norm removed": lambda u, m: u.remove_weight_norm(u.weight_norm(m, dim=1)),
    "spectral": lambda u, m: u.spectral_norm(m, n_power_iterations=2),
    "spectral removed": lambda u, m: u.remove_spectral_norm(u.spectral_norm(m)),
    "new weight norm": lambda u, m: u.parametrizations.weight_norm(m),
    "new spectral": lambda u, m: u.parametrizations.spectral_norm(m),
    "spectral bias": lambda u, m: u.parametrizations.spectral_norm(m, "bias", dim=0),
    "both": lambda u, m: u.parametrizations.spectral_norm(u.parametrizations.weight_norm(m)),
    "copied": lambda u, m: copy.deepcopy(u.parametrizations.weight_norm(m)),
    "left": lambda u, m: u.parametrize.remove_parametrizations(
        u.parametrizations.weight_norm(m), "weight"
    ),
    "identity": lambda u, m: u.prune.identity(m, "bias"),
    "random": lambda u, m: u.prune.random_unstructured(m, "weight", 0.4),
    "random channels": lambda u, m: u.prune.random_structured(m, "weight", 2, 1),
    "l1 twice": lambda u, m: u.prune.l1_unstructured(
        u.prune.l1_unstructured(m, "weight", 3), "weight", 0.5
    ),
    "ln twice": lambda u, m: u.prune.ln_structured(
        u.prune.ln_structured(m, "weight", 1, 2, 0), "weight", 1, 1, 0
    ),
    "mask": lambda u, m: u.prune.custom_from_mask(m, "bias", m.bias > 0),
    "permanent": lambda u, m: u.prune.remove(u.prune.l1_unstructured(m, "weight", 5), "weight"),
    "global": lambda u, m: (
        u.prune.global_unstructured(
            [(m, "weight"), (m, "bias")], u.prune.L1Unstructured, amount=0.5
        )
        or m
    ),
}


@pytest.mark.parametrize("layer", [("Linear", 4, 3), ("ConvTranspose1d", 4, 3, 2)], ids=str)
@pytest.mark.parametrize("name", REPARAMETRIZED)
def test_reparametrized_layers_match(name, layer):
    def scenario(lib):
        module = getattr(lib.nn, layer[0])(*layer[1:])
        return trained(lib, REPARAMETRIZED[name](lib.nn.utils, module))

    assert_agree(scenario)


@pytest.mark.parametrize("limit, order", [(0.5, 2), (100, 2), (0.5, 1), (0.1, "inf")])
def test_clipping_matches(limit, order):
    def scenario(lib):
        results = trained(lib, layer := lib.nn.Linear(4, 3))
        results["norm"] = lib.nn.utils.clip_grad_norm_(layer.parameters(), limit, order)
        lib.nn.utils.clip_grad_value_(layer.bias, 0.05)
        return results

    assert_agree(scenario)


def test_a_non_finite_norm_can_be_refused():
    weight = mytorch.ones(2, requires_grad=True)
    weight.grad = mytorch.tensor([1.0, float("inf")])
    with pytest.raises(RuntimeError, match="non-finite"):
        nn.utils.clip_grad_norm_(weight, 1, error_if_nonfinite=True)
    assert weight.grad[0] == 1


def test_vectors_and_padding_match():
    def scenario(lib):
        utils, layer = lib.nn.utils, lib.nn.utils.skip_init(lib.nn.Linear, 4, 3)
        utils.vector_to_parameters(lib.randn(15), layer.parameters())
        rows = [lib.randn(length, 2) for length in (3, 1, 2)]
        return {
            **layer.state_dict(),
            "vector": utils.parameters_to_vector(layer.parameters()),
            "right": (right := utils.rnn.pad_sequence(rows)),
            "left": utils.rnn.pad_sequence(rows, True, -1, "left"),
            "back": utils.rnn.unpad_sequence(right.clone(), lib.tensor([3, 1, 2]))[2],
        }

    assert_agree(scenario)


@pytest.mark.parametrize("use_buffers", [False, True])
@pytest.mark.parametrize("rule", [None, "swa_avg", "ema_avg", "ema_multi_avg"])
def test_averaged_models_match(rule, use_buffers):
    def scenario(lib):
        swa, model = (
            lib.optim.swa_utils,
            lib.nn.Sequential(lib.nn.Linear(4, 3), lib.nn.BatchNorm1d(3)),
        )
        options = {f"{rule[4:]}_fn": getattr(swa, f"get_{rule}_fn")()} if rule else {}
        average = swa.AveragedModel(model, use_buffers=use_buffers, **options)
        for _ in range(3):
            model[0].reset_parameters()
            model(lib.randn(5, 4))
            average.update_parameters(model)
        before = {f"before {key}": value.clone() for key, value in average.state_dict().items()}
        swa.update_bn([(lib.randn(5, 4), 0) for _ in range(2)], average)
        return before | average.state_dict()

    assert_agree(scenario)


class Doubled(nn.Module):
    calls = 0

    def forward(self, x):
        self.calls += 1
        return 2 * x

    def right_inverse(self, x):
        return x / 2


def test_a_parametrization_keeps_the_parameter_object_through_its_life():
    layer, doubled = nn.Linear(1, 1), Doubled()
    weight = layer.weight
    parametrize.register_parametrization(layer, "weight", doubled)
    layer.weight = mytorch.tensor([[6.0]])
    assert (layer.weight.item(), weight.item()) == (6, 3)
    calls = doubled.calls
    with parametrize.cached():
        assert layer.weight is layer.weight
    assert doubled.calls == calls + 1
    with pytest.raises(RuntimeError, match="state_dict"):
        pickle.dumps(layer)
    twin = copy.deepcopy(layer)
    other = parametrize.transfer_parametrizations_and_params(layer, nn.Linear(1, 1))
    assert other.parametrizations.weight.original is weight
    parametrize.remove_parametrizations(layer, "weight")
    assert type(layer) is nn.Linear and layer.weight is weight
    assert weight.item() == twin.weight.item() == 6


def test_refused_reparametrizations_change_nothing():
    layer = nn.Linear(2, 2)
    with pytest.raises(ValueError, match="shape"):
        parametrize.register_parametrization(layer, "weight", nn.Flatten(0))
    with pytest.raises(ValueError, match="amount=9"):
        prune.l1_unstructured(layer, "weight", 9)
    assert type(layer) is nn.Linear and list(layer.state_dict()) == ["weight", "bias"]


def test_new_weight_norm_loads_the_old_keys():
    old = nn.utils.weight_norm(nn.Linear(2, 2))
    new = nn.utils.parametrizations.weight_norm(nn.Linear(2, 2))
    new.load_state_dict(old.state_dict())
    assert mytorch.equal(new.weight, old.weight)
