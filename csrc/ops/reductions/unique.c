// The distinct values of a tensor, and how often each occurs.
#include "generated/ops/reductions/unique.h"

#include "ops/op.h"

/* op bincount(Tensor self, Tensor? weights=None, int minlength=0) -> Tensor
 *   How often each integer from 0 to the largest occurs, or the sum of its weights.
 *   d: none
 */
static Tensor *bincount(Tensor *self, Tensor *weights, int64_t minlength) {
    TRY(check_kind("bincount", self, KIND_INTEGER));
    if (minlength < 0)
        return fail(PyExc_RuntimeError, "bincount: minlength should be >= 0, but got %ld",
                    minlength);
    if (self->ndim == 1 && self->numel == 0)
        return mt_zeros(INTS(minlength), DTYPE_INT64, self->device);
    Scalar least = scalar_int(0), most = least;
    if (self->ndim == 1) {
        OWNED Tensors *range = TRY(mt_aminmax(self, NO_INT, DROP_DIM));
        TRY(read_scalar(tensors_at(range, 0), &least) && read_scalar(tensors_at(range, 1), &most));
    }
    if (self->ndim != 1 || least.integer < 0 || most.integer == INT64_MAX)
        return fail(PyExc_RuntimeError,
                    "bincount only supports 1-d non-negative integral inputs below 2^63 - 1, but "
                    "got shape %s%s",
                    SHAPE_TEXT(self), least.integer < 0 ? " with a negative value" : "");
    if (weights && !same_shape(weights, self))
        return fail(PyExc_RuntimeError,
                    "bincount: weights should be 1-d and have the same length as input, but got "
                    "shapes %s and %s",
                    SHAPE_TEXT(weights), SHAPE_TEXT(self));
    DType dtype = !weights                          ? DTYPE_INT64
                  : weights->dtype == DTYPE_FLOAT32 ? DTYPE_FLOAT32
                                                    : DTYPE_FLOAT64;
    OWNED Tensor *each = TRY(weights ? mt_to_dtype(weights, dtype, false, false, FORMAT_NONE)
                                     : mt_ones(EMPTY_INTS, dtype, self->device));
    OWNED Tensor *amounts = TRY(mt_expand(each, shape_of(self)));
    OWNED Tensor *bins = TRY(mt_long(self, FORMAT_NONE));
    OWNED Tensor *counts =
        TRY(mt_zeros(INTS(max_int(most.integer + 1, minlength)), dtype, self->device));
    return mt_scatter_add_(counts, 0, bins, amounts);
}

// The order of a matrix's rows as in a dictionary: stable sorts, from the last column to the first.
static Tensor *order_of_rows(Tensor *rows) {
    OWNED Tensor *order = NULL;
    for (int64_t c = rows->sizes[1] - 1; c >= 0; c--) {
        OWNED Tensor *column = TRY(mt_select(rows, 1, c));
        OWNED Tensor *keys = order ? TRY(mt_index_select(column, 0, order)) : RETAIN(column);
        OWNED Tensor *step = TRY(mt_argsort(keys, 0, false, NO_INT));
        REPLACE(order, order ? TRY(mt_index_select(order, 0, step)) : RETAIN(step));
    }
    return RETAIN(order);
}

/* op _run_heads(Tensor rows) -> Tensor
 *   Whether each row differs from the one before.
 *   forms:       none
 *   let n:       rows.shape[0]
 *   let unequal: slice(rows, 0, 1, n) != slice(rows, 0, 0, n - 1)
 *   let changes: flatten(unequal) if rows.shape[1] == 1 else any(unequal, [1])
 *   is:          cat([new_ones(changes, [1]), changes])
 */

/* op _run_numbers(Tensor heads, Tensor? order) -> Tensor
 *   Which run each row is in, before the rows were put in `order`.
 *   forms:       none
 *   let numbers: cumsum(heads, 0) - 1
 *   is:          numbers if order is None else scatter(numbers, 0, order, numbers)
 */

/* op _run_lengths(Tensor starts, int n) -> Tensor
 *   forms: none
 *   is:    cat([slice(starts, 0, 1, n), new_full(starts, [1], n)]) - starts
 */

// The distinct slices along `dim`, the number of each slice among them, and their counts. A result
// that is not asked for is only a placeholder.
static Tensors *distinct_slices(Tensor *self, int dim, bool sort, bool with_inverse,
                                bool with_counts) {
    OWNED Tensor *moved = TRY(mt_movedim(self, INTS(dim), INTS(0)));
    OWNED Tensor *rows = TRY(mt_reshape(moved, INTS(self->sizes[dim], -1)));
    OWNED Tensor *order = sort ? TRY(order_of_rows(rows)) : NULL;
    if (sort)
        REPLACE(rows, TRY(mt_index_select(rows, 0, order)));
    OWNED Tensor *heads = TRY(mt__run_heads(rows));
    OWNED Tensor *column = TRY(mt_nonzero(heads));
    OWNED Tensor *starts = TRY(mt_flatten(column, 0, -1));
    OWNED Tensor *firsts = sort ? TRY(mt_index_select(order, 0, starts)) : RETAIN(starts);
    OWNED Tensor *values = TRY(mt_index_select(self, dim, firsts));
    OWNED Tensor *inverse = TRY(with_inverse ? mt__run_numbers(heads, order) : RETAIN(starts));
    OWNED Tensor *counts =
        TRY(with_counts ? mt__run_lengths(starts, heads->numel) : RETAIN(starts));
    return PACK(values, inverse, counts);
}

