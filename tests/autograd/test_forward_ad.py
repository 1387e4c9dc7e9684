"""Dual tensors: how tangents follow views, writes, detaching, backward passes and Functions."""

import weakref

import pytest
import torch
import torch.autograd.forward_ad

import mytorch
from mytorch.autograd import forward_ad
from ops.compare import assert_match


def wave(lib, *shape, phase=0.0):
    count = lib.Size(shape).numel()
    return (lib.arange(count, dtype=lib.float64) * 0.7 + phase).sin().reshape(shape)


def write_through_a_view(lib, x):
    y = lib.zeros(4, 3, dtype=x.dtype)
    row = y[1]
    y[1:3] = x * x
    y[:, 0].mul_(3).sin_()
    y[2, 1] = 5
    return y + row


def gradient_without_create_graph(lib, x):
    weight = wave(lib, 3).requires_grad_()
    loss = lib.nn.functional.layer_norm(x * weight, (3,)).softmax(-1).pow(2).sum()
    gradient = lib.autograd.grad(loss.exp(), weight)[0]
    assert not gradient.requires_grad
    return gradient


def complex_views(lib, x):
    z = lib.complex(x, x * 2).exp()
    z.imag.mul_(x)
    return lib.view_as_real(z.conj() * z.conj()).sum(0)


PROGRAMS = {
    "views": lambda lib, x: x.T.reshape(-1)[1::2].exp(),
    "writes": write_through_a_view,
    "detach": lambda lib, x: x * x.detach(),
    "data": lambda lib, x: x * x.data,
    "input is spared": lambda lib, x: x.clone().exp_() + x,
    "casts": lambda lib, x: x.float().double() * x.long(),
    "several results": lambda lib, x: lib.cat([*x.chunk(2, 1), x.max(1, True).values], 1),
    "no_grad": lambda lib, x: lib.no_grad()(lib.sin)(x),
    "overwritten": lambda lib, x: x.clone().zero_() + x,
    "dropout": lambda lib, x: lib.nn.functional.dropout(x),
    "complex": complex_views,
    "backward": gradient_without_create_graph,
}


@pytest.mark.parametrize("name", PROGRAMS)
def test_tangents_match_pytorch(name):
    def run(lib):
        lib.manual_seed(0)
        fw = lib.autograd.forward_ad
        with fw.dual_level():
            dual = fw.make_dual(wave(lib, 2, 3), wave(lib, 2, 3, phase=1))
            return tuple(fw.unpack_dual(PROGRAMS[name](lib, dual)))

    assert_match(run(mytorch), run(torch), slack=1e3)


def test_a_tangent_has_a_history():
    def run(lib):
        x, fw = wave(lib, 3).requires_grad_(), lib.autograd.forward_ad
        with fw.dual_level():
            y = (fw.make_dual(x, wave(lib, 3, phase=1)) * x).tanh().mul(2).relu_()
            fw.unpack_dual(y).tangent.pow(2).sum().backward()
        return x.grad

    assert_match(run(mytorch), run(torch))


def test_only_the_dual_has_the_tangent_and_only_inside_its_level():
    x = wave(mytorch, 4, 4)[1:, ::2]
    with forward_ad.dual_level():
        dual = forward_ad.make_dual(x, x + 1)
        primal, tangent = forward_ad.unpack_dual(dual)
        assert dual.data_ptr() == primal.data_ptr() == x.data_ptr()
        assert mytorch.equal(tangent, x + 1)
        for other in (x, primal, dual.view(mytorch.int64)):
            assert forward_ad.unpack_dual(other).tangent is None
        spread = forward_ad.make_dual(x[0].expand(3, 2), x)
        assert mytorch.equal(forward_ad.unpack_dual(spread).tangent, x)
    assert forward_ad.unpack_dual(dual).tangent is None


def test_dead_tensors_let_their_tangents_go():
    with forward_ad.dual_level():
        x = forward_ad.make_dual(mytorch.ones(3), mytorch.ones(3)).sin()
        first = weakref.ref(forward_ad.unpack_dual(x).tangent)
        for _ in range(100):
            x = x.sin()
        assert first() is None


class Cube(mytorch.autograd.Function):
    @staticmethod
    def forward(ctx, x, scale):
        ctx.save_for_forward(x)
        ctx.scale, order = scale, x.argsort().double()
        ctx.mark_non_differentiable(order)
        return mytorch.from_numpy(x.numpy(force=True) ** 3 * scale), order

    @staticmethod
    def jvp(ctx, tangent, _):
        return 3 * ctx.scale * ctx.saved_tensors[0] ** 2 * tangent, None


def test_a_function_supplies_its_jvp_at_every_level():
    x, ones = wave(mytorch, 3), mytorch.ones(3, dtype=mytorch.float64)

    def slope(point):
        return mytorch.func.jvp(lambda t: Cube.apply(t, 2)[0], (point,), (ones,))[1]

    assert_match(mytorch.func.jvp(slope, (x,), (ones,)), (6 * x * x, 12 * x))


def test_gradcheck_finds_a_wrong_jvp():
    class Wrong(Cube):
        jvp = staticmethod(lambda ctx, tangent, _: (tangent, None))

    x = wave(mytorch, 3).requires_grad_()
    options = {"check_forward_ad": True, "check_backward_ad": False, "raise_exception": False}
    assert mytorch.autograd.gradcheck(lambda t: t.sin() * t, x, **options)
    assert not mytorch.autograd.gradcheck(lambda t: Wrong.apply(t, 1)[0], x, **options)


def test_bad_input_is_refused():
    class Backward(mytorch.autograd.Function):
        forward = staticmethod(lambda ctx, x: x * 2)

    x = mytorch.ones(2)
    with pytest.raises(RuntimeError, match="no level exists"):
        forward_ad.make_dual(x, x)
    with pytest.raises(RuntimeError, match="no level"):
        forward_ad.exit_dual_level()
    with forward_ad.dual_level():
        dual = forward_ad.make_dual(x, x)
        with pytest.raises(RuntimeError, match=r"size \[2\] while .* size \[3\]"):
            forward_ad.make_dual(x, mytorch.ones(3))
        with pytest.raises(ValueError, match="int64"):
            forward_ad.make_dual(x.long(), x)
        with pytest.raises(RuntimeError, match="already has a forward gradient"):
            forward_ad.make_dual(dual, x)
        with pytest.raises(NotImplementedError, match="out="):
            mytorch.add(dual, 1, out=mytorch.ones(2))
        with pytest.raises(NotImplementedError, match="jvp function of Backward"):
            Backward.apply(dual)


def test_a_power_of_zero_is_flat_in_its_base():
    zero = mytorch.tensor(0.0)
    slope = mytorch.func.grad(lambda x: x**zero)
    assert [slope(zero), mytorch.func.grad(slope)(zero)] == [0, 0]
