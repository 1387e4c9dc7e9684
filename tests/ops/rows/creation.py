from ops.table import ALL, Named, T, case, row

SIZES = (case(2, 3), case((4,), dtype=Named("int16")), case(()), case(0, 2))


def geometry(name):
    """An uninitialised tensor has only its geometry to compare."""

    def call(lib, *args, **kwargs):
        result = (getattr(lib, name, None) or getattr(lib.Tensor, name))(*args, **kwargs)
        return result.zero_(), result.stride()

    return call


for name in ("zeros", "ones"):
    row(name, *SIZES, dtypes=ALL[:1], errors=[case(-1), case(2.5)])
row("full", case((2, 3), 1.5), case((2,), 7), case((), True), case((2,), 1j), dtypes=ALL[:1])
row("empty", *SIZES, call=geometry("empty"), dtypes=ALL[:1])
row("empty_strided", case((2, 3), (1, 2)), call=geometry("empty_strided"), dtypes=ALL[:1])

LIKE = (
    case(T(2, 3)),
    case(T(2, 3), dtype=Named("int32")),
    case(T(2, 3, 4, 5), memory_format=Named("channels_last")),
)
row("empty_like", *LIKE, call=geometry("empty_like"))
row("zeros_like", *LIKE)
row("ones_like", *LIKE)
row("full_like", case(T(2, 3), 3), errors=[case(T(2), 300, dtype=Named("uint8"))])
row("new_empty", case(T(2), (3, 1)), call=geometry("new_empty"))
row("new_zeros", case(T(2), 3, 1), case(T(2), (3,), dtype=Named("bool")))
row("new_ones", case(T(2), (3, 1)))
row("new_full", case(T(2), (3, 1), 2))

row("copy_", case(T(3, 4), T(4)), case(T(3), T(3, dtype="int16")), errors=[case(T(3), T(2, 3))])
row("fill_", case(T(3, 4), 2), case(T(3), T()), errors=[case(T(3), T(3))])
row("zero_", case(T(3, 4)))
row("clone", case(T(3, 4)), case(T(2, 3, 4, 5), memory_format=Named("channels_last")))
row("contiguous", case(T(40, 50)), case(T(2, 3, 4, 5), memory_format=Named("channels_last")))
row("detach", case(T(3)))
row("to", case(T(3), Named("float64")), case(T(3), T(1, dtype="float32")), case(T(3), copy=True))
row("type_as", case(T(3), T(1, dtype="float64")))
row("cpu", case(T(3)), meta=False)
for name in "bool byte char short int long half bfloat16 float double cfloat cdouble".split():
    row(name, case(T(3, 30, low=0)))
row("chalf", case(T(3)), dtypes=ALL[:2], gradients=0)
