import copy
import pickle

import numpy as np
import pytest
import torch

import mytorch
from ops.compare import assert_match

CONFIGURATIONS = [
    ("SGD", {"lr": 0.1}),
    ("SGD", {"lr": 0.1, "momentum": 0.9, "dampening": 0.3, "weight_decay": 0.1, "maximize": True}),
    ("SGD", {"lr": 0.1, "momentum": 0.9, "nesterov": True}),
    ("Adam", {"lr": 0.1, "weight_decay": 0.1, "maximize": True}),
    ("Adam", {"lr": 0.1, "amsgrad": True, "betas": (0.5, 0.6)}),
    ("AdamW", {"lr": 0.1, "weight_decay": 0.1}),
    (
        "Adagrad",
        {"lr": 0.1, "lr_decay": 0.2, "weight_decay": 0.1, "initial_accumulator_value": 0.3},
    ),
    ("Adadelta", {"weight_decay": 0.1}),
    ("Adamax", {"lr": 0.1, "weight_decay": 0.1}),
    ("ASGD", {"lr": 0.1, "t0": 2, "lambd": 0.1}),
    ("NAdam", {"lr": 0.1, "weight_decay": 0.1, "decoupled_weight_decay": True}),
    ("RAdam", {"lr": 0.1, "weight_decay": 0.1}),
    ("RMSprop", {"centered": True, "momentum": 0.5}),
    ("Rprop", {"lr": 0.3}),
    ("Adafactor", {"weight_decay": 0.1}),
    ("LBFGS", {"lr": 0.3, "max_iter": 3, "history_size": 2}),
    ("LBFGS", {"max_iter": 4, "line_search_fn": "strong_wolfe"}),
]
FUSED = CONFIGURATIONS[:7]
every_optimizer = pytest.mark.parametrize(("name", "options"), CONFIGURATIONS)


def parameters(lib, dtype="float64"):
    rng = np.random.default_rng(0)
    values = [
        lib.tensor(rng.normal(size=shape)).to(getattr(lib, dtype)) for shape in [(3, 4), (5,), ()]
    ]
    return [value.requires_grad_() for value in values]


def train(optimizer, steps):
    params = [param for group in optimizer.param_groups for param in group["params"]]

    def closure():
        optimizer.zero_grad()
        loss = sum(((param - 0.5).abs().square() + 1).log().sum() for param in params)
        loss.backward()
        return loss

    for _ in range(steps):
        optimizer.step(closure)
    return params


def trained(lib, name, options, dtype="float64", steps=8):
    optimizer = getattr(lib.optim, name)(parameters(lib, dtype), **options)
    train(optimizer, steps)
    return optimizer


@every_optimizer
@pytest.mark.parametrize("dtype", ["float64", "complex128"])
def test_steps_and_state_match_pytorch(name, options, dtype):
    if (name, dtype) == ("Adafactor", "complex128"):
        with pytest.raises(RuntimeError, match="complex"):
            trained(mytorch, name, options, dtype)
        return
    ours, theirs = (trained(lib, name, options, dtype) for lib in (mytorch, torch))
    assert_match(ours.param_groups[0]["params"], theirs.param_groups[0]["params"], slack=1000)
    assert repr(ours) == repr(theirs)
    keys = [
        {i: sorted(state) for i, state in each.state_dict()["state"].items()}
        for each in (ours, theirs)
    ]
    assert keys[0] == keys[1]


@pytest.mark.parametrize(("name", "options"), FUSED)
@pytest.mark.parametrize("dtype", ["float32", "bfloat16"])
def test_fused_pass_matches_the_rule_over_threads_and_layouts(name, options, dtype):
    def run(dtype, **how):
        mytorch.manual_seed(0)
        values = [mytorch.randn(30_001), mytorch.randn(40, 500).t(), mytorch.randn(9, 4)[:, ::2]]
        params = [value.bfloat16().to(dtype).requires_grad_() for value in values]
        optimizer = getattr(mytorch.optim, name)(params, **options, **how)
        for _ in range(2):
            for param in params:
                param.grad = (mytorch.rand(param.shape) + 1).bfloat16().to(dtype)
            optimizer.step()
        return params

    dtype = getattr(mytorch, dtype)
    assert_match(run(dtype), [param.to(dtype) for param in run(mytorch.float32, foreach=False)], 2)


