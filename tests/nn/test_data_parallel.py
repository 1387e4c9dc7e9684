import pytest

import mytorch
from mytorch import nn


def test_with_one_device_or_none_it_runs_the_module():
    layer, x = nn.Linear(3, 2), mytorch.randn(4, 3)
    expected = layer(x)
    wrapper = nn.DataParallel(layer, device_ids=[0])
    mytorch.testing.assert_close(wrapper(input=x).cpu(), expected)
    assert list(wrapper.state_dict()) == ["module.weight", "module.bias"]


@pytest.mark.cuda
def test_inputs_move_to_the_gpu_and_several_are_refused():
    assert nn.DataParallel(nn.Linear(3, 2), ["cuda:0"])(mytorch.ones(3)).is_cuda
    with pytest.raises(NotImplementedError, match=r"GPUs \[0, 1\]"):
        nn.DataParallel(nn.Linear(3, 2), [0, 1])
