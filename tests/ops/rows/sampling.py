from ops.table import ALL, FLOATS, INEXACT, REAL, Named, T, case, row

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
