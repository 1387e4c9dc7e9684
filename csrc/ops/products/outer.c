// Outer and inner products, and the general case of both.
#include "generated/ops/products/outer.h"

#include "ops/products/products.h"

static Tensor *left_factor(const char *name, Tensor *a, Tensor *b) {
    if (a->ndim != 1 || b->ndim != 1)
        return fail(PyExc_RuntimeError, "%s: Expected 1-D arguments, but got shapes %s and %s",
                    name, SHAPE_TEXT(a), SHAPE_TEXT(b));
    return mt_unsqueeze(a, 1);
}

/* op outer(Tensor self, Tensor vec2) -> Tensor
 *   The matrix of the products of each element of one vector with each of the other.
 *   forms: function method out
 *   alias: ger
 *   is:    left_factor("outer", self, vec2) * vec2
 */

static Tensor *scaled_term(const char *factor_name, Scalar factor, Tensor *term) {
    if (factor.kind == KIND_BOOL && term->dtype != DTYPE_BOOL)
        return fail(PyExc_RuntimeError, "addr: Boolean %s only supported for Boolean results.",
                    factor_name);
    if (factor.kind >= KIND_FLOATING && factor.kind > dtype_kind(term->dtype))
        return fail(PyExc_RuntimeError,
                    "addr: For %s input tensors, argument %s must not be a %s number, but it is %s",
                    is_floating(term->dtype) ? "real" : "integral", factor_name,
                    factor.kind == KIND_COMPLEX ? "complex" : "floating point",
                    scalar_text(factor).text);
    if (scalar_equals(factor, 1))
        return RETAIN(term);
    OWNED Tensor *number =
        TRY(wrap_number(term->dtype == DTYPE_BOOL ? scalar_bool(factor.integer) : factor));
    return mt_mul(term, number);
}

/* op addr(Tensor self, Tensor vec1, Tensor vec2, *, Scalar beta=1, Scalar alpha=1) -> Tensor
 *   beta * input + alpha * outer(vec1, vec2). With beta 0, NaN in the input does not spread.
 *   forms:    function method inplace out
 *   autocast: cuda=lower
 *   d self:   times_conjugate(grad, beta)
 *   d vec1:   mv(times_conjugate(grad, alpha), conj(to(vec2, grad.dtype)))
 *   d vec2:   mv(t(times_conjugate(grad, alpha)), conj(to(vec1, grad.dtype)))
 */
static Tensor *addr(Tensor *self, Tensor *vec1, Tensor *vec2, Scalar beta, Scalar alpha) {
    DType dtype = TRY(common_dtype("addr", TENSORS(self, vec1, vec2)));
    DType wide = is_16_bit_float(dtype) ? DTYPE_FLOAT32 : dtype;
    OWNED Tensor *column = TRY(left_factor("addr", vec1, vec2));
    REPLACE(column, TRY(mt_to_dtype(column, wide, false, false, FORMAT_NONE)));
    REPLACE(column, TRY(scaled_term("alpha", alpha, column)));
    IntList shape = INTS(vec1->numel, vec2->numel);
    OWNED Tensor *addend = TRY(mt_to_dtype(self, wide, false, false, FORMAT_NONE));
    REPLACE(addend, TRY(mt_expand(addend, shape)));
    REPLACE(addend, TRY(scaled_term("beta", beta, addend)));
    OWNED Tensor *total = TRY(tensor_empty(shape, wide, column->device));
    Into into = {FORM_OUT, total};
    if (scalar_equals(beta, 0) || wide == DTYPE_BOOL) {
        DISCARD(mt_mul_into(column, vec2, into));
        if (!scalar_equals(beta, 0))
            DISCARD(mt_add_(total, addend));
    } else {
        DISCARD(mt_addcmul_into(addend, column, vec2, scalar_int(1), into));
    }
    return mt_to_dtype(total, dtype, false, false, FORMAT_NONE);
}

