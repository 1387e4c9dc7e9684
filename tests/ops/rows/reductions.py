from ops.table import INEXACT, T, case, row

OVER_DIMS = (
    case(T(3, 4, 5)),
    case(T(3, 4, 5), 1),
    case(T(3, 4, 5), (0, -1), True),
    case(T(), 0),
    case(T(0, 3), 0),
)

row("sum", *OVER_DIMS, errors=[case(T(3), 1), case(T(3, 3), (0, 0))])
row("mean", *OVER_DIMS[:-1], dtypes=INEXACT)
row("sum_to_size", case(T(2, 3, 4), (3, 1)), errors=[case(T(3), (2,))])

ONE_TWO = T(values=[1, 2])
row(
    "equal",
    case(ONE_TWO, ONE_TWO),
    case(T(9), T(9)),
    case(T(2), T(1, 2)),
    case(T(0), T(0)),
    meta=False,
)
