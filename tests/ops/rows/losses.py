from ops.table import FLOATS, T, case, index, row

REDUCTIONS = ("none", "mean", "sum")


def reduced(*cases, reductions=REDUCTIONS):
    return [case(*c.args, **c.kwargs, reduction=name) for c in cases for name in reductions]


def fixed(*shape, low=0.5, high=2):
    return T(*shape, low=low, high=high, grad=False)


def chances(*shape):
    return T(*shape, low=0.05, high=0.95)


BY_CLASS = (
    case(T(6, 5), index(6, high=5)),
    case(T(6, 5), index(6, high=3), fixed(5), ignore_index=1),
    case(T(5), index(high=5)),
    case(T(2, 4, 3), index(2, 3, high=4), ignore_index=0),
    case(T(2, 4, 3, 2), index(2, 3, 2, high=4), fixed(4)),
    case(T(2, 4, 3, 1, 2), index(2, 3, 1, 2, high=4)),
    case(T(0, 4), index(0, high=4)),
    case(T(3, 4), index(3, high=1), ignore_index=0),
)
BAD_CLASSES = [
    case(T(3, 4), index(3, low=4, high=9)),
    case(T(3, 4), index(3, low=-9, high=0)),
    case(T(3, 4), index(2, high=4)),
    case(T(3, 4), index(3, 2, high=4)),
    case(T(3, 4, 2), index(3, 3, high=4)),
    case(T(3, 4), T(3)),
    case(T(3, 4), index(3, high=4), fixed(3)),
    case(T(3, 4), index(3, high=4), T(4, dtype="float64")),
    case(T(3, 4), index(3, high=4), reduction="average"),
]
row("F.nll_loss", *reduced(*BY_CLASS[:4], *BY_CLASS[6:]), dtypes=FLOATS, errors=BAD_CLASSES)
# With more dimensions, PyTorch cannot differentiate a strided input.
row("F.nll_loss", *reduced(*BY_CLASS[4:6]), dtypes=FLOATS, gradients=0)
row(
    "F.cross_entropy",
    *reduced(
        *BY_CLASS,
        *(case(*c.args, **c.kwargs, label_smoothing=0.2) for c in BY_CLASS[:5]),
        case(T(6, 5), chances(6, 5)),
        case(T(5), chances(5), fixed(5)),
        case(T(2, 4, 3), chances(2, 4, 3), fixed(4), label_smoothing=0.1),
    ),
    case(T(3, 4), T(3, low=0, high=4, dtype="uint8"), size_average=False),
    case(T(3, 4), index(3, high=4), reduce=False),
    dtypes=FLOATS,
    errors=[
        *BAD_CLASSES,
        case(T(3, 4), index(3, 4, high=2)),
        case(T(3, 4), T(3, 4), ignore_index=1),
        case(T(3, 4), index(3, high=4), label_smoothing=1.5),
    ],
)

PAIRS = (case(T(3, 4), T(3, 4)), case(T(3, 1), T(3)), case(T(), T()), case(fixed(0), fixed(0)))
WEIGHTED = case(T(3, 4), T(3, 4), weight=fixed(3, 4))
BAD_PAIRS = [case(T(3), T(4)), case(T(3), T(3), reduction="average")]
for name in ("mse_loss", "l1_loss"):
    errors = [*BAD_PAIRS, case(T(3), T(3), weight=T(1))]
    row(f"F.{name}", *reduced(*PAIRS, WEIGHTED), dtypes=FLOATS, errors=errors)
