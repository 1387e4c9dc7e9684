// Powers of matrices, their exponential, and matrices of powers.
#include "generated/ops/linalg/powers.h"

#include "ops/linalg/linalg.h"
#include "ops/reductions/reduction.h"

/* op linalg_matrix_power(Tensor self, int n) -> Tensor
 *   The n-th power of each matrix, or for a negative n that of its inverse.
 *   module: linalg
 *   forms:  function out
 */
static Tensor *matrix_power(Tensor *self, int64_t n) {
    TRY(check_square("linalg.matrix_power", self));
    if (n == 0 || n == 1) {
        OWNED Tensor *copy = TRY(mt_clone(self, FORMAT_CONTIGUOUS)); // which has a history
        OWNED Tensor *eye = n ? NULL : TRY(eye_for(self, rows_of(self), rows_of(self)));
        return n ? RETAIN(copy) : mt_copy_(copy, eye, false);
    }
    OWNED Tensor *square = TRY(n < 0 ? mt_linalg_inv(self) : RETAIN(self));
    OWNED Tensor *result = NULL;
    for (uint64_t rest = n < 0 ? -(uint64_t)n : (uint64_t)n; rest; rest >>= 1) {
        if (rest & 1)
            REPLACE(result, TRY(result ? mt_matmul(result, square) : RETAIN(square)));
        if (rest > 1)
            REPLACE(square, TRY(mt_matmul(square, square)));
    }
    return RETAIN(result);
}

/* op matrix_power(Tensor self, int n) -> Tensor
 *   The same as linalg.matrix_power.
 *   forms: function method out
 *   is:    linalg_matrix_power(self, n)
 */

enum { BLOCK = 4 };

// The exponential's Taylor series with BLOCK * blocks terms, as a polynomial in A^BLOCK whose
// coefficients are polynomials in A (Paterson and Stockmeyer, 1973). Each block costs one product.
static Tensor *taylor_series(Tensor *a, int blocks) {
    OWNED Tensors *powers = TRY(tensors_new(BLOCK + 1));
    TRY(tensors_put(powers, 0, eye_for(a, rows_of(a), rows_of(a))));
    TRY(tensors_put(powers, 1, RETAIN(a)));
    for (int i = 2; i <= BLOCK; i++)
        TRY(tensors_put(powers, i, mt_matmul(tensors_at(powers, i - 1), a)));
    OWNED Tensor *sum = TRY(mt_zeros(shape_of(a), a->dtype, a->device));
    for (int term = BLOCK * blocks - 1; term >= 0; term--) {
        Scalar coefficient = scalar_float(1 / tgamma(term + 1));
        DISCARD(mt_add_scaled_(sum, tensors_at(powers, term % BLOCK), coefficient));
        if (term && term % BLOCK == 0)
            REPLACE(sum, TRY(mt_matmul(sum, tensors_at(powers, BLOCK))));
    }
    return RETAIN(sum);
}

/* op _halvings(Tensor self, float radius) -> Tensor[]
 *   How often each matrix must be halved for a 1-norm within `radius`, and the halved matrices.
 *   One that is not finite becomes NaN.
 *   forms:     none
 *   let size:  _matrix_norm(self, 1, -2, -1, True)
 *   let count: clamp_min(ceil(log2(size / radius)), 0)
 *   is:        (nan_to_num(count, 0, 0), self * masked_fill(exp2(-count), ~isfinite(size), NAN))
 */

/* op _square_where_due(Tensor self, Tensor counts, int done) -> Tensor
 *   forms: none
 *   is:    self @ self if counts.numel == 1 else where(counts > done, self @ self, self)
 */

/* op _matrix_exp_grad(Tensor grad, Tensor A) -> Tensor
 *   A corner of the exponential of a block matrix (Mathias, 1996). It is linear in `grad`, which is
 *   scaled down so that it causes no more squarings.
 *   forms:      none
 *   let n:      A.shape[-1]
 *   let scale:  clamp_min(_matrix_norm(detach(grad), 1, -2, -1, True), 1)
 *   let blocks: cat([cat([A.mH, grad / scale], -1), cat([zeros_like(A), A.mH], -1)], -2)
 *   is:         narrow(narrow(linalg_matrix_exp(blocks), -2, 0, n), -1, n, n) * scale
 */

