// Approximate decompositions by random projection, from Halko, Martinsson and Tropp, "Finding
// structure with randomness" (2009), algorithms 4.4 and 5.1.
#include "generated/ops/linalg/low_rank.h"

#include "ops/linalg/linalg.h"

/* op _shifted_product(Tensor A, Tensor? M, Tensor X) -> Tensor
 *   (A - M) @ X, without forming the difference.
 *   forms: none
 *   is:    A @ X if M is None else A @ X - M @ X
 */

/* op _range_basis(Tensor A, Tensor? M, Tensor X) -> Tensor
 *   forms: none
 *   is:    linalg_qr(_shifted_product(A, M, X))[0]
 */

/* op _svd_in_basis(Tensor Q, Tensor projected) -> Tensor[]
 *   forms:     none
 *   let parts: linalg_svd(projected.mH, False)
 *   is:        (Q @ parts[0], parts[1], parts[2].mH)
 */

/* op svd_lowrank(Tensor A, int? q=6, int? niter=2, Tensor? M=None) -> Tensor[]
 *   U, S and V for about the q largest singular values of A - M, after `niter` power iterations.
 */
static Tensors *svd_lowrank(Tensor *a, OptionalInt q, OptionalInt niter, Tensor *m) {
    TRY(check_matrices("svd_lowrank", "A", a));
    TRY(check_inexact("svd_lowrank", a));
    OWNED Tensor *shift = m ? TRY(mt_expand(m, shape_of(a))) : NULL;
    OWNED Tensor *adjoint = TRY(mt_mH(a));
    OWNED Tensor *adjoint_shift = m ? TRY(mt_mH(shift)) : NULL;
    // The work is done on whichever of A and A.mH is tall.
    Tensor *matrices[] = {a, adjoint}, *shifts[] = {shift, adjoint_shift};
    int tall = rows_of(a) < columns_of(a), wide = 1 - tall; // places in those lists
    OWNED Tensor *basis =
        TRY(mt_randn(INTS(shorter_side(a), int_or(q, 6)), NULL, a->dtype, a->device));
    REPLACE(basis, TRY(mt__range_basis(matrices[tall], shifts[tall], basis)));
    for (int64_t i = 0; i < int_or(niter, 2); i++) {
        TRY_INT(PyErr_CheckSignals());
        REPLACE(basis, TRY(mt__range_basis(matrices[wide], shifts[wide], basis)));
        REPLACE(basis, TRY(mt__range_basis(matrices[tall], shifts[tall], basis)));
    }
    OWNED Tensor *projected = TRY(mt__shifted_product(matrices[wide], shifts[wide], basis));
    OWNED Tensors *parts = TRY(mt__svd_in_basis(basis, projected));
    return PACK(tensors_at(parts, tall ? 2 : 0), tensors_at(parts, 1),
                tensors_at(parts, tall ? 0 : 2));
}

/* op pca_lowrank(Tensor A, int? q=None, bool center=True, int niter=2) -> Tensor[]
 *   svd_lowrank of the rows less their mean. The columns of V are the principal directions.
 */
static Tensors *pca_lowrank(Tensor *a, OptionalInt q, bool center, int64_t niter) {
    TRY(check_matrices("pca_lowrank", "A", a));
    int64_t rank = int_or(q, min_int(6, shorter_side(a)));
    if (rank < 0 || rank > shorter_side(a))
        return fail(PyExc_ValueError,
                    "pca_lowrank: q(=%ld) must be non-negative and not greater than min(m, n)=%ld",
                    rank, shorter_side(a));
    if (niter < 0)
        return fail(PyExc_ValueError, "pca_lowrank: niter(=%ld) must be non-negative", niter);
    OWNED Tensor *mean = center ? TRY(mt_mean(a, INTS(-2), KEEP_DIM, DTYPE_NONE)) : NULL;
    OWNED Tensor *centered = TRY(center ? mt_sub(a, mean) : RETAIN(a));
    return svd_lowrank(centered, SOME_INT(rank), SOME_INT(niter), NULL);
}

#include "generated/ops/linalg/low_rank.inc"
