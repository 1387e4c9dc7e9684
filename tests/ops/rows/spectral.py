from ops.table import COMPLEX, Named, T, case, row

DTYPES = ("float32", "float64", *COMPLEX, "int64")
NORMS = ("backward", "ortho", "forward")
BAD = [case(T(3, 3, dtype="bfloat16")), case(T(3, 3), norm="none"), case(T(3, 0))]

for name in ("fft", "ifft", "rfft", "irfft", "hfft", "ihfft"):
    row(
        f"fft.{name}",
        *(case(T(2, 6), n, -1, norm) for n, norm in zip((None, 5, 9), NORMS)),
        case(T(5, 2, 3), dim=0),
        case(T(2), 1),
        dtypes=DTYPES,
        errors=[*BAD, case(T()), case(T(3), 0), case(T(3), -1), case(T(3), dim=1)],
        slack=4,
    )
    row(
        f"fft.{name}2",
        case(T(2, 3, 4)),
        case(T(3, 2, 4), (5, -1), (2, 0), "ortho"),
        dtypes=DTYPES[1::2],
        errors=[case(T(3)), case(T(3, 3), 2), case(T(3, 3), dim=(0, 0))],
    )
    row(
        f"fft.{name}n",
        case(T(2, 3, 1, 2, 3)),
        case(T(3, 2, 4), s=(3, 3), norm="forward"),
        case(T(3, 4), dim=0),
        dtypes=DTYPES[1::2],
        errors=[*BAD, case(T(3), (2, 2)), case(T(3), (-2,)), case(T(), dim=0)],
    )
for name in ("fftshift", "ifftshift"):
    row(
        f"fft.{name}",
        case(T(4, 5)),
        case(T(3, 0, 5), (0, -1)),
        dtypes=DTYPES,
        errors=[case(T(3), 1)],
    )
for name in ("fftfreq", "rfftfreq"):
    row(
        f"fft.{name}",
        *(case(n) for n in (0, 1, 4)),
        case(5, 0.25, dtype=Named("float64")),
        dtypes=("float32",),
        gradients=0,
        errors=[case(3, dtype=Named("int64"))],
    )


def window(length):
    return T(length, low=1, high=2)


row(
    "stft",
    case(T(30), 8, return_complex=True),
    case(T(2, 30), 7, 3, 4, window(4), normalized=True, return_complex=True),
    case(T(20), 8, 3, 5, center=False, onesided=False, return_complex=False),
    case(T(20), 8, 3, 4, window(4), center=False, return_complex=True, align_to_window=True),
    case(T(2, 9), 8, window=window(8), pad_mode="constant", return_complex=True),
    dtypes=DTYPES[:4],
    errors=[
        case(T(30), 8),
        case(T(2, 2, 30), 8, return_complex=True),
        case(T(30), 8, 0, return_complex=True),
        case(T(30), 8, 2, 9, return_complex=True),
        case(T(30), 8, window=window(7), return_complex=True),
        case(T(7), 8, center=False, return_complex=True),
        case(T(30, dtype="complex64"), 8, onesided=True),
    ],
    slack=4,
)
REAL_WINDOW = T(values=[1, 1.5, 2, 2, 1.25, 1], dtype="float32", grad=False)
row(
    "istft",
    case(T(5, 6), 8),
    case(T(2, 4, 6), 7, 3, 6, REAL_WINDOW, normalized=True),
    case(T(8, 6), 8, 3, window=window(8), center=False, return_complex=True),
    case(T(8, 6), 8, length=7),
    case(T(2, 5, 6), 8, length=40),
    dtypes=COMPLEX[::-1],
    errors=[
        case(T(5, 6, dtype="float32"), 8),
        case(T(5), 8),
        case(T(6, 6), 8),
        case(T(5, 6), 8, 9),
        case(T(5, 6), 8, length=0),
        case(T(5, 6), 8, return_complex=True),
        case(T(5, 6), 8, 2, 2, T(values=[0, 1], dtype="float64")),
    ],
)

LENGTHS = (*(case(n) for n in (0, 1, 2, 9)), case(8, False, dtype=Named("float64")))
MORE = {"hamming": [case(7, True, 0.6), case(7, False, 0.6, 0.3)], "kaiser": [case(7, True, -3.0)]}
for name in ("hann", "hamming", "bartlett", "blackman", "kaiser"):
    row(
        f"{name}_window",
        *LENGTHS,
        *MORE.get(name, []),
        dtypes=("float32",),
        gradients=0,
        errors=[case(-1), case(3, dtype=Named("int64"))],
    )
for name, options in {
    **{name: {} for name in ("bartlett", "blackman", "cosine", "hamming", "hann", "nuttall")},
    "exponential": {"tau": 2.0},
    "gaussian": {"std": 2.0},
    "general_cosine": {"a": [0.5, 0.3, 0.2]},
    "general_hamming": {"alpha": 0.7},
    "kaiser": {"beta": 3.0},
}.items():
    row(
        f"signal.windows.{name}",
        *(case(n, sym=sym, **options) for n in (0, 1, 2, 9) for sym in (True, False)),
        case(8, dtype=Named("float64"), requires_grad=True, **options),
        dtypes=("float32",),
        gradients=0,
        errors=[case(-1, **options), case(3, dtype=Named("float16"), **options)],
    )
