from ops.rows.products import U, product
from ops.table import case

EQUATIONS = {
    "ij,jk": [(2, 3), (3, 4)],
    "ij, jk -> ki": [(2, 3), (3, 4)],
    "bhid,bhjd->bihj": [(2, 2, 3, 2), (2, 1, 4, 2)],
    "i,i": [(3,), (3,)],
    "i,j": [(3,), (2,)],
    "ij,ij->ji": [(2, 3), (1, 3)],
    "ij,j->i": [(2, 3), (1,)],
    "ij,kj->ik": [(2, 1), (3, 1)],
    "ij,jk->ik": [(2, 0), (0, 3)],
    "ij,kl->li": [(2, 3), (2, 2)],
    "ii": [(3, 3)],
    "jiki->kij": [(2, 3, 4, 3)],
    "iii,i->i": [(2, 2, 2), (2,)],
    "ab": [(2, 3)],
    "aB": [(2, 3)],
    ",": [(), ()],
    "...ij,...jk": [(2, 1, 2, 3), (3, 3, 2)],
    "i...j,j...->...i": [(2, 2, 3, 2), (2, 3)],
    "...i->i": [(2, 3)],
    "ij,kl,jk,l->i": [(2, 3), (2, 2), (3, 2), (2,)],
    "bn,anm,bm->ba": [(2, 3), (2, 3, 2), (2, 2)],
}
REFUSED = ["ij,jk->ii", "ij,jk->l", "i1,jk", "ij", "ij,jk,k", "i,jk", "ii,jk", "ij,kj", "..i,jk"]

product(
    "einsum",
    *(case(equation, *(U(*shape) for shape in shapes)) for equation, shapes in EQUATIONS.items()),
    case("ij,jk", [U(2, 3), U(3, 4)]),
    case(U(2, 3), [0, 30], U(2, 3, 4), [..., 30, 2], [2, ..., 0]),
    case(U(2, 3), [1, 0]),
    errors=[
        *(case(equation, U(2, 3), U(3, 4)) for equation in [*REFUSED, "ij,jk->i,k", "......,jk"]),
        case("i"),
        case(U(2), [52]),
    ],
)
product(
    "tensordot",
    case(U(2, 3, 2), U(3, 2, 4)),
    case(U(2, 3), U(2), 0),
    case(U(2, 3), U(3, 2), ([1, 0], [0, -1])),
    case(U(2, 1), U(3, 2), 1),
    case(U(2, 0), U(0, 2), 1),
    case(U(), U(), 0),
    errors=[case(U(2, 3), U(3, 2), dims) for dims in (-1, 3, 2, ([0], [0, 1]), ([2], [0]))],
)
