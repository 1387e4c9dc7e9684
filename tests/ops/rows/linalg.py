"""Where a factorisation is not unique, a row compares what all correct ones agree on."""

from math import inf

import numpy as np

from ops.table import COMPLEX, INEXACT, INTEGERS, Named, T, case, row

DTYPES = ("float32", "float64", "complex128")
BATCHES = [(9, 9), (2, 1, 4, 4), (1, 1), (0, 0), (0, 2, 2)]
OBLONG = [(4, 4), (2, 9, 3), (2, 3, 5), (0, 3), (2, 0)]


class A(T):
    """Matrices whose singular values lie well apart, between 1 and 2."""

    def draw(self, rng, dtype):
        noise = super().draw(rng, dtype)
        if "int" in dtype or not noise.size:
            return noise
        u, s, vh = np.linalg.svd(noise, full_matrices=False)
        return self.assemble(u, np.linspace(2, 1, s.shape[-1]), vh)

    def assemble(self, u, s, vh):
        return u * s @ vh


class Definite(A):
    def assemble(self, u, s, vh):
        return u * s @ u.conj().swapaxes(-1, -2)


class Factor(Definite):
    def assemble(self, u, s, vh):
        return np.linalg.cholesky(super().assemble(u, s, vh))


def U(*shape):
    return T(*shape, low=-1, high=1)


def linalg(name, *cases, covers=(), **options):
    options = {"dtypes": DTYPES, "slack": 4, **options}
    row(f"linalg.{name}", *cases, covers=(f"linalg_{name}", *covers), **options)


def older(name, *cases, **options):
    row(name, *cases, **{"dtypes": ("float32", "complex128"), "slack": 4, **options})


def each(kind, shapes, *args, **kwargs):
    return [case(kind(*shape), *args, **kwargs) for shape in shapes]


SINGULAR = T(values=[[1.0, 2.0], [2.0, 4.0]])
NOT_SQUARE = [case(U(3)), case(U(2, 3)), case(T(2, 2, dtype="int64"))]
SYSTEMS = [((9, 9), (9, 2)), ((2, 1, 3, 3), (2, 3, 1)), ((3, 3), (2, 3, 2)), ((0, 0), (0, 2))]
NO_SYSTEMS = [case(A(3, 3), U(2, 2)), case(A(2, 3, 3), U(3, 3, 1)), case(U(2, 3), U(2, 2))]

linalg(
    "cholesky",
    *each(Definite, BATCHES),
    case(Definite(2, 3, 3), upper=True),
    errors=NOT_SQUARE,
)
linalg("cholesky_ex", case(Definite(2, 3, 3), check_errors=True))
older("cholesky", case(Definite(3, 3), True))
older("cholesky_inverse", *each(Factor, BATCHES), case(Factor(2, 3, 3), True))
older(
    "cholesky_solve",
    *(case(U(*b), Factor(*a)) for a, b in SYSTEMS),
    case(U(3, 2), Factor(3, 3), True),
    errors=[case(U(3), Factor(3, 3))],
)
linalg(
    "solve_triangular",
    *(case(Definite(*a), U(*b), upper=True) for a, b in SYSTEMS),
    case(Definite(2, 3, 3), U(3, 3), upper=False, unitriangular=True),
    case(Definite(3, 3), U(2, 4, 3), upper=False, left=False),
    errors=[case(*bad.args, upper=True) for bad in NO_SYSTEMS],
)
older(
    "triangular_solve",
    case(U(2, 3, 2), Definite(3, 3)),
    case(U(3, 2), Definite(3, 3), False, True, True),
    call=lambda lib, *args: lib.triangular_solve(*args).solution,
)

linalg(
    "solve",
    *(case(A(*a), U(*b)) for a, b in SYSTEMS),
    case(A(2, 3, 3), U(3)),
    case(A(2, 3, 3), U(2, 3)),
    case(A(3, 3), U(2, 4, 3), left=False),
    errors=[*NO_SYSTEMS, case(A(3, 3), U(3), left=False), case(A(3, 3), T(3, dtype="float64"))],
)
linalg("solve_ex", case(A(3, 3), U(2, 3, 1)))
linalg("inv", *each(A, BATCHES), errors=NOT_SQUARE)
linalg("inv_ex", case(A(2, 3, 3)))
older("inverse", case(A(3, 3)))
linalg(
    "tensorinv",
    case(A(4, 4)),
    call=lambda lib, a: lib.linalg.tensorinv(a.reshape(2, 2, 4)),
)
linalg(
    "tensorsolve",
    case(A(4, 4), U(2, 2)),
    call=lambda lib, a, b: lib.linalg.tensorsolve(a.reshape(4, 2, 2), b, dims=(0,)),
)
linalg("det", *each(A, BATCHES), errors=NOT_SQUARE)
older("det", case(A(2, 3, 3)))
linalg("slogdet", *each(A, BATCHES), errors=NOT_SQUARE)
older("slogdet", case(A(3, 3)))
older("logdet", case(Definite(2, 3, 3)))

