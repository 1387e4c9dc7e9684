import pytest
import torch

import mytorch

TARGETS = [
    *({"size": size} for size in (1, 4, 7, 23)),
    *({"scale_factor": factor} for factor in (0.6, 1.2, 1.7, 2, 2.2)),
    {"scale_factor": 1.7, "recompute_scale_factor": True},
]


@pytest.mark.parametrize("mode", ["nearest", "nearest-exact"])
@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("shape", [(2, 2, 14), (2, 2, 4, 6), (1, 2, 3, 4, 5), (0, 2, 3)])
def test_upsample_matches_pytorch(shape, target, mode):
    def run(lib):
        lib.manual_seed(0)
        x, layer = lib.rand(shape), lib.nn.Upsample(mode=mode, **target)
        y = layer(x)
        return repr(layer), y.shape, y.tolist()

    assert run(mytorch) == run(torch)


def test_gradient_counts_the_copies_and_channels_last_survives():
    x = mytorch.rand(2, 3, 2, 2).to(memory_format=mytorch.channels_last).requires_grad_()
    y = mytorch.nn.UpsamplingNearest2d(size=(3, 4))(x)
    y.sum().backward()
    assert y.is_contiguous(memory_format=mytorch.channels_last)
    assert x.grad[1, 2].tolist() == [[4, 4], [2, 2]]


@pytest.mark.parametrize(
    ("options", "error"),
    [
        ({}, ValueError),
        ({"size": 2, "scale_factor": 2}, ValueError),
        ({"size": (2,)}, ValueError),
        ({"size": 2, "align_corners": False}, ValueError),
        ({"size": 2, "recompute_scale_factor": True}, ValueError),
        ({"size": 2.0}, TypeError),
        ({"scale_factor": 0}, RuntimeError),
        ({"size": 2, "mode": "bilinear"}, NotImplementedError),
    ],
)
def test_bad_arguments(options, error):
    with pytest.raises(error):
        mytorch.nn.functional.interpolate(mytorch.ones(1, 1, 2, 2), **options)
