from ops.table import FLOATS, INEXACT, INTEGERS, T, case, row


def product(name, *cases, **options):
    row(name, *cases, **{"dtypes": INEXACT + INTEGERS, "slack": 4, **options})


def U(*shape):
    """Small values, so that the sums stay well within the precision of 16-bit floats."""
    return T(*shape, low=-2, high=2)


SCALED = {"beta": 2, "alpha": 3}

product(
    "mm",
    *(case(U(m, k), U(k, n)) for m, k, n in [(3, 4, 5), (1, 3, 1), (2, 0, 3), (0, 2, 3)]),
    errors=[case(U(2, 3), U(2, 3)), case(U(3), U(3, 2)), case(U(2, 2), T(2, 2, dtype="int64"))],
)
product(
    "bmm",
    case(U(2, 3, 4), U(2, 4, 2)),
    case(U(0, 3, 4), U(0, 4, 2)),
    case(U(2, 3, 0), U(2, 0, 2)),
    errors=[case(U(1, 3, 4), U(2, 4, 2)), case(U(3, 4), U(4, 2))],
)
product("mv", case(U(3, 4), U(4)), case(U(3, 0), U(0)), errors=[case(U(3, 4), U(3))])
for name in ("dot", "vdot"):
    product(
        name, case(U(5), U(5)), case(U(0), U(0)), errors=[case(U(2), U(3)), case(U(1, 2), U(2))]
    )
product(
    "matmul",
    *(
        case(U(*a), U(*b))
        for a in [(4,), (3, 4), (2, 3, 4), (2, 1, 1, 4)]
        for b in [(4,), (4, 5), (2, 4, 3)]
    ),
    case(U(2, 3, 0), U(0, 2)),
    case(U(0, 3, 2), U(2, 2)),
    errors=[case(U(), U(2)), case(U(2, 3, 4), U(3, 4, 2)), case(U(2, 3, 4), U(3, 2))],
)
product(
    "addmm",
    case(U(3, 2), U(3, 4), U(4, 2)),
    case(U(2), U(3, 4), U(4, 2), **SCALED),
    case(U(3, 1), U(3, 0), U(0, 2), **SCALED),
    case(U(), U(3, 4), U(4, 2), beta=0),
    errors=[case(U(3), U(3, 4), U(4, 2)), case(U(1, 3, 2), U(3, 4), U(4, 2))],
)
product(
    "addmv",
    case(U(3), U(3, 4), U(4)),
    case(U(1), U(3, 4), U(4), **SCALED),
    errors=[case(U(2), U(3, 4), U(4))],
)
for name, shape in [("baddbmm", (2, 3, 2)), ("addbmm", (3, 2))]:
    product(
        name,
        case(U(*shape), U(2, 3, 4), U(2, 4, 2)),
        case(U(*shape), U(2, 3, 4), U(2, 4, 2), **SCALED),
        errors=[case(U(*shape), U(2, 3, 4), U(3, 4, 2))],
    )
product(
    "F.linear",
    *(case(U(*batch, 4), U(3, 4), U(3)) for batch in [(), (2,), (2, 3), (0,)]),
    case(U(2, 3, 4), U(5, 4)),
    case(U(2, 4), U(4)),
    case(U(2, 0), U(3, 0), U(3)),
    errors=[case(U(2, 3), U(3, 4)), case(U(2, 4), U(3, 4), U(2)), case(U(), U(1, 1))],
)
product(
    "bilinear",
    case(U(2, 3), U(2, 2), U(4, 3, 2), U(4)),
    case(U(3), U(2), U(4, 3, 2), None),
    case(U(2, 0, 3), U(2, 0, 2), U(4, 3, 2), None),
    errors=[case(U(2, 3), U(3, 2), U(4, 3, 2), None), case(U(2, 3), U(2, 2), U(4, 2, 3), None)],
    dtypes=FLOATS + INTEGERS,
)
row("outer", case(U(3), U(2)), case(U(0), T(2, dtype="float64")), errors=[case(U(2, 2), U(2))])
row(
    "addr",
    case(U(3, 2), U(3), U(2)),
    case(U(2), U(3), U(2), **SCALED),
    case(U(), U(3), U(2), beta=0),
    errors=[case(U(3), U(3), U(2)), case(U(3, 2), U(3), U(2), beta=True)],
)
product(
    "inner",
    case(U(2, 3), U(4, 2, 3)),
    case(U(3), U(3)),
    case(U(), U(2, 3)),
    errors=[case(U(2, 3), U(3, 2))],
)
