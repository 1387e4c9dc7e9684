"""Where mixed precision goes beyond PyTorch. tests/acceptance/test_amp.py has the rest."""

import math

import pytest

import mytorch


def scaled_step(scaler, optimizer, weight, slope):
    optimizer.zero_grad()
    scaler.scale(weight.sum()).backward()
    weight.grad.mul_(slope)
    scaler.step(optimizer)
    scaler.update()


def test_scale_stays_above_zero_and_training_recovers():
    weight = mytorch.zeros(1, requires_grad=True)
    optimizer, scaler = mytorch.optim.SGD([weight], lr=1.0), mytorch.amp.GradScaler("cpu")
    for _ in range(200):
        scaled_step(scaler, optimizer, weight, math.nan)
    assert scaler.get_scale() == 2.0**-126
    scaled_step(scaler, optimizer, weight, 1.0)
    assert weight.item() == -1


@pytest.mark.parametrize("fused", [None, True])
def test_gradient_that_overflows_only_when_unscaled_skips_the_step(fused):
    weight = mytorch.zeros(1, requires_grad=True)
    scaler = mytorch.amp.GradScaler("cpu", init_scale=2.0**-20)
    optimizer = mytorch.optim.Adam([weight], fused=fused)
    scaler.scale(weight.sum()).backward()
    weight.grad.fill_(2.0**120)
    scaler.step(optimizer)
    assert weight.item() == 0


def test_skipped_first_step_of_fused_sgd_leaves_no_momentum():
    weight = mytorch.zeros(1, requires_grad=True)
    optimizer = mytorch.optim.SGD([weight], lr=1.0, momentum=0.5, dampening=0.5, fused=True)
    scaler = mytorch.amp.GradScaler("cpu")
    for slope in (math.inf, 1.0):
        scaled_step(scaler, optimizer, weight, slope)
    assert weight.item() == -1


@pytest.mark.parametrize("scale", [0.0, -1.0, math.inf, math.nan])
def test_unusable_scale_is_refused(scale):
    with pytest.raises(ValueError, match="positive, finite"):
        mytorch.amp.GradScaler("cpu", init_scale=scale)


@pytest.mark.parametrize(
    "change",
    [
        lambda weight: weight.data.mul_(3),
        lambda weight: setattr(weight, "data", mytorch.full((1, 1), 3.0)),
        lambda weight: mytorch.optim.SGD([weight], lr=2.0).step(),
        lambda weight: mytorch.utils.swap_tensors(weight, mytorch.full((1, 1), 3.0)),
    ],
)
def test_cached_cast_sees_every_kind_of_update(change):
    weight, x = mytorch.ones(1, 1, requires_grad=True), mytorch.ones(1, 1)
    weight.grad = -x
    with mytorch.autocast("cpu"):
        assert (x @ weight).item() == 1
        change(weight)
        assert (x @ weight).item() == 3


def test_one_region_object_can_be_entered_again():
    region = mytorch.autocast("cpu", mytorch.float16)
    with region, region:
        assert mytorch.get_autocast_dtype("cpu") is mytorch.float16
    assert not mytorch.is_autocast_enabled("cpu")


@pytest.mark.parametrize("cast_inputs", [None, mytorch.float32])
def test_custom_fwd_and_bwd_work_with_setup_context(cast_inputs):
    seen = []

    class Double(mytorch.autograd.Function):
        @staticmethod
        @mytorch.amp.custom_fwd(device_type="cpu", cast_inputs=cast_inputs)
        def forward(x):
            return x * 2

        @staticmethod
        def setup_context(ctx, inputs, output):
            seen.append(output.dtype)

        @staticmethod
        @mytorch.amp.custom_bwd(device_type="cpu")
        def backward(ctx, grad):
            seen.append(mytorch.is_autocast_enabled("cpu"))
            return grad * 2

    with mytorch.autocast("cpu"):
        result = Double.apply(mytorch.ones((), dtype=mytorch.bfloat16, requires_grad=True))
    result.backward()
    assert seen == [cast_inputs or mytorch.bfloat16, cast_inputs is None]


def test_only_the_optimizer_with_a_bad_gradient_is_skipped():
    weights = [mytorch.zeros(1, requires_grad=True) for _ in range(4)]
    mixed = [{"params": weights[0], "fused": True}, {"params": weights[1]}]
    optimizers = [mytorch.optim.SGD(mixed, lr=1.0)]
    optimizers += [mytorch.optim.SGD([weight], lr=1.0, fused=True) for weight in weights[2:]]
    scaler = mytorch.amp.GradScaler("cpu", init_scale=4.0)
    scaler.scale(weights[0] + weights[1] * math.inf + weights[2]).backward()
    for optimizer in optimizers:  # the last has no gradient at all
        scaler.step(optimizer)
    scaler.update()
    assert [weight.item() for weight in weights] == [0, 0, -1, 0] and scaler.get_scale() == 2
