from ops.table import ALL, Named, T, case, row

row(
    "arange",
    case(5),
    case(2.5),
    case(10, 1, -3),
    case(0, 1, 0.1),
    case(3, 3),
    case(0.0, -8.5, -4.0, dtype=Named("int64")),
    case(0, 3.5, 1.5, dtype=Named("int32")),
    case(1, 9, step=3, dtype=Named("bfloat16")),
    case(2**60, 2**60 + 3),
    case(70001, dtype=Named("int32")),
    dtypes=ALL[:1],
    errors=[case(0, 5, 0), case(0, float("inf")), case(0, 5, -1), case(0, 1e30)],
)
row(
    "linspace",
    case(0, 1, 5),
    case(-3, 7.5, steps=1000),
    case(2, 5, 1),
    case(2, 5, 0),
    case(0, 10, 4, dtype=Named("int64")),
    case(1j, 2, 4),
    dtypes=ALL[:1],
    errors=[case(0, 1, -1), case(1j, 1, 2, dtype=Named("float32"))],
)
row("eye", case(3), case(2, 4, dtype=Named("bool")), case(0), dtypes=ALL[:1], errors=[case(2, -1)])

for name in ("tril", "triu"):
    row(name, case(T(3, 4)), case(T(2, 4, 3), -1), case(T(3, 3), 9), errors=[case(T(3))])
row(
    "diagonal",
    case(T(3, 4)),
    case(T(2, 3, 4), -1, 2, 0),
    case(T(3, 4), 7),
    errors=[case(T(3, 3), 0, 1, -1), case(T(3))],
)
row("diag_embed", case(T(3)), case(T(2, 3), -1, 2, 0), errors=[case(T(2), 0, 0, 0)])
row("diag", case(T(3), 1), case(T(3, 4), -1), errors=[case(T(1, 1, 1))])
row("diagflat", case(T(2, 2), 1), case(T()))
row("trace", case(T(3, 4)), errors=[case(T(3))])

row(
    "flip",
    case(T(2, 3, 4), (0, -1)),
    case(T(70, 90), [1]),
    case(T(), [0]),
    case(T(2), []),
    errors=[case(T(2, 3), (0, 0))],
)
row("flipud", case(T(3, 2)), errors=[case(T())])
row("fliplr", case(T(3, 2)), errors=[case(T(3))])
row("rot90", *(case(T(2, 3, 4), k, (2, 0)) for k in range(-1, 3)), errors=[case(T(3))])
row(
    "roll",
    case(T(3, 4), 5),
    case(T(3, 4), (-1, 4), (0, 1)),
    case(T(0, 2), 1, 0),
    errors=[case(T(3, 4), (1, 1)), case(T(3), 1, 1)],
)

row(
    "logspace",
    case(0, 3, 7),
    case(-2, 2, 5, base=2, dtype=Named("float64")),
    case(0, 2, 3, dtype=Named("int64")),
    dtypes=ALL[:1],
)
row(
    "repeat",
    case(T(2, 3), 2, 1, 3),
    case(T(2, 1), (0, 2)),
    case(T(), (1,)),
    errors=[case(T(2, 3), 2), case(T(2), -1), case(T(4), 2**62)],
)
row("tile", case(T(2, 3), (2,)), case(T(2), (2, 2)))
row(
    "repeat_interleave",
    case(T(2, 3), 2),
    case(T(2, 3), 3, 0),
    case(T(2, 3), T(values=[2, 0, 1], dtype="int64"), 1, output_size=3),
    errors=[case(T(2), -1), case(T(2), 2, output_size=3)],
)
row(
    "repeat_interleave",
    case(T(2, 2), T(values=[0, 0, 3, 0], dtype="int64")),
    case(T(2, 2), T(values=2, dtype="int64"), 1),
    case(T(values=[1, 0, 2], dtype="int32")),
    meta=False,
    errors=[case(T(2), T(values=counts, dtype="int64")) for counts in ([1, -1], [1, 1, 1])],
)
row(
    "diff",
    case(T(3, 4)),
    case(T(3, 4), 2, 0, T(1, 4), T(2, 4)),
    case(T(3, 4), n=9),
    case(T(3), 0),
    errors=[case(T()), case(T(3), -1)],
)
row(
    "resize_",
    case(T(2, 3), (2, 2)),
    case(T(2, 3), 2, 3),
    case(T(24), (1, 2, 3, 4), memory_format=Named("channels_last")),
    gradients=0,
    errors=[case(T(2), -1)],
)
row("resize_as_", case(T(2, 3), T(4)), gradients=0)
