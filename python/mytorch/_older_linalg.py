"""The argument forms of the older `lu` and `chain_matmul`."""

from typing import Any

from . import _C
from ._dtypes import int32
from ._tensor import Tensor


def lu(A: Tensor, pivot: bool = True, get_infos: bool = False, out: Any = None) -> Any:
    """The older form of `linalg.lu_factor_ex`, which gives `info` only with `get_infos`."""
    if _C._has_torch_function((A,)):
        options = {"pivot": pivot, "get_infos": get_infos, "out": out}
        return _C._handle_torch_function(lu, (A,), (A,), options)
    if get_infos:
        return _C._lu_with_info(A, pivot, out=out)
    if out is not None:
        out = (*out, A.new_empty(0, dtype=int32))
    return tuple(_C._lu_with_info(A, pivot, out=out))[:2]


def chain_matmul(*matrices: Tensor, out: Tensor | None = None) -> Tensor:
    """The older form of `linalg.multi_dot`, for matrices only."""
    if _C._has_torch_function(matrices):
        result: Tensor = _C._handle_torch_function(chain_matmul, matrices, matrices, {"out": out})
        return result
    return _C._chain_matmul(matrices, out=out)
