"""autograd.functional, gradcheck and gradgradcheck."""

import pytest

import mytorch as mt
from autograd.support import function, leaf, same_as_pytorch


def pair(a, b):
    return (a * b.sum()).sin(), a.exp().sum(0)


def scalar(a, b):
    return (a.sin() * a * b.sum()).sum()


@pytest.mark.parametrize("create_graph", [False, True])
@same_as_pytorch
def test_products_and_matrices(t, create_graph):
    f, xs = t.autograd.functional, (leaf(t, 2, 3), leaf(t, 2))
    options = {"create_graph": create_graph}
    with t.no_grad():
        weights = pair(*xs)
        under_no_grad = f.vjp(t.sum, xs[0])
    return [
        under_no_grad,
        f.vjp(pair, xs, weights, **options),
        f.jvp(pair, xs, xs, **options),
        f.jvp(t.sin, xs[0], xs[0], **options),
        f.vhp(scalar, xs, xs, **options),
        f.hvp(scalar, xs, xs, **options),
        f.jacobian(t.sin, xs[0], **options),
        f.jacobian(pair, xs, **options),
        f.jacobian(pair, xs, vectorize=True),
        f.hessian(scalar, xs, **options)[0],
        f.hessian(scalar, xs, vectorize=True),
    ]


@same_as_pytorch
def test_independence_gives_zeros_unless_strict(t):
    f, xs = t.autograd.functional, (leaf(t, 2), leaf(t, 3))
    calls = [
        lambda **o: f.jacobian(lambda a, b: a * 2, xs, **o),
        lambda **o: f.jvp(lambda a, b: (a.sin(), b.detach()), xs, xs, **o),
        lambda **o: f.hessian(t.sum, xs[0], **o),
        lambda **o: f.hvp(t.sum, xs[0], xs[0], **o),
    ]
    for call in calls:
        with pytest.raises(RuntimeError, match="strict"):
            call(strict=True)
    with pytest.raises(RuntimeError):
        f.vjp(t.sin, xs[0])
    with pytest.raises(RuntimeError):
        f.vjp(t.sin, xs[0], xs[1])
    with pytest.raises(RuntimeError):
        f.hessian(t.sin, xs[0])
    with pytest.raises(TypeError):
        f.jacobian(t.sin, 1.0)
    return [call() for call in calls]


def square(t, slope):
    def forward(ctx, x):
        ctx.save_for_backward(x)
        return x * x

    return function(t, forward, lambda ctx, g: slope(ctx.saved_tensors[0], g)).apply


@pytest.mark.parametrize("fast_mode", [False, True])
@pytest.mark.parametrize("dtype", ["float64", "complex128"])
@same_as_pytorch
def test_checks_tell_right_derivatives_from_wrong(t, dtype, fast_mode):
    x, options = leaf(t, 2, 2, dtype=dtype), {"raise_exception": False, "fast_mode": fast_mode}
    before = x.detach().clone()
    candidates = [
        square(t, lambda x, g: 2 * x.conj() * g),
        square(t, lambda x, g: 2 * x * g),
        square(t, lambda x, g: 3 * x.conj() * g),
        lambda x: (x.abs(), x * 1j, x.t()[0], x.real.long() * 0),
        lambda x: x.detach() * 2,
    ]
    first = [t.autograd.gradcheck(f, x, **options) for f in candidates]
    frozen = square(t, lambda x, g: 2 * x.conj().detach() * g)
    second = [t.autograd.gradgradcheck(f, x, **options) for f in (candidates[0], frozen, t.sin)]
    assert first[0] and not first[2] and second == [True, False, True]
    return first, x.equal(before)


@same_as_pytorch
def test_gradcheck_explains_itself(t):
    check, x = t.autograd.gradcheck, leaf(t, 2)
    with pytest.raises(
        RuntimeError, match="Jacobian mismatch for output 0 with respect to input 0"
    ):
        check(square(t, lambda x, g: x * g), x)
    noise = iter(range(1000))
    noisy = square(t, lambda x, g: (2 * x + 1e-9 * next(noise)) * g)
    with pytest.raises(RuntimeError, match="not reentrant"):
        check(noisy, x)
    lazy = function(t, lambda ctx, x: (ctx.set_materialize_grads(False), x * 3)[1]).apply
    with pytest.raises((RuntimeError, TypeError)):
        check(lazy, x)
    with pytest.raises(ValueError, match="at least one input"):
        check(t.sin, t.ones(2))
    with pytest.warns(UserWarning, match="double precision"):
        check(t.sin, leaf(t, 2, dtype="float32"), eps=1e-2)
    return [
        check(noisy, x, nondet_tol=1e-6),
        check(lazy, x, check_undefined_grad=False),
        check(lambda _, k: x.sin() * k, (x, 2), check_batched_grad=True, check_grad_dtypes=True),
    ]


def test_forward_mode_needs_vectorize():
    x = leaf(mt, 2)
    with pytest.raises(NotImplementedError, match="vectorize=False"):
        mt.autograd.functional.jacobian(mt.sin, x, strategy="forward-mode")
