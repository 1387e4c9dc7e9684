// A batch of matrix products, as it passes from the kernel's arrays to cuBLAS.
#pragma once

#include "core/array.h"
#include "core/scalar.h"
#include "core/status.h"
#include "cuda/kernels/matmul.h"

// c = alpha * a @ b + beta * addend. An operand's stride is 0 along a dimension that it lacks.
typedef struct {
    char *data[PRODUCT_OPERANDS]; // the addend's may be NULL
    DType factor_dtype, result_dtype;
    bool tf32;
    Scalar alpha, beta;
    int ndim;
    ProductDim dims[DIM_BATCH + MAX_DIMS];
} Product;

// The distance between lines of a matrix whose `inner` dimension is dense, or 0 if cuBLAS could not
// take it so.
static inline int64_t leading_stride(const Product *p, int operand, int outer, int inner) {
    const ProductDim *lines = &p->dims[outer], *line = &p->dims[inner];
    int64_t stride = lines->size == 1 ? line->size : lines->strides[operand];
    bool dense = line->size == 1 || line->strides[operand] == 1;
    return dense && stride >= line->size && stride <= INT32_MAX ? stride : 0;
}

// For a product with one batch dimension, factors that have a leading stride one way or the other,
// and `c` stored by rows. The addend is absent, or is `c`, or with `bias` one dense row. `done`
// stays false if cuBLAS has no algorithm for it.
Status multiply_with_cublas(const Product *p, bool bias, bool *done);

// The kernel `matmul` with a beta of 1, for other kernels. 16-bit factors may have a
// float32 result, and `tf32` lets float32 factors be rounded to 10 bits.
Status multiply_arrays(Out out, In a, In b, In addend, double alpha, bool tf32);
