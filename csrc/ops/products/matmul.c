// Products of matrices and vectors.
#include "generated/ops/products/matmul.h"

#include "ops/products/products.h"

static bool check_ranks(const char *name, const Tensor *a, int a_rank, const Tensor *b,
                        int b_rank) {
    static const char *const kinds[] = {NULL, "1D tensor", "matrix", "3D tensor"};
    if (a->ndim != a_rank || b->ndim != b_rank)
        return fail(PyExc_RuntimeError,
                    "%s: the first operand must be a %s and the second must be a %s, but got "
                    "shapes %s and %s",
                    name, kinds[a_rank], kinds[b_rank], SHAPE_TEXT(a), SHAPE_TEXT(b));
    if (a_rank == 3 && (a->sizes[0] != b->sizes[0] || a->sizes[2] != b->sizes[1]))
        return fail(PyExc_RuntimeError,
                    "%s: Expected size for first two dimensions of batch2 tensor to be: [%ld, %ld] "
                    "but got: [%ld, %ld].",
                    name, a->sizes[0], a->sizes[2], b->sizes[0], b->sizes[1]);
    if (b_rank == 1 && a->sizes[a_rank - 1] != b->sizes[0])
        return fail(PyExc_RuntimeError, "%s: %s, got shapes %s and %s", name,
                    a_rank == 1 ? "inconsistent tensor size" : "size mismatch", SHAPE_TEXT(a),
                    SHAPE_TEXT(b));
    return true;
}

/* op mm(Tensor self, Tensor mat2) -> Tensor
 *   The product of two matrices.
 *   forms:    function method out
 *   autocast: lower
 *   d self:   left_factor_grad(grad, outline(self), mat2)
 *   d mat2:   right_factor_grad(grad, self, outline(mat2))
 */
static Tensor *mm(Tensor *self, Tensor *mat2, Into into) {
    TRY(check_ranks("mm", self, 2, mat2, 2));
    return matrix_product("mm", self, mat2, PRODUCT_ALONE, into);
}

/* op bmm(Tensor self, Tensor mat2) -> Tensor
 *   The products of two equally long stacks of matrices.
 *   forms:    function method out
 *   autocast: lower
 *   d self:   left_factor_grad(grad, outline(self), mat2)
 *   d mat2:   right_factor_grad(grad, self, outline(mat2))
 */
static Tensor *bmm(Tensor *self, Tensor *mat2, Into into) {
    TRY(check_ranks("bmm", self, 3, mat2, 3));
    return matrix_product("bmm", self, mat2, PRODUCT_ALONE, into);
}

/* op mv(Tensor self, Tensor vec) -> Tensor
 *   The product of a matrix and a vector.
 *   forms:    function method out
 *   autocast: cuda=lower
 *   d self:   left_factor_grad(grad, outline(self), vec)
 *   d vec:    right_factor_grad(grad, self, outline(vec))
 */
static Tensor *mv(Tensor *self, Tensor *vec, Into into) {
    TRY(check_ranks("mv", self, 2, vec, 1));
    return matrix_product("mv", self, vec, PRODUCT_ALONE, into);
}

/* op dot(Tensor self, Tensor tensor) -> Tensor
 *   The sum of the products of two vectors' elements.
 *   forms:    function method out
 *   autocast: cuda=promote
 *   d self:   grad * conj(tensor)
 *   d tensor: grad * conj(self)
 */
static Tensor *dot(Tensor *self, Tensor *tensor, Into into) {
    TRY(check_ranks("dot", self, 1, tensor, 1));
    return matrix_product("dot", self, tensor, PRODUCT_ALONE, into);
}

/* op vdot(Tensor self, Tensor other) -> Tensor
 *   The dot product, with the first vector conjugated.
 *   forms: function method out
 *   is:    dot(conj(self), other)
 */

/* op _batched_matmul(Tensor self, Tensor other) -> Tensor
 *   forms:   none
 *   node:    MatmulBackward0
 *   d self:  left_factor_grad(grad, outline(self), other)
 *   d other: right_factor_grad(grad, self, outline(other))
 */
static Tensor *batched_matmul(Tensor *self, Tensor *other) {
    return matrix_product("matmul", self, other, PRODUCT_ALONE, INTO_NEW);
}

