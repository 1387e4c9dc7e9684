#include "generated/ops/indexing/access.h"

#include "ops/indexing/access.h"

bool check_index_dtype(const char *name, const Tensor *index, PyObject *error) {
    return index->dtype == DTYPE_INT64 || index->dtype == DTYPE_INT32 ||
           fail(error, "%s(): Expected dtype int32 or int64 for index, but got %s", name,
                dtype_name(index->dtype));
}

static Tensor *as_int64(Tensor *index) {
    return index->dtype == DTYPE_INT64 ? RETAIN(index)
                                       : mt_to_dtype(index, DTYPE_INT64, false, false, FORMAT_NONE);
}

static IndexedDim indexed_dim(const Tensor *table, int dim, bool from_end) {
    return (IndexedDim){size_at(table, dim), stride_at(table, dim), dim, from_end};
}

static void add_dim(Lookup *lookup, int64_t size, int64_t table_stride, int64_t index_stride) {
    int d = lookup->shape.ndim++;
    lookup->shape.sizes[d] = size;
    lookup->table_strides[d] = table_stride;
    lookup->index_strides[d] = index_stride;
}

bool access_elements(Access *access, const Tensor *table, Tensor *index, int dim) {
    index = access->index = TRY(as_int64(index));
    Lookup *lookup = &access->lookup;
    lookup->indexed = indexed_dim(table, dim, false);
    lookup->shape.ndim = 0;
    for (int d = 0; d < index->ndim; d++)
        add_dim(lookup, index->sizes[d], d != dim && d < table->ndim ? table->strides[d] : 0,
                index->strides[d]);
    return true;
}

// The table's dimensions other than `dropped`, with those of the index after the first `at`.
static bool lay_out(Access *access, const Tensor *table, DimMask dropped, int at) {
    const Tensor *index = access->index;
    Lookup *lookup = &access->lookup;
    DimMask kept = all_dims(table->ndim) & ~dropped;
    TRY(check_rank(access->name, __builtin_popcountll(kept) + index->ndim));
    lookup->shape.ndim = 0;
    for (int d = 0; d <= table->ndim; d++) {
        for (int k = 0; d == at && k < index->ndim; k++)
            add_dim(lookup, index->sizes[k], 0, index->strides[k]);
        if (d < table->ndim && has_bit(kept, d))
            add_dim(lookup, table->sizes[d], table->strides[d], 0);
    }
    return true;
}

bool access_slices(Access *access, const Tensor *table, Tensor *index, int dim) {
    access->index = TRY(as_int64(index));
    access->lookup.indexed = indexed_dim(table, dim, false);
    return lay_out(access, table, (DimMask)1 << dim, dim);
}

// Raises a kernel's complaint about an index again, as the operator's own.
static COLD bool blame(const Access *access) {
    if (PyErr_ExceptionMatches(PyExc_IndexError))
        set_error(access->error, "%s: index out of range in self: %s", access->name,
                  status_message()->text);
    return false;
}

int64_t count_true(const char *name, Tensor *mask) {
    if (is_meta(mask)) {
        set_error(PyExc_NotImplementedError,
                  "%s: the shape of the result depends on values, which a meta tensor lacks", name);
        return -1;
    }
    Scalar value;
    OWNED Tensor *count = tensor_empty(EMPTY_INTS, DTYPE_INT64, mask->device);
    return count && run_count_true(count, mask) && read_scalar(count, &value) ? value.integer : -1;
}

// Offsets from the table's first element are indices that need no check.
#define OFFSETS ((IndexedDim){INT64_MAX, 1, 0, false})

static Tensor *mask_offsets(const char *name, const Tensor *table, Tensor *mask, int dim) {
    for (int d = 0; d < mask->ndim; d++)
        if (mask->sizes[d] != table->sizes[dim + d])
            return fail(PyExc_IndexError,
                        "The shape of the mask %s at index %d does not match the shape of the "
                        "indexed tensor %s at index %d",
                        SHAPE_TEXT(mask), d, SHAPE_TEXT(table), dim + d);
    int64_t count = TRY_INT(count_true(name, mask));
    OWNED Tensor *offsets = TRY(tensor_empty(INTS(count), DTYPE_INT64, mask->device));
    return run_find_true(offsets, mask, table->strides + dim) ? RETAIN(offsets) : NULL;
}

