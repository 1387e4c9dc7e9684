import numpy as np

from ops.table import FLOATS, T, case, mask, row


def heads(*shapes):
    return [T(*shape, low=-1, high=1) for shape in shapes]


USUAL = heads((2, 4, 3, 4), (2, 4, 5, 4), (2, 4, 5, 2))
GROUPED = heads((2, 4, 3, 4), (2, 2, 5, 4), (2, 2, 5, 2))
BLIND_ROW = T(values=np.tril(np.ones((3, 5)), -1).tolist(), dtype="bool")

# The values are narrower than the keys, since only then has PyTorch a second derivative.
row(
    "F.scaled_dot_product_attention",
    case(*USUAL),
    case(*USUAL, is_causal=True, scale=-0.7),
    case(*USUAL, mask(2, 1, 3, 5)),
    case(*USUAL, BLIND_ROW),
    case(*USUAL, T(3, 5)),
    case(*USUAL, T(4, 1, 5, grad=False)),
    case(*USUAL, dropout_p=0.4),
    case(*USUAL, dropout_p=1.0),
    case(*GROUPED, enable_gqa=True),
    case(*heads((2, 4, 3, 4), (2, 2, 5, 4), (2, 1, 5, 2)), enable_gqa=True),
    case(*heads((5, 4), (3, 4), (3, 2)), is_causal=True),
    case(*heads((2, 3, 4), (1, 5, 4), (1, 5, 2))),
    case(*heads((2, 1, 2, 3, 4), (3, 1, 5, 4), (5, 2))),
    case(*heads((2, 3, 4), (2, 1, 4), (2, 1, 2))),
    dtypes=FLOATS,
    errors=[
        case(*GROUPED),
        case(*USUAL, T(2, 5)),
        case(*USUAL, T(3, 2, 4, 3, 5)),
        case(*USUAL, T(3, 5, dtype="int64")),
        case(*USUAL, dropout_p=1.5),
        case(*heads((4,), (4,), (4,))),
        case(*heads((3, 4), (5, 4), (6, 4))),
        case(*heads((4, 3, 4), (3, 5, 4), (3, 5, 4)), enable_gqa=True),
        case(*USUAL[:2], T(2, 4, 5, 2, dtype="float64")),
    ],
)
