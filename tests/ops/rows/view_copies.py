from ops.table import COMPLEX, Named, T, case, row

# A copy treats all dtypes alike.
SOME = ("float32", "float64", "int64")

for name, *cases in [
    ("alias_copy", case(T(2, 3))),
    ("as_strided_copy", case(T(6), (2, 2), (2, 0))),
    ("diagonal_copy", case(T(3, 4), 1), case(T(2, 3, 3), dim1=-1, dim2=0)),
    ("expand_copy", case(T(3, 1), (2, -1, 4))),
    ("narrow_copy", case(T(3, 4), 1, -3, 2)),
    ("permute_copy", case(T(2, 3, 4), (2, 0, 1))),
    ("select_copy", case(T(3, 4), 1, -1)),
    ("slice_copy", case(T(3, 4)), case(T(3, 5), 1, 1, None, 2)),
    ("split_copy", case(T(5, 2), 2)),
    ("split_with_sizes_copy", case(T(2, 5), [1, 0, 4], 1)),
    ("squeeze_copy", case(T(1, 2, 1)), case(T(1, 2, 1), -1), case(T(1, 2, 1), (0, 1))),
    ("t_copy", case(T(2, 3))),
    ("transpose_copy", case(T(2, 3, 4), 0, -1)),
    ("unbind_copy", case(T(2, 3), 1)),
    ("unfold_copy", case(T(2, 6), 1, 3, 2)),
    ("unsafe_chunk", case(T(2, 5), 3, 1)),
    ("unsafe_split", case(T(5, 2), 2)),
    ("unsafe_split_with_sizes", case(T(5, 2), [4, 1])),
    ("unsqueeze_copy", case(T(2, 3), -2)),
    ("view_copy", case(T(2, 3), (-1,))),
]:
    row(name, *cases, dtypes=SOME)
row("view_copy", case(T(2, 3), Named("int32")), dtypes=("float32",), gradients=0)
row("detach_copy", case(T(2, 3)), dtypes=SOME, gradients=0)
row("view_as_real_copy", case(T(2, 3)), dtypes=COMPLEX)
row("view_as_complex_copy", case(T(3, 2)), dtypes=("float32", "float64"), gradients=0)

row(
    "select_scatter",
    case(T(3, 4), T(3), 1, -1),
    case(T(3), T(dtype="int64"), 0, 1),
    dtypes=SOME,
    errors=[case(T(3, 4), T(1), 0, 0), case(T(3, 4), T(4), 0, 3)],
)
row(
    "slice_scatter",
    case(T(3, 5), T(3, 2), 1, 1, None, 2),
    case(T(3, 5), T(3, 5)),
    dtypes=SOME,
    errors=[case(T(3, 4), T(1, 4)), case(T(3), T(3), step=0)],
)
row("diagonal_scatter", case(T(3, 4), T(2), -1), dtypes=SOME, errors=[case(T(3, 4), T(4))])
row(
    "as_strided_scatter",
    case(T(12), T(2, 2), (2, 2), (4, 1), 1),
    call=lambda lib, x, *args: lib.as_strided_scatter(x.contiguous(), *args),
    dtypes=SOME,
    gradients=0,  # PyTorch's is wrong for the input; test_rearranged_copies.py checks ours
    errors=[case(T(4), T(2), (2,), (9,)), case(T(4), T(3), (2,), (1,))],
)
row(
    "slice_inverse",
    case(T(3, 4)),
    call=lambda lib, x: x[:, 1:3].slice_inverse(x, 1, 1, 3),
    dtypes=SOME,
)
