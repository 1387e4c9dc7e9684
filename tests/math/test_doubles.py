"""The error bounds that csrc/math/scalar/doubles.h states."""

import mpmath
import numpy as np
import pytest

import mytorch

EDGES = [0, 5e-324, 2e-308, 1, 26.5, 27.2, 709.78, 709.79, 745.1, 745.2, 1.7e308, np.inf, np.nan]


def samples(count):
    rng = np.random.default_rng(0)
    anything = rng.integers(0, 0x7FF << 52, count, dtype=np.uint64).view(np.float64)
    usual = [rng.uniform(0, high, count) for high in (1.5, 7, 30, 750, 2**30)]
    near_one = 1 + np.arange(-50, 50) * 2.0**-53
    quarter_turns = rng.integers(1, 2**29, count) * (np.pi / 2)
    values = np.concatenate([anything, *usual, near_one, quarter_turns, EDGES])
    return np.concatenate([values, -values])


def worst_error(name, x, exact):
    got = getattr(mytorch, name)(mytorch.tensor(x)).numpy()
    rounded = exact.astype(np.float64)
    plain = np.isfinite(rounded) & (exact != 0)
    assert repr(got[~plain].tolist()) == repr(rounded[~plain].tolist())
    return np.max(np.abs(got - exact)[plain] / np.spacing(np.abs(rounded[plain])))


@pytest.mark.parametrize(
    ("name", "ulps"),
    {"exp": 1.5, "log": 1.5, "log1p": 2, "sin": 2, "cos": 2, "expm1": 2.5, "tanh": 3}.items(),
)
def test_elementary_functions_keep_their_bounds(name, ulps):
    x = samples(20_000)
    with np.errstate(all="ignore"):
        assert worst_error(name, x, getattr(np, name)(x.astype(np.longdouble))) <= ulps


@pytest.mark.parametrize(("name", "ulps"), {"erf": 2, "erfc": 8}.items())
def test_error_functions_keep_their_bounds(name, ulps):
    x = samples(200)
    with mpmath.workdps(25), np.errstate(all="ignore"):
        exact = [np.longdouble(str(getattr(mpmath, name)(v))) for v in x.clip(-40, 40)]
        signs = np.where(name == "erf", x, 1)
        assert worst_error(name, x, np.copysign(exact, signs)) <= ulps


def test_round_arguments_give_exact_results():
    zero = mytorch.zeros(1, dtype=mytorch.float64)
    values = zero.exp(), zero.cos(), zero.erfc(), (zero + 1).log(), (zero + np.pi / 2).sin()
    assert [value.item() for value in values] == [1, 1, 1, 0, 1]
    assert (zero + 30).tanh().item() == (zero + 30).erf().item() == 1
