"""Bytes are resized in fixed point, by kernels that no other dtype uses."""

import pytest

import mytorch
import mytorch.nn.functional as F

pytestmark = pytest.mark.cuda


@pytest.mark.parametrize("mode", ["bilinear", "bicubic"])
def test_resized_bytes_equal_those_of_the_cpu(mode):
    image = (mytorch.arange(3 * 9 * 11) * 37 % 256).to(mytorch.uint8).view(1, 3, 9, 11)
    on_host, on_device = (
        F.interpolate(x, (4, 14), mode=mode, antialias=True) for x in (image, image.cuda())
    )
    assert on_device.tolist() == on_host.tolist()
