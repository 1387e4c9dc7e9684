from ops.table import FLOATS, T, case, index, row

WIDE = ("float32", "float64")


def fixed(*shape):
    return T(*shape, low=0.5, high=2, grad=False)


def signs(*values):
    return T(values=list(values), grad=False)


def packed(name):
    """For functions that PyTorch gets wrong, or refuses, with strided arguments."""
    return lambda lib, *args: getattr(lib, name)(
        *(arg.contiguous() if isinstance(arg, lib.Tensor) else arg for arg in args)
    )


RRELU = (
    case(T(3, 4)),
    case(T(3, 4), 0.1, 0.9, True),
    case(T(), 0.2, 0.2, True),
    case(T(0, 2), training=True),
)
row("F.rrelu", *RRELU, case(T(5), inplace=False), dtypes=WIDE, errors=[case(T(3), 0.5, 0.1)])
row("rrelu", *RRELU, dtypes=WIDE)
row(
    "channel_shuffle",
    case(T(2, 6, 3), 2),
    case(T(1, 6, 2, 2), 3),
    case(T(0, 4, 2), 2),
    errors=[case(T(2, 4), 2), case(T(2, 4, 2), 3), case(T(2, 4, 2), 0)],
)
row(
    "channel_shuffle",
    case(T(2, 6, 3, 2), 2),
    call=lambda lib, x, groups: lib.channel_shuffle(x.to(memory_format=lib.channels_last), groups),
    dtypes=WIDE,
)
row(
    "conv_tbc",
    case(T(6, 2, 3), T(3, 3, 4), T(4)),
    case(T(4, 1, 2), T(2, 2, 3), T(3), 2),
    dtypes=WIDE,
    errors=[
        case(T(4, 2), T(2, 2, 3), T(3)),
        case(T(4, 1, 2), T(2, 3, 3), T(3)),
        case(T(4, 1, 2), T(2, 2, 3), T(2)),
    ],
    call=packed("conv_tbc"),
    slack=4,
)
row("max_pool1d_with_indices", case(T(2, 3, 7), 2), case(T(3, 7), 3, 2, 1), dtypes=WIDE)
row(
    "F.multi_margin_loss",
    case(T(5, 4), index(5, high=4)),
    case(T(5, 4), index(5, high=4), 2, 0.5, fixed(4), reduction="none"),
    case(T(4), index(high=4), reduction="none"),
    case(T(4), index(1, high=4), margin=-1, reduction="none"),
    case(T(), index(high=1), reduction="sum"),
    dtypes=WIDE,
    gradients=1,
    errors=[
        case(T(2, 4), index(2, low=4, high=9)),
        case(T(2, 4), index(2, low=-3, high=0)),
        case(T(2, 4), index(3, high=4)),
        case(T(2, 0), index(2, high=4)),
        case(T(2, 4), index(2, high=4), 3),
        case(T(2, 4), index(2, high=4), weight=fixed(3)),
    ],
)
row(
    "F.triplet_margin_with_distance_loss",
    case(T(4, 3), T(4, 3), T(4, 3)),
    case(T(4, 3), T(4, 3), T(1, 3), margin=2, swap=True, reduction="none"),
    dtypes=WIDE,
    errors=[
        case(T(4, 3), T(3), T(3)),
        case(T(3), T(3), T(3), margin=0),
        case(T(3), T(3), T(3), reduction="all"),
    ],
)

row(
    "hinge_embedding_loss", case(T(3), signs(1, -1, 1)), case(T(2), signs(1, -1), 2, 0), dtypes=WIDE
)
row("margin_ranking_loss", case(T(3), T(3), signs(1, -1, 1), 0.5, 2), dtypes=WIDE)
row("cosine_embedding_loss", case(T(2, 3), T(2, 3), signs(1, -1), reduction=0), dtypes=WIDE)
row("triplet_margin_loss", case(T(2, 3), T(2, 3), T(2, 3), swap=True, reduction=2), dtypes=WIDE)
row("binary_cross_entropy_with_logits", case(T(2, 3), fixed(2, 3), fixed(3), fixed(3)), dtypes=WIDE)
row("poisson_nll_loss", case(T(4), fixed(4), True, True, 1e-8, 2), dtypes=WIDE)
row("kl_div", case(T(4), fixed(4)), case(T(4), T(4), 1, log_target=True), dtypes=WIDE)

row(
    "native_layer_norm",
    case(T(2, 3, 4), [3, 4], T(3, 4), T(3, 4), 1e-5),
    case(T(2, 4), [4], None, None, 0.5),
    case(T(0, 4), [4], None, None, 0.5),
    dtypes=FLOATS,
    errors=[case(T(2, 4), [3], None, None, 0.5)],
)
row(
    "native_group_norm",
    case(T(2, 4, 3), T(4), T(4), 2, 4, 3, 2, 1e-5),
    call=packed("native_group_norm"),
    dtypes=FLOATS,
    gradients=1,
    errors=[case(T(2, 4, 3), None, None, 2, 4, 5, 2, 1e-5)],
)
row(
    "native_batch_norm",
    case(T(4, 3, 2), T(3), T(3), fixed(3), fixed(3), True, 0.1, 1e-5),
    case(T(4, 3), None, None, fixed(3), fixed(3), False, 0.1, 1e-5),
    dtypes=WIDE,
)
