"""Files written by earlier releases keep opening, and training continues from them."""

import importlib
import pickle
import subprocess
import sys

import pytest
import torch

import mytorch
from ops.compare import assert_match
from serialization.stored_run import FOLDER, start, train


def learned(run):
    moments = [state["exp_avg"] for state in run["optimizer"].state.values()]
    return [*run["model"].state_dict().values(), *moments, run["scaler"].state_dict()]


@pytest.mark.parametrize("name", ["zip-3.pt", "legacy-1001.pt", "plain-1.pkl", "pytorch-2.13.pt"])
def test_fixture_opens_and_training_continues(name):
    with open(FOLDER / name, "rb") as file:
        run = pickle.load(file) if name.endswith("pkl") else mytorch.load(file, weights_only=False)
    reference = start(torch)
    for key in ("views", "tensors"):
        assert_match(run[key], reference[key])
    grid, view = run["views"]
    assert view.stride() == (1, 4) and view.data_ptr() == grid[1].data_ptr()
    assert run["tensors"][-1].note == "kept"
    functions = mytorch.nn.functional.relu, mytorch.tanh
    assert run["values"] == ((3, 4), mytorch.float16, mytorch.device("cpu"), *functions)
    assert_match(learned(run), learned(reference))
    train(mytorch, run, 3)
    train(torch, reference, 3)
    assert_match(learned(run), learned(reference))


@pytest.mark.parametrize("name", ["zip-3-states", "pytorch-2.13-states", "pytorch-2.13-legacy"])
def test_state_dicts_open_under_the_allowlist_and_training_continues(name):
    saved, run, reference = mytorch.load(FOLDER / f"{name}.pt"), start(mytorch), start(torch)
    train(mytorch, run, 2)  # away from the saved state
    run["generator"].set_state(saved.pop("generator"))
    for key, state in saved.items():
        run[key].load_state_dict(state)
    train(mytorch, run, 3)
    train(torch, reference, 3)
    assert_match(learned(run), learned(reference))


def test_compiled_and_parallel_modules_open_and_training_continues():
    """In a process of its own, since it starts MPI."""
    assert (FOLDER / "wrappers-1.pt").exists()
    subprocess.run([sys.executable, FOLDER.with_name("stored_wrappers.py")], check=True)


@pytest.mark.cuda
def test_fixture_from_a_gpu_opens_and_training_continues():
    run = mytorch.load(FOLDER / "zip-3-cuda.pt", weights_only=False)
    reference = start(mytorch, "cuda")
    assert run["generator"].get_offset() == reference["generator"].get_offset() > 0
    for each in (run, reference):
        train(mytorch, each, 3)
    assert_match(learned(run), learned(reference), slack=100)  # cards round differently


@pytest.mark.parametrize(
    "path", ["", ".nn", ".optim", ".optim.lr_scheduler", ".optim.swa_utils", ".amp", ".utils.data"]
)
def test_plain_pickles_name_classes_where_pytorch_has_them(path):
    """Those paths are fixed, whereas our private files may move."""
    ours, theirs = (importlib.import_module(name + path) for name in ("mytorch", "torch"))
    moved = {
        name: cls.__module__
        for name in dir(ours)
        if name[0] != "_" and hasattr(theirs, name) and isinstance(cls := getattr(ours, name), type)
        if cls.__module__.removeprefix("my")
        not in (theirs.__name__, getattr(theirs, name).__module__)
        if cls is not mytorch.cuda.Stream  # which is also mytorch.Stream, and does not pickle
        if not cls.__module__.startswith("mytorch.jit")  # which refuse pickle, and have archives
    }
    assert not moved
