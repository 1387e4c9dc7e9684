import math

import pytest

import mytorch as mt
import mytorch.nn.functional as F

pytestmark = pytest.mark.cuda

# Teams within a warp, of several warps and of a whole block; then rows too long for registers.
ROWS = [(300, 10), (70, 64), (21, 768), (5, 1001), (3, 8192), (2, 20000), (2, 9001)]


@pytest.mark.parametrize("shape", [*ROWS, (3, 21, 50), (2, 3000, 3)])
@pytest.mark.parametrize("function", [mt.softmax, mt.log_softmax])
def test_softmax(check, shape, function):
    check(lambda x: function(x, 1), mt.randn(shape) * 3, gradients=True)


def test_softmax_of_16_bit_rows(check):
    x = mt.randn(9, 4000).bfloat16()
    check(lambda x: x.softmax(1), x, gradients=True)
    check(lambda x: x.log_softmax(1, dtype=mt.float32), x)


def test_softmax_with_masks_and_nan(check):
    x = mt.randn(5, 20000)
    x[0, 3:] = x[1, :-3] = x[2] = -math.inf
    x[3, 17000], x[4, 5] = math.nan, math.inf
    check(lambda x: (x.softmax(1), x.log_softmax(1)), x)


@pytest.mark.parametrize("shape", ROWS)
def test_layer_norm(check, shape):
    inputs = mt.randn(shape) + 3, mt.randn(shape[1]), mt.randn(shape[1])
    check(lambda x, w, b: F.layer_norm(x, shape[1:], w, b), *inputs, gradients=True)


def test_layer_norm_variants(check):
    x, w = mt.randn(1100, 32), mt.randn(32)
    check(lambda x, w, b: F.layer_norm(x.detach(), [32], w, b), x, w, w, gradients=True)
    check(lambda x, b: F.layer_norm(x, [32], None, b), x, w, gradients=True)
    check(lambda x: F.layer_norm(x, [32]), x, gradients=True)
    check(lambda x, w: F.rms_norm(x, [32], w), x.bfloat16(), w.bfloat16(), gradients=True)
    check(lambda x, w: F.layer_norm(x, [32], w), x[:0], w, gradients=True)


@pytest.mark.parametrize("shape", [(3, 6, 12, 12), (2, 6, 7, 9), (50, 24), (4, 3, 100, 100)])
def test_group_norm(check, shape):
    inputs = mt.randn(shape), mt.randn(shape[1]), mt.randn(shape[1])
    check(lambda x, w, b: F.group_norm(x, 3, w, b), *inputs, gradients=True)


def batch_norm(training):
    def function(x, weight, bias, mean, variance):
        mean, variance = mean.detach(), variance.detach()
        return F.batch_norm(x, mean, variance, weight, bias, training), mean, variance

    return function


@pytest.mark.parametrize(
    ("shape", "layout"),
    [
        ((4, 12, 8, 8), mt.contiguous_format),
        ((40, 3, 32, 32), mt.contiguous_format),
        ((200, 2, 7, 7), mt.contiguous_format),
        ((4, 40, 3, 3), mt.channels_last),
        ((8, 32, 20, 20), mt.channels_last),
        ((9, 3, 21, 21), mt.channels_last),
    ],
)
@pytest.mark.parametrize("dtype", [mt.float32, mt.bfloat16])
@pytest.mark.parametrize("training", [True, False])
def test_batch_norm(check, shape, layout, dtype, training):
    x = (mt.randn(shape) + 2).to(dtype).contiguous(memory_format=layout)
    check(batch_norm(training), x, *(mt.rand(4, shape[1]) + 0.5), gradients=True)


def test_variances_are_accurate_far_from_zero(check):
    x = mt.randn(40, 4, 1000) + 10000
    x[0, :, 0] = 9000  # an outlier where the sums begin
    check(batch_norm(True), x, *mt.ones(4, 4))
    check(lambda x: F.layer_norm(x, [1000]), x, tolerance=1e-3)


@pytest.mark.parametrize("shape", [(2000, 7), (9000, 7), (5, 7, 30, 30)])
@pytest.mark.parametrize("reduction", ["none", "mean", "sum"])
def test_nll_loss(check, shape, reduction):
    def loss(scores, target, weight):
        return F.nll_loss(scores, target, weight.detach(), ignore_index=2, reduction=reduction)

    target = mt.randint(0, 7, shape[:1] + shape[2:])
    check(loss, -mt.rand(shape), target, mt.rand(7), gradients=True)


def test_a_bad_target_is_raised_by_the_next_wait():
    scores = mt.zeros(3, 5).cuda()
    with pytest.raises(
        IndexError, match=r"Target 9 is out of bounds. There are 5 classes \(sample 1\)"
    ):
        F.nll_loss(scores, mt.tensor([0, 9, 1]).cuda()).item()
    assert F.nll_loss(scores, mt.tensor([0, 4, 1]).cuda()).item() == 0


@pytest.mark.parametrize("shape", [(3000, 10), (9, 1001), (3, 20000)])
@pytest.mark.parametrize("reduction", ["none", "mean"])
def test_fused_cross_entropy(check, shape, reduction):
    def loss(scores, target, weight):
        return F.cross_entropy(scores, target, weight.detach(), reduction=reduction)

    target = mt.randint(0, shape[1], shape[:1])
    target[1] = -100
    check(loss, mt.randn(shape) * 3, target, mt.rand(shape[1]), gradients=True)


def test_cross_entropy_under_autocast_is_float32(check):
    def loss(scores, target):
        with mt.autocast(scores.device.type, mt.bfloat16):
            return F.cross_entropy(scores, target)

    scores, target = mt.randn(4, 64).bfloat16(), mt.arange(4)
    check(loss, scores, target, gradients=True)
    scores[range(4), target] = 12  # 1 - probability is too small to survive rounding to 16 bits
    check(loss, scores, target, gradients=True, tolerance=2e-2)


def test_scores_may_be_overwritten_after_cross_entropy(check):
    def loss(x, target):
        scores = x * 2
        result = F.cross_entropy(scores, target)
        scores.zero_()
        return result

    check(loss, mt.randn(4, 6), mt.arange(4), gradients=True)
