from ops.table import T, case, row

WIDE = ("float32", "float64")
BLENDS = [{"mode": "bilinear"}, {"mode": "bicubic"}]
IMAGE_MODES = [
    *({**mode, "align_corners": aligned} for mode in BLENDS for aligned in (False, True)),
    *({**mode, "antialias": True} for mode in [*BLENDS, {"mode": "lanczos"}]),
]
IMAGES = [
    case(T(2, 3, 7, 5, low=0, high=256), **target, **mode)
    for mode in IMAGE_MODES
    for target in ({"size": (3, 11)}, {"scale_factor": (1.7, 0.6)})
]

row(
    "F.interpolate",
    *IMAGES,
    case(T(2, 2, 5), 9, mode="linear"),
    case(T(1, 2, 3, 4, 5), (5, 3, 5), mode="trilinear", align_corners=True),
    case(T(1, 2, 3, 4, 5), scale_factor=1.5, mode="trilinear", recompute_scale_factor=True),
    case(T(2, 2, 4, 6), (7, 4)),
    case(T(1, 2, 3, 4, 5), 4, mode="nearest-exact"),
    case(T(2, 2, 4, 6), (3, 4), mode="area"),
    case(T(0, 2, 4, 6), 3, mode="bilinear"),
    dtypes=WIDE,
    slack=20,
    errors=[
        case(T(1, 1, 3, 3), scale_factor=1e30),
        case(T(1, 1, 3, 3), scale_factor=float("nan")),
        case(T(1, 1, 3, 3), 2, mode="linear"),
        case(T(1, 1, 3, 3), 2, mode="sharp"),
        case(T(1, 1, 3, 3), 2, mode="lanczos"),
        case(T(1, 1, 3), 2, mode="linear", antialias=True),
        case(T(1, 0, 3), 2),
        case(T(3, 3), 2),
    ],
)


def points(*shape):
    return T(*shape, low=-1.8, high=1.8)


PADDINGS = ("zeros", "border", "reflection")
row(
    "F.grid_sample",
    *(
        case(T(2, 3, 4, 5), points(2, 3, 4, 2), mode, padding, aligned)
        for mode in ("bilinear", "nearest", "bicubic")
        for padding in PADDINGS
        for aligned in (False, True)
    ),
    *(case(T(2, 2, 3, 4, 2), points(2, 2, 3, 2, 3), "bilinear", each, False) for each in PADDINGS),
    case(T(1, 11, 3, 1), points(1, 3, 2, 2), "bilinear", "reflection", True),
    case(T(1, 11, 6, 6), points(1, 4, 4, 2), align_corners=False),
    case(T(0, 2, 3, 3), points(0, 3, 2, 2), align_corners=False),
    dtypes=WIDE,
    gradients=1,
    slack=2,
    errors=[
        case(T(1, 1, 3, 3), T(2, 3, 3, 2)),
        case(T(1, 1, 3, 3), T(1, 3, 3, 3)),
        case(T(1, 1, 3, 0), T(1, 3, 3, 2)),
        case(T(1, 1, 3, 3), T(1, 3, 3, 2), "linear"),
        case(T(1, 1, 3, 3, 3), T(1, 3, 3, 3, 3), "bicubic"),
    ],
)
IMAGE = case(T(1, 2, 3, 4), points(1, 2, 3, 2), 2, 1, True)
VOLUME = case(T(1, 2, 3, 4, 2), points(1, 2, 3, 1, 3), 1, 2, False)
row("grid_sampler", IMAGE, VOLUME, dtypes=WIDE, gradients=1)
row("grid_sampler_2d", IMAGE, dtypes=WIDE, gradients=1)
row("grid_sampler_3d", VOLUME, dtypes=WIDE, gradients=1)
row(
    "F.affine_grid",
    case(T(2, 2, 3), (2, 1, 4, 5), False),
    case(T(2, 2, 3), (2, 1, 1, 5), True),
    case(T(1, 3, 4), (1, 2, 2, 3, 4), True),
    dtypes=WIDE,
    errors=[
        case(T(2, 2, 2), (2, 1, 4, 5)),
        case(T(2, 2, 3), (2, 1, 0, 5)),
        case(T(2, 2, 3), (2, 1, 5)),
    ],
)
row("affine_grid_generator", case(T(1, 3, 4), (1, 2, 2, 3, 4), False), dtypes=WIDE)
