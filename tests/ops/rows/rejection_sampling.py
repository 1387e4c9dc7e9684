from ops.table import FLOATS, T, case, row

WIDE = ("float32", "float64")
SHAPES = (case(T(9, 30, low=0.2, high=4)), case(T(low=1)), case(T(0, 3)))

row(
    "poisson",
    *SHAPES,
    case(T(900, low=5, high=60)),
    case(T(values=[0.0, 10.0, 0.0, 1e4])),
    dtypes=FLOATS,
    errors=[case(T(30)), case(T(values=[float("nan")])), case(T(2, low=0, dtype="int64"))],
)
row(
    "binomial",
    case(T(values=[*map(float, range(900))]), T(900, low=0, high=1)),
    case(T(values=[0.0, 5.0, 5.0, 1e5]), T(values=[0.5, 0.0, 1.0, 0.5])),
    case(T(0), T(0)),
    dtypes=WIDE,
    gradients=0,
    errors=[case(T(2, dtype="int64"), T(2)), case(T(2), T(3)), case(T(2), T(2, dtype="float64"))],
)

# PyTorch approximates the gradients. tests/random/test_rejection.py checks ours exactly.
row("_standard_gamma", *SHAPES, dtypes=WIDE, gradients=0)
row("_sample_dirichlet", SHAPES[0], case(T(4, low=1, high=500)), dtypes=WIDE, gradients=0)
APPROXIMATED = {"dtypes": WIDE[:1], "gradients": 0, "slack": 200}
row("_standard_gamma_grad", case(T(9, low=1), T(9, low=0.1)), **APPROXIMATED)
row(
    "_dirichlet_grad",
    case(T(9, low=0.01, high=0.1), T(9, low=1, high=2), T(9, low=3, high=5)),
    **APPROXIMATED,
)
