from ops.table import ALL, FLOATS, INEXACT, INTEGERS, REAL, Named, T, case, row

ONCE = {"dtypes": ALL[:1]}
SIZES = (case(2, 3), case((37,), dtype=Named("float64")), case(()), case(0, 2), case(5, 16))
LIKE = (
    case(T(5, 7)),
    case(T(2, 3), dtype=Named("float64")),
    case(T(2, 3, 4, 5), memory_format=Named("channels_last")),
)
for name in ("rand", "randn"):
    row(name, *SIZES, **ONCE, errors=[case(-1), case(2, dtype=Named("int32"))])
    row(f"{name}_like", *LIKE, dtypes=INEXACT)
row("randint", case(9, (2, 3)), case(-5, 2**40, (7,)), **ONCE, errors=[case(3, 3, (2,))])
row("randint_like", case(T(4, 5), 2), case(T(4), 1, 90), dtypes=REAL)
row(
    "randperm",
    *(case(n) for n in (0, 1, 700)),
    case(20, dtype=Named("float32")),
    **ONCE,
    errors=[case(-1), case(300, dtype=Named("uint8"))],
)

FILLED = (case(T(3, 4)), case(T(5, 7)), case(T()), case(T(0)))
row("uniform_", *FILLED, case(T(40), -3, 0.7), dtypes=INEXACT, errors=[case(T(2), 2, 1)])
row("normal_", *FILLED, case(T(40), 3, 0.5), dtypes=INEXACT, errors=[case(T(2), 0, -1)])
row("log_normal_", *FILLED, case(T(9), 0.1, 0.5), dtypes=FLOATS, errors=[case(T(2), 0, 0)])
row("exponential_", *FILLED, case(T(9), 3), dtypes=FLOATS, errors=[case(T(2), 0)])
row("cauchy_", *FILLED, case(T(9), 1, 3), dtypes=FLOATS, errors=[case(T(2), 0, 0)])
row(
    "random_",
    *FILLED,
    case(T(30), 2),
    case(T(30), -3, 100),
    case(T(30), 1, None),
    dtypes=REAL,
    errors=[case(T(2), 5, 5)],
)
row("geometric_", case(T(5, 7), 0.2), dtypes=FLOATS + INTEGERS, errors=[case(T(2), 1.0)])

CHANCES = T(5, 7, low=0, high=1)
row("bernoulli", case(CHANCES), dtypes=FLOATS, errors=[case(T(30))])
row("Tensor.bernoulli", case(T(5, 7), 0.3), dtypes=FLOATS, gradients=0)
row(
    "bernoulli_",
    *FILLED,
    case(T(50, 70), 0.1),
    case(T(5, 7), T(7, low=0, high=1, dtype="float32")),
    case(T(5, 7), T(5, 1, low=0, high=1, dtype="float64")),
    dtypes=REAL,
    errors=[case(T(2), 1.5), case(T(2), CHANCES)],
)
row(
    "normal",
    case(T(5, 7), CHANCES),
    case(T(5, 1), T(2, low=0)),
    case(T(5, 7), 0.5),
    case(T(3)),
    case(2.0, CHANCES),
    case(2.0, 3.0, (4, 5)),
    dtypes=FLOATS,
    errors=[case(T(30), T(30)), case(T(3), T(4, low=0)), case(T(3), -1.0)],
)
row(
    "multinomial",
    *(case(CHANCES, count, replace) for count in (1, 4) for replace in (False, True)),
    case(T(9, low=0), 300, True),
    case(T(values=[0.0, 2.0, 0.0, 1.0, 0.0]), 40, True),
    case(T(0, 3), 2),
    dtypes=FLOATS,
    errors=[
        case(T(30), 1),
        case(T(values=[1.0, float("nan")]), 2, True),
        case(T(values=[1.0, float("inf")]), 1),
        case(T(values=[[1.0, 0.0], [0.0, 0.0]]), 1),
        case(T(2, 0), 2, True),
        case(CHANCES, 8),
        case(CHANCES, 0),
        case(T(2, 2, 2, low=0), 1),
    ],
)
