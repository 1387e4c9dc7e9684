// Work on a list of dense arrays, shared evenly between threads.
#pragma once

#include "cpu/kernel.h"

// Counts a complex element as two numbers, since these kernels treat the parts alike.
static inline int64_t real_count(const Array *array) {
    return array->numel * (is_complex(array->dtype) ? 2 : 1);
}

// Handles the numbers begin..end of array `index`.
typedef Status (*PartTask)(const void *context, int64_t index, int64_t begin, int64_t end);

Status for_each_part(ArrayList arrays, int64_t grain, PartTask task, const void *context);
