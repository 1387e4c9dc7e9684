// Matrices that are made of blocks.
#include "generated/ops/shape/blocks.h"

// A number or a vector counts as a matrix of one row.
static int64_t rows_of(const Tensor *block) { return block->ndim == 2 ? block->sizes[0] : 1; }
static int64_t columns_of(const Tensor *block) { return size_at(block, block->ndim - 1); }

// The views of `whole` where the blocks lie, each in its block's shape.
static Tensors *diagonal_blocks(Tensor *whole, TensorList blocks) {
    OWNED Tensors *parts = TRY(tensors_new(blocks.count));
    for (int64_t i = 0, row = 0, column = 0; i < blocks.count; i++) {
        const Tensor *block = blocks.items[i];
        OWNED Tensor *band = TRY(mt_narrow(whole, 0, row, rows_of(block)));
        OWNED Tensor *part = TRY(mt_narrow(band, 1, column, columns_of(block)));
        TRY(tensors_put(parts, i, mt_view(part, shape_of(block))));
        row += rows_of(block);
        column += columns_of(block);
    }
    return RETAIN(parts);
}

/* op block_diag(Tensor[] tensors) -> Tensor
 *   A matrix with the given ones along its diagonal, and zeros elsewhere.
 *   forms:     function
 *   d tensors: diagonal_blocks(grad, outline(tensors))
 */
static Tensor *block_diag(TensorList blocks) {
    if (blocks.count == 0)
        return mt_empty(INTS(1, 0), DTYPE_NONE, NO_DEVICE, FORMAT_NONE);
    int64_t rows = 0, columns = 0;
    DType dtype = blocks.items[0]->dtype;
    for (int64_t i = 0; i < blocks.count; i++) {
        const Tensor *block = blocks.items[i];
        if (block->ndim > 2)
            return fail(PyExc_RuntimeError,
                        "block_diag: Input tensors must have 2 or fewer dimensions. Input %ld has "
                        "shape %s",
                        i, SHAPE_TEXT(block));
        if (__builtin_add_overflow(rows, rows_of(block), &rows) ||
            __builtin_add_overflow(columns, columns_of(block), &columns))
            return fail(PyExc_RuntimeError, "block_diag: the size overflowed at input %ld", i);
        dtype = promote_dtypes(dtype, block->dtype);
        TRY(dtype || refuse_dtype("block_diag", block->dtype));
    }
    OWNED Tensor *whole = TRY(mt_zeros(INTS(rows, columns), dtype, blocks.items[0]->device));
    OWNED Tensors *parts = TRY(diagonal_blocks(whole, blocks));
    for (int64_t i = 0; i < blocks.count; i++)
        TRY(run_copy(tensors_at(parts, i), blocks.items[i]));
    return RETAIN(whole);
}

static int64_t padded_size(const Tensor *t, int64_t ndim, int64_t d) {
    return d < ndim - t->ndim ? 1 : t->sizes[d - (ndim - t->ndim)];
}

/* op kron(Tensor self, Tensor other) -> Tensor
 *   The Kronecker product: a block for each element of `self`, which is that element times `other`.
 *   forms: function method out
 */
static Tensor *kron(Tensor *self, Tensor *other) {
    int64_t ndim = max_int(self->ndim, other->ndim);
    TRY(check_rank("kron", 2 * ndim));
    int64_t outer[MAX_DIMS], inner[MAX_DIMS], sizes[MAX_DIMS];
    for (int64_t d = 0; d < ndim; d++) {
        outer[2 * d] = padded_size(self, ndim, d);
        inner[2 * d + 1] = padded_size(other, ndim, d);
        outer[2 * d + 1] = inner[2 * d] = 1;
        if (__builtin_mul_overflow(outer[2 * d], inner[2 * d + 1], &sizes[d]))
            return fail(PyExc_RuntimeError, "kron: the size overflowed for shapes %s and %s",
                        SHAPE_TEXT(self), SHAPE_TEXT(other));
    }
    OWNED Tensor *a = TRY(mt_reshape(self, (IntList){outer, 2 * ndim}));
    OWNED Tensor *b = TRY(mt_reshape(other, (IntList){inner, 2 * ndim}));
    OWNED Tensor *products = TRY(mt_mul(a, b));
    return mt_reshape(products, (IntList){sizes, ndim});
}

#include "generated/ops/shape/blocks.inc"