static bool check_indices(const Tensor *table, TensorList indices) {
    int64_t consumed = 0;
    for (int64_t i = 0; i < indices.count; i++) {
        const Tensor *index = indices.items[i];
        consumed += index && is_mask(index) ? index->ndim : 1;
        if (index && !is_mask(index) && index->dtype != DTYPE_INT64 && index->dtype != DTYPE_INT32)
            return fail(
                PyExc_IndexError,
                "tensors used as indices must be long, int, byte or bool tensors, but got %s",
                dtype_name(index->dtype));
        if (index && index->dtype == DTYPE_UINT8)
            TRY(warn(PyExc_UserWarning, "indexing with dtype torch.uint8 is now deprecated, please "
                                        "use a dtype torch.bool instead."));
    }
    if (consumed > table->ndim || indices.count > MAX_DIMS)
        return fail(PyExc_IndexError, "too many indices for tensor of dimension %d (got %ld)",
                    table->ndim, max_int(consumed, indices.count));
    return true;
}

// Several indices into as many dimensions become one array of offsets.
static bool merge_indices(Access *access, TensorList indices, const IndexedDim *dims) {
    Shape shape = {0};
    for (int64_t i = 0; i < indices.count; i++) {
        Shape before = shape;
        if (broadcast_with(&shape, shape_of(indices.items[i])) >= 0)
            return fail(PyExc_IndexError,
                        "shape mismatch: indexing tensors could not be broadcast together with "
                        "shapes %s, %s",
                        INTS_TEXT(shape_list(&before)), SHAPE_TEXT(indices.items[i]));
    }
    access->index = TRY(mt_zeros(shape_list(&shape), DTYPE_INT64, indices.items[0]->device));
    access->lookup.indexed = OFFSETS;
    for (int64_t i = 0; i < indices.count; i++)
        if (!run_add_offsets(access->index, indices.items[i], dims[i]))
            return blame(access);
    return true;
}

bool access_indexed(Access *access, const Tensor *table, TensorList indices) {
    TRY(check_indices(table, indices));
    OWNED Tensors *arrays = TRY(tensors_new(indices.count));
    IndexedDim dims[MAX_DIMS];
    DimMask dropped = 0;
    int count = 0, at = 0;
    for (int i = 0, dim = 0; i < indices.count; i++) {
        Tensor *index = indices.items[i];
        if (!index) {
            dim++;
            continue;
        }
        // The indices' dimensions take the place of adjacent indices, and otherwise come first.
        at = count == 0 ? dim : indices.items[i - 1] ? at : 0;
        bool mask = is_mask(index);
        OWNED Tensor *array =
            TRY(mask ? mask_offsets(access->name, table, index, dim) : as_int64(index));
        if (array->device.type == DEVICE_CPU && table->device.type != DEVICE_CPU)
            REPLACE(array, TRY(mt_to(array, table->device, DTYPE_NONE, false, false, FORMAT_NONE)));
        dims[count] = mask ? OFFSETS : indexed_dim(table, dim, true);
        TRY(tensors_put(arrays, count++, RETAIN(array)));
        for (int end = dim + (mask ? index->ndim : 1); dim < end; dim++)
            dropped |= (DimMask)1 << dim;
    }
    if (count == 0)
        return fail(PyExc_RuntimeError, "%s: at least one index must be a tensor", access->name);
    if (count > 1) {
        TRY(merge_indices(access, (TensorList){tensors_list(arrays).items, count}, dims));
    } else {
        access->index = RETAIN(tensors_at(arrays, 0));
        access->lookup.indexed = dims[0];
    }
    return lay_out(access, table, dropped, at);
}

