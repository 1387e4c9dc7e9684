"""The accuracy of the special functions in float64, against mpmath. The bounds are relative."""

import math

import mpmath
import numpy as np
import pytest
import torch

import mytorch
from mytorch import special

pytestmark = pytest.mark.usefixtures("many_digits")


@pytest.fixture
def many_digits():
    with mpmath.workdps(40):
        yield


def worst_error(ours, exact, points, floor=0.0):
    """`floor` is the size below which the error is absolute, for functions with zeros."""
    columns = mytorch.tensor(np.array(points, dtype=float).reshape(len(points), -1)).unbind(1)
    errors = []
    for got, *point in zip(ours(*columns).tolist(), *(column.tolist() for column in columns)):
        truth = exact(*map(mpmath.mpf, point))
        errors.append(float(abs(got - truth) / max(abs(truth), floor, 1e-300)))
    return np.max(errors)


def spread(low, high):
    return [*np.geomspace(low, high, 25), *np.linspace(max(low, 0.3), min(high, 24), 25)]


def signed(low, high):
    return [sign * x for x in spread(low, high) for sign in (1, -1)]


def erfcx(x):
    return mpmath.exp(x * x) * mpmath.erfc(x)


def log_ndtr(x):
    return mpmath.log(mpmath.ncdf(x)) if x < 0 else mpmath.log1p(-mpmath.ncdf(-x))


def ndtri(p):
    start = special.ndtri(mytorch.tensor(float(p), dtype=mytorch.float64)).item()
    return mpmath.findroot(lambda x: log_ndtr(x) - mpmath.log(p), (start, start + 1e-9))


def bessel_i(order, scale):
    return lambda x: mpmath.besseli(order, x) * mpmath.exp(-scale * abs(x))


def bessel_k(order, scale):
    return lambda x: mpmath.besselk(order, x) * mpmath.exp(scale * x)


UNARY = {
    "i0": (bessel_i(0, 0), signed(1e-9, 713), 4e-15),
    "i1": (bessel_i(1, 0), signed(1e-9, 713), 4e-15),
    "i0e": (bessel_i(0, 1), signed(1e-9, 1e9), 4e-15),
    "i1e": (bessel_i(1, 1), signed(1e-9, 1e9), 4e-15),
    "modified_bessel_k0": (bessel_k(0, 0), spread(1e-9, 600)[::2], 1e-14),
    "modified_bessel_k1": (bessel_k(1, 0), spread(1e-9, 600)[::2], 1e-14),
    "scaled_modified_bessel_k0": (bessel_k(0, 1), [1e-300, 1.99, 2, 1e3, 1e300], 1e-14),
    "scaled_modified_bessel_k1": (bessel_k(1, 1), [1e-300, 1.99, 2, 1e3, 1e300], 1e-14),
    "airy_ai": (mpmath.airyai, [*spread(1e-9, 90), 2.09, 2.11, 9.99, 10], 2e-13),
    "erfcx": (erfcx, [*signed(1e-9, 26.5), 25.99, 1e3, 1e9], 2e-15),
    "log_ndtr": (log_ndtr, [*signed(1e-9, 30), -1e3, -1e9], 3e-13),
    "ndtri": (ndtri, [*np.geomspace(1e-300, 0.4, 9), 1e-3, 0.019, 0.021, 0.7, 1 - 1e-15], 2e-15),
}


@pytest.mark.parametrize("name", UNARY)
def test_functions_of_one_argument(name):
    exact, points, bound = UNARY[name]
    assert worst_error(getattr(special, name), exact, points) < bound


@pytest.mark.parametrize(
    ("name", "exact", "points"),
    [
        ("airy_ai", mpmath.airyai, [-x for x in (*spread(1e-9, 40), 9.99, 10)]),
        ("bessel_j0", mpmath.j0, signed(1e-9, 1e6)),
        ("bessel_j1", mpmath.j1, signed(1e-9, 1e6)),
        ("bessel_y0", lambda x: mpmath.bessely(0, x), spread(1e-9, 1e6)[::3]),
        ("bessel_y1", lambda x: mpmath.bessely(1, x), spread(1e-9, 1e6)[::3]),
        ("digamma", mpmath.digamma, [*spread(1e-9, 1e9), -1e-9, -0.3, -7.6, -1000.1]),
    ],
)
def test_functions_with_zeros(name, exact, points):
    assert worst_error(getattr(special, name), exact, points, floor=1) < 2e-14


@pytest.mark.parametrize("upper", [False, True])
def test_incomplete_gamma_keeps_its_digits_in_both_tails(upper):
    def exact(a, x):
        if x > a + 1:
            above = mpmath.gammainc(a, x, regularized=True)
            return above if upper else 1 - above
        lead = mpmath.exp(a * mpmath.log(x) - x - mpmath.loggamma(a + 1))
        below = lead * mpmath.hyp1f1(1, a + 1, x, maxterms=10**6)
        return 1 - below if upper else below

    points = [(a, x) for a in (1e-12, 9e-5, 0.01, 0.5, 3, 19) for x in (1e-9, 0.3, 1.2, 5, 22, 99)]
    points += [(a, a + z * a**0.5) for a in (21, 700, 99000, 101000) for z in (-4, -0.1, 0, 1, 9)]
    assert worst_error(special.gammaincc if upper else special.gammainc, exact, points) < 1e-12


