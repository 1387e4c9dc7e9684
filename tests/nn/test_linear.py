import numpy as np
import pytest
import torch

import mytorch


@pytest.mark.parametrize(
    ("name", "args", "widths"),
    [
        ("Linear", (7, 5), [7]),
        ("Linear", (7, 5, False), [7]),
        ("Bilinear", (3, 4, 5), [3, 4]),
        ("Bilinear", (3, 4, 5, False), [3, 4]),
        ("Identity", (3, "unused"), [2]),
    ],
)
def test_layer_matches_pytorch(name, args, widths):
    def run(lib):
        lib.manual_seed(0)
        layer = getattr(lib.nn, name)(*args)
        state = {key: value.tolist() for key, value in layer.state_dict().items()}
        return repr(layer), state, layer(*(lib.rand(2, 3, width) for width in widths))

    *ours, output = run(mytorch)
    *theirs, expected = run(torch)
    assert ours == theirs
    np.testing.assert_allclose(output.detach().numpy(), expected.detach().numpy(), atol=1e-6)


@pytest.mark.parametrize("by_columns", [False, True])
def test_the_weight_gradient_has_the_weights_layout(by_columns):
    weight = (mytorch.ones(4, 5).t() if by_columns else mytorch.ones(5, 4)).requires_grad_()
    output = mytorch.nn.functional.linear(mytorch.ones(2, 3, 4), weight)
    assert output._base is None
    (grad,) = mytorch.autograd.grad(output.sum(), weight)
    assert grad.stride() == weight.stride()


@pytest.mark.parametrize(
    "call",
    [
        lambda lib, x: lib.nn.functional.linear(x, x, x[0]),
        lambda lib, x: lib.nn.functional.scaled_dot_product_attention(x, x, x, x),
        lambda lib, x: lib.nn.functional.bilinear(x, x, x.expand(2, 2, 2)),
        lambda lib, x: x @ x[0],
        lambda lib, x: x.mv(x[0]),
        lambda lib, x: x.inner(x),
        lambda lib, x: x[0].inner(x[0]),
        lambda lib, x: x.addbmm(x[None], x[None]),
        lambda lib, x: lib.einsum("ij,jk", x, x),
        lambda lib, x: lib.einsum("ij,ij->ij", x, x),
    ],
)
def test_autocast_dtype_matches_pytorch(call):
    def run(lib):
        with lib.autocast("cpu"):
            return str(call(lib, lib.ones(2, 2)).dtype).split(".")[-1]

    assert run(mytorch) == run(torch)
