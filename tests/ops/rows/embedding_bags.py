from ops.table import FLOATS, T, case, index, row


def ints(*values):
    return T(values=list(values), dtype="int64")


INDICES = ints(1, 2, 4, 2, 0, 2, 3)
row(
    "F.embedding_bag",
    *(
        each
        for mode in ("sum", "mean", "max")
        for each in (
            case(INDICES, T(5, 35), ints(0, 3, 3, 6), mode=mode),
            case(
                INDICES,
                T(9, 3),
                ints(0, 1, 2, 7),
                mode=mode,
                include_last_offset=True,
                padding_idx=2,
            ),
            case(index(4, 3, high=5), T(5, 2), mode=mode, padding_idx=-1),
        )
    ),
    case(INDICES, T(5, 3), ints(0, 3), mode="sum", per_sample_weights=T(7), padding_idx=4),
    case(index(2, 3, high=5), T(5, 3), mode="sum", per_sample_weights=T(2, 3)),
    case(INDICES, T(5, 3, grad=False), ints(0, 3), 1.5),
    dtypes=FLOATS,
    gradients=1,
    slack=2,
    errors=[
        case(INDICES, T(5, 3)),
        case(INDICES, T(4, 3), ints(0, 3)),
        case(INDICES, T(5, 3), ints(1, 3)),
        case(INDICES, T(5, 3), ints(0, 8)),
        case(INDICES, T(5, 3), ints(0, 4, 2)),
        case(INDICES, T(5, 3), ints(0), padding_idx=5),
        case(INDICES, T(5, 3), ints(0), mode="min"),
        case(INDICES, T(5, 3), ints(0), per_sample_weights=T(7)),
    ],
)
row(
    "embedding_bag", case(T(5, 3), INDICES, ints(0, 3, 3), False, 2), dtypes=FLOATS[:2], gradients=1
)
