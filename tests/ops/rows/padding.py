from ops.table import INEXACT, T, case, row

CONSTANT = (
    case(T(2, 3), (1, 2)),
    case(T(2, 3, 4), (-1, 2, 0, -2, 1, 0), value=1),
    case(T(0, 2), (1, 1, 2, 0)),
    case(T(3), ()),
    case(T(7, 90, 70), (0, 0, 2, 1), value=3),
)
BAD_WIDTHS = [case(T(3), (1,)), case(T(3), (1, 1, 1, 1)), case(T(3), (-2, -2))]
row("constant_pad_nd", *CONSTANT, errors=BAD_WIDTHS)
row("F.pad", *CONSTANT, errors=[*BAD_WIDTHS, case(T(2, 3), (1, 1), "mirror")])

for mode in ("reflect", "replicate", "circular"):
    row(
        "F.pad",
        case(T(2, 4), (3, 2), mode),
        case(T(2, 2, 3, 4), (1, 3, 2, 2), mode),
        case(T(2, 3, 3, 4), (1, 0, 2, 1, 0, 2), mode),
        case(T(2, 3, 5), (-1, 3, 1, -1), mode),
        case(T(0, 2, 3), (1, 1), mode),
        dtypes=INEXACT,
        errors=[
            case(T(4), (1, 1), mode),
            case(T(2, 4), (1, 1), mode, 1),
            case(T(2, 4), (-3, -2) if mode == "replicate" else (5, 0), mode),
        ],
    )

row("pixel_shuffle", case(T(2, 8, 2, 3), 2), case(T(1, 2, 2), 1), errors=[case(T(3, 2, 2), 2)])
row("pixel_unshuffle", case(T(2, 2, 4, 6), 2), errors=[case(T(1, 3, 2), 2), case(T(2, 2), 1)])
