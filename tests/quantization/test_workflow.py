import copy
import importlib
import io
import pickle

import pytest
import torch

import mytorch
from mytorch import nn
from mytorch.ao import quantization as q

from . import models
from .support import QUIET, agree, compare, needs_fbgemm

pytestmark = QUIET


def classes(model):
    return [module._get_name() for module in model.children()]


@needs_fbgemm
@pytest.mark.parametrize("qconfig", ["q.default_qconfig", "q.get_default_qconfig()"])
def test_calibration_gives_pytorchs_model(qconfig):
    def program(lib):
        q, model, x = lib.ao.quantization, models.convolutional(lib), lib.randn(8, 2, 8, 8)
        model(x)
        model = q.fuse_modules(model.eval(), models.FUSED)
        model.qconfig = eval(qconfig, {"q": q})
        model = q.quantize(model, lambda observed, batch: observed(batch), [x])
        return classes(model), model.state_dict(), model[:-1](x), model[:-1](x[:1])

    compare(program, steps=1)


@needs_fbgemm
@pytest.mark.parametrize("version", [0, 1])
def test_training_gives_pytorchs_model(version):
    def program(lib):
        q = lib.ao.quantization
        model = q.fuse_modules_qat(models.convolutional(lib), models.FUSED)
        model.qconfig = q.get_default_qat_qconfig("x86", version)
        model, x = q.prepare_qat(model), lib.randn(8, 2, 8, 8)
        optimizer = lib.optim.SGD(model.parameters(), 0.01)
        for _ in range(2):
            optimizer.zero_grad()
            (model(x) - 1).square().mean().backward()
            optimizer.step()
            model.apply(lib.ao.nn.intrinsic.qat.freeze_bn_stats).train()
        final = q.convert(model.eval())
        return classes(model), model.state_dict(), classes(final), final.state_dict(), final[:-1](x)

    compare(program, steps=1, tolerance=1e-4)


LAYERS = """
    nn.Conv1d(4, 6, 2, padding=1, padding_mode="reflect"); nn.Conv3d(4, 3, 2, stride=2)
    nn.ConvTranspose2d(4, 3, 3, 2, 1, 1); nn.BatchNorm2d(4); nn.LayerNorm(5); nn.GroupNorm(2, 4)
    nn.InstanceNorm2d(4, affine=True); nn.Hardswish(); nn.LeakyReLU(0.2); nn.ELU(); nn.ReLU6()
    nn.Sigmoid(); nn.Dropout(); nn.Linear(5, 2, bias=False); nn.Conv2d(4, 2, 1, bias=False)
"""


@needs_fbgemm
@pytest.mark.parametrize("layer", [p.strip() for p in LAYERS.strip().replace("\n", ";").split(";")])
def test_each_layer_converts_as_in_pytorch(layer):
    def program(lib):
        q, rank = lib.ao.quantization, 1 if "1d" in layer else 3 if "3d" in layer else 2
        model = lib.nn.Sequential(q.QuantStub(), eval(layer, {"nn": lib.nn}))
        model.qconfig, x = q.default_qconfig, lib.randn(3, 4, *[5] * rank)
        model = q.quantize(model, q.default_eval_fn, [[(x, None)]])
        state = {k: v.float() if "zero_point" in k else v for k, v in model.state_dict().items()}
        return classes(model), state, copy.deepcopy(model)(x)

    compare(program, steps=1)


@needs_fbgemm
@pytest.mark.parametrize(
    "call",
    "add(x,y) add_relu(x,y) mul(x,y) cat([x,y],1) add_scalar(x,0.4) add_scalar(x,9) "
    "add_scalar(x,-19) mul_scalar(x,3) mul_scalar(x,-2) mul_scalar(x,0)".split(),
)
def test_float_functional_converts_as_in_pytorch(call):
    def program(lib):
        q, model = lib.ao.quantization, lib.nn.Sequential(lib.nn.quantized.FloatFunctional())
        model.qconfig, operands = q.default_qconfig, {"x": lib.randn(5, 6), "y": lib.rand(5, 6)}
        model = q.prepare(model)
        observed = eval(f"model[0].{call}", operands | {"model": model})
        codes = {k: lib.quantize_per_tensor(v, 0.04, 90, lib.quint8) for k, v in operands.items()}
        return observed, eval(f"model[0].{call}", codes | {"model": q.convert(model)})

    compare(program, steps=1)


