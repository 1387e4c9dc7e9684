from ops.table import FLOATS, T, case, row

MEAN, VARIANCE = T(3, grad=False), T(3, low=0.5, grad=False)


def with_statistics(name):
    """Also returns the running statistics, which the call updates."""
    return lambda lib, x, mean, variance, *rest: (
        getattr(lib.nn.functional, name)(x, mean, variance, *rest),
        mean,
        variance,
    )


row(
    "F.batch_norm",
    case(T(6, 3), None, None, training=True),
    case(T(2, 3, 4, 5), None, None, T(3), T(3), True, eps=0.1),
    case(T(2, 3, 4), MEAN, VARIANCE, T(3), T(3)),
    case(T(1, 3), MEAN, VARIANCE, T(3)),
    case(T(0, 3, 2), None, None, training=True),
    dtypes=FLOATS,
    errors=[
        case(T(1, 3), None, None, training=True),
        case(T(2, 3), None, None),
        case(T(2, 3), MEAN, None, training=True),
        case(T(2, 4), MEAN, VARIANCE),
        case(T(2, 3), MEAN, VARIANCE, T(3, dtype="float64")),
        case(T(2, 3), MEAN, VARIANCE, eps=-1),
        case(T(2, 3), MEAN, VARIANCE, training=True, eps=0),
    ],
    slack=4,
)
row(
    "F.instance_norm",
    case(T(2, 3, 6)),
    case(T(2, 3, 2, 4), MEAN, VARIANCE, T(3), T(3), use_input_stats=False),
    dtypes=FLOATS,
    errors=[case(T(2, 3, 1)), case(T(2, 3, 4), use_input_stats=False)],
    slack=4,
)
for name in ("batch_norm", "instance_norm"):
    updating = case(T(4, 3, 5), MEAN, VARIANCE, T(3), T(3), True, 0.3)
    row(f"updating.{name}", updating, call=with_statistics(name), dtypes=FLOATS, slack=4)
    row(
        name,
        case(T(2, 3, 5), T(3), None, None, None, True, 0.1, 0.01, False),
        dtypes=FLOATS[:2],
        slack=4,
    )
