// Plain loops for tiny real matrices. OpenBLAS takes a global lock for a buffer in each of these
// calls, which costs more than their arithmetic, and most when the threads share a batch.
#pragma once

#include <math.h>

#include "core/matrices.h"

static inline bool is_small(In stack) {
    enum { LONGEST_SIDE = 8 };
    return !is_complex(stack->dtype) &&
           max_int(matrix_rows(stack), matrix_columns(stack)) <= LONGEST_SIDE;
}

#define real float
#include "cpu/lapack/small_loops.h"
#undef real
#define real double
#include "cpu/lapack/small_loops.h"
#undef real

// The function of small_loops.h for the dtype of `stack`.
#define SMALL(name, stack)                                                                         \
    ((stack)->dtype == DTYPE_FLOAT32 ? small_##name##_float : small_##name##_double)
