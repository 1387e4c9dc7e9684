from ops.table import ALL, FLOATS, INEXACT, REAL, T, case, index, mask, row


def at(*values):
    return T(values=list(values), dtype="int64")


row(
    "gather",
    case(T(3, 4), 1, index(2, 6, high=4)),
    case(T(3, 4, 2), 0, T(5, 4, 2, low=0, high=3, dtype="int32")),
    case(T(), 0, index(high=1)),
    case(T(3, 4), 0, index(0, high=1)),
    errors=[
        case(T(3), 0, at(3)),
        case(T(3), 0, at(-1)),
        case(T(3), 0, T(1)),
        case(T(3, 4), 0, at(0)),
        case(T(3, 4), 0, index(1, 5, high=3)),
    ],
)
row(
    "take_along_dim",
    case(T(3, 4), index(3, 2, low=-4, high=4), 1),
    case(T(1, 4), index(3, 1, high=4), dim=-1),
    case(T(12), index(4, high=12)),
    errors=[case(T(3, 4), at(0), 1)],
)
DISTINCT = at([2, 0], [1, 3], [0, 1])
BAD_SCATTERS = [
    case(T(3), 0, at(3), T(1)),
    case(T(3), 0, at(0, 1), T(1)),
    case(T(3), 0, at(0), T(1, dtype="int16")),
]
row(
    "scatter",
    case(T(3, 4), 1, DISTINCT, T(3, 2)),
    case(T(3, 4), 1, DISTINCT, 2),
    case(T(), 0, index(high=1), T()),
    errors=[*BAD_SCATTERS, case(T(3), 0, at(0), 1, reduce="max")],
)
row(
    "scatter",
    case(T(3, 4), 1, DISTINCT, T(4, 5)),
    *(
        case(T(3), 0, at(0, 2, 0), src, reduce=how)
        for how in ("add", "multiply")
        for src in (T(3), 2)
    ),
    gradients=0,
)
SCATTERS = (
    (T(3, 4), 0, index(5, 4, high=3), T(5, 4)),
    (T(3, 4), -1, index(2, 3, high=4), T(2, 3)),
    (T(), 0, index(high=1), T()),
)
row("scatter_add", *(case(*args) for args in SCATTERS), errors=BAD_SCATTERS)
for hows, dtypes in {("sum", "prod"): REAL, ("mean", "amax", "amin"): REAL[:-1]}.items():
    row(
        "scatter_reduce",
        *(
            case(*args, how, include_self=include)
            for args in SCATTERS
            for how in hows
            for include in (True, False)
        ),
        dtypes=dtypes,
        errors=[case(*SCATTERS[0], "median")],
    )
row(
    "scatter_reduce",
    case(T(values=[2.0, 3, 0]), 0, at(0, 0, 1, 1, 2), T(values=[0.0, 5, 0, 0, 4]), "prod"),
    case(T(values=[2.0, 3]), 0, at(0, 0, 1, 1), T(values=[2.0, 2, 5, 5]), "amax"),
    dtypes=FLOATS,
    gradients=1,
)

row(
    "index_select",
    case(T(4, 3), 0, index(6, high=4)),
    case(T(2, 4, 3), -1, T(5, low=0, high=3, dtype="int32")),
    case(T(4, 3), 1, index(high=3)),
    case(T(), 0, at(0)),
    errors=[case(T(3), 0, at(3)), case(T(3), 0, at([0])), case(T(), 0, at(0, 0))],
)
row(
    "index_add",
    case(T(4, 3), 0, index(6, high=4), T(6, 3)),
    case(T(2, 4, 3), 1, index(5, high=4), T(2, 5, 3), alpha=2),
    case(T(), 0, at(0), T()),
    errors=[
        case(T(3), 0, at(3), T(1)),
        case(T(3, 2), 0, at(3), T(1, 2)),
        case(T(3, 2), 0, at(0), T(2, 2)),
        case(T(3, 2), 0, at(0), T(1, 3)),
    ],
)
row(
    "index_copy",
    case(T(4, 3), 0, at(3, 0), T(2, 3)),
    case(T(4, 3), 1, at(1), T(4, 1)),
    errors=[case(T(3), 0, at(-1), T(1)), case(T(3), 0, at(0), T(2))],
)
row(
    "index_fill",
    case(T(4, 3), 0, at(-1, 0), 2),
    case(T(4, 3), 1, at(1, 1), T()),
    errors=[case(T(3), 0, at(3), 1), case(T(3), 0, at(0), T(1))],
)
row(
    "index_reduce",
    *(case(T(3, 2), 0, index(5, high=3), T(5, 2), how) for how in ("prod", "mean", "amax")),
    case(T(2, 3), 1, at(0, 0), T(2, 2), "amin", include_self=False),
    dtypes=FLOATS,
)

