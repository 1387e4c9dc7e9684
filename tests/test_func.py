"""The function transforms give PyTorch's values, structures and `requires_grad`."""

import pytest
import torch

import mytorch
from mytorch.utils import _pytree
from ops.compare import assert_match


def f(x):
    return (x.sin() * x.flip(0)).sum()


def pair(x, y):
    return {"sum": x * y.sum(), "both": (x[:2] * y.exp(), x.dot(x))}


def per_layer(lib, x):
    model = lib.nn.Sequential(lib.nn.Linear(3, 3), lib.nn.Tanh(), lib.nn.Linear(3, 1)).double()
    params = {name: p.detach() for name, p in model.named_parameters()}
    return lib.func.grad(lambda p: lib.func.functional_call(model, p, x).sum())(params)


def outer_backward(lib, x):
    scale = lib.tensor(2.0, dtype=x.dtype, requires_grad=True)
    inner = lib.func.grad(lambda t: f(t * scale))(x)
    return inner, lib.autograd.grad(inner.pow(2).sum(), scale)


PROGRAMS = {
    "grad": lambda lib, x: lib.func.grad(f)(x),
    "grad of grad": lambda lib, x: lib.func.grad(lambda t: lib.func.grad(f)(t).prod())(x),
    "under no_grad": lambda lib, x: lib.no_grad()(lib.func.grad(lib.func.grad(lib.sin)))(x[1]),
    "argnums": lambda lib, x: lib.func.grad(lambda a, k, b: f(a * k + b.exp()), (2, 0))(x, 3, x),
    "aux": lambda lib, x: lib.func.grad_and_value(lambda t: (f(t), [t * 2]), has_aux=True)(x),
    "unused": lambda lib, x: lib.func.grad(lambda t: lib.ones(()))(x),
    "in place": lambda lib, x: lib.func.grad(lambda t: t.clone().mul_(t).sum())(x),
    "vjp": lambda lib, x: (r := lib.func.vjp(pair, x, x[:2]))[1](r[0]),
    "jvp": lambda lib, x: lib.func.jvp(pair, (x, x[1:]), (x * 2, x[:2])),
    "jvp of grad": lambda lib, x: lib.func.jvp(lib.func.grad(f), (x,), (x.cos(),)),
    "grad of jvp": lambda lib, x: lib.func.grad(lambda t: lib.func.jvp(f, (t,), (t,))[1])(x),
    "levels stay apart": lambda lib, x: lib.func.jvp(
        lambda a: a * lib.func.jvp(lambda b: a * b.sin() + b, (a,), (a,))[1], (x,), (x.cos(),)
    ),
    "jacrev": lambda lib, x: lib.func.jacrev(pair, (0, 1))(x, x[:2]),
    "jacfwd": lambda lib, x: lib.func.jacfwd(pair, (0, 1))(x, x[:2]),
    "hessian": lambda lib, x: lib.func.hessian(f)(x),
    "forward jacobian": lambda lib, x: lib.autograd.functional.hessian(
        f, x, vectorize=True, outer_jacobian_strategy="forward-mode"
    ).detach(),
    "functional_call": per_layer,
    "outer backward": outer_backward,
    "stack": lambda lib, x: lib.func.stack_module_state([lib.nn.BatchNorm1d(2) for _ in "ab"]),
}


@pytest.mark.parametrize("name", PROGRAMS)
def test_transform_matches_pytorch(name):
    def run(lib, trees):
        lib.manual_seed(0)
        found = trees.tree_leaves_with_path(PROGRAMS[name](lib, lib.randn(3, dtype=lib.float64)))
        return [(trees.keystr(path), leaf.requires_grad, leaf) for path, leaf in found]

    assert_match(run(mytorch, _pytree), run(torch, torch.utils._pytree))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda x: mytorch.func.grad(mytorch.sin)(x), r"scalar Tensor, got .*\[3\]"),
        (lambda x: mytorch.func.grad(f, 1)(x), "only 1 positional"),
        (lambda x: mytorch.func.grad(f, (0, -1))(x), "unique"),
        (lambda x: mytorch.func.grad(f, has_aux=True)(x), "has_aux"),
        (lambda x: mytorch.func.jvp(f, x, x), "tuple"),
        (lambda x: mytorch.func.jvp(f, (x,), ([x],)), "same python structure"),
        (lambda x: mytorch.func.jvp(mytorch.ones_like, (x,), (x,), strict=True), "independent"),
        (lambda x: mytorch.func.vjp(f, x)[1]([x]), "structure of cotangents"),
        (lambda x: mytorch.func.jacfwd(mytorch.nn.functional.dropout)(x), "random"),
    ],
)
def test_bad_calls_are_refused(call, message):
    with pytest.raises(RuntimeError, match=message):
        call(mytorch.ones(3))
