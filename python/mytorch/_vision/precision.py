"""The dtype in which the detection operators compute."""

import functools
from collections.abc import Callable
from typing import Any

import mytorch
from mytorch import Tensor


def in_full_precision(operator: Callable[..., Any]) -> Callable[..., Any]:
    """Computes in float32 or float64, autocast or not. Results get the first argument's dtype."""

    @functools.wraps(operator)
    def run(first: Tensor, *others: Any) -> Any:
        if not first.is_floating_point():
            raise NotImplementedError(f"{operator.__name__} is not implemented for {first.dtype}")
        wide = mytorch.promote_types(first.dtype, mytorch.float32)
        args = [arg.to(wide) if isinstance(arg, Tensor) else arg for arg in (first, *others)]
        with mytorch.autocast(first.device.type, enabled=False):
            result = operator(*args)
        if isinstance(result, tuple):
            return result[0].to(first.dtype), *result[1:]
        return result.to(first.dtype) if result.is_floating_point() else result

    return run
