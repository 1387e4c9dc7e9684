// Indexing with tensors of integers and with masks, by NumPy's rules.
#include "generated/ops/indexing/index.h"

#include "ops/indexing/access.h"

static Tensor *index_backward(Tensor *grad, IntList shape, TensorList indices) {
    OWNED Tensor *zeros = TRY(mt_zeros(shape, grad->dtype, grad->device));
    return mt_index_put_(zeros, indices, grad, true);
}

/* op index(Tensor self, Tensor?[] indices) -> Tensor
 *   forms:     none
 *   d self:    index_backward(grad, self.shape, indices)
 *   d indices: none
 */
static Tensor *index_tensor(Tensor *self, TensorList indices) {
    ACCESS(access, "index", PyExc_IndexError);
    TRY(access_indexed(&access, self, indices));
    if (self->contiguous)
        return read_at(&access, self, NULL);
    int64_t strides[MAX_DIMS];
    strides_like(shape_list(&access.lookup.shape), 1,
                 (const int64_t *[]){access.lookup.table_strides}, strides);
    return read_at(&access, self, strides);
}

// The one mask among the indices, shaped to broadcast to the table, or None if there is more to them.
static PyObject *lone_mask(const Tensor *table, TensorList indices) {
    int64_t dim = indices.count - 1, sizes[MAX_DIMS];
    Tensor *mask = dim >= 0 ? indices.items[dim] : NULL;
    bool lone = mask && mask->dtype == DTYPE_BOOL && same_device(mask->device, table->device) &&
                dim + mask->ndim <= table->ndim &&
                ints_equal(shape_of(mask), (IntList){table->sizes + dim, mask->ndim});
    for (int64_t i = 0; i < dim; i++)
        lone &= !indices.items[i];
    if (!lone)
        Py_RETURN_NONE;
    for (int d = 0; d < table->ndim - dim; d++)
        sizes[d] = d < mask->ndim ? mask->sizes[d] : 1;
    return (PyObject *)mt_view(mask, (IntList){sizes, table->ndim - dim});
}

static bool put_values(Tensor *target, TensorList indices, Tensor *values, bool accumulate) {
    if (values->ndim == 0 && !accumulate && !dtype_info[target->dtype].storage_only) {
        OWNED PyObject *mask = TRY(lone_mask(target, indices));
        if (mask != Py_None) { // no need to find the positions
            OWNED Tensor *value = TRY(mt_clone(values, FORMAT_NONE));
            DISCARD(mt_where_into((Tensor *)mask, value, target, (Into){FORM_OUT, target}));
            return true;
        }
    }
    ACCESS(access, "index_put", PyExc_IndexError);
    TRY(access_indexed(&access, target, indices));
    IntList shape = shape_list(&access.lookup.shape);
    if (!is_expandable(shape_of(values), shape))
        return fail(PyExc_RuntimeError,
                    "shape mismatch: value tensor of shape %s cannot be broadcast to indexing "
                    "result of shape %s",
                    SHAPE_TEXT(values), INTS_TEXT(shape));
    return write_at(&access, target, values, accumulate ? COMBINE_ADD : COMBINE_ASSIGN);
}

/* op index_put(Tensor self, Tensor?[] indices, Tensor values, bool accumulate=False) -> Tensor
 *   Does self[indices] = values. Where an index repeats, the last value stays or all are added.
 *   forms:     function method inplace inplace_function
 *   autocast:  cuda=promote
 *   d self:    grad if accumulate else index_put(grad, indices, new_zeros(grad, []))
 *   d indices: none
 *   d values:  index(grad, indices)
 */
static Tensor *index_put(Tensor *self, TensorList indices, Tensor *values, bool accumulate,
                         Into into) {
    bool fills_mask = !accumulate && values->numel == 1 && indices.count == 1 && indices.items[0] &&
                      indices.items[0]->dtype == DTYPE_BOOL;
    if (self->dtype != values->dtype && !fills_mask)
        return fail(PyExc_RuntimeError,
                    "Index put requires the source and destination dtypes match, got %s for the "
                    "destination and %s for the source.",
                    dtype_info[self->dtype].legacy_name, dtype_info[values->dtype].legacy_name);
    OWNED Tensor *target = TRY(begin_write(self, FORMAT_PRESERVE, into));
    OWNED Tensor *converted =
        TRY(self->dtype == values->dtype ? RETAIN(values) : mt_type_as(values, self));
    TRY(put_values(target, indices, converted, accumulate));
    return end_write("index_put", target, into);
}

static bool check_long(const char *name, const Tensor *index) {
    return index->dtype == DTYPE_INT64 ||
           fail(PyExc_RuntimeError, "%s(): Expected a long tensor for index, but got %s", name,
                dtype_info[index->dtype].legacy_name);
}

/* op take(Tensor self, Tensor index) -> Tensor
 *   The elements at the given positions, counted as if the tensor were a vector.
 *   forms: function method out
 */
