from math import inf, nan

from ops.table import FLOATS, INTEGERS, T, case, row

WIDE = T(3, 40, low=-8, high=8)
CORNERS = T(values=[-3, -1, -0.5, 0, 0.5, 1, 3, 6, -30, 30], dtype="float64")
SINGLES = (case(WIDE), case(T()), case(T(0)), case(CORNERS))
ODD = case(T(values=[nan, inf, -inf, -1e30, 1e30], dtype="float32", grad=False))
FAR = case(T(values=[nan, -1e30, -200, 200, 1e30], dtype="float32", grad=False))


def in_place(name):
    def call(lib, x):
        target = x.clone()
        assert getattr(lib.nn.functional, name)(target, inplace=True) is target
        return target

    return call


row("relu", *SINGLES, ODD, dtypes=FLOATS + INTEGERS)
row("F.relu6", *SINGLES, ODD, dtypes=FLOATS + INTEGERS)
for name in ("selu", "logsigmoid", "tanhshrink", "softsign"):
    row(f"F.{name}", *SINGLES, ODD, dtypes=FLOATS)
for name in ("silu", "mish", "hardswish"):
    row(f"F.{name}", *SINGLES, FAR, dtypes=FLOATS)
row("F.hardsigmoid", *SINGLES, ODD, dtypes=("float32", "bfloat16", "float16"))
# In float64, PyTorch's slope is 1/6 rounded to float32, which is 3e-8 off.
row("F.hardsigmoid", *SINGLES, dtypes=("float64",), gradients=1, slack=10)
for name in "relu relu6 hardtanh leaky_relu elu celu selu silu mish hardsigmoid hardswish".split():
    row(f"F.{name}", case(WIDE), call=in_place(name), dtypes=("float32",))
for name in ("leaky_relu", "elu"):
    row(f"F.{name}", *SINGLES, ODD, case(WIDE, 0.3), case(WIDE, -2), dtypes=FLOATS)
# PyTorch's derivative rounds alpha to float32, which leaves 0.25 as it is.
row("F.celu", *SINGLES, case(WIDE, 0.25), dtypes=FLOATS, errors=[case(T(3), 0)])
row("F.hardtanh", *SINGLES, ODD, case(WIDE, 0, 2), dtypes=FLOATS, errors=[case(T(3), 2, 1)])
row("F.threshold", case(WIDE, 1, 5), case(CORNERS, 0.5, -1), dtypes=FLOATS)
row("F.softplus", *SINGLES, ODD, case(WIDE, 2, 4), case(WIDE, -1.5), dtypes=FLOATS)
row("F.hardshrink", *SINGLES, ODD, case(WIDE, 2), dtypes=FLOATS)
row("F.softshrink", *SINGLES, ODD, case(WIDE, 2), dtypes=FLOATS, errors=[case(T(3), -1)])
row(
    "F.gelu",
    *SINGLES,
    FAR,
    case(WIDE, approximate="tanh"),
    case(CORNERS, approximate="tanh"),
    dtypes=FLOATS,
    errors=[case(T(3), approximate="fast"), case(T(3, dtype="int64"))],
)
row(
    "F.prelu",
    case(T(2, 3, 4), T(3)),
    case(T(2, 3), T(1)),
    case(T(5), T()),
    case(T(), T(1)),
    dtypes=FLOATS,
    errors=[case(T(2, 3), T(2)), case(T(2, 3), T(3, 1)), case(T(2), T(1, dtype="float64"))],
)
row(
    "F.glu",
    case(T(3, 8)),
    case(T(4, 3), 0),
    dtypes=FLOATS,
    errors=[case(T(3)), case(T()), case(T(4), 1)],
)
