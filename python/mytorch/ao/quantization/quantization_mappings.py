"""Which class replaces which. Each function returns a new table, which the caller may change."""

from typing import Any

from mytorch import nn
from mytorch.ao.nn import intrinsic, qat, quantized
from mytorch.ao.nn.intrinsic import qat as fused_qat
from mytorch.ao.nn.intrinsic import quantized as fused_quantized
from mytorch.ao.nn.intrinsic.quantized import dynamic as fused_dynamic
from mytorch.ao.nn.quantized import dynamic
from mytorch.nn.modules.linear import NonDynamicallyQuantizableLinear

from . import fake_quantize, stubs

__all__ = [
    "get_default_dynamic_quant_module_mappings",
    "get_default_qat_module_mappings",
    "get_default_qconfig_propagation_list",
    "get_default_static_quant_module_mappings",
    "get_dynamic_quant_module_class",
    "get_static_quant_module_class",
]


def _namesakes(source: Any, target: Any, names: Any) -> dict[type, Any]:
    return {getattr(source, name): getattr(target, name) for name in names}


def _after_training(name: str) -> type:
    """The batch norm is folded in."""
    plain = "Linear" if name == "LinearBn1d" else name.replace("Bn", "")
    return getattr(fused_quantized if "ReLU" in name else quantized, plain)


_FUSED_FOR_TRAINING = [name for name in fused_qat.__all__ if name[0].isupper()]
_STATIC = """
    Linear Conv1d Conv2d Conv3d ConvTranspose1d ConvTranspose2d ConvTranspose3d BatchNorm2d
    BatchNorm3d InstanceNorm1d InstanceNorm2d InstanceNorm3d GroupNorm LayerNorm Dropout ELU
    Hardswish LeakyReLU PReLU ReLU6 Embedding EmbeddingBag
"""

DEFAULT_STATIC_QUANT_MODULE_MAPPINGS = {
    stubs.QuantStub: quantized.Quantize,
    stubs.DeQuantStub: quantized.DeQuantize,
    quantized.FloatFunctional: quantized.QFunctional,
    NonDynamicallyQuantizableLinear: quantized.Linear,
    **_namesakes(nn, quantized, _STATIC.split()),
    **_namesakes(intrinsic, fused_quantized, fused_quantized.__all__),
    **_namesakes(qat, quantized, qat.__all__),
    **{getattr(fused_qat, name): _after_training(name) for name in _FUSED_FOR_TRAINING},
}
# As in PyTorch, a Conv1d without a batch norm trains with float weights.
DEFAULT_QAT_MODULE_MAPPINGS = {
    NonDynamicallyQuantizableLinear: qat.Linear,
    **_namesakes(nn, qat, ("Linear", "Conv2d", "Conv3d")),
    **_namesakes(intrinsic, fused_qat, [n for n in _FUSED_FOR_TRAINING if n != "ConvReLU1d"]),
}
DEFAULT_DYNAMIC_QUANT_MODULE_MAPPINGS = {
    NonDynamicallyQuantizableLinear: dynamic.Linear,
    intrinsic.LinearReLU: fused_dynamic.LinearReLU,
    **_namesakes(nn, dynamic, dynamic.__all__),
    **_namesakes(nn, quantized, ("Embedding", "EmbeddingBag")),
}
# The quantized operators have these grids whatever they are given, so training uses them too.
DEFAULT_MODULE_TO_ACT_POST_PROCESS = {
    **dict.fromkeys(
        (nn.Hardsigmoid, nn.Sigmoid, nn.Softmax),
        fake_quantize.default_fixed_qparams_range_0to1_fake_quant,
    ),
    nn.Tanh: fake_quantize.default_fixed_qparams_range_neg1to1_fake_quant,
}


def get_default_static_quant_module_mappings() -> dict[Any, Any]:
    """The replacements that `convert` makes."""
    return dict(DEFAULT_STATIC_QUANT_MODULE_MAPPINGS)


def get_default_qat_module_mappings() -> dict[Any, Any]:
    """The replacements that `prepare_qat` makes."""
    return dict(DEFAULT_QAT_MODULE_MAPPINGS)


def get_default_dynamic_quant_module_mappings() -> dict[Any, Any]:
    """The replacements that `quantize_dynamic` makes."""
    return dict(DEFAULT_DYNAMIC_QUANT_MODULE_MAPPINGS)


def get_default_qconfig_propagation_list() -> set[Any]:
    """The classes whose outputs `prepare` observes."""
    static, trained = DEFAULT_STATIC_QUANT_MODULE_MAPPINGS, DEFAULT_QAT_MODULE_MAPPINGS
    return {nn.Sequential, *static, *trained, *DEFAULT_DYNAMIC_QUANT_MODULE_MAPPINGS}


def _look_up(kind: type, table: dict[Any, Any], additional: Any) -> Any:
    if (found := (table | (additional or {})).get(kind)) is None:
        raise AssertionError(f"{kind} does not have a corresponding quantized module class")
    return found


def get_static_quant_module_class(
    float_module_class: type, additional_static_quant_mapping: Any = None
) -> Any:
    """The class that `convert` puts in place of this one."""
    table = DEFAULT_STATIC_QUANT_MODULE_MAPPINGS
    return _look_up(float_module_class, table, additional_static_quant_mapping)


def get_dynamic_quant_module_class(
    float_module_class: type, additional_dynamic_quant_mapping: Any = None
) -> Any:
    """The class that `quantize_dynamic` puts in place of this one."""
    table = DEFAULT_DYNAMIC_QUANT_MODULE_MAPPINGS
    return _look_up(float_module_class, table, additional_dynamic_quant_mapping)
