"""Deferred operators keep their place among streams, events and graphs."""

import pytest

import mytorch
from mytorch import nn
from mytorch.testing import assert_close

pytestmark = pytest.mark.cuda


def test_training_agrees_with_eager(compile):
    def gradients(wrap):
        mytorch.manual_seed(0)
        model = nn.Sequential(nn.Linear(8, 40), nn.Dropout(), nn.GELU(), nn.Linear(40, 2)).cuda()

        def loss(x):
            return (model(x.cuda() * 2 + 1).tanh() * mytorch.tensor(3.0)).square().mean().cpu() + 1

        wrap(loss)(mytorch.randn(5, 8)).backward()
        return [p.grad for p in model.parameters()]

    assert_close(gradients(compile), gradients(lambda function: function))


def test_the_tape_runs_before_streams_are_switched_or_ordered(compile):
    is_pending, side = mytorch._C._compile.is_pending, mytorch.cuda.Stream()

    @compile
    def function(x):
        y = x * 2 + 1
        assert is_pending(y)
        side.wait_stream(mytorch.cuda.current_stream())
        assert not is_pending(y)
        with mytorch.cuda.stream(side):
            z = y * 2 + 1
        assert not is_pending(z)
        mytorch.cuda.current_stream().wait_stream(side)
        return z + y

    assert function(mytorch.ones(3, device="cuda")).tolist() == [10, 10, 10]


def test_random_operators_draw_as_in_eager_mode(compile):
    def function(x):
        y = x * 2
        attended = nn.functional.scaled_dot_product_attention(y, y, y, dropout_p=0.3)
        noisy = nn.functional.dropout(y), nn.functional.rrelu(y, training=True), y.clone().normal_()
        return attended, noisy, mytorch.rand_like(y), mytorch.cuda.get_rng_state()

    def outcome(call):
        mytorch.manual_seed(0)
        return call(mytorch.randn(1, 2, 4, 8, device="cuda"))

    assert_close(outcome(compile(function)), outcome(function))