/* op matmul(Tensor self, Tensor other) -> Tensor
 *   The matrix product. Leading dimensions broadcast, and a vector counts as a row or a column.
 *   forms:    function method out
 *   slot:     matrix_multiply
 *   autocast: lower
 */
static Tensor *matmul(Tensor *self, Tensor *other) {
    if (self->ndim == 2 && other->ndim == 2)
        return mt_mm(self, other);
    if (self->ndim == 0 || other->ndim == 0)
        return fail(PyExc_RuntimeError,
                    "both arguments to matmul need to be at least 1D, but they are %dD and %dD",
                    self->ndim, other->ndim);
    if (self->ndim <= 2 && other->ndim == 1)
        return self->ndim == 1 ? mt_dot(self, other) : mt_mv(self, other);
    return mt__batched_matmul(self, other);
}

/* op addmm(Tensor self, Tensor mat1, Tensor mat2, *, Scalar beta=1, Scalar alpha=1) -> Tensor
 *   beta * input + alpha * (mat1 @ mat2). With beta 0, NaN in the input does not spread.
 *   forms:    function method inplace out
 *   autocast: lower
 *   d self:   times_conjugate(grad, beta)
 *   d mat1:   left_factor_grad(times_conjugate(grad, alpha), outline(mat1), mat2)
 *   d mat2:   right_factor_grad(times_conjugate(grad, alpha), mat1, outline(mat2))
 */
static Tensor *addmm(Tensor *self, Tensor *mat1, Tensor *mat2, Scalar beta, Scalar alpha,
                     Into into) {
    TRY(check_ranks("addmm", mat1, 2, mat2, 2));
    return matrix_product("addmm", mat1, mat2, &(Blend){self, beta, alpha}, into);
}

/* op addmv(Tensor self, Tensor mat, Tensor vec, *, Scalar beta=1, Scalar alpha=1) -> Tensor
 *   beta * input + alpha * (mat @ vec).
 *   forms:    function method inplace inplace_function out
 *   autocast: cuda=lower
 *   d self:   times_conjugate(grad, beta)
 *   d mat:    left_factor_grad(times_conjugate(grad, alpha), outline(mat), vec)
 *   d vec:    right_factor_grad(times_conjugate(grad, alpha), mat, outline(vec))
 */
static Tensor *addmv(Tensor *self, Tensor *mat, Tensor *vec, Scalar beta, Scalar alpha, Into into) {
    TRY(check_ranks("addmv", mat, 2, vec, 1));
    return matrix_product("addmv", mat, vec, &(Blend){self, beta, alpha}, into);
}

/* op baddbmm(Tensor self, Tensor batch1, Tensor batch2, *, Scalar beta=1, Scalar alpha=1) -> Tensor
 *   beta * input + alpha * bmm(batch1, batch2).
 *   forms:    function method inplace out
 *   autocast: lower
 *   d self:   times_conjugate(grad, beta)
 *   d batch1: left_factor_grad(times_conjugate(grad, alpha), outline(batch1), batch2)
 *   d batch2: right_factor_grad(times_conjugate(grad, alpha), batch1, outline(batch2))
 */
static Tensor *baddbmm(Tensor *self, Tensor *batch1, Tensor *batch2, Scalar beta, Scalar alpha,
                       Into into) {
    TRY(check_ranks("baddbmm", batch1, 3, batch2, 3));
    return matrix_product("baddbmm", batch1, batch2, &(Blend){self, beta, alpha}, into);
}

/* op addbmm(Tensor self, Tensor batch1, Tensor batch2, *, Scalar beta=1, Scalar alpha=1) -> Tensor
 *   beta * input + alpha * bmm(batch1, batch2).sum(0).
 *   forms:    function method inplace out
 *   autocast: lower
 */
static Tensor *addbmm(Tensor *self, Tensor *batch1, Tensor *batch2, Scalar beta, Scalar alpha) {
    TRY(check_ranks("addbmm", batch1, 3, batch2, 3));
    OWNED Tensor *by_row = TRY(mt_transpose(batch1, 0, 1));
    OWNED Tensor *side_by_side = TRY(mt_flatten(by_row, 1, 2));
    OWNED Tensor *stacked = TRY(mt_flatten(batch2, 0, 1));
    return mt_addmm(self, side_by_side, stacked, beta, alpha);
}

#include "generated/ops/products/matmul.inc"
