from ops.table import T, case, row

row(
    "cat",
    case([T(2, 3), T(4, 3)]),
    case((T(2, 3, 2), T(2, 0, 2), T(2, 5, 2)), -2),
    case([T(0), T(2, 3), T(2, 1)], dim=1),
    case([T(20, 1), T(20, 2)], 1),
    case([T(3), T(2, dtype="float64")]),
    case([T(0), T(0)]),
    case([T(301, 130), T(301, 111)], 1),
    errors=[case([]), case([T(), T()]), case([T(2, 3), T(2, 4)]), case([T(2), T(2, 1)])],
)
row(
    "stack",
    case([T(2, 3), T(2, 3)]),
    case([T(20, 3), T(20, 3), T(20, 3)], -1),
    case([T(2, 3), T(2, 3, dtype="float64")], 1),
    case([T(), T()]),
    case([T(0), T(0)], 1),
    errors=[case([]), case([T(2), T(3)]), case([T(2)], 2)],
)
row(
    "split",
    case(T(5, 2), 2),
    case(T(2, 5), [1, 0, 4], -1),
    case(T(0), 0),
    case(T(4), split_size_or_sections=3),
    errors=[case(T(), 1), case(T(3), 0), case(T(3), -1), case(T(3), [1, 1])],
)
row("split_with_sizes", case(T(2, 5), (2, 3), 1), errors=[case(T(3), [4, -1])])
row("chunk", case(T(5, 2), 3), case(T(2, 4), 3, 1), case(T(0), 3), errors=[case(T(3), 0)])
row("unbind", case(T(3, 2)), case(T(2, 3, 2), -2), case(T(0, 2)), errors=[case(T())])
row(
    "tensor_split",
    case(T(7, 2), 3),
    case(T(2, 5), (1, 4, 3, 9), 1),
    case(T(2), 4),
    errors=[case(T(3), 0), case(T(), 1)],
)
row(
    "tensor_split",
    *(case(T(7), T(values=cuts, dtype="int64")) for cuts in (3, [3], [1, 5])),
    meta=False,
)
for name in ("hsplit", "vsplit", "dsplit"):
    row(
        name,
        case(T(2, 4, 2), 2),
        case(T(3, 4, 5), [1, 3]),
        errors=[case(T(), 1), case(T(), [1]), case(T(2, 2, 2), 3), case(T(2, 2, 2), 0)],
    )
row("hsplit", case(T(4), 2), case(T(4), [1]))
for name in ("hstack", "vstack", "dstack", "column_stack"):
    row(name, case([T(3), T(3)]), case([T(2, 3), T(2, 3)]), case([T(), T()]), errors=[case([])])
