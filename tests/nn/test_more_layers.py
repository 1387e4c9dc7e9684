import pytest
import torch

import mytorch
from ops.compare import assert_match


def assert_alike(run, slack=4):
    results = []
    for lib in (mytorch, torch):
        lib.manual_seed(0)
        results.append(run(lib))
    assert_match(*results, slack)


LAYERS = [
    ("RReLU", (0.1, 0.4, True)),
    ("ChannelShuffle", (2,)),
    ("CrossMapLRN2d", (3, 0.5)),
    ("CrossMapLRN2d", (4, 0.5)),
]


@pytest.mark.parametrize(("name", "args"), LAYERS)
def test_layers_match_pytorch(name, args):
    assert repr(getattr(mytorch.nn, name)(*args)) == repr(getattr(torch.nn, name)(*args))
    assert_alike(lambda lib: getattr(lib.nn, name)(*args)(lib.randn(2, 6, 3, 3)))


def test_adaptive_softmax():
    def run(lib):
        layer = lib.nn.AdaptiveLogSoftmaxWithLoss(16, 12, [3, 7], 2.0, True)
        layer.reset_parameters()
        x, target = lib.randn(9, 16) * 4, lib.tensor([0, 2, 3, 6, 7, 11, 1, 5, 9])
        output, loss = layer(x, target)
        gradients = lib.autograd.grad(loss, list(layer.parameters()))
        return [
            output,
            loss,
            gradients,
            layer(x[3], target[3])[0],
            layer.log_prob(x),
            layer.predict(x),
        ]

    assert_alike(run)
    with pytest.raises(RuntimeError, match=r"in \[0, 4\]"):
        mytorch.nn.AdaptiveLogSoftmaxWithLoss(8, 5, [2])(mytorch.ones(8), mytorch.tensor(5))
    with pytest.raises(ValueError, match="cutoffs"):
        mytorch.nn.AdaptiveLogSoftmaxWithLoss(8, 5, [2, 5])


@pytest.mark.parametrize("reduction", ["none", "mean", "sum"])
@pytest.mark.parametrize("positions", [(), (2,)])
@pytest.mark.parametrize("soft", [False, True])
@pytest.mark.parametrize(
    "chunks", [None, {"batch_chunk_size": 3}, {"chunking_method": "aspect_ratio:2"}]
)
def test_linear_cross_entropy(reduction, positions, soft, chunks):
    def run(lib):
        options = chunks and lib is mytorch and lib.nn.LinearCrossEntropyOptions(**chunks)
        layer = lib.nn.LinearCrossEntropyLoss(
            4,
            5,
            out_features=positions,
            bias=True,
            reduction=reduction,
            weight=lib.rand(5),
            ignore_index=None if soft else 1,
            label_smoothing=0.1,
            options=options or None,
        )
        x = lib.randn(7, 4, requires_grad=True)
        target = lib.rand(7, 5, *positions) if soft else lib.randint(5, (7, *positions))
        loss, leaves = layer(x, target), [x, *layer.parameters()]
        seed = lib.rand(loss.shape)
        first = lib.autograd.grad(loss, leaves, seed, retain_graph=True)
        again = lib.autograd.grad(loss, leaves, seed, create_graph=True)
        return [loss, first, lib.autograd.grad(again[0].square().sum(), leaves)]

    assert_alike(run)


@pytest.mark.parametrize("policy", ["accurate", "balanced", "compact"])
def test_chunked_loss_in_16_bits_stays_close(policy):
    mytorch.manual_seed(0)
    x, w = (mytorch.randn(n, 8).bfloat16().requires_grad_() for n in (20, 30))
    target = mytorch.randint(30, (20,))
    options = mytorch.nn.LinearCrossEntropyOptions(batch_chunk_size=6, acc_policy=policy)
    loss = mytorch.nn.functional.linear_cross_entropy(x, w, target, options=options)
    exact = mytorch.nn.functional.linear_cross_entropy(x.float(), w.float(), target)
    assert loss.dtype == mytorch.bfloat16
    found, wanted = ([y.bfloat16(), *mytorch.autograd.grad(y, (x, w))] for y in (loss, exact))
    mytorch.testing.assert_close(found, wanted, rtol=0.02, atol=0.005)


@pytest.mark.parametrize(
    ("a", "b", "ends"),
    [
        ((8, 4), (2, 4, 8), [3, 8]),
        ((2, 4, 4), (4, 8), [4, 8]),
        ((4, 8), (8, 4), [4, 8]),
        ((2, 4, 4), (2, 4, 8), None),
    ],
)
def test_grouped_mm(a, b, ends):
    assert_alike(
        lambda lib: lib.nn.functional.grouped_mm(
            lib.rand(a), lib.rand(b), offs=ends and lib.tensor(ends).int()
        )
    )


@pytest.mark.parametrize("rank", [1, 2, 3])
def test_convolution_gradients_as_functions(rank):
    def run(lib):
        x, w, g = (
            lib.rand(2, 4, *[6] * rank),
            lib.rand(6, 2, *[3] * rank),
            lib.rand(2, 6, *[3] * rank),
        )
        by_input, by_weight = (
            getattr(lib.nn.grad, f"conv{rank}d_{n}") for n in ("input", "weight")
        )
        found = [by_input(x.shape, w, g, 2, 1, 1, 2), by_weight(x, w.shape, g, 2, 1, 1, 2)]
        assert not any(gradient.requires_grad for gradient in found)
        return found

    assert_alike(run)


