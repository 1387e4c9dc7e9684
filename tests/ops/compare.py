"""Builds one case for either library, and compares what comes back."""

import os

import numpy as np
import torch

import mytorch
from ops.table import Named, T

# Where our side of a comparison runs. PyTorch's stays on the CPU.
DEVICE = os.environ.get("MYTORCH_TEST_DEVICE", "cpu")
if DEVICE == "cuda":
    mytorch.backends.cudnn.allow_tf32 = False  # the default, and too coarse to compare

# Relative and absolute.
TOLERANCES = {
    "float16": (2e-3, 2e-3),
    "bfloat16": (1.6e-2, 1.6e-2),
    "float32": (1e-5, 1e-5),
    "float64": (1e-9, 1e-10),
    "complex32": (2e-3, 2e-3),
    "complex64": (1e-5, 1e-5),
    "complex128": (1e-9, 1e-10),
}

# Our normal float32 samples are those of PyTorch's AVX2 build on every processor. Its other builds
# use libm, and differ from that one by up to 17 times float32's epsilon.
NORMAL_ATOL = 0 if torch.backends.cpu.get_cpu_capability().startswith("AVX") else 32 * 2.0**-23


def dtype_name(tensor):
    return str(tensor.dtype).removeprefix("torch.")


def device_for(lib):
    return "cpu" if lib is torch else DEVICE


def scattered(tensor, device="cpu"):
    """The same values with gaps between them, an offset, and the dimensions in reverse order."""
    strides, step = [], 2
    for size in tensor.shape:
        strides.append(step)
        step *= max(size, 1)
    whole = tensor.new_zeros((step + 2,))
    whole.as_strided(tensor.shape, strides, 2).copy_(tensor)
    return whole.to(device).as_strided(tensor.shape, strides, 2).detach()


def build(lib, case, dtype, *, strided=False, grad=False, device=None, widened=False):
    """Returns args, kwargs and the tensors among them that require grad."""
    rng, leaves, device = case.rng(), [], device or device_for(lib)

    def convert(item):
        if isinstance(item, Named):
            return getattr(lib, item.name)
        if type(item) in (list, tuple):
            return type(item)(map(convert, item))
        if not isinstance(item, T):
            return item
        name = item.dtype or dtype
        tensor = lib.tensor(item.draw(rng, name)).to(getattr(lib, name))
        tensor = tensor.double() if widened and tensor.is_floating_point() else tensor
        tensor = scattered(tensor, device) if strided else tensor.to(device)
        if grad and item.grad and name in TOLERANCES:
            leaves.append(tensor.requires_grad_())
        return tensor

    return convert(case.args), {k: convert(v) for k, v in case.kwargs.items()}, leaves


def tensors_in(value):
    if isinstance(value, (list, tuple)):
        return [tensor for item in value for tensor in tensors_in(item)]
    return [value] if hasattr(value, "requires_grad") else []


def to_array(tensor):
    tensor = tensor.cpu()
    wide = {"bfloat16": tensor.float, "complex32": tensor.cfloat}.get(dtype_name(tensor))
    return (wide() if wide else tensor).numpy(force=True)


def assert_values_match(ours, theirs, slack=1, exact=None):
    """`exact` is the result in float64. Being as near to it as PyTorch is also passes."""
    rtol, atol = (slack * bound for bound in TOLERANCES.get(dtype_name(theirs), (0, 0)))
    got, expected = to_array(ours), to_array(theirs)
    if not rtol:
        np.testing.assert_array_equal(got, expected)
        return
    if exact is not None and not np.allclose(got, expected, rtol, atol, equal_nan=True):
        truth = to_array(exact)
        if np.abs(got - truth).max() <= np.abs(expected - truth).max():
            return
    np.testing.assert_allclose(got, expected, rtol, atol)


def assert_match(ours, theirs, slack=1, values=True, exact=None):
    """The same structure, shapes and dtypes, and nearly the same values."""
    if isinstance(theirs, (list, tuple)):
        assert isinstance(ours, (list, tuple))
        assert len(ours) == len(theirs)
        assert getattr(ours, "__match_args__", None) == getattr(theirs, "__match_args__", None)
        for i, pair in enumerate(zip(ours, theirs)):
            assert_match(*pair, slack, values, None if exact is None else exact[i])
    elif hasattr(theirs, "requires_grad"):
        assert (tuple(ours.shape), dtype_name(ours)) == (tuple(theirs.shape), dtype_name(theirs))
        if values:
            assert_values_match(ours, theirs, slack, exact)
    else:
        assert repr(ours) == repr(theirs)
