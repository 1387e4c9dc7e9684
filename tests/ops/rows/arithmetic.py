from ops.table import FLOATS, INTEGERS, T, case, mask, row

PAIRS = (
    case(T(3, 4), T(3, 4)),
    case(T(2, 1, 5), T(3, 1)),
    case(T(70, 33), T(33)),
    case(T(), T(4)),
    case(T(0, 2), T(2)),
    case(T(5), 3),
    case(T(5), 2.5),
    case(T(5), T(5, dtype="int32")),
    case(T(5), T(dtype="float64")),
)
MISMATCHED = [case(T(3), T(4)), case(T(3), "text")]

for name in ("add", "sub"):
    row(name, *PAIRS, case(T(4), T(4), alpha=2), errors=[*MISMATCHED, case(T(2), T(2), alpha=1j)])
for name in ("mul", "div", "eq", "ne"):
    row(name, *PAIRS, errors=MISMATCHED)
for name in ("lt", "le", "gt", "ge"):
    row(name, *PAIRS, dtypes=(*FLOATS, *INTEGERS, "bool"), errors=MISMATCHED)
for name in ("neg", "conj_physical"):
    row(name, case(T(3, 4)), case(T()), case(T(0)))
row(
    "where",
    case(mask(3, 1), T(3, 4), T(4)),
    case(mask(4), T(4), 2),
    errors=[case(T(3), T(3), T(3))],
)
for name in ("exp", "log", "sqrt"):
    row(name, case(T(3, 40, low=0.1)), dtypes=FLOATS + INTEGERS)
