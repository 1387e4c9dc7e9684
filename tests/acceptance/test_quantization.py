"""Quantization, as a program of any framework sees it."""

import pytest

from framework import F, load, nn, torch
from support import close, flat, same, wave

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::UserWarning")


def test_fake_quantize_rounds_clamps_and_passes_gradients_inside_the_range():
    x = torch.tensor([-3.0, 0.25, 0.75, 1.1, 9.0], requires_grad=True)
    result = torch.fake_quantize_per_tensor_affine(x, 0.5, 2, 0, 7)
    result.sum().backward()
    same([result, x.grad], [[-1, 0, 1, 1, 2.5], [0, 1, 1, 1, 0]])


def test_fixed_qparams_fake_quantize_ignores_the_data_it_sees():
    q = load("ao.quantization")
    observer = q.FixedQParamsObserver.with_args(scale=0.25, zero_point=4)
    fake = q.FixedQParamsFakeQuantize(observer=observer)
    same(fake(torch.tensor([-50.0, 0.3, 500.0])), [-1, 0.25, 62.75])
    assert [value.item() for value in fake.calculate_qparams()] == [0.25, 4]
    fake.disable_fake_quant()
    same(fake(wave(3)), wave(3))


def test_quantization_aware_training_gives_hardsigmoid_a_fixed_grid():
    q, model = load("ao.quantization"), nn.Sequential(nn.Hardsigmoid())
    model.qconfig = q.get_default_qat_qconfig()
    prepared = q.prepare_qat(model)
    assert isinstance(prepared[0].activation_post_process, q.FixedQParamsFakeQuantize)
    same(prepared(torch.tensor([-4.0, 1.0, 4.0])) * 256, [0, 171, 255])


def test_fuse_modules_folds_batch_norm_and_relu_into_the_convolution():
    model, x = nn.Sequential(nn.Conv2d(2, 3, 2), nn.BatchNorm2d(3), nn.ReLU()), wave(4, 2, 5, 5)
    model(x)
    fused = load("ao.quantization").fuse_modules(model.eval(), [["0", "1", "2"]])
    assert [type(m).__name__ for m in fused] == ["ConvReLU2d", "Identity", "Identity"]
    assert type(model[1]) is nn.BatchNorm2d
    close(fused(x), model(x), atol=1e-5)


def test_fuse_modules_accepts_user_mappings():
    fuse, model = load("ao.quantization").fuse_modules, nn.Sequential(nn.Linear(3, 3), nn.Tanh())
    with pytest.raises(AssertionError, match="fuser method"):
        fuse(model.eval(), ["0", "1"])
    mapping = {(nn.Linear, nn.Tanh): lambda is_qat, *parts: nn.Sequential(*parts)}
    config = {"additional_fuser_method_mapping": mapping}
    fused = fuse(model, ["0", "1"], fuse_custom_config_dict=config)
    assert [type(m) for m in fused] == [nn.Sequential, nn.Identity]
    same(fused(wave(2, 3)), model(wave(2, 3)))


def test_prepare_and_convert_give_int8_weights_and_float_bias():
    q, x = load("ao.quantization"), wave(8, 1, 5, 5)
    layers = [nn.Conv2d(1, 2, 2), nn.MaxPool2d(2), nn.Flatten(), nn.Linear(8, 3)]
    model = nn.Sequential(q.QuantStub(), *layers, q.DeQuantStub()).eval()
    model.qconfig = q.default_qconfig
    observed = q.prepare(model)
    same(observed(x), model(x))
    converted = q.convert(observed)
    assert converted[1].weight().dtype == converted[4].weight().dtype == torch.qint8
    same(converted[4].bias(), model[4].bias)
    assert converted[:-1](x).dtype == torch.quint8
    close(converted(x), model(x), atol=0.03)


INHERITING = {
    "max_pool": lambda x: F.max_pool2d(x, 2),
    "avg_pool": lambda x: F.avg_pool2d(x, 2),
    "adaptive_avg_pool": lambda x: F.adaptive_avg_pool2d(x, 1),
    "flatten": lambda x: x.flatten(),
    "transpose": lambda x: x.transpose(2, 3),
    "upsample": lambda x: F.interpolate(x, scale_factor=2),
}


@pytest.mark.parametrize("name", INHERITING)
def test_shape_and_pooling_operators_inherit_quantization_parameters(name):
    x = torch.quantize_per_tensor(wave(1, 2, 4, 4), 0.125, 10, torch.quint8)
    result = INHERITING[name](x)
    assert (result.dtype, result.q_scale(), result.q_zero_point()) == (torch.quint8, 0.125, 10)
    close(result.dequantize(), INHERITING[name](x.dequantize()), atol=0.0626)


def test_quantized_tensor_stores_rounded_and_clamped_integers():
    x = torch.quantize_per_tensor(torch.tensor([-99.0, 0.25, 0.75, 99.0]), 0.5, 0, torch.qint8)
    assert flat(x.int_repr()) == [-128, 0, 2, 127]
