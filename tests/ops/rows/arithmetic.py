from math import inf, nan

from ops.table import ALL, FLOATS, INEXACT, INTEGERS, REAL, T, case, mask, row

SIGNED = FLOATS + INTEGERS
BITS = (*INTEGERS, "bool")
TENSOR_PAIRS = (
    case(T(3, 4), T(3, 4)),
    case(T(2, 1, 5), T(3, 1)),
    case(T(70, 33), T(33)),
    case(T(), T(4)),
    case(T(0, 2), T(2)),
    case(T(5), T(5, dtype="int32")),
    case(T(5), T(dtype="float64")),
)
PAIRS = (*TENSOR_PAIRS, case(T(5), 3), case(T(5), 2.5))
SINGLES = (case(T(3, 40)), case(T()), case(T(0)))
MISMATCHED = [case(T(3), T(4)), case(T(3), "text")]
ODD = T(values=[nan, inf, -inf, 0.0, -0.0, 1.5], dtype="float32", grad=False)
ODD_COLUMN = T(values=[[value] for value in ODD.values], dtype="float32", grad=False)


def positive(*shape):
    return T(*shape, low=1, high=4)


for name in ("add", "sub"):
    row(
        name,
        *PAIRS,
        case(T(4), T(4), alpha=2),
        case(T(4), 2, T(4)),
        errors=[*MISMATCHED, case(T(2), T(2), alpha=1j)],
    )
for name in ("mul", "eq", "ne"):
    row(name, *PAIRS, errors=MISMATCHED)
row("div", *PAIRS, case(T(3), T(3), rounding_mode=None), errors=MISMATCHED)
row("rsub", case(T(3, 4), T(4)), case(T(4), 2, alpha=3))
for name in ("lt", "le", "gt", "ge"):
    row(name, *PAIRS, dtypes=REAL, errors=MISMATCHED)
for name in ("neg", "positive", "conj_physical", "abs", "sgn", "square"):
    row(name, *SINGLES)
row(
    "addcmul",
    case(T(3, 4), T(4), T(3, 1)),
    case(T(4), T(4), T(4), value=3),
    case(T(4), 3, T(4), T(4)),
    dtypes=INEXACT + INTEGERS,
    errors=[case(T(3), T(4), T(3))],
)
row(
    "addcdiv",
    case(T(3, 4), T(4), positive(3, 1)),
    case(T(4), T(4), positive(4), value=-0.5),
    case(T(4), 3, T(4), positive(4)),
    dtypes=INEXACT,
    errors=[case(T(3), T(3, dtype="int64"), T(3, dtype="int64"))],
)
row(
    "lerp",
    case(T(3, 4), T(4), 0.25),
    case(T(3, 4), T(4), 0.9),
    case(T(4), T(4), T(3, 1, low=0, high=1)),
    dtypes=INEXACT,
    errors=[case(T(3), T(3, dtype="float64"), 0.5), case(T(3), T(3), T(3, dtype="float64"))],
)

# Choosing and bounding.
row(
    "where",
    case(mask(3, 1), T(3, 4), T(4)),
    case(mask(4), T(4), 2),
    errors=[case(T(3), T(3), T(3))],
)
row(
    "masked_fill",
    case(T(3, 4), mask(4), 1),
    case(T(4), mask(3, 4), 0),
    case(T(3, 4), mask(3, 1), T(low=0, high=2)),
    errors=[case(T(3), T(3), 1), case(T(3), mask(3), T(3)), case(T(3), mask(3), 1e300)],
)
TIES = case(T(values=[1, 2, 3]), T(values=[3, 2, 1]))
for name in ("maximum", "minimum", "fmax", "fmin"):
    row(name, *TENSOR_PAIRS, TIES, case(ODD, ODD_COLUMN), dtypes=REAL, errors=MISMATCHED)
for name in ("clamp_min", "clamp_max"):
    row(name, *PAIRS, TIES, case(ODD, 1), case(ODD, nan), dtypes=SIGNED)
row(
    "clamp",
    case(T(3, 9), 1, 3),
    case(T(9), 3, 1),
    case(T(9), min=0.5),
    case(T(9), max=2),
    case(T(3, 9), T(9), T(3, 1)),
    case(T(values=[1, 2, 3]), 1, 3),
    case(ODD, -1, 1),
    dtypes=SIGNED,
    errors=[case(T(3)), case(T(3, dtype="int8"), 0, 300)],
)

# Signs and phases.
for name in ("sign", "signbit"):
    row(name, *SINGLES, case(ODD), dtypes=REAL)
row("copysign", *PAIRS, dtypes=REAL)
row("heaviside", case(T(values=[-1, 0, 2]), T(3)), dtypes=REAL, gradients=0)
row("angle", *SINGLES, case(ODD))
for name in ("complex", "polar"):
    row(
        name,
        case(positive(3, 4), T(4)),
        dtypes=("float32", "float64"),
        errors=[case(T(3), T(3, dtype="float64"))],
    )

# Truth values and bits.
row("logical_not", *SINGLES, case(ODD))
for name in ("logical_and", "logical_or", "logical_xor"):
    row(name, *TENSOR_PAIRS, case(ODD, ODD_COLUMN))
