// Reading and writing the slices of one dimension that a vector of indices names.
#include "generated/ops/indexing/index_select.h"

#include "ops/indexing/access.h"

static bool access_vector(Access *access, const Tensor *table, Tensor *index, int64_t dim) {
    int at = TRY_INT(wrap_dim(dim, table->ndim));
    if (index->ndim > 1)
        return fail(PyExc_IndexError, "%s(): Index is supposed to be a vector, but its shape is %s",
                    access->name, SHAPE_TEXT(index));
    TRY(check_index_dtype(access->name, index, PyExc_RuntimeError));
    OWNED Tensor *vector = TRY(index->ndim ? RETAIN(index) : mt_unsqueeze(index, 0));
    return access_slices(access, table, vector, at);
}

static Tensor *index_select_backward(Tensor *grad, IntList shape, int64_t dim, Tensor *index) {
    OWNED Tensor *zeros = TRY(mt_zeros(shape, grad->dtype, grad->device));
    return mt_index_add_(zeros, dim, index, grad, scalar_int(1));
}

/* op index_select(Tensor self, int dim, Tensor index) -> Tensor
 *   The slices of a dimension at the given indices.
 *   forms:   function method out
 *   d self:  index_select_backward(grad, self.shape, dim, index)
 *   d index: none
 */
static Tensor *index_select(Tensor *self, int64_t dim, Tensor *index) {
    ACCESS(access, "index_select", PyExc_IndexError);
    TRY(access_vector(&access, self, index, dim));
    if (self->ndim == 0 && index->numel != 1)
        return fail(PyExc_RuntimeError,
                    "index_select(): Index to scalar can have only 1 value, got %ld value(s)",
                    index->numel);
    if (self->ndim == 0)
        access.lookup.shape.ndim = 0;
    return read_at(&access, self, NULL);
}

// A 0-d source counts as a vector of one element.
static bool check_source(const Access *access, const Tensor *self, const Tensor *source,
                         PyObject *count_error) {
    TRY(check_same_dtype(access->name, "self", self, "source", source));
    IntList expected = shape_list(&access->lookup.shape);
    IntList given = source->ndim ? shape_of(source) : INTS(1);
    int dim = access->lookup.indexed.dim;
    if (dim >= given.count || given.items[dim] != expected.items[dim])
        return fail(count_error,
                    "%s(): Number of indices (%ld) should be equal to source.size(dim) for dim %d, "
                    "but source has shape %s",
                    access->name, expected.items[dim], dim, SHAPE_TEXT(source));
    return ints_equal(given, expected) ||
           fail(PyExc_RuntimeError,
                "%s(): source tensor shape must match self tensor shape, excluding the specified "
                "dimension. Got self.shape = %s source.shape = %s",
                access->name, SHAPE_TEXT(self), SHAPE_TEXT(source));
}

static Tensor *scaled(Tensor *source, Scalar alpha) {
    if (scalar_equals(alpha, 1))
        return RETAIN(source);
    DType dtype = is_inexact(source->dtype) ? arithmetic_dtype(source->dtype) : source->dtype;
    TRY(check_scalar_fits("index_add", alpha, dtype));
    OWNED Tensor *factor = TRY(tensor_from_scalar(alpha, dtype));
    OWNED Tensor *product = TRY(mt_mul(source, factor));
    return mt_to_dtype(product, source->dtype, false, false, FORMAT_NONE);
}

/* op index_add(Tensor self, int dim, Tensor index, Tensor source, *, Scalar alpha=1) -> Tensor
 *   Adds each slice of alpha * source to the slice at its index.
 *   forms:    function method inplace out
 *   d self:   grad
 *   d index:  none
 *   d source: reshape(scaled(index_select(grad, dim, index), conj(alpha)), source.shape)
 */
static Tensor *index_add(Tensor *self, int64_t dim, Tensor *index, Tensor *source, Scalar alpha,
                         Into into) {
    OWNED Tensor *target = TRY(begin_write(self, FORMAT_CONTIGUOUS, into));
    ACCESS(access, "index_add", self->ndim > 1 ? PyExc_RuntimeError : PyExc_IndexError);
    TRY(access_vector(&access, target, index, dim));
    TRY(check_source(&access, self, source, PyExc_RuntimeError));
    OWNED Tensor *values = TRY(scaled(source, alpha));
    TRY(write_at(&access, target, values, COMBINE_ADD));
    return end_write("index_add", target, into);
}