row(
    "index_put",
    case(T(4, 3), (at(3, 0),), T(3)),
    case(T(4, 3), (index(2, 5, high=4), index(5, low=-3, high=3)), T(5), True),
    errors=[case(T(3), (at(0, 1),), T(3)), case(T(3), (at(0),), T(1, dtype="int16"))],
)
row("index_put", case(T(4, 3), (mask(4),), T()), case(T(4, 3), (mask(4),), T(3)), meta=False)
row("take", case(T(3, 4), index(2, 5, low=-12, high=12)), errors=[case(T(3), at(3))])
row(
    "put",
    case(T(3, 4), at(11, -12), T(2, 1)),
    case(T(3, 4), index(9, high=5), T(9), True),
    errors=[case(T(3), at(0), T(2))],
)

SPARSE = (
    case(T(values=[[0, 1.5, 0], [2, 0, 3]])),
    case(mask(30, 7, 700)),
    case(T(values=0)),
    case(T(values=1)),
    case(T(0, 2)),
)
row("nonzero", *SPARSE, meta=False)
row("argwhere", *SPARSE, meta=False)
row("nonzero", *SPARSE, call=lambda lib, x: x.nonzero(as_tuple=True), dtypes=ALL[:1], meta=False)
row("where", *SPARSE, call=lambda lib, x: lib.where(x), dtypes=ALL[:1], meta=False)
row(
    "masked_select",
    case(T(3, 4), mask(4)),
    case(T(4), mask(3, 1)),
    case(T(), T(values=True, dtype="bool")),
    meta=False,
    errors=[case(T(3), at(0, 1, 0)), case(T(3), mask(2))],
)
row(
    "masked_scatter",
    case(T(3, 4), mask(4), T(4, 4)),
    case(T(4), mask(3, 4), T(12)),
    errors=[case(T(2), T(values=[True, True], dtype="bool"), T(1))],
)

TOKENS = index(3, 7, high=5)
row("embedding", case(T(5, 3), TOKENS), case(T(5, 3), TOKENS, 2), dtypes=FLOATS)
row(
    "F.embedding",
    case(TOKENS, T(5, 3)),
    case(TOKENS, T(5, 3), padding_idx=-2),
    case(index(high=5), T(5, 3)),
    dtypes=FLOATS,
    errors=[case(at(5), T(5, 3)), case(at(-1), T(5, 3)), case(T(1), T(5, 3)), case(at(0), T(5))],
)
row(
    "F.embedding",
    case(index(0, high=5), T(5, 3)),
    case(TOKENS, T(5, 3), scale_grad_by_freq=True),
    case(TOKENS, T(8, 3), max_norm=3.5),
    case(TOKENS, T(8, 3), max_norm=5, norm_type=1),
    covers=("embedding_renorm_",),
    dtypes=FLOATS[:2],
    gradients=1,
    errors=[case(at(0), T(5, 3), 5)],
)
row(
    "F.one_hot",
    case(TOKENS),
    case(TOKENS, 8),
    case(index(0, high=1), 2),
    dtypes=INEXACT[:1],
    meta=False,
    errors=[case(at(-1)), case(at(3), 3), case(T(2)), case(index(0, high=1))],
)