row("bitwise_not", *SINGLES, dtypes=BITS)
for name in ("bitwise_and", "bitwise_or", "bitwise_xor"):
    row(name, case(T(3, 9), T(9)), case(T(5), 3), case(3, T(5)), dtypes=BITS)
for name in ("bitwise_left_shift", "bitwise_right_shift"):
    row(name, case(T(9, 1), T(values=[0, 1, 7, 8, 31, 32, 64, -1])), case(T(5), 2), dtypes=INTEGERS)
for name in ("isnan", "isinf", "isfinite", "isreal"):
    row(name, *SINGLES, case(ODD))
for name in ("isposinf", "isneginf"):
    row(name, *SINGLES, case(ODD), dtypes=REAL)
row(
    "isclose",
    case(T(3, 9), T(9), rtol=0.5, atol=0.5),
    case(ODD, ODD_COLUMN),
    case(ODD, ODD_COLUMN, equal_nan=True),
    errors=[case(T(3), T(3, dtype="float64")), case(T(3), T(3), rtol=-1)],
)
row("nan_to_num", *SINGLES, case(ODD), case(ODD, 1, 2, 3), dtypes=REAL)

# Rounding.
HALVES = case(T(values=[-2.5, -0.5, 0.5, 1.5, 2.5], dtype="float32"))
for name in ("floor", "ceil", "trunc", "round"):
    row(name, *SINGLES, HALVES, case(ODD), dtypes=SIGNED)
row("round", *(case(T(9, high=400), decimals=n) for n in (-1, 0, 2)), dtypes=FLOATS[:2])
row("frac", *SINGLES, dtypes=FLOATS)
DIVISIONS = (
    case(T(3, 9), positive(9)),
    case(T(9), T(values=[-3], dtype="int32")),
    case(T(9), 3),
    case(T(9), -1),
    case(ODD, ODD_COLUMN),
)
BY_ZERO = [case(T(3, dtype="int64"), 0)]
row("floor_divide", *DIVISIONS, dtypes=SIGNED, gradients=0, errors=BY_ZERO)
row("fmod", *DIVISIONS, dtypes=SIGNED, errors=BY_ZERO)
row("remainder", *DIVISIONS, dtypes=SIGNED, errors=BY_ZERO)
row(
    "div",
    *(case(*each.args, rounding_mode=mode) for each in DIVISIONS for mode in ("trunc", "floor")),
    dtypes=SIGNED,
    errors=[case(T(3), 2, rounding_mode="up")],
)

# Powers, logarithms and the other elementary functions.
row(
    "pow",
    *(case(positive(9), n) for n in (0, 1, 2, 3, 4, 0.5, -0.5, -1.0, -2.0, 1.7)),
    case(T(9), 5),
    case(positive(3, 9), T(9, low=-2, high=3)),
    case(2, T(9)),
    case(ODD, ODD_COLUMN),
    dtypes=INEXACT + INTEGERS,
    errors=[case(T(3, dtype="int64"), -1), case(T(3, dtype="uint8"), 256)],
)
# PyTorch's second derivative of 0 ** 0 is NaN. tests/autograd/test_forward_ad.py has ours.
row(
    "pow",
    case(T(values=[0, 0, 2], dtype="float64"), T(values=[0, 2, 0], dtype="float64")),
    dtypes=("float64",),
    gradients=1,
)
row("float_power", case(positive(9), T(9)), case(positive(9), 2), dtypes=INEXACT + INTEGERS)
DOMAINS = {
    (-4, 4): "exp exp2 expm1 sin cos atan sinh cosh tanh asinh sigmoid",
    (0.1, 4): "log log2 log10 log1p sqrt rsqrt reciprocal",
    (-0.9, 0.9): "tan asin acos atanh",
    (1.1, 9): "acosh",
}
for (low, high), names in DOMAINS.items():
    for name in names.split():
        row(name, case(T(3, 40, low=low, high=high)), case(ODD), dtypes=ALL)
for name in ("erf", "erfc", "deg2rad", "rad2deg"):
    row(name, *SINGLES, case(ODD), dtypes=REAL)
for name in ("atan2", "hypot", "logaddexp2"):
    row(name, case(T(3, 9), T(9)), case(ODD, ODD_COLUMN), dtypes=FLOATS)
row("logaddexp", case(T(3, 9), T(9)), case(ODD, ODD_COLUMN), dtypes=INEXACT)
row("xlogy", case(T(3, 9), positive(9)), case(2, positive(9)), case(ODD, ODD_COLUMN), dtypes=REAL)
row("logit", case(T(30, low=0.1, high=0.9)), case(T(30, low=-1, high=2), 0.25), dtypes=FLOATS)
row("erfinv", case(T(3, 40, low=-0.95, high=0.95)), case(ODD), dtypes=REAL)
POLES_APART = T(values=[-7.5, -2.25, -0.5, 0.25, 1, 30], dtype="float64")
for name in ("lgamma", "digamma"):
    row(name, case(positive(3, 9)), case(POLES_APART), case(ODD), dtypes=REAL, slack=10)
row(
    "polygamma",
    *(case(n, x) for n in (0, 2, 3) for x in (positive(9), POLES_APART)),
    call=lambda lib, n, x: x.polygamma(n),
    dtypes=FLOATS[:2],
    errors=[case(-1, T(3))],
    slack=10,
)
