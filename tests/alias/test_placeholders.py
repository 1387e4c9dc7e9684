"""A name that exists ahead of its feature answers truly or raises."""

import importlib

import pytest

import mytorch
from mytorch import _placeholders


@pytest.mark.parametrize("path", [path for path in _placeholders.NAMES if path != "_C"])
def test_each_can_be_imported_and_none_pretends(path):
    module = importlib.import_module(f"mytorch.{path}".rstrip("."))
    for name, entry in _placeholders.entries(module.__name__).items():
        value = getattr(module, name)
        assert value is getattr(module, name)
        if entry.startswith("="):
            continue
        if isinstance(value, type):
            assert not isinstance(mytorch.nn.ReLU(), value)
            value = type("Derived", (value,), {})
        with pytest.raises(NotImplementedError, match=f"{name} yet"):
            value(1)
    assert not hasattr(module, "misspelt")


def test_probes_say_that_nothing_is_running():
    assert mytorch.jit.is_scripting() is mytorch.jit.is_tracing() is False
    assert mytorch.compiler.is_compiling() is mytorch.onnx.is_in_onnx_export() is False
    assert mytorch.distributed.is_initialized() is False


def test_marks_for_a_compiler_leave_the_function():
    jit = mytorch.jit
    marks = (jit.ignore, jit.ignore(), jit.ignore(drop=True), jit.unused, jit.export)
    for mark in marks:
        assert mark(abs) is abs


def test_absent_dtype_is_a_key_but_makes_no_tensor():
    dtype = mytorch.float8_e8m0fnu
    assert {dtype: 1, mytorch.float8_e5m2fnuz: 2}[dtype] == 1
    for use in (mytorch.ones(1).to, lambda d: mytorch.empty(1, dtype=d), lambda d: d.itemsize):
        with pytest.raises(NotImplementedError, match="float8_e8m0fnu"):
            use(dtype)
