import pytest

import mytorch as mt
import mytorch.nn.functional as F

pytestmark = pytest.mark.cuda

POOLS = {
    "overlapping": lambda x: F.max_pool2d(x, 3, 2, 1, return_indices=True),
    "dilated": lambda x: F.max_pool2d(x, (3, 2), (1, 3), 1, (2, 3), ceil_mode=True),
    "adaptive_max": lambda x: F.adaptive_max_pool2d(x, (5, 30), return_indices=True),
    "average": lambda x: F.avg_pool2d(x, 3, 2, 1, ceil_mode=True),
    "unpadded_average": lambda x: F.avg_pool2d(x, 4, (3, 5), 2, count_include_pad=False),
    "adaptive_average": lambda x: F.adaptive_avg_pool2d(x, (7, 3)),
}


@pytest.mark.parametrize("pool", POOLS)
@pytest.mark.parametrize("layout", [mt.contiguous_format, mt.channels_last])
def test_pools(check, pool, layout):
    x = mt.randint(0, 9, (3, 8, 18, 21)).float().contiguous(memory_format=layout)
    check(POOLS[pool], x, gradients=True)


def test_volumes_of_16_bit_channels(check):
    x = mt.randn(2, 16, 5, 6, 7).half().contiguous(memory_format=mt.channels_last_3d)
    check(lambda x: F.max_pool3d(x, 3, 2, 1), x, gradients=True)
    check(lambda x: F.avg_pool3d(x, 2, 1), x, gradients=True)


def test_places_beyond_16_bits(check):
    check(lambda x: F.max_pool2d(x, 2), mt.randn(1, 1, 200, 200), gradients=True)
