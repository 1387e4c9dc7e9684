"""Runs one program on PyTorch and on mytorch, and compares what it returns."""

import inspect

import numpy as np
import torch

import mytorch


def plain(value):
    """Tensors become (dtype, requires_grad, array), inside any nesting."""
    if isinstance(value, torch.Tensor | mytorch.Tensor):
        data = value.detach()
        wide = data.cdouble() if data.is_complex() else data.double()
        return [str(value.dtype), value.requires_grad, wide.numpy(force=True).copy()]
    if isinstance(value, dict):
        return plain(list(value.items()))
    return [plain(item) for item in value] if isinstance(value, list | tuple) else value


def assert_same(actual, expected, path=""):
    if isinstance(expected, np.ndarray):
        np.testing.assert_allclose(actual, expected, 1e-5, 1e-6, err_msg=path, strict=True)
    elif isinstance(expected, list):
        assert isinstance(actual, list) and len(actual) == len(expected), (path, actual, expected)
        for i, pair in enumerate(zip(actual, expected)):
            assert_same(*pair, f"{path}[{i}]")
    else:
        assert type(actual) is type(expected) and actual == expected, (path, actual, expected)


def same_as_pytorch(program):
    """Makes a test of `program(t, ...)`, where `t` is either library. It may assert, too."""

    def test(**options):
        expected = plain(program(torch, **options))
        assert_same(plain(program(mytorch, **options)), expected)

    test.__signature__ = inspect.Signature([*inspect.signature(program).parameters.values()][1:])
    return test


def leaf(t, *shape, dtype="float64"):
    """The same uneven values in either library."""
    values = np.sin(np.arange(1, 1 + np.prod(shape, dtype=int)) * 1.7).reshape(shape)
    values = values + 1j * np.cos(values * 5) if "complex" in dtype else values
    return t.tensor(values, dtype=getattr(t, dtype), requires_grad=True)


def function(t, forward, backward=None, **members):
    """A Function named Custom. By default its backward triples each gradient."""
    backward = backward or (lambda ctx, *grads: tuple(3 * grad for grad in grads))
    members = {"forward": forward, "backward": backward, **members}
    statics = {name: staticmethod(member) for name, member in members.items()}
    return type("Custom", (t.autograd.Function,), statics)
