"""The error bounds that csrc/math/scalar/doubles.h states."""

import mpmath
import numpy as np
import pytest

import mytorch

ULPS = {
    1.5: "exp exp2 log hypot",
    2: "log1p sin cos cosh",
    2.5: "expm1 atan atan2",
    3: "tanh sinh atanh asin acos",
    4: "tan",
}
EDGES = [0, 5e-324, 2e-308, 1, 26.5, 27.2, 709.78, 709.79, 710.47, 710.48, 745.1, 745.2, 1023.9]
EDGES += [1024, 1074, 1076, 1.7e308, np.inf, np.nan]


def samples(count):
    rng = np.random.default_rng(0)
    anything = rng.integers(0, 0x7FF << 52, count, dtype=np.uint64).view(np.float64)
    usual = [rng.uniform(0, high, count) for high in (1.5, 7, 30, 750, 2**30)]
    near_one = 1 + np.arange(-50, 50) * 2.0**-53
    quarter_turns = rng.integers(1, 2**29, count) * (np.pi / 2)
    values = np.concatenate([anything, *usual, near_one, quarter_turns, EDGES])
    return np.concatenate([values, -values])


def worst_error(name, exact, *inputs):
    got = getattr(mytorch, name)(*map(mytorch.tensor, inputs)).numpy()
    rounded = exact.astype(np.float64)
    plain = np.isfinite(rounded) & (exact != 0)
    assert repr(got[~plain].tolist()) == repr(rounded[~plain].tolist())
    return np.max(np.abs(got - exact)[plain] / np.spacing(np.abs(rounded[plain])))


@pytest.mark.parametrize(
    ("name", "ulps"), [(name, ulps) for ulps, names in ULPS.items() for name in names.split()]
)
def test_elementary_functions_keep_their_bounds(name, ulps):
    inputs = [samples(10_000)]
    if name in ("atan2", "hypot"):
        x, edges = inputs[0], np.meshgrid(*[[*EDGES, *np.negative(EDGES)]] * 2)
        inputs = [np.append([x, x], edges[0]), np.append([x[::-1], np.roll(x, 1)], edges[1])]
    reference = getattr(np, name.replace("a", "arc", 1) if name[0] == "a" else name)
    with np.errstate(all="ignore"):
        exact = reference(*(x.astype(np.longdouble) for x in inputs))
        assert worst_error(name, exact, *inputs) <= ulps


@pytest.mark.parametrize(("name", "ulps"), {"erf": 2, "erfc": 8}.items())
def test_error_functions_keep_their_bounds(name, ulps):
    x = samples(200)
    with mpmath.workdps(25), np.errstate(all="ignore"):
        exact = [np.longdouble(str(getattr(mpmath, name)(v))) for v in x.clip(-40, 40)]
        signs = np.where(name == "erf", x, 1)
        assert worst_error(name, np.copysign(exact, signs), x) <= ulps


def test_round_arguments_give_exact_results():
    zero = mytorch.zeros(1, dtype=mytorch.float64)
    values = zero.exp(), zero.cos(), zero.erfc(), (zero + 1).log(), (zero + np.pi / 2).sin()
    assert [value.item() for value in values] == [1, 1, 1, 0, 1]
    assert (zero + 30).tanh().item() == (zero + 30).erf().item() == 1
    powers = mytorch.arange(-1074, 1024, dtype=mytorch.float64)
    assert powers.exp2().tolist() == [2.0**n for n in range(-1074, 1024)]
    assert mytorch.hypot(zero + 3, zero + 4).item() == 5
