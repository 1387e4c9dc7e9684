from ops.table import FLOATS, T, case, row

RATES = (0.3, 0.0, 1.0)
for name in ("dropout", "feature_dropout", "alpha_dropout", "feature_alpha_dropout"):
    cases = [case(T(3, 4, 5), p, True) for p in RATES]
    cases += [case(T(3, 4), 0.3, False), case(T(0, 2), 0.3, True)]
    row(name, *cases, dtypes=FLOATS, errors=[case(T(2, 2), 1.5, True)])
    row(f"{name}_", *cases, dtypes=FLOATS)
row(
    "native_dropout",
    *(case(T(3, 9), p, True) for p in RATES),
    case(T(3), 0.5, False),
    dtypes=FLOATS,
)

for name, shapes in {
    "dropout": [(50, 70), ()],
    "dropout1d": [(3, 4, 5), (6, 5)],
    "dropout2d": [(3, 4, 2, 3), (3, 4, 5)],
    "dropout3d": [(3, 4, 2, 3, 2), (6, 2, 3, 2)],
    "alpha_dropout": [(5, 7)],
    "feature_alpha_dropout": [(3, 4, 5)],
}.items():
    cases = [case(T(*shape), 0.4, True) for shape in shapes]
    row(f"F.{name}", *cases, case(T(*shapes[0])), dtypes=FLOATS, errors=[case(T(2, 2, 2), -0.1)])

row("F.gumbel_softmax", case(T(5, 7)), case(T(5, 7), 0.5, True, dim=0), dtypes=FLOATS[:2])