/* op linalg_matrix_exp(Tensor self) -> Tensor
 *   The sum of A^k / k! over all k.
 *   module: linalg
 *   forms:  function out
 *   d self: _matrix_exp_grad(widened(grad), widened(self))
 */
static Tensor *matrix_exp(Tensor *self) {
    TRY(check_square("linalg.matrix_exp", self));
    TRY(check_inexact("linalg.matrix_exp", self));
    if (self->numel == 0 || rows_of(self) == 1)
        return mt_exp(self);
    // Within these radii, the first term left out is below the rounding error.
    bool precise = real_dtype(self->dtype) == DTYPE_FLOAT64;
    OWNED Tensor *wide = TRY(widened(self));
    OWNED Tensors *halved = TRY(mt__halvings(wide, precise ? 1.25 : 2));
    OWNED Tensor *result = TRY(taylor_series(tensors_at(halved, 1), precise ? 5 : 4));
    OWNED Tensor *most = TRY(mt_max(tensors_at(halved, 0)));
    Scalar squarings = scalar_int(0);
    TRY(is_meta(self) || read_scalar(most, &squarings));
    for (int64_t done = 0; done < scalar_as_int(squarings); done++)
        REPLACE(result, TRY(mt__square_where_due(result, tensors_at(halved, 0), done)));
    return mt_type_as(result, self);
}

/* op matrix_exp(Tensor self) -> Tensor
 *   The same as linalg.matrix_exp.
 *   is: linalg_matrix_exp(self)
 */

// The powers from 0 to count - 1, along a new last dimension. Those of integers are int64.
static Tensor *rising_powers(Tensor *x, int64_t count) {
    OWNED Tensor *column = TRY(mt_unsqueeze(x, -1));
    Shape shape;
    shape_assign(&shape, shape_of(column));
    shape.sizes[x->ndim] = max_int(count - 1, 0);
    OWNED Tensor *factors = TRY(mt_expand(column, shape_list(&shape)));
    OWNED Tensor *powers = TRY(mt_cumprod(factors, -1, DTYPE_NONE));
    shape.sizes[x->ndim] = min_int(count, 1);
    OWNED Tensor *ones = TRY(mt_ones(shape_list(&shape), powers->dtype, x->device));
    return mt_cat(TENSORS(ones, powers), -1);
}

/* op linalg_vander(Tensor x, *, int? N=None) -> Tensor
 *   The powers of each element from 0 to N - 1. By default each matrix is square.
 *   module: linalg
 */
static Tensor *linalg_vander(Tensor *x, OptionalInt columns) {
    if (x->dtype == DTYPE_BOOL || is_16_bit_float(real_dtype(x->dtype)))
        return fail(PyExc_RuntimeError,
                    "linalg.vander supports integers, and floating point or complex numbers of "
                    "single or double precision, but got %s",
                    dtype_info[x->dtype].legacy_name);
    OWNED Tensor *vectors = TRY(mt_atleast_1d(x));
    int64_t count = int_or(columns, vectors->sizes[vectors->ndim - 1]);
    if (count <= 1)
        return fail(PyExc_RuntimeError, "linalg.vander: N must be greater than 1. Got %ld", count);
    return rising_powers(vectors, count);
}

/* op vander(Tensor x, int? N=None, bool increasing=False) -> Tensor
 *   The matrix whose rows are the first N powers of each element, by default falling.
 */
static Tensor *vander(Tensor *x, OptionalInt columns, bool increasing) {
    if (x->ndim != 1)
        return fail(PyExc_RuntimeError,
                    "vander: x must be a one-dimensional tensor. Its shape is %s", SHAPE_TEXT(x));
    int64_t count = int_or(columns, x->numel);
    if (count < 0)
        return fail(PyExc_RuntimeError, "vander: N must be non-negative. Got %ld", count);
    OWNED Tensor *powers = TRY(rising_powers(x, count));
    return increasing ? RETAIN(powers) : mt_flip(powers, INTS(1));
}

#include "generated/ops/linalg/powers.inc"
