// The QR factorisation, and products of Householder reflections.
#include "generated/ops/linalg/qr.h"

#include "ops/linalg/linalg.h"

/* op geqrf(Tensor self) -> (Tensor a, Tensor tau)
 *   R, with the Householder vectors that make up Q below it, and their scales.
 *   forms:    function method out
 *   autocast: cpu=float32
 *   d self:   no_derivative("geqrf")
 */
static Tensors *geqrf(Tensor *self) {
    TRY(check_factorable("geqrf", self));
    OWNED Tensor *packed = TRY(copy_matrices(self, batch_of(self)));
    OWNED Tensor *tau =
        TRY(empty_vectors(batch_of(self), shorter_side(self), self->dtype, self->device));
    if (self->numel)
        TRY(run_qr_factor(packed, tau));
    return PACK(packed, tau);
}

/* op _tall_qr_grad(Tensor to_Q, Tensor to_R, Tensor Q, Tensor R) -> Tensor
 *   For a square R. From Seeger et al., "Auto-differentiating linear algebra" (2017).
 *   forms: none
 *   is:    _substitute(to_Q + Q @ _mirror_lower(R @ to_R.mH - to_Q.mH @ Q), R.mH, False, left=False)
 */

/* op _wide_qr_grad(Tensor to_Q, Tensor to_R, Tensor Q, Tensor R, int k, int rest) -> Tensor
 *   The columns past the leading square are Q.mH times those of the input.
 *   forms:       none
 *   let to_rest: narrow(to_R, -1, k, rest)
 *   is: cat([_tall_qr_grad(to_Q + Q @ (narrow(R, -1, k, rest) @ to_rest.mH), narrow(to_R, -1, 0, k),
 *                          Q, narrow(R, -1, 0, k)), Q @ to_rest], -1)
 */

/* op _qr(Tensor A, bool with_q, bool complete) -> (Tensor Q, Tensor R)
 *   forms: none
 *   node:  LinalgQrBackward0
 *   let m: R.shape[-2]
 *   let n: R.shape[-1]
 *   d A:   no_derivative("linalg.qr in mode r") if not with_q
 *          else no_derivative("linalg.qr of a tall matrix in mode complete") if m > n
 *          else _tall_qr_grad(grad_Q, grad_R, Q, R) if m == n
 *          else _wide_qr_grad(grad_Q, grad_R, Q, R, m, n - m)
 */
static Tensors *factor(Tensor *a, bool with_q, bool complete) {
    int64_t m = rows_of(a), k = shorter_side(a), kept = complete ? m : k;
    OWNED Tensors *parts = TRY(geqrf(a));
    Tensor *packed = tensors_at(parts, 0), *tau = tensors_at(parts, 1);
    OWNED Tensor *r = TRY(mt_narrow(packed, -2, 0, kept));
    REPLACE(r, TRY(mt_triu(r, 0)));
    REPLACE(r, TRY(as_column_major(r)));
    OWNED Tensor *q = TRY(!with_q                 ? no_values(a, a->dtype)
                          : kept == columns_of(a) ? RETAIN(packed)
                                                  : identities(batch_of(a), m, kept, a));
    if (with_q && q != packed) {
        OWNED Tensor *to = TRY(mt_narrow(q, -1, 0, k));
        OWNED Tensor *from = TRY(mt_narrow(packed, -1, 0, k));
        DISCARD(mt_copy_(to, from, false));
    }
    if (with_q && a->numel)
        TRY(run_qr_expand(q, tau));
    return PACK(q, r);
}

/* op linalg_qr(Tensor A, str mode="reduced") -> (Tensor Q, Tensor R)
 *   A = Q @ R, with orthonormal columns in Q and an upper triangle R. In mode "complete" Q is
 *   square, and in mode "r" it is empty.
 *   module:   linalg
 *   forms:    function out
 *   autocast: cpu=float32
 */
static Tensors *qr(Tensor *a, const char *mode) {
    enum { ONLY_R, REDUCED, COMPLETE };
    TRY(check_factorable("linalg.qr", a));
    int form = TRY_INT(choose("linalg.qr", "mode", mode, "r|reduced|complete", PyExc_RuntimeError));
    return mt__qr(a, form != ONLY_R, form == COMPLETE);
}

/* op qr(Tensor self, bool some=True) -> (Tensor Q, Tensor R)
 *   The older form of linalg.qr.
 *   forms:    function method out
 *   autocast: cpu=float32
 */
