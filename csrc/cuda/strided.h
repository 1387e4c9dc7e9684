// Describing strided arrays to kernels.
#pragma once

#include "core/plan.h"
#include "core/status.h"
#include "cuda/kernels/strided.h"

Divisor make_divisor(int64_t value);

// Describes the dimensions `dims` of up to three operands, which end at the first that is NULL.
Status strided_init(Strided *strided, PlanOrder order, DimMask dims, const Array *first,
                    const Array *second, const Array *third);

// How many elements the array's memory spans, or how many it has if that is more.
static inline int64_t array_extent(const Array *array) {
    return max_int(array->numel, strides_extent(array_shape(array), array->strides));
}

// These take a 0-d array for one line.
static inline int64_t line_length(const Array *array, int dim) {
    return array->ndim ? array->sizes[dim] : 1;
}

static inline int64_t line_stride(const Array *array, int dim) {
    return array && array->ndim ? array->strides[dim] : 1;
}

static inline DimMask all_but(int dim) { return ~((DimMask)1 << dim); }
