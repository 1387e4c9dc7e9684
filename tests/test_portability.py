"""What a portable program asks before it starts, and what it hears about missing parts."""

import importlib

import pytest

import mytorch
from mytorch import _not_yet


def test_probes_find_no_accelerator():
    backends = mytorch.backends
    for module in (mytorch.accelerator, mytorch.xpu, mytorch.mps, backends.mps, backends.cudnn):
        assert module.is_available() is False
    assert mytorch.accelerator.current_accelerator() is None
    assert (mytorch.version.cuda, mytorch.version.__version__) == (None, mytorch.__version__)


@pytest.mark.parametrize("name", ["cuda", "xpu", "ipu", "mtia"])
def test_module_is_left_alone_by_a_move_to_an_absent_device(name):
    layer = mytorch.nn.Linear(1, 1)
    with pytest.raises(RuntimeError, match=f"{name}:1"):
        getattr(layer, name)(1)
    assert layer.weight.is_cpu


@pytest.mark.parametrize("name", ["__main__", "", "nn.functional", "a.b"])
def test_probing_an_odd_name_imports_nothing(name):
    assert not hasattr(mytorch, name)


def test_determinism_switch_and_its_levels():
    mytorch.use_deterministic_algorithms(True, warn_only=True)
    assert mytorch.are_deterministic_algorithms_enabled()
    assert mytorch.get_deterministic_debug_mode() == 1
    mytorch.set_deterministic_debug_mode("default")
    assert not mytorch.is_deterministic_algorithms_warn_only_enabled()
    with pytest.raises(TypeError, match="mode=1"):
        mytorch.use_deterministic_algorithms(1)
    assert not mytorch.are_deterministic_algorithms_enabled()


def test_matmul_precision_keeps_the_last_valid_setting():
    mytorch.set_float32_matmul_precision("high")
    with pytest.warns(UserWarning, match="'low'"):
        mytorch.set_float32_matmul_precision("low")
    assert mytorch.get_float32_matmul_precision() == "high"
    mytorch.set_float32_matmul_precision("highest")


@pytest.mark.parametrize("path", _not_yet.NAMES)
def test_missing_parts_say_so_and_probe_as_absent(path):
    module = importlib.import_module(path)
    for name in _not_yet.NAMES[path].split():
        assert not hasattr(module, name), f"{name} exists: take it off the list"
        with pytest.raises(NotImplementedError, match=f"{name} yet. docs/compatibility.md"):
            getattr(module, name)
    with pytest.raises(AttributeError, match="has no attribute 'misspelt'"):
        _ = module.misspelt


def test_a_lazy_submodule_is_looked_up_once():
    assert (
        mytorch.nn.utils is vars(mytorch.nn)["utils"] is importlib.import_module("mytorch.nn.utils")
    )
