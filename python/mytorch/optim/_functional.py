"""One step of each optimizer, on lists of gradients and state that the caller keeps."""

import inspect
from collections.abc import Callable
from typing import Any

from mytorch import optim

from ._stepping import RuleOptimizer

# Options that the classes take as pairs.
_PAIRS = {
    "betas": ("beta1", "beta2"),
    "etas": ("etaminus", "etaplus"),
    "step_sizes": ("step_size_min", "step_size_max"),
}
_NONE_BY_DEFAULT = ("foreach", "fused", "grad_scale", "found_inf")


def _step(cls: type[RuleOptimizer], lists: dict[str, Any], group: dict[str, Any]) -> None:
    params, grads = lists.pop("params"), lists.pop("grads")
    lists = {key: items for key, items in lists.items() if items}  # an unused one is empty
    for key, items in {"grad": grads, **lists}.items():
        if len(items) != len(params):
            raise RuntimeError(f"got {len(params)} parameters, but {len(items)} of {key}")
    if not params:
        return
    for pair, halves in _PAIRS.items():
        if halves[0] in group:
            group[pair] = tuple(group[half] for half in halves)
    states = [dict(zip(lists, values)) for _, *values in zip(params, *lists.values())]
    stepper = cls.__new__(cls)  # it owns nothing, and lends its rule
    vars(stepper).update(grad_scale=group.get("grad_scale"), found_inf=group.get("found_inf"))
    stepper._check_capturable(group, params)
    stepper._step_group(group, params, grads, states)
    for key, items in lists.items():
        for index, state in enumerate(states):
            if items[index] is None:  # SGD's first step makes its buffers
                items[index] = state[key]


def _form(
    cls: type[RuleOptimizer], lists: dict[str, str], switches: str, options: str, **fixed: Any
) -> Callable[..., None]:
    """`lists` maps each list to its key in the state. `options` are required, and by keyword."""
    lists = {"params": "params", **lists}
    Parameter = inspect.Parameter
    either = Parameter.POSITIONAL_OR_KEYWORD
    signature = inspect.Signature(
        [
            *(Parameter(name, either) for name in lists),
            *(
                Parameter(name, either, default=None if name in _NONE_BY_DEFAULT else False)
                for name in switches.split()
            ),
            *(Parameter(name, Parameter.KEYWORD_ONLY) for name in options.split()),
        ]
    )

    def step(*args: Any, **kwargs: Any) -> None:
        bound = signature.bind(*args, **kwargs)
        bound.apply_defaults()
        given = dict(bound.arguments)
        _step(cls, {key: given.pop(name) for name, key in lists.items()}, fixed | given)

    step.__name__ = step.__qualname__ = cls.__name__.lower()
    step.__module__, step.__doc__ = cls.__module__, f"One step of `{cls.__name__}`, in place."
    step.__signature__ = signature  # type: ignore[attr-defined]
    return step


_MOMENTS = {"grads": "grads", "exp_avgs": "exp_avg", "exp_avg_sqs": "exp_avg_sq"}

adadelta = _form(
    optim.Adadelta,
    {
        "grads": "grads",
        "square_avgs": "square_avg",
        "acc_deltas": "acc_delta",
        "state_steps": "step",
    },
    "capturable foreach differentiable has_complex",
    "lr rho eps weight_decay maximize",
)
adagrad = _form(
    optim.Adagrad,
    {"grads": "grads", "state_sums": "sum", "state_steps": "step"},
    "fused grad_scale found_inf has_sparse_grad foreach differentiable has_complex",
    "lr weight_decay lr_decay eps maximize",
)
adam = _form(
    optim.Adam,
    {**_MOMENTS, "max_exp_avg_sqs": "max_exp_avg_sq", "state_steps": "step"},
    "foreach capturable differentiable fused grad_scale found_inf"
    " has_complex decoupled_weight_decay",
    "amsgrad beta1 beta2 lr weight_decay eps maximize",
)
adamw = _form(
    optim.AdamW,
    {**_MOMENTS, "max_exp_avg_sqs": "max_exp_avg_sq", "state_steps": "step"},
    "foreach capturable differentiable fused grad_scale found_inf has_complex",
    "amsgrad beta1 beta2 lr weight_decay eps maximize",
    decoupled_weight_decay=True,
)
adamax = _form(
    optim.Adamax,
    {"grads": "grads", "exp_avgs": "exp_avg", "exp_infs": "exp_inf", "state_steps": "step"},
    "foreach maximize differentiable capturable has_complex",
    "eps beta1 beta2 lr weight_decay",
)
asgd = _form(
    optim.ASGD,
    {"grads": "grads", "axs": "ax", "mus": "mu", "etas": "eta", "state_steps": "step"},
    "foreach maximize differentiable capturable has_complex",
    "lambd lr t0 alpha weight_decay",
)
nadam = _form(
    optim.NAdam,
    {**_MOMENTS, "mu_products": "mu_product", "state_steps": "step"},
    "decoupled_weight_decay foreach capturable differentiable has_complex maximize",
    "beta1 beta2 lr weight_decay momentum_decay eps",
)
radam = _form(
    optim.RAdam,
    {**_MOMENTS, "state_steps": "step"},
    "decoupled_weight_decay foreach differentiable capturable has_complex maximize",
    "beta1 beta2 lr weight_decay eps",
)
rmsprop = _form(
    optim.RMSprop,
    {
        "grads": "grads",
        "square_avgs": "square_avg",
        "grad_avgs": "grad_avg",
        "momentum_buffer_list": "momentum_buffer",
        "state_steps": "step",
    },
    "foreach maximize differentiable capturable has_complex",
    "lr alpha eps weight_decay momentum centered",
)
rprop = _form(
    optim.Rprop,
    {"grads": "grads", "prevs": "prev", "step_sizes": "step_size", "state_steps": "step"},
    "foreach capturable maximize differentiable has_complex",
    "step_size_min step_size_max etaminus etaplus",
)
sgd = _form(
    optim.SGD,
    {"d_p_list": "grads", "momentum_buffer_list": "momentum_buffer"},
    "has_sparse_grad foreach fused grad_scale found_inf",
    "weight_decay momentum lr dampening nesterov maximize",
    differentiable=False,
)
