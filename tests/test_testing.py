"""testing.assert_close and make_tensor."""

import math

import numpy as np
import pytest

import mytorch as mt
from autograd.support import same_as_pytorch


@same_as_pytorch
def test_assert_close_gives_the_same_verdicts(t):
    x, nan, big = t.tensor([1.0, 2.0]), t.tensor([math.nan, math.inf]), t.tensor([2**60])
    square = t.ones(2, 2)
    cases = [
        (x, x + 5e-6, {}),
        (x, x + 1e-3, {}),
        (x.double(), x.double() + 5e-6, {}),
        (x.bfloat16(), x.bfloat16() * 1.01, {}),
        (x * 1j, x * 1.1j, {}),
        (x, x + 1e-3, {"rtol": 0, "atol": 1e-2}),
        (x, x, {"rtol": 0}),
        (x, x.double(), {}),
        (x, x.half() + 1e-3, {"check_dtype": False}),
        (x, x[:1], {}),
        (x[0], x[1], {}),
        (x, x.to("meta"), {}),
        (square, square.t(), {"check_stride": True}),
        (nan, nan, {}),
        (nan, nan, {"equal_nan": True}),
        (big, big + 1, {}),
        (x > 1, x > 0, {}),
        (x, 1.0, {}),
        ("a", "a", {}),
        (1, 1.0, {}),
        (1.0, 1 + 1e-9, {}),
        (math.inf, 1.0, {}),
        (np.float32(1), 2.0, {}),
        (True, False, {}),
        (None, None, {}),
        (np.ones(2), np.zeros(2), {}),
        ([x, 1], (x, 1), {}),
        ([x], [x, x], {}),
        ({"a": 1}, {"b": 1}, {}),
        (x, -x, {"msg": "mine"}),
        (x, -x, {"msg": lambda text: "lead " + text}),
    ]
    verdicts = []
    for actual, expected, options in cases:
        try:
            verdicts.append(t.testing.assert_close(actual, expected, **options))
        except (AssertionError, TypeError, ValueError) as error:
            verdicts.append((type(error).__name__, str(error)[:24]))
    return verdicts


def test_mismatch_message_locates_the_worst_element():
    with pytest.raises(AssertionError) as caught:
        mt.testing.assert_close({"w": [mt.tensor([1.0, 2, 3])]}, {"w": [mt.tensor([1.0, 4, 3])]})
    for part in ("1 / 3 (33.3%)", "difference: 2.0 at index (1,)", "0.5 at", "item ['w'][0]"):
        assert part in str(caught.value)


@pytest.mark.parametrize("name", ["bool", "uint8", "int64", "float32", "complex64"])
@same_as_pytorch
def test_make_tensor_draws_the_same_values(t, name):
    t.manual_seed(0)
    options = {"dtype": getattr(t, name), "device": "cpu"}
    made = [
        t.testing.make_tensor(2, 3, **options),
        t.testing.make_tensor((), **options),
        t.testing.make_tensor((2, 3), low=0, high=2, noncontiguous=True, **options),
        t.testing.make_tensor(5, low=0, high=2, exclude_zero=True, **options),
        t.testing.make_tensor(1, 2, 2, 2, memory_format=t.channels_last, **options),
    ]
    with pytest.raises(ValueError):
        t.testing.make_tensor(2, low=1, high=0, **options)
    return made, [tensor.stride() for tensor in made]
