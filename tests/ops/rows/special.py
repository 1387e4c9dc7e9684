from math import inf, nan

from ops.table import ALL, COMPLEX, FLOATS, INEXACT, INTEGERS, REAL, T, case, row

WIDE = ("float32", "float64", "int64", "bool")
SOME = (*WIDE, "bfloat16")
EDGES = T(values=[nan, inf, -inf, 0.0, -0.0, 1, -1, -0.5, 2.5], dtype="float64", grad=False)
EDGE_COLUMN = T(values=[[value] for value in EDGES.values], dtype="float64", grad=False)
SINGLES = (case(T(3, 9)), case(T()), case(T(0)), case(EDGES))
NO_COMPLEX = [case(T(3, dtype="complex64"))]


def positive(*shape):
    return T(*shape, low=1, high=9)


row("i0", *SINGLES, dtypes=REAL, errors=NO_COMPLEX)
row("sinc", *SINGLES, dtypes=ALL)
for name in ("i0e", "i1", "i1e", "ndtr", "log_ndtr"):
    row(f"special.{name}", *SINGLES, dtypes=(*WIDE, "float16"), errors=NO_COMPLEX)
# Below -2.09 PyTorch's is good to 1e-6 only. tests/math/test_special.py covers that side.
row("special.airy_ai", case(T(3, 9, low=-2)), case(EDGES), dtypes=WIDE)
row("special.erfcx", case(T(3, 9, low=-2)), case(EDGES), dtypes=SOME)
row("special.ndtri", case(T(3, 9, low=0, high=1)), case(EDGES), dtypes=SOME)
row("special.entr", case(positive(3, 9)), case(EDGES), dtypes=SOME)
row(
    "special.xlog1py",
    case(T(3, 9), positive(9)),
    case(2, positive(9)),
    case(T(9), 2),
    case(EDGES, EDGE_COLUMN),
    dtypes=SOME,
)
for name in (
    *("spherical_bessel_j0", "bessel_j0", "bessel_j1", "bessel_y0", "bessel_y1"),
    *("modified_bessel_i0", "modified_bessel_i1", "modified_bessel_k0", "modified_bessel_k1"),
    *("scaled_modified_bessel_k0", "scaled_modified_bessel_k1"),
):
    row(f"special.{name}", *SINGLES, dtypes=WIDE, errors=NO_COMPLEX)
DEGREES = T(values=[-1, -0.5, 0, 1, 2.7, 3, 5], grad=False)
for name in (
    *(f"{shift}chebyshev_polynomial_{kind}" for shift in ("", "shifted_") for kind in "tuvw"),
    *("hermite_polynomial_h", "hermite_polynomial_he"),
    *("laguerre_polynomial_l", "legendre_polynomial_p"),
):
    row(
        f"special.{name}",
        case(T(5, 1, low=-2, high=2), DEGREES),
        case(T(5), 3),
        case(0.25, DEGREES),
        dtypes=WIDE[:3],
    )

# The gamma family.
SHORT_OF_INFINITY = T(
    values=[v for v in EDGE_COLUMN.values if v != [inf]], grad=False, dtype="float64"
)
SHAPES = T(3, 9, low=1, high=9, grad=False)
for name in ("igamma", "igammac"):
    row(name, case(SHAPES, positive(9)), case(EDGES, EDGE_COLUMN), dtypes=FLOATS[:3])
row(
    "special.zeta",
    case(T(3, 9, low=2, high=6, grad=False), positive(9)),
    case(2, T(values=[-2.5, 0.5])),
    case(T(values=[-1, 0.5, 1, 2, 2.5], dtype="float64", grad=False), SHORT_OF_INFINITY),
    dtypes=WIDE[:3],
)
row(
    "mvlgamma",
    *(case(T(3, 4, low=3, high=9), p) for p in (1, 2, 5)),
    case(T(low=2), 2),
    dtypes=FLOATS + INTEGERS,
    errors=[case(T(3), 0), case(T(3, dtype="bool"), 1)],
)
row(
    "special.polygamma",
    *(case(n, T(values=[-3, -2, -1, 0, 1])) for n in range(5)),
    dtypes=WIDE[:3],
    gradients=0,
)

# The digits of numbers.
BOUNDARIES = [nan, inf, -inf, 0.0, -0.0, 1, -2, 3, 65504, -(2.0**-24), 2.0**-14, 2.0**-133]
row(
    "nextafter",
    case(T(3, 9), T(9)),
    case(T(values=BOUNDARIES), T(values=[[-inf], [0], [inf], [nan]])),
    dtypes=FLOATS,
    errors=[case(T(3, dtype="int64"), T(3, dtype="int64"))],
)
row("frexp", *SINGLES, dtypes=FLOATS, errors=[case(T(3, dtype="int64"))])
row(
    "ldexp",
    case(T(3, 9), T(9)),
    case(T(9), T(9, low=0, dtype="int32")),
    dtypes=INEXACT + INTEGERS,
    errors=[case(T(3), 2)],
)
for name in ("gcd", "lcm"):
    row(
        name,
        case(T(3, 9, low=-99, high=99), T(9, low=-99, high=99)),
        case(T(9), T(9, 1)),
        dtypes=INTEGERS,
        errors=[case(T(3, dtype="float32"), T(3))],
    )
row(
    "float_power_",
    case(positive(9), T(9)),
    dtypes=("float64", "complex128", "float32"),
)
row("xlogy_", case(T(9), positive(9)), dtypes=FLOATS[:2])
row("F.silu", case(T(3, 9, low=-2, high=2)), dtypes=COMPLEX, gradients=0)
