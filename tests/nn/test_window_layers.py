"""Convolution, pooling and per-channel normalization layers, against PyTorch's."""

import pickle

import numpy as np
import pytest
import torch

import mytorch
from mytorch import nn

LAYERS = [
    ("Conv1d(4, 6, 3, padding=2, padding_mode='circular', groups=2)", (2, 4, 7)),
    ("Conv2d(3, 4, (2, 3), padding='same', dilation=3, padding_mode='reflect')", (3, 8, 8)),
    ("Conv3d(2, 3, 2, stride=2, bias=False)", (1, 2, 4, 5, 4)),
    ("ConvTranspose2d(4, 2, 3, 2, 1, output_padding=1, groups=2)", (2, 4, 3, 3)),
    ("LazyConv2d(4, 3, groups=2)", (2, 6, 5, 5)),
    ("LazyConvTranspose1d(3, 2, bias=False)", (5, 4)),
    ("MaxPool2d(3, 2, 1, ceil_mode=True)", (2, 3, 6, 6)),
    ("AvgPool1d(2, padding=1)", (2, 3, 6)),
    ("AvgPool3d(2, divisor_override=3)", (2, 4, 4, 4)),
    ("AdaptiveMaxPool2d((2, None))", (2, 3, 5, 4)),
    ("AdaptiveAvgPool2d(1)", (2, 3, 5, 4)),
    ("FractionalMaxPool2d((2, 3), output_ratio=0.6)", (2, 3, 9, 11)),
    ("FractionalMaxPool3d(2, (3, 1, 4))", (2, 7, 5, 9)),
    ("LPPool2d(2, 3, 2, ceil_mode=True)", (2, 3, 6, 6)),
    ("BatchNorm1d(3, momentum=None)", (5, 3)),
    ("BatchNorm2d(3, bias=False)", (2, 3, 4, 4)),
    ("BatchNorm3d(3, affine=False, track_running_stats=False)", (2, 3, 2, 2, 2)),
    ("LazyBatchNorm2d()", (2, 3, 4, 4)),
    ("InstanceNorm1d(3, affine=True, track_running_stats=True)", (2, 3, 6)),
    ("InstanceNorm2d(3)", (3, 4, 4)),
    ("LazyInstanceNorm2d()", (2, 3, 4, 4)),
    ("Unfold(2, padding=1)", (2, 3, 4, 4)),
    ("Fold(4, 2, stride=2)", (2, 8, 4)),
]


def history(lib, source, shape):
    """The layer's texts, and its outputs and state over two training steps and an evaluation."""
    lib.manual_seed(0)
    layer = eval(source, vars(lib.nn))
    before = repr(layer)
    values = {f"step {i}": layer.train(i < 2)(lib.randn(shape) + i) for i in range(3)}
    values |= layer.state_dict()
    return (before, repr(layer), *values), [value.detach().numpy() for value in values.values()]


@pytest.mark.parametrize(("source", "shape"), LAYERS)
def test_layer_matches_pytorch(source, shape):
    (texts, values), (expected_texts, expected) = (
        history(m, source, shape) for m in (mytorch, torch)
    )
    assert texts == expected_texts
    for got, wanted in zip(values, expected):
        np.testing.assert_allclose(got, wanted, rtol=1e-5, atol=1e-5)


def test_a_seed_gives_the_same_filters_in_either_format():
    weights = []
    for layout in (mytorch.contiguous_format, mytorch.channels_last):
        layer = nn.Conv2d(3, 4, 3).to(memory_format=layout)
        mytorch.manual_seed(0)
        layer.reset_parameters()
        weights.append(layer.weight.tolist())
    assert weights[0] == weights[1]


def test_transposed_convolution_takes_an_output_size():
    layer, x = nn.ConvTranspose2d(3, 4, 3, 2), mytorch.ones(1, 3, 4, 4)
    assert layer(x, output_size=(1, 4, 10, 9)).shape == (1, 4, 10, 9)
    with pytest.raises(ValueError, match=r"range from \[9, 9\] to \[10, 10\]"):
        layer(x, output_size=(11, 9))


def test_batch_norm_loads_a_state_dict_from_before_it_counted_batches():
    layer = nn.BatchNorm1d(2)
    layer.load_state_dict({name: mytorch.ones(2) for name in [*layer.state_dict()][:4]})
    assert layer.running_mean.tolist() == [1, 1] and layer.num_batches_tracked == 0


def test_a_refused_batch_is_not_counted():
    layer = nn.BatchNorm1d(2)
    with pytest.raises(ValueError, match="more than 1 value"):
        layer(mytorch.ones(1, 2))
    assert layer.num_batches_tracked == 0


def test_lazy_layers_take_their_sizes_from_a_state_dict():
    source = nn.Sequential(nn.Conv1d(2, 3, 2), nn.BatchNorm1d(3))
    lazy = nn.Sequential(nn.LazyConv1d(3, 2), nn.LazyBatchNorm1d())
    lazy.load_state_dict(source.state_dict())
    x = mytorch.randn(2, 2, 5)
    assert lazy(x).tolist() == source(x).tolist()
    assert repr(pickle.loads(pickle.dumps(lazy))) == repr(source)


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("Conv2d(3, 4, 3, groups=2)", "in_channels must be divisible"),
        ("Conv2d(3, 4, 3, groups=0)", "positive integer"),
        ("Conv2d(3, 4, 3, padding='full')", "Invalid padding string"),
        ("Conv2d(3, 4, 3, 2, 'same')", "strided"),
        ("Conv2d(3, 4, 3, padding_mode='wrap')", "padding_mode must be one of"),
        ("ConvTranspose2d(3, 4, 3, padding_mode='reflect')", "padding mode is supported"),
    ],
)
def test_bad_settings_are_refused(source, message):
    with pytest.raises(ValueError, match=message):
        eval(source, vars(nn))
