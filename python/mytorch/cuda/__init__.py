# mypy: implicit-reexport
"""NVIDIA's GPUs. The driver is opened at first use; docs/cuda.md has the details."""

from typing import TYPE_CHECKING, Any

import mytorch
from mytorch import _not_yet
from mytorch._C import AcceleratorError, OutOfMemoryError

from . import _devices, amp, graphs, memory, nvtx, streams
from ._devices import *
from ._devices import _CudaDeviceProperties, _get_device_index, _is_in_bad_fork
from .graphs import *
from .memory import *
from .random import *
from .streams import *

if TYPE_CHECKING:
    from mytorch._lazy_types import (
        BFloat16Tensor,
        BoolTensor,
        ByteTensor,
        CharTensor,
        DoubleTensor,
        FloatTensor,
        HalfTensor,
        IntTensor,
        LongTensor,
        ShortTensor,
    )

    from ._graphed import make_graphed_callables


_lazy_init = _devices.init


if not TYPE_CHECKING:  # a type checker would accept any name

    def __getattr__(name: str) -> Any:
        if name == "make_graphed_callables":
            from ._graphed import make_graphed_callables

            return make_graphed_callables
        if name in mytorch._legacy_tensors.CUDA_TENSOR_CLASSES:
            return mytorch._legacy_tensors.CUDA_TENSOR_CLASSES[name]
        raise _not_yet.attribute_error(__name__, name)
