"""The `_foreach_*` functions, against PyTorch's."""

import pickle

import pytest
import torch

import mytorch
from ops.compare import assert_match, build
from ops.table import Named, T, case

LIST = [T(*shape, low=0.1, high=0.9) for shape in ((2, 3), (1,), (4,))]
BINARY = [case(LIST, LIST), case(LIST, 0.5), case(LIST, [0.25, 2, 0.5])]
TERNARY = [
    case(LIST, LIST, LIST),
    case(LIST, LIST, LIST, value=2),
    case(LIST, LIST, LIST, [1, 2, 3.5]),
    case(LIST, LIST, LIST, T(3, grad=False)),
]
CASES = {
    "add": [*BINARY, case(LIST, LIST, alpha=2), case(LIST, T(), alpha=2)],
    "sub": [*BINARY, case(LIST, other=LIST, alpha=2)],
    "mul": [*BINARY, case(LIST, T())],
    "div": [*BINARY, case(LIST, scalar=3)],
    **dict.fromkeys(("clamp_min", "clamp_max", "maximum", "minimum", "pow"), BINARY),
    **dict.fromkeys(("addcmul", "addcdiv"), TERNARY),
    "lerp": [case(LIST, LIST, 0.3), case(LIST, LIST, LIST), case(LIST, LIST, [0, 0.5, 1])],
    "norm": [case(LIST), case(LIST, 1), case(LIST, dtype=Named("float64"))],
    "powsum": [case(LIST), case(LIST, 3)],
    "copy": [case(LIST, LIST), case(LIST, LIST, non_blocking=True)],
    "mm": [case([T(2, 3), T(1, 2)], [T(3, 2), T(2, 4)])],
}


def pytorch_differentiates(name, each):
    """It lacks some derivatives, among them most of those with a lone tensor as an argument."""
    lacking = ("addcdiv", "copy_", "powsum", "zero_", "mm", "clone", "maximum_", "minimum_")
    lone = any(isinstance(argument, T) for argument in each.args)
    return not lone and name.removeprefix("_foreach_") not in lacking


def observe(lib, name, each, differentiate):
    (first, *rest), kwargs, leaves = build(lib, each, "float64", grad=differentiate)
    first = [item.clone() for item in first]
    results = getattr(lib, name)(first, *rest, **kwargs)
    assert results is first if name.endswith("_") else type(results) is tuple
    if not differentiate:
        return results, first
    total = sum((result * result).sum() for result in results)
    return results, first, lib.autograd.grad(total, leaves, materialize_grads=True)


@pytest.mark.parametrize("name", [name for name in dir(torch) if name.startswith("_foreach_")])
def test_values_and_gradients_match_pytorch(name):
    family = name.removeprefix("_foreach_").rstrip("_")
    for each in CASES.get(family, [case(LIST)]):
        options = (name, each, pytorch_differentiates(name, each))
        assert_match(observe(mytorch, *options), observe(torch, *options))


def test_a_number_may_be_the_base_of_powers():
    assert mytorch._foreach_pow(2, [mytorch.tensor([1.0, 3.0])])[0].tolist() == [2, 8]


@pytest.mark.parametrize(
    ("call", "error"),
    [
        (lambda lib, x: lib._foreach_add_([], 1), RuntimeError),
        (lambda lib, x: lib._foreach_add_([x], [x, x]), RuntimeError),
        (lambda lib, x: lib._foreach_add_([x, x], [1]), RuntimeError),
        (lambda lib, x: lib._foreach_add_([x], x), RuntimeError),
        (lambda lib, x: lib._foreach_add_([x, 1], 1), TypeError),
        (lambda lib, x: lib._foreach_add_([x, x], [1, "2"]), TypeError),
        (lambda lib, x: lib._foreach_add_(x, 1), TypeError),
        (lambda lib, x: lib._foreach_add_([x]), TypeError),
        (lambda lib, x: lib._foreach_add_([x], [x], 2), TypeError),
        (lambda lib, x: lib._foreach_add_([x], [x], beta=2), TypeError),
        (lambda lib, x: lib._foreach_pow_(2, [x]), TypeError),
        (lambda lib, x: lib._foreach_neg_(), TypeError),
        (lambda lib, x: lib._foreach_div_([x.long()], 2), RuntimeError),
    ],
)
@pytest.mark.parametrize("lib", [mytorch, torch])
def test_bad_arguments_change_nothing(lib, call, error):
    x = lib.ones(2)
    with pytest.raises(error):
        call(lib, x)
    assert x.tolist() == [1, 1]


def test_a_mode_sees_one_call_of_a_function_that_pickles():
    seen = []

    class Watch(mytorch.overrides.TorchFunctionMode):
        def __torch_function__(self, func, types, args=(), kwargs=None):
            seen.append(func)
            return func(*args, **(kwargs or {}))

    tensors = [mytorch.ones(1), mytorch.ones(2)]
    with Watch():
        mytorch._foreach_mul_(tensors, 3)
    assert pickle.loads(pickle.dumps(seen)) == [mytorch._foreach_mul_]
    assert tensors[1].tolist() == [3, 3]