def test_incomplete_gamma_of_a_huge_shape():
    a = mytorch.tensor([1e12, 1e300], dtype=mytorch.float64)
    assert special.gammainc(a, a).tolist() == pytest.approx([0.5 + 1.329807601e-7, 0.5], abs=1e-15)
    assert special.gammainc(a, a / 2).tolist() == special.gammaincc(a, a * 2).tolist() == [0, 0]


def test_zeta():
    points = [(s, x) for s in (1.001, 1.5, 2, 7.3, 30) for x in (1e-3, 0.7, 1, 11, 60, 1e5)]
    points += [(2, -3.5), (3, -0.25), (4, -20.3), (1e9, 1)]
    with mpmath.workdps(250):  # mpmath's own error is absolute
        assert worst_error(special.zeta, mpmath.zeta, points) < 1e-14
    assert special.zeta(2, mytorch.tensor(math.inf)) == 0  # NaN in PyTorch


@pytest.mark.parametrize(
    ("name", "exact"),
    [
        ("chebyshev_polynomial_t", mpmath.chebyt),
        ("chebyshev_polynomial_u", mpmath.chebyu),
        ("chebyshev_polynomial_v", lambda n, x: mpmath.chebyu(n, x) - mpmath.chebyu(n - 1, x)),
        ("chebyshev_polynomial_w", lambda n, x: mpmath.chebyu(n, x) + mpmath.chebyu(n - 1, x)),
        ("hermite_polynomial_h", mpmath.hermite),
        ("laguerre_polynomial_l", lambda n, x: mpmath.laguerre(n, 0, x)),
        ("legendre_polynomial_p", mpmath.legendre),
    ],
)
def test_polynomials_of_high_degree(name, exact):
    points = [(x, n) for x in (-1.5, -1, -0.999, -0.3, 0.6, 1, 4) for n in (32, 33, 100)]
    assert worst_error(getattr(special, name), lambda x, n: exact(n, x), points, floor=1) < 1e-12


@pytest.mark.parametrize("dtype", ["float16", "bfloat16", "float32", "float64"])
def test_nextafter_is_exact(dtype):
    limits = torch.finfo(getattr(torch, dtype))
    sizes = [0, limits.tiny * limits.eps, limits.tiny, 0.75, 1, 2, limits.max, math.inf]

    def steps(lib):
        x = lib.tensor([[s * size] for size in sizes for s in (1.0, -1.0)], dtype=lib.float64)
        x = x.to(getattr(lib, dtype))
        return repr(lib.nextafter(x, x.T).tolist())  # which tells the zeros apart

    assert steps(mytorch) == steps(torch)


def test_frexp_and_ldexp_span_the_whole_range():
    values = [5e-324, -2e-308, 0.1, 1.7e308]
    mantissa, exponent = mytorch.tensor(values, dtype=mytorch.float64).frexp()
    assert list(zip(mantissa.tolist(), exponent.tolist())) == list(map(math.frexp, values))
    assert mantissa.ldexp(exponent).tolist() == values
    assert mytorch.ones(2).ldexp(mytorch.tensor([2**40, -(2**40)])).tolist() == [math.inf, 0]


@pytest.mark.parametrize(
    ("name", "x", "first", "second"),
    [
        ("sinc", 0, 0, -(math.pi**2) / 3),
        ("i1", 0, 0.5, 0),
        ("log_ndtr", -1e4, 1e4 + 1e-4, -1),
        ("log_ndtr", 50, 0, 0),
    ],
)
def test_derivatives_where_the_plain_formula_fails(name, x, first, second):
    x = mytorch.tensor(x, dtype=mytorch.float64, requires_grad=True)
    (slope,) = mytorch.autograd.grad(getattr(special, name)(x), x, create_graph=True)
    (curve,) = mytorch.autograd.grad(slope, x)
    assert (slope.item(), curve.item()) == pytest.approx((first, second), rel=1e-6)


def test_the_derivative_in_the_shape_is_refused():
    a = mytorch.tensor(2.0, requires_grad=True)
    for function in (special.gammainc, special.gammaincc, special.zeta):
        with pytest.raises(NotImplementedError, match="derivative"):
            function(a, mytorch.tensor(1.0)).backward()


def test_complex_silu_has_a_gradient():
    z = mytorch.tensor([0.5 - 1j, -2 + 0.3j], dtype=mytorch.complex128, requires_grad=True)
    assert mytorch.autograd.gradcheck(mytorch.nn.functional.silu, z)


@pytest.mark.parametrize("module", ["special", "fft"])
def test_every_name_exists(module):
    theirs = vars(getattr(torch, module))
    names = [n for n, value in theirs.items() if callable(value) and n.islower() and n[0] != "_"]
    assert sorted(names) == sorted(getattr(mytorch, module).__all__)
