from math import inf, nan

from ops.table import FLOATS, INTEGERS, REAL, Named, T, case, index, row

NUMBERS = FLOATS + INTEGERS
SPECIAL = T(values=[[1, nan, -0.0, inf, nan, 0], [0, -inf, 2, -3, 5, 1]], dtype="float32")
ZEROS = T(values=[[2.0, 0, 3, 1, 2], [0, 2, 0, 3, 1], [1, 2, 3, 2, 1]])
# PyTorch leaves open which of equal values these pick, so there are none.
DISTINCT = T(values=[[(7 * i + 3 * j) % 61 for i in range(61)] for j in range(4)])
SCANS = (case(T(3, 4), 0), case(T(2, 3, 2), -1), case(T(), 0), case(T(0, 2), 1), case(ZEROS, 1))

row(
    "cumsum",
    *SCANS,
    case(T(18, 130, grad=False), 1, dtype=Named("complex128")),
    errors=[case(T(3), 1)],
)
row("cumprod", *SCANS, errors=[case(T(3), 1)])
for name in ("cummax", "cummin"):
    row(name, *SCANS, case(T(2, 130), 1), case(SPECIAL, 1), dtypes=REAL)

for name in ("sort", "argsort"):
    row(
        name,
        case(T(values=[1, 0])),
        case(T(3, 70), stable=True),
        case(T(70, 2), dim=0, descending=True, stable=True),
        case(SPECIAL, stable=True),
        case(SPECIAL, descending=True, stable=True),
        case(T()),
        case(T(0, 2)),
        dtypes=REAL,
        errors=[case(T(3), 1)],
    )
row("msort", case(T(4, 3)), dtypes=REAL)
row(
    "topk",
    *(case(DISTINCT, k) for k in (0, 3, 40)),
    case(DISTINCT, 2, 0, False),
    case(T(), 1),
    dtypes=NUMBERS,
    errors=[case(T(3), 4), case(T(3), -1)],
)
row(
    "kthvalue",
    case(DISTINCT, 5),
    case(DISTINCT, 4, 0, True),
    case(T(), 1),
    dtypes=NUMBERS,
    errors=[case(T(3), 0), case(T(3), 4), case(T(0), 1)],
)
for name in ("median", "nanmedian"):
    cases = (case(ZEROS), case(DISTINCT, 1), case(DISTINCT, 0, True), case(T(), 0))
    row(name, *cases, case(SPECIAL), case(SPECIAL, 0), dtypes=NUMBERS, errors=[case(T(0), 0)])

STEPS = T(values=[0, 1, 1, 3])
row(
    "searchsorted",
    case(STEPS, T(3, 4)),
    case(STEPS, STEPS, side="right", out_int32=True),
    case(STEPS, 1.5),
    case(STEPS, SPECIAL),
    case(T(values=[[0, 2], [1, 3]]), T(2, 5), right=True),
    case(T(values=[3, 0, 1]), T(6), sorter=T(values=[1, 2, 0], dtype="int64")),
    case(T(0), T(2)),
    dtypes=NUMBERS,
    errors=[case(T(2, 2), T(3, 2)), case(T(2), T(2), side="up"), case(T(), T(2))],
)
row(
    "bucketize",
    case(T(3, 4), STEPS),
    case(1, STEPS, right=True),
    dtypes=NUMBERS,
    errors=[case(T(2), T(2, 2))],
)
row(
    "isin",
    case(ZEROS, STEPS),
    case(ZEROS, 2, invert=True),
    case(3, STEPS),
    case(SPECIAL, T(values=[nan, 0, inf], dtype="float32")),
    case(STEPS, T(0), invert=True),
    dtypes=NUMBERS,
)

row(
    "bincount",
    case(T(9, low=0)),
    case(T(9, low=0), T(9, dtype="float32"), 7),
    case(T(0), minlength=2),
    dtypes=INTEGERS,
    errors=[case(index(2, low=-3, high=0)), case(index(2, 2, high=3)), case(T(2), minlength=-1)],
    meta=False,
)
ROWS_TWICE = T(values=[[1, 2], [1, 2], [0, 3], [1, 0], [0, 3]])
for name in ("unique", "unique_consecutive"):
    row(
        name,
        case(ZEROS),
        case(T(), return_inverse=True),
        case(T(0, 2), return_counts=True),
        *(case(ROWS_TWICE, return_inverse=True, return_counts=True, dim=d) for d in (None, 0, 1)),
        dtypes=REAL,
        errors=[case(T(0, 2), dim=1)],
        gradients=0,
        meta=False,
    )
