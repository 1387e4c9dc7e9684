"""The step that the built-in optimizers share. Each supplies its state and its update rule."""

from collections.abc import Callable
from typing import Any

import mytorch
from mytorch import _C
from mytorch._tensor import Tensor

from .optimizer import Optimizer, ParamsT

Group = dict[str, Any]
State = dict[str, Any]
# What all fused kernels take: grad_scale, found_inf, lr on a GPU or else as a number, weight_decay
# and maximize.
Scaling = tuple[Tensor | None, Tensor | None, Tensor | None, float, float, bool]
Number = Any  # a float, or a tensor of one element

# Options that older state dicts lack, with the values that give the behaviour of their time.
_LATER_OPTIONS = {
    **dict.fromkeys(("maximize", "differentiable", "capturable", "decoupled_weight_decay"), False),
    **dict.fromkeys(("amsgrad", "nesterov", "centered"), False),
    **dict.fromkeys(("foreach", "fused"), None),
    "momentum": 0,
}
_NOT_NEGATIVE = {
    "lr": "learning rate",
    "eps": "epsilon value",
    **{
        name: f"{name} value"
        for name in (
            "weight_decay",
            "momentum",
            "alpha",
            "lr_decay",
            "momentum_decay",
            "initial_accumulator_value",
        )
    },
}


def require(holds: Any, what: str, value: Any) -> None:
    if not holds:
        raise ValueError(f"Invalid {what}: {value}")


def check_options(options: Group) -> None:
    if isinstance(options["lr"], Tensor) and options["lr"].numel() != 1:
        raise ValueError(f"Tensor lr must be 1-element, but its shape is {options['lr'].shape}")
    for name, what in _NOT_NEGATIVE.items():
        if not isinstance(value := options.get(name, 0), tuple):
            require(value >= 0, what, value)
    if "betas" in options:
        options["betas"] = tuple(options["betas"])
        require(len(options["betas"]) == 2, "betas, which must be a pair", options["betas"])
    for index, beta in enumerate(options.get("betas", ())):
        require(0 <= beta < 1, f"beta parameter at index {index}", beta)
    for other in ("foreach", "differentiable"):
        if options.get("fused") and options.get(other):
            raise RuntimeError(f"`fused` and `{other}` cannot be `True` together.")


def scalar(value: float = 0.0) -> Tensor:
    """A step count or the like, on the CPU, where reading it costs nothing."""
    wide = mytorch.get_default_dtype() is mytorch.float64
    return mytorch.full((), value, dtype=mytorch.float64 if wide else mytorch.float32, device="cpu")


def as_real(value: Any) -> Any:
    """The rules treat the two parts of a complex number as two numbers."""
    return (
        mytorch.view_as_real(value) if isinstance(value, Tensor) and value.is_complex() else value
    )


def number(value: Number) -> Number:
    """A hyperparameter or a count stays a tensor only on a GPU, or if a gradient must reach it."""
    if not isinstance(value, Tensor):
        return value
    stays = value.is_cuda or (value.requires_grad and mytorch.is_grad_enabled())
    return value.reshape(()) if stays else value.item()


def with_decay(grad: Tensor, param: Tensor, group: Group) -> Tensor:
    """Applies weight decay, to the parameter itself or by way of the gradient."""
    decay = number(group["weight_decay"])
    if not isinstance(decay, Tensor) and decay == 0:
        return grad
    if group.get("decoupled_weight_decay"):
        param.mul_(1 - number(group["lr"]) * decay)
        return grad
    return grad + decay * param


def average_in(average: Tensor, value: Tensor, keep: Number) -> Tensor:
    """Updates an exponential moving average, and returns a value that later steps leave alone."""
    average.lerp_(value, 1 - keep)
    return snapshot(average)


def snapshot(state: Tensor) -> Tensor:
    """A recorded step must not save a tensor that the next step overwrites."""
    return state.clone() if mytorch.is_grad_enabled() else state


def functional_form(own: str) -> Callable[[str], Any]:
    """A module's `__getattr__`, which imports its functional form at first use."""

    def find(name: str) -> Any:
        if name != own:
            raise AttributeError(f"module 'mytorch.optim.{own}' has no attribute '{name}'")
        from . import _functional

        return getattr(_functional, name)

    return find