static Tensor *take(Tensor *self, Tensor *index) {
    TRY(check_long("take", index));
    OWNED Tensor *flat = TRY(mt_flatten(self, 0, -1));
    return mt_index(flat, TENSORS(index));
}

/* op put(Tensor self, Tensor index, Tensor source, bool accumulate=False) -> Tensor
 *   Writes or adds values at the given positions, counted as if the tensor were a vector.
 *   forms: function method inplace
 */
static Tensor *put(Tensor *self, Tensor *index, Tensor *source, bool accumulate) {
    TRY(check_long("put", index));
    if (index->numel != source->numel)
        return fail(PyExc_IndexError,
                    "put(): Expected source and index to have the same number of elements, but got "
                    "source.numel() = %ld, index.numel() = %ld",
                    source->numel, index->numel);
    OWNED Tensor *flat = TRY(mt_flatten(self, 0, -1));
    OWNED Tensor *values = TRY(mt_reshape(source, shape_of(index)));
    OWNED Tensor *result = TRY(mt_index_put(flat, TENSORS(index), values, accumulate));
    return mt_view(result, shape_of(self));
}

/* op nonzero(Tensor self) -> Tensor
 *   The position of each element that is not zero, as a row. With as_tuple, a vector per dimension.
 *   forms: function method out
 *   d:     none
 */
static Tensor *nonzero(Tensor *self) {
    OWNED Tensor *mask = TRY(
        is_mask(self) ? RETAIN(self) : mt_to_dtype(self, DTYPE_BOOL, false, false, FORMAT_NONE));
    int64_t count = TRY_INT(count_true("nonzero", mask)), weights[MAX_DIMS] = {0};
    OWNED Tensor *result = TRY(tensor_empty_strided(
        INTS(count, mask->ndim), (int64_t[]){1, max_int(count, 1)}, DTYPE_INT64, mask->device));
    for (int d = 0; d < mask->ndim; d++) {
        OWNED Tensor *column = TRY(mt_select(result, 1, d));
        weights[d] = 1;
        TRY(run_find_true(column, mask, weights));
        weights[d] = 0;
    }
    return RETAIN(result);
}

/* op where.positions(Tensor condition) -> Tensor[]
 *   With one argument: the positions where it holds, as a vector per dimension.
 *   is: unbind(nonzero(condition if condition.ndim > 0 else unsqueeze(condition, 0)), 1)
 */

/* op nonzero.as_tuple(Tensor self, *, bool as_tuple) -> object
 *   forms: function method out
 */
static PyObject *nonzero_as(Tensor *self, bool as_tuple) {
    return as_tuple ? (PyObject *)mt_where_positions(self) : (PyObject *)mt_nonzero(self);
}

/* op argwhere(Tensor self) -> Tensor
 *   The position of each element that is not zero, as a row.
 *   is: nonzero(self)
 */

// Views of a tensor and a mask with their common shape.
static Tensors *broadcast_mask(const char *name, Tensor *self, Tensor *mask) {
    if (mask->dtype != DTYPE_BOOL)
        return fail(PyExc_RuntimeError, "%s: expected BoolTensor for mask, but got %s", name,
                    dtype_name(mask->dtype));
    Shape shape;
    TRY(broadcast_shape(name, TENSORS(self, mask), &shape));
    OWNED Tensors *pair = TRY(tensors_new(2));
    TRY(tensors_put(pair, 0, mt_expand(self, shape_list(&shape))));
    TRY(tensors_put(pair, 1, mt_expand(mask, shape_list(&shape))));
    return RETAIN(pair);
}

/* op masked_select(Tensor self, Tensor mask) -> Tensor
 *   A vector of the elements where the mask is true.
 *   forms:    function method out
 *   let pair: broadcast_mask("masked_select", self, mask)
 *   is:       index(pair[0], [pair[1]])
 */

/* op masked_scatter(Tensor self, Tensor mask, Tensor source) -> Tensor
 *   Puts the elements of `source`, one after another, where the mask is true.
 *   forms: function method inplace
 */
static Tensor *masked_scatter(Tensor *self, Tensor *mask, Tensor *source) {
    TRY(check_same_dtype("masked_scatter", "self", self, "source", source));
    OWNED Tensors *pair = TRY(broadcast_mask("masked_scatter", self, mask));
    OWNED Tensor *result = TRY(mt_clone(tensors_at(pair, 0), FORMAT_CONTIGUOUS));
    if (is_meta(result))
        return RETAIN(result);
    int64_t count = TRY_INT(count_true("masked_scatter", tensors_at(pair, 1)));
    if (count > source->numel)
        return fail(
            PyExc_RuntimeError,
            "masked_scatter: Number of elements of source (%ld) < number of ones in mask (%ld)",
            source->numel, count);
    OWNED Tensor *flat = TRY(mt_flatten(source, 0, -1));
    OWNED Tensor *values = TRY(mt_slice(flat, 0, 0, count, 1));
    return mt_index_put_(result, TENSORS(tensors_at(pair, 1)), values, false);
}

#include "generated/ops/indexing/index.inc"
