# mypy: implicit-reexport
"""PyTorch's Python API on a small C runtime."""

import importlib as _importlib
from math import e, inf, nan, pi
from typing import TYPE_CHECKING
from typing import Any as _Any

from . import _load  # isort: split

from . import _C, _not_yet
from ._C import (
    AcceleratorError,
    Generator,
    OutOfMemoryError,
    Size,
    channels_last,
    channels_last_3d,
    contiguous_format,
    default_generator,
    device,
    dtype,
    layout,
    memory_format,
    per_channel_affine,
    per_channel_affine_float_qparams,
    per_channel_symmetric,
    per_tensor_affine,
    per_tensor_symmetric,
    preserve_format,
    qint8,
    qint32,
    qscheme,
    quint8,
    sparse_coo,
    strided,
)
from ._C._functions import *
from ._dtypes import *
from ._switches import *
from ._tensor import Tensor
from ._top_level import *
from ._type_names import LEGACY_NAMES as _LEGACY_NAMES
from .autograd.grad_mode import enable_grad, inference_mode, no_grad, set_grad_enabled
from .random import get_rng_state, initial_seed, manual_seed, seed, set_rng_state

if TYPE_CHECKING:
    from . import (
        __config__,
        __future__,
        _dynamo,
        _legacy_tensors,
        _printing,
        _quantized,
        _rare_methods,
        _shared_memory,
        _utils,
        _vision,
        accelerator,
        amp,
        ao,
        autograd,
        backends,
        compiler,
        cpu,
        cuda,
        distributed,
        distributions,
        fft,
        func,
        functional,
        futures,
        fx,
        hub,
        jit,
        library,
        linalg,
        mps,
        multiprocessing,
        nn,
        ops,
        optim,
        overrides,
        profiler,
        quantization,
        random,
        return_types,
        serialization,
        signal,
        special,
        storage,
        testing,
        torch_version,
        types,
        utils,
        version,
        xpu,
    )
    from ._internals import _check, _check_index, _check_not_implemented, _check_type, _check_value
    from ._lazy_types import *
    from ._quantized import _make_per_channel_quantized_tensor, _make_per_tensor_quantized_tensor

__version__ = _own_version = "0.1.0"  # under the alias, `__version__` is that of PyTorch's API
newaxis = None

# Imported at first use, to keep start-up short. Each name maps to the module that defines it.
_LAZY_NAMES: dict[str, str] = {
    "is_anomaly_check_nan_enabled": ".autograd.anomaly_mode",
    "is_anomaly_enabled": ".autograd.anomaly_mode",
    "set_anomaly_enabled": ".autograd.anomaly_mode",
    **dict.fromkeys(("autocast", "GradScaler"), ".amp"),
    **dict.fromkeys(("save", "load"), ".serialization"),
    **dict.fromkeys(("finfo", "iinfo"), "._type_info"),
    **dict.fromkeys(("UntypedStorage", "TypedStorage"), ".storage"),
    **{f"{name}Storage": ".storage" for name in _LEGACY_NAMES.values()},
    **{f"{name}Tensor": "._legacy_tensors" for name in _LEGACY_NAMES.values()},
    **dict.fromkeys(("einsum", "tensordot"), "._contractions"),
    **dict.fromkeys(("lu", "chain_matmul"), "._older_linalg"),
    "Event": ".accelerator",
    "Stream": ".cuda.streams",
    **dict.fromkeys(("SymInt", "SymFloat", "SymBool"), "._symbolic"),
    **{f"sym_{name}": "._symbolic" for name in "int float max min not ite sum sqrt".split()},
    **{
        f"sym_{name}": "._symbolic"
        for name in ("fresh_size", "constrain_range", "constrain_range_for_size")
    },
    "set_printoptions": "._printing",
    **dict.fromkeys(("from_dlpack", "to_dlpack"), ".utils.dlpack"),
    **{
        f"_check{kind}": "._internals"
        for kind in ("", "_index", "_value", "_type", "_not_implemented", "_with")
    },
    **dict.fromkeys(
        ("_assert_async", "_check_tensor_all", "_check_tensor_all_with", "_softmax_backward_data"),
        "._internals",
    ),
    "install_as_torch": "._alias",
    **dict.fromkeys(("ScriptModule", "ScriptFunction"), ".jit"),
    "compile": ".compiler",
    **dict.fromkeys(("QInt8Storage", "QUInt8Storage", "QInt32Storage"), ".storage"),
    **dict.fromkeys(
        """
        quantize_per_tensor quantize_per_tensor_dynamic quantize_per_channel dequantize int_repr
        q_scale q_zero_point q_per_channel_scales q_per_channel_zero_points q_per_channel_axis
        fused_moving_avg_obs_fake_quant _choose_qparams_per_tensor
        _make_per_tensor_quantized_tensor _make_per_channel_quantized_tensor
        """.split(),
        "._quantized",
    ),
}


if not TYPE_CHECKING:  # a type checker would accept any name

    def __getattr__(name: str) -> _Any:
        """Imports a submodule, or a name of `_LAZY_NAMES`, when it is first used."""
        if name in _LAZY_NAMES:
            value = globals()[name] = getattr(
                _importlib.import_module(_LAZY_NAMES[name], __name__), name
            )
            return value
        return _not_yet.find(__name__, name)


def __dir__() -> list[str]:
    return sorted({*globals(), *_LAZY_NAMES})