// Kernels look at no index when there is nothing to copy.
static bool check_not_empty(const Access *access) {
    IndexedDim dim = access->lookup.indexed;
    return dim.size || access->index->numel == 0 ||
           fail(access->error, "%s: index is out of bounds for dimension %d with size 0",
                access->name, dim.dim);
}

Tensor *read_at(const Access *access, Tensor *table, const int64_t *strides) {
    TRY(check_not_empty(access));
    OWNED Tensor *result = TRY(tensor_empty_strided(shape_list(&access->lookup.shape), strides,
                                                    table->dtype, table->device));
    TRY(run_index_read(result, table, access->index, &access->lookup) || blame(access));
    return RETAIN(result);
}

// The tensor, or a copy with the same strides if writing to `table` could change it.
static Tensor *apart_from(const Tensor *table, Tensor *tensor) {
    if (!may_overlap(table, tensor))
        return RETAIN(tensor);
    int64_t extent = strides_extent(shape_of(tensor), tensor->strides);
    OWNED Tensor *memory = TRY(tensor_view(tensor, tensor->offset, INTS(extent), NULL));
    OWNED Tensor *copy = TRY(mt_clone(memory, FORMAT_PRESERVE));
    return tensor_view(copy, 0, shape_of(tensor), tensor->strides);
}

// 16-bit floats accumulate in a wider copy, which has the strides that the lookup knows.
static bool write_widened(const Access *access, Tensor *table, Tensor *values, Combine combine) {
    DType dtype = arithmetic_dtype(table->dtype);
    OWNED Tensor *wide =
        TRY(tensor_empty_strided(shape_of(table), table->strides, dtype, table->device));
    OWNED Tensor *wide_values = TRY(mt_to_dtype(values, dtype, false, false, FORMAT_NONE));
    return run_copy(wide, table) && write_at(access, wide, wide_values, combine) &&
           run_copy(table, wide);
}

// Whether each index stands for a long row along the last dimension.
static bool has_long_rows(const Lookup *lookup) {
    int last = lookup->shape.ndim - 1;
    return last >= 0 && lookup->shape.sizes[last] >= 32 && lookup->index_strides[last] == 0 &&
           lookup->table_strides[last] != 0;
}

bool write_at(const Access *access, Tensor *table, Tensor *values, Combine combine) {
    TRY(check_not_empty(access));
    bool by_rows = combine == COMBINE_ADD && is_16_bit_float(table->dtype) &&
                   table->device.type == DEVICE_CPU && has_long_rows(&access->lookup);
    if (combine != COMBINE_ASSIGN && !by_rows) {
        TRY(check_kind(access->name, table, combine < COMBINE_MAX ? KINDS_ALL : KINDS_REAL));
        if (is_inexact(table->dtype) && arithmetic_dtype(table->dtype) != table->dtype)
            return write_widened(access, table, values, combine);
    }
    OWNED Tensor *source = TRY(apart_from(table, values));
    OWNED Tensor *index = TRY(apart_from(table, access->index));
    if (by_rows)
        return run_add_rows(table, index, source, &access->lookup) || blame(access);
    return run_index_write(table, index, source, &access->lookup, combine) || blame(access);
}

Tensor *begin_write(Tensor *self, MemoryFormat format, Into into) {
    return into.form == FORM_IN_PLACE ? RETAIN(self) : mt_clone(self, format);
}

Tensor *end_write(const char *name, Tensor *written, Into into) {
    if (into.form != FORM_OUT)
        return RETAIN(written);
    TRY(check_same_dtype(name, "self", written, "out", into.tensor));
    TRY(prepare_target(name, into, shape_of(written), written->strides, written->dtype,
                       written->device));
    return mt_copy_(into.tensor, written, false);
}

Tensor *number_for(const char *name, Scalar value, const Tensor *table) {
    TRY(check_scalar_fits(name, value, table->dtype));
    return tensor_from_scalar(value, table->dtype);
}