linalg("lu", *each(A, OBLONG), errors=[case(U(3))])
linalg("lu_factor", *each(A, OBLONG))
linalg("lu_factor_ex", case(A(2, 3, 3)))
older(
    "lu", case(A(3, 4)), case(A(2, 3, 3), get_infos=True), call=lambda lib, *a, **k: lib.lu(*a, **k)
)
older("Tensor.lu", case(A(3, 4)), case(A(3, 3), get_infos=True))
PIVOTS = T(values=[[3, 2, 3], [2, 3, 3]], dtype="int32")
older("lu_unpack", case(U(2, 3, 4), PIVOTS), case(U(2, 5, 3), PIVOTS, True, False))
linalg(
    "lu_solve",
    *(
        case(Definite(2, 3, 3), PIVOTS, U(2, 1, 3, 3), left=left, adjoint=adjoint)
        for left in (True, False)
        for adjoint in (True, False)
    ),
    errors=[case(A(3, 3), PIVOTS, U(3, 1)), case(A(2, 3, 3), U(2, 3), U(3, 1))],
)
older("lu_solve", case(U(3, 2), Definite(2, 3, 3), PIVOTS))

INDEFINITE = T(values=[[0.0, 3.0, 1.0], [3.0, 0.5, 2.0], [1.0, 2.0, -4.0]])
linalg("ldl_factor", *each(Definite, BATCHES), case(INDEFINITE), gradients=0)
linalg("ldl_factor_ex", case(Definite(2, 3, 3)), gradients=0)
linalg(
    "ldl_solve",
    case(Definite(2, 3, 3), U(2, 3, 1)),  # PyTorch crashes if the pivots have to broadcast
    case(INDEFINITE, U(3, 2)),
    call=lambda lib, a, b: lib.linalg.ldl_solve(*lib.linalg.ldl_factor(a), b),
    gradients=0,
)

linalg(
    "qr",
    *each(A, OBLONG),
    case(A(3, 4), "complete"),
    errors=[case(U(3)), case(U(3, 3), "full")],
)
linalg("qr", *each(A, OBLONG, "complete"), *each(A, OBLONG, "r"), gradients=0)
older("qr", case(A(4, 3)))
older("geqrf", *each(A, OBLONG), gradients=0)
linalg(
    "householder_product",
    case(U(4, 3), U(3)),
    case(U(2, 3, 3), U(2, 2)),
    case(U(3, 2), U(0)),
    errors=[case(U(2, 3), U(2)), case(U(3, 2), U(3)), case(U(2, 3, 2), U(2))],
)
older("orgqr", case(U(3, 2), U(2)))
older(
    "ormqr",
    *(
        case(U(2, 4, 3), U(2, 3), U(2, 4, 4), left, transpose)
        for left in (True, False)
        for transpose in (True, False)
    ),
    errors=[case(U(4, 3), U(3), U(3, 4))],
)


def eigh(lib, *args):
    values, vectors = lib.linalg.eigh(*args)
    return values, (vectors * vectors.conj()).real


def eig(lib, a):
    values, vectors = lib.linalg.eig(a)
    order = (values.real + 0.618 * values.imag).argsort()
    sizes = (vectors * vectors.conj()).real
    return values.gather(-1, order), sizes.gather(-1, order.unsqueeze(-2).expand_as(sizes))


def polar(u, s, v):
    k = s.shape[-1]
    return s, u[..., :k] @ v[..., :k].mH, (u[..., :k] * s.unsqueeze(-2) ** 2) @ u[..., :k].mH


def svd(lib, *args):
    u, s, vh = lib.linalg.svd(*args)
    return polar(u, s, vh.mH), (u.mH @ u).detach(), (vh @ vh.mH).detach()


linalg(
    "eigh",
    *each(Definite, BATCHES),
    case(Definite(3, 3), "U"),
    call=eigh,
    errors=[*NOT_SQUARE, case(U(2, 2), "X")],
    slack=10,
)
linalg("eigvalsh", case(U(2, 3, 3)), case(U(3, 3), "U"))
linalg("eig", *each(A, BATCHES), call=eig, errors=NOT_SQUARE, slack=30)
linalg(
    "eigvals",
    case(A(2, 3, 3)),
    call=lambda lib, a: lib.linalg.eigvals(a).exp().sum(-1),
    slack=10,
)
linalg("svd", *each(A, OBLONG), *each(A, OBLONG, False), call=svd, errors=[case(U(3))], slack=10)
linalg("svdvals", *each(A, OBLONG))
older("svd", case(A(2, 4, 3)), call=lambda lib, a: polar(*lib.svd(a)), slack=10)
older("svd", case(A(2, 4, 3), compute_uv=False), gradients=0)
for name in ("svd_lowrank", "pca_lowrank"):
    older(
        name,
        *each(A, [(5, 3), (2, 3, 6)], 3 if name == "svd_lowrank" else 2),
        call=lambda lib, a, q, name=name: polar(*getattr(lib, name)(a, q)),
        dtypes=("float64", "complex128"),
        slack=100,
    )