/* op index_copy(Tensor self, int dim, Tensor index, Tensor source) -> Tensor
 *   Copies each slice of `source` to the slice at its index.
 *   forms:    function method inplace out
 *   autocast: cpu=promote
 *   d self:   index_fill(grad, dim, index, 0)
 *   d index:  none
 *   d source: reshape(index_select(grad, dim, index), source.shape)
 */
static Tensor *index_copy(Tensor *self, int64_t dim, Tensor *index, Tensor *source, Into into) {
    OWNED Tensor *target = TRY(begin_write(self, FORMAT_CONTIGUOUS, into));
    ACCESS(access, "index_copy", PyExc_IndexError);
    TRY(access_vector(&access, target, index, dim));
    TRY(check_source(&access, self, source, PyExc_IndexError));
    TRY(write_at(&access, target, source, COMBINE_ASSIGN));
    return end_write("index_copy", target, into);
}

static Tensor *fill_slices(Tensor *self, int64_t dim, Tensor *index, Tensor *value, Into into) {
    TRY(check_index_dtype("index_fill", index, PyExc_IndexError));
    if (index->ndim > 1)
        return fail(PyExc_RuntimeError,
                    "index_fill(): Index has to be a vector/scalar, but its shape is %s",
                    SHAPE_TEXT(index));
    OWNED Tensor *target = TRY(begin_write(self, FORMAT_PRESERVE, into));
    ACCESS(access, "index_fill", PyExc_IndexError);
    TRY(access_vector(&access, target, index, dim));
    access.lookup.indexed.from_end = true;
    TRY(write_at(&access, target, value, COMBINE_ASSIGN));
    return end_write("index_fill", target, into);
}

/* op index_fill.tensor(Tensor self, int dim, Tensor index, Tensor value) -> Tensor
 *   Sets the slices at the given indices to one value.
 *   forms:   function method inplace
 *   d self:  index_fill(grad, dim, index, 0)
 *   d index: none
 *   d value: sum(where(index_fill(zeros_like(grad, dtype=DTYPE_BOOL), dim, index, True), grad, 0))
 */
static Tensor *index_fill_tensor(Tensor *self, int64_t dim, Tensor *index, Tensor *value,
                                 Into into) {
    if (value->ndim)
        return fail(PyExc_RuntimeError,
                    "index_fill only supports a 0-dimensional value tensor, but got tensor with %d "
                    "dimension(s).",
                    value->ndim);
    Scalar given;
    if (value->device.type == DEVICE_CPU) // elsewhere the check would make the host wait
        TRY(read_scalar(value, &given) && check_scalar_fits("index_fill", given, self->dtype));
    OWNED Tensor *number = TRY(mt_to(value, self->device, self->dtype, true, false, FORMAT_NONE));
    return fill_slices(self, dim, index, number, into);
}

/* op index_fill(Tensor self, int dim, Tensor index, Scalar value) -> Tensor
 *   forms:   function method inplace
 *   d self:  index_fill(grad, dim, index, 0)
 *   d index: none
 */
static Tensor *index_fill(Tensor *self, int64_t dim, Tensor *index, Scalar value, Into into) {
    OWNED Tensor *number = TRY(number_for("index_fill", value, self));
    return fill_slices(self, dim, index, number, into);
}

/* op index_reduce(Tensor self, int dim, Tensor index, Tensor source, str reduce, *,
 *                 bool include_self=True) -> Tensor
 *   Reduces each slice of `source` into the slice at its index, by "prod", "mean", "amax" or "amin".
 *   forms: function method inplace out
 */
static Tensor *index_reduce(Tensor *self, int64_t dim, Tensor *index, Tensor *source,
                            const char *reduce, bool include_self) {
    TRY_INT(choose("index_reduce", "reduce", reduce, "prod|mean|amax|amin", PyExc_RuntimeError));
    ACCESS(access, "index_reduce", PyExc_IndexError);
    TRY(access_vector(&access, self, index, dim));
    TRY(check_source(&access, self, source, PyExc_RuntimeError));
    OWNED Tensor *spread = TRY(tensor_view(access.index, access.index->offset, shape_of(source),
                                           access.lookup.index_strides));
    return mt_scatter_reduce(self, dim, spread, source, reduce, include_self);
}

#include "generated/ops/indexing/index_select.inc"