@needs_fbgemm
@pytest.mark.parametrize("dtype", ["qint8", "float16"])
@pytest.mark.parametrize(
    "layer",
    [
        "nn.Linear(6, 4)",
        "nn.LSTM(6, 4, 2, bidirectional=True)",
        "nn.GRU(6, 4, batch_first=True)",
        *(f"nn.{name}Cell(6, 4)" for name in ("LSTM", "GRU", "RNN")),
    ],
)
def test_dynamic_layers_give_pytorchs_outputs(layer, dtype):
    def program(lib):
        x = lib.randn(5, 6) if "Cell" in layer else lib.randn(5, 3, 6)
        model = lib.nn.Sequential(eval(layer, {"nn": lib.nn}))
        model = lib.ao.quantization.quantize_dynamic(model, dtype=getattr(lib, dtype))
        results = [model(x)]
        if "Cell" in layer:
            results.append(model[0](x, results[0]))
        elif "Linear" not in layer:
            packed = lib.nn.utils.rnn.pack_sequence([x[:2, 0], x[:, 1], x[:3, 2]], False)
            results += [model(packed), model[0](x, results[0][1])]
        return repr(model), results

    compare(program, tolerance=1e-4)


@needs_fbgemm
def test_embeddings_give_pytorchs_outputs():
    def program(lib):
        model = lib.nn.ModuleList([lib.nn.Embedding(9, 8), lib.nn.EmbeddingBag(9, 8, mode="sum")])
        model = lib.ao.quantization.quantize_dynamic(model, dtype=lib.quint8)
        indices = lib.tensor([[8, 1, 1], [0, 4, 2]])
        bags = model[1](indices.flatten(), lib.tensor([0, 4]))
        return repr(model), list(model.state_dict()), model[0](indices), bags

    compare(program)


@needs_fbgemm
def test_our_state_dict_loads_in_pytorch():
    ours, theirs = models.converted(mytorch), models.converted(torch, calibrate=False)
    mytorch.save(ours.state_dict(), file := io.BytesIO())
    theirs.load_state_dict(torch.load(io.BytesIO(file.getvalue())))
    agree(ours[:-1](models.images(mytorch)), theirs[:-1](models.images(torch)), steps=1)


@pytest.mark.parametrize("name", ["pytorch-2.13.pt", "state-1.pt"])
def test_stored_state_dicts_load(name):
    record, model = mytorch.load(models.FIXTURES / name), models.converted(mytorch, False)
    model.load_state_dict(record["state"])
    mytorch.testing.assert_close(model(models.images(mytorch)), record["output"])


def test_stored_modules_load_and_save_again():
    network, recurrent, *outputs = pickle.loads((models.FIXTURES / "modules-1.pkl").read_bytes())
    mytorch.save((network, recurrent), file := io.BytesIO())
    network, recurrent = mytorch.load(io.BytesIO(file.getvalue()), weights_only=False)
    x, blank = models.images(mytorch), mytorch.nn.quantized.dynamic.GRU(8, 2)
    blank.load_state_dict(recurrent[0].state_dict())
    mytorch.testing.assert_close([network(x), blank(x[0])[0]], outputs)


def test_a_state_dict_of_other_shapes_is_refused():
    layer = nn.quantized.Linear(3, 2)
    with pytest.raises(RuntimeError, match=r"size mismatch.*\[2, 4\]"):
        layer.load_state_dict(nn.quantized.Linear(4, 2).state_dict())
    with pytest.raises(RuntimeError, match="Missing key"):
        layer.load_state_dict({})
    assert layer.weight().shape == (2, 3)


