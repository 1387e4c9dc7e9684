from ops.table import COMPLEX, FLOATS, T, case, row

DTYPES = (*FLOATS, *COMPLEX, "int64", "int32", "uint8")


def U(*shape):
    return T(*shape, low=-1.5, high=2)


row(
    "F.conv1d",
    case(U(2, 3, 7), U(4, 3, 3), U(4), 2, 1),
    case(U(4, 6), U(2, 2, 2), None, 1, "same", 3, 2),
    case(U(0, 2, 5), U(3, 2, 2), U(3)),
    case(U(1, 2, 2), U(2, 2, 1), padding=3),
    dtypes=DTYPES,
    errors=[case(U(5), U(1, 1, 1)), case(U(1, 1, 2), U(1, 1, 3)), case(U(1, 1, 0), U(1, 1, 1))],
    slack=4,
)
row(
    "F.conv2d",
    case(U(2, 4, 6, 5), U(6, 2, 3, 2), U(6), (2, 1), (1, 2), (1, 2), 2),
    case(U(3, 5, 5), U(2, 3, 2, 3), padding="same"),
    case(U(2, 3, 4, 4), U(5, 3, 1, 1), U(5), padding="valid"),
    case(U(2, 3, 6, 6), U(3, 1, 3, 3), stride=(2,), groups=3),
    dtypes=DTYPES,
    errors=[
        case(U(1, 4, 5, 5), U(2, 3, 3, 3)),
        case(U(1, 3, 5, 5), U(2, 3, 3)),
        case(U(1, 3, 5, 5), U(2, 3, 3, 3), U(3)),
        case(U(1, 3, 5, 5), U(2, 3, 3, 3), T(2, dtype="float64")),
        case(U(1, 6, 5, 5), U(3, 3, 3, 3), groups=2),
        *(
            case(U(1, 3, 5, 5), U(2, 3, 3, 3), **options)
            for options in (
                {"stride": 0},
                {"stride": (1, 1, 1)},
                {"padding": -1},
                {"padding": "full"},
                {"padding": "same", "stride": 2},
                {"dilation": 0},
                {"groups": 0},
            )
        ),
    ],
    slack=4,
)
row(
    "F.conv3d",
    case(U(2, 2, 4, 3, 5), U(3, 2, 2, 2, 3), U(3), (1, 2, 2), 1, (2, 1, 1)),
    case(U(2, 3, 3, 3), U(2, 1, 3, 2, 1), padding="same", groups=2),
    dtypes=DTYPES,
    slack=4,
)
row(
    "F.conv_transpose1d",
    case(U(2, 4, 5), U(4, 3, 3), U(6), 2, 1, 1, 2),
    case(U(2, 4), U(2, 3, 2), output_padding=2, dilation=3),
    case(U(0, 2, 4), U(2, 3, 2), U(3)),
    dtypes=DTYPES,
    errors=[case(U(1, 2, 4), U(2, 3, 2), output_padding=1), case(U(1, 3, 4), U(2, 3, 2))],
    slack=4,
)
row(
    "F.conv_transpose2d",
    case(U(2, 3, 4, 3), U(3, 2, 3, 2), U(2), (2, 3), (1, 0), (1, 2), 1, (1, 2)),
    dtypes=DTYPES,
    errors=[case(U(1, 3, 1, 1), U(3, 2, 1, 1), padding=2)],
    slack=4,
)
row("F.conv_transpose3d", case(U(1, 2, 2, 3, 2), U(2, 2, 2, 1, 3), U(2), 2), dtypes=DTYPES, slack=4)
row(
    "convolution",
    case(U(2, 2, 5), U(4, 1, 2), U(4), (2,), (1,), (1,), False, (0,), 2),
    case(U(2, 2, 3, 3), U(2, 1, 2, 2), None, (2,), (0,), (1,), True, (1,), 1),
    dtypes=FLOATS,
    slack=4,
)
row(
    "F.unfold",
    case(T(2, 3, 6, 5), (3, 2), (1, 2), (2, 1), (2, 1)),
    case(T(2, 4, 4), 2),
    case(T(0, 2, 4, 4), 2),
    dtypes=(*FLOATS, *COMPLEX, "bool"),
    errors=[case(T(2, 3, 4, 4), 5), case(T(1, 1, 1, 4, 4), 2), case(T(1, 4, 4), 2, stride=0)],
)
row(
    "F.fold",
    case(T(2, 12, 20), (6, 5), (3, 2), (1, 2), (2, 1), (2, 1)),
    case(T(8, 9), 4, 2),
    dtypes=(*FLOATS, *COMPLEX, "bool"),
    errors=[case(T(2, 12, 8), 4, 2), case(T(2, 11, 9), 4, 2)],
)
