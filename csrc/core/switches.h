// Settings of the whole process that let a back end trade repeatability or precision for speed.
#pragma once

#include "core/common.h"

// Whether a product of 16-bit matrices may split its sums, and in what type the parts are kept.
enum { SUM_UNSPLIT, SUM_IN_FLOAT32, SUM_IN_ANY_TYPE };

// Each with its default. Python sets them by name, as integers.
#define SWITCHES(X)                                                                                \
    X(deterministic, false) /* the same input must give the same bits */                           \
    X(matmul_tf32, false)   /* float32 factors may be rounded to 10 bits */                        \
    X(convolution_tf32, true)                                                                      \
    X(float16_sums, SUM_IN_ANY_TYPE)                                                               \
    X(bfloat16_sums, SUM_IN_ANY_TYPE)                                                              \
    X(cudnn, true)                                                                                 \
    X(cudnn_deterministic, false)                                                                  \
    X(cudnn_benchmark, false)                                                                      \
    X(cudnn_benchmark_limit, 10) /* candidates to time; 0 for all */                               \
    X(math_attention, true)                                                                        \
    X(efficient_attention, true)                                                                   \
    X(flash_attention, true)                                                                       \
    X(cudnn_attention, true)                                                                       \
    X(small_attention_work, 1 << 24) /* the most multiplications in its scores */                  \
    X(scratch_bytes, 128 << 20)      /* of a block of patches or attention scores on a GPU */

#define SWITCH_FIELD(name, initial) int name;
typedef struct {
    SWITCHES(SWITCH_FIELD)
} Switches;

extern Switches switches;
