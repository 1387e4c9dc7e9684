// Visiting the lines of several arrays along one dimension.
#pragma once

#include "core/plan.h"

#define MAX_LINE_OPERANDS 3

typedef struct {
    Plan starts;                        // over the first element of each line
    int64_t lengths[MAX_LINE_OPERANDS]; // of each operand's lines
    int64_t strides[MAX_LINE_OPERANDS]; // along them, in bytes
} Lines;

// The operands differ in shape at `dim` only. A 0-d array is one line.
static inline void lines_init(Lines *lines, int dim, int count, const Array *const *operands) {
    Array starts[MAX_LINE_OPERANDS];
    for (int i = 0; i < count; i++) {
        const Array *array = operands[i];
        Shape shape;
        shape_assign(&shape, array_shape(array));
        shape.sizes[dim] = 1;
        array_init(&starts[i], array->data, array->dtype, shape_list(&shape), array->strides);
        lines->lengths[i] = array->ndim ? array->sizes[dim] : 1;
        lines->strides[i] = (array->ndim ? array->strides[dim] : 1) * dtype_size(array->dtype);
    }
    plan_init(&lines->starts, MEMORY_ORDER, count,
              (const Array *[]){&starts[0], &starts[1], &starts[2]});
}