def test_hooks_and_opted_out_layers_survive_conversion():
    model, seen = nn.Sequential(q.QuantWrapper(nn.Linear(3, 3)), nn.Linear(3, 1)), []
    model.qconfig, model[1].qconfig = q.default_qconfig, None
    model[0].module.register_forward_hook(lambda layer, x, output: seen.append(output.dtype))
    prepared = pickle.loads(
        pickle.dumps(q.prepare(model[1:] + nn.Sequential(q.QuantStub(model.qconfig))))
    )
    prepared(x := mytorch.randn(4, 3))
    assert prepared[1].activation_post_process.max_val.isfinite()
    result = q.quantize(model, lambda observed: observed(x), [])
    mytorch.testing.assert_close(result(x), model(x), atol=0.05, rtol=0)
    assert seen == [mytorch.float32, mytorch.quint8, mytorch.float32]
    assert type(result[1]) is nn.Linear and not hasattr(result, "qconfig")


@pytest.mark.parametrize("qconfig", [q.default_qconfig, q.default_symmetric_qnnpack_qconfig])
def test_what_pytorch_refuses_or_gets_wrong_follows_the_float_model(qconfig):
    mytorch.manual_seed(0)
    layers = nn.Conv2d(2, 4, 2, padding="same"), nn.PReLU(), nn.Linear(8, 3)
    model, x = q.QuantWrapper(nn.Sequential(*layers)), models.images(mytorch)
    model.qconfig = qconfig
    result = q.quantize(model, lambda observed: observed(x), [])
    mytorch.testing.assert_close(result(x), model(x), atol=0.03, rtol=0)
    bags, indices = nn.Sequential(nn.EmbeddingBag(5, 4, padding_idx=1)), mytorch.tensor([[4, 1, 2]])
    rounded = q.quantize_dynamic(bags, dtype=mytorch.quint8)
    mytorch.testing.assert_close(rounded(indices), bags(indices), atol=0.02, rtol=0)


def test_a_failed_conversion_changes_nothing():
    model = nn.Sequential(nn.Linear(2, 2), nn.Embedding(2, 2))
    model.qconfig = q.default_qconfig
    q.prepare(model, inplace=True)
    with pytest.raises(AssertionError, match="float_qparams_weight_only_qconfig"):
        q.convert(model, inplace=True)
    assert classes(model) == ["Linear", "Embedding"]


def test_fx_treats_quantized_layers_as_leaves():
    model, x = models.converted(mytorch), models.images(mytorch)
    assert mytorch.fx.symbolic_trace(model)(x).equal(model(x))


@pytest.mark.parametrize(
    "path",
    "quantization:QConfig quantization.observer:MinMaxObserver nn.quantized.dynamic:LSTM "
    "nn.qat:Linear nn.intrinsic.qat:ConvBn2d nn.intrinsic.quantized.dynamic:LinearReLU".split(),
)
def test_older_paths_lead_to_the_same_classes(path):
    module, name = path.split(":")
    older, current = (importlib.import_module(f"mytorch.{at}{module}") for at in ("", "ao."))
    assert getattr(older, name) is getattr(current, name)


def test_autocast_does_not_change_a_converted_model():
    x, layers = mytorch.randn(4, 8, 4, 4), (nn.ConvTranspose2d(8, 8, 3), nn.PReLU())
    model = nn.Sequential(q.QuantStub(), *layers).eval()
    model.qconfig = q.default_qconfig
    model = q.quantize(model, lambda observed: observed(x), ())
    product = mytorch.ao.nn.quantized.QFunctional()
    product.scale, product.zero_point = 0.01, 128
    wanted = product.matmul(y := model(x), y)
    with mytorch.autocast("cpu"):
        assert model(x).equal(y) and product.matmul(y, y).equal(wanted)
