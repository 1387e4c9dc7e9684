// What a back end needs to know to run a pointwise operator.
#pragma once

#include "core/plan.h"
#include "core/scalar.h"

#define MAX_POINTWISE_SCALARS 4

typedef enum {
    RESULT_SAME, // the operands' common dtype
    RESULT_BOOL,
    RESULT_REAL,    // the common dtype, or its real part
    RESULT_COMPLEX, // the complex dtype with the common one as its parts
} ResultKind;

// Computes `count` elements from contiguous inputs of the arithmetic type. `out` may be one of the
// inputs. Returns whether the body reported a fault.
typedef bool (*PointwiseLoop)(int64_t count, void *out, const void *const *inputs,
                              const void *scalars);

typedef struct {
    uint8_t n_inputs, n_scalars;
    uint8_t masks; // the inputs that the body takes as bool, whatever the arithmetic type
    ResultKind result;
    const char *fault;                 // the message if the body can report a fault
    const char *program;               // the device source
    const PointwiseLoop *cpu_loops[3]; // by instruction set, then by arithmetic dtype
} PointwiseKernel;

// Whether an input must be rounded to the common dtype before it is widened for the body. A lone
// number keeps its precision in floating arithmetic, though not in a comparison.
static inline bool needs_rounding(const PointwiseKernel *kernel, const Array *input, DType common) {
    if (input->dtype == common || common == arithmetic_dtype(common))
        return false;
    return input->ndim > 0 || !is_inexact(common) || kernel->result == RESULT_BOOL;
}

static inline DType pointwise_result_dtype(const PointwiseKernel *kernel, DType common) {
    switch (kernel->result) {
    case RESULT_SAME: return common;
    case RESULT_BOOL: return DTYPE_BOOL;
    case RESULT_REAL: return real_dtype(common);
    default: return complex_dtype(common);
    }
}
