"""The steps: hand out QConfigs, attach observers, and swap layers for quantized ones."""

import copy
import inspect
import itertools
import warnings
from typing import Any

import mytorch
from mytorch import _C, nn
from mytorch.ao.nn import quantized
from mytorch.ao.nn.intrinsic import _FusedModule
from mytorch.nn.utils.parametrize import type_before_parametrizations as _kind

from . import qconfig as _qconfig
from . import quantization_mappings as _mappings
from ._hooks import copy_hooks, observe_output
from .observer import _Configurable
from .stubs import DeQuantStub, QuantWrapper

__all__ = [
    "add_quant_dequant",
    "convert",
    "default_eval_fn",
    "prepare",
    "prepare_qat",
    "propagate_qconfig_",
    "quantize",
    "quantize_dynamic",
    "quantize_qat",
    "swap_module",
]


def _has_qconfig(module: nn.Module) -> bool:
    return getattr(module, "qconfig", None) is not None


def _is_leaf(module: nn.Module) -> bool:
    return all(name == "parametrizations" for name, _ in module.named_children())


def _device_of(module: nn.Module) -> Any:
    tensors = itertools.chain(module.parameters(), module.buffers())
    return next((tensor.device for tensor in tensors), None)


def propagate_qconfig_(
    module: nn.Module, qconfig_dict: Any = None, prepare_custom_config_dict: Any = None
) -> None:
    """Gives each module a `qconfig`: its own, that of its name or class, or its parent's."""
    table, custom = qconfig_dict or {}, prepare_custom_config_dict or {}

    def visit(module: Any, path: str, inherited: Any) -> None:
        chosen = table.get(path, table.get(_kind(module), inherited))
        chosen = module.qconfig = getattr(module, "qconfig", chosen)
        transposed = isinstance(module, nn.modules.conv._ConvTransposeNd)
        if transposed and chosen and chosen.weight and getattr(chosen.weight(), "ch_axis", 1) == 0:
            raise AssertionError(
                "Per channel weight observer is not supported yet for ConvTranspose{n}d: "
                f"give '{path}' a qconfig such as default_qconfig"
            )
        for name, child in module.named_children():
            opaque = type(child) in custom.get("non_traceable_module_class", ())
            if not opaque and name not in custom.get("non_traceable_module_name", ()):
                visit(child, f"{path}.{name}" if path else name, chosen)

    visit(module, "", None)


def _attach_observers(model: nn.Module, observed: Any, whole: Any, custom: Any) -> None:
    """To leaves of the classes `observed`, and to modules of those in `whole` as a whole."""
    fixed_grids, default_device = _mappings.DEFAULT_MODULE_TO_ACT_POST_PROCESS, _device_of(model)

    def attach(module: Any, factory: Any = None, hooked: bool = True) -> None:
        if _has_qconfig(module) and not isinstance(module, DeQuantStub):
            observer = (factory or module.qconfig.activation)()
            module.activation_post_process = observer.to(_device_of(module) or default_device)
            if hooked and observe_output not in module._forward_hooks.values():
                module.register_forward_hook(observe_output, prepend=True)

    def visit(module: nn.Module) -> None:
        for name, child in list(module.named_children()):
            kind = _kind(child)
            if isinstance(child, (quantized.FloatFunctional, quantized.QFunctional)):
                attach(child, hooked=False)
            elif isinstance(child, _FusedModule) or kind in whole:
                attach(child)
            elif child.training and kind in fixed_grids:
                attach(child, fixed_grids[kind])
            elif kind in custom and _has_qconfig(child):
                setattr(module, name, child := custom[kind].from_float(child))
                attach(child)
            elif kind is not nn.Dropout:
                visit(child)
        complete = _is_leaf(module) or hasattr(module, "weight_fake_quant")
        if complete and _kind(module) in observed and not isinstance(module, nn.Sequential):
            attach(module)

    visit(model)


def prepare(
    model: nn.Module,
    inplace: bool = False,
    allow_list: Any = None,
    observer_non_leaf_module_list: Any = None,
    prepare_custom_config_dict: Any = None,
) -> Any:
    """Attaches an observer to each layer that has or inherits a `qconfig`."""
    model = model if inplace else copy.deepcopy(model)
    propagate_qconfig_(model)
    if not any(map(_has_qconfig, model.modules())):
        warnings.warn("None of the submodule got qconfig applied: set model.qconfig", stacklevel=2)
    observed = (
        _mappings.get_default_qconfig_propagation_list() if allow_list is None else allow_list
    )
    custom = (prepare_custom_config_dict or {}).get("float_to_observed_custom_module_class", {})
    _attach_observers(model, observed, observer_non_leaf_module_list or (), custom)
    return model


def prepare_qat(model: nn.Module, mapping: Any = None, inplace: bool = False) -> Any:
    """Makes weights and activations pass through fake quantization, for further training."""
    if not model.training:
        raise AssertionError("prepare_qat only works on models in training mode")
    mapping = _mappings.get_default_qat_module_mappings() if mapping is None else mapping
    model = model if inplace else copy.deepcopy(model)
    propagate_qconfig_(model)
    convert(model, mapping, inplace=True, remove_qconfig=False)
    return prepare(model, inplace=True, observer_non_leaf_module_list=set(mapping.values()))


