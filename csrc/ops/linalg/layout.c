// Stacks of column-major matrices for the kernels, and small views of matrices.
#include "generated/ops/linalg/layout.h"

#include <float.h>

#include "ops/linalg/linalg.h"

static Shape stack_shape(IntList batch, int64_t rows, int64_t columns) {
    Shape shape;
    shape_assign(&shape, batch);
    shape.sizes[shape.ndim++] = rows;
    shape.sizes[shape.ndim++] = columns;
    return shape;
}

bool is_column_major(const Tensor *t) {
    int64_t expected = 1;
    for (int i = t->ndim - 1; i >= 0; i--) {
        int d = i < t->ndim - 2 ? i : 2 * t->ndim - 3 - i; // the last two change places
        if (t->sizes[d] != 1 && t->strides[d] != expected)
            return false;
        expected *= t->sizes[d];
    }
    return true;
}

Tensor *as_column_major(Tensor *t) {
    if (is_column_major(t))
        return RETAIN(t);
    OWNED Tensor *flipped = TRY(mt_mT(t));
    OWNED Tensor *dense = TRY(mt_contiguous(flipped, FORMAT_CONTIGUOUS));
    return mt_mT(dense);
}

Tensor *empty_matrices(IntList batch, int64_t rows, int64_t columns, DType dtype, Device device) {
    Shape shape = stack_shape(batch, columns, rows);
    int64_t strides[MAX_DIMS];
    format_strides(shape_list(&shape), FORMAT_CONTIGUOUS, strides);
    strides[batch.count + 1] = strides[batch.count];
    strides[batch.count] = 1;
    shape = stack_shape(batch, rows, columns);
    return tensor_empty_strided(shape_list(&shape), strides, dtype, device);
}

Tensor *copy_matrices(Tensor *t, IntList batch) {
    OWNED Tensor *copy = TRY(empty_matrices(batch, rows_of(t), columns_of(t), t->dtype, t->device));
    return mt_copy_(copy, t, false);
}

Tensor *identities(IntList batch, int64_t rows, int64_t columns, const Tensor *like) {
    OWNED Tensor *eye = TRY(eye_for(like, rows, columns));
    return copy_matrices(eye, batch);
}

Tensor *empty_vectors(IntList batch, int64_t length, DType dtype, Device device) {
    Shape shape;
    shape_assign(&shape, batch);
    shape.sizes[shape.ndim++] = length;
    return tensor_empty(shape_list(&shape), dtype, device);
}

Tensor *blank_info(IntList batch, Device device) { return mt_zeros(batch, DTYPE_INT32, device); }

Tensor *expand_batch(Tensor *t, IntList batch) {
    if (ints_equal(batch_of(t), batch))
        return RETAIN(t);
    Shape shape = stack_shape(batch, rows_of(t), columns_of(t));
    return mt_expand(t, shape_list(&shape));
}

Tensor *diagonal_of(Tensor *t) { return mt_diagonal(t, 0, -2, -1); }

Tensor *eye_for(const Tensor *like, int64_t rows, int64_t columns) {
    return mt_eye(rows, SOME_INT(columns), like->dtype, like->device);
}

Tensor *triangle_of(Tensor *t, bool upper, bool strict) {
    return upper ? mt_triu(t, strict) : mt_tril(t, -strict);
}

Tensor *as_matrix_scale(Tensor *t) {
    OWNED Tensor *column = TRY(mt_unsqueeze(t, -1));
    return mt_unsqueeze(column, -1);
}

Tensor *no_values(const Tensor *like, DType dtype) {
    return tensor_empty(INTS(0), dtype, like->device);
}

double epsilon_of(DType dtype) {
    return real_dtype(dtype) == DTYPE_FLOAT64 ? DBL_EPSILON : FLT_EPSILON;
}
