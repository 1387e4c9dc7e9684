"""Private functions of PyTorch's top level that libraries use."""

from collections.abc import Callable

import mytorch
from mytorch import Tensor

Message = Callable[[], object] | str | None


def _check_with(error_type: type[Exception], cond: bool, message: Message) -> None:
    if not isinstance(cond, bool):
        raise TypeError(f"cond must be a bool, but got {type(cond)}")
    if not cond:
        text = message() if callable(message) else message
        raise error_type(str(text or "Expected cond to be True, but got False."))


def _checker(error_type: type[Exception]) -> Callable[..., None]:
    def check(cond: bool, message: Message = None) -> None:
        _check_with(error_type, cond, message)

    return check


_check, _check_index, _check_value = map(_checker, (RuntimeError, IndexError, ValueError))
_check_type, _check_not_implemented = map(_checker, (TypeError, NotImplementedError))


def _check_tensor_all_with(
    error_type: type[Exception], cond: Tensor, message: Message = None
) -> None:
    if not isinstance(cond, Tensor) or cond.dtype != mytorch.bool:
        raise TypeError(
            f"cond must be a tensor of dtype torch.bool, but got {mytorch.typename(cond)}"
        )
    _check_with(error_type, bool(cond.all()), message)


def _check_tensor_all(cond: Tensor, message: Message = None) -> None:
    _check_tensor_all_with(RuntimeError, cond, message)


def _assert_async(input: Tensor, assert_msg: str = "") -> None:
    if not input:
        raise RuntimeError(assert_msg or "Expected Tensor with single nonzero value, but got zero")


def _softmax_backward_data(
    grad_output: Tensor, output: Tensor, dim: int, input_dtype: mytorch.dtype
) -> Tensor:
    return (output * (grad_output - (grad_output * output).sum(dim, keepdim=True))).to(input_dtype)