def swap_module(
    mod: Any,
    mapping: Any,
    custom_module_class_mapping: Any,
    use_precomputed_fake_quant: bool = False,
) -> Any:
    """The replacement of a layer that has a `qconfig` and is in a mapping, or else the layer."""
    kind = _kind(mod)
    if not _has_qconfig(mod) or (kind not in mapping and kind not in custom_module_class_mapping):
        return mod
    if kind in custom_module_class_mapping:
        new = custom_module_class_mapping[kind].from_observed(mod)
    elif "use_precomputed_fake_quant" in inspect.signature(mapping[kind].from_float).parameters:
        new = mapping[kind].from_float(mod, use_precomputed_fake_quant=use_precomputed_fake_quant)
    else:
        new = mapping[kind].from_float(mod)
    copy_hooks(new, mod, mod)
    return new


def _strip(model: nn.Module) -> None:
    for module in list(model.modules()):
        vars(module).pop("qconfig", None)
        observer = module._modules.get("activation_post_process")
        if isinstance(observer, _Configurable) and not isinstance(module, _Configurable):
            del module.activation_post_process
        for key in [key for key, hook in module._forward_hooks.items() if hook is observe_output]:
            del module._forward_hooks[key]


def convert(
    module: nn.Module,
    mapping: Any = None,
    inplace: bool = False,
    remove_qconfig: bool = True,
    is_reference: bool = False,
    convert_custom_config_dict: Any = None,
    use_precomputed_fake_quant: bool = False,
) -> Any:
    """Swaps the submodules that `mapping` names. If one cannot be converted, none is."""
    if is_reference:
        raise NotImplementedError("mytorch has no reference quantized modules")
    mapping = _mappings.get_default_static_quant_module_mappings() if mapping is None else mapping
    custom = (convert_custom_config_dict or {}).get("observed_to_quantized_custom_module_class", {})
    module = module if inplace else copy.deepcopy(module)
    replacements: dict[nn.Module, nn.Module] = {}  # a layer that is used twice stays one layer

    def visit(parent: nn.Module) -> None:
        for child in parent.children():
            if child not in replacements:
                whole = isinstance(child, _FusedModule) or hasattr(child, "weight_fake_quant")
                if not whole and _kind(child) not in custom:
                    visit(child)
                replacements[child] = swap_module(
                    child, mapping, custom, use_precomputed_fake_quant
                )

    visit(module)
    for parent in [module, *replacements]:
        for name, child in list(parent._modules.items()):
            if child in replacements:
                parent._modules[name] = replacements[child]
    if remove_qconfig:
        _strip(module)
    return module


def quantize(
    model: nn.Module, run_fn: Any, run_args: Any, mapping: Any = None, inplace: bool = False
) -> Any:
    """Prepares, calibrates with `run_fn(model, *run_args)`, and converts."""
    model = prepare((model if inplace else copy.deepcopy(model)).eval(), inplace=True)
    run_fn(model, *run_args)
    return convert(model, mapping, inplace=True)


def quantize_qat(model: nn.Module, run_fn: Any, run_args: Any, inplace: bool = False) -> Any:
    """Prepares, trains with `run_fn(model, *run_args)`, and converts."""
    model = prepare_qat((model if inplace else copy.deepcopy(model)).train(), inplace=True)
    run_fn(model, *run_args)
    return convert(model, inplace=True)


def quantize_dynamic(
    model: nn.Module,
    qconfig_spec: Any = None,
    dtype: _C.dtype = _C.qint8,
    mapping: Any = None,
    inplace: bool = False,
) -> Any:
    """Quantizes the weights of the layers that a set or dict of classes and names selects."""
    if not isinstance(qconfig_spec, dict):
        products = nn.Linear, nn.LSTM, nn.GRU, nn.LSTMCell, nn.RNNCell, nn.GRUCell
        choices = {
            _C.qint8: (_qconfig.default_dynamic_qconfig, products),
            mytorch.float16: (_qconfig.float16_dynamic_qconfig, products),
            _C.quint8: (
                _qconfig.float_qparams_weight_only_qconfig,
                (nn.Embedding, nn.EmbeddingBag),
            ),
        }
        if dtype not in choices:
            raise ValueError(f"quantize_dynamic takes a dtype of {list(choices)}, not {dtype}")
        qconfig, usual = choices[dtype]
        qconfig_spec = dict.fromkeys(usual if qconfig_spec is None else qconfig_spec, qconfig)
    mapping = _mappings.get_default_dynamic_quant_module_mappings() if mapping is None else mapping
    model = (model if inplace else copy.deepcopy(model)).eval()
    propagate_qconfig_(model, qconfig_spec)
    return convert(model, mapping, inplace=True)


def add_quant_dequant(module: nn.Module) -> nn.Module:
    """Wraps each leaf that has a `qconfig` in a QuantWrapper."""
    if _is_leaf(module) and _has_qconfig(module):
        return QuantWrapper(module)
    for name, child in list(module.named_children()):
        module._modules[name] = add_quant_dequant(child)
    return module


def default_eval_fn(model: nn.Module, calib_data: Any) -> None:
    """Runs the model on the first item of each pair."""
    for data, _ in calib_data:
        model(data)
