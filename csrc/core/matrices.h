// The operands of the linear algebra kernels, on every device.
//
// A stack of matrices is dense, and each matrix in it is column-major with sides from 1 to
// INT32_MAX. The dtype is float32, float64, complex64 or complex128. Vectors (pivots, tau, values)
// are contiguous, one per matrix. `pivots` and `info` are int32 and mean what they do in LAPACK.
#pragma once

#include "core/array.h"
#include "core/params/linalg.h"

static inline int matrix_rows(In stack) { return (int)stack->sizes[stack->ndim - 2]; }
static inline int matrix_columns(In stack) { return (int)stack->sizes[stack->ndim - 1]; }
static inline int64_t matrix_count(In stack) { return product(stack->sizes, 0, stack->ndim - 2); }
static inline int vector_length(In vectors) { return (int)vectors->sizes[vectors->ndim - 1]; }

// The bytes from one matrix to the next. A stack of one serves every position.
static inline int64_t matrix_step(In stack) {
    int64_t size = (int64_t)matrix_rows(stack) * matrix_columns(stack);
    return size == stack->numel ? 0 : size * dtype_size(stack->dtype);
}

// NULL for an absent stack.
static inline void *matrix_at(In stack, int64_t i) {
    return stack ? (char *)stack->data + i * matrix_step(stack) : NULL;
}

static inline void *vector_at(In vectors, int64_t i) {
    if (!vectors)
        return NULL;
    return (char *)vectors->data + i * vector_length(vectors) * dtype_size(vectors->dtype);
}

// The place of a dtype among LAPACK's prefixes s, d, c and z.
static inline int precision_of(In stack) {
    return 2 * is_complex(stack->dtype) + (real_dtype(stack->dtype) == DTYPE_FLOAT64);
}
