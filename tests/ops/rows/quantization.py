from math import inf, nan

from ops.table import FLOATS, T, case, row

WIDE = T(3, 40, low=-8, high=8)
TIES = T(values=[-3, -0.75, -0.25, 0.25, 0.75, 1.25, 2.5, 2.75, 9], dtype="float32")
ODD = T(values=[nan, inf, -inf, 1e10], dtype="float32", grad=False)
SCALES = T(values=[0.05, 0.25, 0.5], dtype="float32", grad=False)
ZEROS = T(values=[0, 3, 7], dtype="int32")
ONE_SCALE, ONE_ZERO = T(values=[0.25], dtype="float32", grad=False), T(values=[3], dtype="int32")

row(
    "fake_quantize_per_tensor_affine",
    case(WIDE, 0.05, 100, 0, 255),
    case(TIES, 0.5, 3, 0, 7),
    case(ODD, 0.5, 3, 0, 7),
    case(T(), 0.1, 0, -128, 127),
    case(T(0), 0.1, 0, -128, 127),
    case(WIDE, ONE_SCALE, ONE_ZERO, -8, 7),
    dtypes=FLOATS,
    gradients=1,
    errors=[case(WIDE, 0.1, 300, 0, 255), case(WIDE, 0.1, 0, 3, 2)],
)
row(
    "fake_quantize_per_channel_affine",
    case(WIDE, SCALES, ZEROS, 0, 0, 15),
    case(T(2, 3, 4, low=-8, high=8), SCALES, ZEROS, 1, -8, 7),
    case(WIDE, SCALES, T(values=[0.4, 2.5, 7], dtype="float32", grad=False), 0, 0, 15),
    dtypes=("float32", "float64", "float16"),
    gradients=1,
    errors=[case(WIDE, SCALES, ZEROS, 1, 0, 15), case(WIDE, SCALES, ZEROS, 0, 0, 5)],
)
# The reference for bfloat16 gradients would widen the scales to float64, which PyTorch refuses.
row(
    "fake_quantize_per_channel_affine",
    case(WIDE, SCALES, ZEROS, 0, 0, 15),
    dtypes=("bfloat16",),
    gradients=0,
)