row(
    "F.smooth_l1_loss",
    *reduced(*PAIRS, case(T(9), T(9), beta=3), case(T(9), T(9), beta=0)),
    dtypes=FLOATS,
    errors=[*BAD_PAIRS, case(T(3), T(3), beta=-1)],
)
row(
    "F.huber_loss",
    *reduced(*PAIRS, WEIGHTED, case(T(9), T(9), delta=3)),
    dtypes=FLOATS,
    errors=[*BAD_PAIRS, case(T(3), T(3), delta=0)],
)
row(
    "F.binary_cross_entropy",
    *reduced(case(chances(3, 4), chances(3, 4)), case(chances(3, 4), chances(3, 4), fixed(4))),
    case(T(values=[0, 1, 0, 1], grad=False), T(values=[0, 0, 1, 1], grad=False)),
    dtypes=FLOATS,
    errors=[
        case(T(3, low=2), chances(3)),
        case(chances(3), T(3, low=2)),
        case(chances(3, 1), chances(3)),
        case(chances(3), index(3, high=2)),
    ],
)
row(
    "F.binary_cross_entropy_with_logits",
    *reduced(
        case(T(3, 4, low=-30, high=30), chances(3, 4)),
        case(T(3, 4), chances(3, 4), fixed(3, 1), pos_weight=fixed(4)),
    ),
    dtypes=FLOATS,
    errors=[case(T(3, 1), T(3)), case(T(3), index(3, high=2)), case(T(3), T(3), T(2, 3))],
)
row(
    "F.kl_div",
    *reduced(
        case(T(3, 4), chances(3, 4)),
        case(T(3, 4), T(3, 4, high=0), log_target=True),
        case(T(2), T(values=[0, 1], grad=False)),
        reductions=(*REDUCTIONS, "batchmean"),
    ),
    dtypes=FLOATS,
)
row(
    "F.poisson_nll_loss",
    *reduced(case(T(9), T(9, low=0.1)), case(T(9, low=1), T(9, low=0.1), False, True)),
    dtypes=FLOATS,
)

SIGNS = T(values=[1, -1, -1, 1], grad=False)
row("F.soft_margin_loss", *reduced(case(T(3, 4), SIGNS)), dtypes=FLOATS)
row("F.hinge_embedding_loss", *reduced(case(T(3, 4), SIGNS, 2)), dtypes=FLOATS)
row(
    "F.margin_ranking_loss",
    *reduced(case(T(4), T(4), SIGNS, 0.5)),
    dtypes=FLOATS,
    errors=[case(T(4, 1), T(4), SIGNS)],
)
row(
    "F.cosine_embedding_loss",
    *reduced(case(T(4, 5), T(4, 5), SIGNS, -0.5), case(T(5), T(5), T(values=1, grad=False))),
    dtypes=FLOATS,
    errors=[case(T(4), T(4), SIGNS)],
)
row(
    "F.multilabel_soft_margin_loss",
    *reduced(case(T(3, 4), chances(3, 4)), case(T(4), index(4, high=2), fixed(4))),
    dtypes=FLOATS,
)
row(
    "F.gaussian_nll_loss",
    *reduced(case(T(3, 4), T(3, 4), chances(3, 4), True, 0.3), case(T(3, 4), T(3, 4), chances(3))),
    case(T(3, 4), T(3, 4), chances(1, 4)),
    case(T(3, 4), T(3, 4), 0.5),
    dtypes=FLOATS,
    errors=[case(T(3), T(3), T(3, high=-1)), case(T(3, 4), T(3, 4), chances(4))],
    meta=False,
)
TRIPLET = (T(4, 5), T(4, 5), T(1, 5))
row(
    "F.triplet_margin_loss",
    *reduced(case(*TRIPLET), case(*TRIPLET, 2, 3, swap=True)),
    dtypes=FLOATS,
    errors=[case(T(4, 5), T(5), T(5)), case(*TRIPLET, 0)],
)
row(
    "cosine_similarity",
    case(T(4, 5), T(4, 5)),
    case(T(3, 4, 5), T(4, 1), -1),
    case(T(values=[0, 0], dtype="float32", grad=False), T(2, dtype="float32"), 0),
    case(T(4, 5), T(5), eps=5),
    dtypes=FLOATS,
    gradients=1,
    errors=[case(T(3), T(3)), case(index(3, high=2), index(3, high=2), 0)],
)
row("pairwise_distance", case(T(4, 5), T(5)), case(T(4, 5), T(4, 5), 3, 0.1, True), dtypes=FLOATS)
