// Adding rows to a table of 16-bit floats. The rows that meet are summed in float32, in the order
// of their positions, and rounded once. The rest of the table is not touched.
#include "generated/cpu/vector/add_rows.h"

#include "cpu/lookup.h"

enum { BLOCK = 1024 };

typedef struct Row {
    char *target; // NULL unless this is the first row that goes there
    const char *values;
    struct Row *next, *last; // with the same target
} Row;

typedef struct {
    Plan plan;
    Row *rows;
} Job;

static Status add_chains(const void *context, int64_t begin, int64_t end) {
    const Job *job = context;
    const int64_t *strides = job->plan.strides[0];
    DType dtype = job->plan.dtypes[TABLE];
    _Alignas(64) float sums[BLOCK], terms[BLOCK];
    for (const Row *first = job->rows + begin; first < job->rows + end; first++) {
        for (int64_t at = 0; first->target && at < job->plan.sizes[0]; at += BLOCK) {
            int64_t count = min_int(BLOCK, job->plan.sizes[0] - at);
            char *target = first->target + at * strides[TABLE];
            cpu_cast_strided(sums, DTYPE_FLOAT32, sizeof(float), target, dtype, strides[TABLE],
                             count);
            for (const Row *row = first; row; row = row->next) {
                cpu_cast_strided(terms, DTYPE_FLOAT32, sizeof(float),
                                 row->values + at * strides[VALUES], dtype, strides[VALUES], count);
                SIMD for (int64_t i = 0; i < count; i++) sums[i] += terms[i];
            }
            cpu_cast_strided(target, dtype, strides[TABLE], sums, DTYPE_FLOAT32, sizeof(float),
                             count);
        }
    }
    return STATUS_OK;
}

// Links the rows that share a target, which a hash table finds.
static Status chain_rows(const Job *job, int64_t count, IndexedDim dim) {
    int bits = 65 - __builtin_clzll(count);
    uint64_t slots = (uint64_t)1 << bits;
    SCRATCH Row **firsts = TRY_SCRATCH(slots, sizeof(Row *));
    memset((void *)firsts, 0, slots * sizeof(Row *));
    int64_t step = dim.stride * dtype_size(job->plan.dtypes[TABLE]);
    Cursor cursor;
    cursor_seek(&cursor, &job->plan, 1, 0);
    for (Row *row = job->rows; row < job->rows + count; row++, cursor_next(&cursor)) {
        uint64_t index = resolve_index(cursor.data[INDEX], dim);
        if (index >= (uint64_t)dim.size)
            return refuse_index(cursor.data[INDEX], dim);
        *row = (Row){cursor.data[TABLE] + index * step, cursor.data[VALUES], NULL, row};
        uint64_t slot = (uintptr_t)row->target * 0x9E3779B97F4A7C15 >> (64 - bits);
        while (firsts[slot] && firsts[slot]->target != row->target)
            slot = (slot + 1) & (slots - 1);
        if (firsts[slot]) {
            firsts[slot]->last->next = row;
            firsts[slot]->last = row;
            row->target = NULL;
        } else {
            firsts[slot] = row;
        }
    }
    return STATUS_OK;
}

// index_write with COMBINE_ADD, where the index is constant along the lookup's last dimension, and
// that has several elements of the table.
KERNEL(add_rows, Out table, In index, In values, const Lookup *lookup) {
    if (product(lookup->shape.sizes, 0, lookup->shape.ndim) == 0)
        return STATUS_OK;
    Job job;
    plan_lookup(&job.plan, LOGICAL_ORDER, values, table, index, lookup);
    int64_t count = job.plan.numel / job.plan.sizes[0];
    SCRATCH Row *rows = TRY_SCRATCH(count, sizeof(Row));
    job.rows = rows;
    TRY_STATUS(chain_rows(&job, count, lookup->indexed));
    return parallel_for(count, grain_for(job.plan.sizes[0]), add_chains, &job);
}
