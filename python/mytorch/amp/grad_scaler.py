"""Loss scaling, which keeps small float16 gradients from flushing to zero."""

import math
import warnings
from collections import defaultdict
from collections.abc import Iterable
from enum import Enum
from typing import Any

import mytorch
from mytorch import _C
from mytorch._tensor import Tensor

__all__ = ["GradScaler", "OptState"]

_SMALLEST_SCALE, _LARGEST_SCALE = 2.0**-126, float.fromhex("0x1.fffffep127")


class OptState(Enum):
    """How far an optimizer has come since the scaler's last `update`."""

    READY = 0
    UNSCALED = 1
    STEPPED = 2


def _refresh_per_optimizer_state() -> dict[str, Any]:
    """Pickled scalers name this function."""
    return {"stage": OptState.READY, "found_inf_per_device": {}}


def _checked_scale(scale: float) -> float:
    if not _SMALLEST_SCALE <= scale <= _LARGEST_SCALE:
        raise ValueError(f"the scale must be a positive, finite float32 number, but got {scale}")
    return scale


class GradScaler:
    """Multiplies the loss by a scale, and divides the gradients by it before the optimizer's step.

    A step with a gradient that is not finite is skipped, and the scale shrinks by
    `backoff_factor`. After `growth_interval` good steps in a row it grows by `growth_factor`.
    """

    def __init__(
        self,
        device: str = "cuda",
        init_scale: float = 2.0**16,
        growth_factor: float = 2.0,
        backoff_factor: float = 0.5,
        growth_interval: int = 2000,
        enabled: bool = True,
    ) -> None:
        if enabled and device == "cuda" and not mytorch.cuda.is_available():
            warnings.warn(
                "GradScaler is enabled, but CUDA is not available. Disabling.", stacklevel=2
            )
            enabled = False
        self._device, self._enabled = device, enabled
        if not enabled:
            return
        if not growth_factor > 1:
            raise AssertionError(f"The growth factor must be > 1.0, but got {growth_factor}.")
        if not 0 < backoff_factor < 1:
            raise AssertionError(
                f"The backoff factor must be < 1.0 and > 0, but got {backoff_factor}."
            )
        self._growth_factor, self._backoff_factor = growth_factor, backoff_factor
        self._growth_interval = growth_interval
        self._start_from(init_scale, 0)
        self._per_optimizer_states: dict[int, dict[str, Any]] = defaultdict(
            _refresh_per_optimizer_state
        )

    def _start_from(self, scale: float, good_steps: int) -> None:
        """The tensors are made by the first scale(), on the device of its loss."""
        self._init_scale, self._init_growth_tracker = _checked_scale(scale), good_steps
        self._scale: Tensor | None = None
        self._growth_tracker: Tensor | None = None

    def _lazy_init_scale_growth_tracker(self, device: _C.device) -> None:
        with mytorch.inference_mode(False):
            self._scale = mytorch.full((), self._init_scale, dtype=mytorch.float32, device=device)
            self._growth_tracker = mytorch.full(
                (), self._init_growth_tracker, dtype=mytorch.int32, device=device
            )

    def _check_scale_growth_tracker(self, funcname: str) -> tuple[Tensor, Tensor]:
        if self._scale is None or self._growth_tracker is None:
            raise AssertionError(
                f"Attempted {funcname} but _scale is None: call scaler.scale(loss) earlier in "
                "the iteration."
            )
        return self._scale, self._growth_tracker

    def scale(self, outputs: Any) -> Any:
        """Multiplies a tensor, or the tensors in nested iterables, by the scale."""
        if not self._enabled:
            return outputs
        if isinstance(outputs, Tensor):
            if self._scale is None:
                self._lazy_init_scale_growth_tracker(outputs.device)
            return outputs * self._check_scale_growth_tracker("scale")[0].to(outputs.device)
        if isinstance(outputs, str) or not isinstance(outputs, Iterable):
            raise ValueError(
                f"outputs must be a Tensor or an iterable of Tensors, not {type(outputs)}"
            )
        scaled = map(self.scale, outputs)
        return type(outputs)(scaled) if isinstance(outputs, (list, tuple)) else scaled

    def _unscale_grads_(
        self, optimizer: Any, inv_scale: Tensor, found_inf: Tensor, allow_fp16: bool
    ) -> dict[_C.device, Tensor]:
        """Returns for each device a flag that is 1 if a gradient there is not finite."""
        by_device = defaultdict(list)
        for group in optimizer.param_groups:
            for param in group["params"]:
                if (grad := param.grad) is None:
                    continue
                if grad.dtype is mytorch.float16 and not allow_fp16:
                    raise ValueError(
                        "Attempting to unscale FP16 gradients. Keep the parameters in "
                        "float32, and use autocast."
                    )
                by_device[grad.device].append(grad)
        flags = {device: found_inf.to(device, copy=True) for device in by_device}
        with mytorch.no_grad():
            for device, grads in by_device.items():
                mytorch._amp_foreach_non_finite_check_and_unscale_(
                    grads, flags[device], inv_scale.to(device)
                )
        return flags

    def unscale_(self, optimizer: Any) -> None:
        """Divides the optimizer's gradients by the scale, for clipping. At most once a step."""
        if not self._enabled:
            return
        scale, _ = self._check_scale_growth_tracker("unscale_")
        state = self._per_optimizer_states[id(optimizer)]
        if state["stage"] is OptState.UNSCALED:
            raise RuntimeError(
                "unscale_() has already been called on this optimizer since the last update()."
            )
        if state["stage"] is OptState.STEPPED:
            raise RuntimeError("unscale_() is being called after step().")
        flags = self._unscale_grads_(optimizer, scale.reciprocal(), scale.new_zeros(()), False)
        state.update(stage=OptState.UNSCALED, found_inf_per_device=flags)

    def _check_inf_per_device(self, optimizer: Any) -> dict[_C.device, Tensor]:
        scale, _ = self._check_scale_growth_tracker("_check_inf_per_device")
        flags = self._unscale_grads_(optimizer, scale.new_ones(()), scale.new_zeros(()), True)
        self._per_optimizer_states[id(optimizer)]["found_inf_per_device"] = flags
        return flags

    def _found_inf_per_device(self, optimizer: Any) -> dict[_C.device, Tensor]:
        return self._per_optimizer_states[id(optimizer)]["found_inf_per_device"]

    def _found_inf(self, states: Iterable[dict[str, Any]], scale: Tensor) -> Tensor:
        flags = [
            flag.to(scale.device)
            for state in states
            for flag in state["found_inf_per_device"].values()
        ]
        if not flags:
            raise AssertionError(
                "No inf checks were recorded: no parameter of an optimizer that was stepped "
                "has a gradient."
            )
        return sum(flags[1:], flags[0])

    def _maybe_opt_step(
        self, optimizer: Any, optimizer_state: dict[str, Any], *args: Any, **kwargs: Any
    ) -> Any:
        spoiled = any(optimizer_state["found_inf_per_device"].values())
        return None if spoiled else optimizer.step(*args, **kwargs)

    def step(self, optimizer: Any, *args: Any, **kwargs: Any) -> Any:
        """Unscales if that is still to do, and steps the optimizer if its gradients are finite."""
        if not self._enabled:
            return optimizer.step(*args, **kwargs)
        if "closure" in kwargs:
            raise RuntimeError("Closure use is not currently supported if GradScaler is enabled.")
        scale, _ = self._check_scale_growth_tracker("step")
        state = self._per_optimizer_states[id(optimizer)]
        if state["stage"] is OptState.STEPPED:
            raise RuntimeError("step() has already been called since the last update().")
        # A fused optimizer skips by itself, so the host need not wait to see the flag.
        fused = getattr(optimizer, "_step_supports_amp_scaling", False)
        # It also unscales by itself, unless a scale below 1 could make finite gradients overflow,
        # which on a GPU only waiting would tell.
        ready = state["stage"] is OptState.READY
        delegated = fused and ready and scale.is_cpu and scale.item() >= 1
        if delegated:
            self._check_inf_per_device(optimizer)
        elif ready and fused:
            flags = self._unscale_grads_(optimizer, scale.reciprocal(), scale.new_zeros(()), True)
            state["found_inf_per_device"] = flags
        elif ready:
            self.unscale_(optimizer)
        idle = fused and not state["found_inf_per_device"]
        found_inf = scale.new_zeros(()) if idle else self._found_inf([state], scale)
        if fused:
            optimizer.grad_scale, optimizer.found_inf = scale if delegated else None, found_inf
            try:
                result = optimizer.step(*args, **kwargs)
            finally:
                del optimizer.grad_scale, optimizer.found_inf
        else:
            result = self._maybe_opt_step(optimizer, state, *args, **kwargs)
        state["stage"] = OptState.STEPPED
        return result

    def update(self, new_scale: float | Tensor | None = None) -> None:
        """Ends the iteration: adjusts the scale, or sets it to `new_scale`."""
        if not self._enabled:
            return
        scale, tracker = self._check_scale_growth_tracker("update")
        if new_scale is None:
            found_inf = self._found_inf(self._per_optimizer_states.values(), scale)
            mytorch._amp_update_scale_(
                scale,
                tracker,
                found_inf,
                self._growth_factor,
                self._backoff_factor,
                self._growth_interval,
            )
        elif isinstance(new_scale, Tensor) and (new_scale.numel() != 1 or new_scale.requires_grad):
            raise AssertionError(
                "new_scale should be a float or a 1-element tensor with requires_grad=False."
            )
        else:
            scale.fill_(_checked_scale(float(new_scale)))
        self._per_optimizer_states = defaultdict(_refresh_per_optimizer_state)

    def is_enabled(self) -> bool:
        """Whether it scales. If not, it passes losses and steps through."""
        return self._enabled

    def _get_scale_async(self) -> Tensor | None:
        return self._scale

    def get_scale(self) -> float:
        """The present scale, or 1.0 if disabled. Reading it makes a GPU wait."""
        if not self._enabled:
            return 1.0
        return self._init_scale if self._scale is None else self._scale.item()

    def _get_growth_tracker(self) -> int:
        if not self._enabled:
            return 0
        return (
            self._init_growth_tracker
            if self._growth_tracker is None
            else int(self._growth_tracker.item())
        )

    def get_growth_factor(self) -> float:
        """What the scale is multiplied by after a run of finite steps."""
        return self._growth_factor

    def set_growth_factor(self, new_factor: float) -> None:
        """Sets what the scale is multiplied by after a run of finite steps."""
        self._growth_factor = new_factor

    def get_backoff_factor(self) -> float:
        """What the scale is multiplied by after a step that overflowed."""
        return self._backoff_factor

    def set_backoff_factor(self, new_factor: float) -> None:
        """Sets what the scale is multiplied by after a step that overflowed."""
        self._backoff_factor = new_factor

    def get_growth_interval(self) -> int:
        """How many finite steps in a row make the scale grow."""
        return self._growth_interval

    def set_growth_interval(self, new_interval: int) -> None:
        """Sets how many finite steps in a row make the scale grow."""
        self._growth_interval = new_interval

    def state_dict(self) -> dict[str, Any]:
        """Empty if the scaler is disabled."""
        if not self._enabled:
            return {}
        settings = {name: getattr(self, f"_{name}") for name in _SETTINGS}
        return {
            "scale": self.get_scale(),
            **settings,
            "_growth_tracker": self._get_growth_tracker(),
        }

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        """Restores the scale and its schedule. A disabled scaler ignores them."""
        if not self._enabled:
            return
        if not state_dict:
            raise RuntimeError(
                "The source state dict is empty, possibly because it was saved from a "
                "disabled GradScaler."
            )
        settings = {f"_{name}": state_dict[name] for name in _SETTINGS}
        in_use = self._scale
        self._start_from(_usable(state_dict["scale"]), state_dict["_growth_tracker"])
        vars(self).update(settings)
        if in_use is not None:
            self._lazy_init_scale_growth_tracker(in_use.device)

    def __getstate__(self) -> dict[str, Any]:
        if not self._enabled:
            return dict(vars(self))
        if self._per_optimizer_states:
            raise AssertionError(
                "A GradScaler can be pickled only at the beginning of an iteration, or at "
                "the end after scaler.update()."
            )
        progress = {
            "_init_scale": self.get_scale(),
            "_init_growth_tracker": self._get_growth_tracker(),
        }
        return {**vars(self), **progress, "_scale": None, "_growth_tracker": None}


_SETTINGS = ("growth_factor", "backoff_factor", "growth_interval")


def _usable(scale: float) -> float:
    """PyTorch's scale can decay to zero, and its checkpoints must still load."""
    return max(scale, _SMALLEST_SCALE) if scale >= 0 and math.isfinite(scale) else scale
