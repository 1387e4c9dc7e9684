// The settings of one recurrent layer in one direction.
#pragma once

#include "core/shape.h"

typedef enum { CELL_TANH, CELL_RELU, CELL_GRU, CELL_LSTM } CellKind;

// The rows of a sequence lie step after step, and a step has one for each of the batch's first
// sequences. So a state is updated in place: a sequence that is not running keeps its own.
typedef struct {
    CellKind kind;
    bool reverse;
    bool saves;          // what the backward pass needs has a row per step, not per sequence
    IntList batch_sizes; // absent if every step has the whole batch
    int64_t batch, rows;
} Recurrence;

static inline int64_t gate_count(CellKind kind) {
    return kind == CELL_LSTM ? 4 : kind == CELL_GRU ? 3 : 1;
}

static inline int64_t step_count(const Recurrence *r) {
    return r->batch_sizes.count >= 0 ? r->batch_sizes.count : r->rows / max_int(r->batch, 1);
}

static inline int64_t step_rows(const Recurrence *r, int64_t time) {
    return r->batch_sizes.count >= 0 ? r->batch_sizes.items[time] : r->batch;
}

typedef struct {
    int64_t time, first, count; // its rows are first..first + count
} Step;

static inline bool next_step(const Recurrence *r, bool descending, Step *step) {
    step->time += descending ? -1 : 1;
    if (step->time < 0 || step->time >= step_count(r))
        return false;
    int64_t count = step_rows(r, step->time);
    step->first += descending ? -count : step->count;
    step->count = count;
    return true;
}

#define FOR_EACH_STEP(step, r, descending)                                                         \
    for (Step step = (descending) ? (Step){step_count(r), (r)->rows, 0} : (Step){-1, 0, 0};        \
         next_step(r, descending, &(step));)
