"""The layers pass their settings to their functions, and describe themselves as PyTorch's do."""

import pytest
import torch

import mytorch
from ops.compare import assert_match, build
from ops.table import T, case, index

PLAIN = "Sigmoid LogSigmoid Tanh Tanhshrink Softsign Softmax2d ReLU GELU PReLU"
IN_PLACE = "ReLU ReLU6 LeakyReLU ELU CELU SELU SiLU Mish Hardsigmoid Hardswish Hardtanh"
ACTIVATIONS = [
    *((name, case()) for name in PLAIN.split()),
    *((name, case(inplace=True)) for name in IN_PLACE.split()),
    *((name, case(0.7)) for name in "LeakyReLU ELU CELU Hardshrink Softshrink".split()),
    *((name, case(2, 3)) for name in "Threshold Hardtanh Softplus PReLU".split()),
    *((name, case(1)) for name in "GLU Softmax Softmin LogSoftmax".split()),
    ("GELU", case("tanh")),
]

PAIR, CLASSES = case(T(4, 3), T(4, 3, low=0, high=1)), case(T(4, 3), index(4, high=3))
WEIGHT, SIGNS = T(3, low=1), T(values=[1, -1, 1, -1])
LOSSES = [
    ("CrossEntropyLoss", case(WEIGHT, ignore_index=1, label_smoothing=0.1), CLASSES),
    ("NLLLoss", case(WEIGHT, ignore_index=1), CLASSES),
    *((name, case(), PAIR) for name in ("MSELoss", "L1Loss", "SoftMarginLoss")),
    ("SmoothL1Loss", case(beta=2), PAIR),
    ("HuberLoss", case(delta=2), PAIR),
    ("BCELoss", case(WEIGHT), case(T(4, 3, low=0, high=1), T(4, 3, low=0, high=1))),
    ("BCEWithLogitsLoss", case(WEIGHT, pos_weight=WEIGHT), PAIR),
    ("MultiLabelSoftMarginLoss", case(WEIGHT), PAIR),
    ("KLDivLoss", case(log_target=True), PAIR),
    ("PoissonNLLLoss", case(False, True, eps=0.1), case(T(4, low=1), T(4, low=1))),
    ("GaussianNLLLoss", case(full=True, eps=2), case(T(4), T(4), T(4, low=1))),
    ("HingeEmbeddingLoss", case(2), case(T(4), SIGNS)),
    ("MarginRankingLoss", case(2), case(T(4), T(4), SIGNS)),
    ("CosineEmbeddingLoss", case(-0.5), case(T(4, 3), T(4, 3), SIGNS)),
    ("TripletMarginLoss", case(2, 1, 0.1, True), case(T(4, 3), T(4, 3), T(4, 3))),
]


def assert_layer_matches(name, settings, inputs, **more):
    outcomes = []
    for lib in (mytorch, torch):
        args, kwargs, _ = build(lib, settings, "float32")
        layer = getattr(lib.nn, name)(*args, **kwargs, **more)
        tensors = build(lib, inputs, "float32")[0]
        result = layer(*tensors)
        attributes = sorted((k, v) for k, v in vars(layer).items() if not k.startswith("_"))
        state = list(layer.state_dict().items())
        outcomes.append([result, result is tensors[0], repr(layer), attributes, state])
    assert_match(*outcomes)


@pytest.mark.parametrize(("name", "settings"), ACTIVATIONS)
def test_activation(name, settings):
    assert_layer_matches(name, settings, case(T(3, 2, 4)))


@pytest.mark.parametrize(("name", "settings", "inputs"), LOSSES)
@pytest.mark.parametrize("reduction", ["none", "sum"])
def test_loss(name, settings, inputs, reduction):
    assert_layer_matches(name, settings, inputs, reduction=reduction)


def test_distances():
    assert_layer_matches("CosineSimilarity", case(0, 5.0), PAIR)
    assert_layer_matches("PairwiseDistance", case(3, 0.1, True), PAIR)


@pytest.mark.parametrize(
    ("legacy", "reduction"),
    [({"size_average": 0}, "sum"), ({"reduce": False}, "none"), ({"reduce": True}, "mean")],
)
def test_legacy_arguments_choose_the_reduction(legacy, reduction):
    with pytest.warns(UserWarning, match=f"reduction='{reduction}'"):
        assert mytorch.nn.MSELoss(reduction="sum", **legacy).reduction == reduction


def test_a_bad_class_is_named():
    with pytest.raises(IndexError, match=r"Target 7 is out of bounds.* 3 classes \(sample 1\)"):
        mytorch.nn.CrossEntropyLoss()(mytorch.zeros(2, 3), mytorch.tensor([0, 7]))


def test_broadcasting_a_target_warns():
    with pytest.warns(UserWarning, match=r"target size \(\[3\]\).*input size \(\[3, 1\]\)"):
        mytorch.nn.MSELoss()(mytorch.zeros(3, 1), mytorch.zeros(3))
