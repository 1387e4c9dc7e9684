"""The int8 kernels against float64, in which their sums are exact."""

import pytest

import mytorch
from mytorch.ao.nn.quantized import dynamic
from mytorch.ao.nn.quantized import functional as QF
from mytorch.nn import functional as F

from_codes = mytorch._make_per_tensor_quantized_tensor


@pytest.fixture(autouse=True, params=["onednn", "portable"])
def _path(request):
    mytorch.manual_seed(0)
    with mytorch.backends.mkldnn.flags(enabled=request.param == "onednn"):
        yield


@pytest.mark.parametrize("weight", [127, -128])
@pytest.mark.parametrize("rows", [1, 4, 70])
def test_extreme_codes_do_not_saturate(rows, weight):
    depth, total = 256, 256 * 255 * weight
    w = from_codes(mytorch.full((40, depth), weight, dtype=mytorch.int8), 1.0, 0)
    x = from_codes(mytorch.full((rows, depth), 255, dtype=mytorch.uint8), 1.0, 0)
    # The bias cancels the sum, and the scale is 1, so an error of 1 would show.
    bias = mytorch.full((40,), 7.0 - total)
    assert QF.linear(x, w, bias, 1.0, 100).int_repr().unique().tolist() == [107]
    image = x.view(1, 4, 8, -1).repeat(1, 4, 1, 1)
    result = QF.conv2d(image, w.view(40, 16, 4, 4), bias, scale=1.0, zero_point=100)
    assert result.int_repr().unique().tolist() == [107]


@pytest.mark.parametrize("quad", [(255, 1, 255, 1), (0, 255, 255, 0), (128,) * 4, (129, 128, 0, 0)])
@pytest.mark.parametrize(("channels", "groups"), [(4, 1), (16, 1), (8, 2), (32, 2)])
def test_pairs_at_the_edge_of_saturation(quad, channels, groups):
    codes = mytorch.tensor(quad, dtype=mytorch.uint8).repeat(1, 6, 6, channels // 4).movedim(-1, 1)
    w = from_codes(mytorch.full((6, channels // groups, 3, 3), -128, dtype=mytorch.int8), 1.0, 0)
    bias = mytorch.full((6,), 128.0 * sum(quad) * w[0].numel() / 4)
    result = QF.conv2d(from_codes(codes, 1.0, 0), w, bias, groups=groups, zero_point=100)
    assert result.int_repr().unique().tolist() == [100]


def random_codes(shape, zero_point, dtype=mytorch.uint8):
    limits = mytorch.iinfo(dtype)
    return from_codes(
        mytorch.randint(limits.min, limits.max + 1, shape, dtype=dtype), 1, zero_point
    )


def check(quantized, exact, x, shape, symmetric, *settings):
    codes = mytorch.randint(-128, 128, shape, dtype=mytorch.int8)
    zeros = mytorch.randint(-9, 9, shape[:1]) * (not symmetric)
    scales = 2.0 ** mytorch.randint(-2, 1, shape[:1])
    w, bias = mytorch._make_per_channel_quantized_tensor(codes, scales, zeros, 0), scales * 640
    values = exact(x.dequantize().double(), w.dequantize().double(), bias.double(), *settings)
    expected = mytorch.quantize_per_tensor(values.float(), 1024, 100, x.dtype)
    assert quantized(x, w, bias, *settings, scale=1024.0, zero_point=100).equal(expected)


@pytest.mark.parametrize("symmetric", [True, False])
@pytest.mark.parametrize(
    ("rows", "depth", "filters"),
    [
        ((), 1, 1),
        ((0,), 8, 3),
        ((3,), 67, 45),
        ((2, 4), 130, 8),
        ((2, 150), 33, 70),
        ((1,), 600, 600),
    ],
)
def test_linear_is_exact(rows, depth, filters, symmetric):
    for dtype in (mytorch.uint8, mytorch.int8):
        x = random_codes((*rows, depth), 93, dtype)
        check(QF.linear, F.linear, x, (filters, depth), symmetric)


@pytest.mark.parametrize("symmetric", [True, False])
@pytest.mark.parametrize(
    ("input", "weight", "settings"),
    [
        ((2, 3, 11), (5, 3, 4), (2, 3, 2, 1)),
        ((2, 16, 9, 8), (40, 16, 3, 3), (1, 1, 1, 1)),
        ((3, 1, 8, 8), (6, 1, 3, 2), ((2, 1), (4, 0), (1, 3), 1)),
        ((2, 12, 6, 6), (12, 1, 3, 3), (1, 1, 1, 12)),
        ((2, 6, 6, 6), (12, 1, 3, 3), (2, 1, 1, 6)),
        ((2, 6, 5, 5), (10, 3, 2, 2), (1, 0, 1, 2)),
        ((2, 16, 5, 5), (16, 8, 1, 1), (2, 0, 1, 2)),
        ((20, 8, 1, 1), (16, 4, 1, 1), (3, 0, 2, 2)),
        ((20, 8, 3, 3), (9, 8, 3, 3), (1, 0, 1, 1)),
        ((5, 4, 32, 32), (64, 4, 1, 1), (1, 0, 1, 1)),
        ((2, 4, 4, 5, 6), (7, 4, 2, 3, 1), (1, (1, 0, 2), 1, 1)),
        ((0, 4, 5, 5), (7, 4, 2, 2), (1, 1, 1, 1)),
    ],
)
def test_convolution_is_exact(input, weight, settings, symmetric):
    name = f"conv{len(weight) - 2}d"
    check(
        getattr(QF, name), getattr(F, name), random_codes(input, 93), weight, symmetric, *settings
    )


@pytest.mark.parametrize("rows", [1, 30])
def test_dynamic_linear_quantizes_its_input_to_seven_bits(rows):
    layer, x = dynamic.Linear.from_float(mytorch.nn.Linear(50, 20)), mytorch.randn(50, rows).t()
    rounded = mytorch.quantize_per_tensor_dynamic(x, mytorch.quint8, True).dequantize()
    mytorch.testing.assert_close(
        layer(x), F.linear(rounded, layer.weight().dequantize(), layer.bias())
    )
    with pytest.raises(RuntimeError, match="finite"):
        layer(x * mytorch.nan)


def test_bad_operands_are_refused():
    x, w = random_codes((2, 4, 3, 3), 0), random_codes((6, 4, 2, 2), 0, mytorch.int8)
    for message, call in {
        "4 channels, but got 3": lambda: QF.conv2d(x[:, :3], w, None),
        "Kernel size": lambda: QF.conv2d(x, w, None, dilation=5),
        "stride": lambda: QF.conv2d(x, w, None, stride=0),
        "4 groups": lambda: QF.conv2d(x, w, None, groups=4),
        "16 features, but got 36": lambda: QF.linear(x.flatten(1), w.flatten(1)),
        "2 dimensions": lambda: QF.linear(x, w),
        r"shape \[6\]": lambda: QF.conv2d(x, w, mytorch.ones(5)),
        "zero_point 256": lambda: QF.conv2d(x, w, None, zero_point=256),
        "is qint8": lambda: QF.conv2d(x, w.dequantize(), None),
        "QuantStub": lambda: QF.linear(x.dequantize(), w),
    }.items():
        with pytest.raises(RuntimeError, match=message):
            call()
