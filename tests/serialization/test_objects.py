"""Whole pickled objects, exchanged with PyTorch."""

import copy
import importlib
import inspect
import io
import pickle

import cloudpickle
import pytest
import torch

import mytorch
from ops.compare import assert_match
from serialization.support import both_formats, exchange, saved, whole

pytestmark = pytest.mark.filterwarnings("ignore")


def classes_in(module, base):
    found = {name: getattr(module, name) for name in dir(module) if not name.startswith("_")}
    return [k for k, v in found.items() if isinstance(v, type) and issubclass(v, base)]


CONTAINERS = {"Module", "ModuleDict", "ModuleList", "ParameterDict", "ParameterList"}
BASES = {"RNNBase", "RNNCellBase"}
LAYERS = sorted(set(classes_in(mytorch.nn, mytorch.nn.Module)) - CONTAINERS - BASES)
OPTIMIZERS = sorted(set(classes_in(mytorch.optim, mytorch.optim.Optimizer)) - {"Optimizer"})

# Every other required argument of a layer is 2.
ARGUMENTS = {
    "Unflatten": (1, (2, 2)),
    "Fold": ((3, 3), 2),
    "LayerNorm": (4,),
    "RMSNorm": (4,),
    "GroupNorm": (2, 4),
    "Embedding": (4, 3),
    **dict.fromkeys(("Upsample", "UpsamplingNearest2d", "UpsamplingBilinear2d"), (6,)),
    "MultiheadAttention": (4, 2),
    "AdaptiveLogSoftmaxWithLoss": (4, 4, [2], 2),
    "EmbeddingBag": (4, 3),
    "Transformer": (4, 2, 1, 1, 8),
    **dict.fromkeys(("TransformerEncoderLayer", "TransformerDecoderLayer"), (4, 2, 8)),
    **{f"{kind}{cell}": (4, 3) for kind in ("RNN", "GRU", "LSTM") for cell in ("", "Cell")},
    "FractionalMaxPool2d": (2, 2),
    "FractionalMaxPool3d": (2, 2),
}
SIZES = dict.fromkeys(("in_channels", "num_features", "in_features", "in1_features"), 4)
SIZES |= {"in2_features": 4, "num_classes": 4, "padding": 1}


def make_layer(lib, name):
    if name == "DataParallel":
        return lib.nn.DataParallel(make_layer(lib, "Linear"))
    if name in ("TransformerEncoder", "TransformerDecoder"):
        return getattr(lib.nn, name)(make_layer(lib, f"{name}Layer"), 2)
    parameters = inspect.signature(getattr(torch.nn, name)).parameters.values()
    required = [p for p in parameters if p.default is p.empty and p.kind == p.POSITIONAL_OR_KEYWORD]
    return getattr(lib.nn, name)(*ARGUMENTS.get(name, [SIZES.get(p.name, 2) for p in required]))


def run_layer(lib, name, layer):
    lib.manual_seed(0)
    rank = {"1d": 3, "2d": 4, "3d": 5}.get(name[-2:], 2 if "Loss" in name or "Cell" in name else 3)
    x, y, z = lib.rand(3, *[4] * rank)
    signs, classes = lib.tensor([1.0, -1, 1, -1]), lib.arange(4)
    special = {
        **dict.fromkeys(("CrossEntropyLoss", "NLLLoss", "MultiMarginLoss"), (x, classes)),
        **dict.fromkeys(("LinearCrossEntropyLoss", "AdaptiveLogSoftmaxWithLoss"), (x, classes)),
        **dict.fromkeys(("Transformer", "TransformerDecoder", "TransformerDecoderLayer"), (x, y)),
        "TripletMarginWithDistanceLoss": (x, y, z),
        "MultiLabelMarginLoss": (x, classes.expand(4, 4) - 1),
        "NLLLoss2d": (x, classes.expand(4, 4, 4)),
        "CTCLoss": (x, classes[1:3], [4], [2]),
        "EmbeddingBag": (classes, classes[::2]),
        **dict.fromkeys(("GaussianNLLLoss", "TripletMarginLoss", "MultiheadAttention"), (x, y, z)),
        **dict.fromkeys(("Bilinear", "CosineSimilarity", "PairwiseDistance"), (x, y)),
        "CosineEmbeddingLoss": (x, y, signs),
        "MarginRankingLoss": (x[0], y[0], signs),
        "Embedding": (classes,),
    }
    if "Unpool" in name:
        return layer(*getattr(lib.nn, f"MaxPool{name[-2:]}")(2, return_indices=True)(x))
    return layer(*special.get(name, (x, y) if "Loss" in name else (x,)))