@every_optimizer
@pytest.mark.parametrize("route", ["state_dict", "pickle"])
def test_restored_optimizer_continues_bit_for_bit(name, options, route):
    optimizer = trained(mytorch, name, options, "float32", steps=3)
    if route == "pickle":
        restored = pickle.loads(pickle.dumps(optimizer))
    else:
        restored = type(optimizer)(copy.deepcopy(optimizer.param_groups[0]["params"]))
        restored.load_state_dict(optimizer.state_dict())
    for a, b in zip(train(optimizer, 3), train(restored, 3)):
        assert a.tolist() == b.tolist()


@pytest.mark.parametrize(("name", "options"), CONFIGURATIONS[:14])
def test_differentiable_steps_have_the_true_gradient(name, options):
    def two_steps(start, grad):
        param = start.clone()
        optimizer = getattr(mytorch.optim, name)([param], **options, differentiable=True)
        for scale in (1, 2):
            param.grad = grad * scale
            optimizer.step()
        return param

    inputs = [
        mytorch.tensor(values, dtype=mytorch.float64, requires_grad=True)
        for values in ([1.0, -2.0], [0.5, 0.7])
    ]
    assert mytorch.autograd.gradcheck(two_steps, inputs)


def test_hooks_run_once_and_in_order_under_a_subclass():
    class Logged(mytorch.optim.SGD):
        def step(self, closure=None):
            seen.append("step")
            return super().step(closure)

    seen, module = [], mytorch.optim.optimizer
    mytorch.optim.SGD(parameters(mytorch))
    optimizer = Logged(parameters(mytorch))
    optimizer.register_step_pre_hook(lambda _, args, kwargs: (args, {"closure": lambda: 7}))
    optimizer.register_step_post_hook(lambda *_: seen.append("post"))
    with module.register_optimizer_step_pre_hook(lambda *_: seen.append("global")):
        assert optimizer.step() == 7
    assert seen == ["global", "step", "post"]


def test_state_dict_hooks_can_replace_the_dict():
    optimizer = mytorch.optim.SGD(parameters(mytorch), lr=0.5)
    optimizer.register_state_dict_post_hook(lambda _, state: {"inner": state})
    optimizer.register_load_state_dict_pre_hook(lambda _, state: state["inner"])
    saved = optimizer.state_dict()
    optimizer.param_groups[0]["lr"] = 9
    optimizer.load_state_dict(saved)
    assert optimizer.param_groups[0]["lr"] == 0.5


def test_state_of_another_shape_is_refused_and_changes_nothing():
    optimizer = trained(mytorch, "Adam", {}, steps=1)
    params = optimizer.param_groups[0]["params"]
    before = [param.tolist() for param in params]
    optimizer.state[params[1]]["exp_avg"] = mytorch.zeros(2, dtype=mytorch.float64)
    with pytest.raises(RuntimeError, match=r"\[5\].*\[2\]"):
        optimizer.step()
    assert [param.tolist() for param in params] == before


def test_fused_step_counts_as_a_write_to_saved_tensors():
    optimizer = trained(mytorch, "AdamW", {}, steps=1)
    loss = optimizer.param_groups[0]["params"][0].square().sum()
    optimizer.step()
    with pytest.raises(RuntimeError, match="modified by an inplace"):
        loss.backward()


@pytest.mark.parametrize(
    "make",
    [
        lambda optim, params: optim.SGD([]),
        lambda optim, params: optim.SGD(params[0]),
        lambda optim, params: optim.SGD([params[0] * 2]),
        lambda optim, params: optim.SGD([{"params": set(params)}]),
        lambda optim, params: optim.SGD([{"params": params}, {"params": params}]),
        lambda optim, params: optim.SGD(params, lr=-1),
        lambda optim, params: optim.SGD(params, nesterov=True),
        lambda optim, params: optim.Adam(params, betas=(0.9, 1.0)),
        lambda optim, params: optim.Adam(params, fused=True, foreach=True),
        lambda optim, params: optim.Muon(params),
        lambda optim, params: optim.SGD(params).load_state_dict(optim.SGD(params[:1]).state_dict()),
    ],
)
def test_bad_arguments_raise_what_pytorch_raises(make):
    with pytest.raises(Exception) as expected:
        make(torch.optim, parameters(torch))
    with pytest.raises(expected.type):
        make(mytorch.optim, parameters(mytorch))
