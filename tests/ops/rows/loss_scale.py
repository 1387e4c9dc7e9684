import math

from ops.table import FLOATS, T, case, row


def single(value, dtype="float32"):
    return T(values=value, dtype=dtype)


row(
    "_amp_foreach_non_finite_check_and_unscale_",
    case([T(3, 50), T(7)], single(0.0), single(0.25)),
    case([T(3), T(values=[1, math.inf])], single(0.0), single(1.0)),
    case([T(values=[math.nan])], single(0.0), single(0.5)),
    dtypes=FLOATS,
    gradients=0,
    errors=[case([T(2)], T(2), single(1.0)), case([T(2)], single(0.0), single(1, "int32"))],
)
row(
    "_amp_update_scale_",
    *(
        case(single(8.0), single(good_steps, "int32"), single(found), 3.0, 0.25, 2)
        for good_steps in (0, 1)
        for found in (0.0, 1.0)
    ),
    dtypes=FLOATS[:1],
    gradients=0,
)