/* op _distinct_by_counting(Tensor values, Tensor least, bool with_inverse) -> Tensor[]
 *   As distinct_slices, for a vector of integers that lie close together.
 *   forms:       none
 *   let offsets: to(values, DTYPE_INT64) - least
 *   let counts:  bincount(offsets)
 *   let found:   flatten(nonzero(counts))
 *   is:          (to(found + least, values.dtype),
 *                 index_select(cumsum(counts > 0, 0) - 1, 0, offsets) if with_inverse else found,
 *                 index_select(counts, 0, found))
 */

// Labels and ids need no sorting, if their range is smaller than their number.
static Tensors *distinct_values(Tensor *vector, bool with_inverse, bool with_counts) {
    enum { FEWEST_COUNTED = 1024 };
    if (is_integer(vector->dtype) && !is_meta(vector) && vector->numel >= FEWEST_COUNTED) {
        Scalar least, most;
        OWNED Tensors *range = TRY(mt_aminmax(vector, NO_INT, DROP_DIM));
        TRY(read_scalar(tensors_at(range, 0), &least) && read_scalar(tensors_at(range, 1), &most));
        if ((uint64_t)most.integer - (uint64_t)least.integer < (uint64_t)vector->numel)
            return mt__distinct_by_counting(vector, tensors_at(range, 0), with_inverse);
    }
    return distinct_slices(vector, 0, true, with_inverse, with_counts);
}

static Tensors *distinct_of_empty(const char *name, Tensor *self, int dim) {
    if (self->sizes[dim])
        return fail(PyExc_RuntimeError,
                    "%s: There are 0 sized dimensions, and they aren't selected, so unique cannot "
                    "be applied along dimension %d of shape %s",
                    name, dim, SHAPE_TEXT(self));
    OWNED Tensor *values = TRY(tensor_empty_like(self));
    OWNED Tensor *inverse = TRY(tensor_empty(INTS(0), DTYPE_INT64, self->device));
    OWNED Tensor *counts = TRY(tensor_empty_like(inverse));
    return PACK(values, inverse, counts);
}

static PyObject *distinct(const char *name, Tensor *self, OptionalInt dim, bool sort,
                          bool with_inverse, bool with_counts) {
    TRY(check_kind(name, self, KINDS_REAL));
    if (dim.given && self->ndim == 0)
        return fail(PyExc_IndexError, "%s: Dimension specified as %ld but tensor has no dimensions",
                    name, dim.value);
    OWNED Tensor *input = dim.given ? RETAIN(self) : TRY(mt_flatten(self, 0, -1));
    int at = TRY_INT(wrap_dim(int_or(dim, 0), input->ndim));
    OWNED Tensors *found = TRY(!self->numel ? distinct_of_empty(name, input, at)
                               : sort && input->ndim == 1
                                   ? distinct_values(input, with_inverse, with_counts)
                                   : distinct_slices(input, at, sort, with_inverse, with_counts));
    Tensor *results[3] = {tensors_at(found, 0)}, *inverse = tensors_at(found, 1);
    int count = 1;
    if (with_inverse && !dim.given)
        TRY(tensor_set_geometry(inverse, 0, shape_of(self), NULL));
    if (with_inverse)
        results[count++] = inverse;
    if (with_counts)
        results[count++] = tensors_at(found, 2);
    return count == 1 ? Py_NewRef(results[0])
                      : (PyObject *)tensors_from((TensorList){results, count});
}

/* op unique(Tensor self, bool sorted=True, bool return_inverse=False, bool return_counts=False,
 *           int? dim=None) -> object
 *   The distinct values, or slices along `dim`, always sorted. On request also each element's index
 *   among them, and their counts.
 *   d: none
 */
static PyObject *unique(Tensor *self, bool sorted UNUSED, bool with_inverse, bool with_counts,
                        OptionalInt dim) {
    return distinct("unique", self, dim, true, with_inverse, with_counts);
}

/* op unique_consecutive(Tensor self, bool return_inverse=False, bool return_counts=False,
 *                       int? dim=None) -> object
 *   As `unique`, but only neighbours are merged.
 *   d: none
 */
static PyObject *unique_consecutive(Tensor *self, bool with_inverse, bool with_counts,
                                    OptionalInt dim) {
    return distinct("unique_consecutive", self, dim, false, with_inverse, with_counts);
}

#include "generated/ops/reductions/unique.inc"
