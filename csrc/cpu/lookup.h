// What the kernels that read and write through indices share.
#pragma once

#include "core/params/lookup.h"
#include "cpu/kernel.h"

enum { VALUES, TABLE, INDEX }; // the operands of a lookup's plan

// The index counted from the front. It is in range if it is below the size.
static inline uint64_t resolve_index(const char *index, IndexedDim dim) {
    int64_t value = *(const int64_t *)index;
    return value + (value >> 63 & (dim.from_end ? dim.size : 0));
}

static inline Status refuse_index(const char *index, IndexedDim dim) {
    return kernel_error(STATUS_INDEX_ERROR,
                        "index %ld is out of bounds for dimension %d with size %ld",
                        *(const int64_t *)index, dim.dim, dim.size);
}

// `values` broadcasts to the lookup's shape.
void plan_lookup(Plan *plan, PlanOrder order, In values, In table, In index, const Lookup *lookup);
