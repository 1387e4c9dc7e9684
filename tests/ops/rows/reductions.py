from math import inf, nan

from ops.table import ALL, FLOATS, INEXACT, INTEGERS, REAL, Named, T, case, row

ALONG_DIM = (case(T(3, 4, 5), 1), case(T(3, 37), -1, True), case(T(19, 3), 0), case(T(), 0))
OVER_DIMS = (*ALONG_DIM, case(T(3, 4, 5)), case(T(3, 4, 5), (0, -1), True))
OVER_NOTHING = (case(T(0, 3), 0), case(T(0, 3), 1))
BAD_DIMS = [case(T(3), 1), case(T(3, 3), (0, 0))]
NO_IDENTITY = [case(T(3), 1), case(T(0, 3)), case(T(0, 3), 0)]
TIES = T(values=[[1.0, 3, 3, 0], [2, 2, 0, 0]])
SPECIAL = T(values=[[1, nan, inf, nan], [-inf] * 4, [0, inf, -1, 2]], dtype="float32", grad=False)
ZEROS = T(values=[[2.0, 0, 3, 1], [0, 2, 0, 3], [1, 2, 3, 2]])
WIDE = Named("complex128")

row("sum", *OVER_DIMS, *OVER_NOTHING, case(T(3, 4, grad=False), 0, dtype=WIDE), errors=BAD_DIMS)
row("mean", *OVER_DIMS, *OVER_NOTHING, dtypes=INEXACT, errors=[case(T(3, dtype="int64"))])
row("nansum", *OVER_DIMS, case(SPECIAL, 1), dtypes=REAL)
row("nanmean", *OVER_DIMS, case(SPECIAL, 0), dtypes=FLOATS)
row("sum_to_size", case(T(), ()), case(T(2, 3, 4), (3, 1)), errors=[case(T(3), (2,))])
row(
    "prod",
    case(T(3, 4), 1),
    case(T(11, 2, low=1, high=1.5), 0, True),
    case(T(2, 2)),
    case(T(), 0),
    case(ZEROS),
    case(ZEROS, 1),
    *OVER_NOTHING,
)
row("count_nonzero", case(ZEROS), case(ZEROS, 1), case(T(2, 3, 4), (0, 2)))
for name in ("any", "all"):
    row(name, *OVER_DIMS, *OVER_NOTHING, case(ZEROS, 1), case(ZEROS, ()), errors=BAD_DIMS)

EDGES = (case(TIES), case(TIES, 1), case(TIES, 0), case(SPECIAL, 1), case(SPECIAL, 0))
for name in ("amax", "amin"):
    row(name, *OVER_DIMS, *EDGES, dtypes=REAL, errors=NO_IDENTITY)
for name in ("max", "min"):
    row(name, *ALONG_DIM, *EDGES, case(T(3, 1), T(4)), dtypes=REAL, errors=NO_IDENTITY)
for name in ("argmax", "argmin"):
    row(name, *ALONG_DIM, *EDGES, case(T(3, 4), keepdim=True), dtypes=REAL, errors=NO_IDENTITY)
row("aminmax", case(T(3, 4)), case(TIES, dim=1, keepdim=True), dtypes=REAL, gradients=0)

for name in ("var", "std", "var_mean", "std_mean"):
    row(
        name,
        case(T(3, 4, 5)),
        case(T(3, 4), False),
        case(T(3, 37), 1),
        case(T(19, 3), 0, False, True),
        case(T(3, 4, 5), dim=(0, 2), correction=2.5, keepdim=True),
        case(T(0, 3, grad=False), 0),
        dtypes=INEXACT,
        errors=[*BAD_DIMS, case(T(3, dtype="int64")), case(T(3), unbiased=True, correction=1)],
    )

row(
    "norm",
    case(T(3, 37)),
    case(T(3, 4), "fro", 1),
    *(case(T(3, 4, 2), p, (0, 2)) for p in (2, 1, 3, 0.5, -1, inf, -inf)),
    case(T(3, 4, grad=False), 0, 1, True),
    case(T(0, 3), 2, 0),
    dtypes=INEXACT,
    errors=[case(T(3, dtype="int64")), case(T(0), inf), case(T(3), dtype=Named("float16"))],
)
row("dist", case(T(3, 4), T(4)), case(T(3), T(3), 1), dtypes=INEXACT)
row("F.normalize", case(T(3, 4)), case(T(3, 4), 1, 0), case(T(3, 4), eps=20), dtypes=INEXACT)
row("logsumexp", *ALONG_DIM, *OVER_NOTHING, case(T(3, 4, 2), (0, 2)), case(SPECIAL, 1), dtypes=ALL)

ONE_TWO = T(values=[1, 2])
PAIRS = (case(ONE_TWO, ONE_TWO), case(T(9), T(9)), case(T(2), T(1, 2)), case(T(0), T(0)))
row("equal", *PAIRS, case(SPECIAL, SPECIAL), meta=False)
row(
    "allclose",
    *PAIRS,
    case(T(9), T(9), atol=20),
    case(SPECIAL, SPECIAL, equal_nan=True),
    dtypes=FLOATS + INTEGERS,
    meta=False,
)
