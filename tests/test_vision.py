"""The stand-ins for torchvision's operators. tests/ecosystem compares them with the real ones."""

import pytest

import mytorch
from mytorch.nn import functional as F

mytorch.ops.load_library("torchvision/_C.so")  # no such file: it is never opened
ops = mytorch.ops.torchvision

RAMP = mytorch.arange(16.0).view(1, 1, 4, 4)
WHOLE = mytorch.tensor([[0.0, 0, 0, 4, 4]])


def test_nms_spares_a_box_whose_rival_was_suppressed():
    left = mytorch.arange(301.0)[:, None]  # a chain that crosses several blocks
    boxes = left * mytorch.tensor([1, 0, 1, 0]) + mytorch.tensor([0, 0, 2, 1])
    assert ops.nms(boxes, left[:, 0], 0.3).tolist() == list(range(300, -1, -2))


def test_regions_over_the_whole_image_are_ordinary_pooling():
    assert ops.roi_align(RAMP, WHOLE, 1.0, 2, 2, -1, True).equal(F.avg_pool2d(RAMP, 2))
    maxima, places = ops.roi_pool(RAMP, WHOLE, 0.75, 2, 2)
    assert maxima.tolist() == places.tolist() == F.max_pool2d(RAMP, 2).tolist()


@pytest.mark.parametrize(
    "name, options",
    [("roi_align", (2, False)), ("ps_roi_align", (0,)), ("roi_pool", ()), ("ps_roi_pool", ())],
)
def test_gradients_of_regions_that_cross_the_edges(name, options):
    mytorch.manual_seed(0)
    image = mytorch.randn(2, 4, 3, 3, dtype=mytorch.float64, requires_grad=True)
    rois = mytorch.tensor([[1, 0.7, -1.2, 5, 4]], dtype=mytorch.float64)
    assert mytorch.autograd.gradcheck(
        lambda x: getattr(ops, name)(x, rois, 1.0, 2, 2, *options)[0], image
    )


def test_deformable_convolution_with_whole_offsets_is_a_shifted_one():
    mytorch.manual_seed(0)
    image, weight, bias = mytorch.randn(2, 4, 5, 6), mytorch.randn(6, 2, 3, 3), mytorch.randn(6)
    offset, settings = mytorch.ones(2, 18, 3, 4), (1, 1, 0, 0, 1, 1, 2, 1, False)
    result = ops.deform_conv2d(image, weight, offset, mytorch.empty(0), bias, *settings)
    expected = F.conv2d(F.pad(image, (-1, 1, -1, 1)), weight, bias, groups=2)
    mytorch.testing.assert_close(result, expected)


def test_bad_regions_and_missing_operators_are_refused():
    for rois in (WHOLE + 1, WHOLE * mytorch.nan, WHOLE[:, :4]):
        with pytest.raises(RuntimeError, match="rois"):
            ops.roi_align(RAMP, rois, 1.0, 2, 2, -1, True)
    with pytest.raises(NotImplementedError, match="box_iou_rotated"):
        ops.box_iou_rotated(WHOLE, WHOLE)
