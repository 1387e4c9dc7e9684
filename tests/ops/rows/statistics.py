from math import inf, nan

from ops.table import FLOATS, INEXACT, REAL, T, case, index, row

WIDE = ("float32", "float64")
MIXED = (*WIDE, "complex128", "int64")
GAPS = T(values=[[1, nan, 3, -2], [nan, nan, nan, nan], [0, 5, 2, 4]], grad=False)
PLACES = T(values=[-3, -1, 0, 2, 5])

row(
    "mode",
    case(T(values=[[3, 1, 3, 1, 2], [0, 2, 2, 2, 0]])),
    case(T(values=[[3, 1], [3, 0], [2, 0]]), 0, True),
    case(T()),
    case(T(0, 2)),
    dtypes=REAL,
    errors=[case(T(0, 2), 0), case(T(2), 1)],
)
for name in ("quantile", "nanquantile"):
    row(
        name,
        case(T(3, 4), 0.3),
        case(T(3, 5, 2), T(3, low=0, high=1), 1),
        case(T(3, 4), T(2, low=0, high=1), keepdim=True),
        case(T(), T(values=0.5), 0),
        case(GAPS, T(values=[0, 0.4, 1], grad=False), -1, True),
        *(case(T(2, 4), 0.5, 1, interpolation=i) for i in "lower higher midpoint nearest".split()),
        dtypes=WIDE,
        errors=[
            case(T(0), 0.5),
            case(T(3), 1.5),
            case(T(3), T(values=[[0.5]])),
            case(T(3), T(values=0.5, dtype="float64")),
            case(T(3, dtype="int64"), 0.5),
            case(T(3), 0.5, interpolation="cubic"),
        ],
    )
WEIGHTS = {"fweights": index(5, low=1, high=4), "aweights": T(5, low=1, dtype="float64")}
row(
    "cov",
    case(T(3, 5)),
    case(T(5), correction=0),
    case(T(3, 5), fweights=WEIGHTS["fweights"]),
    case(T(3, 5), correction=2, **WEIGHTS),
    case(T(2, 0)),
    dtypes=MIXED,
    errors=[
        case(T(2, 2, 2)),
        case(T(2, dtype="bool")),
        case(T(2), fweights=T(2, low=1)),
        case(T(2), aweights=T(3, low=1)),
        case(T(2), aweights=T(values=[1, -1])),
        case(T(2), aweights=T(values=[0, 0])),
    ],
)
row("corrcoef", case(T(3, 6, grad=False)), case(T(4)), dtypes=MIXED, errors=[case(T(2, 2, 2))])

row(
    "histc",
    case(T(4, 30), 7),
    case(T(50), 4, -1, 2),
    case(GAPS, 5, 0, 5),
    case(T(values=[2, 2]), 4),
    case(T(0), 2),
    dtypes=WIDE,
    errors=[case(T(3), 0), case(T(3), 2, 2, 1), case(GAPS), case(T(3), 2, 0, inf)],
)
row(
    "histogram",
    case(T(4, 30, grad=False)),
    case(T(50, grad=False), 4, range=(-1, 2), weight=T(50, low=0, grad=False), density=True),
    case(GAPS, T(values=[-2, 0, 0.5, 4], grad=False)),
    case(T(values=[2, 2], grad=False), 2),
    case(T(0, grad=False), 2),
    dtypes=WIDE,
    errors=[case(T(3), 0), case(T(3), T(1)), case(T(3), 2, weight=T(2)), case(T(3), 2.5)],
)
row(
    "histogramdd",
    case(T(40, 2), 3),
    case(T(5, 8, 3), [2, 1, 3], [-2, 2, -4, 4, 0, 3], T(5, 8, low=0), True),
    case(T(40, 2), (PLACES, T(values=[-1, 0, 3]))),
    dtypes=WIDE,
    gradients=0,
    errors=[case(T(4), 2), case(T(4, 2), [2]), case(T(4, 2), 2, [0, 1])],
)