class RuleOptimizer(Optimizer):
    """Updates each parameter from its own gradient and state."""

    _state_names: tuple[str, ...] = ()  # tensors like the parameter, which start at zero
    _splits_complex = True  # a linear rule can take complex numbers as they are
    _later_options: tuple[str, ...] = ("maximize", "foreach", "differentiable", "capturable")

    def __init__(self, params: ParamsT, defaults: Group) -> None:
        check_options(defaults)
        super().__init__(params, defaults)

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        for group in (self.defaults, *self.param_groups):
            group.update({k: _LATER_OPTIONS[k] for k in self._later_options if k not in group})
        for values in (each for each in self.state.values() if isinstance(each, dict)):
            for name in self._scalar_state:
                if name in values and not isinstance(values[name], Tensor):
                    values[name] = scalar(float(values[name]))

    def _new_state(self, param: Tensor, group: Group) -> State:
        return {"step": scalar(), **{name: mytorch.zeros_like(param) for name in self._state_names}}

    def _apply_rule(self, param: Tensor, grad: Tensor, state: State, group: Group) -> None:
        """Gets real tensors, a gradient that points uphill, and this step's count in `state`."""
        raise NotImplementedError

    def _step_group(
        self, group: Group, params: list[Tensor], grads: list[Tensor], states: list[State]
    ) -> None:
        for param, grad, state in zip(params, grads, states):
            if "step" in state:
                state["step"] += 1
            if param.is_complex() and self._splits_complex:
                param, grad = as_real(param), as_real(grad.resolve_conj())
                state = {name: as_real(value) for name, value in state.items()}
            self._apply_rule(param, -grad if group.get("maximize") else grad, state, group)

    def _check_capturable(self, group: Group, params: list[Tensor]) -> None:
        if group.get("capturable") and not params[0].is_cuda:
            raise AssertionError(
                f"capturable=True needs parameters on CUDA, not on {params[0].device}"
            )

    def _place_scalars(self, group: Group, params: list[Tensor], states: list[State]) -> None:
        """A graph must count its own steps, and a fused step skips without the host knowing."""
        on_gpu = bool(group.get("capturable") or group.get("fused"))
        for name in self._scalar_state:
            if name not in states[0]:
                continue
            if not on_gpu and mytorch.cuda.is_current_stream_capturing():
                raise RuntimeError(
                    f"Attempting CUDA graph capture of step() for {type(self).__name__}, but "
                    "param_groups' capturable is False."
                )
            for param, state in zip(params, states):
                if state[name].is_cuda != (on_gpu and param.is_cuda):
                    state[name] = state[name].to(
                        param.device if on_gpu else "cpu", non_blocking=on_gpu
                    )

    def _states_of(self, params: list[Tensor], group: Group) -> list[State]:
        states = [self.state[param] for param in params]
        if not all(states):
            for param, state in zip(params, states):
                state.update(state or self._new_state(param, group))
        return states

    def step(self, closure: Callable[[], Any] | None = None) -> Any:
        """Updates the parameters that have a gradient. Returns what `closure` returns, if given."""
        loss = None
        if closure is not None:
            with mytorch.enable_grad():
                loss = closure()
        outer = mytorch.is_grad_enabled()
        try:
            for group in self.param_groups:
                _C._set_grad_enabled(bool(group.get("differentiable")))
                params = [param for param in group["params"] if param.grad is not None]
                if params:
                    self._check_capturable(group, params)
                    states = self._states_of(params, group)
                    if params[0].is_cuda or params[-1].is_cuda:
                        self._place_scalars(group, params, states)
                    self._step_group(group, params, [param.grad for param in params], states)
        finally:
            _C._set_grad_enabled(outer)
        return loss


class FusedOptimizer(RuleOptimizer):
    """Also has a kernel that updates a whole group in one pass, which is the default.

    `foreach=False`, `fused=False` or `differentiable=True` select the operator-by-operator rule.
    """

    _later_options: tuple[str, ...] = ("maximize", "foreach", "differentiable", "fused")

    _repeats_params = False  # the kernels update all parameters at once, so each must differ

    def _note_repeats(self) -> None:
        lists = (group["params"] for group in self.param_groups)
        self._repeats_params = any(len(set(params)) < len(params) for params in lists)

    def add_param_group(self, param_group: Group) -> None:
        super().add_param_group(param_group)
        self._note_repeats()

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        self._note_repeats()

    @property
    def _step_supports_amp_scaling(self) -> bool:
        """Whether GradScaler may leave unscaling and skipping to step()."""
        return not self._repeats_params and all(group.get("fused") for group in self.param_groups)

    def _apply_fused(
        self,
        group: Group,
        params: list[Tensor],
        grads: list[Tensor],
        states: list[State],
        scaling: Scaling,
    ) -> None:
        raise NotImplementedError

    def _step_group(
        self, group: Group, params: list[Tensor], grads: list[Tensor], states: list[State]
    ) -> None:
        fused, foreach = group["fused"], group["foreach"]
        own = self.__dict__
        if (
            group["differentiable"]
            or self._repeats_params
            or not (fused or foreach or (fused is None and foreach is None))
            or params[0].is_meta
        ):
            scaled = own.get("grad_scale") is not None or own.get("found_inf") is not None
            if scaled and not params[0].is_meta:
                raise AssertionError("grad_scale and found_inf need a group with fused=True")
            super()._step_group(group, params, grads, states)
            return
        lr = group["lr"]
        on_gpu = isinstance(lr, Tensor) and lr.is_cuda and params[0].is_cuda
        common = (
            own.get("grad_scale"),
            own.get("found_inf"),
            lr.detach().float() if on_gpu else None,
            0.0 if on_gpu else float(lr),
            float(group["weight_decay"]),
            bool(group["maximize"]),
        )
        self._apply_fused(group, params, grads, states, common)