@pytest.mark.parametrize("name", LAYERS)
def test_every_layer_travels_both_ways(name):
    for writer, reader in [(mytorch, torch), (torch, mytorch)]:
        layer = make_layer(writer, name)
        for _ in range(2):  # a lazy layer is another class the second time
            loaded = whole(writer, reader, layer)
            assert type(loaded) is getattr(reader.nn, type(layer).__name__)
            assert_match(run_layer(reader, name, loaded), run_layer(writer, name, layer))
            assert repr(loaded) == repr(layer)
            assert list(loaded.state_dict()) == list(layer.state_dict())


def double_output(module, inputs, output):
    return output * 2


def mark_state(module, state, prefix, metadata):
    state["marked"] = True


def note_load(module, *details):
    module.noted = True


@exchange
@both_formats
def test_containers_with_hooks_and_reparametrised_weights_travel(writer, reader, zipped):
    nn = writer.nn
    prune = importlib.import_module(f"{writer.__name__}.nn.utils.prune")
    layers = [nn.utils.weight_norm(nn.Linear(4, 4)), nn.utils.spectral_norm(nn.Linear(4, 4))]
    model = nn.Sequential(*layers, prune.l1_unstructured(nn.Linear(4, 4), "weight", 3))
    model[0].rest = nn.ModuleDict(
        {
            "list": nn.ModuleList([nn.ParameterList([model[1].bias])]),
            "dict": nn.ParameterDict({"a": writer.ones(1)}),
        }
    )
    model[0].scratch = nn.Buffer(writer.ones(1), persistent=False)
    model.register_forward_hook(double_output)
    model.register_state_dict_post_hook(mark_state)
    model.register_load_state_dict_pre_hook(note_load)
    loaded = whole(writer, reader, model, zipped)
    assert_match(loaded(reader.ones(4)), model(writer.ones(4)))
    assert loaded[0].rest["list"][0][0] is loaded[1].bias
    assert list(loaded.state_dict()) == list(model.state_dict())
    loaded.load_state_dict(loaded.state_dict(), strict=False)
    assert loaded.noted


def descend(optimizer):
    (weight,) = optimizer.param_groups[0]["params"]

    def closure():
        weight.grad = None
        loss = (weight - 1).square().square().sum()
        loss.backward()
        return loss

    optimizer.step(closure)
    return weight.detach()


@exchange
@pytest.mark.parametrize("name", OPTIMIZERS)
def test_every_optimizer_and_its_state_dict_travel(writer, reader, name):
    def make(lib, values):
        options = {"max_iter": 2} if name == "LBFGS" else {}
        return getattr(lib.optim, name)([lib.nn.Parameter(lib.tensor(values))], **options)

    optimizer = make(writer, [[0.5, -1.0], [2.0, 3.0]])
    fresh = make(reader, descend(optimizer).tolist())
    fresh.load_state_dict(reader.load(io.BytesIO(saved(optimizer.state_dict(), writer=writer))))
    loaded = whole(writer, reader, optimizer)
    if (reader, name) == (torch, "LBFGS"):  # it cannot restore these, from its own pickles either
        vars(loaded).update(_params=loaded.param_groups[0]["params"], _numel_cache=None)
    expected = descend(optimizer)
    assert_match([descend(fresh), descend(loaded)], [expected, expected])


SCHEDULERS = {
    "ConstantLR": lambda s, o: s.ConstantLR(o, total_iters=3),
    "CosineAnnealingLR": lambda s, o: s.CosineAnnealingLR(o, 5),
    "CosineAnnealingWarmRestarts": lambda s, o: s.CosineAnnealingWarmRestarts(o, 3),
    "CyclicLR": lambda s, o: s.CyclicLR(o, 0.1, 1, 2, mode="triangular2"),
    "ExponentialLR": lambda s, o: s.ExponentialLR(o, 0.5),
    "LambdaLR": lambda s, o: s.LambdaLR(o, float),
    "LinearLR": lambda s, o: s.LinearLR(o),
    "MultiStepLR": lambda s, o: s.MultiStepLR(o, [1, 3]),
    "MultiplicativeLR": lambda s, o: s.MultiplicativeLR(o, float),
    "OneCycleLR": lambda s, o: s.OneCycleLR(o, 1, 10),
    "PolynomialLR": lambda s, o: s.PolynomialLR(o),
    "ReduceLROnPlateau": lambda s, o: s.ReduceLROnPlateau(o, patience=2),
    "StepLR": lambda s, o: s.StepLR(o, 2),
    "Chained": lambda s, o: s.ChainedScheduler([s.StepLR(o, 2), s.LinearLR(o)]),
    "Sequential": lambda s, o: s.SequentialLR(o, [s.LinearLR(o), s.StepLR(o, 1)], [3]),
}


