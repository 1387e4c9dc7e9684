"""Autocast regions, and the decorators that make a custom Function respect them."""

import functools
import warnings
from collections.abc import Callable, Mapping
from typing import Any

import mytorch
from mytorch import _C
from mytorch._C._functions import get_autocast_dtype, is_autocast_cache_enabled, is_autocast_enabled
from mytorch.autograd.function import FunctionCtx

_LOW_PRECISION = (mytorch.bfloat16, mytorch.float16)


def is_autocast_available(device_type: str) -> bool:
    """Whether `autocast` accepts this type of device."""
    return mytorch.device(device_type).type != "meta"


class autocast:
    """A context or decorator in which each operator runs in the precision that suits it.

    Without `dtype` or `cache_enabled` it takes the thread's values at construction.
    """

    _outer_states: tuple[int, ...] = ()  # here, because PyTorch's pickles lack it

    def __init__(
        self,
        device_type: str,
        dtype: _C.dtype | None = None,
        enabled: bool = True,
        cache_enabled: bool | None = None,
    ) -> None:
        if not isinstance(device_type, str):
            raise ValueError(f"Expected `device_type` of type `str`, got: `{type(device_type)}`")
        current = get_autocast_dtype(device_type)
        self.device = device_type
        self.fast_dtype = current if dtype is None else dtype
        self._enabled = bool(enabled) and self._is_usable()
        self._cache_enabled = (
            is_autocast_cache_enabled() if cache_enabled is None else bool(cache_enabled)
        )

    def _is_usable(self) -> bool:
        if self.device == "cuda" and not mytorch.cuda.is_available():
            problem = "CUDA is not available"
        elif self.fast_dtype not in _LOW_PRECISION and self.device != "cuda":
            problem = (
                f"The target dtype {self.fast_dtype} is not supported in {self.device} "
                "autocast, only torch.bfloat16 and torch.float16 are"
            )
        else:
            return True
        warnings.warn(f"{problem}. Disabling autocast.", UserWarning, 3)
        return False

    def __enter__(self) -> "autocast":
        outer = _C._enter_autocast(self.device, self._enabled, self.fast_dtype, self._cache_enabled)
        self._outer_states += (outer,)
        return self

    def __exit__(self, *details: object) -> None:
        outer, self._outer_states = self._outer_states[-1], self._outer_states[:-1]
        _C._exit_autocast(outer)

    def __call__(self, func: Callable[..., Any]) -> Callable[..., Any]:
        if not callable(func):
            raise TypeError(f"autocast as a decorator requires a callable, not {type(func)}")

        @functools.wraps(func)
        def in_region(*args: Any, **kwargs: Any) -> Any:
            # Not `with self`: threads may call the function at the same time.
            outer = _C._enter_autocast(
                self.device, self._enabled, self.fast_dtype, self._cache_enabled
            )
            try:
                return func(*args, **kwargs)
            finally:
                _C._exit_autocast(outer)

        return in_region


def _cast(value: Any, device_type: str, dtype: _C.dtype) -> Any:
    """Casts the floating tensors in nested containers that autocast would cast."""
    if isinstance(value, mytorch.Tensor):
        eligible = value.is_floating_point() and value.dtype is not mytorch.float64
        return value.to(dtype) if eligible and value.device.type == device_type else value
    if isinstance(value, Mapping):
        return {key: _cast(item, device_type, dtype) for key, item in value.items()}
    if isinstance(value, (list, tuple)):
        rebuild = getattr(value, "_make", type(value))
        return rebuild([_cast(item, device_type, dtype) for item in value])
    return value


def _check_device_type(device_type: object) -> None:
    if not isinstance(device_type, str):
        raise ValueError(f"Expected `device_type` of type `str`, got: `{type(device_type)}`")


def custom_fwd(
    fwd: Callable[..., Any] | None = None, *, device_type: str, cast_inputs: _C.dtype | None = None
) -> Any:
    """Decorates `Function.forward`, and notes the autocast state for `custom_bwd`.

    With `cast_inputs`, inside a region the floating inputs are cast to it and autocast is off.
    """
    _check_device_type(device_type)
    if fwd is None:
        return functools.partial(custom_fwd, device_type=device_type, cast_inputs=cast_inputs)

    def note_state(ctx: Any) -> None:
        ctx._dtype = get_autocast_dtype(device_type)
        ctx._fwd_used_autocast = cast_inputs is None and is_autocast_enabled(device_type)

    @functools.wraps(fwd)
    def forward(*args: Any, **kwargs: Any) -> Any:
        if args and isinstance(args[0], FunctionCtx):
            note_state(args[0])
        if cast_inputs is None or not is_autocast_enabled(device_type):
            return fwd(*args, **kwargs)
        args, kwargs = _cast((args, kwargs), device_type, cast_inputs)
        with autocast(device_type, enabled=False):
            return fwd(*args, **kwargs)

    # A forward that takes no ctx leaves it to `Function.apply` to call this.
    forward._before_setup = note_state  # type: ignore[attr-defined]
    return forward


def custom_bwd(bwd: Callable[..., Any] | None = None, *, device_type: str) -> Any:
    """Decorates `Function.backward`, so that it runs in the autocast state that forward had."""
    _check_device_type(device_type)
    if bwd is None:
        return functools.partial(custom_bwd, device_type=device_type)

    @functools.wraps(bwd)
    def backward(ctx: Any, *grads: Any, **kwargs: Any) -> Any:
        with autocast(device_type, ctx._dtype, ctx._fwd_used_autocast):
            return bwd(ctx, *grads, **kwargs)

    return backward
