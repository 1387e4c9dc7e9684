// One matrix product, as other CPU kernels hand it to cpu_gemm.
#pragma once

#include "core/scalar.h"

// Element (i, j) is at data[i * row_stride + j * column_stride]. Strides count elements.
typedef struct {
    void *data;
    DType dtype;
    int64_t row_stride, column_stride;
} Matrix;

// c = alpha * a * b + beta * addend, where a is m x k, b is k x n, and the others are m x n.
// The matrices have one dtype, except that float32, float16 and bfloat16 may be mixed.
typedef struct {
    int64_t m, n, k;
    Matrix a, b, c;
    Matrix addend;      // optional; `c` itself to accumulate, or with a stride of 0 for a bias
    Scalar alpha, beta; // 1 if left out. With beta 0 the addend is not read
} Gemm;

static inline Matrix row_major(const void *data, DType dtype, int64_t row_stride) {
    return (Matrix){(void *)data, dtype, row_stride, 1};
}

static inline Matrix transposed(Matrix matrix) {
    return (Matrix){matrix.data, matrix.dtype, matrix.column_stride, matrix.row_stride};
}

// The part that starts at an element. An absent matrix stays absent.
static inline Matrix submatrix(Matrix matrix, int64_t row, int64_t column) {
    int64_t offset = row * matrix.row_stride + column * matrix.column_stride;
    if (matrix.data)
        matrix.data = (char *)matrix.data + offset * dtype_size(matrix.dtype);
    return matrix;
}

static inline Scalar factor_or_one(Scalar factor) { return factor.kind ? factor : scalar_int(1); }

// The same product, stated for the transpose of `c`.
static inline Gemm transposed_product(const Gemm *p) {
    return (Gemm){p->n,
                  p->m,
                  p->k,
                  transposed(p->b),
                  transposed(p->a),
                  transposed(p->c),
                  transposed(p->addend),
                  p->alpha,
                  p->beta};
}

// The product that gives only a part of `c`.
static inline Gemm product_part(const Gemm *p, int64_t row, int64_t column, int64_t rows,
                                int64_t columns) {
    return (Gemm){rows,
                  columns,
                  p->k,
                  submatrix(p->a, row, 0),
                  submatrix(p->b, 0, column),
                  submatrix(p->c, row, column),
                  submatrix(p->addend, row, column),
                  p->alpha,
                  p->beta};
}
