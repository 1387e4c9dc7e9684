from math import inf, nan

from ops.table import FLOATS, Named, T, case, row

CASES = (
    case(T(3, 4), 1),
    case(T(37, 10), -1),
    case(T(33, 3), -1),
    case(T(2, 77), -1),
    case(T(2, 5, 41), 1),
    case(T(2, 9, 3), 1),
    case(T(), 0),
    case(T(0, 3), 1),
    case(T(3, 4), 0, dtype=Named("float64")),
)
EXTREMES = T(
    values=[[0, -inf, 1], [-inf] * 3, [nan, 0, 1], [inf, 0, 1], [900, 0, -900]], grad=False
)

for name in ("softmax", "log_softmax"):
    row(name, *CASES, case(EXTREMES, 1), dtypes=FLOATS, errors=[case(T(3), 1)])
for name in ("F.softmax", "F.log_softmax", "F.softmin"):
    row(name, case(T(3, 4), 0), case(T(3, 4)), case(T(2, 3, 4)), dtypes=FLOATS)
