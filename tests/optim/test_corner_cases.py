"""Unusual parameters and options, and the functional forms, beside PyTorch."""

import importlib
import inspect

import pytest
import torch

import mytorch
from ops.compare import assert_match

pytestmark = pytest.mark.filterwarnings("ignore:optimizer contains")

NAMES = "Adadelta Adagrad Adam AdamW Adamax ASGD NAdam RAdam RMSprop Rprop SGD".split()


def with_grad(lib, *shape):
    param = lib.nn.Parameter(lib.ones(shape))
    param.grad = lib.arange(1.0, param.numel() + 1).view(shape)
    return param


@pytest.mark.parametrize("name", NAMES)
def test_odd_parameters_in_groups_with_a_tensor_rate(name):
    def run(lib):
        params = [with_grad(lib), with_grad(lib, 0), with_grad(lib, 2, 3, 2, 2), with_grad(lib, 2)]
        params[2].data = params[2].data.to(memory_format=lib.channels_last)
        groups = [{"params": params[:2], "maximize": True}, {"params": params[2], "lr": 0.3}]
        optimizer = getattr(lib.optim, name)(groups, lr=lib.tensor(0.1))
        optimizer.step()
        optimizer.add_param_group({"params": params[3]})
        optimizer.step()
        return params

    assert_match(run(mytorch), run(torch))


@pytest.mark.parametrize("name", ["Adam", "Adagrad", "SGD"])
def test_repeated_parameter_is_stepped_twice(name):
    def run(lib):
        param = with_grad(lib, 2)
        getattr(lib.optim, name)([param, param], lr=0.1).step()
        return param

    assert_match(run(mytorch), run(torch))


def test_state_under_a_key_that_is_no_parameter_is_loaded():
    optimizer = mytorch.optim.Adam([with_grad(mytorch, 1)])
    optimizer.state["restarts"] = 3
    optimizer.load_state_dict(optimizer.state_dict())
    assert optimizer.state["restarts"] == 3


def test_found_inf_is_refused_where_it_would_be_ignored():
    optimizer = mytorch.optim.SGD([with_grad(mytorch, 1)], foreach=False)
    optimizer.found_inf = mytorch.ones(())
    with pytest.raises(AssertionError, match="fused"):
        optimizer.step()


@pytest.mark.parametrize("name", [name.lower() for name in NAMES])
def test_functional_form_matches_pytorch(name):
    def find(lib):
        return getattr(importlib.import_module(f"{lib.__name__}.optim.{name}"), name)

    def outline(lib):
        return [
            (p.name, p.kind, p.default) for p in inspect.signature(find(lib)).parameters.values()
        ]

    def run(lib):
        lists, options = [], {}
        for key, kind, default in outline(lib):
            if kind is inspect.Parameter.KEYWORD_ONLY:
                switch = key in ("amsgrad", "maximize", "centered", "nesterov")
                options[key] = True if switch else 0.25 + len(key) / 32
            elif default is inspect.Parameter.empty:
                single = key in ("state_steps", "mus", "etas", "mu_products")
                lists.append([lib.ones(()) if single else lib.tensor([1.0, 2.0]) / len(key)])
        if name == "sgd":
            lists[-1] = [None]
        for _ in range(2):
            find(lib)(*lists, **options)
        return lists

    assert outline(mytorch) == outline(torch)
    assert_match(run(mytorch), run(torch))


def test_line_search_accepts_a_decrease_too_small_for_the_loss_to_show():
    def run(lib):
        weight = lib.zeros(1, requires_grad=True)

        def closure():
            weight.grad = None
            loss = 1e6 + (weight - 0.01).square().sum() / 2
            loss.backward()
            return loss

        lib.optim.LBFGS([weight], line_search_fn="strong_wolfe").step(closure)
        return weight

    assert_match(run(mytorch), run(torch))
