// The singular value decomposition.
#include "generated/ops/linalg/svd.h"

#include "ops/linalg/linalg.h"

/* op _svd_grad(Tensor to_U, Tensor to_S, Tensor to_Vh, Tensor U, Tensor S, Tensor Vh) -> Tensor
 *   For reduced factors. From Townsend, "Differentiating the singular value decomposition" (2016),
 *   with the term for complex phases of Wan and Zhang (2019).
 *   forms:        none
 *   let across:   unsqueeze(S, -2)
 *   let down:     unsqueeze(S, -1)
 *   let left:     U.mH @ to_U
 *   let right:    Vh @ to_Vh.mH
 *   let turns:    _without_phase((left - left.mH) * across + down * (right - right.mH),
 *                                left + right, "linalg.svd")
 *   let stretch:  complex(to_S, _divide_wanted(imag(diagonal_of(left)), S))
 *                 if is_complex(U.dtype) else to_S
 *   let core:     _over_gaps(turns, S * S) + diag_embed(stretch)
 *   is: (U @ core + _divide_wanted(to_U - U @ left, across)) @ Vh if U.shape[-2] > Vh.shape[-1]
 *       else U @ (core @ Vh + _divide_wanted(to_Vh - right.mH @ Vh, down))
 *           if U.shape[-2] < Vh.shape[-1]
 *       else U @ core @ Vh
 */

static Tensors *decompose(Tensor *a, bool full, bool with_vectors, SvdDriver driver) {
    IntList batch = batch_of(a);
    int64_t m = rows_of(a), n = columns_of(a), k = shorter_side(a);
    OWNED Tensor *u = NULL;
    OWNED Tensor *vh = NULL;
    if (with_vectors && k == 0) {
        u = TRY(identities(batch, m, full ? m : k, a));
        vh = TRY(identities(batch, full ? n : k, n, a));
    } else if (with_vectors) {
        u = TRY(empty_matrices(batch, m, full ? m : k, a->dtype, a->device));
        vh = TRY(empty_matrices(batch, full ? n : k, n, a->dtype, a->device));
    }
    OWNED Tensor *work = TRY(copy_matrices(a, batch));
    OWNED Tensor *values = TRY(empty_vectors(batch, k, real_dtype(a->dtype), a->device));
    OWNED Tensor *info = TRY(blank_info(batch, a->device));
    if (a->numel)
        TRY(run_singular_values(work, values, u, vh, info, driver));
    return PACK(u, values, vh, info);
}

// Some drivers take no wide matrix, so they get its transpose.
static Tensors *decompose_any(Tensor *a, bool full, bool with_vectors, SvdDriver driver) {
    if (rows_of(a) >= columns_of(a) || driver == SVD_DEFAULT || driver == SVD_GESVDJ)
        return decompose(a, full, with_vectors, driver);
    OWNED Tensor *tall = TRY(mt_mT(a));
    OWNED Tensors *parts = TRY(decompose(tall, full, with_vectors, driver));
    OWNED Tensor *u = with_vectors ? TRY(mt_mT(tensors_at(parts, 2))) : NULL;
    OWNED Tensor *vh = with_vectors ? TRY(mt_mT(tensors_at(parts, 0))) : NULL;
    return PACK(u, tensors_at(parts, 1), vh, tensors_at(parts, 3));
}

/* op _svd(Tensor A, bool full, bool with_vectors, int driver)
 *     -> (Tensor? U, Tensor S, Tensor? Vh)
 *   The vectors past the first k are arbitrary, and pass no gradient on.
 *   forms: none
 *   node:  LinalgSvdBackward0
 *   let k: S.shape[-1]
 *   d A:   _svd_grad(narrow(grad_U, -1, 0, k), grad_S, narrow(grad_Vh, -2, 0, k),
 *                    narrow(U, -1, 0, k), S, narrow(Vh, -2, 0, k))
 */
static Tensors *svd(Tensor *a, bool full, bool with_vectors, int64_t driver) {
    OWNED Tensors *parts = TRY(decompose_any(a, full, with_vectors, (SvdDriver)driver));
    if (TRY_INT(any_set(tensors_at(parts, 3)))) {
        // A GPU's default is Jacobi's method, which is faster but may run out of sweeps.
        if (driver == SVD_DEFAULT && a->device.type == DEVICE_CUDA)
            REPLACE(parts, TRY(decompose_any(a, full, with_vectors, SVD_GESVD)));
        TRY(check_info("linalg.svd", tensors_at(parts, 3), FAILURE_SINGULAR_VALUES));
    }
    return PACK(tensors_at(parts, 0), tensors_at(parts, 1), tensors_at(parts, 2));
}

static Tensors *checked_svd(const char *name, Tensor *a, bool full, bool with_vectors,
                            const char *driver) {
    TRY(check_factorable(name, a));
    if (!driver)
        return mt__svd(a, full, with_vectors, SVD_DEFAULT);
    if (a->device.type == DEVICE_CPU)
        return fail(PyExc_RuntimeError,
                    "%s: keyword argument `driver=` is only supported on CUDA inputs, but got '%s' "
                    "on the CPU",
                    name, driver);
    int chosen = TRY_INT(choose(name, "driver", driver, "gesvd|gesvdj|gesvda", PyExc_RuntimeError));
    return mt__svd(a, full, with_vectors, SVD_GESVD + chosen);
}

/* op linalg_svd(Tensor A, bool full_matrices=True, *, str? driver=None)
 *     -> (Tensor U, Tensor S, Tensor Vh)
 *   A = U @ diag(S) @ Vh, with S descending. With `full_matrices`, U and Vh are square.
 *   module:   linalg
 *   forms:    function out
 *   autocast: cpu=float32
 *   is:       checked_svd("linalg.svd", A, full_matrices, True, driver)
 */

/* op linalg_svdvals(Tensor A, *, str? driver=None) -> Tensor
 *   The singular values, descending.
 *   module:   linalg
 *   forms:    function out
 *   autocast: cpu=float32
 *   is:       checked_svd("linalg.svdvals", A, False, is_differentiated(A), driver)[1]
 */

static Tensor *zero_squares(const Tensor *like, int64_t side) {
    OWNED Tensor *squares =
        TRY(empty_matrices(batch_of(like), side, side, like->dtype, like->device));
    return mt_zero_(squares);
}

/* op svd(Tensor self, bool some=True, bool compute_uv=True) -> (Tensor U, Tensor S, Tensor V)
 *   The older form of linalg.svd, which gives V. Without `compute_uv`, U and V are zeros.
 *   forms:      function method out
 *   autocast:   cpu=float32
 *   let parts:  linalg_svd(self, not some)
 *   let values: linalg_svdvals(self)
 *   let only_S: (values, zero_squares(self, self.shape[-2]).mT, zero_squares(self, self.shape[-1]))
 *   is:         (parts[0], parts[1], parts[2].mH) if compute_uv
 *               else (only_S[1], only_S[0], only_S[2])
 */

#include "generated/ops/linalg/svd.inc"
