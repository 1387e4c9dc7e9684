// Reading and writing single elements: each index replaces one coordinate of its own position.
#include "generated/ops/indexing/gather.h"

#include "ops/indexing/access.h"

// Apart from `dim`, every position of `index` must be one of `other` too.
static bool check_fits(const char *name, const Tensor *index, const char *other_name,
                       const Tensor *other, int dim) {
    if (max_int(index->ndim, 1) != max_int(other->ndim, 1))
        return fail(
            PyExc_RuntimeError,
            "%s: Index tensor must have the same number of dimensions as %s tensor, but the "
            "shapes are %s and %s",
            name, other_name, SHAPE_TEXT(index), SHAPE_TEXT(other));
    for (int d = 0; d < max_int(index->ndim, 1); d++)
        if (d != dim && size_at(index, d) > size_at(other, d))
            return fail(
                PyExc_RuntimeError,
                "%s: Size does not match at dimension %d: expected index %s to be no larger "
                "than %s %s",
                name, d, SHAPE_TEXT(index), other_name, SHAPE_TEXT(other));
    return true;
}

static bool access_checked(Access *access, const Tensor *table, Tensor *index, int64_t dim) {
    int at = TRY_INT(wrap_dim(dim, table->ndim));
    if (index->numel) {
        TRY(check_index_dtype(access->name, index, PyExc_RuntimeError));
        TRY(check_fits(access->name, index, "self", table, at));
    }
    return access_elements(access, table, index, at);
}

static Tensor *gather_backward(Tensor *grad, IntList shape, int64_t dim, Tensor *index) {
    OWNED Tensor *zeros = TRY(mt_zeros(shape, grad->dtype, grad->device));
    return mt_scatter_add_(zeros, dim, index, grad);
}

/* op gather(Tensor self, int dim, Tensor index, *, bool sparse_grad=False) -> Tensor
 *   For dim=1, result[i][j] is self[i][index[i][j]].
 *   forms:   function method out
 *   d self:  gather_backward(grad, self.shape, dim, index)
 *   d index: none
 */
static Tensor *gather(Tensor *self, int64_t dim, Tensor *index, bool sparse_grad) {
    if (sparse_grad)
        return fail(PyExc_NotImplementedError, "gather: sparse_grad=True needs sparse tensors");
    ACCESS(access, "gather", PyExc_RuntimeError);
    TRY(access_checked(&access, self, index, dim));
    return read_at(&access, self, NULL);
}

/* op take_along_dim(Tensor self, Tensor indices, int? dim=None) -> Tensor
 *   Like gather(), but the other dimensions broadcast and an index may count from the end.
 *   forms: function method out
 */
static Tensor *take_along_dim(Tensor *self, Tensor *indices, OptionalInt dim) {
    OWNED Tensor *table = TRY(dim.given ? RETAIN(self) : mt_flatten(self, 0, -1));
    OWNED Tensor *index = TRY(dim.given ? RETAIN(indices) : mt_flatten(indices, 0, -1));
    if (table->ndim != index->ndim)
        return fail(PyExc_RuntimeError,
                    "take_along_dim(): input and indices should have the same number of "
                    "dimensions, but their shapes are %s and %s",
                    SHAPE_TEXT(self), SHAPE_TEXT(indices));
    TRY(check_index_dtype("take_along_dim", index, PyExc_RuntimeError));
    int at = TRY_INT(wrap_dim(int_or(dim, 0), table->ndim));
    Shape shape;
    shape_assign(&shape, shape_of(table));
    shape.sizes[at] = 1;
    TRY(broadcast_into("take_along_dim", &shape, shape_of(index)));
    OWNED Tensor *size = TRY(wrap_number(scalar_int(size_at(table, at))));
    OWNED Tensor *zero = TRY(wrap_number(scalar_int(0)));
    OWNED Tensor *negative = TRY(mt_lt(index, zero));
    OWNED Tensor *shifted = TRY(mt_add(index, size));
    REPLACE(index, TRY(mt_where(negative, shifted, index)));
    REPLACE(index, TRY(mt_expand(index, shape_list(&shape))));
    shape.sizes[at] = size_at(table, at);
    if (!ints_equal(shape_of(table), shape_list(&shape)))
        REPLACE(table, TRY(mt_expand(table, shape_list(&shape))));
    return mt_gather(table, at, index, false);
}

// The part of `src` that has an index, with the shape of the index.
static Tensor *indexed_part(Tensor *src, const Tensor *index) {
    if (index->numel == 0)
        return mt_zeros(shape_of(index), src->dtype, src->device);
    OWNED Tensor *part = TRY(src->ndim ? RETAIN(src) : mt_view(src, shape_of(index)));
    for (int d = 0; d < src->ndim; d++)
        if (size_at(index, d) != src->sizes[d])
            REPLACE(part, TRY(mt_slice(part, d, 0, size_at(index, d), 1)));
    return part->ndim == index->ndim ? RETAIN(part) : mt_view(part, shape_of(index));
}