@pytest.mark.parametrize("kind", ["Conv1d", "ConvTranspose1d", "Linear"])
def test_fusion_keeps_the_function(kind):
    nn = mytorch.nn
    layer = (
        nn.Linear(4, 6) if kind == "Linear" else getattr(nn, kind)(4, 6, 2, groups=2, bias=False)
    )
    model, x = nn.Sequential(layer, nn.BatchNorm1d(6)), mytorch.randn(8, 4, 5)
    x = x[..., 0] if kind == "Linear" else x
    model(x)
    nn.init.normal_(model[1].weight)
    model.eval()
    if kind == "Linear":
        fused = nn.utils.fuse_linear_bn_eval(*model)
    else:
        fused = nn.utils.fuse_conv_bn_eval(*model, transpose="Transpose" in kind)
    mytorch.testing.assert_close(fused(x), model(x))


def test_weight_layout_conversion_leaves_the_values():
    layer = mytorch.nn.Conv2d(3, 4, 2)
    before = layer.weight.tolist()
    mytorch.nn.utils.convert_conv2d_weight_memory_format(layer, mytorch.channels_last)
    assert layer.weight.stride() == (12, 1, 6, 3) and layer.weight.tolist() == before


def test_stateless_call_follows_ties_and_restores():
    call = mytorch.nn.utils.stateless._functional_call
    model = mytorch.nn.Sequential(*(mytorch.nn.Linear(1, 1, False) for _ in range(2)))
    weight = model[1].weight = model[0].weight
    assert call(model, {"0.weight": mytorch.tensor([[3.0]])}, mytorch.ones(1)).item() == 9
    with pytest.raises(ValueError, match="tied"):
        call(model, {"0.weight": weight + 1, "1.weight": weight + 2}, mytorch.ones(1))
    with pytest.raises(RuntimeError, match="Missing"):
        call(model, {}, mytorch.ones(1), strict=True)
    assert model[0].weight is model[1].weight is weight


def test_factory_kwargs_merges_both_ways_of_giving():
    merge = mytorch.nn.factory_kwargs
    assert merge({"dtype": 1, "factory_kwargs": {"device": 2}}) == {"dtype": 1, "device": 2}
    with pytest.raises(TypeError, match="twice"):
        merge({"dtype": 1, "factory_kwargs": {"dtype": 2}})


def test_embedding_bag_layer():
    def run(lib):
        layer = lib.nn.EmbeddingBag(6, 3, 1.0, mode="sum", include_last_offset=True, padding_idx=-2)
        bags = layer(lib.tensor([4, 1, 1, 5]), lib.tensor([0, 3, 4]), lib.rand(4))
        return [repr(layer), bags, layer.weight]

    assert_alike(run)


@pytest.mark.parametrize("mode", ["sum", "mean", "max"])
def test_embedding_bag_has_second_derivatives(mode):
    indices, offsets = mytorch.tensor([1, 2, 0, 2, 3]), mytorch.tensor([0, 3, 3])

    def pool(weight, shares):
        options = {"per_sample_weights": shares if mode == "sum" else None, "padding_idx": 0}
        return (
            mytorch.nn.functional.embedding_bag(indices, weight, offsets, mode=mode, **options) ** 2
        )

    leaves = [mytorch.rand(shape).double().requires_grad_() for shape in ((4, 2), 5)]
    assert mytorch.autograd.gradgradcheck(pool, leaves)


def test_embedding_bag_divides_each_gradient_by_its_own_frequency():
    layer = mytorch.nn.EmbeddingBag(5, 1, scale_grad_by_freq=True, mode="sum")
    layer(mytorch.tensor([3, 3, 3, 1, 0, 0]), mytorch.tensor([0, 2])).sum().backward()
    assert layer.weight.grad.flatten().tolist() == [1, 1, 0, 1, 0]


def test_ctc_loss_checks_labels_and_survives_impossible_classes():
    loss, scores = mytorch.nn.CTCLoss(), mytorch.zeros(4, 1, 3)
    with pytest.raises(RuntimeError, match="not one of the classes"):
        loss(scores, mytorch.tensor([[1, 3]]), [4], [2])
    scores[0, 0, 1] = -mytorch.inf
    loss(scores.requires_grad_(), mytorch.tensor([[1, 2]]), [4], [2]).backward()
    assert scores.grad.isfinite().all()


def test_margin_ranking_of_bytes_wraps_as_in_pytorch():
    assert_alike(
        lambda lib: lib.nn.functional.margin_ranking_loss(*lib.tensor([[5], [1], [2]]).byte())
    )


def test_convolution_gradient_under_inference_mode():
    with mytorch.inference_mode():
        ones = mytorch.ones(1, 1, 2)
        assert mytorch.nn.grad.conv1d_input((1, 1, 3), ones, ones).tolist() == [[[1, 2, 1]]]
