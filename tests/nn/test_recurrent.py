import copy
import pickle
import warnings

import pytest
import torch

import mytorch
from mytorch import nn
from mytorch.nn.utils import parametrize, rnn
from mytorch.testing import assert_close

KINDS = [("LSTM", {}), ("LSTM", {"proj_size": 3}), ("GRU", {}), ("RNN", {"nonlinearity": "relu"})]
pytestmark = pytest.mark.filterwarnings("ignore:LSTM with projections", "ignore:.torch.jit.script")


def leaves(value):
    if isinstance(value, tuple | list):
        return [leaf for item in value for leaf in leaves(item)]
    return [] if value is None else [value]


def assert_same(run):
    for actual, expected in zip(leaves(run(mytorch)), leaves(run(torch)), strict=True):
        assert str(actual.dtype).split(".")[1] == str(expected.dtype).split(".")[1]
        wanted = mytorch.tensor(expected.tolist(), dtype=actual.dtype).reshape(*expected.shape)
        assert_close(actual, wanted, rtol=1e-4, atol=1e-4)


def with_gradients(lib, results, inputs):
    loss = sum(part.sin().sum() for part in leaves(results) if part.is_floating_point())
    return results, lib.autograd.grad(loss, inputs)


@pytest.mark.parametrize("form", ["plain", "batch_first", "unbatched", "packed"])
@pytest.mark.parametrize(("kind", "options"), KINDS)
def test_results_gradients_and_draws_match_pytorch(kind, options, form):
    def run(lib):
        lib.manual_seed(0)
        settings = {"dropout": 0.3, "bidirectional": True, "batch_first": form == "batch_first"}
        layer = getattr(lib.nn, kind)(4, 11, 2, **settings, **options)
        x = lib.randn(6, *(() if form == "unbatched" else (5,)), 4, requires_grad=True)
        given = x
        if form == "packed":
            given = lib.nn.utils.rnn.pack_padded_sequence(x, [2, 6, 1, 5, 3], enforce_sorted=False)
        _, state = layer(given)
        return with_gradients(lib, layer(given, state), [x, *layer.parameters()])

    assert_same(run)


@pytest.mark.parametrize(("batch", "units"), [(1, 270), (7, 67), (11, 150), (3, 150)])
@pytest.mark.parametrize("kind", ["LSTM", "GRU", "RNN"])
def test_threads_share_the_work_without_changing_it(kind, batch, units):
    def run(lib):
        lib.manual_seed(0)
        layer = getattr(lib.nn, kind)(3, units, bidirectional=True)
        x = lib.nn.utils.rnn.pack_sequence([lib.randn(12 - i, 3) for i in range(batch)])
        with lib.no_grad():
            unrecorded = layer(x)
        return unrecorded, with_gradients(lib, layer(x), [*layer.parameters()])

    assert_same(run)
    shared, threads = run(mytorch), mytorch.get_num_threads()
    mytorch.set_num_threads(1)
    try:
        assert all(map(mytorch.equal, leaves(run(mytorch)), leaves(shared)))
    finally:
        mytorch.set_num_threads(threads)


@pytest.mark.parametrize("kind", ["LSTM", "GRU"])
def test_second_derivatives_follow_a_state_that_is_fed_back(kind):
    def run(lib):
        lib.manual_seed(0)
        cell, x = getattr(lib.nn, f"{kind}Cell")(3, 3), lib.randn(2, 3, requires_grad=True)
        state = cell(x, (x, x) if kind == "LSTM" else x)
        last = leaves(cell(leaves(state)[0], state))[0]
        slopes = lib.autograd.grad(last.sum(), [x, cell.weight_hh], create_graph=True)
        return with_gradients(lib, slopes, [x, *cell.parameters()])

    assert_same(run)


@pytest.mark.parametrize(("kind", "options"), KINDS)
def test_empty_batches_and_meta(kind, options):
    for device, batch in (("cpu", 0), ("meta", 2)):
        layer = getattr(nn, kind)(4, 5, 2, device=device, **options)
        output, _ = layer(mytorch.zeros(6, batch, 4, device=device))
        output.sum().backward()
        assert output.shape == (6, batch, options.get("proj_size", 5))
        assert layer.weight_hh_l0.grad.shape == layer.weight_hh_l0.shape