// The gradient of a source of `shape`, from that of its indexed part.
static Tensor *whole_source(Tensor *grad, IntList shape) {
    if (ints_equal(shape_of(grad), shape))
        return RETAIN(grad);
    OWNED Tensor *whole = TRY(mt_zeros(shape, grad->dtype, grad->device));
    OWNED Tensor *part = TRY(indexed_part(whole, grad));
    DISCARD(mt_copy_(part, grad, false));
    return RETAIN(whole);
}

static Tensor *scatter_values(const char *name, Tensor *self, int64_t dim, Tensor *index,
                              Tensor *values, Combine combine, Into into) {
    OWNED Tensor *target = TRY(begin_write(self, FORMAT_CONTIGUOUS, into));
    ACCESS(access, name, PyExc_RuntimeError);
    TRY(access_checked(&access, target, index, dim));
    access.lookup.disposable = target != self;
    TRY(write_at(&access, target, values, combine));
    return end_write(name, target, into);
}

static Tensor *checked_source(const char *name, const Tensor *self, const Tensor *index,
                              Tensor *src) {
    TRY(check_same_dtype(name, "self", self, "src", src));
    if (index->numel)
        TRY(check_fits(name, index, "src", src, -1));
    return indexed_part(src, index);
}

/* op scatter(Tensor self, int dim, Tensor index, Tensor src) -> Tensor
 *   For dim=1, sets self[i][index[i][j]] to src[i][j]. Where an index repeats, the last value stays.
 *   forms:   function method inplace out
 *   d self:  scatter(grad, dim, index, 0)
 *   d index: none
 *   d src:   whole_source(gather(grad, dim, index), src.shape)
 */
static Tensor *scatter(Tensor *self, int64_t dim, Tensor *index, Tensor *src, Into into) {
    OWNED Tensor *values = TRY(checked_source("scatter", self, index, src));
    return scatter_values("scatter", self, dim, index, values, COMBINE_ASSIGN, into);
}

/* op scatter.value(Tensor self, int dim, Tensor index, Scalar value) -> Tensor
 *   forms:   function method inplace out
 *   d self:  scatter(grad, dim, index, 0)
 *   d index: none
 */
static Tensor *scatter_value(Tensor *self, int64_t dim, Tensor *index, Scalar value, Into into) {
    OWNED Tensor *number = TRY(number_for("scatter", value, self));
    return scatter_values("scatter", self, dim, index, number, COMBINE_ASSIGN, into);
}

/* op scatter_add(Tensor self, int dim, Tensor index, Tensor src) -> Tensor
 *   For dim=1, adds src[i][j] to self[i][index[i][j]].
 *   forms:    function method inplace out
 *   autocast: cuda=promote
 *   d self:   grad
 *   d index:  none
 *   d src:    whole_source(gather(grad, dim, index), src.shape)
 */
static Tensor *scatter_add(Tensor *self, int64_t dim, Tensor *index, Tensor *src, Into into) {
    OWNED Tensor *values = TRY(checked_source("scatter_add", self, index, src));
    return scatter_values("scatter_add", self, dim, index, values, COMBINE_ADD, into);
}

/* op _scatter_extreme(Tensor self, int dim, Tensor index, Tensor src, bool largest) -> Tensor
 *   Equal extremes share the gradient.
 *   forms:        none
 *   node:         ScatterReduceBackward0
 *   let self_won: to(self == result, grad.dtype)
 *   let src_won:  to(src == gather(result, dim, index), grad.dtype)
 *   let share:    grad / scatter_add(self_won, dim, index, src_won)
 *   d self, src:  (share * self_won, gather(share, dim, index) * src_won)
 *   d index:      none
 */
static Tensor *scatter_extreme(Tensor *self, int64_t dim, Tensor *index, Tensor *src,
                               bool largest) {
    return scatter_values("scatter_reduce", self, dim, index, src,
                          largest ? COMBINE_MAX : COMBINE_MIN, INTO_NEW);
}

/* op _other_factors(Tensor self, Tensor product, Tensor zero_count, Tensor zero_sum) -> Tensor
 *   The product of the factors other than `self`, from that of all but the zeros. The sum of the
 *   zeros stands for a single one among the others, which the second derivative needs.
 *   forms:      none
 *   let zero:   self == 0
 *   let others: zero_count - to(zero, zero_count.dtype)
 *   is:         product / where(zero, 1, self)
 *                 * where(others == 1, zero_sum - self * zero, to(others == 0, self.dtype))
 */

