import pytest
import torch

import mytorch

LAYERS = {
    "Dropout": (5, 6),
    "Dropout1d": (5, 6, 2),
    "Dropout2d": (5, 6, 2, 2),
    "Dropout3d": (6, 2, 2, 2),
    "AlphaDropout": (5, 6),
    "FeatureAlphaDropout": (5, 6, 2),
}


@pytest.mark.parametrize("name", LAYERS)
def test_layer_matches_pytorch(name):
    def run(lib):
        lib.manual_seed(4)
        layer, values = getattr(lib.nn, name)(0.25), lib.rand(LAYERS[name])
        dropped = layer(values).flatten().tolist()
        return dropped, repr(layer), layer.eval()(values).tolist() == values.tolist()

    ours, theirs = run(mytorch), run(torch)
    assert ours[0] == pytest.approx(theirs[0], abs=1e-6)
    assert ours[1:] == theirs[1:]


@pytest.mark.parametrize("name", LAYERS)
def test_inplace_layer_writes_its_input_and_passes_gradients(name):
    def run(inplace):
        mytorch.manual_seed(4)
        leaf = mytorch.rand(LAYERS[name], requires_grad=True)
        hidden = leaf * 2
        result = getattr(mytorch.nn, name)(0.25, inplace)(hidden)
        assert (result is hidden) == inplace
        result.sum().backward()
        return result.tolist(), leaf.grad.tolist()

    assert run(True) == run(False)


@pytest.mark.parametrize("p", [-0.1, 1.1, float("nan")])
def test_bad_probability_is_refused(p):
    with pytest.raises(ValueError, match="between 0 and 1"):
        mytorch.nn.Dropout(p)
