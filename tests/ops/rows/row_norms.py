from ops.table import FLOATS, INEXACT, T, case, row

BAD_SHAPES = [case(T(3, 4), (3,)), case(T(3), ()), case(T(3), (1, 3)), case(T(3), (3,), T(2))]

row(
    "layer_norm",
    case(T(3, 45), (45,), T(45), T(45)),
    case(T(2, 3, 4), (3, 4), T(3, 4), T(3, 4), 0.1),
    case(T(5), (5,), T(5)),
    case(T(2, 5), (5,)),
    case(T(0, 5), (5,), T(5), T(5)),
    dtypes=FLOATS,
    errors=[*BAD_SHAPES, case(T(3), (3,), T(3, dtype="float64")), case(T(3, dtype="int64"), (3,))],
)
row(
    "rms_norm",
    case(T(3, 45), (45,), T(45)),
    case(T(2, 3, 4), (3, 4), eps=0.1),
    case(T(0, 5), (5,), T(5)),
    dtypes=INEXACT,
    errors=BAD_SHAPES,
)
GROUPS = (
    case(T(2, 6, 5, 2), 2, T(6), T(6)),
    case(T(3, 8), 2, T(8), T(8)),
    case(T(2, 4, 3), 4, eps=0.1),
    case(T(2, 4, 3), 1, T(4)),
)
BAD_GROUPS = [case(T(2, 4), 3), case(T(2, 4), 2, T(2))]
row("group_norm", *GROUPS, dtypes=FLOATS, errors=BAD_GROUPS)
row("F.group_norm", GROUPS[0], dtypes=FLOATS[:1], errors=[case(T(1, 4), 4), case(T(4), 1)])
row(
    "F.local_response_norm",
    case(T(2, 5, 3), 2, 0.5),
    case(T(1, 4, 2, 3), 5, 0.5, 2, 3),
    dtypes=(*FLOATS, "int64"),
    errors=[case(T(2, 3), 1)],
)
