import pytest
import torch

import mytorch

LIBRARIES = (mytorch, torch)
QUIET = pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::UserWarning")
# Elsewhere PyTorch's engine is QNNPACK, which rounds otherwise and lacks several layers.
needs_fbgemm = pytest.mark.skipif(
    "fbgemm" not in torch.backends.quantized.supported_engines, reason="PyTorch has no FBGEMM here"
)


def agree(ours, theirs, steps=0, tolerance=1e-5):
    """Quantized tensors have one grid, and codes at most `steps` apart."""
    if isinstance(theirs, dict):
        assert list(ours) == list(theirs)
        ours, theirs = list(ours.values()), list(theirs.values())
    if isinstance(theirs, (list, tuple)):
        for pair in zip(ours, theirs, strict=True):
            agree(*pair, steps, tolerance)
    elif isinstance(theirs, float):
        assert ours == pytest.approx(theirs, rel=tolerance)
    elif not isinstance(theirs, torch.Tensor):
        assert str(ours) == str(theirs)
    elif theirs.is_quantized:
        agree((ours.dtype, ours.qscheme()), (theirs.dtype, theirs.qscheme()))
        each = ("q_per_channel_scales", "q_per_channel_zero_points", "q_per_channel_axis")
        for name in each if "channel" in str(theirs.qscheme()) else ("q_scale", "q_zero_point"):
            agree(getattr(ours, name)(), getattr(theirs, name)(), 0, tolerance)
        codes = torch.from_numpy(ours.int_repr().numpy()).long()
        torch.testing.assert_close(codes, theirs.int_repr().long(), atol=steps, rtol=0)
    else:
        values = torch.from_numpy(ours.detach().numpy())
        torch.testing.assert_close(values, theirs.detach(), atol=tolerance, rtol=tolerance)


def compare(program, **limits):
    results = []
    for lib in LIBRARIES:
        lib.manual_seed(0)
        results.append(program(lib))
    agree(*results, **limits)
    return results[0]
