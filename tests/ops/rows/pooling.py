from math import inf, nan

from ops.table import FLOATS, T, case, row

WITH_INTEGERS = (*FLOATS, "int64", "uint8")
SPECIAL = T(values=[[[nan, 1, -inf, -inf, 2, 2, 0, 1], [3, nan, -inf, -inf, 2, 2, 1, 0]]])

row(
    "F.max_pool1d",
    case(T(2, 3, 9), 3, 2, 1, 2, True, True),
    case(T(3, 7), 2),
    case(T(0, 3, 7), 2),
    dtypes=FLOATS,
    errors=[case(T(1, 5), 6), case(T(5), 2)],
)
row(
    "F.max_pool2d",
    case(T(2, 3, 9, 11), 2),
    case(T(2, 35, 5, 6), (3, 2), (2, 1), 1, (1, 2), ceil_mode=True, return_indices=True),
    case(T(2, 5, 5), 2, padding=1, ceil_mode=True),
    case(SPECIAL, 2),
    case(SPECIAL, 2, return_indices=True),
    dtypes=FLOATS,
    errors=[
        case(T(5, 5), 2),
        case(T(1, 0, 5, 5), 2),
        *(case(T(1, 5, 5), *rest) for rest in ([0], [2, 0], [2, 2, 2], [6], [(2, 2, 2)])),
    ],
)
row("max_pool2d", case(T(2, 3, 5, 4), 2, [], 1), dtypes=WITH_INTEGERS)
row("F.max_pool3d", case(T(2, 2, 4, 5, 3), 2, (1, 2, 2), 1, return_indices=True), dtypes=FLOATS)
row("F.avg_pool1d", case(T(2, 3, 8), 3, 2, 1, True, False), case(T(3, 5), 2), dtypes=FLOATS)
row(
    "F.avg_pool2d",
    case(T(2, 35, 6, 7), 3, 2, 1, ceil_mode=True),
    case(T(3, 6, 5), (2, 3), 1, 1, count_include_pad=False),
    case(T(1, 2, 4, 4), 2, divisor_override=-3),
    dtypes=(*FLOATS, "int64"),
    errors=[case(T(1, 5, 5), 2, divisor_override=0), case(T(1, 5, 5), 2, padding=2)],
)
row("F.avg_pool3d", case(T(2, 2, 4, 5, 3), (2, 3, 2), 2, 1, True), dtypes=FLOATS)
row("F.adaptive_avg_pool1d", case(T(2, 3, 7), 3), case(T(3, 4), (1,)), dtypes=FLOATS)
row(
    "F.adaptive_avg_pool2d",
    *(case(T(2, 3, 6, 5), size) for size in (1, (3, None), (4, 7))),
    case(T(0, 3, 4, 4), 2),
    dtypes=FLOATS,
    errors=[
        case(T(2, 3, 0, 5), 2),
        case(T(1, 5, 5), -1),
        case(T(1, 5, 5), (2,)),
        case(T(5, 5), (2, 2)),
    ],
)
row("F.adaptive_avg_pool3d", case(T(2, 3, 4, 5), (2, 3, None)), dtypes=FLOATS)
row("F.adaptive_max_pool1d", case(T(2, 3, 7), 3, True), case(T(3, 4), 1), dtypes=FLOATS)
row("adaptive_max_pool1d", case(T(2, 3, 7), 3), dtypes=FLOATS)
row(
    "F.adaptive_max_pool2d",
    case(T(2, 3, 6, 5), (None, 3), True),
    case(T(2, 4, 8), (2, 4)),
    dtypes=FLOATS,
)
row("F.adaptive_max_pool3d", case(T(1, 2, 3, 4, 5), 2, return_indices=True), dtypes=FLOATS)
row(
    "F.lp_pool1d",
    case(T(2, 3, 8, low=0.5), 1.5, 3, 2),
    case(T(3, 7), inf, 2),
    case(T(3, 7), -inf, 2),
    dtypes=FLOATS[:2],
    errors=[case(T(3, 7), 0, 2)],
)


def pool_and_unpool(lib, x, **options):
    F = lib.nn.functional
    return F.max_unpool2d(*F.max_pool2d(x, 2, return_indices=True), 2, **options)


row(
    "max_unpool2d",
    case(T(2, 3, 4, 6)),
    case(T(3, 5, 7), output_size=(5, 7)),
    call=pool_and_unpool,
    dtypes=FLOATS[:2],
    errors=[case(T(3, 4, 4), output_size=(6, 4))],
)
