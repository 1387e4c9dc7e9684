import pytest
import torch

import mytorch
from mytorch.nn import functional as F
from ops.compare import assert_match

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
        ({"size": 2, "mode": "trilinear"}, NotImplementedError),
    ],
)
def test_bad_arguments(options, error):
    with pytest.raises(error):
        mytorch.nn.functional.interpolate(mytorch.ones(1, 1, 2, 2), **options)


def resized(lib, shape, size, dtype, last, **options):
    """The result, and for floats a gradient."""
    lib.manual_seed(0)
    x = (lib.rand(shape) * (256 if dtype == "uint8" else 1)).to(getattr(lib, dtype))
    x = x.contiguous(memory_format=lib.channels_last) if last else x
    y = lib.nn.functional.interpolate(x.requires_grad_(dtype != "uint8"), size, **options)
    seed = lib.rand(y.shape).contiguous(
        memory_format=lib.channels_last if last else lib.contiguous_format
    )
    return [y, y.stride(), *(lib.autograd.grad(y, x, seed) if x.requires_grad else ())]


@pytest.mark.parametrize("dtype", ["float32", "uint8"])
@pytest.mark.parametrize(("channels", "last"), [(2, False), (3, True), (37, True)])
@pytest.mark.parametrize(
    ("mode", "antialias"),
    [
        ("nearest", False),
        ("bilinear", False),
        ("bicubic", False),
        ("bilinear", True),
        ("bicubic", True),
        ("lanczos", True),
    ],
)
def test_every_path_of_the_kernel(dtype, channels, last, mode, antialias):
    for size in [(41, 131), (9, 37), (31, 11), (5, 61), (17, 3), (2, 150)]:
        arguments = ((2, channels, 17, 61), size, dtype, last)
        ours, theirs = (
            resized(lib, *arguments, mode=mode, antialias=antialias) for lib in (mytorch, torch)
        )
        assert_match(ours, theirs, 8)


@pytest.mark.parametrize("dtype", [mytorch.bfloat16, mytorch.float16])
def test_16_bit_images_are_rounded_once(dtype):
    x = mytorch.rand(2, 3, 9, 20).to(dtype)
    for size in [(4, 33), (20, 7)]:
        wide = F.interpolate(x.float(), size, mode="bicubic", antialias=True)
        assert F.interpolate(x, size, mode="bicubic", antialias=True).equal(wide.to(dtype))


def test_an_infinity_reaches_only_the_outputs_that_read_it():
    x = mytorch.zeros(1, 1, 1, 64)
    x[..., 20] = mytorch.inf
    for width in (9, 40, 100):
        y = F.interpolate(x, (1, width), mode="bilinear", antialias=True)
        assert (~y.isfinite()).equal(
            ~F.interpolate(x.double(), (1, width), mode="bilinear", antialias=True).isfinite()
        )


@pytest.mark.parametrize("dtype", [mytorch.bool, mytorch.int64, mytorch.complex64])
def test_nearest_takes_any_dtype(dtype):
    x = mytorch.tensor([[[1, 0]]]).to(dtype)
    assert F.interpolate(x, 4).tolist() == [[[1, 1, 0, 0]]]


@pytest.mark.parametrize(("rank", "mode"), [(2, "bilinear"), (2, "bicubic"), (3, "bilinear")])
@pytest.mark.parametrize("padding", ["zeros", "border", "reflection"])
def test_grid_sample_has_second_derivatives(rank, mode, padding):
    mytorch.manual_seed(0)
    x = mytorch.rand(1, 2, *[3] * rank).double().requires_grad_()
    grid = (mytorch.rand(1, *[1] * (rank - 1), 4, rank).double() * 3 - 1.5).requires_grad_()
    assert mytorch.autograd.gradgradcheck(
        lambda *both: F.grid_sample(*both, mode, padding, False), (x, grid)
    )


@pytest.mark.parametrize("mode", ["bilinear", "nearest", "bicubic"])
@pytest.mark.parametrize("padding", ["zeros", "border", "reflection"])
def test_wild_coordinates_leave_the_other_samples_alone(mode, padding):
    wild = [mytorch.nan, mytorch.inf, -mytorch.inf, 1e30, -1e30, 3e9]
    grid = mytorch.tensor([[0, 0], *([w, 0] for w in wild), *([0, w] for w in wild)]).view(
        1, 1, -1, 2
    )
    x = mytorch.arange(9.0).view(1, 1, 3, 3).requires_grad_()
    y = F.grid_sample(x, grid.requires_grad_(), mode, padding, False)
    y.sum().backward()
    assert y[0, 0, 0, 0].item() == 4 and grid.grad[0, 0, 0].isfinite().all()


def test_deprecated_names_warn():
    x = mytorch.rand(1, 1, 2, 2)
    with pytest.warns(UserWarning, match="deprecated"):
        assert F.upsample_bilinear(x, 3).equal(mytorch.nn.UpsamplingBilinear2d(3)(x))
        assert F.upsample_nearest(x, 3).equal(F.upsample(x, 3))
