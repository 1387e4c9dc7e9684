import pytest
import torch

import mytorch


@pytest.mark.parametrize("lib", [torch, mytorch])
def test_checks_raise_their_kind_of_error(lib):
    lib._check(True, lambda: 1 / 0)
    lib._check_tensor_all(lib.ones(2) > 0)
    for check, error in [(lib._check, RuntimeError), (lib._check_index, IndexError)]:
        with pytest.raises(error, match="too 7"):
            check(False, lambda: "too 7")
    with pytest.raises(ValueError, match="Expected cond to be True"):
        lib._check_tensor_all_with(ValueError, lib.arange(2) > 0)
    with pytest.raises(TypeError, match="cond must be a bool"):
        lib._check(1)


def test_softmax_backward_is_the_gradient():
    x, grad = mytorch.randn(3, 4, requires_grad=True), mytorch.randn(3, 4)
    y = x.softmax(0)
    y.backward(grad)
    mytorch.testing.assert_close(mytorch._softmax_backward_data(grad, y, 0, x.dtype), x.grad)


def test_tensors_flatten_and_come_back():
    tensors = [mytorch.arange(6).view(2, 3).T, mytorch.tensor(9)]
    flat = mytorch._utils._flatten_dense_tensors(tensors)
    assert flat.tolist() == [0, 3, 1, 4, 2, 5, 9]
    assert all(map(mytorch.equal, mytorch._utils._unflatten_dense_tensors(flat, tensors), tensors))