static Tensors *older_qr(Tensor *self, bool some) {
    WARN_DEPRECATED("qr", "qr");
    return qr(self, some ? "reduced" : "complete");
}

/* op _reflect(Tensor packed, Tensor tau, Tensor other, bool adjoint) -> Tensor
 *   Q @ other, or Q.mH @ other. With the vectors as the columns of V, Q is I - V T V.mH for a
 *   triangle T (Joffrain et al., 2006). So this is a few products, and has every derivative.
 *   forms:        none
 *   let k:        tau.shape[-1]
 *   let V:        tril(narrow(packed, -1, 0, k), -1) + eye_for(packed, packed.shape[-2], k)
 *   let scales:   unsqueeze(conj(tau) if adjoint else tau, -1)
 *   let mixed:    _substitute(scales * (V.mH @ other), scales * (V.mH @ V), not adjoint, unit=True)
 *   is:           other - V @ mixed
 */

static bool check_reflections(const char *name, const Tensor *packed, const Tensor *tau) {
    TRY(check_factorable(name, packed));
    TRY(check_same_dtype(name, "input", packed, "tau", tau));
    if (tau->ndim != packed->ndim - 1 ||
        !ints_equal(batch_of(packed), (IntList){tau->sizes, tau->ndim - 1}))
        return fail(PyExc_RuntimeError,
                    "%s: Expected tau to have the batch dimensions of input and one more, but the "
                    "shapes are %s and %s",
                    name, SHAPE_TEXT(tau), SHAPE_TEXT(packed));
    return tau->sizes[tau->ndim - 1] <= shorter_side(packed) ||
           fail(PyExc_RuntimeError,
                "%s: the sides of input (%ld and %ld) must be greater than or equal to "
                "tau.shape[-1] (%ld)",
                name, rows_of(packed), columns_of(packed), tau->sizes[tau->ndim - 1]);
}

/* op linalg_householder_product(Tensor self, Tensor tau) -> Tensor
 *   The leading columns of the product of the reflections that geqrf describes.
 *   module:   linalg
 *   forms:    function out
 *   autocast: cpu=float32
 */
static Tensor *householder_product(Tensor *self, Tensor *tau) {
    TRY(check_reflections("linalg.householder_product", self, tau));
    if (rows_of(self) < columns_of(self))
        return fail(PyExc_RuntimeError,
                    "linalg.householder_product: input.shape[-2] must be greater than or equal to "
                    "input.shape[-1], but the shape is %s",
                    SHAPE_TEXT(self));
    SCOPED_SET(thread_state.autocast_enabled, 0);
    OWNED Tensor *eye = TRY(eye_for(self, rows_of(self), columns_of(self)));
    OWNED Tensor *result = TRY(mt__reflect(self, tau, eye, false));
    return as_column_major(result);
}

/* op orgqr(Tensor self, Tensor input2) -> Tensor
 *   The same as linalg.householder_product.
 *   forms: function method out
 *   is:    linalg_householder_product(self, input2)
 */

/* op ormqr(Tensor self, Tensor input2, Tensor input3, bool left=True, bool transpose=False)
 *     -> Tensor
 *   Multiplies `input3` by the Q that geqrf describes, or by Q.mH, from the left or the right.
 *   forms:    function method out
 *   autocast: cpu=float32
 */
static Tensor *ormqr(Tensor *self, Tensor *tau, Tensor *other, bool left, bool transpose) {
    TRY(check_reflections("ormqr", self, tau));
    TRY(check_matrices("ormqr", "other", other));
    TRY(check_same_dtype("ormqr", "input", self, "other", other));
    if (!ints_equal(batch_of(self), batch_of(other)) ||
        rows_of(self) != (left ? rows_of(other) : columns_of(other)))
        return fail(PyExc_RuntimeError,
                    "ormqr: other.shape[%d] must be equal to input.shape[-2], and the batches "
                    "equal, but other has shape %s and input %s",
                    left ? -2 : -1, SHAPE_TEXT(other), SHAPE_TEXT(self));
    SCOPED_SET(thread_state.autocast_enabled, 0);
    OWNED Tensor *result = TRY(left ? RETAIN(other) : mt_mH(other));
    REPLACE(result, TRY(mt__reflect(self, tau, result, transpose == left)));
    if (!left) {
        REPLACE(result, TRY(mt_mH(result)));
        REPLACE(result, TRY(mt_resolve_conj(result)));
    }
    return as_column_major(result);
}

#include "generated/ops/linalg/qr.inc"