@pytest.mark.parametrize(
    ("make", "dtypes"),
    [
        (lambda: nn.LSTM(3, 4, 2), "bfloat16 bfloat16 bfloat16"),
        (lambda: nn.LSTM(3, 4, 2, proj_size=2), "bfloat16 bfloat16 float32"),
        (lambda: nn.GRU(3, 4, 2), "float32 float32"),
        (lambda: nn.RNN(3, 4, 2), "bfloat16 bfloat16"),
        (lambda: nn.LSTMCell(3, 4), "float32 float32"),
        (lambda: nn.RNNCell(3, 4), "bfloat16"),
    ],
)
def test_autocast_gives_the_dtypes_of_pytorch(make, dtypes):
    layer, x = make(), mytorch.randn(5, 3)
    with mytorch.autocast("cpu"):
        lowered = layer(x)
    assert [part.dtype for part in leaves(lowered)] == [getattr(mytorch, d) for d in dtypes.split()]
    both = (with_gradients(mytorch, y, [*layer.parameters()]) for y in (lowered, layer(x)))
    assert_close(*map(leaves, both), rtol=0.05, atol=0.1, check_dtype=False)


def test_weights_are_followed_when_they_are_replaced():
    layer, x = nn.GRU(3, 4), mytorch.randn(5, 2, 3)
    expected = layer(x)
    assert_close(pickle.loads(pickle.dumps(layer))(x), expected)
    assert_close(
        copy.deepcopy(layer).double()(x.double()), expected, check_dtype=False, atol=1e-5, rtol=0
    )
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        nn.utils.weight_norm(layer, "weight_ih_l0")
    parametrize.register_parametrization(layer, "weight_hh_l0", nn.Identity())
    layer.flatten_parameters()
    assert_close(layer(x), expected)
    layer(x)[0].sum().backward()
    assert all(parameter.grad.any() for parameter in layer.parameters())
    assert [len(group) for group in layer.all_weights] == [4]


@pytest.mark.parametrize("batch_first", [False, True])
@pytest.mark.parametrize("lengths", [[4, 2, 2, 1], [2, 4, 1, 2]])
def test_packing_matches_pytorch(lengths, batch_first):
    def run(lib):
        lib.manual_seed(0)
        tools, x = lib.nn.utils.rnn, lib.randn(4, 4, 2, 3, requires_grad=True)
        packed = tools.pack_padded_sequence(x, lengths, batch_first, lengths[0] == 4)
        padded = tools.pad_packed_sequence(packed, batch_first, -2.0, 6)
        results = packed.double(), padded, tools.unpack_sequence(packed)
        return with_gradients(lib, results, [x]), lib.tensor(padded[0].stride())

    assert_same(run)


@pytest.mark.parametrize(
    ("call", "error", "phrase"),
    [
        (lambda x: nn.LSTM(3, 0), ValueError, "hidden_size"),
        (lambda x: nn.LSTM(3, 2, dropout=2), ValueError, "dropout"),
        (lambda x: nn.GRU(3, 2, proj_size=1), ValueError, "only supported for LSTM"),
        (lambda x: nn.GRU(3, 2)(x.double()), ValueError, "dtype"),
        (lambda x: nn.GRU(4, 2)(x), RuntimeError, "Expected 4, got 3"),
        (lambda x: nn.GRU(3, 3)(x, x), RuntimeError, "Expected hidden size"),
        (lambda x: nn.GRU(3, 3)(x, x[:1].double()), RuntimeError, "dtype"),
        (lambda x: nn.GRU(3, 3)(x, x[:1].to("meta")), RuntimeError, "same device"),
        (lambda x: nn.LSTM(3, 3)(x, (x[:1],)), RuntimeError, "two hidden states"),
        (lambda x: nn.GRU(3, 2)(packed_as(x[0], 2, 1)), RuntimeError, "batch_sizes"),
        (lambda x: nn.GRU(3, 2)(packed_as(x[:, 0], 1, 3)), RuntimeError, "batch_sizes"),
        (lambda x: rnn.pack_padded_sequence(x, [1, 2]), RuntimeError, "sorted"),
        (lambda x: rnn.pack_padded_sequence(x, [5, 2]), RuntimeError, "length 5"),
        (lambda x: rnn.pack_padded_sequence(x, [1, 0]), RuntimeError, "greater than 0"),
    ],
)
def test_bad_input_is_refused(call, error, phrase):
    with pytest.raises(error, match=phrase):
        call(mytorch.zeros(4, 2, 3))


def packed_as(data, *batch_sizes):
    return rnn.PackedSequence(data, mytorch.tensor(batch_sizes))


@pytest.mark.parametrize("recorded", [False, True])
def test_tangents_pass_forward_and_through_the_backward_pass(recorded):
    def run(lib):
        lib.manual_seed(0)
        layer, dual = lib.nn.GRU(3, 4), lib.autograd.forward_ad
        x, direction = lib.randn(6, 2, 3, requires_grad=True), lib.randn(6, 2, 3)
        with dual.dual_level(), lib.set_grad_enabled(recorded):
            results = [layer(dual.make_dual(x, direction))[0]]
            if recorded:
                results += lib.autograd.grad(results[0].sum(), x)
            return [dual.unpack_dual(result).tangent for result in results]

    assert_same(run)
