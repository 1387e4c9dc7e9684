import numpy as np
import pytest
import torch

import mytorch
from mytorch.nn import init
from ops.compare import NORMAL_ATOL

CALLS = [
    ("uniform_", (5, 7), (-1, 3)),
    ("normal_", (5, 7), (1, 0.02)),
    ("constant_", (2,), (0.3,)),
    ("ones_", (2,), ()),
    ("zeros_", (2,), ()),
    ("eye_", (3, 5), ()),
    ("dirac_", (6, 2, 3, 4), (2,)),
    ("dirac_", (2, 3, 5), ()),
    ("xavier_uniform_", (4, 3, 2), (1.3,)),
    ("xavier_normal_", (4, 3, 2), (1.3,)),
    ("kaiming_uniform_", (4, 3, 2), (5**0.5,)),
    ("kaiming_normal_", (4, 3, 2), (0, "fan_out", "relu")),
    ("trunc_normal_", (20, 9), ()),
    ("trunc_normal_", (20, 9), (0, 0.02)),
    ("trunc_normal_", (20, 9), (0.5, 2, 1, 2)),
    ("trunc_normal_", (20, 9), (0, 1, -0.1, 0.2)),
    ("sparse_", (9, 4), (0.3,)),
]


@pytest.mark.parametrize(("name", "shape", "args"), CALLS)
def test_values_and_stream_match_pytorch(name, shape, args):
    def run(lib):
        lib.manual_seed(3)
        weight = lib.empty(shape, requires_grad=True)
        assert getattr(lib.nn.init, name)(weight, *args) is weight
        assert weight.grad_fn is None
        return weight.tolist(), lib.rand(1).item()

    (ours, our_next), (theirs, their_next) = run(mytorch), run(torch)
    np.testing.assert_allclose(ours, theirs, rtol=1e-6, atol=NORMAL_ATOL)
    assert our_next == their_next


@pytest.mark.parametrize(("name", "shape", "args"), [*CALLS, ("orthogonal_", (3, 3), ())])
def test_meta_tensors_are_accepted(name, shape, args):
    weight = mytorch.empty(shape, device="meta")
    assert getattr(init, name)(weight, *args) is weight


@pytest.mark.parametrize("name", ["linear", "conv2d", "tanh", "relu", "leaky_relu", "selu"])
def test_gain_matches_pytorch(name):
    for slope in (None, 0.2):
        assert init.calculate_gain(name, slope) == torch.nn.init.calculate_gain(name, slope)


@pytest.mark.parametrize(
    ("call", "error"),
    [
        (lambda: init.calculate_gain("swish"), ValueError),
        (lambda: init.calculate_gain("leaky_relu", True), ValueError),
        (lambda: init.kaiming_normal_(mytorch.empty(3)), ValueError),
        (lambda: init.kaiming_normal_(mytorch.empty(3, 3), mode="fan"), ValueError),
        (lambda: init.eye_(mytorch.empty(3)), ValueError),
        (lambda: init.dirac_(mytorch.empty(3, 3, 3), 2), ValueError),
        (lambda: init.trunc_normal_(mytorch.empty(3), a=1, b=-1), RuntimeError),
        (lambda: init.orthogonal_(mytorch.empty(3)), ValueError),
    ],
)
def test_bad_arguments_are_refused(call, error):
    with pytest.raises(error):
        call()


def test_empty_weight_warns():
    with pytest.warns(UserWarning, match="zero-element"):
        init.kaiming_uniform_(mytorch.empty(3, 0))


def test_old_spelling_warns_and_works():
    with pytest.warns(FutureWarning, match="nn.init.constant_"):
        assert init.constant(mytorch.empty(1), 2).item() == 2


def test_mode_can_skip_initialisation():
    class Skip(mytorch.overrides.TorchFunctionMode):
        def __torch_function__(self, func, types, args=(), kwargs=None):
            assert func is init.uniform_ and (kwargs["a"], kwargs["b"]) == (0.5, 1.0)
            return kwargs["tensor"]

    weight = mytorch.zeros(1)
    with Skip():
        init.uniform_(weight, 0.5)
    assert weight.item() == 0
