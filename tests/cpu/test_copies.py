"""The special cases of the copy kernel."""

import numpy as np
import pytest
import torch

import mytorch

LAYOUTS = {
    "transposed": lambda x: x.T.contiguous(),
    "transposed and converted": lambda x: x.T.contiguous() + x.T,
    "every other": lambda x: x[:, 1::2].contiguous(),
    "reversed": lambda x: x.flip(1),
    "shifted": lambda x: x.roll(3, 1),
    "broadcast": lambda x: x[:, :1].expand_as(x).contiguous(),
    "complex64": lambda x: x.cfloat().cdouble(),
    "complex32": lambda x: x.chalf().cfloat(),
}


@pytest.mark.filterwarnings("ignore:ComplexHalf")
@pytest.mark.parametrize("dtype", ["uint8", "bfloat16", "float32", "int64", "complex128"])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_layouts(layout, dtype):
    values = np.random.default_rng(0).integers(0, 100, (43, 1031))
    ours, theirs = (
        LAYOUTS[layout](lib.tensor(values).to(getattr(lib, dtype))) for lib in (mytorch, torch)
    )
    assert ours.tolist() == theirs.tolist()


def test_every_bfloat16_rounds_to_nearest_even():
    lows = np.array([0, 1, 0x7FFF, 0x8000, 0x8001, 0xFFFF], np.uint32)
    values = (np.arange(2**16, dtype=np.uint32)[:, None] << 16 | lows).view(np.float32)
    for part in values, values[~np.isnan(values)]:
        ours, theirs = (lib.tensor(part).bfloat16().float().numpy() for lib in (mytorch, torch))
        np.testing.assert_array_equal(ours, theirs)