row(
    "gradient",
    case(T(3, 4)),
    case(T(3, 4), spacing=0.5, dim=1, edge_order=2),
    case(T(2, 4), spacing=[2, 0.5]),
    case(T(5, 2), spacing=(PLACES,), dim=0),
    case(T(2, 5), spacing=(PLACES,), dim=(-1,), edge_order=2),
    dtypes=MIXED,
    errors=[
        case(T(2), edge_order=2),
        case(T(4), edge_order=3),
        case(T(3, 3), spacing=[1]),
        case(T(3, 3), dim=(0, 0)),
        case(T(3, dtype="uint8")),
    ],
)
for name in ("trapezoid", "cumulative_trapezoid"):
    row(
        name,
        case(T(3, 4)),
        case(T(3, 4), dx=0.5, dim=0),
        case(T(5, 2), PLACES, dim=0),
        case(T(2, 3, 4), T(3, 4), dim=1),
        case(T(2, 1)),
        dtypes=(*MIXED, "bfloat16"),
        errors=[case(T()), case(T(3), T(2)), case(T(3, dtype="bool")), case(T(3), dx=1j)],
    )

row(
    "logcumsumexp",
    case(T(3, 11, low=-0.7, high=0.7), 1),
    case(T(values=[[900, -900], [-900, 900], [901, 0]]), 0),
    case(T(values=[-inf, -inf, 1, inf, inf, nan, 2], dtype="float32", grad=False), 0),
    case(T(), 0),
    case(T(0, 2), 0),
    dtypes=INEXACT,
    errors=[case(T(3), 1), case(T(3, dtype="int64"), 0)],
)
row(
    "renorm",
    case(T(3, 4), 2, 0, 4),
    case(T(2, 3, 2), 1, -2, 8),
    case(T(3, 4), inf, 1, 3),
    dtypes=INEXACT,
    errors=[case(T(3), 2, 0, 1), case(T(3, 2), 0, 0, 1), case(T(3, 2), 2, 0, -1)],
)
row("norm_except_dim", case(T(2, 3, 4), 1, 1), case(T(3, 2), 2, -1), case(T(3)), dtypes=WIDE)
row(
    "hash_tensor",
    case(T(3, 7)),
    case(T(3, 7, 2), (0, 1), keepdim=True),
    case(T(0, 2), 1),
    dtypes=REAL,
    errors=[case(T(2), mode=1), case(T(0))],
)
LENGTHS = T(values=[[2, 0, 3], [1, 4, 0]], dtype="int64")
OFFSETS = T(values=[1, 1, 4], dtype="int64")
row(
    "segment_reduce",
    *(
        each
        for kind in ("sum", "mean", "prod", "max", "min")
        for each in (
            case(T(2, 5, 2), kind, lengths=LENGTHS, axis=1),
            case(T(5), kind, offsets=OFFSETS, initial=2),
        )
    ),
    dtypes=FLOATS[:2],
    gradients=1,
    errors=[case(T(2, 4), "sum", lengths=LENGTHS, axis=1), case(T(5), "sum"), case(T(5), "x")],
)

ORDERS = (0, 0.5, 1, 2, 3, inf)
TWINS = T(values=[[1, 2], [1, 2], [1, -3]])
row(
    "cdist",
    *(case(T(2, 1, 3, 5), T(2, 4, 5), p) for p in ORDERS),
    *(case(T(2, 67), T(3, 67), p) for p in (1, 2)),
    case(T(2, 2), T(67, 2), 1),
    *(case(TWINS, TWINS, p) for p in (0.5, 1, 2, inf)),
    case(T(26, 3), T(2, 2, 3, low=5, high=9)),
    case(T(2, 0), T(3, 0)),
    case(T(0, 2), T(3, 2)),
    dtypes=WIDE,
    gradients=1,
    errors=[
        case(T(3), T(3)),
        case(T(3, 2), T(3, 3)),
        case(T(3, 2), T(3, 2), -1),
        case(T(3, 2), T(3, 2, dtype="float64")),
        case(T(3, 2), T(3, 2), compute_mode="fast"),
    ],
)
row(
    "pdist",
    *(case(T(5, 18), p) for p in ORDERS),
    case(TWINS),
    case(T(68, 2)),
    case(T(1, 2)),
    dtypes=WIDE,
    gradients=1,
    errors=[case(T(3)), case(T(3, 2), -1), case(T(3, 2, dtype="int64"))],
)
