from ops.table import INTEGERS, Named, T, case, row

SOME = ("float32", "float64", "complex128", "int64", "bool")

row(
    "block_diag",
    case(T(2, 3), T(2), T(), T(0, 2), T(1, 2, dtype="int32")),
    case(T(2, 2)),
    dtypes=SOME,
    errors=[case(T(2), T(1, 1, 1))],
)
row(
    "kron",
    case(T(2, 3), T(3, 2)),
    case(T(2), T(2, 1, 3)),
    case(T(), T(0, 2)),
    call=lambda lib, a, b: lib.kron(a.contiguous(), b.contiguous()),  # PyTorch refuses some strides
    dtypes=SOME,
)
row(
    "combinations",
    *(case(T(4), r, repeat) for r in (0, 1, 2, 3, 5) for repeat in (False, True)),
    case(T(0)),
    dtypes=("float32", "float64", "int64"),
    errors=[case(T(2, 2)), case(T(2), -1)],
)
for name in ("tril_indices", "triu_indices"):
    row(
        name,
        *(case(*shape, k) for shape in ((3, 5), (5, 2), (0, 2)) for k in (-9, -3, -1, 0, 1, 4, 9)),
        case(3, 3, dtype=Named("int32")),
        dtypes=("int64",),
        errors=[case(-1, 2), case(2, -1), case(2, 2, dtype=Named("float32"))],
    )
row(
    "unravel_index",
    case(T(2, 3, low=-5, high=40), (2, 3, 4)),
    case(T(), 5),
    dtypes=INTEGERS,
    errors=[case(T(2, dtype="float32"), (2, 2)), case(T(2), (2, -1))],
)
row(
    "nonzero_static",
    case(T(values=[[0, 2, 0], [1, 0, 3]]), size=5, fill_value=7),
    case(T(4, 3), size=2),
    case(T(), size=2),
    case(T(0, 2), size=1),
    dtypes=SOME,
    errors=[case(T(2), size=-1)],
)
row(
    "range",
    case(1, 4),
    case(0, 1, 0.3),
    case(4, 1, -2, dtype=Named("int32")),
    dtypes=("float32",),
    errors=[case(0, 1, 0), case(1, 0)],
)
row("scalar_tensor", case(3), case(True, dtype=Named("int8")), dtypes=SOME[:1], errors=[case(1j)])
row("fill", case(T(2, 3), 2), case(T(2, 3), T()), dtypes=SOME, errors=[case(T(2), T(2))])
row(
    "empty_permuted",
    case((2, 3, 4), (2, 0, 1)),
    case((), ()),
    call=lambda lib, *args: lib.empty_permuted(*args).stride(),
    dtypes=("float32",),
    errors=[case((2, 3), (0, 0)), case((2, 3), (0,)), case((2, 3), (0, -1))],
)
row(
    "new_empty_strided",
    case(T(1), (2, 3), (1, 4)),
    call=lambda lib, x, *args: (made := x.new_empty_strided(*args).zero_(), made.stride()),
    dtypes=("float32", "int64"),
)