@exchange
@pytest.mark.parametrize("name", SCHEDULERS)
def test_schedulers_travel(writer, reader, name):
    def rates(scheduler, count):
        for _ in range(count):
            scheduler.optimizer.step()
            scheduler.step(*[1.0] * (name == "ReduceLROnPlateau"))
            yield scheduler.optimizer.param_groups[0]["lr"]

    optimizer = writer.optim.SGD([writer.ones(1)], lr=1.0, momentum=0.9)
    scheduler = SCHEDULERS[name](writer.optim.lr_scheduler, optimizer)
    list(rates(scheduler, 2))
    loaded = whole(writer, reader, scheduler)
    assert list(rates(loaded, 4)) == pytest.approx(list(rates(scheduler, 4)))


@exchange
def test_generator_region_and_named_result_travel(writer, reader):
    values = writer.Generator().manual_seed(3), writer.autocast("cpu"), writer.ones(2).sort()
    generator, region, result = whole(writer, reader, values)
    assert_match(reader.rand(3, generator=generator), writer.rand(3, generator=values[0]))
    with region:
        assert reader.is_autocast_enabled("cpu")
    assert type(result) is reader.return_types.sort
    assert repr(result) == repr(values[2])


def test_plain_pickles_name_functions_by_their_public_module():
    functional = mytorch.nn.functional
    functions = [getattr(functional, name) for name in dir(functional) if name[0] != "_"]
    for function in filter(inspect.isroutine, functions):
        assert function.__module__ in ("mytorch", functional.__name__)
        assert pickle.loads(pickle.dumps(function)) is function


def test_generator_finds_its_state_in_the_older_format():
    generator = mytorch.Generator().manual_seed(3)
    assert whole(mytorch, mytorch, generator, False).get_state().equal(generator.get_state())


def test_pytorchs_version_loads_as_text():
    assert whole(torch, mytorch, torch.__version__) == str(torch.__version__)


@exchange
def test_every_function_travels_by_name(writer, reader):
    def picklable(function):
        try:
            return inspect.isroutine(function) and pickle.dumps(function)
        except (AttributeError, pickle.PicklingError):
            return False

    for path in ("", ".nn.functional", ".nn.init"):
        ours, theirs, source, target = (
            importlib.import_module(lib.__name__ + path) for lib in (mytorch, torch, writer, reader)
        )
        names = [n for n in dir(ours) if n[0] != "_" and picklable(getattr(theirs, n, None))]
        for name in names:
            # An alias may come back as the function that it stands for.
            function, twin = getattr(source, name), getattr(target, name)
            loaded = whole(writer, reader, function)
            function = getattr(function, "func", function)
            loaded = getattr(loaded, "func", loaded)
            assert (
                repr(loaded) == repr(getattr(twin, "func", twin))
                or loaded.__name__ == function.__name__
            )


class Labelled(mytorch.Tensor):
    __slots__ = ("unit",)


@pytest.mark.parametrize("protocol", range(pickle.HIGHEST_PROTOCOL + 1))
def test_every_protocol_keeps_subclasses_attributes_and_constants(protocol):
    tensor, parameter = mytorch.ones(2).as_subclass(Labelled), mytorch.nn.Parameter(mytorch.ones(1))
    tensor.unit, tensor.note, parameter.note = "m", "a", "b"
    constants = [mytorch.channels_last, mytorch.strided, mytorch.half, tensor.shape, tensor.device]
    value = tensor, parameter, constants, mytorch.ones(1).max(0), mytorch.nn.Linear(1, 1)
    files = (io.BytesIO(saved(value, zipped, pickle_protocol=protocol)) for zipped in (True, False))
    for twin in (
        *(mytorch.load(file, weights_only=False) for file in files),
        pickle.loads(pickle.dumps(value, protocol)),
        copy.deepcopy(value),
    ):
        assert list(map(type, twin)) == list(map(type, value)) and twin[2] == constants
        assert (twin[0].unit, twin[0].note, twin[0].tolist()) == ("m", "a", [1, 1])
        assert twin[4].weight.equal(value[4].weight)
    assert pickle.loads(pickle.dumps(parameter, protocol)).note == "b"


@both_formats
def test_cloudpickle_saves_a_local_class(zipped):
    class Local(mytorch.nn.Linear):
        def forward(self, x):
            return mytorch.relu(super().forward(x)) + 1

    model, x = Local(2, 2), mytorch.ones(2)
    file = io.BytesIO(saved(model, zipped, pickle_module=cloudpickle))
    assert mytorch.load(file, pickle_module=cloudpickle)(x).equal(model(x))