// A matrix with the dimensions `dims`, in that order, as its columns or its rows. The sizes of the
// other dimensions are appended to `free`.
static Tensor *as_matrix(Tensor *tensor, IntList dims, DimMask mask, bool dims_first, Shape *free) {
    int64_t order[MAX_DIMS], others = tensor->ndim - dims.count, sizes[2] = {1, 1};
    int64_t *next = order + (dims_first ? dims.count : 0);
    for (int64_t i = 0; i < dims.count; i++)
        order[dims_first ? i : others + i] = dims.items[i];
    for (int d = 0; d < tensor->ndim; d++) {
        sizes[has_bit(mask, d) != dims_first] *= tensor->sizes[d];
        if (!has_bit(mask, d)) {
            *next++ = d;
            free->sizes[free->ndim++] = tensor->sizes[d];
        }
    }
    OWNED Tensor *grouped = TRY(mt_permute(tensor, (IntList){order, tensor->ndim}));
    return mt_reshape(grouped, (IntList){sizes, 2});
}

/* op tensordot(Tensor self, Tensor other, int[] dims_self, int[] dims_other) -> Tensor
 *   module:   _C
 *   forms:    function out
 *   autocast: cuda=promote
 */
static Tensor *tensordot(Tensor *self, Tensor *other, IntList dims_self, IntList dims_other) {
    if (dims_self.count != dims_other.count)
        return fail(PyExc_RuntimeError,
                    "tensordot: both dimension lists should have same length, but got %s and %s",
                    INTS_TEXT(dims_self), INTS_TEXT(dims_other));
    if (dims_self.count && (self->ndim == 0 || other->ndim == 0))
        return fail(PyExc_IndexError, "tensordot: a 0-d tensor has no dimension to contract");
    TRY(check_same_dtype("tensordot", "a", self, "b", other));
    DimMask left_mask, right_mask;
    TRY(wrap_dims("tensordot", dims_self, self->ndim, &left_mask));
    TRY(wrap_dims("tensordot", dims_other, other->ndim, &right_mask));
    TRY(check_rank("tensordot", self->ndim + other->ndim - 2 * dims_self.count));
    OWNED Tensor *left = RETAIN(self);
    OWNED Tensor *right = RETAIN(other);
    for (int64_t i = 0; i < dims_self.count; i++) {
        int a = wrap_dim(dims_self.items[i], self->ndim);
        int b = wrap_dim(dims_other.items[i], other->ndim);
        if (self->sizes[a] == other->sizes[b])
            continue;
        if (self->sizes[a] == 1)
            REPLACE(right, TRY(mt_sum(right, INTS(b), KEEP_DIM, right->dtype)));
        else if (other->sizes[b] == 1)
            REPLACE(left, TRY(mt_sum(left, INTS(a), KEEP_DIM, left->dtype)));
        else
            return fail(PyExc_RuntimeError,
                        "tensordot: contracted dimensions need to match, but first has size %ld in "
                        "dim %d and second has size %ld in dim %d",
                        self->sizes[a], a, other->sizes[b], b);
    }
    Shape shape = {0};
    REPLACE(left, TRY(as_matrix(left, dims_self, left_mask, false, &shape)));
    REPLACE(right, TRY(as_matrix(right, dims_other, right_mask, true, &shape)));
    if (left->sizes[0] == 1 && right->sizes[1] == 1) { // a dot product, which autocast leaves alone
        REPLACE(left, TRY(mt_flatten(left, 0, 1)));
        REPLACE(right, TRY(mt_flatten(right, 0, 1)));
    }
    OWNED Tensor *result = TRY(left->ndim == 1 ? mt_dot(left, right) : mt_mm(left, right));
    return mt_reshape(result, shape_list(&shape));
}

/* op inner(Tensor self, Tensor other) -> Tensor
 *   The dot products along the last dimensions, for every pair of leading positions.
 *   forms: function method out
 */
static Tensor *inner(Tensor *self, Tensor *other) {
    if (self->ndim == 0 || other->ndim == 0)
        return mt_mul(self, other);
    if (self->sizes[self->ndim - 1] != other->sizes[other->ndim - 1])
        return fail(PyExc_RuntimeError,
                    "inner() the last dimension must match on both input tensors but got shapes %s "
                    "and %s",
                    SHAPE_TEXT(self), SHAPE_TEXT(other));
    return mt_tensordot(self, other, INTS(-1), INTS(-1));
}

#include "generated/ops/products/outer.inc"
