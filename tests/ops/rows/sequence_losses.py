from ops.table import T, case, index, row

WIDE = ("float32", "float64")


def ints(*values, dtype="int64"):
    return T(values=list(values), dtype=dtype)


def scores(*shape):
    return T(*shape, low=-3, high=0)


row(
    "F.ctc_loss",
    case(scores(9, 3, 5), index(3, 4, low=1, high=5), (9, 8, 6), (4, 0, 2)),
    case(scores(7, 2, 4), ints(0, 0, 1, 2, 2), (7, 5), (3, 2), 3, "none"),
    case(scores(3, 2, 4), ints([1, 1, 1], [1, 2, 3]), (3, 3), (3, 3), 0, "sum", True),
    case(scores(3, 2, 4), ints([1, 1], [1, 2]), (2, 3), (2, 2), reduction="none"),
    case(scores(4, 2, 3), ints(1, dtype="int32"), (0, 4), (0, 1), reduction="none"),
    case(scores(40, 2, 6), index(2, 12, low=1, high=6), (40, 33), (12, 9)),
    # PyTorch misreads strided targets that lie end to end.
    call=lambda lib, x, targets, *args, **options: lib.nn.functional.ctc_loss(
        x, targets.contiguous(), *args, **options
    ),
    dtypes=WIDE,
    gradients=1,
    slack=2,
    errors=[
        case(scores(4, 1, 3), ints([1, 2]), (5,), (2,)),
        case(scores(4, 1, 3), ints([1, 2]), (4,), (3,)),
        case(scores(4, 1, 3), ints([1, 2]), (4,), (-1,)),
        case(scores(4, 1, 3), ints([1, 2]), (4, 4), (2,)),
        case(scores(4, 1, 3), ints(1, 2), (4,), (1,)),
        case(scores(4, 1, 3), ints(1, 2), (4,), (2,), 3),
    ],
)
row(
    "ctc_loss",
    case(scores(6, 2, 4), ints([1, 3], [2, 0]), ints(6, 4), ints(2, 1), 0, 2),
    case(scores(6, 4), ints(1, 3), ints(6), ints(2), 0, 0),
    dtypes=WIDE,
    gradients=1,
    meta=False,
)
row(
    "F.multilabel_margin_loss",
    case(T(3, 4), ints([3, 0, -1, 1], [-1, 0, 0, 0], [1, 1, 2, -1]), reduction="none"),
    case(T(6, 5), index(6, 5, low=-1, high=5)),
    case(T(4), ints(2, -1, 0, 0), reduction="none"),
    dtypes=WIDE,
    gradients=1,
    errors=[case(T(3), ints(1, -1, 7)), case(T(3), ints(-2, 0, 0)), case(T(2, 3), ints(0, 0, 0))],
)
