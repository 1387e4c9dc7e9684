// Outer and inner products.
#include "generated/ops/outer.h"

#include "ops/products.h"

static Tensor *outer_product(const char *name, Tensor *a, Tensor *b) {
    if (a->ndim != 1 || b->ndim != 1)
        return fail(PyExc_RuntimeError, "%s: Expected 1-D arguments, but got shapes %s and %s",
                    name, SHAPE_TEXT(a), SHAPE_TEXT(b));
    OWNED Tensor *column = TRY(mt_unsqueeze(a, 1));
    return mt_mul(column, b);
}

/* op outer(Tensor self, Tensor vec2) -> Tensor
 *   The matrix of the products of each element of one vector with each of the other.
 *   forms: function method out
 *   alias: ger
 */
static Tensor *outer(Tensor *self, Tensor *vec2) { return outer_product("outer", self, vec2); }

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
    OWNED Tensor *column = TRY(mt_to_dtype(vec1, wide, false, false, FORMAT_NONE));
    OWNED Tensor *total = TRY(outer_product("addr", column, vec2));
    OWNED Tensor *addend = TRY(mt_to_dtype(self, wide, false, false, FORMAT_NONE));
    REPLACE(addend, TRY(mt_expand(addend, shape_of(total))));
    REPLACE(addend, TRY(scaled_term("beta", beta, addend)));
    REPLACE(total, TRY(scaled_term("alpha", alpha, total)));
    if (!scalar_equals(beta, 0))
        DISCARD(mt_add_(total, addend));
    return mt_to_dtype(total, dtype, false, false, FORMAT_NONE);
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
    TRY(check_rank("inner", self->ndim + other->ndim - 2));
    OWNED Tensor *left = TRY(as_rows(self));
    OWNED Tensor *right = TRY(as_rows(other));
    REPLACE(right, TRY(mt_t(right)));
    OWNED Tensor *result = TRY(mt_mm(left, right));
    int64_t sizes[MAX_DIMS];
    copy_ints(sizes, self->sizes, self->ndim - 1);
    copy_ints(sizes + self->ndim - 1, other->sizes, other->ndim - 1);
    return mt_view(result, (IntList){sizes, self->ndim + other->ndim - 2});
}

#include "generated/ops/outer.inc"