linalg(
    "pinv",
    *each(A, OBLONG),
    case(Definite(3, 3), hermitian=True),
    case(A(2, 4, 3), rtol=0.6),
    case(A(2, 4, 3), atol=T(values=[1.2, 1.7], dtype="float32", grad=False)),
    case(A(3, 3), 0.6),
    errors=[case(U(3)), case(U(2, 3), hermitian=True)],
    dtypes=("float64", *COMPLEX),  # under autocast, PyTorch's last product has only 16 bits
    slack=10,
)
older("pinverse", case(A(3, 2)))
linalg(
    "matrix_rank",
    *each(A, OBLONG),
    case(SINGULAR),
    case(Definite(3, 3), hermitian=True, rtol=0.6),
    case(A(3, 3), atol=1.7, rtol=0.1),
    case(A(3, 3), 1.2),
)
linalg(
    "lstsq",
    case(A(2, 5, 3), U(2, 5, 2), driver="gels"),
    case(A(2, 5, 3), U(2, 5), driver="gels"),
    case(A(1, 3, 5), U(2, 3, 1), driver="gels"),
    errors=[case(U(3, 2), U(2, 2)), case(U(3, 2), U(3), driver="best"), case(U(3, 2), U(2, 3, 1))],
    slack=10,
)

ORDERS = [1, -1, 2, -2, inf, -inf, "fro", "nuc"]
linalg(
    "vector_norm",
    *(case(U(2, 3), order) for order in (0, 1, 2, 3.5, -1, inf)),
    case(U(2, 3, 2), 2, (0, -1), True),
    dtypes=INEXACT,
    errors=[case(U(0), inf), case(U(2), 1j), case(U(2), dtype=Named("float16"))],
)
linalg(
    "matrix_norm",
    *(case(A(2, 3, 4), order) for order in ORDERS),
    *(case(U(3, 2, 4), order, (2, 0), True) for order in (inf, "nuc")),
    case(U(0, 3), 1),
    errors=[case(U(3)), case(U(2, 2), 3), case(U(2, 2), "two"), case(U(2, 2), dim=(0, -2))],
)
linalg(
    "norm",
    case(U(2, 3, 2)),
    case(U(4), 3),
    case(A(3, 4), -2),
    case(A(3, 4), "nuc", keepdim=True),
    case(U(2, 3, 2), 1, (2, 1)),
    case(U(2, 3), inf, 1),
    errors=[case(U(2, 2, 2), 2), case(U(2, 2, 2), dim=(0, 1, 2)), case(U(3), "fro")],
)
older("norm", case(A(3, 4), "nuc"), case(U(3, 2, 4), "nuc", (0, 2), True))
older("nuclear_norm", case(A(3, 4)), case(U(3, 2, 4), (0, 2), True))
older("frobenius_norm", case(U(3, 4), 1), case(U(3, 2, 4), (0, 2), True))
linalg(
    "cond",
    *each(A, OBLONG),
    *(case(A(2, 3, 3), order) for order in (-2, "nuc")),
    errors=[case(U(2, 3), 1), case(U(2, 2), 3)],
    slack=10,
)
# PyTorch's backward fails for the orders that need an inverse.
linalg("cond", *(case(A(2, 3, 3), order) for order in ORDERS), case(SINGULAR, 1), gradients=0)

linalg(
    "matrix_power",
    *(case(A(2, 3, 3), n) for n in (0, 1, 2, 5, -1, -3)),
    errors=[case(U(2, 3), 2)],
    slack=20,
)
older("matrix_power", case(T(3, 3), 3), dtypes=("int64",))
linalg(
    "matrix_exp", *each(U, BATCHES), case(T(2, 3, 3, low=-2, high=2)), errors=NOT_SQUARE, slack=20
)
older("matrix_exp", case(U(3, 3)))
linalg("vander", case(U(2, 3)), case(U(), N=3), errors=[case(U(3), N=1)])
older(
    "vander",
    *(case(T(3), n) for n in (None, 0, 1)),
    case(T(3), 4, True),
    dtypes=("float64", "int32"),
    gradients=0,
)

linalg("matmul", case(U(2, 3), U(3)))
linalg("diagonal", case(U(2, 3, 4), offset=1))
linalg(
    "cross",
    case(T(2, 3), T(1, 3)),
    case(T(3, 2), T(3, 2), dim=0),
    dtypes=INEXACT + INTEGERS,
    errors=[case(T(2, 3), T(3)), case(T(2), T(2))],
)
older("cross", case(T(2, 3, 3), T(2, 3, 3)), case(T(3, 3), T(3, 3), 1), errors=[case(T(2), T(2))])
linalg(
    "vecdot",
    case(U(3), U(3)),
    case(U(2, 3), U(3)),
    case(U(2, 3), U(2, 1), dim=0),
    dtypes=INEXACT,
    errors=[case(U(3), U(2))],
)
linalg(
    "multi_dot",
    case([U(3), U(3)]),
    case([U(4), U(4, 2), U(2, 5), U(5, 3)]),
    case([U(2, 0), U(0, 3), U(3)]),
    errors=[case([U(2, 2)]), case([U(2), U(2), U(2)]), case([U(2, 3), U(2, 3)])],
)
older("chain_matmul", case(U(2, 3)), case(U(2, 3), U(3, 4), U(4, 1)), errors=[case(U(2), U(2))])
