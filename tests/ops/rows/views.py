from ops.table import ALL, COMPLEX, Named, T, case, row

RESHAPES = (case(T(2, 6), (3, 4)), case(T(2, 6), (-1,)), case(T(), (1, 1)), case(T(0, 2), (2, 0)))
BAD_SHAPES = [case(T(6), (4,)), case(T(6), (-1, -1)), case(T(0), (0, -1)), case(T(6), (-2, -3))]

row("view", *RESHAPES, case(T(6), 2, 3), errors=BAD_SHAPES)
row("reshape", *RESHAPES, errors=BAD_SHAPES)
row("view_as", case(T(6), T(2, 3)))
row("reshape_as", case(T(3, 2), T(2, 3)))
row("flatten", case(T(2, 3, 4)), case(T(2, 3, 4), 1), case(T()), errors=[case(T(2, 3), 1, 0)])
row("squeeze", case(T(1, 3, 1)), case(T(1, 3, 1), -1), case(T(1, 3, 1), (0, 1)), case(T(), 0))
row("unsqueeze", case(T(2, 3), 1), case(T(2, 3), -1), case(T(), 0), errors=[case(T(2), 2)])
row("permute", case(T(2, 3, 4), (2, 0, -2)), errors=[case(T(2, 3), (0, 0)), case(T(2, 3), (0,))])
row("transpose", case(T(2, 3, 4), 0, -1), case(T(), 0, 0), errors=[case(T(2, 3), 0, 2)])
row("t", case(T(2, 3)), case(T(3)), errors=[case(T(1, 2, 3))])
row("expand", case(T(3, 1), 2, -1, 4), case(T(), (2, 2)), errors=[case(T(2), 3), case(T(2), -1, 2)])
row("expand_as", case(T(3, 1), T(2, 3, 4)))
row("select", case(T(2, 3), 1, -1), case(T(3), 0, 1), errors=[case(T(3), 0, 3), case(T(), 0, 0)])
row("narrow", case(T(4, 5), 1, -3, 2), errors=[case(T(4), 0, 3, 2), case(T(4), 0, 5, 0)])
row("as_strided", case(T(12), (2, 3), (1, 4), 2), case(T(4), (3, 2), (0, 1), 2))

for name in ("conj", "resolve_conj", "resolve_neg", "real"):
    row(name, case(T(2, 3)))
row("imag", case(T(2, 3)), dtypes=COMPLEX + ALL[:1])
row("view_as_real", case(T(2, 3)), dtypes=COMPLEX + ALL[:1])
row("view_as_complex", case(T(3, 2)), dtypes=ALL[:2], errors=[case(T(2, 3))])

row("T", case(T(2, 3)), case(T(2, 3, 4)), case(T(3)))
row("H", case(T(2, 3)), errors=[case(T(2, 3, 4))])
for name in ("mT", "mH", "adjoint"):
    row(name, case(T(2, 3, 4)), errors=[case(T(3))])

row(
    "view",
    case(T(2, 4), Named("uint8")),
    case(T(2, 4), Named("int64")),
    dtypes=ALL[:2],
    gradients=0,
)
row("ravel", case(T(2, 3)), case(T()))
row(
    "unflatten", case(T(2, 6), -1, (2, -1)), case(T(0, 4), 1, (-1, 2)), errors=[case(T(6), 0, (4,))]
)
row("swapdims", case(T(2, 3, 4), 0, -1))
row("swapaxes", case(T(2, 3, 4), axis0=1, axis1=2))
row(
    "movedim",
    case(T(2, 3, 4), 0, -1),
    case(T(2, 3, 4, 5), (3, 0), (1, 2)),
    case(T(), 0, 0),
    errors=[case(T(2, 3), (0, 0), (0, 1)), case(T(2, 3), (0, 1), (0,))],
)
row(
    "unfold",
    case(T(7, 2), 0, 3, 2),
    case(T(2, 7), -1, 2, 3),
    case(T(), 0, 1, 1),
    errors=[case(T(3), 0, 4, 1), case(T(3), 0, 1, 0)],
)
row("as_strided", case(T(12), (3, 4), (1, 1), 2), case(T(12), (2, 2, 3), (2, 0, 1), 2))
row(
    "as_strided",
    case(T(6), (3, 2), (0, 1)),
    case(T(6), (3, 3), (1, 1)),
    call=lambda lib, x, *geometry: x.clone().as_strided(*geometry).as_strided((2,), (1,)),
)

row("broadcast_to", case(T(3, 1), (2, 3, 4)), errors=[case(T(2), (3,))])
row("broadcast_tensors", case(T(3, 1), T(4), T()), case(T(2)), errors=[case(T(2), T(3))])
row(
    "meshgrid",
    case(T(2), T(3), T(), indexing="xy"),
    case([T(2), T(3)], indexing="ij"),
    case(T(2)),
    errors=[case(T(2, 2)), case(T(2), T(2, dtype="int16")), case(T(2), indexing="yx")],
)
row("cartesian_prod", case(T(2), T(3), T(2)), case(T(2)), errors=[case(T(2, 2))])
for name in ("atleast_1d", "atleast_2d", "atleast_3d"):
    row(name, case(T()), case(T(2), T(2, 3), T(1, 2, 3)), case([T(2)]))
