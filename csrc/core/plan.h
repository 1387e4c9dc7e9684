// Iteration plans: several arrays broadcast to one shape, with dimensions ordered and merged.
#pragma once

#include "core/array.h"

#define MAX_OPERANDS 8

// Dimension 0 is the innermost. There are always at least two dimensions.
typedef struct {
    int ndim, count;
    int64_t numel;
    char *data[MAX_OPERANDS];
    DType dtypes[MAX_OPERANDS];
    int64_t sizes[MAX_DIMS];
    int64_t strides[MAX_DIMS][MAX_OPERANDS]; // in bytes; 0 where an operand is broadcast
} Plan;

typedef enum {
    MEMORY_ORDER,  // follow the strides of the first operand
    LOGICAL_ORDER, // visit the elements in row-major order of their indices
} PlanOrder;

// The first operand gives the shape; the others must broadcast to it.
void plan_init(Plan *plan, PlanOrder order, int count, const Array *const *operands);

void plan_swap_dims(Plan *plan, int a, int b);

// A position in the dimensions from `first` outwards.
typedef struct {
    const Plan *plan;
    int first;
    char *data[MAX_OPERANDS];
    int64_t index[MAX_DIMS];
} Cursor;

void cursor_seek(Cursor *cursor, const Plan *plan, int first, int64_t position);

static inline void cursor_next(Cursor *cursor) {
    const Plan *plan = cursor->plan;
    for (int d = cursor->first; d < plan->ndim; d++) {
        bool carry = ++cursor->index[d] == plan->sizes[d];
        int64_t steps = carry ? 1 - plan->sizes[d] : 1;
        for (int i = 0; i < plan->count; i++)
            cursor->data[i] += steps * plan->strides[d][i];
        if (!carry)
            return;
        cursor->index[d] = 0;
    }
}

// Visits elements begin..end of a plan as runs along the innermost dimension:
//     for (runs_init(&run, ...); runs_next(&run);) use run.data[i], run.strides[i], run.length
typedef struct {
    char *data[MAX_OPERANDS];
    const int64_t *strides;
    int64_t length;
    int64_t position, end; // `position` counts the elements before this run
    Cursor cursor;
} Runs;

void runs_init(Runs *runs, const Plan *plan, int64_t begin, int64_t end);
bool runs_next(Runs *runs);