/* op _scatter_product(Tensor self, int dim, Tensor index, Tensor src) -> Tensor
 *   forms:         none
 *   node:          ScatterReduceBackward0
 *   let self_zero: self == 0
 *   let src_zero:  src == 0
 *   let product:   _scatter_product(where(self_zero, 1, self), dim, index, where(src_zero, 1, src))
 *   let count:     scatter_add(to(self_zero, DTYPE_FLOAT32), dim, index, to(src_zero, DTYPE_FLOAT32))
 *   let zeros:     scatter_add(self * self_zero, dim, index, src * src_zero)
 *   d self, src:   (grad * conj(_other_factors(self, product, count, zeros)),
 *                   gather(grad, dim, index) * conj(_other_factors(src, gather(product, dim, index),
 *                     gather(count, dim, index), gather(zeros, dim, index))))
 *   d index:       none
 */
static Tensor *scatter_product(Tensor *self, int64_t dim, Tensor *index, Tensor *src) {
    return scatter_values("scatter_reduce", self, dim, index, src, COMBINE_MULTIPLY, INTO_NEW);
}

static Tensor *scatter_mean(Tensor *start, int64_t dim, Tensor *index, Tensor *values,
                            bool include_self) {
    OWNED Tensor *total = TRY(mt_scatter_add(start, dim, index, values));
    OWNED Tensor *counts = TRY(mt_full(shape_of(start), scalar_int(1), DTYPE_INT64, start->device));
    if (!include_self)
        DISCARD(mt_scatter_value_(counts, dim, index, scalar_int(0)));
    DISCARD(mt_scatter_value_combining_(counts, dim, index, scalar_int(1), "add"));
    if (is_inexact(total->dtype))
        return mt_div(total, counts);
    OWNED Tensor *mean = TRY(mt_floor_divide(total, counts));
    return mt_to_dtype(mean, total->dtype, false, false, FORMAT_NONE);
}

// The value that every other beats.
static Scalar worst_value(DType dtype, bool largest) {
    if (is_inexact(dtype))
        return scalar_float(largest ? -INFINITY : INFINITY);
    if (!dtype_info[dtype].is_signed)
        return scalar_int(largest ? 0 : dtype == DTYPE_BOOL ? 1 : UINT8_MAX);
    int64_t highest = INT64_MAX >> (64 - 8 * dtype_size(dtype));
    return scalar_int(largest ? -highest - 1 : highest);
}

/* op scatter_reduce(Tensor self, int dim, Tensor index, Tensor src, str reduce, *,
 *                   bool include_self=True) -> Tensor
 *   Like scatter(), but the values that meet are reduced, by "sum", "prod", "mean", "amax" or "amin".
 *   forms: function method inplace out
 */
static Tensor *scatter_reduce(Tensor *self, int64_t dim, Tensor *index, Tensor *src,
                              const char *reduce, bool include_self) {
    enum { SUM, PROD, MEAN, AMAX, AMIN, MAX, MIN };
    int how = TRY_INT(choose("scatter_reduce", "reduce", reduce, "sum|prod|mean|amax|amin|max|min",
                             PyExc_RuntimeError));
    bool largest = how == AMAX || how == MAX;
    OWNED Tensor *values = TRY(checked_source("scatter_reduce", self, index, src));
    Scalar neutral = how >= AMAX ? worst_value(self->dtype, largest) : scalar_int(how == PROD);
    OWNED Tensor *start =
        TRY(include_self ? RETAIN(self) : mt_scatter_value(self, dim, index, neutral));
    switch (how) {
    case SUM: return mt_scatter_add(start, dim, index, values);
    case PROD: return mt__scatter_product(start, dim, index, values);
    case MEAN: return scatter_mean(start, dim, index, values, include_self);
    default: return mt__scatter_extreme(start, dim, index, values, largest);
    }
}

/* op scatter.combining(Tensor self, int dim, Tensor index, Tensor src, *, str reduce) -> Tensor
 *   With reduce="add" or "multiply" the values are combined with the old ones.
 *   forms: function method inplace out
 */
static Tensor *scatter_combining(Tensor *self, int64_t dim, Tensor *index, Tensor *src,
                                 const char *reduce, Into into) {
    return TRY_INT(choose("scatter", "reduce", reduce, "add|multiply", PyExc_RuntimeError))
               ? mt_scatter_reduce_into(self, dim, index, src, "prod", true, into)
               : mt_scatter_add_into(self, dim, index, src, into);
}

/* op scatter.value_combining(Tensor self, int dim, Tensor index, Scalar value, *, str reduce) -> Tensor
 *   forms: function method inplace out
 */
static Tensor *scatter_value_combining(Tensor *self, int64_t dim, Tensor *index, Scalar value,
                                       const char *reduce, Into into) {
    OWNED Tensor *number = TRY(mt_full(EMPTY_INTS, value, self->dtype, self->device));
    OWNED Tensor *src = TRY(mt_expand(number, shape_of(index)));
    return scatter_combining(self, dim, index, src, reduce, into);
}

#include "generated/ops/indexing/gather.inc"
