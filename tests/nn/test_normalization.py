import numpy as np
import pytest
import torch

import mytorch

LAYERS = [
    lambda nn: nn.LayerNorm(5),
    lambda nn: nn.LayerNorm([6, 5], eps=0.1, bias=False),
    lambda nn: nn.LayerNorm(np.int64(5), elementwise_affine=False),
    lambda nn: nn.RMSNorm(5),
    lambda nn: nn.RMSNorm((6, 5), 0.1, False),
    lambda nn: nn.GroupNorm(2, 6),
    lambda nn: nn.GroupNorm(3, 6, bias=False),
    lambda nn: nn.GroupNorm(1, 6, affine=False),
    lambda nn: nn.LocalResponseNorm(3, alpha=0.5),
]


@pytest.mark.parametrize("make", LAYERS)
def test_a_new_layer_is_like_pytorchs(make):
    ours, theirs = make(mytorch.nn), make(torch.nn)
    x = np.random.default_rng(0).standard_normal((2, 6, 5), dtype=np.float32)
    assert repr(ours) == repr(theirs).replace("np.int64(5)", "5")
    assert list(ours.state_dict()) == list(theirs.state_dict())
    expected = theirs(torch.tensor(x)).numpy(force=True)
    np.testing.assert_allclose(ours(mytorch.tensor(x)).numpy(force=True), expected, atol=1e-5)


def test_groups_must_divide_the_channels():
    with pytest.raises(ValueError, match=r"num_channels \(4\).*num_groups \(3\)"):
        mytorch.nn.GroupNorm(3, 4)
