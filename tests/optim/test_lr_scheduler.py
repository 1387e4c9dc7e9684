"""Schedulers against PyTorch's, step by step, and across a change of library midway."""

import copy
import importlib
import pickle
import warnings

import pytest
import torch

import mytorch

pytestmark = pytest.mark.filterwarnings("ignore:The epoch parameter")


def composite(kind, *members, **options):
    def make(schedulers, optimizer):
        built = [member(schedulers, optimizer) for member in members]
        return getattr(schedulers, kind)(optimizer=optimizer, schedulers=built, **options)

    return make


def plain(kind, *args, **options):
    def make(schedulers, optimizer, **more):
        package = schedulers.__name__.rpartition(".")[0]
        home = importlib.import_module(f"{package}.swa_utils") if kind == "SWALR" else schedulers
        return getattr(home, kind)(optimizer, *args, **options, **more)

    return make


SIMPLE = {
    "lambda": plain("LambdaLR", [lambda e: 1 / (e + 1), lambda e: 0.9**e]),
    "multiplicative": plain("MultiplicativeLR", lambda e: 0.9),
    "step": plain("StepLR", 3, 0.5),
    "multistep": plain("MultiStepLR", [0, 2, 7, 7]),
    "constant": plain("ConstantLR", total_iters=7),
    "linear": plain("LinearLR", 0.2, 0.9, 9),
    "exponential": plain("ExponentialLR", 0.8),
    "polynomial": plain("PolynomialLR", 11, 2.0),
    "cosine": plain("CosineAnnealingLR", 5, 0.001),
    "restarts": plain("CosineAnnealingWarmRestarts", 3),
    "growing restarts": plain("CosineAnnealingWarmRestarts", 2, 2, 0.001),
    "cyclic": plain("CyclicLR", 0.01, [0.1, 0.2], 2, 3),
    "halving": plain("CyclicLR", 0.01, 0.1, 2, mode="triangular2"),
    "range": plain("CyclicLR", 0.01, 0.1, 2, mode="exp_range", gamma=0.9, cycle_momentum=False),
    "scaled": plain(
        "CyclicLR", 0.01, 0.1, 2, scale_fn=lambda x: 1 / (x + 1), scale_mode="iterations"
    ),
    "one cycle": plain("OneCycleLR", [1.0, 2.0], 21),
    "three": plain("OneCycleLR", 1.0, None, 3, 7, anneal_strategy="linear", three_phase=True),
    "swa": plain("SWALR", 0.02),
    "swa at once": plain("SWALR", [0.02, 0.03], 0, "linear"),
}
ALL = SIMPLE | {
    "plateau": plain("ReduceLROnPlateau", patience=1, cooldown=2, min_lr=[0.002, 0]),
    "plateau max": plain("ReduceLROnPlateau", "max", 0.5, 2, 0.5, "abs"),
    "sequential": composite(
        "SequentialLR", SIMPLE["linear"], SIMPLE["cosine"], SIMPLE["lambda"], milestones=[4, 12]
    ),
    "chained": composite("ChainedScheduler", SIMPLE["constant"], SIMPLE["exponential"]),
}


def optimizer_of(lib, kind="SGD", rate=0.1):
    groups = [{"params": [lib.ones(1)]}, {"params": [lib.ones(1)], "lr": 0.5}]
    return getattr(lib.optim, kind)(groups, lr=rate)


def start(lib, name, *args):
    return ALL[name](lib.optim.lr_scheduler, optimizer_of(lib, *args))


def settings(scheduler):
    groups = scheduler.optimizer.param_groups
    momenta = [group.get("momentum", group.get("betas")) for group in groups]
    return [float(group["lr"]) for group in groups], momenta


def run(scheduler, steps):
    history = [settings(scheduler)]
    for step in steps:
        scheduler.optimizer.step()
        scheduler.step(*[abs(step - 4) % 7] * hasattr(scheduler, "patience"))
        history.append(settings(scheduler))
        assert list(map(float, scheduler.get_last_lr())) == history[-1][0]
    return history


@pytest.mark.parametrize("kind", ["SGD", "Adam"])
@pytest.mark.parametrize("name", ALL)
def test_rates_and_state_are_exactly_pytorchs(name, kind):
    ours, theirs = start(mytorch, name, kind), start(torch, name, kind)
    assert run(ours, range(20)) == run(theirs, range(20))
    assert ours.state_dict() == theirs.state_dict()


@pytest.mark.parametrize("first, second", [(torch, mytorch), (mytorch, torch)])
@pytest.mark.parametrize("name", ALL)
def test_state_dicts_resume_in_the_other_library(name, first, second):
    original, resumed = start(first, name), start(second, name)
    run(original, range(6))
    resumed.optimizer.load_state_dict(original.optimizer.state_dict())
    resumed.load_state_dict(copy.deepcopy(original.state_dict()))
    assert run(resumed, range(6, 20)) == run(original, range(6, 20))


@pytest.mark.parametrize("name", SIMPLE)
def test_resuming_by_last_epoch(name):
    def history(lib):
        first = start(lib, name)
        run(first, range(6))
        return run(ALL[name](lib.optim.lr_scheduler, first.optimizer, last_epoch=5), range(8))

    assert history(mytorch) == history(torch)


@pytest.mark.parametrize("name", SIMPLE)
def test_stepping_to_a_given_epoch(name):
    def history(lib):
        scheduler = start(lib, name)
        scheduler.optimizer.step()
        for epoch in (1, 4, 2.5, 7, 15):
            scheduler.step(epoch)
            yield from scheduler.get_last_lr()

    assert list(history(mytorch)) == pytest.approx(list(history(torch)), rel=1e-12)


@pytest.mark.parametrize("name", ALL)
def test_a_tensor_rate_is_updated_in_place(name):
    rate = mytorch.tensor(0.1, dtype=mytorch.float64)
    scheduler, reference = start(mytorch, name, "SGD", rate), start(mytorch, name)
    run(scheduler, range(9)), run(reference, range(9))
    assert scheduler.optimizer.param_groups[0]["lr"] is rate
    assert rate.item() == pytest.approx(reference.get_last_lr()[0])


def test_only_the_wrong_order_of_steps_warns():
    with pytest.warns(UserWarning, match="before `optimizer.step"):
        start(mytorch, "step").step()
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        run(scheduler := start(mytorch, "sequential"), range(6))
    assert "step" not in vars(scheduler.optimizer)


def test_schedulers_pickle_under_their_public_path():
    data = pickle.dumps(start(mytorch, "step"))
    assert b"._decay" not in data and pickle.loads(data).step_size == 3


@pytest.mark.parametrize(
    "make",
    [
        plain("StepLR", 1, last_epoch=3),
        plain("LinearLR", 0),
        plain("LambdaLR", [abs]),
        plain("OneCycleLR", 1.0),
        plain("CyclicLR", 0.1, 1.0, mode="square"),
        plain("ReduceLROnPlateau", factor=2),
        plain("CosineAnnealingWarmRestarts", 0),
        composite("SequentialLR", SIMPLE["step"], milestones=[2]),
        composite("ChainedScheduler", ALL["plateau"]),
    ],
)
def test_bad_options_raise_what_pytorch_raises(make):
    with pytest.raises((KeyError, ValueError)) as expected:
        make(torch.optim.lr_scheduler, optimizer_of(torch))
    with pytest.raises(expected.type):
        make(mytorch.optim.lr_scheduler, optimizer_of(mytorch))
