# mypy: implicit-reexport
# ruff: noqa: F401
"""For type checkers only: the names that `mytorch.__getattr__` imports at first use."""

from typing import TypeAlias as _Alias

from mytorch._alias import install_as_torch
from mytorch._contractions import einsum, tensordot
from mytorch._older_linalg import chain_matmul, lu
from mytorch._printing import set_printoptions
from mytorch._quantized import (
    dequantize,
    fused_moving_avg_obs_fake_quant,
    int_repr,
    q_per_channel_axis,
    q_per_channel_scales,
    q_per_channel_zero_points,
    q_scale,
    q_zero_point,
    quantize_per_channel,
    quantize_per_tensor,
    quantize_per_tensor_dynamic,
)
from mytorch._symbolic import (
    SymBool,
    SymFloat,
    SymInt,
    sym_constrain_range,
    sym_constrain_range_for_size,
    sym_float,
    sym_fresh_size,
    sym_int,
    sym_ite,
    sym_max,
    sym_min,
    sym_not,
    sym_sqrt,
    sym_sum,
)
from mytorch._tensor import Tensor
from mytorch._type_info import finfo, iinfo
from mytorch.accelerator import Event
from mytorch.amp import GradScaler, autocast
from mytorch.autograd.anomaly_mode import (
    is_anomaly_check_nan_enabled,
    is_anomaly_enabled,
    set_anomaly_enabled,
)
from mytorch.compiler import compile
from mytorch.cuda.streams import Stream
from mytorch.jit import ScriptFunction, ScriptModule
from mytorch.serialization import load, save
from mytorch.storage import TypedStorage, UntypedStorage
from mytorch.utils.dlpack import from_dlpack, to_dlpack

BFloat16Tensor: _Alias = Tensor
BoolTensor: _Alias = Tensor
ByteTensor: _Alias = Tensor
CharTensor: _Alias = Tensor
ComplexDoubleTensor: _Alias = Tensor
ComplexFloatTensor: _Alias = Tensor
DoubleTensor: _Alias = Tensor
FloatTensor: _Alias = Tensor
HalfTensor: _Alias = Tensor
IntTensor: _Alias = Tensor
LongTensor: _Alias = Tensor
ShortTensor: _Alias = Tensor

BFloat16Storage: _Alias = TypedStorage
BoolStorage: _Alias = TypedStorage
ByteStorage: _Alias = TypedStorage
CharStorage: _Alias = TypedStorage
ComplexDoubleStorage: _Alias = TypedStorage
ComplexFloatStorage: _Alias = TypedStorage
DoubleStorage: _Alias = TypedStorage
FloatStorage: _Alias = TypedStorage
HalfStorage: _Alias = TypedStorage
IntStorage: _Alias = TypedStorage
LongStorage: _Alias = TypedStorage
ShortStorage: _Alias = TypedStorage
QInt8Storage: _Alias = TypedStorage
QInt32Storage: _Alias = TypedStorage
QUInt8Storage: _Alias = TypedStorage
